"""A configuration, parsed and indexed for the rules and for `plan`."""

from functools import cached_property

from gitops_gen.diagnostics.suggestions import Suggestions
from gitops_gen.kube.bitsets import BitSet, Index
from gitops_gen.kube.matching import LabelIndex
from gitops_gen.kube.resource import UNKNOWN, Resource
from gitops_gen.metallb import model
from gitops_gen.metallb.admission import admit_all
from gitops_gen.metallb.configuration import Configuration
from gitops_gen.metallb.model import Advertisement, Alias, MetalLBObject, Peer, Pool, SimpleObject
from gitops_gen.metallb.relations import Coverage, Placement


class Network:
    """One cluster's MetalLB objects. A `BitSet` of them holds positions in `pools`, `peers` or `advertisements`."""

    def __init__(self, configuration: Configuration) -> None:
        self.configuration = configuration
        self.version = configuration.version
        self.is_native = configuration.backend == "native"
        self.pools: list[Pool] = []
        self.peers: list[Peer] = []
        self.advertisements: list[Advertisement] = []
        self.profiles: list[SimpleObject] = []
        self.aliases: list[Alias] = []
        self.objects: list[MetalLBObject] = []
        resources, self.schema_diagnostics = admit_all(configuration)
        for resource in resources:
            self.objects.append(self._add(resource))
        self.bgp_advertisements = [item for item in self.advertisements if item.is_bgp]

    def _add(self, resource: Resource) -> MetalLBObject:
        """Parse the resource, and append it to the list for its kind."""
        if resource.kind in ("IPAddressPool", "AddressPool"):
            pool = model.pool_of(resource)
            self.pools.append(pool)
            if resource.kind == "AddressPool":
                self.advertisements += model.advertisements_inside(pool)
            return pool
        if resource.kind == "BGPPeer":
            peer = model.peer_of(resource)
            self.peers.append(peer)
            return peer
        if resource.kind in ("BGPAdvertisement", "L2Advertisement"):
            advertisement = model.advertisement_of(resource, is_bgp=resource.kind == "BGPAdvertisement")
            self.advertisements.append(advertisement)
            return advertisement
        other = model.simple_object_of(resource)
        if resource.kind == "BFDProfile":
            self.profiles.append(other)
        else:
            self.aliases += model.aliases_of(other)
        return other

    @cached_property
    def nodes(self) -> LabelIndex | None:
        """The nodes' labels, in the order of `configuration.nodes`. None if the nodes are not known."""
        return LabelIndex(list(self.configuration.nodes.values())) if self.configuration.nodes else None

    @cached_property
    def coverage(self) -> Coverage:
        return Coverage(self.pools, self.advertisements)

    @cached_property
    def peer_placement(self) -> Placement:
        return Placement([peer.nodes for peer in self.peers], self.nodes)

    @cached_property
    def peers_by_name(self) -> Index:
        return Index([peer.name] for peer in self.peers)

    @cached_property
    def pools_by_family(self) -> dict[int, BitSet]:
        return {family: self._pools_with(family) for family in (4, 6)}

    @cached_property
    def peers_carrying(self) -> dict[int, BitSet]:
        """For each address family, the peers whose sessions may carry its routes."""
        return {family: self._peers_carrying(family) for family in (4, 6)}

    @cached_property
    def pool_suggestions(self) -> Suggestions:
        return Suggestions(pool.name for pool in self.pools)

    def peers_of(self, advertisement: Advertisement) -> BitSet:
        """The peers that a BGP advertisement certainly names, whichever nodes they are on."""
        names = advertisement.spec.get("peers")
        if not names:
            return BitSet.range(len(self.peers))
        return self.peers_by_name.any_of(name for name in model.known_values(names) if name)

    def carries(self, peer: Peer, family: int) -> bool:
        """Whether a session may carry routes of that family."""
        if peer.address is None or peer.address.family == family:
            return True
        if self.version < (0, 15):
            return peer.spec.get("disableMP") is not True
        return peer.spec.get("dualStackAddressFamily") in (True, UNKNOWN)

    def _pools_with(self, family: int) -> BitSet:
        return BitSet.where(pool.has(family) for pool in self.pools)

    def _peers_carrying(self, family: int) -> BitSet:
        return BitSet.where(self.carries(peer, family) for peer in self.peers)
