"""Assign addresses as MetalLB's controller does.

The controller takes Services in the order in which they arrive, which files do not record. So this takes them in a
favourable order: those that already have addresses, those that pin them, and then those with the fewest usable pools.
"""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from gitops_gen.kube.resource import UNKNOWN
from gitops_gen.metallb.ip_ranges import Address
from gitops_gen.metallb.model import Pool
from gitops_gen.metallb.services.model import ADDRESSES, POOL, SHARING_KEY, Service
from gitops_gen.metallb.services.pools import Pools, addresses_of, is_readable


class Reason(Enum):
    PINNED_TWICE = auto()
    INVALID_ADDRESS = auto()
    WRONG_FAMILY = auto()
    IN_NO_POOL = auto()
    IN_TWO_POOLS = auto()
    IN_OTHER_POOL = auto()
    UNKNOWN_POOL = auto()
    NOT_ADMITTED = auto()
    SHARING_KEYS_DIFFER = auto()
    BACKENDS_DIFFER = auto()
    PORT_IN_USE = auto()
    NO_FREE_ADDRESS = auto()


class Refusal(NamedTuple):
    service: Service
    reason: Reason
    address: Address | None = None
    pools: Sequence[Pool] = ()
    competitor: Service | None = None  # the Service that has the address


class Assignment(NamedTuple):
    service: Service
    pool: Pool
    addresses: tuple[Address, ...]


class Allocator:
    """Sorts Services into `assignments` and `refusals`. A Service is in neither if its outcome is not known."""

    def __init__(self, pools: Pools, services: Sequence[Service]) -> None:
        self.pools = pools
        self.version = pools.version
        self.assignments: list[Assignment] = []
        self.refusals: list[Refusal] = []
        self._users: dict[Address, list[Service]] = {}
        self._shareable: dict[tuple[str, int, str], dict[Address, None]] = {}  # by pool, family and sharing key
        self._address_iterators: dict[tuple[str, int], Iterator[Address]] = {}  # by pool and family
        self._next_unused: dict[tuple[str, int], Address | None] = {}
        self._default_family = 4 if any(pool.has(4) for pool in pools.all) or not pools.are_readable else 6

        waiting = []
        for service in services:
            if not self._keep_current_addresses(service):
                waiting.append(service)
        for service in sorted(waiting, key=self._allocation_order):
            is_pinned = service.pin(self.version).is_set
            outcome = self._assign_pinned(service) if is_pinned else self._assign_any(service)
            if isinstance(outcome, Refusal):
                self.refusals.append(outcome)
            elif outcome:
                self._record(outcome)

    def choices_of(self, service: Service) -> Sequence[Pool]:
        """The pools that a Service which pins no address may get one from."""
        wanted = service.annotation(POOL, self.version)
        if not wanted.is_set:
            return self.pools.offered_to(service)
        if wanted.is_known and wanted.text in self.pools.by_name:
            return [self.pools.by_name[wanted.text]]
        return []

    def families_of(self, service: Service) -> tuple[int, ...]:
        return service.families or (self._default_family,)

    def _allocation_order(self, service: Service) -> tuple[int, bool]:
        """The sort key: pinned Services first, then those with the fewest pools, and dual-stack ones before others."""
        if service.pin(self.version).is_set:
            return 0, False
        return len(self.choices_of(service)), len(service.families) < 2

    def _keep_current_addresses(self, service: Service) -> bool:
        """Assign the Service the addresses in its status, if it may keep them. Return whether it may."""
        if not service.held:
            return False
        if service.pin(self.version).is_set and set(service.pinned_addresses(self.version)) != set(service.held):
            return False
        outcome = self._assign_addresses(service, service.held)
        if not isinstance(outcome, Assignment) or self._is_pinned_twice(service):
            return False
        self._record(outcome)
        return True

    def _is_pinned_twice(self, service: Service) -> bool:
        return bool(service.annotation(ADDRESSES, self.version).text and service.address_field.text)

    def _assign_pinned(self, service: Service) -> Assignment | Refusal | None:
        if self._is_pinned_twice(service):
            return Refusal(service, Reason.PINNED_TWICE)
        if not service.pin(self.version).is_known:
            return self._check_pool_name(service)
        addresses = service.pinned_addresses(self.version)
        families = {address.family for address in addresses}
        if not addresses or len(families) != len(addresses):
            return Refusal(service, Reason.INVALID_ADDRESS)
        if not _may_have_families(service, families):
            return Refusal(service, Reason.WRONG_FAMILY)
        return self._assign_addresses(service, addresses)

    def _check_pool_name(self, service: Service) -> Refusal | None:
        name = service.annotation(POOL, self.version).text
        has_unnamed_pool = "" in self.pools.by_name
        if name and name not in self.pools.by_name and not has_unnamed_pool:
            return Refusal(service, Reason.UNKNOWN_POOL)
        return None

    def _assign_addresses(self, service: Service, addresses: tuple[Address, ...]) -> Assignment | Refusal | None:
        """The outcome if the Service asks for exactly these addresses, or None if that is not known."""
        holders = []
        for address in addresses:
            holder = self.pools.containing(address)
            if holder is None:
                return self._outside_known_pools(service, addresses, address)
            holders.append(holder)
        pool = holders[0]
        if pool is not holders[-1]:
            return Refusal(service, Reason.IN_TWO_POOLS, pools=holders)
        if self.pools.admits(pool, service) is False:
            return Refusal(service, Reason.NOT_ADMITTED, pools=[pool])
        if refusal := self._sharing_refusal(service, addresses):
            return refusal
        if pool.name and service.annotation(POOL, self.version).text not in ("", pool.name):
            if refusal := self._check_pool_name(service):
                return refusal
            return Refusal(service, Reason.IN_OTHER_POOL, addresses[0], [pool])
        return Assignment(service, pool, addresses)

    def _outside_known_pools(self, service: Service, addresses: Sequence[Address], address: Address) -> Refusal | None:
        if self.pools.are_readable:
            return Refusal(service, Reason.IN_NO_POOL, address)
        # Whichever pool has the addresses, the rules for sharing them hold.
        refusal = self._check_pool_name(service) or self._sharing_refusal(service, addresses)
        if not refusal:
            for wanted in addresses:
                self._users.setdefault(wanted, []).append(service)
        return refusal

    def _sharing_refusal(self, service: Service, addresses: Sequence[Address]) -> Refusal | None:
        for address in addresses:
            for competitor in self._users.get(address, ()):
                if reason := self._why_not_shared(service, competitor):
                    return Refusal(service, reason, address, competitor=competitor)
        return None

    def _why_not_shared(self, one: Service, other: Service) -> Reason | None:
        if not self._may_have_one_sharing_key(one, other):
            return Reason.SHARING_KEYS_DIFFER
        # A chart may give all of its Services the policy that one section of its values sets.
        is_one_release = bool(one.origin) and one.resource is other.resource
        if one.backends != other.backends and UNKNOWN not in (one.backends, other.backends) and not is_one_release:
            return Reason.BACKENDS_DIFFER
        return Reason.PORT_IN_USE if one.ports & other.ports else None

    def _may_have_one_sharing_key(self, one: Service, other: Service) -> bool:
        ours = one.annotation(SHARING_KEY, self.version)
        theirs = other.annotation(SHARING_KEY, self.version)
        if ours.is_known and theirs.is_known and ours.text != theirs.text:
            return False
        return ours.is_set and theirs.is_set

    def _assign_any(self, service: Service) -> Assignment | Refusal | None:
        wanted = service.annotation(POOL, self.version)
        choices = self.choices_of(service)
        if wanted.is_set and not choices:
            return self._check_pool_name(service)
        if wanted.is_set and self.pools.admits(choices[0], service) is False:
            return Refusal(service, Reason.NOT_ADMITTED, pools=choices)
        if assignment := self._first_fit(service, choices):
            return assignment
        # Values that say no more than `type: LoadBalancer` do not prove that the chart makes such a Service.
        is_certain = all(map(is_readable, choices)) and (wanted.is_set or not service.origin)
        return Refusal(service, Reason.NO_FREE_ADDRESS, pools=choices) if is_certain else None

    def _first_fit(self, service: Service, choices: Sequence[Pool]) -> Assignment | None:
        for families in self._acceptable_families(service):
            for pool in choices:
                found = [self._free_address(pool, family, service) for family in families]
                addresses = tuple(address for address in found if address)
                if len(addresses) == len(families):
                    return Assignment(service, pool, addresses)
        return None

    def _acceptable_families(self, service: Service) -> list[tuple[int, ...]]:
        """The combinations of address families that the Service accepts, the preferred one first."""
        families = self.families_of(service)
        if service.family_policy != "PreferDualStack" or len(service.families) == 1:
            return [families]
        if not service.families:
            return [families, (4,), (6,)]
        if self.version < (0, 14, 9):
            return [families]
        return [families, families[:1], families[1:]]

    def _free_address(self, pool: Pool, family: int, service: Service) -> Address | None:
        """The lowest address that is unused, or that this Service can share."""
        key = (pool.name, family)
        if key not in self._address_iterators:
            self._address_iterators[key] = addresses_of(pool, family)
            self._next_unused[key] = next(self._address_iterators[key], None)
        while self._next_unused[key] in self._users:
            self._next_unused[key] = next(self._address_iterators[key], None)
        sharing_key = service.annotation(SHARING_KEY, self.version).text
        in_use = self._shareable.get((pool.name, family, sharing_key), ())
        candidates = [address for address in in_use if not self._sharing_refusal(service, [address])]
        if unused := self._next_unused[key]:
            candidates.append(unused)
        return min(candidates, default=None)

    def _record(self, assignment: Assignment) -> None:
        service, pool, addresses = assignment
        self.assignments.append(assignment)
        sharing_key = service.annotation(SHARING_KEY, self.version)
        for address in addresses:
            self._users.setdefault(address, []).append(service)
            if sharing_key.is_set:
                self._shareable.setdefault((pool.name, address.family, sharing_key.text), {})[address] = None


def _may_have_families(service: Service, families: set[int]) -> bool:
    if service.families:
        return families == set(service.families)
    return len(families) == 1 or service.family_policy != "SingleStack"
