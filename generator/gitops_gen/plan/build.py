"""Gather the plan's entries for each site of a run."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from gitops_gen.compiler.build import Build
from gitops_gen.diagnostics.errors import Refused
from gitops_gen.metallb.configuration import Configuration
from gitops_gen.metallb.releases import LATEST
from gitops_gen.output.lock import LOCK_NAME, parse_lock
from gitops_gen.plan.analysis import Analysis, NetworkAnalysis
from gitops_gen.plan.base.commit import Baselines
from gitops_gen.plan.base.output import Output
from gitops_gen.plan.base.read_state import read_state, settings_of
from gitops_gen.plan.base.state import State
from gitops_gen.plan.diff.announcements import announcement_entries
from gitops_gen.plan.diff.files import other_entries, wiring_entries
from gitops_gen.plan.diff.paths import path_entries
from gitops_gen.plan.diff.pools import address_entries
from gitops_gen.plan.diff.ranges import PoolDiff
from gitops_gen.plan.diff.releases import component_entries, release_entries, sessions_restart
from gitops_gen.plan.diff.services import LiveServices
from gitops_gen.plan.diff.sessions import session_entries
from gitops_gen.plan.hazards.gate import GateResult
from gitops_gen.plan.hazards.removed_sites import MOVED, Removal, removals
from gitops_gen.plan.model import PlanEntry, SitePlan, plan_entry
from gitops_gen.plan.reachability.losses import Reachability
from gitops_gen.site.discover import default_name
from gitops_gen.yamlio.read import display_name

_UNKNOWN = plan_entry("release", "unknown", "the old output cannot be read, so the change is not known")


class SiteInRun(NamedTuple):
    path: Path
    name: str
    output: Path | None  # None: it did not compile
    build: Build | None = None
    gate: GateResult | None = None  # None also for a site that is up to date and committed


def plan_fleet(
    sites: Sequence[SiteInRun], scope: Sequence[Path], baselines: Baselines, services: LiveServices | None
) -> list[SitePlan]:
    plans = [_plan_site(site) for site in sites]
    outputs = {site.path: site.output for site in sites if site.output}
    for removal in removals(outputs, scope, _move_keys(sites), baselines):
        plans.append(_plan_removal(removal, baselines, services))
    return plans


def _move_keys(sites: Sequence[SiteInRun]) -> set[str]:
    """The `allow` keys of the outputs that have moved, so that their old folders do not count as removed sites."""
    keys = set()
    for site in sites:
        if site.gate is None or site.gate.analysis is None:
            continue
        transition = site.gate.analysis.transition
        if transition.has_moved and transition.commit:
            keys.add(f"{MOVED.name}/{transition.commit.relative(transition.origin)}")
    return keys


def _plan_site(site: SiteInRun) -> SitePlan:
    plan = partial(SitePlan, site.name, display_name(site.path))
    if site.output is None:
        return plan("failed")
    if site.gate is None or site.build is None:
        return plan("unchanged")
    if site.gate.is_new:
        return plan("new", list(_entries_of_new_site(site.build)))
    try:
        entries = list(_entries_of_change(site.gate.analysis)) if site.gate.analysis else [_UNKNOWN]
    except Refused:
        entries = [_UNKNOWN]
    return plan("changed" if entries else "unchanged", entries)


def network_entries(analysis: NetworkAnalysis, restarting: bool) -> Iterator[PlanEntry]:
    """The entries on Services, paths, addresses and sessions. `restarting`: the release's pods are replaced."""
    yield from analysis.hurt_services
    yield from path_entries(analysis.reachability)
    yield from address_entries(analysis.pool_diff)
    yield from announcement_entries(analysis.reachability)
    yield from session_entries(analysis.old, analysis.new, restarting, analysis.change.is_atomic)


def _entries_of_change(analysis: Analysis) -> Iterator[PlanEntry]:
    transition = analysis.transition
    entries = [
        *network_entries(analysis, sessions_restart(transition)),
        *release_entries(transition, analysis.disruptions),
        *wiring_entries(analysis.unsafe_wiring, "wiring"),
    ]
    yield from entries or other_entries(transition)


def _entries_of_new_site(build: Build) -> Iterator[PlanEntry]:
    assert build.lock and build.files
    if not build.lock.metallb:
        return component_entries(None, build.lock)
    new = read_state(Output(build.site.output, build.lock, build.files.get), build.network.configuration)
    return _whole_site_entries(new.with_objects({}), new, None)


def _plan_removal(removal: Removal, baselines: Baselines, services: LiveServices | None) -> SitePlan:
    plan = SitePlan(default_name(removal.site), display_name(removal.site), "removed")
    read = partial(baselines.read, removal.output)
    try:
        lock = parse_lock(read(LOCK_NAME) or b"", removal.output / LOCK_NAME)
        if not lock.metallb:
            return plan._replace(entries=list(component_entries(lock, None)))
        old = read_state(Output(removal.output, lock, read), settings_of(lock, Configuration((), LATEST, "native")))
    except Refused:
        return plan
    return plan._replace(entries=list(_whole_site_entries(old, old.with_objects({}), services)))


def _whole_site_entries(old: State, new: State, services: LiveServices | None) -> Iterator[PlanEntry]:
    """The entries of a new or a removed site, for which one of the two states has no objects."""
    pool_diff = PoolDiff(old, new)
    reachability = Reachability(old, new, pool_diff)
    if services:
        yield from services.hurt_by(reachability)
    yield from address_entries(pool_diff)
    yield from announcement_entries(reachability)
    yield from session_entries(old, new, restarting=False)
