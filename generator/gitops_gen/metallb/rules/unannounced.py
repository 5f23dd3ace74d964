"""Rules for addresses that MetalLB would give out, and then announce to nobody."""

from collections.abc import Iterator
from itertools import chain

from gitops_gen.diagnostics.model import Code, Diagnostic, Label
from gitops_gen.diagnostics.suggestions import Suggestions
from gitops_gen.kube.bitsets import EMPTY, BitSet
from gitops_gen.kube.selectors import parse_selector
from gitops_gen.metallb.ip_ranges import parse_ip
from gitops_gen.metallb.model import Advertisement, Peer, at, is_partly_unknown, known_items, title
from gitops_gen.metallb.network import Network
from gitops_gen.metallb.rules.selectors import matches_no_node

UNKNOWN_POOL = Code("adv-unknown-pool", "hazard", "An advertisement names a pool that does not exist.")
UNKNOWN_PEER = Code("adv-unknown-peer", "hazard", "An advertisement names a peer that does not exist.")
NO_POOL = Code("selector-matches-no-pool", "hazard", "A pool selector matches no pool.")
NOT_ADVERTISED = Code(
    "pool-not-advertised", "hazard", "No advertisement covers a pool, so Services get addresses that nobody announces."
)
ADVERTISED_ANYWAY = Code(
    "pool-advertised-anyway", "hazard", "A pool has `advertise: none`, yet an advertisement covers it."
)
WITHOUT_PEER = Code("bgp-adv-without-peer", "hazard", "A BGP advertisement has no peer on any of its nodes.")
NOT_CARRIED = Code(
    "family-not-carried",
    "hazard",
    "None of a pool's peers carries one of its address families, at all or on some of the nodes that announce it. "
    "Since 0.15 a session carries only its own, unless it is unnumbered or has `dualStackAddressFamily`. "
    "Before, it carried both unless it had `disableMP`.",
)


def pools_announced(network: Network) -> Iterator[Diagnostic]:
    coverage = network.coverage
    every_pool = BitSet.range(len(network.pools))
    covered = EMPTY
    # A pool is not reported as unannounced if that is uncertain, or follows from a mistake that is reported here.
    maybe_covered = coverage.unknown if network.advertisements else EMPTY
    for item in network.advertisements:
        covered |= coverage.pools_of(item)
        if item.may_cover_more:
            maybe_covered = every_pool
        mistakes = chain(_unknown_pool_names(network, item), _unmatched_selectors(network, item))
        for diagnostic, intended_pools in mistakes:
            maybe_covered |= intended_pools
            yield diagnostic

    unadvertised = BitSet.where(pool.name in network.configuration.unadvertised for pool in network.pools)
    for position in covered & unadvertised:
        yield _advertised_anyway(network, position)
    for position in every_pool - covered - maybe_covered - unadvertised:
        pool = network.pools[position]
        if pool.name:
            message = f"no advertisement covers {title(pool)}, so its Services would be unreachable"
            hint = "name it in an L2 or BGP advertisement; in a site, set `advertise` to `l2`, `bgp` or `none`"
            yield NOT_ADVERTISED.at(at(pool), pool.name, message, hint)


def peers_named(network: Network) -> Iterator[Diagnostic]:
    if not all(peer.name for peer in network.peers):
        return
    peers = Suggestions(peer.name for peer in network.peers)
    names_by_address = {peer.address: peer.name for peer in network.peers}
    for item in network.bgp_advertisements:
        for index, name in known_items(item.spec.get("peers")):
            if name in peers.names:
                continue
            address = parse_ip(name)
            if address and address in names_by_address:
                hint = f"peers are listed by name: did you mean `{names_by_address[address]}`?"
            else:
                hint = peers.hint(name, "define it")
            yield UNKNOWN_PEER.at(at(item, "peers", index), item.name, f"there is no peer `{name}`", hint)


def routes_sent(network: Network) -> Iterator[Diagnostic]:
    if not network.bgp_advertisements:
        return
    peers_without_nodes = BitSet.where(_has_no_known_nodes(network, peer) for peer in network.peers)
    advertised = EMPTY  # the pools that certainly have a BGP advertisement with a peer
    maybe_sent = {4: EMPTY, 6: EMPTY}  # by family, the pools whose routes some peer may get
    for item in network.bgp_advertisements:
        peers = _receivers(network, item, peers_without_nodes)
        if peers == EMPTY:
            yield _without_peer(network, item)
            continue
        if item.may_cover_more:
            pools = BitSet.range(len(network.pools))
        else:
            pools = network.coverage.pools_of(item)
            advertised |= pools
        for family in (4, 6):
            if peers is None or peers & network.peers_carrying[family]:
                maybe_sent[family] |= pools

    yield from _not_carried(network, 4, advertised - maybe_sent[4])
    if not network.is_native:  # on the native backend, `native-ipv6-bgp` reports these
        yield from _not_carried(network, 6, advertised - maybe_sent[6])


def not_carried_hint(network: Network, family: int) -> str:
    if network.is_native:
        return f"add an IPv{family} peer"
    if network.version >= (0, 15):
        return f"add an IPv{family} peer, or set `dualStackAddressFamily: true` on one"
    return f"add an IPv{family} peer, or remove `disableMP` from one"


def _not_carried(network: Network, family: int, unsent_pools: BitSet) -> Iterator[Diagnostic]:
    for position in (unsent_pools & network.pools_by_family[family]) - network.coverage.unknown:
        pool = network.pools[position]
        message = f"no peer of {title(pool)} carries IPv{family}, so these addresses are not announced over BGP"
        yield NOT_CARRIED.at(pool.at_family(family), pool.name, message, not_carried_hint(network, family))


def _advertised_anyway(network: Network, position: int) -> Diagnostic:
    pool = network.pools[position]
    item = network.advertisements[network.coverage.advertisements_of(position).first()]
    message = f"{title(pool)} has `advertise: none`, but {title(item)} announces it"
    hint = "list that advertisement's pools without this one, or remove `advertise: none`"
    return ADVERTISED_ANYWAY.at(at(pool), pool.name, message, hint, Label(at(item, "ipAddressPools"), "covers it"))


def _unknown_pool_names(network: Network, item: Advertisement) -> Iterator[tuple[Diagnostic, BitSet]]:
    """Each name that no pool has, with the pool that it was probably meant for."""
    by_name = network.coverage.by_name
    if "" in by_name:  # a pool whose name is UNKNOWN could be any of them
        return
    for index, name in known_items(item.spec.get("ipAddressPools")):
        if name not in by_name:
            span = at(item, "ipAddressPools", index)
            hint = network.pool_suggestions.hint(name, "define it")
            intended = by_name[network.pool_suggestions.closest(name)]
            yield UNKNOWN_POOL.at(span, item.name, f"there is no pool `{name}`", hint), intended


def _unmatched_selectors(network: Network, item: Advertisement) -> Iterator[tuple[Diagnostic, BitSet]]:
    """Each selector that matches no pool, with the pools that it was probably meant for: those with its keys."""
    pools = network.coverage.labels
    if pools.unknown:
        return
    for index, written in known_items(item.spec.get("ipAddressPoolSelectors")):
        selector = parse_selector(written)
        if selector is None or pools.matching([selector]):
            continue
        intended = BitSet.union(pools.having(condition.key) for condition in selector)
        related = []
        if intended:
            pool = network.pools[intended.first()]
            related.append(Label(pool.resource.at("metadata", "labels"), f"the labels of {title(pool)}"))
        span = at(item, "ipAddressPoolSelectors", index)
        message = f"a pool selector of {title(item)} matches no pool"
        hint = "check it against the pools' `labels`, or remove it"
        yield NO_POOL.at(span, item.name, message, hint, *related), intended


def _has_no_known_nodes(network: Network, item: Peer | Advertisement) -> bool:
    """Whether the object's node selectors are unknown, or match no node, which another rule reports."""
    return item.nodes is None or all(selector and matches_no_node(network, selector) for selector in item.nodes)


def _receivers(network: Network, item: Advertisement, peers_without_nodes: BitSet) -> BitSet | None:
    """The peers that may get the advertisement's routes. None if it names a peer that is UNKNOWN or does not exist."""
    names = item.spec.get("peers") or []
    if is_partly_unknown(names) or any(name not in network.peers_by_name for name in names):
        return None
    peers = network.peers_of(item)
    has_unknown_nodes = network.nodes and network.nodes.unknown
    if not peers or has_unknown_nodes or _has_no_known_nodes(network, item):
        return peers
    return peers & (peers_without_nodes | network.peer_placement.sharing(item.nodes).possibly)


def _without_peer(network: Network, item: Advertisement) -> Diagnostic:
    if not network.peers:
        message = f"there is no peer to send {title(item)} to"
        return WITHOUT_PEER.at(at(item), item.name, message, "add a peer, or announce over L2")
    peer = network.peers[network.peers_of(item).first()]
    message = f"none of the peers of {title(item)} has a session on its nodes"
    label = Label(at(peer, "nodeSelectors"), f"the nodes of {title(peer)}")
    return WITHOUT_PEER.at(at(item, "nodeSelectors"), item.name, message, "select a node that has one", label)
