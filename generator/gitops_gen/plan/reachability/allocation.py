"""The Services that a pool's `serviceAllocation` admits."""

from gitops_gen.kube.label_sets import ALL, LabelSet, label_set
from gitops_gen.kube.selectors import Condition
from gitops_gen.plan.base.state import Item, Key
from gitops_gen.plan.diff.ranges import PoolDiff
from gitops_gen.plan.reachability.scope import NAMESPACE, SERVICE, selected, unknown
from gitops_gen.yamlio.tree import dig

ALLOCATION = "serviceAllocation"
_NAME_LABEL = "kubernetes.io/metadata.name"  # every Namespace has it


def narrowed_pools(pool_diff: PoolDiff) -> list[Key]:
    """The new pools that admit fewer Services to addresses that are live."""
    narrowed = set()
    for _, old, new in pool_diff.staying:
        if old and new and new not in narrowed:
            before, after = pool_diff.old[old], pool_diff.new[new]
            if before.spec.get(ALLOCATION) != after.spec.get(ALLOCATION) and _admitted(before) - _admitted(after):
                narrowed.add(new)
    return sorted(narrowed)


def _admitted(pool: Item) -> LabelSet:
    """The Services that a pool admits: those in a named or selected namespace that also match a Service selector."""
    allocation = pool.spec.get(ALLOCATION)
    if not isinstance(allocation, dict):
        return ALL
    names = allocation.get("namespaces") or []
    selectors = allocation.get("namespaceSelectors")
    if isinstance(names, list):
        namespaces = label_set([(Condition(NAMESPACE + _NAME_LABEL, frozenset(map(str, names)), negated=False),)])
    else:
        namespaces = unknown(NAMESPACE, names)
    if selectors or not names:
        namespaces |= selected(NAMESPACE, selectors)
    return namespaces & selected(SERVICE, dig(allocation, "serviceSelectors"))
