"""The paths of one side of a change. A path is one way in which traffic for a pool reaches the cluster."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from gitops_gen.kube.label_sets import LabelSet
from gitops_gen.kube.variables import has_variables
from gitops_gen.metallb.model import LENGTH_FIELDS, Advertisement, parse_community
from gitops_gen.plan.base.state import PEER, Key, State, key_of
from gitops_gen.plan.reachability.scope import NODE, SERVICE, selected, unknown
from gitops_gen.plan.reachability.sessions import Session, session_of
from gitops_gen.yamlio.tree import canonical

ALL_INTERFACES = ""
# The well-known communities that keep a route from spreading, mildest first (RFC 3765, 1997 and 7999).
RESTRICTING_COMMUNITIES = {
    (65535, 65284): "no-peer",
    (65535, 65281): "no-export",
    (65535, 65283): "no-export-subconfed",
    (65535, 65282): "no-advertise",
    (65535, 666): "blackhole",
}
_RESTRICTIONS: dict[tuple[int, ...] | None, int] = {
    community: rank for rank, community in enumerate(RESTRICTING_COMMUNITIES, 1)
}

# A BGP session, or the name of a layer 2 interface.
Link = Session | str


class Announcement(NamedTuple):
    """What an advertisement does with a pool. Thousands of advertisements may have the same one."""

    is_bgp: bool
    recipients: tuple[str, ...]  # names of peers, or of interfaces; empty for all
    scope: LabelSet
    lengths: tuple[str, str]  # of IPv4 and IPv6 routes
    restriction: int  # the rank of its strictest community; 0 if it has none


class Path(NamedTuple):
    link: Link
    scope: LabelSet  # the nodes that announce on this link, and the Services that they announce
    prefix_length: str
    announcement: Announcement
    peer: Key | None


class Paths:
    def __init__(self, state: State, hidden_secrets: set[str]) -> None:
        self.state = state
        self._network = state.network
        self._hidden_secrets = hidden_secrets
        self._aliases = state.aliases()
        self._peers = {key_of(peer): peer for peer in self._network.peers}
        self._pool_positions = {key_of(pool): position for position, pool in enumerate(self._network.pools)}
        self._announcements: dict[int, Announcement] = {}
        self._paths: dict[tuple[Announcement, int | None], list[Path]] = {}

    def advertisements_of(self, pool: Key) -> dict[Key, Announcement]:
        """The advertisements that certainly cover the pool."""
        if pool not in self._pool_positions:
            return {}
        positions = self._network.coverage.advertisements_of(self._pool_positions[pool])
        return dict(map(self._advertisement_at, positions))

    def unresolved_advertisements(self) -> dict[str, dict[Key, Announcement]]:
        """The advertisements whose pools depend on a variable, grouped by the text that chooses the pools."""
        groups: dict[str, dict[Key, Announcement]] = {}
        has_unknown_pools = bool(self._network.coverage.unknown)
        for position, advertisement in enumerate(self._network.advertisements):
            if advertisement.may_cover_more or (has_unknown_pools and any(advertisement.pool_selectors)):
                spec = self._written_spec(advertisement)
                choice = canonical([spec.get("ipAddressPools"), spec.get("ipAddressPoolSelectors")])
                key, announcement = self._advertisement_at(position)
                groups.setdefault(choice, {})[key] = announcement
        return groups

    def of(self, announcement: Announcement, family: int | None) -> list[Path]:
        """The paths that an announcement makes. `family` is None for addresses that a variable hides."""
        if (announcement, family) not in self._paths:
            paths = self._bgp_paths(announcement, family) if announcement.is_bgp else _l2_paths(announcement)
            self._paths[announcement, family] = list(paths)
        return self._paths[announcement, family]

    def of_all(self, announcements: Iterable[Announcement], family: int | None) -> list[Path]:
        paths = []
        for announcement in announcements:
            paths += self.of(announcement, family)
        return paths

    def carries(self, peer: Key, family: int | None) -> bool:
        return family is None or peer not in self._peers or self._network.carries(self._peers[peer], family)

    def peers_of(self, announcement: Announcement) -> list[Key]:
        names = announcement.recipients
        if not names or any(map(has_variables, names)):
            return list(self.sessions)
        return [Key(PEER, name) for name in names if Key(PEER, name) in self.sessions]

    @cached_property
    def sessions(self) -> dict[Key, Session]:
        return {key: session_of(peer, self.state, self._hidden_secrets) for key, peer in self.state.of(PEER).items()}

    def _bgp_paths(self, announcement: Announcement, family: int | None) -> Iterator[Path]:
        ipv4_length, ipv6_length = announcement.lengths
        length = ipv6_length if family == 6 else ipv4_length
        for peer in self.peers_of(announcement):
            scope = announcement.scope & selected(NODE, self.state.objects[peer].spec.get("nodeSelectors"))
            if scope and self.carries(peer, family):
                yield Path(self.sessions[peer], scope, length, announcement, peer)

    def _advertisement_at(self, position: int) -> tuple[Key, Announcement]:
        advertisement = self._network.advertisements[position]
        if position not in self._announcements:
            self._announcements[position] = self._announcement(advertisement)
        key = key_of(advertisement)
        if advertisement.resource.kind == "AddressPool":
            key = key._replace(name=f"{key.name}/{position}")  # one AddressPool may hold several advertisements
        return key, self._announcements[position]

    def _announcement(self, advertisement: Advertisement) -> Announcement:
        spec = self._written_spec(advertisement)
        recipients = _strings(spec.get("peers" if advertisement.is_bgp else "interfaces"))
        scope = selected(NODE, spec.get("nodeSelectors")) & selected(SERVICE, spec.get("serviceSelectors"))
        if advertisement.is_bgp and any(map(has_variables, recipients)):
            scope &= unknown(NODE, recipients)
        communities = [str(self._aliases.get(name, name)) for name in _strings(spec.get("communities"))]
        restriction = max((_RESTRICTIONS.get(parse_community(text), 0) for text in communities), default=0)
        lengths = (str(spec.get(LENGTH_FIELDS[4]) or 32), str(spec.get(LENGTH_FIELDS[6]) or 128))
        return Announcement(advertisement.is_bgp, recipients, scope, lengths, restriction)

    def _written_spec(self, advertisement: Advertisement) -> dict[str, Any]:
        """The advertisement's spec, with the text of each variable whose value is not known."""
        item = self.state.objects.get(key_of(advertisement))
        return item.spec if item and advertisement.resource.kind != "AddressPool" else advertisement.spec


def _l2_paths(announcement: Announcement) -> Iterator[Path]:
    for interface in announcement.recipients or [ALL_INTERFACES]:
        yield Path(interface, announcement.scope, "", announcement, None)


def _strings(written: Any) -> tuple[str, ...]:
    if isinstance(written, list):
        return tuple(sorted(map(str, written)))
    return (str(written),) if written else ()
