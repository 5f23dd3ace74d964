"""What the clusters run now: the output at the base commit or, outside git, on disk.

Every run uses this module for every site, so it imports little, and never looks at git's index.
"""

import hashlib
import os
from collections.abc import Container
from functools import cache, cached_property, partial
from pathlib import Path

from gitops_gen.diagnostics.errors import EnvironmentFailure, UsageFailure
from gitops_gen.diagnostics.model import Code, Diagnostic
from gitops_gen.output.lock import LOCK_NAME
from gitops_gen.plan.base.published import BASE_VARIABLE, DEPLOYED_SETTING, History
from gitops_gen.system.files import read_if_present
from gitops_gen.system.git import git_output, run_git, split_entries, work_tree
from gitops_gen.system.git_objects import read_objects
from gitops_gen.yamlio.read import display_name

CONFIG_FOLDER = "metallb/config/"

BASE_CHOSEN = Code(
    "base-chosen",
    "note",
    "Shown beside a hazard when the default base is not HEAD. It names the commit that the clusters are taken to run.",
)

# Manifests, and the Helmfile target's hook script and Kustomize files.
_DEPLOYED_SUFFIXES = (".yaml", ".yml", ".json", ".gotmpl", ".sh", ".kustomization")
_STANDALONE_CHART = "charts/metallb-config/"
_SHA1_LENGTH = 40


class Commit:
    """The base commit of one repository. Its files are read from the disk wherever they are still the same there."""

    def __init__(self, top: Path, base: str | None) -> None:
        self.top = top
        self._requested = base
        if base is None:
            self._requested = os.environ.get(BASE_VARIABLE) or None
        self._option = "--base " if base is not None else f"{BASE_VARIABLE}="
        self.name = History(top).base_of_work_tree() if self._requested is None else self._requested
        self._ids = self._list_files()
        self._blobs: dict[str, bytes] = {}

    @cached_property
    def outputs(self) -> dict[Path, list[str]]:
        """Each output folder, with its lock and the files that it deploys, as paths from the top of the repository."""
        files_by_folder: dict[str, list[str]] = {}
        for path in self._ids:
            folder, _, name = path.rpartition("/")
            if name == LOCK_NAME:
                files_by_folder[folder] = [path]
        # Files outnumber folders, so each folder's output is looked up once.
        output_around = cache(partial(_nearest_folder, folders=files_by_folder))
        for path in self._ids:
            output = output_around(path[: path.rfind("/") + 1])
            if output is not None and is_deployed(path.removeprefix(output).lstrip("/")):
                files_by_folder[output].append(path)
        return {self.top / folder: paths for folder, paths in files_by_folder.items()}

    def relative(self, path: Path) -> str:
        inside = str(path).removeprefix(f"{self.top}/")
        if os.path.isabs(inside) or ".." in inside:
            return os.path.relpath(path, self.top)
        return inside

    def version_of(self, output: Path) -> str:
        """A digest of the lock and the deployed files that this commit holds in an output folder."""
        listing = "\0".join(name + self._ids[name] for name in self.outputs.get(output.resolve(), ()))
        return hashlib.sha256(os.fsencode(listing)).hexdigest()

    def has(self, path: Path) -> bool:
        return self.relative(path) in self._ids

    def read(self, path: Path) -> bytes | None:
        name = self.relative(path)
        if name not in self._ids:
            return None
        object_id = self._ids[name]
        if object_id not in self._blobs:
            content = self.read_if_unmodified(name)
            if content is not None:
                return content
            self._load([name, *self._files_to_prefetch(name)])
        return self._blobs[object_id]

    def read_if_unmodified(self, name: str) -> bytes | None:
        """The file's content on disk. None if it is missing, or differs from the committed one."""
        content = read_if_present(f"{self.top}/{name}")
        if content is None:
            return None
        object_id = self._ids[name]
        algorithm = "sha1" if len(object_id) == _SHA1_LENGTH else "sha256"
        digest = hashlib.new(algorithm, b"blob %d\0%b" % (len(content), content), usedforsecurity=False)
        return content if digest.hexdigest() == object_id else None

    def explanation(self) -> Diagnostic | None:
        """A note that names the base, if that was chosen by default and is not HEAD."""
        if self._requested is not None or self.name == "HEAD":
            return None
        is_ref = self.name.startswith("refs/")
        label = self.name.split("/", 2)[2] if is_ref else self.name[:12]
        message = f"compared with {label}, as commits that reach the clusters together count as one change"
        hint = (
            "push or merge each step of a rollout before you commit the next\n"
            f"to prepare the next step anyway, set {BASE_VARIABLE}=HEAD\n"
            f"if no cluster follows this branch, name those that one does: git config --add {DEPLOYED_SETTING} main"
        )
        return BASE_CHOSEN.at(None, label, message, hint)

    def _list_files(self) -> dict[str, str]:
        """The object ID of each file. Empty before the first commit."""
        listed = run_git(self.top, "ls-tree", "-r", "-z", "--full-tree", "--end-of-options", f"{self.name}^{{commit}}")
        if listed.returncode:
            self._fail_unless_repository_is_empty(listed.stderr.decode(errors="replace").strip())
        ids = {}
        for entry in split_entries(listed.stdout):
            details, _, path = entry.partition("\t")
            _mode, kind, object_id = details.split()
            if kind == "blob":
                ids[path] = object_id
        return ids

    def _fail_unless_repository_is_empty(self, git_error: str) -> None:
        """Raise an error for a base that git cannot list, unless the repository has no commit yet."""
        if self._requested is not None:
            is_shallow = git_output(self.top, "rev-parse", "--is-shallow-repository").strip() == b"true"
            hint = "this clone is shallow: fetch that commit first" if is_shallow else "check the name, or fetch it"
            raise UsageFailure(f"{self._option}{self.name} is not a commit in {display_name(self.top)}", hint)
        if run_git(self.top, "rev-parse", "--verify", "--quiet", "HEAD").returncode == 0:
            raise EnvironmentFailure(f"git cannot read {self.name}: {git_error}")

    def _files_to_prefetch(self, name: str) -> list[str]:
        """The files to load along with `name`: on the first load its own output's, and after that every output's.

        Most changes touch either one site or the whole fleet.
        """
        is_first_load = not self._blobs
        names = []
        for files in self.outputs.values():
            if not is_first_load or name in files:
                names += files
        return names

    def _load(self, names: list[str]) -> None:
        """Read files from git's object store, all in one process."""
        object_ids = {self._ids[name] for name in names}.difference(self._blobs)
        found = read_objects(partial(git_output, self.top), object_ids)
        if len(found) < len(object_ids):
            raise EnvironmentFailure(f"this clone lacks a file of {self.name}", "fetch that commit in full")
        self._blobs.update(found)


def _nearest_folder(path: str, folders: Container[str]) -> str | None:
    """The innermost of `folders` that holds `path`. The empty string is the top of the repository."""
    while path:
        path = path.rpartition("/")[0]
        if path in folders:
            return path
    return None


def is_deployed(name: str) -> bool:
    """Whether a file below an output folder decides what a cluster runs."""
    # No target applies the standalone chart. Vendored files are large, and the lock holds their digests.
    is_vendored = "/crds/" in name and "/upstream/" in name
    return name.endswith(_DEPLOYED_SUFFIXES) and not is_vendored and not name.startswith(_STANDALONE_CHART)


class Baselines:
    """The base commits of one run, whose sites may lie in several repositories, or in none."""

    def __init__(self, base: str | None) -> None:
        self.base = base
        self._commits: dict[Path, Commit] = {}
        self._work_tree = cache(work_tree)

    def commit(self, folder: Path) -> Commit | None:
        """The base of the repository that holds `folder`. None outside git."""
        top = self._work_tree(folder)
        if top is None:
            if self.base is not None:
                raise UsageFailure(f"--base needs git, and {display_name(folder)} is in no repository", "leave it out")
            return None
        if top not in self._commits:
            self._commits[top] = Commit(top, self.base)
        return self._commits[top]

    def read(self, output: Path, name: str) -> bytes | None:
        commit = self.commit(output)
        return commit.read(output / name) if commit else read_if_present(f"{output}/{name}")

    def differs_on_disk(self, output: Path) -> bool:
        """Whether the lock, or any file that is deployed, is different on disk from the base's."""
        output = output.resolve()
        commit = self.commit(output)
        if commit is None:
            return False
        if output not in commit.outputs:
            return True
        return any(commit.read_if_unmodified(name) is None for name in commit.outputs[output])

    def explanations(self) -> list[Diagnostic]:
        """Notes to show beside hazards: one for each repository whose default base is not HEAD."""
        notes = [commit.explanation() for commit in self._commits.values()]
        return [note for note in notes if note]
