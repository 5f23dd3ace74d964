"""Rules for address pools."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from gitops_gen.diagnostics.model import Code, Diagnostic, Label, Severity, Span
from gitops_gen.metallb.ip_ranges import (
    BITS,
    Address,
    Range,
    overlaps,
    overlaps_between,
    parse_ends,
    parse_ip,
    parse_range,
)
from gitops_gen.metallb.model import Pool, PoolEntry, at, is_partly_unknown, known_items, title
from gitops_gen.metallb.network import Network
from gitops_gen.metallb.rules.pairs import pair_subject, repeated_items
from gitops_gen.metallb.rules.preferences import has_several_preferences
from gitops_gen.yamlio.tree import dig

EMPTY = Code("pool-empty", "error", "A pool has no addresses.")
SYNTAX = Code("pool-address-syntax", "error", "An entry is neither `address/length` nor two full addresses and a `-`.")
ORDER = Code("pool-range-order", "error", "A range starts above its end.")
OVERLAP = Code("pool-overlap", "error", "Two entries share an address, in one pool or in two.")
NAMESPACE_TWICE = Code("pool-namespace-duplicate", "error", "`serviceAllocation.namespaces` repeats a name.")
LAYER2_WITH_BGP = Code("pool-protocol", "error", "An AddressPool with `protocol: layer2` has BGP advertisements.")
HOST_BITS = Code("cidr-host-bits", "hazard", "A block's address is not its first. MetalLB takes the whole block.")
MIXED_FAMILY = Code(
    "range-mixed-family",
    "hazard",
    "A range has one IPv4 end and one IPv6 end, and yields no addresses. An error where two `localPref` values "
    "apply to the pool, as that crashes MetalLB's validator.",
)
ALL_BUGGY = Code("pool-all-buggy", "hazard", "`avoidBuggyIPs` rules out every address of a pool.")
RESERVED = Code("pool-reserved-addresses", "hazard", "A pool holds unspecified, loopback or multicast addresses.")
PEER_INSIDE = Code("peer-address-in-pool", "hazard", "A router's address is in a pool, so a Service can be given it.")
NODE_INSIDE = Code(
    "node-address-in-pool",
    "hazard",
    "A node's address, or a session's `sourceAddress`, is in a pool, so a Service can be given it. MetalLB 0.15.0 "
    "alone rejects a node's internal address.",
)
PRIORITY = Code("pool-priority-negative", "hazard", "MetalLB orders pools unpredictably when a priority is negative.")

# The errors that the pools have by themselves, whatever else the configuration holds.
OWN_ERRORS = {code.name for code in (EMPTY, SYNTAX, ORDER, OVERLAP, NAMESPACE_TWICE, LAYER2_WITH_BGP)}

_RESERVED_BLOCKS = {
    "0.0.0.0/32": "unspecified",
    "::/128": "unspecified",
    "127.0.0.0/8": "loopback",
    "::1/128": "loopback",
    "224.0.0.0/4": "multicast",
    "ff00::/8": "multicast",
}
_RESERVED = {block: purpose for text, purpose in _RESERVED_BLOCKS.items() if (block := parse_range(text))}


class _UsedAddress(NamedTuple):
    """The address of a router or a node, which no Service may be given."""

    address: Address
    code: Code
    subject: str
    span: Span | None
    description: str
    severity: Severity | None = None  # if it is not the code's own


def entries(network: Network) -> Iterator[Diagnostic]:
    for position, pool in enumerate(network.pools):
        if pool.spec.get("addresses") == []:
            hint = "add a block or a range, or remove the pool"
            yield EMPTY.at(at(pool, "addresses"), pool.name, f"{title(pool)} has no addresses", hint)
        if pool.spec.get("protocol") == "layer2" and known_items(pool.spec.get("bgpAdvertisements")):
            message = "a layer2 pool cannot have `bgpAdvertisements`"
            hint = "remove them, or use `protocol: bgp`"
            yield LAYER2_WITH_BGP.at(at(pool, "bgpAdvertisements"), pool.name, message, hint)
        for entry in pool.entries:
            if entry.range is None:
                yield _invalid_entry(network, position, entry)
            elif "/" in entry.text:
                yield from _host_bits(pool, entry, entry.range)


def overlapping_entries(network: Network) -> Iterator[Diagnostic]:
    for one, other, shared in overlaps(_ranges(network)):
        (first_position, first_entry), (second_position, second_entry) = sorted([one, other])
        first = network.pools[first_position]
        second = network.pools[second_position]
        if first is not second and second.name and second.name == first.name:
            continue  # another rule reports the duplicate name
        overlapped = "another of its entries" if first is second else title(first)
        message = f"{title(second)} overlaps {overlapped}: both hold {shared.start if shared.size == 1 else shared}"
        label = Label(_at(first, first_entry), f"`{first_entry.text}` is here")
        hint = "shrink or remove one of the two entries"
        yield OVERLAP.at(_at(second, second_entry), pair_subject(first, second), message, hint, label)


def unusable_addresses(network: Network) -> Iterator[Diagnostic]:
    for pool in network.pools:
        for entry in pool.entries:
            purpose = _reserved_for(entry.range) if entry.range else None
            if purpose:
                message = f"`{entry.text}` includes {purpose} addresses, which no client can reach"
                yield RESERVED.at(_at(pool, entry), pool.name, message, "use addresses that are routed to the cluster")
        if pool.spec.get("avoidBuggyIPs") is True and _has_only_buggy_addresses(pool):
            message = f"every address of {title(pool)} ends in .0 or .255, so `avoidBuggyIPs` leaves none"
            yield ALL_BUGGY.at(at(pool, "avoidBuggyIPs"), pool.name, message, "add addresses, or turn it off")


def addresses_in_use(network: Network) -> Iterator[Diagnostic]:
    addresses = [(used.address.as_range, used) for used in chain(_peer_addresses(network), _node_addresses(network))]
    if not addresses:
        return
    for (position, entry), used, _ in overlaps_between(_ranges(network), addresses):
        pool = network.pools[position]
        message = f"{used.address}, {used.description}, is in {title(pool)} and can be given to a Service"
        hint = "split the entry so that it leaves this address out"
        label = Label(_at(pool, entry), "in this entry")
        yield used.code.at(used.span, used.subject, message, hint, label, severity=used.severity)


def service_allocation(network: Network) -> Iterator[Diagnostic]:
    for pool in network.pools:
        if "serviceAllocation" not in pool.spec:
            continue
        path = ("serviceAllocation", "namespaces")
        yield from repeated_items(NAMESPACE_TWICE, pool, path, known_items(dig(pool.spec, *path)))
        priority = dig(pool.spec, "serviceAllocation", "priority")
        if isinstance(priority, int) and priority < 0:
            message = "a negative priority does not rank first: it makes the order of pools unpredictable"
            hint = "use 1 for the pool to try first"
            yield PRIORITY.at(at(pool, "serviceAllocation", "priority"), pool.name, message, hint)


def _ranges(network: Network) -> Iterator[tuple[Range, tuple[int, PoolEntry]]]:
    """Each valid entry's addresses, tagged with the position of its pool and the entry."""
    for position, pool in enumerate(network.pools):
        for entry in pool.entries:
            if entry.range:
                yield entry.range, (position, entry)


def _peer_addresses(network: Network) -> Iterator[_UsedAddress]:
    for peer in network.peers:
        if peer.address:
            span = at(peer, "peerAddress")
            yield _UsedAddress(peer.address, PEER_INSIDE, peer.name, span, f"the address of {title(peer)}")
        if source := _address_in(peer.spec, "sourceAddress"):
            span = at(peer, "sourceAddress")
            yield _UsedAddress(source, NODE_INSIDE, peer.name, span, f"the source of {title(peer)}")


def _node_addresses(network: Network) -> Iterator[_UsedAddress]:
    nodes = [resource for resource in network.configuration.resources if resource.kind == "Node"]
    for node in nodes:
        for index, item in known_items(dig(node.data, "status", "addresses")):
            if address := _address_in(item, "address"):
                span = node.at("status", "addresses", index, "address")
                used = _UsedAddress(address, NODE_INSIDE, node.name, span, f"an address of node `{node.name}`")
                is_rejected = network.version == (0, 15, 0) and dig(item, "type") == "InternalIP"
                yield used._replace(severity="error") if is_rejected else used


def _address_in(fields: object, field: str) -> Address | None:
    text = dig(fields, field)
    return parse_ip(text) if isinstance(text, str) else None


def _invalid_entry(network: Network, position: int, entry: PoolEntry) -> Diagnostic:
    pool = network.pools[position]
    span = _at(pool, entry)
    ends = parse_ends(entry.text)
    if ends is None:
        return SYNTAX.at(span, pool.name, f"`{entry.text}` is neither a block nor a range", _syntax_hint(entry.text))
    start, end = ends
    hint = f"write `{end}-{start}`" if start.family == end.family else "give both ends in one address family"
    if start.as_16_bytes > end.as_16_bytes:
        return ORDER.at(span, pool.name, f"`{entry.text}` starts above its end", hint)
    message = f"`{entry.text}` mixes IPv4 and IPv6, so it yields no addresses"
    if network.version >= (0, 15) and has_several_preferences(network, position):
        message += ", and with two `localPref` values it crashes MetalLB's validator"
        return MIXED_FAMILY.at(span, pool.name, message, hint, severity="error")
    return MIXED_FAMILY.at(span, pool.name, message, hint)


def _syntax_hint(text: str) -> str:
    text = text.strip()
    if address := parse_ip(text):
        return f"a single address is written `{address}/{BITS[address.family]}`"
    for guess in _guesses(text):
        if parse_range(guess):
            return f"did you mean `{guess}`?"
    if "," in text:
        return "give each block or range its own list entry"
    return "write a block such as `192.0.2.0/28`, or two full addresses such as `192.0.2.10-192.0.2.20`"


def _guesses(text: str) -> Iterator[str]:
    """What an invalid entry may have been meant as."""
    yield text
    # A typographic dash, `..` or `to` between the ends.
    yield re.sub(r"\s*(?:[\u2010-\u2015]|\.\.| to )\s*", "-", text)
    # An abbreviated end, as in 192.0.2.10-20.
    start, _, end = text.partition("-")
    start = start.strip()
    last_separator = max(start.rfind("."), start.rfind(":"))
    yield f"{start}-{start[: last_separator + 1]}{end.strip().lstrip('.')}"
    # A netmask in place of the prefix length.
    network, _, mask = text.partition("/")
    if netmask := parse_ip(mask):
        yield f"{network}/{netmask.value.bit_count()}"
    # Leading zeros.
    yield re.sub(r"(?<![0-9a-fA-F:])0+(?=[0-9])", "", text)


def _host_bits(pool: Pool, entry: PoolEntry, block: Range) -> Iterator[Diagnostic]:
    written = parse_ip(entry.text.partition("/")[0])
    if written and written != block.start:
        message = f"`{entry.text}` means the whole block, from {block.start} to {block.end}"
        hint = f"write `{block}` if you mean that, or a range such as `{written}-{block.end}`"
        yield HOST_BITS.at(_at(pool, entry), pool.name, message, hint)


def _reserved_for(addresses: Range) -> str | None:
    for block, purpose in _RESERVED.items():
        if block.intersection(addresses):
            return purpose
    return None


def _has_only_buggy_addresses(pool: Pool) -> bool:
    """Whether every address of the pool ends in .0 or .255. False if any entry is invalid or UNKNOWN."""
    if not pool.entries or len(pool.ranges) < len(pool.entries) or is_partly_unknown(pool.spec["addresses"]):
        return False
    return all(map(_is_all_buggy, pool.ranges))


def _is_all_buggy(addresses: Range) -> bool:
    last_octets = {addresses.first % 256, addresses.last % 256}
    return addresses.family == 4 and addresses.size <= 2 and last_octets <= {0, 255}


def _at(pool: Pool, entry: PoolEntry) -> Span | None:
    return at(pool, "addresses", entry.position)
