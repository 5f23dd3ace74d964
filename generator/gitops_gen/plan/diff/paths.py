"""The plan's entries for addresses that keep no path which is known to work."""

from collections.abc import Iterator
from itertools import chain

from gitops_gen.metallb.ip_ranges import Range
from gitops_gen.plan.model import PlanEntry, plan_entry
from gitops_gen.plan.reachability.losses import Extent, PathLoss, Reachability


def path_entries(reachability: Reachability) -> Iterator[PlanEntry]:
    for extent in sorted(Extent, reverse=True):
        losses = [loss for loss in reachability.losses if loss.verdict.extent == extent]
        if losses:
            yield _entry(extent, losses)


def _entry(extent: Extent, losses: list[PathLoss]) -> PlanEntry:
    pools = list(dict.fromkeys(loss.pool for loss in losses))
    size = 0
    for loss in losses:
        size += sum(addresses.size for addresses in loss.addresses if isinstance(addresses, Range))
    subject = "pool {pools}" if len(pools) == 1 else "pools {pools}"
    if extent == Extent.EVERYTHING:
        sentence = f"no path that is known to work is left for {subject}"
        return plan_entry("paths", "cut-off", sentence, pools=pools, count=size)
    if extent == Extent.SERVICES:
        sentence = f"some Services in {subject} may no longer be announced"
        return plan_entry("paths", "services-cut-off", sentence, pools=pools, count=size)
    nodes = list(dict.fromkeys(chain.from_iterable(loss.verdict.nodes for loss in losses)))
    where = "{nodes}" if nodes else "some nodes"
    sentence = f"no path that is known to work is left on {where} for {subject}"
    return plan_entry("paths", "nodes-cut-off", sentence, pools=pools, count=size, nodes=nodes)
