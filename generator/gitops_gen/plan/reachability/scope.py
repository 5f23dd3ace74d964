"""The nodes and Services that an object applies to, as one LabelSet over the labels of both.

Each label key gets a prefix that says whose label it is. No real key holds a blank.
"""

from collections.abc import Mapping
from typing import Any

from gitops_gen.kube.label_sets import ALL, LabelSet, label_set
from gitops_gen.kube.matching import LabelIndex
from gitops_gen.kube.selectors import Condition, Selector, parse_selector
from gitops_gen.yamlio.tree import canonical

NODE = "node "
SERVICE = "service "
NAMESPACE = "namespace "
_UNKNOWN = "unknown "


def selected(owner: str, written: Any) -> LabelSet:
    """What a list of selectors matches. An empty list matches everything."""
    if not written:
        return ALL
    if not isinstance(written, list):
        return unknown(owner, written)
    return label_set(_selector(owner, item) for item in written)


def unknown(owner: str, written: Any) -> LabelSet:
    """The set for a requirement that cannot be evaluated, such as a `${VAR}`. Two are equal only if their text is."""
    return label_set([(Condition(f"{owner}{_UNKNOWN}{canonical(written)}", frozenset(["true"]), negated=False),)])


def for_any_service(scope: LabelSet) -> LabelSet:
    """The nodes that `scope` holds for at least one Service."""
    return scope.ignoring(lambda key: key.startswith(SERVICE))


def for_service(scope: LabelSet, labels: Mapping[str, str]) -> LabelSet:
    """The nodes that `scope` holds for a Service with these labels."""
    prefixed = {SERVICE + key: value for key, value in labels.items()}
    return for_any_service(scope.given(prefixed, lambda key: _is_label_of(SERVICE, key)))


class Nodes:
    """The cluster's nodes. If the site does not list them, a node with any labels may exist."""

    def __init__(self, listed: Mapping[str, Mapping[str, str]] | None = None) -> None:
        self.are_listed = bool(listed)
        self._names = list(listed or {})
        prefixed = []
        for labels in (listed or {}).values():
            # The kubelet sets this label, so few sites list it.
            labels = {"kubernetes.io/os": "linux", **labels}
            prefixed.append({NODE + key: value for key, value in labels.items()})
        self._index = LabelIndex(prefixed)

    def any_in(self, scope: LabelSet) -> bool:
        return bool(self.names_in(scope) if self.are_listed else scope)

    def names_in(self, scope: LabelSet) -> list[str]:
        """The names of the nodes in `scope`. Empty if the site does not list its nodes."""
        of_nodes = scope.ignoring(lambda key: not _is_label_of(NODE, key))
        return [self._names[position] for position in self._index.matching(of_nodes.selectors)]


def _has_shape_of_selector(written: Any) -> bool:
    """Whether the selector can be parsed. A variable's text may stand where a map or a list belongs."""
    if not isinstance(written, dict) or not isinstance(written.get("matchLabels", {}), dict):
        return False
    expressions = written.get("matchExpressions", [])
    return isinstance(expressions, list) and all(map(_has_shape_of_expression, expressions))


def _has_shape_of_expression(written: Any) -> bool:
    is_whole = isinstance(written, dict) and {"key", "operator"} <= written.keys()
    return is_whole and isinstance(written.get("values", []), list)


def _selector(owner: str, written: Any) -> Selector:
    cleaned = _without_nulls(written or {})
    selector = parse_selector(cleaned) if _has_shape_of_selector(cleaned) else None
    if selector is None:
        return unknown(owner, written).selectors[0]
    return tuple(condition._replace(key=owner + condition.key) for condition in selector)


def _without_nulls(selector: Any) -> Any:
    """Drop null fields, as the API server does."""
    if not isinstance(selector, dict):  # a variable stands for the whole selector
        return selector
    return {field: value for field, value in selector.items() if value is not None}


def _is_label_of(owner: str, key: str) -> bool:
    return key.startswith(owner) and not key.startswith(owner + _UNKNOWN)
