"""Every hazard between a site's committed output and its new one. All commands and hooks ask here."""

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from gitops_gen.compiler.build import Build
from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Code, Diagnostic
from gitops_gen.metallb.atomic import ATOMIC_UNUSED
from gitops_gen.output.lock import LOCK_NAME
from gitops_gen.plan.analysis import Analysis, NetworkAnalysis
from gitops_gen.plan.base.commit import Baselines
from gitops_gen.plan.base.pairing import changes_unlocked_output, find_transition
from gitops_gen.plan.hazards.address_loss import address_hazards, interruptions
from gitops_gen.plan.hazards.allocation import check_allocation
from gitops_gen.plan.hazards.atomic import check_atomic
from gitops_gen.plan.hazards.chart_values import check_chart_values
from gitops_gen.plan.hazards.hurt_services import SERVICES_HURT, check_services
from gitops_gen.plan.hazards.missing_secrets import check_secrets
from gitops_gen.plan.hazards.release_changes import check_release_changes
from gitops_gen.plan.hazards.wiring import check_wiring
from gitops_gen.yamlio.read import display_name

if TYPE_CHECKING:
    from gitops_gen.plan.diff.services import LiveServices

UNREADABLE = Code(
    "baseline-unreadable",
    "hazard",
    "The committed output cannot be read, or lacks its lock, so nothing says what the change does. A note outside git.",
)


class GateResult(NamedTuple):
    hazards: list[Diagnostic]  # before `allow`
    analysis: Analysis | None = None  # None for a new site, and if the base cannot be read
    is_new: bool = False

    def may_use(self, allow_key: str) -> bool:
        """Whether the key is for a hazard of this change that only `plan --services` can find."""
        return self.analysis is not None and allow_key.startswith(f"{SERVICES_HURT.name}/")

    def disproves(self, note: Diagnostic) -> bool:
        """Whether `note` says that `atomic` is unused although this change needs it. The compiler sees no change."""
        return note.code == ATOMIC_UNUSED.name and self.analysis is not None and self.analysis.simulation.needs_atomic


def check_change(build: Build, baselines: Baselines, services: "LiveServices | None" = None) -> GateResult:
    """Find the hazards of a build, which must have compiled without an error."""
    try:
        transition = find_transition(build, baselines)
        if transition:
            analysis = Analysis(transition, services)
            return GateResult(list(_hazards(analysis)), analysis)
    except Refused as refusal:
        return GateResult([_unreadable(build, baselines, refusal.diagnostics[0])])
    if changes_unlocked_output(build, baselines):
        return GateResult([_without_lock(build)])
    return GateResult([], is_new=True)


def _hazards(analysis: Analysis) -> Iterator[Diagnostic]:
    transition = analysis.transition
    yield from check_release_changes(transition)
    yield from check_chart_values(transition, analysis.disruptions)
    yield from check_wiring(transition, analysis.unsafe_wiring)
    if transition.removes_metallb:
        return  # `metallb-removed` stands for every lost address and path
    yield from check_atomic(transition, analysis.simulation)
    yield from network_hazards(analysis)


def network_hazards(analysis: NetworkAnalysis) -> Iterator[Diagnostic]:
    """The hazards of a change to MetalLB's objects, whether they come from a site or from plain manifests."""
    change, simulation = analysis.change, analysis.simulation
    denials = simulation.denials()
    yield from address_hazards(simulation, change.at, change.hints)
    yield from interruptions(change, simulation, {denial.key for denial in denials})
    yield from check_allocation(change, analysis.pool_diff)
    yield from check_secrets(change)
    yield from check_services(change, analysis.hurt_services)
    if denials or analysis.reachability.losses or simulation.session_interruption:
        # Most changes have none of these, and need not load the search for a rollout.
        from gitops_gen.plan.rollout.hazards import hazards_with_rollout

        yield from hazards_with_rollout(change, simulation, denials)


def _unreadable(build: Build, baselines: Baselines, cause: Diagnostic) -> Diagnostic:
    site = build.site
    message = f"cannot compare with the old {cause.span.source.name if cause.span else 'output'}: {cause.message}"
    if baselines.commit(site.output) is None:
        return UNREADABLE.at(site.at(), site.name, message, "", severity="note")
    return UNREADABLE.at(site.at(), site.name, message, "choose a `--base` at which the output is whole")


def _without_lock(build: Build) -> Diagnostic:
    site = build.site
    lock = display_name(site.output / LOCK_NAME)
    message = f"the output is committed without {lock}, so this change cannot be checked"
    hint = (
        "git may be ignoring `*.lock`. Undo the edit, render, and commit the lock first:\n"
        f"  git add --force {shlex.quote(lock)}"
    )
    return UNREADABLE.at(site.at(), site.name, message, hint)
