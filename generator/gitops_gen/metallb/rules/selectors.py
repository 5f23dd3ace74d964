"""Rules for label selectors, wherever they appear."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from gitops_gen.diagnostics.model import Code, Diagnostic
from gitops_gen.kube.resource import is_settled
from gitops_gen.kube.selectors import Selector, is_satisfiable, parse_selector, selector_errors
from gitops_gen.metallb.model import Advertisement, MetalLBObject, Peer, at, known_items, title
from gitops_gen.metallb.network import Network
from gitops_gen.metallb.rules.pairs import repeated_items
from gitops_gen.yamlio.tree import KeyPath, dig

INVALID = Code(
    "selector-invalid", "error", "A selector has a bad operator, key or value, or the wrong number of values."
)
DUPLICATE = Code("selector-duplicate", "error", "A list holds the same selector twice.")
EXPRESSION_TWICE = Code(
    "selector-expression-duplicate", "error", "A selector repeats an expression, or an expression repeats a value."
)
NO_NODE = Code(
    "selector-matches-no-node", "hazard", "A node selector matches none of the listed nodes, or contradicts itself."
)

_LISTS: tuple[KeyPath, ...] = (
    ("nodeSelectors",),
    ("ipAddressPoolSelectors",),
    ("serviceSelectors",),
    ("serviceAllocation", "namespaceSelectors"),
    ("serviceAllocation", "serviceSelectors"),
)


def syntax(network: Network) -> Iterator[Diagnostic]:
    for owner in network.objects:
        for path in _LISTS:
            if path[0] in owner.spec:
                yield from _check_list(owner, path)


def without_nodes(network: Network) -> Iterator[Diagnostic]:
    objects: list[Peer | Advertisement] = [*network.peers, *network.advertisements]
    for item in objects:
        for index, selector in enumerate(_node_selectors(item)):
            if not selector or not matches_no_node(network, selector):
                continue
            if is_satisfiable(selector):
                message = f"a node selector of {title(item)} matches none of the nodes"
                hint = "check it against the nodes' labels, or remove it"
            else:
                message = f"a node selector of {title(item)} contradicts itself"
                hint = "all parts of one selector must match; write alternatives as separate selectors"
            yield NO_NODE.at(at(item, "nodeSelectors", index), item.name, message, hint)


def matches_no_node(network: Network, selector: Selector) -> bool:
    """Whether the selector certainly matches no node."""
    if not is_satisfiable(selector):
        return True
    nodes = network.nodes
    return nodes is not None and not nodes.unknown and not nodes.matching([selector])


def _node_selectors(item: Peer | Advertisement) -> Sequence[Selector | None]:
    """The object's node selectors, with None in place of each one that is invalid or UNKNOWN."""
    if item.nodes:
        return item.nodes
    written = item.spec.get("nodeSelectors")
    return [parse_selector(selector) for selector in written] if isinstance(written, list) else []


def _check_list(owner: MetalLBObject, path: KeyPath) -> Iterator[Diagnostic]:
    selectors = known_items(dig(owner.spec, *path))
    for index, selector in selectors:
        for error in selector_errors(selector):
            span = at(owner, *path, index, *error.path, key=error.is_key)
            yield INVALID.at(span, owner.name, error.message, error.hint)
        yield from _repeats_in_expressions(owner, (*path, index, "matchExpressions"))
    if len(selectors) > 1:
        keyed = ((index, _selector_key(item)) for index, item in selectors if is_settled(item))
        yield from repeated_items(DUPLICATE, owner, path, keyed, "selector")


def _repeats_in_expressions(owner: MetalLBObject, path: KeyPath) -> Iterator[Diagnostic]:
    expressions = known_items(dig(owner.spec, *path))
    for index, expression in expressions:
        values = known_items(expression.get("values"))
        yield from repeated_items(EXPRESSION_TWICE, owner, (*path, index, "values"), values)
    keyed = [(index, _expression_key(item)) for index, item in expressions if is_settled(item)]
    yield from repeated_items(EXPRESSION_TWICE, owner, path, keyed, "expression")


def _expression_key(expression: dict[str, Any]) -> Hashable:
    return expression["key"], expression["operator"], tuple(sorted(expression.get("values", ())))


def _selector_key(selector: dict[str, Any]) -> Hashable:
    """A key that is equal for selectors that MetalLB takes for duplicates.

    MetalLB compares their string forms, in which the order of expressions counts, but not that of labels and values.
    """
    expressions = tuple(map(_expression_key, selector.get("matchExpressions", ())))
    return frozenset(selector.get("matchLabels", {}).items()), expressions
