"""The prefixes that a route can have, as entries of a prefix list."""

from collections.abc import Iterable
from ipaddress import ip_address, summarize_address_range
from typing import NamedTuple

from gitops_gen.metallb.ip_ranges import Address, Range
from gitops_gen.routers.model import Route


class Prefix(NamedTuple):
    """Every route of exactly this length inside the block."""

    family: int
    block: str
    length: int

    def __str__(self) -> str:
        is_one_route = self.block.endswith(f"/{self.length}")
        return self.block if is_one_route else f"{self.block} ge {self.length} le {self.length}"


def prefixes_of(routes: Iterable[Route]) -> list[Prefix]:
    """The distinct prefixes of these routes. A route that a variable hides has none."""
    prefixes = []
    for route in routes:
        if isinstance(route.addresses, Range) and route.prefix_length is not None:
            prefixes += _covering(route.addresses, route.prefix_length)
    return list(dict.fromkeys(prefixes))


def _covering(addresses: Range, length: int) -> list[Prefix]:
    first = ip_address(str(Address(addresses.family, addresses.first)))
    last = ip_address(str(Address(addresses.family, addresses.last)))
    prefixes = []
    for block in summarize_address_range(first, last):
        # An aggregate may be larger than the edge of a range.
        covering = block.supernet(new_prefix=length) if block.prefixlen > length else block
        prefixes.append(Prefix(addresses.family, str(covering), length))
    return prefixes
