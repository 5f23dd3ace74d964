"""Which pool holds an address, and which Services may use it."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from gitops_gen.kube.resource import UNKNOWN, Resource, is_settled
from gitops_gen.kube.selectors import Selector, parse_selectors
from gitops_gen.metallb.ip_ranges import Address, Range
from gitops_gen.metallb.model import Pool, is_partly_unknown
from gitops_gen.metallb.network import Network
from gitops_gen.metallb.services.model import Service
from gitops_gen.yamlio.tree import dig

Namespaces = Mapping[str, Any]  # each one's labels, by its name

_NO_PRIORITY = float("inf")


def namespaces_in(resources: Iterable[Resource]) -> dict[str, Any]:
    namespaces = {}
    for resource in resources:
        if resource.kind == "Namespace" and isinstance(resource.labels, dict) and is_settled(resource.labels):
            # The API server adds this label.
            namespaces[resource.name] = {**resource.labels, "kubernetes.io/metadata.name": resource.name}
    return namespaces


def matches(selectors: Sequence[Selector], labels: Mapping[str, Any]) -> bool:
    """Whether any of the selectors matches the labels."""
    return any(_meets_conditions(selector, labels) for selector in selectors)


def _meets_conditions(selector: Selector, labels: Mapping[str, Any]) -> bool:
    for condition in selector:
        value = str(labels[condition.key]) if condition.key in labels else None
        if not condition.accepts(value):
            return False
    return True


def is_readable(pool: Pool) -> bool:
    """Whether all of the pool's addresses are valid and known."""
    written = pool.spec.get("addresses")
    return isinstance(written, list) and 0 < len(written) == len(pool.ranges)


def is_avoided(pool: Pool, address: Address) -> bool:
    return pool.spec.get("avoidBuggyIPs") is True and address.family == 4 and address.value % 256 in (0, 255)


def addresses_of(pool: Pool, family: int) -> Iterator[Address]:
    """Yield the pool's usable addresses of one family, in the order in which MetalLB assigns them."""
    for item in pool.ranges:
        if item.family == family:
            for value in range(item.first, item.last + 1):
                address = Address(family, value)
                if not is_avoided(pool, address):
                    yield address


class Pools:
    """A cluster's pools, indexed for allocation. The `admits` methods return None if the answer is not known."""

    def __init__(self, network: Network, namespaces: Namespaces) -> None:
        self.all = network.pools
        self.by_name = {pool.name: pool for pool in self.all}
        self.are_readable = all(map(is_readable, self.all))
        self.version = network.version
        self._namespaces = namespaces
        self._automatic = [pool for pool in self.all if pool.spec.get("autoAssign") is not False]
        self.suggestions = network.pool_suggestions
        self._choices: dict[tuple[str, str], list[Pool]] = {}

        self.entries: list[str] = []
        self._ranges: list[tuple[Range, Pool]] = []
        self._selected_keys: set[str] = set()
        for pool in self.all:
            self.entries += [entry.text for entry in pool.entries]
            self._ranges += [(item, pool) for item in pool.ranges]
            self._selected_keys.update(_selected_keys(pool))
        self._ranges.sort(key=lambda pair: pair[0])

    def with_range_around(self, address: Address) -> Pool | None:
        """The pool with a range that includes the address, even if `avoidBuggyIPs` excludes that address."""
        position = bisect_right(self._ranges, address, key=lambda pair: pair[0].start)
        if position == 0:
            return None
        addresses, pool = self._ranges[position - 1]
        return pool if addresses.intersection(address.as_range) else None

    def containing(self, address: Address) -> Pool | None:
        pool = self.with_range_around(address)
        return None if pool is None or is_avoided(pool, address) else pool

    def admits(self, pool: Pool, service: Service) -> bool | None:
        verdicts = (self._admits_labels(pool, service), self.admits_namespace(pool, service.namespace))
        if False in verdicts:
            return False
        return None if None in verdicts else True

    def admits_namespace(self, pool: Pool, namespace: str) -> bool | None:
        listed = dig(pool.spec, "serviceAllocation", "namespaces") or []
        selectors = parse_selectors(dig(pool.spec, "serviceAllocation", "namespaceSelectors"))
        # A variable may well stand for this namespace.
        if is_partly_unknown(listed) or namespace in listed:
            return True
        if selectors == () and not listed:
            return True
        if selectors == ():
            return False if namespace else None
        if selectors is None or namespace not in self._namespaces:
            return None
        return self._selects_namespace(selectors, namespace, has_list=bool(listed))

    def _selects_namespace(self, selectors: Sequence[Selector], namespace: str, has_list: bool) -> bool:
        if matches(selectors, self._namespaces[namespace]):
            return True
        # MetalLB gathers the names into one set, and an empty set admits every namespace.
        return not has_list and not any(matches(selectors, labels) for labels in self._namespaces.values())

    def offered_to(self, service: Service) -> list[Pool]:
        """The pools that may serve a Service that names no pool, in the order in which MetalLB tries them."""
        key = (service.namespace, self._selected_labels(service))
        if key not in self._choices:
            reserved = [pool for pool in self._automatic if self._is_reserved_for(pool, service)]
            general = [pool for pool in self._automatic if "serviceAllocation" not in pool.spec]
            self._choices[key] = [*sorted(reserved, key=_priority), *general]
        return self._choices[key]

    def _selected_labels(self, service: Service) -> str:
        """A cache key made of the Service's labels that some pool's `serviceSelectors` test."""
        if service.labels is UNKNOWN:
            return ""
        return repr({key: value for key, value in service.labels.items() if key in self._selected_keys})

    def _admits_labels(self, pool: Pool, service: Service) -> bool | None:
        selectors = parse_selectors(dig(pool.spec, "serviceAllocation", "serviceSelectors"))
        if selectors == ():
            return True
        if selectors is None or service.labels is UNKNOWN:
            return None
        return matches(selectors, service.labels)

    def _is_reserved_for(self, pool: Pool, service: Service) -> bool:
        """Whether MetalLB finds the pool through its `serviceAllocation`: by the Service's namespace or labels."""
        allocation = pool.spec.get("serviceAllocation")
        if allocation is None or self.admits(pool, service) is False:
            return False
        if allocation is UNKNOWN or allocation.get("serviceSelectors") or allocation.get("namespaces"):
            return True
        selectors = parse_selectors(allocation.get("namespaceSelectors"))
        if selectors == ():
            # Before 0.15, nothing finds a pool that has only a priority.
            return self.version >= (0, 15)
        labels = self._namespaces.get(service.namespace)
        return selectors is None or labels is None or matches(selectors, labels)


def _selected_keys(pool: Pool) -> Iterator[str]:
    for selector in parse_selectors(dig(pool.spec, "serviceAllocation", "serviceSelectors")) or ():
        yield from (condition.key for condition in selector)


def _priority(pool: Pool) -> float:
    priority = dig(pool.spec, "serviceAllocation", "priority")
    return priority if isinstance(priority, int) and priority > 0 else _NO_PRIORITY
