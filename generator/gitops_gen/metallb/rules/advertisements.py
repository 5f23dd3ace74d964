"""Rules for what an advertisement lists, and for how it fits its pools."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from gitops_gen.diagnostics.model import Code, Diagnostic, Label
from gitops_gen.diagnostics.wording import count
from gitops_gen.kube.bitsets import BitSet, Index
from gitops_gen.kube.resource import UNKNOWN
from gitops_gen.metallb.ip_ranges import BITS
from gitops_gen.metallb.model import LENGTH_FIELDS, Advertisement, PoolEntry, at, known_items, title
from gitops_gen.metallb.network import Network
from gitops_gen.metallb.rules.pairs import repeated_items
from gitops_gen.metallb.schema import AGGREGATION_RANGE

LIST_DUPLICATE = Code("adv-list-duplicate", "error", "`ipAddressPools`, `peers` or `communities` repeats an entry.")
EMPTY_LIST = Code(
    "empty-list-means-all",
    "hazard",
    "An empty `ipAddressPools` or `peers` does not mean none: the advertisement then takes all of them.",
)
WITH_SERVICE_SELECTOR = Code(
    "aggregation-with-service-selector", "error", "An advertisement that selects Services cannot also aggregate."
)
WIDER_THAN_POOL = Code(
    "aggregation-wider-than-pool",
    "error",
    "An aggregation length is shorter than the prefix of a pool's entry. For a range, its largest block counts.",
)
ECHO_IPV6 = Code("bfd-echo-ipv6", "error", "A pool with IPv6 is advertised to a peer whose BFD profile has `echoMode`.")

_MIN_INT32 = -(2**31)


class _Prefix(NamedTuple):
    """The shortest aggregation length that a pool's entry allows."""

    family: int
    length: int


def lists(network: Network) -> Iterator[Diagnostic]:
    for item in network.advertisements:
        for field in ("ipAddressPools", "peers", "communities"):
            entries = item.spec.get(field)
            if isinstance(entries, list) and len(entries) > 1:
                yield from repeated_items(LIST_DUPLICATE, item, (field,), known_items(entries))
        if item.spec.get("ipAddressPools") == [] and not item.spec.get("ipAddressPoolSelectors"):
            yield _empty_list(item, "ipAddressPools", "pool")
        if item.spec.get("peers") == []:
            yield _empty_list(item, "peers", "peer")


def aggregation(network: Network) -> Iterator[Diagnostic]:
    if not network.bgp_advertisements:
        return
    pools_by_prefix = Index(set(map(_prefix, pool.entries)) for pool in network.pools)

    @cache
    def pools_narrower_than(family: int, length: int) -> BitSet:
        longer_lengths = range(max(length + 1, 0), BITS[6] + 1)
        return pools_by_prefix.any_of(_Prefix(family, longer) for longer in longer_lengths)

    for item in network.bgp_advertisements:
        for family, field in LENGTH_FIELDS.items():
            length = item.length(family)
            if length is UNKNOWN:
                continue
            if length != BITS[family] and known_items(item.spec.get("serviceSelectors")):
                yield _with_service_selector(item, field)
            elif length < _MIN_INT32:
                hint = f"use 0 to {BITS[family]}"
                yield AGGREGATION_RANGE.at(at(item, field), item.name, f"`{field}` is out of range", hint)
            elif narrower := pools_narrower_than(family, length):
                yield from _too_wide(network, item, family, narrower)


def echo_with_ipv6(network: Network) -> Iterator[Diagnostic]:
    profiles = {item.name: item for item in network.profiles if item.name and item.spec.get("echoMode") is True}
    if network.is_native or not profiles:
        return
    echoing = BitSet.where(peer.spec.get("bfdProfile") in profiles for peer in network.peers)
    for item in network.bgp_advertisements:
        pools = network.coverage.pools_of(item) & network.pools_by_family[6]
        peers = network.peers_of(item) & echoing
        if pools and peers:
            pool = network.pools[pools.first()]
            peer = network.peers[peers.first()]
            yield ECHO_IPV6.at(
                at(item, "peers"),
                item.name,
                f"{title(item)} sends {title(pool)}, which has IPv6, to {title(peer)}, which uses BFD echo mode",
                "turn `echoMode` off, or list only other peers in this advertisement",
                Label(pool.at_family(6), "IPv6 addresses"),
                Label(at(profiles[peer.spec["bfdProfile"]], "echoMode"), "echo mode"),
            )


def _empty_list(item: Advertisement, field: str, noun: str) -> Diagnostic:
    message = f"an empty `{field}` makes {title(item)} take every {noun}"
    hint = f"remove the field if you mean every {noun}, or the advertisement if you mean none"
    return EMPTY_LIST.at(at(item, field), item.name, message, hint)


def _with_service_selector(item: Advertisement, field: str) -> Diagnostic:
    message = f"`{field}` cannot be combined with `serviceSelectors`"
    hint = "remove one: an aggregate would draw traffic for Services that are not selected"
    label = Label(at(item, "serviceSelectors"), "selects Services")
    return WITH_SERVICE_SELECTOR.at(at(item, field), item.name, message, hint, label)


def _prefix(entry: PoolEntry) -> _Prefix:
    if entry.range is None:
        return _Prefix(family=0, length=0)
    length = entry.range.shortest_prefix
    # MetalLB counts ::ffff:192.0.2.0/120 as IPv4, yet keeps its 120.
    if entry.range.family == 4 and ":" in entry.text and "/" in entry.text:
        length += BITS[6] - BITS[4]
    return _Prefix(entry.range.family, length)


def _too_wide(network: Network, item: Advertisement, family: int, narrower_pools: BitSet) -> Iterator[Diagnostic]:
    """Report the first of `narrower_pools` that the advertisement covers, and count the others."""
    pools = narrower_pools & network.coverage.pools_of(item)
    if not pools:
        return
    pool = network.pools[pools.first()]
    field = LENGTH_FIELDS[family]
    entries = [entry for entry in pool.entries if _prefix(entry).family == family]
    narrowest = max(entries, key=_prefix)
    needed = _prefix(narrowest).length
    message = f"{title(item)} aggregates to /{item.length(family)}, wider than `{narrowest.text}` of {title(pool)}"
    if len(pools) > 1:
        message += f" (and {count(len(pools) - 1, 'other pool')})"
    hint = f"set `{field}` to {needed} or more, or leave this pool out"
    if needed > BITS[family]:
        hint = f"write the entry as `{narrowest.range}`"
    label = Label(at(pool, "addresses", narrowest.position), f"its largest block is a /{needed}")
    yield WIDER_THAN_POOL.at(at(item, field), item.name, message, hint, label)
