"""The hazards of taking addresses from running Services, for good or for a moment."""

from collections.abc import Callable, Collection, Iterator

from gitops_gen.diagnostics.model import Code, Diagnostic, Span
from gitops_gen.diagnostics.wording import count
from gitops_gen.metallb.atomic import SET_ATOMIC
from gitops_gen.metallb.ip_ranges import Range
from gitops_gen.plan.base.change import SITE_HINTS, Change, Hints
from gitops_gen.plan.base.state import Key
from gitops_gen.plan.diff.ranges import Addresses
from gitops_gen.plan.hazards.apply_simulation import ApplySimulation

REMOVED = Code(
    "addresses-removed",
    "hazard",
    "A range leaves the pools. Since MetalLB 0.14, Services that hold its addresses lose them at once.",
)
UNVERIFIED = Code(
    "addresses-unverified",
    "hazard",
    "One entry of a pool replaces another, and one of the two holds a `${VAR}` whose value is not known, so "
    "addresses may be lost.",
)
INTERRUPTED = Code(
    "addresses-interrupted",
    "hazard",
    "A range moves to another pool, and for a moment no pool holds it. `metallb.atomic` avoids that.",
)
AVOIDED = Code(
    "buggy-addresses-removed",
    "hazard",
    "`avoidBuggyIPs` is turned on for live addresses, so Services lose those that end in .0 or .255.",
)


def address_hazards(
    simulation: ApplySimulation, at: Callable[..., Span | None] = lambda *_: None, hints: Hints = SITE_HINTS
) -> Iterator[Diagnostic]:
    pool_diff = simulation.pool_diff
    if simulation.new.settings.version >= (0, 14):
        effect = "a Service that holds one loses it at once"
    else:
        effect = "while a Service holds one, MetalLB ignores every change to the pools"
    for addresses, pool, _ in pool_diff.lost:
        message = f"{pool} loses {describe_addresses(addresses)}: {effect}"
        hint = f"keep them, or first move their Services to other addresses\n{hints.find_services}"
        yield REMOVED.at(at(pool, "addresses"), str(addresses), message, hint)
    for addresses, pool, _ in pool_diff.maybe_lost:
        message = f"{pool} no longer lists {describe_addresses(addresses)}; whether they stay depends on a variable"
        hint = hints.reveal_variable
        yield UNVERIFIED.at(at(pool, "addresses"), str(addresses), message, hint)
    for pool, number in pool_diff.newly_avoided().items():
        message = f"`avoidBuggyIPs` takes {count(number, 'address', 'addresses')} from {pool}: {effect}"
        yield AVOIDED.at(
            at(pool, "avoidBuggyIPs"), pool.name, message, f"first move their Services\n{hints.find_services}"
        )


def interruptions(change: Change, simulation: ApplySimulation, denied: Collection[Key]) -> Iterator[Diagnostic]:
    """Report each range that moves between pools, unless its new pool is in `denied`, and so is never applied."""
    if simulation.is_atomic or simulation.new.settings.version < (0, 14):
        return
    pool_diff = simulation.pool_diff
    for addresses, source, destination in pool_diff.moved:
        if source and destination and destination not in denied:
            message = (
                f"{describe_addresses(addresses)} would be in no pool between leaving {source} and joining "
                f"{destination}, so Services lose these addresses and may get others"
            )
            hint = f"keep the name `{source.name}`" if source in pool_diff.renamed else f"leave them in {source}"
            if change.can_be_atomic:
                hint = f"{SET_ATOMIC}; or {hint}"
            yield INTERRUPTED.at(
                change.at(destination, "addresses"), str(addresses), message, f"{hint}\n{change.hints.find_services}"
            )


def describe_addresses(addresses: Addresses) -> str:
    if isinstance(addresses, Range):
        return f"{addresses} ({count(addresses.size, 'address', 'addresses')})"
    return f"the addresses `{addresses}`"
