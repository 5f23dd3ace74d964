"""Label selectors: what one means, and what makes one invalid."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from gitops_gen.diagnostics.wording import did_you_mean, listing
from gitops_gen.kube.metadata import LABEL_KEY_HINT, LABEL_VALUE_HINT, is_label_key, is_label_value
from gitops_gen.kube.resource import UNKNOWN, is_settled
from gitops_gen.yamlio.tree import KeyPath

_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")


class Condition(NamedTuple):
    """What a selector requires of one label: that its value is among `values` or, if `negated`, that it is not.

    Among the values, None stands for an absent label. So `Exists` is the negation of {None}.
    """

    key: str
    values: frozenset[str | None]
    negated: bool

    def __and__(self, other: "Condition") -> "Condition":
        if self.negated and other.negated:
            return Condition(self.key, self.values | other.values, negated=True)
        if self.negated:
            return Condition(self.key, other.values - self.values, negated=False)
        if other.negated:
            return Condition(self.key, self.values - other.values, negated=False)
        return Condition(self.key, self.values & other.values, negated=False)

    def accepts(self, value: str | None) -> bool:
        return (value in self.values) != self.negated


# One condition for each key, all of which must hold. With none, it matches everything.
Selector = tuple[Condition, ...]
EVERYTHING: Selector = ()


class SelectorError(NamedTuple):
    path: KeyPath
    message: str
    hint: str
    is_key: bool = False  # whether to point at the key at `path`, and not at its value


def parse_selector(written: Any) -> Selector | None:
    """Parse a selector that has passed the schema. Return None if it is invalid, or if part of it is UNKNOWN."""
    if not is_settled(written) or any(selector_errors(written)):
        return None
    conditions = []
    for key, value in written.get("matchLabels", {}).items():
        conditions.append(Condition(key, frozenset([value]), negated=False))
    for expression in written.get("matchExpressions", ()):
        values = frozenset(expression.get("values") or [None])
        conditions.append(Condition(expression["key"], values, negated=expression["operator"] in ("NotIn", "Exists")))
    if any("${" in condition.key for condition in conditions):
        return None
    return selector_of(conditions)


def parse_selectors(written: Any) -> tuple[Selector, ...] | None:
    """Parse a list of selectors, which may be absent. Return None if any of them is invalid or UNKNOWN."""
    if written is UNKNOWN:
        return None
    selectors = []
    for item in written or ():
        selector = parse_selector(item)
        if selector is None:
            return None
        selectors.append(selector)
    return tuple(selectors)


def selector_of(conditions: Iterable[Condition]) -> Selector:
    """The selector that requires all of the conditions."""
    by_key: dict[str, Condition] = {}
    for condition in conditions:
        existing = by_key.get(condition.key)
        by_key[condition.key] = existing & condition if existing else condition
    return tuple(by_key[key] for key in sorted(by_key))


def is_satisfiable(selector: Selector) -> bool:
    return all(condition.negated or condition.values for condition in selector)


def selector_errors(written: Any) -> Iterator[SelectorError]:
    """Why Kubernetes would reject a selector that has passed the schema."""
    if written is UNKNOWN:
        return
    labels = written.get("matchLabels")
    if isinstance(labels, dict):
        for key, value in labels.items():
            yield from _key_errors(key, ("matchLabels", key), is_key=True)
            yield from _value_errors(value, ("matchLabels", key))
    expressions = written.get("matchExpressions")
    if isinstance(expressions, list):
        for index, expression in enumerate(expressions):
            if expression is not UNKNOWN:
                yield from _expression_errors(expression, ("matchExpressions", index))


def _expression_errors(expression: dict[str, Any], path: KeyPath) -> Iterator[SelectorError]:
    operator = expression.get("operator", UNKNOWN)
    values = expression.get("values", [])
    yield from _key_errors(expression.get("key"), (*path, "key"), is_key=False)
    if operator is not UNKNOWN and operator not in _OPERATORS:
        hint = did_you_mean(operator, _OPERATORS, f"use {listing(_OPERATORS, 'or')}")
        yield SelectorError((*path, "operator"), f"`{operator}` is not a selector operator", hint)
    if values is UNKNOWN:
        return
    if operator in ("In", "NotIn") and not values:
        hint = "list them under `values`, or use `Exists` or `DoesNotExist`"
        yield SelectorError((*path, "operator"), f"`{operator}` needs at least one value", hint)
    elif operator in ("Exists", "DoesNotExist") and values:
        yield SelectorError((*path, "values"), f"`{operator}` takes no values", "remove them, or use `In` or `NotIn`")
    for index, value in enumerate(values):
        yield from _value_errors(value, (*path, "values", index))


def _key_errors(key: Any, path: KeyPath, is_key: bool) -> Iterator[SelectorError]:
    if isinstance(key, str) and not is_label_key(key) and "${" not in key:
        yield SelectorError(path, f"`{key}` is not a valid label key", LABEL_KEY_HINT, is_key)


def _value_errors(value: Any, path: KeyPath) -> Iterator[SelectorError]:
    if isinstance(value, str) and not is_label_value(value):
        yield SelectorError(path, f"`{value}` is not a valid label value", LABEL_VALUE_HINT)
