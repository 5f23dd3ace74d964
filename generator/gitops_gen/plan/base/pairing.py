"""Find the output that a site's cluster runs now, wherever that was committed."""

from functools import lru_cache
from pathlib import Path

from gitops_gen.compiler.assemble import HEADER
from gitops_gen.compiler.build import Build
from gitops_gen.diagnostics.errors import Refused
from gitops_gen.metallb.layers import NAME
from gitops_gen.output.lock import LOCK_NAME, Lock, parse_lock
from gitops_gen.plan.base.commit import CONFIG_FOLDER, Baselines, Commit, is_deployed
from gitops_gen.plan.base.transition import Transition
from gitops_gen.plan.hazards.removed_sites import site_of
from gitops_gen.yamlio.read import parse_bytes
from gitops_gen.yamlio.tree import dig

_POOLS_FILE = f"{CONFIG_FOLDER}ipaddresspools.yaml"

# What a renamed site is recognised by: an entry of a pool's `addresses`, or the names of all of its components.
_Trait = str | frozenset[str]


def find_transition(build: Build, baselines: Baselines) -> Transition | None:
    """Pair the build with its output at the base. None if the base has no lock for the site."""
    origin = build.site.output.resolve()
    lock = baselines.read(origin, LOCK_NAME)
    commit = baselines.commit(origin)
    lock_names_this_site = site_of(origin, lock) == build.site.path
    if commit and not (lock_names_this_site or build.site.preview):
        former = _outputs_by_site(commit).get(build.site.path)
        if not (former or lock):
            former = _output_before_rename(build, commit)
        if former:
            origin, lock = former, baselines.read(former, LOCK_NAME)
    return None if lock is None else Transition(build, origin, lock, baselines)


def changes_unlocked_output(build: Build, baselines: Baselines) -> bool:
    """Whether the base has the site's output without its lock, as when git ignores `*.lock`, and the build differs."""
    output = build.site.output.resolve()
    commit = baselines.commit(output)
    if commit is None or not build.files:
        return False
    deployed = {name: content for name, content in build.files.items() if is_deployed(name)}
    committed = {name: commit.read(output / name) for name in deployed}
    is_generated = any(HEADER.encode() in (content or b"") for content in committed.values())
    return is_generated and committed != deployed


@lru_cache(maxsize=4)
def _outputs_by_site(commit: Commit) -> dict[Path | None, Path]:
    return {site_of(folder, commit.read(folder / LOCK_NAME)): folder for folder in commit.outputs}


def _output_before_rename(build: Build, commit: Commit) -> Path | None:
    """After `git mv`, nothing names the old folder. Look for a deleted site that shares a trait with this one."""
    assert build.lock and build.files
    deleted = _deleted_outputs_by_trait(commit)
    if not deleted:
        return None
    candidates: set[Path] = set()
    for trait in _traits(build.lock, build.files.get(_POOLS_FILE)):
        candidates.update(deleted.get(trait, ()))
    return max(sorted(candidates), key=lambda folder: _common_ending(folder, build.site.output), default=None)


def _common_ending(one: Path, other: Path) -> int:
    """How many of their last parts two paths share."""
    length = 0
    for ours, theirs in zip(reversed(one.parts), reversed(other.parts), strict=False):
        if ours != theirs:
            break
        length += 1
    return length


@lru_cache(maxsize=4)
def _deleted_outputs_by_trait(commit: Commit) -> dict[_Trait, list[Path]]:
    folders: dict[_Trait, list[Path]] = {}
    for site, folder in _outputs_by_site(commit).items():
        if site and commit.has(site) and not site.exists():
            lock = parse_lock(commit.read(folder / LOCK_NAME) or b"", folder / LOCK_NAME)
            for trait in _traits(lock, commit.read(folder / _POOLS_FILE)):
                folders.setdefault(trait, []).append(folder)
    return folders


def _traits(lock: Lock, pools_file: bytes | None) -> list[_Trait]:
    """A site's address entries or, if it has no pools, its set of components."""
    if entries := _address_entries(pools_file):
        return list(entries)
    components = {*lock.releases, *lock.sources}
    components.update(path.partition("/")[0] for path in lock.copies)
    if lock.metallb:
        components.add(NAME)
    return [frozenset(components)]


def _address_entries(pools_file: bytes | None) -> set[str]:
    try:
        pools = parse_bytes(pools_file or b"", _POOLS_FILE)
    except Refused:
        return set()
    entries: set[str] = set()
    for pool in pools:
        addresses = dig(pool, "spec", "addresses")
        if isinstance(addresses, list):
            entries.update(map(str, addresses))
    return entries
