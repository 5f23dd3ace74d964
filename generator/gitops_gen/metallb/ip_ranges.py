"""IP addresses and ranges as integers, parsed as MetalLB's Go code parses them."""

import re
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address
from itertools import accumulate
from typing import NamedTuple, TypeVar

Tag = TypeVar("Tag")
OtherTag = TypeVar("OtherTag")

BITS = {4: 32, 6: 128}
_CACHE_SIZE = 32_768  # the rules and both sides of a plan parse the same strings
_LENGTH = re.compile(r"0*([0-9]{1,3})")
_IPV4_MAPPED = 0xFFFF << 32  # the start of ::ffff:0:0/96, whose addresses Go treats as IPv4
# What Go's TrimSpace trims. Python's strip() would take the ASCII separators too.
_BLANKS = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


class Address(NamedTuple):
    family: int  # 4 or 6
    value: int

    def __str__(self) -> str:
        return str(IPv4Address(self.value) if self.family == 4 else IPv6Address(self.value))

    @property
    def as_range(self) -> "Range":
        return Range(self.family, self.value, self.value)

    @property
    def as_16_bytes(self) -> int:
        """The address in Go's 16-byte form, in which MetalLB compares the ends of a range."""
        return self.value | _IPV4_MAPPED if self.family == 4 else self.value


class Range(NamedTuple):
    """A range of addresses that includes both ends. Ranges sort by family, then by start."""

    family: int  # 4 or 6
    first: int
    last: int

    def __str__(self) -> str:
        is_power_of_two = self.size.bit_count() == 1
        if is_power_of_two and self.first % self.size == 0:
            return f"{self.start}/{self.shortest_prefix}"
        return f"{self.start}-{self.end}"

    @property
    def start(self) -> Address:
        return Address(self.family, self.first)

    @property
    def end(self) -> Address:
        return Address(self.family, self.last)

    @property
    def size(self) -> int:
        return self.last - self.first + 1

    @property
    def shortest_prefix(self) -> int:
        """The prefix length of the largest CIDR block inside the range."""
        host_bits = self.size.bit_length() - 1
        block_size = 2**host_bits
        first_aligned = self.first + (-self.first) % block_size
        if first_aligned + block_size - 1 > self.last:
            host_bits -= 1  # a block of half the size always fits
        return BITS[self.family] - host_bits

    def intersection(self, other: "Range") -> "Range | None":
        if self.family != other.family or self.last < other.first or other.last < self.first:
            return None
        return Range(self.family, max(self.first, other.first), min(self.last, other.last))


@lru_cache(maxsize=_CACHE_SIZE)
def parse_ip(text: str) -> Address | None:
    """Parse a plain address. Return None if it is invalid, or has a zone, blanks or a leading zero in an octet."""
    address = _parse_as_written(text)
    return _unmapped(address) if address else None


def parse_ends(entry: str) -> tuple[Address, Address] | None:
    """The two addresses of `a-b`, whatever their order and families."""
    start, _, end = entry.partition("-")
    first = parse_ip(start.strip(_BLANKS))
    last = parse_ip(end.strip(_BLANKS))
    return (first, last) if first and last else None


@lru_cache(maxsize=_CACHE_SIZE)
def parse_range(entry: str) -> Range | None:
    """The addresses of a pool's entry, or None if it is invalid or holds none. A block's host bits are dropped."""
    if "-" not in entry:
        return _parse_block(entry)
    ends = parse_ends(entry)
    if ends is None:
        return None
    start, end = ends
    if start.family != end.family or start > end:
        return None
    return Range(start.family, start.value, end.value)


def union(ranges: Iterable[Range]) -> list[Range]:
    """The same addresses as the fewest ranges, in order."""
    merged: list[Range] = []
    for item in sorted(ranges):
        if merged and merged[-1].family == item.family and item.first <= merged[-1].last + 1:
            merged[-1] = Range(item.family, merged[-1].first, max(merged[-1].last, item.last))
        else:
            merged.append(item)
    return merged


def subtract(ranges: Iterable[Range], others: Iterable[Range]) -> list[Range]:
    """The addresses in `ranges` and not in `others`, as the fewest ranges, in order."""
    holes = deque(union(others))
    remaining = []
    for family, first, last in union(ranges):
        while holes and holes[0].start <= Address(family, last):
            hole = holes[0]
            if hole.family == family and hole.last >= first:
                if hole.first > first:
                    remaining.append(Range(family, first, hole.first - 1))
                first = hole.last + 1
                if first > last:
                    break  # keep the hole, as it may reach into the next range
            holes.popleft()
        if first <= last:
            remaining.append(Range(family, first, last))
    return remaining


def overlaps(tagged: Iterable[tuple[Range, Tag]]) -> Iterator[tuple[Tag, Tag, Range]]:
    """For each range that starts inside an earlier one, yield the earlier tag, its own tag and the shared range.

    Every range that overlaps any other is in some pair, yet there are fewer pairs than ranges.
    """
    ordered = sorted(tagged, key=lambda pair: pair[0].start)
    for (item, tag), (earlier, earlier_tag) in zip(ordered[1:], _furthest_so_far(ordered), strict=False):
        if shared := item.intersection(earlier):
            yield earlier_tag, tag, shared


def overlaps_between(
    others: Iterable[tuple[Range, Tag]], tagged: Iterable[tuple[Range, OtherTag]]
) -> Iterator[tuple[Tag, OtherTag, Range]]:
    """For each range in `tagged` that overlaps one in `others`, yield that one's tag, its own and the shared range."""
    ordered = sorted(others, key=lambda pair: pair[0])
    starts = [item.start for item, _ in ordered]
    furthest = list(_furthest_so_far(ordered))
    for item, tag in tagged:
        started_by_its_end = bisect_right(starts, item.end)
        if started_by_its_end:
            other, other_tag = furthest[started_by_its_end - 1]
            if shared := item.intersection(other):
                yield other_tag, tag, shared


def _furthest_so_far(ordered: list[tuple[Range, Tag]]) -> Iterator[tuple[Range, Tag]]:
    """For each position in a sorted list, the range up to there that ends last."""
    return accumulate(ordered, lambda best, other: other if other[0].end > best[0].end else best)


def _parse_block(entry: str) -> Range | None:
    text, _, digits = entry.partition("/")
    address = _parse_as_written(text)
    length = _LENGTH.fullmatch(digits)
    if address is None or length is None:
        return None
    host_bits = BITS[address.family] - int(length[1])
    if host_bits < 0:
        return None
    size = 2**host_bits
    start = _unmapped(Address(address.family, address.value - address.value % size))
    return Range(start.family, start.value, start.value + size - 1)


def _parse_as_written(text: str) -> Address | None:
    if "%" in text:  # Python accepts a zone, and Go's net.ParseIP does not
        return None
    try:
        address = IPv6Address(text) if ":" in text else IPv4Address(text)
    except ValueError:
        return None
    return Address(address.version, int(address))


def _unmapped(address: Address) -> Address:
    if _IPV4_MAPPED <= address.value < _IPV4_MAPPED + 2**32:
        return Address(4, address.value - _IPV4_MAPPED)
    return address
