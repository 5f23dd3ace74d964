"""Output whose site was deleted or now writes elsewhere, and sites that were deleted along with their output."""

import os
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Code, Diagnostic, Source, Span
from gitops_gen.output.lock import LOCK_NAME, parse_lock
from gitops_gen.plan.base.commit import Baselines, Commit
from gitops_gen.site.discover import is_site_name
from gitops_gen.system.files import read_if_present
from gitops_gen.system.git import git_output, split_entries, tracked
from gitops_gen.yamlio.read import display_name, parse_bytes
from gitops_gen.yamlio.tree import dig

ORPHANED = Code(
    "output-orphaned",
    "hazard",
    "An output folder's site is gone, or now writes elsewhere, so a cluster may run files that nothing checks. A note "
    "while git does not track the folder.",
)
MOVED = Code(
    "output-moved",
    "hazard",
    "The output is in another folder than at the base, and the cluster still reads the old one.",
)
SITE_NOT_FOUND = Code(
    "site-not-found",
    "error",
    "Tracked output comes from a file that is not named `site.yaml` or `NAME.site.yaml`, or that no longer reads as a "
    "site. The hooks and a run over a folder would never check it.",
)
SITE_REMOVED = Code(
    "site-removed",
    "hazard",
    "A site and its output were deleted. Its cluster is left unmanaged, or loses what it deployed. Allow it in any "
    "remaining site, or in the site itself one commit earlier.",
)


class Removal(NamedTuple):
    commit: Commit
    site: Path
    output: Path


class _Tracking(Enum):
    TRACKED = auto()
    SPARSE = auto()  # in the index, and left off the disk by a sparse checkout
    UNTRACKED = auto()
    OUTSIDE_GIT = auto()


class _Index:
    """What the next commit will hold. After `git rm --cached` a file is still on disk, but clusters will lose it."""

    def __init__(self, commit: Commit) -> None:
        self.commit = commit

    @cached_property
    def locks(self) -> dict[Path, _Tracking]:
        """The folders that have a lock in the index or on disk."""
        options = ("-z", "-t", "--cached", "--others", "--exclude-standard")
        listed = git_output(self.commit.top, "ls-files", *options, "--", f":(glob)**/{LOCK_NAME}")
        by_tag = {"S": _Tracking.SPARSE, "?": _Tracking.UNTRACKED}
        locks = {}
        for entry in split_entries(listed):
            tag, _, name = entry.partition(" ")
            locks[(self.commit.top / name).parent] = by_tag.get(tag, _Tracking.TRACKED)
        return locks

    @cached_property
    def _files(self) -> set[Path]:
        return set(tracked(self.commit.top))

    def drops_output(self, folder: Path) -> bool:
        tracking = self.locks.get(folder, _Tracking.UNTRACKED)
        if tracking is _Tracking.TRACKED:
            return not (folder / LOCK_NAME).exists()
        return tracking is _Tracking.UNTRACKED

    def drops_site(self, site: Path) -> bool:
        """Whether the base has this site file, and the disk or the index does not."""
        return self.commit.has(site) and not (site.exists() and site in self._files)


def check_removed_sites(
    outputs: Mapping[Path, Path],
    scope: Sequence[Path],
    allowed: Collection[str],
    foreign: Collection[Path],
    baselines: Baselines,
) -> list[Diagnostic]:
    """Report orphaned output and removed sites, unless their key is in `allowed`.

    `outputs` maps each site of the run to its output folder. `allowed` also holds the keys of the sites' own hazards,
    so that a move is not reported again as a removal. `foreign` are other tools' files that are named like sites.
    """
    diagnostics = list(_check_unowned_output(outputs, scope, foreign, baselines))
    for removal in removals(outputs, scope, allowed, baselines):
        if not _allows_its_own_removal(removal):
            diagnostics.append(_site_removed(removal))
    return [diagnostic for diagnostic in diagnostics if diagnostic.allow_key not in allowed]


def entries_in_force(allowed: Collection[str], output: Path, baselines: Baselines) -> set[str]:
    """The `output-orphaned` and `site-removed` keys in `allowed` whose path still exists, on disk or at the base."""
    in_force = set()
    for key in allowed:
        code, _, subject = key.partition("/")
        if code not in (ORPHANED.name, SITE_REMOVED.name):
            continue
        commit = baselines.commit(output)
        path = (commit.top if commit else Path.cwd()) / subject
        if os.path.exists(path) or (commit and commit.has(path)):
            in_force.add(key)
    return in_force


def removals(
    outputs: Mapping[Path, Path], scope: Sequence[Path], allowed: Collection[str], baselines: Baselines
) -> Iterator[Removal]:
    """The sites that the base has, and whose site file and output have both left the disk or the index."""
    in_use = set(outputs.values())
    for commit in _base_commits(scope, baselines):
        index = _Index(commit)
        for folder in commit.outputs:
            if folder in in_use or not index.drops_output(folder):
                continue
            if f"{MOVED.name}/{commit.relative(folder)}" in allowed:
                continue
            site = site_of(folder, commit.read(folder / LOCK_NAME))
            if site and index.drops_site(site) and _is_in_scope(scope, site, folder):
                yield Removal(commit, site, folder)


def site_of(output: Path, lock: bytes | None) -> Path | None:
    """The site file that a lock names. None if there is no lock, or it cannot be read."""
    if not lock:
        return None
    try:
        relative_path = parse_lock(lock, output / LOCK_NAME).site
    except Refused:
        return None
    return Path(os.path.normpath(output / relative_path))


def _check_unowned_output(
    outputs: Mapping[Path, Path], scope: Sequence[Path], foreign: Collection[Path], baselines: Baselines
) -> Iterator[Diagnostic]:
    """Report the output folders that no site of this run writes to."""
    locks = _find_locks(scope, baselines)
    for folder in sorted(locks.keys() - outputs.values()):
        site = site_of(folder, read_if_present(f"{folder}/{LOCK_NAME}"))
        if site is None or not _is_in_scope(scope, site, folder):
            continue
        commit = baselines.commit(folder)
        tracking = locks[folder]
        if site in outputs:
            if outputs[site].resolve() != folder:
                yield _orphaned(folder, site, outputs[site], tracking, commit)
        elif _is_site_deleted(site, tracking, commit):
            yield _orphaned(folder, site, None, tracking, commit)
        elif tracking is _Tracking.TRACKED and (site in foreign or not is_site_name(site)):
            yield _site_not_found(folder, site, belongs_to_another_tool=site in foreign)


def _find_locks(scope: Sequence[Path], baselines: Baselines) -> dict[Path, _Tracking]:
    locks = {}
    for folder in scope:
        if baselines.commit(folder) is None:
            for lock in folder.rglob(LOCK_NAME):
                locks[lock.parent] = _Tracking.OUTSIDE_GIT
    for commit in _base_commits(scope, baselines):
        locks.update(_Index(commit).locks)
    return locks


def _is_site_deleted(site: Path, output_tracking: _Tracking, commit: Commit | None) -> bool:
    if not site.exists():
        return True
    if commit is None or output_tracking is not _Tracking.TRACKED:
        return False
    return commit.has(site) and not tracked(commit.top, f":(literal){commit.relative(site)}")


def _orphaned(
    folder: Path, site: Path, new_output: Path | None, tracking: _Tracking, commit: Commit | None
) -> Diagnostic:
    name = display_name(folder)
    subject = commit.relative(folder) if commit else name
    # Output that nobody has committed may well be a preview from --out.
    may_be_preview = tracking is _Tracking.UNTRACKED or (commit is None and new_output is not None)
    command = "git rm -r" if commit and not may_be_preview else "rm -r"
    hint = f"once no cluster reads it, delete it: {command} {shlex.quote(name)}"
    message = f"{name} was generated from {display_name(site)}, which "
    if new_output:
        message += f"now writes to {display_name(new_output)}"
    else:
        message += "git no longer tracks" if site.exists() else "is gone"
        hint = f"restore the site; or, {hint}"
    span = _start_of(folder / LOCK_NAME)
    if may_be_preview:
        return ORPHANED.at(span, subject, message, hint, severity="note")
    hint += f"\nto keep it, add this under `allow` in any site:\n  {_allow_entry(ORPHANED, subject)}"
    return ORPHANED.at(span, subject, message, hint)


def _site_not_found(folder: Path, site: Path, belongs_to_another_tool: bool) -> Diagnostic:
    message = f"{display_name(folder)} comes from {display_name(site)}, which this run does not take for a site"
    hint = "restore its settings" if belongs_to_another_tool else "rename it to site.yaml, or to NAME.site.yaml"
    return SITE_NOT_FOUND.at(_start_of(site), display_name(site), message, hint)


def _allows_its_own_removal(removal: Removal) -> bool:
    """Whether the deleted site had the `allow` entry itself. The last site of a repository has nowhere else for it."""
    name = removal.commit.relative(removal.site)
    try:
        documents = parse_bytes(removal.commit.read(removal.site) or b"", name)
    except Refused:
        return False
    return bool(dig(documents, 0, "allow", f"{SITE_REMOVED.name}/{name}"))


def _site_removed(removal: Removal) -> Diagnostic:
    subject = removal.commit.relative(removal.site)
    site_name = display_name(removal.site)
    message = f"{site_name} is deleted with its output, {display_name(removal.output)}, which a cluster may still run"
    hint = (
        "first retire the cluster, or stop whatever applies that folder from pruning what it deployed\n"
        "then add this under `allow` in any remaining site or its defaults; or in this site, and commit and push that "
        f"before you delete it:\n  {_allow_entry(SITE_REMOVED, subject)}"
    )
    return SITE_REMOVED.at(_start_of(removal.site), subject, message, hint)


def _allow_entry(code: Code, subject: str) -> str:
    from gitops_gen.yamlio.write import text  # a run in which nothing changed writes no YAML

    key = f"{code.name}/{subject}"
    return f"{text(key)}: REASON"


def _base_commits(scope: Sequence[Path], baselines: Baselines) -> list[Commit]:
    """The base commit of each repository in the scope."""
    commits = dict.fromkeys(baselines.commit(folder) for folder in scope)
    return [commit for commit in commits if commit]


def _is_in_scope(scope: Sequence[Path], site: Path, output: Path) -> bool:
    return any(site.is_relative_to(folder) or output.is_relative_to(folder) for folder in scope)


def _start_of(path: Path) -> Span:
    return Span(Source(display_name(path), ""), 0, 0)
