"""Sets of list positions, stored as the bits of an integer.

Many rules compare each object with all the others. On these sets that is one operation for each object, which keeps
a site with 10,000 objects fast.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import lru_cache

# A set with this many members or fewer is cheaper to compute again than to cache.
_SMALL = 4
_CACHE_SIZE = 32_768


class BitSet:
    """An immutable set of positions. It iterates in ascending order."""

    __slots__ = ("_bits",)

    def __init__(self, positions: Iterable[int] = ()) -> None:
        bits = 0
        for position in positions:
            bits |= 1 << position
        self._bits = bits

    @staticmethod
    def where(flags: Iterable[object]) -> "BitSet":
        """The positions of the values that are true."""
        digits = ["1" if flag else "0" for flag in flags]
        return _from_bits(int("0" + "".join(reversed(digits)), 2))

    @staticmethod
    def range(stop: int) -> "BitSet":
        """Every position before `stop`."""
        return _from_bits((1 << stop) - 1)

    @staticmethod
    def union(sets: Iterable["BitSet"]) -> "BitSet":
        bits = 0
        for item in sets:
            bits |= item._bits
        return _from_bits(bits)

    def first(self) -> int:
        if not self._bits:
            raise ValueError("the set is empty")
        return _lowest_bit(self._bits)

    def __and__(self, other: "BitSet") -> "BitSet":
        return _from_bits(self._bits & other._bits)

    def __or__(self, other: "BitSet") -> "BitSet":
        return _from_bits(self._bits | other._bits)

    def __xor__(self, other: "BitSet") -> "BitSet":
        return _from_bits(self._bits ^ other._bits)

    def __sub__(self, other: "BitSet") -> "BitSet":
        return _from_bits(self._bits ^ (self._bits & other._bits))

    def __contains__(self, position: int) -> bool:
        return bool((self._bits >> position) & 1)

    def __iter__(self) -> Iterator[int]:
        return _positions(self._bits)

    def __len__(self) -> int:
        return self._bits.bit_count()

    def __bool__(self) -> bool:
        return self._bits != 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BitSet) and self._bits == other._bits

    def __hash__(self) -> int:
        return hash(_as_key(self._bits))

    def __repr__(self) -> str:
        return f"BitSet({list(self)})"


EMPTY = BitSet()


class Index:
    """Finds positions by key. Each position can have any number of keys."""

    def __init__(self, keys_by_position: Iterable[Iterable[Hashable]]) -> None:
        self._positions: dict[Hashable, list[int]] = {}
        self._large_sets: dict[Hashable, BitSet] = {}  # caching the small ones too would take quadratic memory
        for position, keys in enumerate(keys_by_position):
            for key in keys:
                self._positions.setdefault(key, []).append(position)

    def __getitem__(self, key: Hashable) -> BitSet:
        positions = self._positions.get(key)
        if positions is None:
            return EMPTY
        if len(positions) <= _SMALL:
            return BitSet(positions)
        if key not in self._large_sets:
            self._large_sets[key] = BitSet(positions)
        return self._large_sets[key]

    def __contains__(self, key: Hashable) -> bool:
        return key in self._positions

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._positions)

    def count(self, key: Hashable) -> int:
        return len(self._positions.get(key, ()))

    def any_of(self, keys: Iterable[Hashable]) -> BitSet:
        return BitSet.union(self[key] for key in keys)


def flat_mapper(related_to: Callable[[int], BitSet]) -> Callable[[BitSet], BitSet]:
    """Return a function that takes a set, and gives the union of `related_to(member)` over its members.

    The function splits a large set in halves and caches the result for each half, so sets that differ in a few
    members share nearly all the work.
    """
    related_to = lru_cache(maxsize=_CACHE_SIZE)(related_to)

    def map_part(offset: int, bits: int) -> int:
        if bits.bit_count() > _SMALL:
            return map_halves(offset, _as_key(bits))
        result = 0
        for position in _positions(bits):
            result |= related_to(offset + position)._bits
        return result

    @lru_cache(maxsize=_CACHE_SIZE)
    def map_halves(offset: int, key: bytes) -> int:
        bits = int.from_bytes(key)
        highest = bits.bit_length() - 1
        middle = 1 << (highest.bit_length() - 1)  # a power of two, so that all sets split at the same places
        lower_half = bits & ((1 << middle) - 1)
        upper_half = bits >> middle
        return map_part(offset, lower_half) | map_part(offset + middle, upper_half)

    return lambda members: _from_bits(map_part(0, members._bits))


def _from_bits(bits: int) -> BitSet:
    result = object.__new__(BitSet)
    result._bits = bits
    return result


def _lowest_bit(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


def _positions(bits: int) -> Iterator[int]:
    while bits:
        yield _lowest_bit(bits)
        bits &= bits - 1


def _as_key(bits: int) -> bytes:
    """The bits as a hash key. Python hashes an integer modulo 2**61 - 1, so similar sets would collide."""
    return bits.to_bytes((bits.bit_length() + 7) // 8)
