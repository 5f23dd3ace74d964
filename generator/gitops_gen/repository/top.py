"""Where the paths in a repository's Kustomizations and Applications start from."""

import re
from pathlib import Path

from gitops_gen.diagnostics.errors import UsageFailure
from gitops_gen.repository.files import on_disk
from gitops_gen.repository.search import yaml_files_with
from gitops_gen.system.git import work_tree

_PATH_SETTING = re.compile(rb"^ +(?:- )?path: *[\"']?[./]*(\w[^\s\"']*)", re.MULTILINE)


def locate_top(path: Path, marker: str) -> tuple[Path, str]:
    """The top of the repository around `path`, and `path` relative to that top.

    The top is that of the git work tree, with two exceptions: a folder between them has the file `marker`, or `path` is
    itself a repository kept inside another, as an example may be.
    """
    if not path.is_dir():
        raise UsageFailure(f"{path} is not a folder", "name a repository, or a cluster's folder in one")
    folder = path.resolve()
    top = work_tree(folder) or folder
    on_the_way = [parent for parent in (folder, *folder.parents) if parent.is_relative_to(top)]
    top = next((parent for parent in on_the_way if (parent / marker).is_file()), top)
    if top != folder and _is_its_own_top(folder, top):
        top = folder
    return top, folder.relative_to(top).as_posix()


def _is_its_own_top(folder: Path, top: Path) -> bool:
    """Whether more of the `path` settings in `folder` resolve from `folder` than from `top`."""
    files = on_disk(folder)
    named: set[str] = set()
    for word in (b"kustomize.toolkit.fluxcd.io/", b"argoproj.io/"):
        for file in yaml_files_with(files, word, _PATH_SETTING):
            named.update(name.decode(errors="replace") for name in _PATH_SETTING.findall(files.read(file)))
    return sum((folder / name).is_dir() for name in named) > sum((top / name).is_dir() for name in named)
