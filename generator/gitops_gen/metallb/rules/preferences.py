"""The rule that one route cannot have two local preferences."""

from collections.abc import Iterator
from functools import lru_cache

from gitops_gen.diagnostics.model import Code, Diagnostic, Label
from gitops_gen.kube.bitsets import EMPTY, BitSet, Index, flat_mapper
from gitops_gen.kube.resource import UNKNOWN
from gitops_gen.metallb.model import Advertisement, Pool, at, known_values, title
from gitops_gen.metallb.network import Network
from gitops_gen.metallb.relations import Placement
from gitops_gen.metallb.rules.pairs import Pair, pairs_on_one_node

CONFLICT = Code(
    "localpref-conflict",
    "error",
    "Two BGP advertisements give different `localPref` (absent counts as 0) to one pool, at the same aggregation "
    "length, for a common peer, on a common node. A hazard if no nodes are listed and the selectors leave it open.",
)


def conflicts(network: Network) -> Iterator[Diagnostic]:
    items = network.advertisements
    if len({_preference(item) for item in items} - {None}) < 2:
        return
    finder = PreferenceConflicts(network)
    placement = Placement([item.nodes for item in items], network.nodes)
    for pair in pairs_on_one_node(items, finder.candidates_for, lambda item: placement.sharing(item.nodes)):
        first, second = pair.first, pair.second
        diagnostic = CONFLICT.at(
            at(second, "localPref"),
            pair.subject,
            f"{title(second)} gives {title(finder.shared_pool(pair))} the local preference {_preference(second)}, "
            f"and `{first.name}` gives it {_preference(first)}",
            "use one `localPref`, or give the two separate pools, peers, nodes or aggregation lengths",
            Label(at(first, "localPref"), title(first)),
        )
        yield pair.with_certainty(diagnostic)


def has_several_preferences(network: Network, pool: int) -> bool:
    comparable, by_preference = _preferences(network)
    covering = network.coverage.advertisements_of(pool) & comparable
    if not covering:
        return False
    first = network.advertisements[covering.first()]
    return bool(covering - by_preference[_preference(first)])


@lru_cache(maxsize=1)
def _preferences(network: Network) -> tuple[BitSet, Index]:
    """The advertisements whose `localPref` MetalLB compares, and all advertisements by that value."""
    values = [_preference(item) for item in network.advertisements]
    return BitSet.where(value is not None for value in values), Index([value] for value in values)


def _preference(item: Advertisement) -> int | None:
    """The advertisement's `localPref`, or None if it is UNKNOWN or MetalLB does not compare it."""
    value = item.spec.get("localPref", 0)
    is_compared = item.resource.kind == "BGPAdvertisement" and not item.spec.get("serviceSelectors")
    return value if is_compared and value is not UNKNOWN else None


class PreferenceConflicts:
    """Finds the advertisements that conflict with each other if they share a node."""

    def __init__(self, network: Network) -> None:
        self._network = network
        items = network.advertisements
        self._by_length = Index([(4, item.length(4)), (6, item.length(6))] for item in items)
        self._by_peer = Index(known_values(item.spec.get("peers")) for item in items)
        self._to_all_peers = BitSet.where(not item.spec.get("peers") for item in items)
        self._to_named_peers = BitSet.where(known_values(item.spec.get("peers")) for item in items)
        self._covering_any = flat_mapper(network.coverage.advertisements_of)
        self._pools_by_family = network.pools_by_family
        if network.version < (0, 15):  # equal lengths count even in a family that the pool lacks
            self._pools_by_family = dict.fromkeys((4, 6), BitSet.range(len(network.pools)))

    def candidates_for(self, position: int) -> BitSet:
        """The advertisements that share a route and a peer with the one at `position`, but not its `localPref`."""
        item = self._network.advertisements[position]
        preference = _preference(item)
        if preference is None:
            return EMPTY
        comparable, by_preference = _preferences(self._network)
        candidates = (comparable - by_preference[preference]) & self._with_a_common_peer(item)
        if not candidates:
            return EMPTY
        return candidates & self._with_a_common_route(item)

    def shared_pool(self, pair: Pair[Advertisement]) -> Pool:
        """A pool on which the two advertisements conflict."""
        coverage = self._network.coverage
        shared = coverage.pools_of(pair.first) & coverage.pools_of(pair.second)
        pools = EMPTY
        for family in (4, 6):
            if not pools and pair.first.length(family) == pair.second.length(family):
                pools = shared & self._pools_by_family[family]
        return self._network.pools[pools.first()]

    def _with_a_common_peer(self, item: Advertisement) -> BitSet:
        written = item.spec.get("peers")
        if not written:
            return self._to_all_peers | self._to_named_peers
        names = known_values(written)
        if not names:
            return EMPTY
        return self._to_all_peers | self._by_peer.any_of(names)

    def _with_a_common_route(self, item: Advertisement) -> BitSet:
        pools = self._network.coverage.pools_of(item)
        found = EMPTY
        for family in (4, 6):
            length = item.length(family)
            if length is not UNKNOWN:
                found |= self._by_length[family, length] & self._covering_any(pools & self._pools_by_family[family])
        return found
