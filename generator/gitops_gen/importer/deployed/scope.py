"""The folders that the command line names, and the repository that they are in."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gitops_gen.audit.settings import FILE_NAME
from gitops_gen.kube.crds import KUSTOMIZATION_FILES
from gitops_gen.repository.builds.helm_inputs import CHART_FILE
from gitops_gen.repository.files import is_within
from gitops_gen.repository.top import locate_top
from gitops_gen.system.git import work_tree

INDEX_FILES = (*KUSTOMIZATION_FILES, CHART_FILE)


class Scope(NamedTuple):
    top: Path
    folders: list[str]  # relative to `top`

    def holds(self, path: str) -> bool:
        return any(is_within(path, folder) for folder in self.folders)

    def from_top(self, path: Path) -> str | None:
        """The path relative to the top of the repository, or None if it is outside."""
        resolved = path.resolve()
        return resolved.relative_to(self.top).as_posix() if resolved.is_relative_to(self.top) else None


def scope_of(paths: Sequence[Path]) -> Scope | None:
    """The folders that the paths name, or None if they name none.

    A kustomization.yaml or a Chart.yaml stands for its folder.
    """
    named = [path.parent if path.name in INDEX_FILES else path for path in paths if path != Path("-")]
    folders = [path.resolve() for path in named if path.is_dir()]
    if not folders:
        return None
    top = top_of(folders[0])
    return Scope(top, [folder.relative_to(top).as_posix() for folder in folders if folder.is_relative_to(top)])


def top_of(folder: Path) -> Path:
    """The top of the repository around `folder`.

    Outside git, that is the current folder if it holds `folder`. The home folder and its parents are too large to
    search, so they never count.
    """
    if work_tree(folder):
        return locate_top(folder, FILE_NAME)[0]
    current = Path.cwd()
    is_a_project = current not in (Path.home(), *Path.home().parents)
    return current if is_a_project and folder.is_relative_to(current) else folder
