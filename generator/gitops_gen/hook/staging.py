"""What the next commit would lack: where git's index differs from the files that a run read and wrote."""

import os
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from gitops_gen.fleet.model import SiteOutcome
from gitops_gen.output.lock import LOCK_NAME, parse_lock
from gitops_gen.plan.hazards.removed_sites import site_of
from gitops_gen.system.git import git_output, run_git, split_entries

_LAST_CHARACTER = chr(0x10FFFF)


class Unstaged(NamedTuple):
    """What the commit lacks. All paths are relative to the top of the work tree."""

    inputs: list[str]
    outputs: dict[str, list[str]]  # by output folder
    leftovers: list[str]  # files that are no longer generated, and are still in the index
    whole_folders: list[str]  # the folders of `outputs` that hold only our files, and so can be staged whole

    @property
    def is_empty(self) -> bool:
        return not (self.inputs or self.outputs or self.leftovers)


class _GitIndex:
    def __init__(self, top: Path) -> None:
        self.top = top
        self._prefix = os.path.join(top, "")
        self.tracked: set[str] = set()
        modified = set()
        # Unlike `git diff`, this never writes the index.
        for entry in split_entries(git_output(top, "ls-files", "-z", "-t", "--cached", "--modified")):
            tag, _, name = entry.partition(" ")
            self.tracked.add(name)
            if tag == "C":
                modified.add(name)
        self.sorted_names = sorted(self.tracked)
        self.staged = self.tracked - modified

    def locks(self) -> list[Path]:
        return [self.top / name for name in self.sorted_names if f"/{name}".endswith(f"/{LOCK_NAME}")]

    def name(self, path: Path) -> str | None:
        """The path as git names it. None if it is outside the work tree, or in a submodule."""
        with_slash = os.path.join(path, "")
        if not with_slash.startswith(self._prefix):
            return None
        name = with_slash.removeprefix(self._prefix).removesuffix("/")
        if name not in self.tracked and any(str(parent) in self.tracked for parent in PurePosixPath(name).parents):
            return None
        return name


def find_unstaged(top: Path, outcomes: Sequence[SiteOutcome]) -> Unstaged:
    index = _GitIndex(top)
    unstaged_outputs = {}
    our_files = {}
    other_files = {}
    for outcome in outcomes:
        folder = index.name(outcome.output)
        if folder is None or folder in index.tracked:
            continue
        prefix = f"{folder}/" if folder else ""
        generated = {prefix + path for path in outcome.files}
        changed = {prefix + change.path for change in outcome.changes}
        deleted = (changed - generated) & index.tracked
        unstaged = (generated - index.staged) | (generated & changed) | deleted
        if unstaged:
            unstaged_outputs[folder] = sorted(unstaged)
            our_files[folder] = generated | deleted
        others = set(_starting_with(prefix, index.sorted_names)) - generated - deleted
        if others:
            other_files[prefix] = others
    return Unstaged(
        inputs=_unstaged_inputs(index, outcomes),
        outputs=unstaged_outputs,
        leftovers=sorted(_leftovers(top, other_files)),
        whole_folders=_folders_with_only_our_files(index, our_files),
    )


def _unstaged_inputs(index: _GitIndex, outcomes: Sequence[SiteOutcome]) -> list[str]:
    needed = set(_untracked_sites(index, outcomes))
    written_paths = []
    for outcome in outcomes:
        needed.update(outcome.inputs)
        if outcome.path.is_symlink():
            needed.add(outcome.path.resolve())
        written_paths += [str(outcome.path), *outcome.links]
    needed.update(_symbolic_links(written_paths))
    names = [index.name(path) for path in needed]
    return sorted(name for name in names if name and name not in index.staged)


def _symbolic_links(paths: Sequence[str]) -> Iterator[Path]:
    """Every link that is followed on the way to these paths. Another clone cannot render without them."""
    pending = list(paths)
    seen = set()
    while pending:
        path = pending.pop()
        if path in seen:
            continue
        seen.add(path)
        parent, name = os.path.split(path)
        pending.append(parent)
        if os.path.islink(path):
            folder = os.path.realpath(parent)
            yield Path(folder, name)
            pending.append(os.path.join(folder, os.readlink(path)))


def _untracked_sites(index: _GitIndex, outcomes: Sequence[SiteOutcome]) -> Iterator[Path]:
    """The site files that git does not track, although their output is in the index."""
    in_use = {outcome.output for outcome in outcomes}
    for lock in index.locks():
        if lock.parent in in_use or not lock.is_file():
            continue
        site = site_of(lock.parent, lock.read_bytes())
        if site and site.is_file() and index.name(site) not in index.tracked:
            yield site


def _leftovers(top: Path, other_files: Mapping[str, set[str]]) -> Iterator[str]:
    """The tracked files that HEAD's lock lists, and that are no longer generated.

    pre-commit restores a file whose deletion is not staged while we run, so the disk does not show them.
    """
    if not other_files:
        return
    # Before the first commit this fails, and rightly lists nothing.
    changed = run_git(top, "diff-index", "-z", "--cached", "--name-only", "--diff-filter=M", "HEAD", f"*{LOCK_NAME}")
    for lock_name in split_entries(changed.stdout):
        prefix = lock_name.removesuffix(LOCK_NAME)
        if prefix in other_files:
            old_lock = parse_lock(git_output(top, "cat-file", "blob", f"HEAD:{lock_name}"), top / lock_name)
            yield from other_files[prefix].intersection(prefix + path for path in old_lock.files)


def _folders_with_only_our_files(index: _GitIndex, our_files: Mapping[str, set[str]]) -> list[str]:
    if not our_files:
        return []
    untracked = split_entries(git_output(index.top, "ls-files", "-z", "--others", "--exclude-standard"))
    present = sorted([*index.sorted_names, *untracked])
    folders = []
    for folder, files in our_files.items():
        if folder and files.issuperset(_starting_with(f"{folder}/", present)):
            folders.append(folder)
    return folders


def _starting_with(prefix: str, sorted_names: Sequence[str]) -> Sequence[str]:
    start = bisect_left(sorted_names, prefix)
    end = bisect_left(sorted_names, prefix + _LAST_CHARACTER)
    return sorted_names[start:end]
