"""What `metallb.atomic` cannot make safe."""

from collections.abc import Iterator

from gitops_gen.diagnostics.model import Code, Diagnostic
from gitops_gen.diagnostics.wording import listing
from gitops_gen.metallb.ip_ranges import Range
from gitops_gen.plan.base.state import Key
from gitops_gen.plan.base.transition import Transition
from gitops_gen.plan.diff.ranges import PoolDiff
from gitops_gen.plan.diff.speaker_restart import speaker_restart_causes
from gitops_gen.plan.hazards.address_loss import INTERRUPTED, describe_addresses
from gitops_gen.plan.hazards.apply_simulation import ApplySimulation
from gitops_gen.plan.hazards.approval import subject_for

RESTARTS_SPEAKERS = Code(
    "atomic-restarts-speakers",
    "error",
    "With `metallb.atomic`, the same commit restarts the speakers. One that starts during the hold announces nothing.",
)
FAMILIES_SEPARATED = Code(
    "address-families-separated",
    "hazard",
    "A pool's IPv4 and IPv6 addresses end up in different pools. A dual-stack Service must have both of its addresses "
    "from one pool, and otherwise loses both.",
)
ATOMIC_NEEDED = Code(
    "atomic-needed",
    "note",
    "The pending change relies on `metallb.atomic`, which has to stay until the change is live.",
)

_MOST_NAMES = 4


def check_atomic(transition: Transition, simulation: ApplySimulation) -> Iterator[Diagnostic]:
    if not simulation.is_atomic:
        return
    span = transition.site.at("metallb", "atomic")
    if causes := speaker_restart_causes(transition):
        message = (
            f"a change of {listing(causes, most=_MOST_NAMES)} restarts the speakers, and one that starts while "
            "`atomic` holds the configuration announces nothing"
        )
        hint = "make that change in a commit of its own, without `atomic`, and wait until every speaker has restarted"
        yield RESTARTS_SPEAKERS.at(span, transition.site.name, message, hint)
    yield from _check_variables(transition, simulation.pool_diff)
    yield from _check_families(transition, simulation.pool_diff)
    if simulation.needs_atomic:
        message = "this change needs `atomic`: remove it in a later commit, once the change is live"
        yield ATOMIC_NEEDED.at(span, transition.site.name, message, _pool_annotation_hint(simulation.pool_diff))


def _pool_annotation_hint(pool_diff: PoolDiff) -> str:
    sources = sorted({change.old.name for change in pool_diff.moved if change.old})
    if not sources:
        return ""
    return (
        f"a Service whose `address-pool` annotation names {listing(sources, 'or', most=_MOST_NAMES)} still loses an "
        "address that leaves that pool\n`gitops-gen plan --services FILE` finds such Services"
    )


def _check_variables(transition: Transition, pool_diff: PoolDiff) -> Iterator[Diagnostic]:
    """Report ranges that move while a variable changes. Its value is in no layer, so it can arrive outside the hold."""
    old = transition.old_lock.variables
    changed = [name for name, value in transition.new_lock.variables.items() if old.get(name, value) != value]
    if not changed:
        return
    for addresses, source, destination in pool_diff.moved:
        assert destination
        message = (
            f"{describe_addresses(addresses)} may be in no pool between leaving {source} and joining "
            f"{destination}, as `atomic` does not hold back the new value of {listing(changed, most=_MOST_NAMES)}"
        )
        hint = "write the addresses in the site for this commit, and change the variable in another"
        yield INTERRUPTED.at(transition.at(destination, "addresses"), str(addresses), message, hint)


def _check_families(transition: Transition, pool_diff: PoolDiff) -> Iterator[Diagnostic]:
    for source, pools in _divided_dual_stack_pools(pool_diff).items():
        names = sorted(pool.name for pool in pools)
        message = (
            f"the dual-stack {source} is divided among {listing(names, most=_MOST_NAMES)}: a Service whose two "
            "addresses end up in different pools loses both"
        )
        hint = "`gitops-gen plan --services FILE` names such Services"
        moves = [(str(change.addresses), change.new) for change in pool_diff.moved if change.old == source]
        yield FAMILIES_SEPARATED.at(transition.at(source), subject_for(source.name, moves), message, hint)


def _divided_dual_stack_pools(pool_diff: PoolDiff) -> dict[Key, set[Key]]:
    """Map each dual-stack pool whose addresses end up in several pools to those pools."""
    families: dict[Key, set[int]] = {}
    destinations: dict[Key, set[Key]] = {}
    for addresses, source, destination in pool_diff.kept:
        if isinstance(addresses, Range) and source and destination:
            families.setdefault(source, set()).add(addresses.family)
            destinations.setdefault(source, set()).add(destination)
    return {source: pools for source, pools in destinations.items() if len(families[source]) > 1 and len(pools) > 1}
