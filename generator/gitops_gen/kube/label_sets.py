"""Sets of objects that are known only by their label selectors, with exact intersection and difference."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from gitops_gen.kube.selectors import EVERYTHING, Condition, Selector, is_satisfiable, selector_of

# A difference can split one selector into exponentially many. Past this number of parts, the selector is kept whole.
_MAX_PARTS = 2000


class LabelSet(NamedTuple):
    """Every object, existing or not, that matches at least one of the selectors. Build one with `label_set`."""

    selectors: tuple[Selector, ...]

    def __bool__(self) -> bool:
        return bool(self.selectors)

    def __and__(self, other: "LabelSet") -> "LabelSet":
        if self == other or other == ALL:
            return self
        if self == ALL:
            return other
        return label_set(_both(one, two) for one in self.selectors for two in other.selectors)

    def __or__(self, other: "LabelSet") -> "LabelSet":
        return label_set(self.selectors + other.selectors)

    def __sub__(self, other: "LabelSet") -> "LabelSet":
        remaining = []
        identical = set(other.selectors)
        for selector in self.selectors:
            if selector not in identical:
                remaining += _without_all(selector, other.selectors)
        return label_set(remaining)

    def ignoring(self, is_ignored: Callable[[str], bool]) -> "LabelSet":
        """Drop the conditions on the label keys that `is_ignored` accepts, so those labels may have any value."""
        selectors = []
        for selector in self.selectors:
            selectors.append(tuple(condition for condition in selector if not is_ignored(condition.key)))
        return label_set(selectors)

    def given(self, labels: Mapping[str, str], is_given: Callable[[str], bool]) -> "LabelSet":
        """Keep the selectors that agree with `labels` on the label keys that `is_given` accepts."""
        possible = []
        for selector in self.selectors:
            known = [condition for condition in selector if is_given(condition.key)]
            if all(condition.accepts(labels.get(condition.key)) for condition in known):
                possible.append(selector)
        return label_set(possible)


ALL = LabelSet((EVERYTHING,))
NONE = LabelSet(())


def label_set(selectors: Iterable[Selector]) -> LabelSet:
    """Build a LabelSet. Selectors that differ only in one label's values are merged, so 1,000 hostnames take one."""
    negative_only: dict[Selector, None] = {}
    values_by_group: dict[tuple[str, Selector], set[str | None]] = {}
    for selector in filter(is_satisfiable, selectors):
        positive = [condition for condition in selector if not condition.negated]
        if not positive:
            negative_only[selector] = None
            continue
        varying = positive[0]
        rest = tuple(condition for condition in selector if condition is not varying)
        values_by_group.setdefault((varying.key, rest), set()).update(varying.values)
    if EVERYTHING in negative_only:
        return ALL
    joined = []
    for (key, rest), values in values_by_group.items():
        joined.append(selector_of([*rest, Condition(key, frozenset(values), negated=False)]))
    return LabelSet((*negative_only, *joined))


def union(sets: Iterable[LabelSet]) -> LabelSet:
    return label_set(selector for one in sets for selector in one.selectors)


def _both(one: Selector, other: Selector) -> Selector:
    return selector_of(one + other)


def _without_all(selector: Selector, others: Iterable[Selector]) -> list[Selector]:
    parts = [selector]
    for other in others:
        remaining = []
        for part in parts:
            remaining += _without(part, other)
        parts = remaining
        if not parts:
            break
        if len(parts) > _MAX_PARTS:
            return [selector]
    return parts


def _without(selector: Selector, other: Selector) -> list[Selector]:
    """Split `selector` into the parts that do not match `other`.

    Such an object fails the first condition of `other`, or passes the first and fails the second, and so on.
    """
    if not is_satisfiable(_both(selector, other)):
        return [selector]
    parts = []
    for condition in other:
        failing = _both(selector, (condition._replace(negated=not condition.negated),))
        if is_satisfiable(failing):
            parts.append(failing)
        selector = _both(selector, (condition,))
    return parts
