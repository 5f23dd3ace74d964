"""The pairs of a new and a live object for which MetalLB's webhook denies the new one."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple

from gitops_gen.diagnostics.model import Diagnostic
from gitops_gen.kube.bitsets import EMPTY, BitSet, Index
from gitops_gen.kube.resource import Resource
from gitops_gen.kube.schema import UNKNOWN_FIELD
from gitops_gen.metallb.network import Network
from gitops_gen.metallb.relations import Placement
from gitops_gen.metallb.rules import native
from gitops_gen.metallb.rules.pools import OWN_ERRORS
from gitops_gen.metallb.rules.preferences import PreferenceConflicts
from gitops_gen.metallb.rules.webhook import denials
from gitops_gen.plan.base.state import BGP, COMMUNITY, PEER, Item, Key, State
from gitops_gen.plan.diff.ranges import PoolDiff
from gitops_gen.yamlio.tree import canonical, dig, merge

_VALIDATED_PEER_FIELDS = ("peerAddress", "interface", "vrf", "routerID", "myASN", "nodeSelectors")


class Conflicts(NamedTuple):
    """The conflicts between the new and the live objects of one kind."""

    live: list[Key]  # live objects that the change updates or removes
    blockers: dict[Key, BitSet]  # for each new object, the positions in `live` of those that get it denied
    cause: Callable[[Key, Key], str]  # takes a new object and one of its blockers


def pool_conflicts(pool_diff: PoolDiff) -> Conflicts:
    shared = {(new, old): addresses for addresses, old, new in pool_diff.moved if old and new}

    def cause(new: Key, old: Key) -> str:
        if pool_diff.renamed.get(old) == new:
            return "it is the same pool under a new name"
        return f"both hold {shared[new, old]}"

    return _from_pairs(shared, cause)


def alias_conflicts(old: State, new: State) -> Conflicts:
    old_owners = _alias_owners(old)
    shared = {}
    for alias, owner in _alias_owners(new).items():
        if alias in old_owners and old_owners[alias] != owner:
            shared[owner, old_owners[alias]] = alias
    return _from_pairs(shared, lambda new, old: f"both define the alias `{shared[new, old]}`")


def peer_conflicts(old: State, new: State) -> Conflicts:
    """The conflicts between peers. FRR takes one router ID per node, one AS number per VRF, and each neighbour once."""
    live, incoming = _changed(old, new, PEER, _validated_peer_fields)
    if new.settings.backend == "native" or not live or not incoming:
        return _from_pairs([], lambda new, old: "")
    live_peers = _LivePeers(live)
    network = None
    if new.settings.version >= (0, 16):  # from 0.16 the webhook compares only the peers that share a node
        network = Network(new.configuration([*live.values(), *incoming.values()]))

    blockers = {}
    for position, (key, peer) in enumerate(incoming.items(), start=len(live)):
        blockers[key] = BitSet.union(live_peers.blockers_by_cause(peer).values())
        if network and blockers[key]:
            blockers[key] &= network.peer_placement.may_share(network.peers[position].nodes)
    return _conflicts(live, blockers, lambda new, old: live_peers.cause(incoming[new], old))


def preference_conflicts(old: State, new: State, pools: Mapping[Key, Item]) -> Conflicts:
    """The `localPref` conflicts between BGP advertisements, while the cluster holds `pools`."""
    live, incoming = _changed(old, new, BGP, lambda spec: {**spec, "communities": None})
    items = [*live.values(), *incoming.values()]
    blockers = {}
    if live and incoming and len(set(map(_preference, items))) > 1:
        network = Network(new.configuration([*_with_numbered_preferences(items), *pools.values()]))
        finder = PreferenceConflicts(network)
        placement = Placement([item.nodes for item in network.advertisements[: len(live)]], network.nodes)
        for position, key in enumerate(incoming, start=len(live)):
            if candidates := finder.candidates_for(position) & BitSet.range(len(live)):
                blockers[key] = candidates & placement.may_share(network.advertisements[position].nodes)
    return _conflicts(live, blockers, lambda new, old: "their `localPref` differs")


def denied_among(kind: str, suspects: Mapping[Key, Item], others: Iterable[Item], new: State) -> dict[Key, str]:
    """The suspects that the new release's webhook would deny beside the other objects, each with the reason."""
    if not suspects:
        return {}
    reasons: dict[Key, str] = {}
    for diagnostic in _new_denials(kind, [*others, *suspects.values()], new):
        named = [key for key in _subjects_of(diagnostic, kind) if key in suspects]
        if not named:  # the denial names no suspect, so any may be the reason
            return dict.fromkeys(suspects, diagnostic.message) | reasons
        for key in named:
            reasons.setdefault(key, diagnostic.message)
    return reasons


def _subjects_of(diagnostic: Diagnostic, kind: str) -> list[Key]:
    """The one or two objects that a diagnostic about that kind has as its subject."""
    if diagnostic.code == native.IPV6.name:  # its subject is a pool
        return []
    return [Key(kind, name) for name in diagnostic.subject.split("/")]


class _LivePeers:
    """The live peers, indexed by the fields that FRR compares. Two variables are equal if their text is."""

    def __init__(self, peers: Mapping[Key, Item]) -> None:
        self._positions = {key: position for position, key in enumerate(peers)}
        self._all = BitSet.range(len(peers))
        self._by_neighbour = Index([_neighbour(peer)] for peer in peers.values())
        self._by_router_id = Index([_string(peer, "routerID")] for peer in peers.values())
        self._by_vrf = Index([_string(peer, "vrf")] for peer in peers.values())
        self._by_asn = Index([_string(peer, "myASN")] for peer in peers.values())

    def blockers_by_cause(self, peer: Item) -> dict[str, BitSet]:
        return {
            "FRR treats both as one neighbour": self._by_neighbour[_neighbour(peer)],
            "their `routerID` differs": self._all - self._by_router_id[_string(peer, "routerID")],
            "their `myASN` differs": self._by_vrf[_string(peer, "vrf")] - self._by_asn[_string(peer, "myASN")],
        }

    def cause(self, peer: Item, blocker: Key) -> str:
        position = self._positions[blocker]
        return next(cause for cause, blockers in self.blockers_by_cause(peer).items() if position in blockers)


def _new_denials(kind: str, items: list[Item], new: State) -> list[Diagnostic]:
    """The webhook's denials for these objects, without those that are reported elsewhere or cannot happen."""
    # After a downgrade the API server hides a field that the older CRD lacks, so the webhook never sees it.
    ignored = {UNKNOWN_FIELD.name, *OWN_ERRORS}
    found = [item for item in denials(kind, new.configuration(items)) if item.code not in ignored]
    if all(item.severity != "hazard" for item in found):
        return found
    # Drop the hazards that the new configuration already reports on its own.
    reported = {item.allow_key for item in denials(kind, new.configuration(new.objects.values()))}
    return [item for item in found if item.allow_key not in reported]


def _changed(
    old: State, new: State, kind: str, validated_fields: Callable[[dict[str, Any]], object]
) -> tuple[dict[Key, Item], dict[Key, Item]]:
    """The live and the new objects that differ.

    An object whose validated fields are unchanged is skipped: it cannot conflict, as both configurations are valid.
    """
    live = old.differing(new, kind)
    incoming = new.differing(old, kind)
    for key in live.keys() & incoming.keys():
        if validated_fields(live[key].spec) == validated_fields(incoming[key].spec):
            del live[key]
            del incoming[key]
    return live, incoming


def _alias_owners(state: State) -> dict[str, Key]:
    owners = {}
    for key, community in state.of(COMMUNITY).items():
        for entry in community.listed("communities"):
            owners[str(dig(entry, "name"))] = key
    return owners


def _validated_peer_fields(spec: dict[str, Any]) -> list[Any]:
    return [spec.get(field) or None for field in _VALIDATED_PEER_FIELDS]


def _string(peer: Item, field: str) -> str:
    return str(peer.spec.get(field) or "")


def _neighbour(peer: Item) -> tuple[str, str]:
    return _string(peer, "peerAddress") or _string(peer, "interface"), _string(peer, "vrf")


def _preference(advertisement: Item) -> str:
    return canonical(advertisement.spec.get("localPref", 0))


def _with_numbered_preferences(items: list[Item]) -> Iterable[Item]:
    """Give each distinct `localPref` a number. The rule skips variables, and only asks whether two values are equal."""
    numbers: dict[str, int] = {}
    for item in items:
        number = numbers.setdefault(_preference(item), len(numbers))
        yield item._replace(resource=Resource(merge(item.resource.data, {"spec": {"localPref": number}})))


def _conflicts(live: Collection[Key], blockers: dict[Key, BitSet], cause: Callable[[Key, Key], str]) -> Conflicts:
    """Make Conflicts in which no object blocks itself, as an update replaces its old version."""
    for position, key in enumerate(live):
        if key in blockers:
            blockers[key] -= BitSet([position])
    return Conflicts(list(live), {key: found for key, found in blockers.items() if found}, cause)


def _from_pairs(pairs: Iterable[tuple[Key, Key]], cause: Callable[[Key, Key], str]) -> Conflicts:
    """Make Conflicts from pairs of a new object and a live one that blocks it."""
    positions: dict[Key, int] = {}
    blockers: dict[Key, BitSet] = {}
    for new, old in pairs:
        position = positions.setdefault(old, len(positions))
        blockers[new] = blockers.get(new, EMPTY) | BitSet([position])
    return Conflicts(list(positions), blockers, cause)
