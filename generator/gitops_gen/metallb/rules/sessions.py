"""Rules for peers that share a node."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

from gitops_gen.diagnostics.model import Code, Diagnostic, Label
from gitops_gen.kube.bitsets import EMPTY, BitSet, Index
from gitops_gen.kube.resource import UNKNOWN
from gitops_gen.metallb.ip_ranges import parse_ip
from gitops_gen.metallb.model import Peer, at, title
from gitops_gen.metallb.network import Network
from gitops_gen.metallb.relations import Sharing
from gitops_gen.metallb.rules.pairs import Pair, pairs_on_one_node

_SHARING = (
    " Before 0.16.0 this holds for any two peers, whatever their nodes. A hazard if the nodes are not listed and "
    "the selectors leave it open."
)
ROUTER_ID = Code("frr-router-id", "error", f"Under FRR, the peers of a node need one `routerID`, or none.{_SHARING}")
MY_ASN = Code("frr-my-asn", "error", f"Under FRR, the peers of a node need one `myASN` in each VRF.{_SHARING}")
DUPLICATE_PEER = Code(
    "frr-duplicate-peer", "error", f"Under FRR, a node cannot have one address or interface twice in a VRF.{_SHARING}"
)
DUPLICATE_SESSION = Code(
    "duplicate-session",
    "hazard",
    "A node would open two competing sessions to one router. MetalLB misses that with the native backend, and "
    "under FRR when the address is spelt in two ways.",
)


def router_ids(network: Network) -> Iterator[Diagnostic]:
    if network.is_native:
        return
    written = [peer.spec.get("routerID", "") for peer in network.peers]
    valid = set(filter(_is_valid_router_id, set(written)))
    values = [text if text in valid else None for text in written]
    in_one_group = ["" for _ in values]
    for pair in _pairs_that_differ(network, values, in_one_group):
        message = (
            f"{title(pair.second)} has the router ID {_shown_router_id(pair.second)} "
            f"and {title(pair.first)} has {_shown_router_id(pair.first)}, but FRR takes one"
        )
        yield _frr_conflict(network, ROUTER_ID, "routerID", pair, message, "give both the same `routerID`")


def local_as_numbers(network: Network) -> Iterator[Diagnostic]:
    if network.is_native:
        return
    numbers = [_comparable_asn(peer) for peer in network.peers]
    vrfs = [peer.spec.get("vrf", "") for peer in network.peers]
    for pair in _pairs_that_differ(network, numbers, vrfs):
        message = (
            f"{title(pair.second)} has `myASN` {pair.second.spec['myASN']} "
            f"and {title(pair.first)} has {pair.first.spec['myASN']}, but FRR takes one in each VRF"
        )
        hint = "give both the same `myASN`"
        if network.version >= (0, 16) and network.configuration.backend == "frr":
            hint += "; use `localASN` to present another AS number to one router"
        yield _frr_conflict(network, MY_ASN, "myASN", pair, message, hint)


def duplicates(network: Network) -> Iterator[Diagnostic]:
    peers = network.peers
    same_neighbour = _finder_of_equals([_frr_neighbour_key(network, peer) for peer in peers])
    for pair in pairs_on_one_node(peers, same_neighbour, _frr_sharing(network)):
        field = "peerAddress" if pair.second.address else "interface"
        message = (
            f"FRR treats {title(pair.second)} and {title(pair.first)} as one neighbour, `{pair.second.spec[field]}`"
        )
        hint = "remove one; a single peer can select several nodes"
        yield _frr_conflict(network, DUPLICATE_PEER, field, pair, message, hint)

    same_router = _finder_of_equals([_router_key(peer) for peer in peers])

    def missed_by_metallb(position: int) -> BitSet:
        return same_router(position) - same_neighbour(position)

    for pair in pairs_on_one_node(peers, missed_by_metallb, lambda peer: network.peer_placement.sharing(peer.nodes)):
        message = f"{title(pair.second)} and {title(pair.first)} both open a session to {pair.second.address}"
        yield _conflict(DUPLICATE_SESSION, "peerAddress", pair, message, "remove one, or give them separate nodes")


def _is_valid_router_id(text: Any) -> bool:
    """Whether the router ID is an IP address, or is absent."""
    return text == "" or (text is not UNKNOWN and parse_ip(text) is not None)


def _shown_router_id(peer: Peer) -> str:
    router_id = peer.spec.get("routerID")
    return f"`{router_id}`" if router_id else "none"


def _comparable_asn(peer: Peer) -> int | None:
    number = peer.spec.get("myASN")
    if number is UNKNOWN or peer.spec.get("vrf") is UNKNOWN:
        return None
    return number or None


def _frr_neighbour_key(network: Network, peer: Peer) -> str | None:
    """MetalLB's own key for a neighbour. Since 0.16, the interface `eth1-red` collides with `eth1` in the VRF `red`."""
    address = peer.spec.get("peerAddress", "")
    interface = peer.spec.get("interface", "")
    vrf = peer.spec.get("vrf", "")
    if network.is_native or UNKNOWN in (address, interface, vrf):
        return None
    neighbour = address or interface
    if not neighbour or (address and peer.address is None):
        return None
    if vrf or network.version < (0, 16):
        return f"{neighbour}-{vrf}"
    return str(neighbour)


def _router_key(peer: Peer) -> Hashable:
    vrf = peer.spec.get("vrf", "")
    if peer.address is None or vrf is UNKNOWN:
        return None
    return peer.address, vrf


def _finder_of_equals(values: Sequence[Hashable]) -> Callable[[int], BitSet]:
    """A function from a position to all positions with the same value. None equals nothing."""
    index = Index(() if value is None else [value] for value in values)
    return lambda position: index[values[position]]


def _pairs_that_differ(
    network: Network, values: Sequence[Hashable], groups: Sequence[Hashable]
) -> Iterator[Pair[Peer]]:
    """Yield the pairs of peers that are in one group, may share a node, and differ in value. None is not compared."""
    if len(set(values) - {None}) < 2:
        return
    comparable = BitSet.where(value is not None for value in values)
    same_value = _finder_of_equals(values)
    same_group = _finder_of_equals(groups)

    def candidates_for(position: int) -> BitSet:
        if values[position] is None:
            return EMPTY
        return (comparable & same_group(position)) - same_value(position)

    # One odd peer gives one error, however many others share the value that it differs from.
    value_of = {id(peer): value for peer, value in zip(network.peers, values, strict=True)}
    reported: set[Hashable] = set()
    for pair in pairs_on_one_node(network.peers, candidates_for, _frr_sharing(network)):
        difference = (id(pair.first), value_of[id(pair.second)])
        if not pair.is_certain:
            yield pair
        elif difference not in reported:
            reported.add(difference)
            yield pair


def _frr_sharing(network: Network) -> Callable[[Peer], Sharing]:
    """Return a function that finds the peers on a peer's nodes. Before 0.16, MetalLB compares all peers."""
    if network.version < (0, 16):
        every_peer = BitSet.range(len(network.peers))
        return lambda peer: Sharing(every_peer, every_peer)
    return lambda peer: network.peer_placement.sharing(peer.nodes)


def _frr_conflict(network: Network, code: Code, field: str, pair: Pair[Peer], message: str, hint: str) -> Diagnostic:
    if network.version < (0, 16):
        hint += f"\nMetalLB {network.version} compares all peers; from 0.16 on, only those that share a node"
    elif pair.is_certain:
        hint += "\nor give them separate nodes: they now share one"
    return _conflict(code, field, pair, message, hint)


def _conflict(code: Code, field: str, pair: Pair[Peer], message: str, hint: str) -> Diagnostic:
    label = Label(at(pair.first, field), title(pair.first))
    return pair.with_certainty(code.at(at(pair.second, field), pair.subject, message, hint, label))
