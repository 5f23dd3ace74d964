"""`drain: true` on a peer: the BGPPeer and its session stay, but no advertisement sends it routes."""

from collections.abc import Iterator, Sequence, Set
from typing import Any

from gitops_gen.diagnostics.model import Code, Diagnostic
from gitops_gen.kube.resource import UNKNOWN, Resource
from gitops_gen.metallb.network import Network
from gitops_gen.metallb.releases import GROUP
from gitops_gen.yamlio.tree import Seq, copy_map, place_of

DRAIN_INCOMPLETE = Code(
    "drain-incomplete",
    "error",
    "A peer has `drain: true`, but an advertisement under `resources`, or a patch, still sends it routes.",
)


def without_drained_peers(
    resources: Sequence[Resource], drained: Set[str], copied: Sequence[Resource]
) -> tuple[list[Resource], list[Resource]]:
    """Remove the drained peers from each BGPAdvertisement.

    Return the resources to deploy, and the advertisements that are withdrawn because they have no peer left.
    `copied` holds the objects under the site's `resources`, whose peers must keep their routes too.
    """
    peers = [item for item in (*resources, *copied) if (item.group, item.kind) == (GROUP, "BGPPeer")]
    every_peer = list(dict.fromkeys(peer.name for peer in peers))
    kept = []
    withdrawn = []
    for resource in resources:
        spec = resource.data.get("spec", {})
        if resource.kind != "BGPAdvertisement" or spec is UNKNOWN:
            kept.append(resource)
            continue
        # To MetalLB, a list that is missing or empty means every peer.
        named = spec.get("peers") or every_peer
        if not isinstance(named, list):
            kept.append(resource)  # the schema check reports it
            continue
        in_service = _peers_in_service(named, drained)
        if in_service:
            kept.append(_with_peers(resource, in_service))
        else:
            withdrawn.append(resource)
    return kept, withdrawn


def check_drained_peers(network: Network, drained: Set[str]) -> Iterator[Diagnostic]:
    """Report an advertisement that still reaches a drained peer. Patches and `resources` can undo a drain."""
    for advertisement in network.bgp_advertisements:
        named = advertisement.spec.get("peers")
        if named is UNKNOWN:
            continue
        for peer in sorted(drained):
            if not named or peer in named:
                yield DRAIN_INCOMPLETE.at(
                    advertisement.resource.at("spec", "peers"),
                    peer,
                    f"peer `{peer}` is drained, but advertisement `{advertisement.name}` still sends it routes",
                    "list only the other peers in its `peers`",
                )


def pools_of_withdrawn(network: Network, withdrawn: Sequence[Resource]) -> set[str]:
    """The names of the pools that these advertisements covered, before the drain dropped them."""
    pools = [pool.resource for pool in network.pools]
    undrained = Network(network.configuration._replace(resources=[*pools, *withdrawn]))
    names = set()
    for advertisement in undrained.advertisements:
        for position in undrained.coverage.pools_of(advertisement):
            names.add(undrained.pools[position].name)
    return names


def with_drain_as_cause(not_advertised: Diagnostic) -> Diagnostic:
    """Reword a `pool-not-advertised` hazard to say that all of the pool's peers are drained."""
    message = f"every peer of pool `{not_advertised.subject}` has `drain: true`, so its Services would be unreachable"
    return not_advertised._replace(message=message, hint="drain one router at a time")


def _peers_in_service(names: list[Any], drained: Set[str]) -> Seq:
    in_service = Seq()
    for index, name in enumerate(names):
        if not isinstance(name, str) or name not in drained:
            in_service.add(name, place_of(names, index))
    return in_service


def _with_peers(advertisement: Resource, peers: Seq) -> Resource:
    spec = copy_map(advertisement.data.get("spec", {}))
    spec["peers"] = peers
    data = copy_map(advertisement.data)
    data["spec"] = spec
    return Resource(data, advertisement.span)
