"""One BGP session between a node and a router, as plain data."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gitops_gen.metallb.ip_ranges import Range


class Route(NamedTuple):
    """The routes that one advertisement makes of one range."""

    pool: str
    addresses: Range | str  # the text of an entry whose variable is not known
    prefix_length: int | None  # None if a variable hides the length, or the address family
    communities: tuple[str, ...]
    local_preference: str


class NodeSession(NamedTuple):
    site: str
    peer: str
    router: str  # its address or, for an unnumbered session, the node's interface that faces it
    is_unnumbered: bool
    node: str  # empty if the site does not say which nodes the peer selects
    node_address: str  # empty if the site does not say
    node_asn: str  # as the router sees it
    router_asn: str  # a number, or `external` for any but the node's
    port: str
    vrf: str  # on the node
    is_multihop: bool
    hold_time: str  # empty for the backend's default
    keepalive_time: str
    bfd: Mapping[str, Any] | None  # the profile's settings, from the node's side
    families: tuple[int, ...]
    secret: str
    has_password: bool
    routes: tuple[Route, ...]

    @property
    def missing(self) -> str:
        """What the site must add before the router can be configured. Empty if nothing."""
        if self.is_unnumbered:
            return ""
        if not (self.node or self.node_address):
            return "list the cluster's `nodes`, each with its `addresses`"
        if not self.node_address:
            return f"set `nodes.{self.node}.addresses` to the address that reaches {self.router}"
        return ""


class Announcer(NamedTuple):
    """One way in which a pool's addresses are announced."""

    nodes: tuple[str, ...]  # empty if the site does not say which
    protocol: str  # bgp or l2
    to: str  # a router, or interfaces
