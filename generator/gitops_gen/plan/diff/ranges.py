"""Which addresses each pool gains or loses, and which move from one pool to another."""

from collections import Counter, deque
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from gitops_gen.kube.variables import has_variables
from gitops_gen.metallb.ip_ranges import Range, parse_range, subtract, union
from gitops_gen.plan.base.state import POOL, Item, Key, State

# A range, or the text of an entry that holds a variable whose value is not known.
Addresses = Range | str


class RangeChange(NamedTuple):
    addresses: Addresses
    old: Key | None  # None: gained
    new: Key | None  # None: lost


class PoolDiff:
    def __init__(self, old: State, new: State) -> None:
        self.old = old.of(POOL)
        self.new = new.of(POOL)
        self.kept: list[RangeChange] = []  # in a pool on both sides, whether or not in the same one
        self.gained: list[RangeChange] = []
        removed = []
        for change in [*_range_changes(self.old, self.new), *_variable_changes(self.old, self.new)]:
            if not change.old:
                self.gained.append(change)
            elif not change.new:
                removed.append(change)
            else:
                self.kept.append(change)
        self.moved = [change for change in self.kept if change.old != change.new]
        self.lost, self.maybe_lost = _split_by_certainty(removed, self.gained)

    @cached_property
    def staying(self) -> list[RangeChange]:
        """The addresses that are kept, and those that a variable of the same pool may still stand for."""
        possibly_kept = [change._replace(new=change.old) for change in self.maybe_lost if change.old in self.new]
        return self.kept + possibly_kept

    @cached_property
    def renamed(self) -> dict[Key, Key]:
        """Map each removed pool to the added pool that gets all of its kept addresses, and no other pool's."""
        pairs = {(change.old, change.new) for change in self.kept if change.old and change.new}
        destination_counts = Counter(old for old, _ in pairs)
        source_counts = Counter(new for _, new in pairs)
        renamed = {}
        for old, new in sorted(pairs):
            is_one_to_one = destination_counts[old] == source_counts[new] == 1
            if is_one_to_one and old not in self.new and new not in self.old:
                renamed[old] = new
        return renamed

    def newly_avoided(self) -> dict[Key, int]:
        """For each pool, how many addresses that were in use `avoidBuggyIPs` now rules out."""
        counts: Counter[Key] = Counter()
        for addresses, old, new in self.kept:
            assert old and new
            is_turned_on = avoids_buggy(self.new[new]) and not avoids_buggy(self.old[old])
            if is_turned_on and isinstance(addresses, Range):
                counts[new] += _count_buggy(addresses)
        return {key: number for key, number in counts.items() if number}


def avoids_buggy(pool: Item) -> bool:
    return pool.spec.get("avoidBuggyIPs") is True


def ranges_of(pool: Item) -> list[Range]:
    parsed = [parse_range(str(entry)) for entry in pool.listed("addresses")]
    return union(filter(None, parsed))


def unknown_entries(pool: Item) -> list[str]:
    return [entry for entry in pool.listed("addresses") if isinstance(entry, str) and has_variables(entry)]


def _count_buggy(addresses: Range) -> int:
    """Count the IPv4 addresses that end in .0 or .255."""
    if addresses.family != 4:
        return 0

    def buggy_below(limit: int) -> int:
        ending_in_0 = (limit + 255) // 256
        ending_in_255 = limit // 256
        return ending_in_0 + ending_in_255

    return buggy_below(addresses.last + 1) - buggy_below(addresses.first)


def _split_by_certainty(
    removed: list[RangeChange], gained: list[RangeChange]
) -> tuple[list[RangeChange], list[RangeChange]]:
    """The removed addresses that are certainly lost, and those that may be.

    A new variable may stand for a removed range, and a new range may be what a removed variable stood for.
    """
    has_new_variable = any(isinstance(change.addresses, str) for change in gained)
    lost = []
    maybe_lost = []
    for change in removed:
        if has_new_variable or (gained and isinstance(change.addresses, str)):
            maybe_lost.append(change)
        else:
            lost.append(change)
    return lost, maybe_lost


def _range_changes(old: dict[Key, Item], new: dict[Key, Item]) -> Iterator[RangeChange]:
    """Cut the addresses of both sides into ranges that each have one old and one new pool, in address order."""
    old_owners = _owners_by_range(old)
    new_owners = _owners_by_range(new)
    old_ranges = [addresses for addresses, _ in old_owners]
    new_ranges = [addresses for addresses, _ in new_owners]
    # Pad each side with the addresses that only the other has, so that one pass pairs them all.
    old_owners += [(addresses, None) for addresses in subtract(new_ranges, old_ranges)]
    new_owners += [(addresses, None) for addresses in subtract(old_ranges, new_ranges)]
    old_queue = deque(sorted(old_owners, key=lambda pair: pair[0]))
    new_queue = deque(sorted(new_owners, key=lambda pair: pair[0]))
    while old_queue and new_queue:
        old_range, old_pool = old_queue[0]
        new_range, new_pool = new_queue[0]
        if shared := old_range.intersection(new_range):
            yield RangeChange(shared, old_pool, new_pool)
        if old_range.end <= new_range.end:
            old_queue.popleft()
        else:
            new_queue.popleft()


def _owners_by_range(pools: dict[Key, Item]) -> list[tuple[Range, Key | None]]:
    owners: list[tuple[Range, Key | None]] = []
    for key, pool in pools.items():
        owners += [(addresses, key) for addresses in ranges_of(pool)]
    return owners


def _variable_changes(old: dict[Key, Item], new: dict[Key, Item]) -> Iterator[RangeChange]:
    """Pair the entries that hold a variable of unknown value, by their text."""
    before = _owners_by_variable(old)
    after = _owners_by_variable(new)
    for entry in before | after:
        yield RangeChange(entry, before.get(entry), after.get(entry))


def _owners_by_variable(pools: dict[Key, Item]) -> dict[str, Key]:
    owners = {}
    for key, pool in pools.items():
        for entry in unknown_entries(pool):
            owners[entry] = key
    return owners
