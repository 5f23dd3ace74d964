"""The nodes on which MetalLB's pods run, by its chart's values, and those whose speaker announces."""

from collections.abc import Mapping
from typing import Any

from gitops_gen.kube.label_sets import ALL, NONE, LabelSet, union
from gitops_gen.kube.metadata import EXCLUDE_LABEL, HOSTNAME_LABEL
from gitops_gen.plan.base.state import State
from gitops_gen.plan.reachability.scope import NODE, selected, unknown
from gitops_gen.yamlio.tree import dig

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def announcing_nodes(state: State) -> LabelSet:
    return speaker_nodes(state) & not_excluded(state)


def speaker_nodes(state: State) -> LabelSet:
    speaker = dig(state.values, "speaker") or {}
    if not isinstance(speaker, dict):  # a variable stands for the whole section
        return unknown(NODE, speaker)
    if speaker.get("enabled") is False:
        return NONE
    return by_node_selector(speaker) & by_affinity(speaker)


def not_excluded(state: State) -> LabelSet:
    """The nodes that the exclusion label does not silence. Speakers obey it from 0.14, unless told to ignore it."""
    if state.settings.version < (0, 14) or dig(state.values, "speaker", "ignoreExcludeLB") is True:
        return ALL
    return selected(NODE, [{"matchExpressions": [{"key": EXCLUDE_LABEL, "operator": "DoesNotExist"}]}])


def by_node_selector(pod: Mapping[str, Any]) -> LabelSet:
    """The nodes that a workload's `nodeSelector` allows. `pod` is the workload's section of the chart values."""
    written = pod.get("nodeSelector") or {}
    if not isinstance(written, dict):
        return unknown(NODE, written)
    labels = {key: str(value) for key, value in written.items() if value is not None}
    if labels.get("kubernetes.io/os") == "linux":
        del labels["kubernetes.io/os"]  # the charts always ask for it
    return selected(NODE, [{"matchLabels": labels}])


def by_affinity(pod: Mapping[str, Any]) -> LabelSet:
    """The nodes that a workload's required affinity allows. Preferred affinity keeps a pod off no node."""
    terms = dig(pod, "affinity", "nodeAffinity", _REQUIRED, "nodeSelectorTerms")
    nodes = union(map(_by_term, terms)) if isinstance(terms, list) else ALL
    for kind in ("podAffinity", "podAntiAffinity"):
        rules = dig(pod, "affinity", kind, _REQUIRED) or []
        if not isinstance(rules, list):
            rules = [rules]
        for rule in rules:
            nodes &= unknown(NODE, {kind: rule})
    return nodes


def _by_term(term: Any) -> LabelSet:
    expressions = dig(term, "matchExpressions") or []
    fields = dig(term, "matchFields") or []
    if not (isinstance(expressions, list) and isinstance(fields, list)):
        return unknown(NODE, term)
    if not all(map(_is_expression, expressions + fields)):
        return unknown(NODE, term)
    # The only field that a term may name is the node's name. A term with no requirement matches no node.
    requirements = expressions + [{**field, "key": HOSTNAME_LABEL} for field in fields]
    return selected(NODE, [{"matchExpressions": requirements}]) if requirements else NONE


def _is_expression(written: Any) -> bool:
    values = dig(written, "values") or []
    has_key_and_operator = isinstance(dig(written, "key"), str) and isinstance(dig(written, "operator"), str)
    return has_key_and_operator and isinstance(values, list) and all(isinstance(value, str) for value in values)


def lost_tolerations(before: Mapping[str, Any], after: Mapping[str, Any], is_daemon: bool) -> list[Any]:
    """The old tolerations that no new one covers."""
    remaining = _tolerations(after, is_daemon)
    lost = []
    for old in _tolerations(before, is_daemon):
        if not any(_covers(new, old) for new in remaining):
            lost.append(old)
    return lost


def _tolerations(pod: Mapping[str, Any], is_daemon: bool) -> list[Any]:
    written = pod.get("tolerations") or []
    tolerations = list(written) if isinstance(written, list) else [{"key": str(written)}]
    if is_daemon and pod.get("tolerateMaster") is not False:
        for role in ("master", "control-plane"):
            tolerations.append({"key": f"node-role.kubernetes.io/{role}", "operator": "Exists", "effect": "NoSchedule"})
    return tolerations


def _covers(new: Any, old: Any) -> bool:
    """Whether `new` tolerates every taint that `old` does. An empty key or effect matches all."""
    if any(dig(new, field) and dig(new, field) != dig(old, field) for field in ("key", "effect")):
        return False
    if dig(new, "operator") == "Exists":
        return True
    return dig(old, "operator") != "Exists" and (dig(new, "value") or "") == (dig(old, "value") or "")
