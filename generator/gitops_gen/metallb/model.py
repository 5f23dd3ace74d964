"""MetalLB's objects, parsed. They are built from admitted resources, so a value has its proper type or is UNKNOWN."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from gitops_gen.diagnostics.model import Span
from gitops_gen.kube.resource import UNKNOWN, Resource
from gitops_gen.kube.selectors import EVERYTHING, Selector, parse_selector, parse_selectors
from gitops_gen.metallb.ip_ranges import BITS, Address, Range, parse_ip, parse_range
from gitops_gen.metallb.schema import spec_schema
from gitops_gen.yamlio.tree import PathStep, copy_map, dig

Spec = dict[str, Any]

_COMMUNITY = re.compile(r"0*([0-9]{1,5}):0*([0-9]{1,5})|large:0*([0-9]{1,10}):0*([0-9]{1,10}):0*([0-9]{1,10})")


class PoolEntry(NamedTuple):
    """One item of a pool's `addresses`."""

    position: int
    text: str
    range: Range | None  # None if it is invalid, or holds no addresses


class Pool(NamedTuple):
    resource: Resource
    name: str  # empty if unknown
    spec: Spec
    labels: Any
    entries: tuple[PoolEntry, ...]
    ranges: tuple[Range, ...]  # those of the valid entries

    def has(self, family: int) -> bool:
        return any(item.family == family for item in self.ranges)

    def at_family(self, family: int) -> Span | None:
        """Where the pool's first entry of that address family is written."""
        position = next(entry.position for entry in self.entries if entry.range and entry.range.family == family)
        return at(self, "addresses", position)


class Peer(NamedTuple):
    resource: Resource
    name: str
    spec: Spec
    address: Address | None
    nodes: tuple[Selector, ...] | None  # None: invalid or unknown


class Advertisement(NamedTuple):
    resource: Resource
    name: str
    spec: Spec
    is_bgp: bool
    pool_names: tuple[str, ...]
    pool_selectors: tuple[Selector, ...]  # the valid, known ones; EVERYTHING if it names and selects no pools
    may_cover_more: bool  # part of its choice of pools is invalid or unknown
    nodes: tuple[Selector, ...] | None

    def length(self, family: int) -> Any:
        """The aggregation length for that family, which may be UNKNOWN."""
        return self.spec.get(LENGTH_FIELDS[family], BITS[family])


class SimpleObject(NamedTuple):
    """A BFDProfile or a Community."""

    resource: Resource
    name: str
    spec: Spec


class Alias(NamedTuple):
    """One entry of a Community."""

    owner: SimpleObject
    position: int
    name: Any
    value: Any


MetalLBObject = Pool | Peer | Advertisement | SimpleObject
LENGTH_FIELDS = {4: "aggregationLength", 6: "aggregationLengthV6"}


def at(item: MetalLBObject, *path: PathStep, key: bool = False) -> Span | None:
    """Where a field of the `spec` is written. For an absent field, where the object is declared."""
    if not path or path[0] not in item.spec:
        return item.resource.span or item.resource.at("metadata", "name")
    return item.resource.at("spec", *path, key=key)


def noun_for(kind: str) -> str:
    return {"IPAddressPool": "pool", "AddressPool": "pool", "BGPPeer": "peer"}.get(kind, kind)


def title(item: MetalLBObject) -> str:
    """How messages name the object, such as "pool `public`"."""
    noun = noun_for(item.resource.kind)
    return f"{noun} `{item.name}`" if item.name else f"this {noun}"


def known_items(value: Any) -> list[tuple[int, Any]]:
    """The position and value of each item that is not UNKNOWN. The list itself may be absent or UNKNOWN."""
    if not isinstance(value, list):
        return []
    return [(position, item) for position, item in enumerate(value) if item is not UNKNOWN]


def known_values(value: Any) -> list[Any]:
    """The items that are not UNKNOWN. The list itself may be absent or UNKNOWN."""
    return [item for _, item in known_items(value)]


def is_partly_unknown(value: Any) -> bool:
    return value is UNKNOWN or (isinstance(value, list) and UNKNOWN in value)


def parse_community(text: str) -> tuple[int, ...] | None:
    """Parse a community into two 16-bit numbers, or three 32-bit numbers if it is large. None if it is invalid."""
    match = _COMMUNITY.fullmatch(text)
    if not match:
        return None
    numbers = tuple(int(part) for part in match.groups() if part)
    limit = 2**16 if len(numbers) == 2 else 2**32
    return numbers if max(numbers) < limit else None


def pool_of(resource: Resource) -> Pool:
    spec = _spec(resource)
    metadata = resource.data["metadata"]
    labels = UNKNOWN if metadata is UNKNOWN else metadata.get("labels", {})
    entries = tuple(PoolEntry(index, text, parse_range(text)) for index, text in known_items(spec.get("addresses")))
    ranges = tuple(entry.range for entry in entries if entry.range)
    return Pool(resource, resource.name, spec, labels, entries, ranges)


def peer_of(resource: Resource) -> Peer:
    spec = _spec(resource)
    written = spec.get("peerAddress")
    address = parse_ip(written) if isinstance(written, str) else None
    return Peer(resource, resource.name, spec, address, _node_selectors(spec))


def advertisement_of(resource: Resource, is_bgp: bool) -> Advertisement:
    spec = _spec(resource)
    names = spec.get("ipAddressPools")
    written_selectors = spec.get("ipAddressPoolSelectors")
    selectors = [parse_selector(item) for item in known_values(written_selectors)]
    if not names and not written_selectors:
        selectors = [EVERYTHING]
    return Advertisement(
        resource,
        resource.name,
        spec,
        is_bgp,
        pool_names=tuple(known_values(names)),
        pool_selectors=tuple(selector for selector in selectors if selector is not None),
        may_cover_more=None in selectors or is_partly_unknown(names) or is_partly_unknown(written_selectors),
        nodes=_node_selectors(spec),
    )


def advertisements_inside(pool: Pool) -> Iterator[Advertisement]:
    """The advertisements that a legacy AddressPool implies. It always has at least one."""
    is_bgp = pool.spec.get("protocol") == "bgp"
    listed = known_values(pool.spec.get("bgpAdvertisements")) if is_bgp else []
    for written in listed or [{}]:
        spec = copy_map(written)
        spec["ipAddressPools"] = [pool.name or UNKNOWN]
        data = {"kind": pool.resource.kind, "metadata": pool.resource.data["metadata"], "spec": spec}
        yield advertisement_of(Resource(data, pool.resource.span), is_bgp)


def simple_object_of(resource: Resource) -> SimpleObject:
    return SimpleObject(resource, resource.name, _spec(resource))


def aliases_of(community: SimpleObject) -> Iterator[Alias]:
    written = community.spec.get("communities", [])
    if written is UNKNOWN:
        written = [UNKNOWN]
    for index, item in enumerate(written):
        if item is UNKNOWN:
            yield Alias(community, index, UNKNOWN, UNKNOWN)
        else:
            yield Alias(community, index, dig(item, "name") or "", dig(item, "value") or "")


def _spec(resource: Resource) -> Spec:
    """The resource's `spec`. If the whole `spec` is UNKNOWN, a map in which each field is UNKNOWN."""
    spec = resource.data.get("spec", {})
    if isinstance(spec, dict):
        return spec
    return dict.fromkeys(spec_schema(resource.kind)["properties"], UNKNOWN)


def _node_selectors(spec: Spec) -> tuple[Selector, ...] | None:
    written = spec.get("nodeSelectors")
    return parse_selectors(written) if written else (EVERYTHING,)
