"""What MetalLB does differently between releases, with the same configuration. Read from its source at each tag."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from gitops_gen.plan.base.state import PEER, POOL, State
from gitops_gen.plan.model import PlanEntry, plan_entry
from gitops_gen.versions import Version


class Behaviour(NamedTuple):
    since: tuple[int, ...]
    description: str
    concerns: Callable[[State], object] = lambda state: True  # whether it matters to this configuration
    until: tuple[int, ...] | None = None  # the first release without it

    def holds_in(self, version: Version) -> bool:
        return version >= self.since and (self.until is None or version < self.until)


def _has_frr_default_timers(state: State) -> bool:
    untimed = (not peer.spec.get("holdTime") for peer in state.of(PEER).values())
    return state.settings.backend != "native" and any(untimed)


def _has_other_family(state: State) -> bool:
    families = {family for family, pools in state.network.pools_by_family.items() if pools}
    return any(peer.address and families - {peer.address.family} for peer in state.network.peers)


def _has_dual_stack_pool(state: State) -> bool:
    return bool(state.network.pools_by_family[4] & state.network.pools_by_family[6])


def _has_priority_only_allocation(state: State) -> bool:
    allocations = (pool.spec.get("serviceAllocation") for pool in state.of(POOL).values())
    return any(isinstance(item, dict) and item.keys() <= {"priority"} for item in allocations)


def _has_graceful_restart_on_frr_k8s(state: State) -> bool:
    enabled = (peer.spec.get("enableGracefulRestart") for peer in state.of(PEER).values())
    return state.settings.backend == "frr-k8s" and any(enabled)


BEHAVIOURS = (
    Behaviour(
        (0, 14),
        "a node labelled `node.kubernetes.io/exclude-from-external-load-balancers`, as control-plane nodes often are, "
        "announces nothing unless `announceFromControlPlane` is set",
    ),
    Behaviour((0, 14), "a Service loses its address as soon as no pool holds it"),
    Behaviour((0, 14), "AddressPool objects are ignored"),
    Behaviour((0, 14, 4), "the webhook's certificate is in the Secret `metallb-webhook-cert`"),
    Behaviour((0, 14, 5), "an endpoint counts once it is ready, so `publishNotReadyAddresses` is honoured"),
    Behaviour(
        (0, 14, 9), "a peer without `holdTime` gets FRR's default, 180 s, in place of 90 s", _has_frr_default_timers
    ),
    Behaviour((0, 14, 9), "`enableGracefulRestart` takes effect under frr-k8s", _has_graceful_restart_on_frr_k8s),
    Behaviour((0, 14, 9), "a `PreferDualStack` Service with one address is given a second", _has_dual_stack_pool),
    Behaviour((0, 14, 9), "a cordoned node withdraws its BGP routes", lambda state: state.of(PEER), until=(0, 15)),
    Behaviour((0, 14, 9), "the chart's alerts have the severity `critical` in place of `alert`"),
    Behaviour(
        (0, 15),
        "a BGP session carries only its own address family, unless the peer sets `dualStackAddressFamily`",
        _has_other_family,
    ),
    Behaviour(
        (0, 15), "a `serviceAllocation` with only a priority is offered to every Service", _has_priority_only_allocation
    ),
    Behaviour((0, 15), "a pool that holds a node's address is rejected", until=(0, 15, 1)),
    Behaviour((0, 15, 3), "FRR is version 10, not 9 or older", lambda state: state.settings.backend != "native"),
    Behaviour((0, 16), "metrics are served over HTTPS on port 9120, and no longer over HTTP on 7472"),
    Behaviour((0, 16), "the frr backend is deprecated", lambda state: state.settings.backend == "frr"),
)


def behaviour_entries(old: State, new: State) -> Iterator[PlanEntry]:
    for behaviour in BEHAVIOURS:
        held_before = behaviour.holds_in(old.settings.version)
        holds = behaviour.holds_in(new.settings.version)
        if holds != held_before and behaviour.concerns(new):
            prefix = "from now on" if holds else "no longer true"
            sentence = f"{prefix}: {behaviour.description}"
            yield plan_entry("release", "behaviour", sentence, holds=holds)
