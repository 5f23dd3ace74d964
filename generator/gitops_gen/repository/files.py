"""The files of a repository: in the work tree, in a commit, or as a Flux source passes them on.

Paths are relative to the top, with forward slashes, and the top itself is ".".
"""

import os
import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path

from gitops_gen.diagnostics.errors import EnvironmentFailure, Refused, UsageFailure
from gitops_gen.diagnostics.model import Source
from gitops_gen.system.files import read_if_present
from gitops_gen.system.git import commit_id, git_output, split_entries, work_tree
from gitops_gen.system.git_objects import read_objects
from gitops_gen.yamlio.read import decode, display_name

YAML_SUFFIXES = (".yaml", ".yml")

_LINK_MODE = "120000"
_SUBMODULE_MODE = "160000"
_MOST_LINKS_IN_A_PATH = 40


def join(folder: str, path: str) -> str:
    return posixpath.normpath(f"{folder}/{path}")


def parent_of(path: str) -> str:
    return path.rpartition("/")[0] or "."


def is_within(path: str, folder: str) -> bool:
    return folder in (".", path) or path.startswith(f"{folder}/")


class Files:
    def __init__(
        self,
        top: Path,
        paths: Iterable[str],
        load: Callable[[str], bytes | None],
        links: Mapping[str, str] | None = None,
        submodules: Iterable[str] = (),
    ) -> None:
        self.top = top
        self.paths = dict.fromkeys(paths)
        self.links = links or {}
        self.submodules = list(submodules)
        self.copied_from: Mapping[str, str] = {}
        self._load = load
        self._contents: dict[str, bytes] = {}
        self._sources: dict[str, Source] = {}

    def read(self, path: str) -> bytes:
        if path not in self._contents:
            self._contents[path] = self._load(path) or b""
        return self._contents[path]

    def source(self, path: str) -> Source:
        """A file's text, for messages."""
        if path not in self._sources:
            name = self._display_name(self.original(path))
            try:
                self._sources[path] = decode(self.read(path) if path in self.paths else b"", name)
            except Refused:
                self._sources[path] = Source(name, "")
        return self._sources[path]

    def _display_name(self, path: str) -> str:
        """Working out a relative path takes as long as parsing a small file, and most runs start at the top."""
        return path if self._is_run_from_top else display_name(self.top / path)

    @cached_property
    def _is_run_from_top(self) -> bool:
        return display_name(self.top) == "."

    def is_file(self, path: str) -> bool:
        return path in self.paths

    def is_folder(self, path: str) -> bool:
        return path in self._children

    def children(self, folder: str) -> list[str]:
        return sorted(self._children.get(folder, ()))

    def below(self, folder: str) -> Iterator[str]:
        """Every file in a folder and its subfolders, links included."""
        for path in self.children(folder):
            if self.is_folder(path):
                yield from self.below(path)
            elif self.is_file(self.resolve(path)):
                yield path

    def folders(self) -> list[str]:
        return sorted(self._children)

    def resolve(self, path: str) -> str:
        """Follow symbolic links. A link that leaves the repository resolves to a path that does not exist."""
        for _ in range(_MOST_LINKS_IN_A_PATH):
            link = next((link for link in self.links if is_within(path, link)), None)
            if link is None:
                break
            path = posixpath.normpath(posixpath.join(parent_of(link), self.links[link]) + path[len(link) :])
        return path

    def in_submodule(self, path: str) -> bool:
        return any(is_within(path, submodule) for submodule in self.submodules)

    def original(self, path: str) -> str:
        """Where a file of a copied tree is in the repository."""
        return self.copied_from.get(path, path)

    def without(self, is_ignored: Callable[[str], bool]) -> "Files":
        kept = [path for path in self.paths if not is_ignored(path)]
        return Files(self.top, kept, self.read, self.links, self.submodules)

    def copied(self, origins: Mapping[str, str]) -> "Files":
        """A new tree of copied files. `origins` maps each new path to the path that it is copied from."""
        tree = Files(self.top, origins, lambda path: self.read(origins[path]))
        tree.copied_from = origins
        return tree

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        children: dict[str, list[str]] = {".": []}
        for path in (*self.paths, *self.links):
            while (folder := parent_of(path)) not in children:
                children[folder] = [path]
                path = folder
            children[folder].append(path)
        return children


def on_disk(top: Path, only_tracked: bool = False) -> Files:
    """The files of the work tree. Those that git ignores are left out, as the engine never sees them."""
    paths, submodules = _listed_by_git(top, only_tracked) or _listed_on_disk(top)
    regular, links = [], {}
    for path in paths:
        absolute = f"{top}/{path}"
        if os.path.islink(absolute):
            links[path] = os.readlink(absolute)
        elif os.path.isfile(absolute):
            regular.append(path)
    return Files(top, regular, lambda path: read_if_present(f"{top}/{path}"), links, submodules)


def _listed_by_git(top: Path, only_tracked: bool) -> tuple[list[str], list[str]] | None:
    if work_tree(top) is None:
        return None
    untracked = [] if only_tracked else ["--others", "--exclude-standard"]
    paths, submodules = [], []
    for entry in split_entries(git_output(top, "ls-files", "-z", "--stage", "--cached", *untracked)):
        path = entry.rpartition("\t")[2]
        if entry.startswith(f"{_SUBMODULE_MODE} "):
            submodules.append(path)
        else:
            paths.append(path)
    # A folder that git ignores as a whole is no part of the repository around it.
    return (paths, submodules) if paths or only_tracked else None


def _listed_on_disk(top: Path) -> tuple[list[str], list[str]]:
    paths = []
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = [name for name in subfolders if name != ".git"]
        relative = Path(folder).relative_to(top).as_posix()
        paths += [join(relative, name) for name in (*subfolders, *names)]
    return sorted(paths), []


def at_revision(top: Path, revision: str) -> Files:
    """The files of a commit, read from git with no checkout."""
    if work_tree(top) is None:
        raise UsageFailure(f"--base needs a git repository, and {display_name(top)} is not in one")
    commit = commit_id(top, revision)
    if commit is None and revision == "HEAD":
        return Files(top, [], lambda path: None)  # before the first commit
    if commit is None:
        raise UsageFailure(f"git has no commit `{revision}`", "check the name; in a shallow clone, fetch it first")
    blobs, link_blobs, submodules = {}, {}, []
    for entry in split_entries(git_output(top, "ls-tree", "-r", "-z", commit)):
        details, _, path = entry.partition("\t")
        mode, _, blob = details.split()
        if mode == _SUBMODULE_MODE:
            submodules.append(path)
        elif mode == _LINK_MODE:
            link_blobs[path] = blob
        else:
            blobs[path] = blob
    store = _Blobs(top, blobs)
    targets = _read_blobs(top, list(link_blobs.values()))
    links = {path: os.fsdecode(targets[blob]) for path, blob in link_blobs.items()}
    return Files(top, blobs, store.read, links, submodules)


class _Blobs:
    """Reads a commit's files in few processes: all YAML at once, and any other file with the rest of its folder."""

    def __init__(self, top: Path, blobs: Mapping[str, str]) -> None:
        self.top = top
        self.blobs = blobs
        self.contents = _read_blobs(top, [blob for path, blob in blobs.items() if path.endswith(YAML_SUFFIXES)])

    def read(self, path: str) -> bytes | None:
        """None for a path that the commit lacks, such as a kustomization that was generated for a build."""
        if path not in self.blobs:
            return None
        if self.blobs[path] not in self.contents:
            folder = parent_of(path)
            neighbours = [blob for other, blob in self.blobs.items() if parent_of(other) == folder]
            self.contents.update(_read_blobs(self.top, neighbours))
        return self.contents[self.blobs[path]]


def _read_blobs(top: Path, blobs: list[str]) -> dict[str, bytes]:
    if not blobs:
        return {}
    contents = read_objects(partial(git_output, top), blobs)
    if missing := [blob for blob in blobs if blob not in contents]:
        raise EnvironmentFailure(f"this clone lacks the git object {missing[0]}", "fetch the commit again")
    return contents
