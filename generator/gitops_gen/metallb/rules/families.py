"""The rule for a pool whose address family only some of its announcing nodes can send."""

from collections.abc import Iterator

from gitops_gen.diagnostics.model import Diagnostic
from gitops_gen.diagnostics.wording import listing
from gitops_gen.kube.bitsets import EMPTY, BitSet
from gitops_gen.kube.label_sets import NONE, LabelSet, label_set, union
from gitops_gen.metallb.model import title
from gitops_gen.metallb.network import Network
from gitops_gen.metallb.rules.unannounced import NOT_CARRIED, not_carried_hint

_MAX_NAMED = 4


def carried_on_every_node(network: Network) -> Iterator[Diagnostic]:
    """Report the nodes that announce a pool, but have no peer that carries one of its address families.

    `unannounced.routes_sent` reports a family that no peer carries at all.
    """
    if network.is_native or any(peer.nodes is None for peer in network.peers):
        return
    for family in (4, 6):
        if 0 < len(network.peers_carrying[family]) < len(network.peers):
            yield from _FamilyCheck(network, family).diagnostics()


class _FamilyCheck:
    def __init__(self, network: Network, family: int) -> None:
        self._network = network
        self._family = family
        self._carriers = network.peers_carrying[family]
        self._nodes_by_peers: dict[BitSet, LabelSet] = {}

    def diagnostics(self) -> Iterator[Diagnostic]:
        network, family = self._network, self._family
        descriptions: dict[BitSet, str] = {}  # many pools have the same advertisements
        for position in network.pools_by_family[family] - network.coverage.unknown:
            advertisements = network.coverage.advertisements_of(position)
            if advertisements not in descriptions:
                descriptions[advertisements] = self._describe_nodes_without_carrier(advertisements)
            if nodes := descriptions[advertisements]:
                pool = network.pools[position]
                message = f"no peer of {title(pool)} carries IPv{family} on {nodes}"
                yield NOT_CARRIED.at(pool.at_family(family), pool.name, message, not_carried_hint(network, family))

    def _describe_nodes_without_carrier(self, advertisements: BitSet) -> str:
        """Name the nodes that certainly announce over BGP with no session that carries the family, if any do."""
        announcing = carrying = NONE
        other_peers = EMPTY
        for position in advertisements:
            advertisement = self._network.advertisements[position]
            if advertisement.nodes is None:
                return ""
            if advertisement.is_bgp:
                peers = self._network.peers_of(advertisement)
                nodes = label_set(advertisement.nodes)
                announcing |= nodes & self._nodes_of(peers)
                carrying |= nodes & self._nodes_of(peers & self._carriers)
                other_peers |= peers - self._carriers
        if not carrying or not other_peers:
            return ""
        if index := self._network.nodes:
            names = list(self._network.configuration.nodes or {})
            affected = index.matching(announcing.selectors) - index.matching(carrying.selectors)
            return listing([names[position] for position in affected], most=_MAX_NAMED)
        return self._describe_by_peers(other_peers, announcing, carrying)

    def _describe_by_peers(self, peers: BitSet, announcing: LabelSet, carrying: LabelSet) -> str:
        """Without a list of nodes, name the peers whose nodes announce and have no carrier."""
        names = []
        for position in peers:
            nodes = self._nodes_of(BitSet([position]))
            if nodes & announcing and not nodes & carrying:
                names.append(self._network.peers[position].name)
        return f"the nodes of {listing(names, most=_MAX_NAMED)}" if names else ""

    def _nodes_of(self, peers: BitSet) -> LabelSet:
        if peers not in self._nodes_by_peers:
            selectors = [self._network.peers[position].nodes or () for position in peers]
            self._nodes_by_peers[peers] = union(map(label_set, selectors))
        return self._nodes_by_peers[peers]
