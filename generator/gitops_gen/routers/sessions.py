"""Work out a cluster's sessions, node by node, and who announces each pool."""

import pathlib
from collections.abc import Iterator, Sequence
from functools import cached_property

from gitops_gen.diagnostics.model import Diagnostic
from gitops_gen.kube.label_sets import LabelSet, union
from gitops_gen.kube.metadata import HOSTNAME_LABEL
from gitops_gen.metallb.ip_ranges import Address, Range, parse_ip
from gitops_gen.plan.base.state import PEER, POOL, PROFILE, Key
from gitops_gen.plan.diff.ranges import ranges_of, unknown_entries
from gitops_gen.plan.reachability.paths import ALL_INTERFACES, Path, Paths
from gitops_gen.plan.reachability.placement import announcing_nodes, speaker_nodes
from gitops_gen.plan.reachability.scope import NODE, Nodes, selected
from gitops_gen.plan.reachability.sessions import secret_name
from gitops_gen.routers.model import Announcer, NodeSession, Route
from gitops_gen.routers.sites import SiteCluster, for_each_site


def fleet_sessions(sites: Sequence[pathlib.Path], router: str | None) -> tuple[list[NodeSession], list[Diagnostic]]:
    """The sites' sessions, sorted by router address, and the errors of the sites that do not compile."""
    sessions, errors = for_each_site(sites, sessions_of)
    if router is not None:
        sessions = [session for session in sessions if session.router == str(parse_ip(router) or router)]
    return sorted(sessions, key=lambda session: (parse_ip(session.router) or (), session.router)), errors


def sessions_of(cluster: SiteCluster) -> list[NodeSession]:
    routing = _Routing(cluster)
    sessions: list[NodeSession] = []
    for peer in cluster.state.of(PEER):
        sessions += routing.sessions(peer)
    return sessions


def announcers_of(cluster: SiteCluster) -> list[tuple[tuple[str, int], list[Announcer]]]:
    """Who announces each pool, as pairs of (pool name, address family) and the announcers."""
    routing = _Routing(cluster)
    found = []
    for pool, item in cluster.state.of(POOL).items():
        for family in sorted({addresses.family for addresses in ranges_of(item)}):
            found.append(((pool.name, family), list(routing.announcers(pool, family))))
    return found


class _Routing:
    def __init__(self, cluster: SiteCluster) -> None:
        self.cluster = cluster
        self.state = cluster.state
        self.paths = Paths(self.state, hidden_secrets=set())
        self.nodes = Nodes(self.state.settings.nodes)
        self.announcing = announcing_nodes(self.state)

    def sessions(self, peer: Key) -> Iterator[NodeSession]:
        """The peer's session on each node. A node that is excluded from load balancing has one too, with no routes."""
        scope = selected(NODE, self.state.objects[peer].spec.get("nodeSelectors")) & speaker_nodes(self.state)
        routes = [(route, set(self._node_names(where))) for route, where in self._routes_by_peer.get(peer, [])]
        for node in self._node_names(scope):
            sent = [route for route, senders in routes if node in senders or "" in senders]
            yield self._session(peer, node, tuple(dict.fromkeys(sent)))

    def announcers(self, pool: Key, family: int) -> Iterator[Announcer]:
        scopes: dict[tuple[str, str], list[LabelSet]] = {}
        for _, path in self._paths_of(pool, family):
            if path.peer:
                destination = ("bgp", self.paths.sessions[path.peer].endpoints.router)
            else:
                destination = ("l2", "every interface" if path.link == ALL_INTERFACES else str(path.link))
            scopes.setdefault(destination, []).append(path.scope & self.announcing)
        for (protocol, to), parts in scopes.items():
            if names := self._node_names(union(parts)):
                yield Announcer(tuple(names) if all(names) else (), protocol, to)

    def _node_names(self, scope: LabelSet) -> list[str]:
        """The nodes in `scope`. An empty name stands for nodes that are neither listed nor selected by hostname."""
        if self.nodes.are_listed:
            return self.nodes.names_in(scope)
        names = []
        for selector in scope.selectors:
            hostnames = [item.values for item in selector if item.key == NODE + HOSTNAME_LABEL and not item.negated]
            names += sorted(map(str, hostnames[0])) if hostnames else [""]
        return list(dict.fromkeys(names))

    def _paths_of(self, pool: Key, family: int | None) -> Iterator[tuple[Key, Path]]:
        for advertisement, announcement in self.paths.advertisements_of(pool).items():
            for path in self.paths.of(announcement, family):
                yield advertisement, path

    @cached_property
    def _routes_by_peer(self) -> dict[Key, list[tuple[Route, LabelSet]]]:
        routes: dict[Key, list[tuple[Route, LabelSet]]] = {}
        for pool, item in self.state.of(POOL).items():
            entries: list[Range | str] = [*ranges_of(item), *unknown_entries(item)]
            for addresses in entries:
                family = addresses.family if isinstance(addresses, Range) else None
                for advertisement, path in self._paths_of(pool, family):
                    if path.peer:
                        route = self._route(pool, addresses, advertisement, path)
                        routes.setdefault(path.peer, []).append((route, path.scope & self.announcing))
        return routes

    def _route(self, pool: Key, addresses: Range | str, advertisement: Key, path: Path) -> Route:
        item = self.state.objects.get(advertisement)
        names = map(str, item.listed("communities") if item else [])
        communities = tuple(sorted(str(self._aliases.get(name, name)) for name in names))
        preference = item.spec.get("localPref") if item else None
        is_known = isinstance(addresses, Range) and path.prefix_length.isdigit()
        return Route(
            pool.name, addresses, int(path.prefix_length) if is_known else None, communities, str(preference or "")
        )

    @cached_property
    def _aliases(self) -> dict[str, object]:
        return self.state.aliases()

    def _session(self, peer: Key, node: str, routes: tuple[Route, ...]) -> NodeSession:
        item = self.state.objects[peer]
        session = self.paths.sessions[peer]
        endpoints = session.endpoints
        profile = self.state.objects.get(Key(PROFILE, str(item.spec.get("bfdProfile"))))
        own_addresses = self.cluster.node_addresses.get(node, [])
        node_address = endpoints.source or _nearest(own_addresses, parse_ip(endpoints.router))
        if not node_address:
            # frr-k8s ignores `sourceAddress`. There it is only a guess, for a node whose addresses are not listed.
            node_address = str(item.spec.get("sourceAddress") or "")
        return NodeSession(
            site=self.cluster.site,
            peer=peer.name,
            router=endpoints.router,
            is_unnumbered=bool(item.spec.get("interface")),
            node=node,
            node_address=node_address,
            node_asn=endpoints.local_asn,
            router_asn=endpoints.local_asn if session.router_asn == "internal" else session.router_asn,
            port=endpoints.port,
            vrf=endpoints.vrf,
            is_multihop=session.is_multihop,
            hold_time=str(item.spec.get("holdTime") or ""),
            keepalive_time=str(item.spec.get("keepaliveTime") or ""),
            bfd=dict(profile.spec) if profile else None,
            families=tuple(family for family in (4, 6) if self._carries(peer, family)),
            secret=secret_name(item),
            has_password=bool(endpoints.password),
            routes=routes,
        )

    def _carries(self, peer: Key, family: int) -> bool:
        is_native_ipv6 = family == 6 and self.state.settings.backend == "native"
        return self.paths.carries(peer, family) and not is_native_ipv6


def _nearest(addresses: Sequence[Address], router: Address | None) -> str:
    """The address that shares the longest prefix with the router's, which is the one on its subnet if any is."""
    if router is None:
        return ""
    candidates = [address for address in addresses if address.family == router.family]
    return str(min(candidates, key=lambda address: address.value ^ router.value, default=""))
