"""Match many selectors with many objects, and with each other, without trying every pair."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from gitops_gen.kube.bitsets import EMPTY, BitSet, Index, flat_mapper
from gitops_gen.kube.selectors import Condition, Selector, is_satisfiable

Labels = Mapping[str, str]
_Values = frozenset[str | None]


class LabelIndex:
    """Finds objects by their labels.

    An object with an UNKNOWN among its labels is in `unknown`, and only the empty selector matches it.
    """

    def __init__(self, labels: Sequence[Any]) -> None:
        self.labels: list[Labels | None] = [item if _are_known(item) else None for item in labels]
        self.all = BitSet.range(len(labels))
        self.unknown = BitSet.where(item is None for item in self.labels)
        self._by_key = Index(item or () for item in self.labels)
        self._by_label = Index(item.items() if item else () for item in self.labels)

    def having(self, key: str) -> BitSet:
        return self._by_key[key]

    def matching(self, selectors: Iterable[Selector]) -> BitSet:
        """The objects that match any of the selectors."""
        found = EMPTY
        for selector in selectors:
            matches = self.all
            for condition in selector:
                matches &= self._satisfying(condition)
            found |= matches
        return found

    def _satisfying(self, condition: Condition) -> BitSet:
        listed = self._by_label.any_of((condition.key, value) for value in condition.values)
        if None in condition.values:
            listed |= self.all - self._by_key[condition.key]
        satisfying = self.all - listed if condition.negated else listed
        return satisfying - self.unknown


class SelectorIndex:
    """Finds objects by their selectors. Each object has a list of selectors, any one of which is enough.

    Public methods return positions of objects. Private ones return positions in the flat list of all selectors.
    """

    def __init__(self, selectors_by_object: Sequence[Sequence[Selector]]) -> None:
        self._selectors: list[Selector] = []
        owners: list[int] = []
        for owner, selectors in enumerate(selectors_by_object):
            for selector in filter(is_satisfiable, selectors):
                self._selectors.append(selector)
                owners.append(owner)
        self._all = BitSet.range(len(self._selectors))
        self._objects_of = flat_mapper(lambda position: BitSet([owners[position]]))

        self._by_key = Index(map(_keys, self._selectors))
        self._by_positive_key = Index(map(_positive_keys, self._selectors))
        self._by_listed_value = Index(map(_listed_values, self._selectors))

        # These two functions take a set of label keys, as positions in `keys`.
        keys = [str(key) for key in self._by_key]
        self._key_positions = {key: position for position, key in enumerate(keys)}
        self._testing_any = flat_mapper(lambda position: self._by_key[keys[position]])
        self._requiring_any = flat_mapper(lambda position: self._all - self._accepting(keys[position], None))

    def matching(self, labels: Labels | None) -> BitSet:
        """The objects that select these labels. Unknown labels (None) match only the empty selector."""
        if not self._selectors:
            return EMPTY
        if labels is None:
            every_key = self._keys_except(())
            return self._objects_of(self._all - self._testing_any(every_key))
        absent_keys = self._keys_except(labels)
        found = self._all - self._requiring_any(absent_keys)
        for key, value in labels.items():
            if key in self._key_positions:
                found &= self._accepting(key, value)
        return self._objects_of(found)

    def compatible(self, selectors: Iterable[Selector]) -> BitSet:
        """The objects for which some labels could match both their selectors and these."""
        found = EMPTY
        for selector in filter(is_satisfiable, selectors):
            found |= self._for_every_condition(selector, self._overlapping)
        return self._objects_of(found)

    def nested(self, selectors: Iterable[Selector]) -> BitSet:
        """The objects with a selector that implies one of these, or is implied by one."""
        found = EMPTY
        for selector in filter(is_satisfiable, selectors):
            testing_other_keys = self._testing_any(self._keys_except(_keys(selector)))
            narrower = self._for_every_condition(selector, self._narrower)
            wider = self._for_every_condition(selector, self._wider) - testing_other_keys
            found |= narrower | wider
        return self._objects_of(found)

    def _for_every_condition(self, selector: Selector, find: Callable[[Condition], BitSet]) -> BitSet:
        found = self._all
        for condition in selector:
            found &= find(condition)
        return found

    def _accepting(self, key: str, value: str | None) -> BitSet:
        """The selectors that accept this value for the label. None stands for an absent label."""
        # A positive condition rejects the values that it does not list, and a negated one those that it lists.
        rejecting = self._by_positive_key[key] ^ self._by_listed_value[key, value]
        return self._all - rejecting

    def _overlapping(self, condition: Condition) -> BitSet:
        """The selectors that accept some value which the condition accepts."""
        if condition.negated:
            accepting_only_excluded = self._by_positive_key[condition.key] & self._listing_a_subset(condition)
            return self._all - accepting_only_excluded
        return BitSet.union(self._accepting(condition.key, value) for value in condition.values)

    def _narrower(self, condition: Condition) -> BitSet:
        """The selectors that accept only values which the condition accepts."""
        if not condition.negated:
            return self._by_positive_key[condition.key] & self._listing_a_subset(condition)
        found = self._all
        for value in condition.values:
            found -= self._accepting(condition.key, value)
        return found

    def _wider(self, condition: Condition) -> BitSet:
        """The selectors that accept every value which the condition accepts."""
        if condition.negated:
            ignoring_the_key = self._all - self._by_key[condition.key]
            excluding_less = self._listing_a_subset(condition) - self._by_positive_key[condition.key]
            return ignoring_the_key | excluding_less
        found = self._all
        for value in condition.values:
            found &= self._accepting(condition.key, value)
        return found

    def _listing_a_subset(self, condition: Condition) -> BitSet:
        """The selectors whose values for this key are all among the condition's."""
        subsets = []
        for value in condition.values:
            for candidate in self._value_sets_by_rarest_value.get((condition.key, value), ()):
                if candidate <= condition.values:
                    subsets.append((condition.key, candidate))
        return self._by_value_set.any_of(subsets)

    @cached_property
    def _by_value_set(self) -> Index:
        return Index(map(_value_sets, self._selectors))

    @cached_property
    def _value_sets_by_rarest_value(self) -> dict[tuple[str, str | None], set[_Values]]:
        """Each condition's set of values, keyed by its rarest value, so that a subset test has few candidates."""
        by_rarest: dict[tuple[str, str | None], set[_Values]] = {}
        for selector in self._selectors:
            for condition in selector:
                labels = [(condition.key, value) for value in condition.values]
                rarest = min(labels, key=self._by_listed_value.count)
                by_rarest.setdefault(rarest, set()).add(condition.values)
        return by_rarest

    def _keys_except(self, keys: Iterable[str]) -> BitSet:
        positions = self._key_positions
        return BitSet.range(len(positions)) - BitSet(positions[key] for key in keys if key in positions)


def _keys(selector: Selector) -> list[str]:
    return [condition.key for condition in selector]


def _positive_keys(selector: Selector) -> list[str]:
    return [condition.key for condition in selector if not condition.negated]


def _listed_values(selector: Selector) -> list[Hashable]:
    return [(condition.key, value) for condition in selector for value in condition.values]


def _value_sets(selector: Selector) -> list[Hashable]:
    return [(condition.key, condition.values) for condition in selector]


def _are_known(labels: Any) -> bool:
    return isinstance(labels, Mapping) and all(isinstance(value, str) for value in labels.values())
