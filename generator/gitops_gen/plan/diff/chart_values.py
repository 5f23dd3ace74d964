"""The changes to MetalLB's chart values that may stop its pods from running, or from serving what they serve now."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from gitops_gen.diagnostics.wording import listing
from gitops_gen.kube.label_sets import ALL, LabelSet
from gitops_gen.kube.metadata import EXCLUDE_LABEL
from gitops_gen.kube.variables import has_variables
from gitops_gen.metallb.helm_values import images
from gitops_gen.metallb.helm_values.images import value_at
from gitops_gen.plan.base.state import State
from gitops_gen.plan.reachability.losses import Reachability
from gitops_gen.plan.reachability.placement import (
    announcing_nodes,
    by_affinity,
    by_node_selector,
    lost_tolerations,
    not_excluded,
)
from gitops_gen.versions import version_in_tag

IGNORE_EXCLUSION = "speaker.ignoreExcludeLB"
_CONTROLLER = "controller"
_SPEAKER = "speaker"
_FRR_K8S = "frr-k8s.frrk8s"
_TITLES = {_CONTROLLER: "the controller", _SPEAKER: "the speaker", _FRR_K8S: "frr-k8s"}

_ANY_CHANGE = object()
_RENAMED = "the workloads are replaced or, as their selector is immutable, the upgrade fails"
_REPLACED = "every workload is replaced at once"
_NO_ROLES = "the pods lose their permissions"
_OTHER_FRR_K8S = "another frr-k8s must take over every BGP session"


class _RiskyValue(NamedTuple):
    default: Any  # the chart's
    harmful: Any  # the new value that does harm
    effect: str


_VALUES = {
    "loadBalancerClass": _RiskyValue("", _ANY_CHANGE, "MetalLB stops serving the Services of the old class"),
    "nameOverride": _RiskyValue("", _ANY_CHANGE, _RENAMED),
    "fullnameOverride": _RiskyValue("", _ANY_CHANGE, _REPLACED),
    "rbac.create": _RiskyValue(True, False, _NO_ROLES),
    "controller.enabled": _RiskyValue(True, False, "no Service gets an address"),
    "controller.webhookMode": _RiskyValue("enabled", "onlywebhook", "no Service gets an address"),
    "speaker.enabled": _RiskyValue(True, False, "nothing is announced"),
    "speaker.excludeInterfaces.enabled": _RiskyValue(
        True, True, "nothing is announced on bridges and other virtual interfaces"
    ),
    "networkpolicies.enabled": _RiskyValue(
        False, True, "a network policy may cut the controller off from the API server"
    ),
}
_VALUES_OF_FRR_K8S = {
    "frr-k8s.nameOverride": _RiskyValue("", _ANY_CHANGE, _RENAMED),
    "frr-k8s.fullnameOverride": _RiskyValue("", _ANY_CHANGE, _REPLACED),
    "frr-k8s.rbac.create": _RiskyValue(True, False, _NO_ROLES),
}
_VALUES_OF_BACKEND = {
    "frrk8s.external": _RiskyValue(False, _ANY_CHANGE, _OTHER_FRR_K8S),
}
# Values of a workload that are harmless to remove, and unproven when they are set or changed.
_POD_VALUES = {
    "runtimeClassName": "its pods start only where that RuntimeClass exists",
    "priorityClassName": "its pods are created only if that PriorityClass exists",
    "command": "its pods may not start",
    "securityContext": "its pods may not start",
}
# The sections and booleans that the checks read. Elsewhere, a variable is compared by its text.
_CHECKED_AS_A_WHOLE = (
    *("rbac", "rbac.create", "networkpolicies", "networkpolicies.enabled", "frrk8s", "frr-k8s"),
    *("controller.webhookMode", "speaker.excludeInterfaces", "speaker.excludeInterfaces.enabled"),
)
_CHECKED_IN_A_WORKLOAD = (
    *("enabled", "tolerateMaster", "image", "serviceAccount", "serviceAccount.create"),
    *("affinity", "affinity.nodeAffinity", "affinity.podAffinity", "affinity.podAntiAffinity"),
)
_CLASSES = ("runtimeClassName", "priorityClassName")
_BUILT_IN_PRIORITIES = ("system-node-critical", "system-cluster-critical")


class Disruption(NamedTuple):
    path: str  # of the value
    new_value: Any
    message: str
    hint: str = ""


def disruptions(reachability: Reachability) -> list[Disruption]:
    old, new = reachability.old, reachability.new
    if old.values == new.values and old.settings.version == new.settings.version:
        return []
    found = [*_risky_values(old, new), *_changed_images(old, new), *_unmirrored_images(old, new)]
    for workload in _workloads(old):
        if workload in _workloads(new):
            found += _placement(reachability, workload)
            found += _tolerations(old, new, workload)
            found += _pod_settings(old, new, workload)

    hidden = list(_hidden_by_variables(old, new))
    # The checks above took such a section for an empty one, so what they found in it is only a guess.
    inside_hidden = tuple(f"{disruption.path}." for disruption in hidden)
    return hidden + [disruption for disruption in found if not f"{disruption.path}.".startswith(inside_hidden)]


def _hidden_by_variables(old: State, new: State) -> Iterator[Disruption]:
    """Report each checked section or boolean that changes, and is a `${VAR}` on either side."""
    paths = list(_CHECKED_AS_A_WHOLE)
    for workload in dict.fromkeys(_workloads(old) + _workloads(new)):
        paths += [workload, *(f"{workload}.{path}" for path in _CHECKED_IN_A_WORKLOAD)]
    for path in paths:
        before = value_at(old.values, path)
        after = value_at(new.values, path)
        if before != after and (_is_variable(before) or _is_variable(after)):
            yield _value_disruption(path, after, "MetalLB's pods may stop running: a variable hides the effect")


def _is_variable(value: Any) -> bool:
    return isinstance(value, str) and has_variables(value)


def _value_disruption(path: str, new_value: Any, effect: str, hint: str = "") -> Disruption:
    return Disruption(path, new_value, f"the chart value `{path}` changes, so {effect}", hint)


def _workloads(state: State) -> list[str]:
    """The workloads that are enabled, each as the path of its section in the chart values."""
    workloads = [name for name in (_CONTROLLER, _SPEAKER) if value_at(state.values, f"{name}.enabled") is not False]
    if images.runs_frr_k8s(state.values, state.settings.backend):
        workloads.append(_FRR_K8S)
    return workloads


def _section(state: State, workload: str) -> Mapping[str, Any]:
    section = value_at(state.values, workload)
    return section if isinstance(section, dict) else {}


def _risky_values(old: State, new: State) -> Iterator[Disruption]:
    risky = dict(_VALUES)
    if old.settings.backend == new.settings.backend == "frr-k8s":
        risky |= _VALUES_OF_BACKEND
        if _FRR_K8S in _workloads(old) and _FRR_K8S in _workloads(new):
            risky |= _VALUES_OF_FRR_K8S
        elif _FRR_K8S not in _workloads(old) + _workloads(new):
            risky["frrk8s.namespace"] = _RiskyValue("", _ANY_CHANGE, _OTHER_FRR_K8S)
    for path, (default, harmful, effect) in risky.items():
        before = _or_default(value_at(old.values, path), default)
        after = _or_default(value_at(new.values, path), default)
        if before != after and harmful in (_ANY_CHANGE, after):
            yield _value_disruption(path, after, effect)


def _or_default(value: Any, default: Any) -> Any:
    return default if value is None else value


def _placement(reachability: Reachability, workload: str) -> Iterator[Disruption]:
    old, new = reachability.old, reachability.new
    before, after = _section(old, workload), _section(new, workload)
    rules: dict[str, Callable[[Mapping[str, Any]], LabelSet]] = {
        "nodeSelector": by_node_selector,
        "affinity": by_affinity,
    }
    running = by_node_selector(before) & by_affinity(before)
    for field, allowed_by in rules.items():
        if where := _affected_nodes(reachability, workload, running - allowed_by(after)):
            yield _value_disruption(
                f"{workload}.{field}", after.get(field), f"{_TITLES[workload]} may stop running on {where}"
            )

    newly_excluded = not_excluded(old) - not_excluded(new)
    where = _affected_nodes(reachability, workload, newly_excluded) if workload == _SPEAKER else ""
    if where:
        message = f"speakers start to obey the label `{EXCLUDE_LABEL}`, so nothing may be announced from {where}"
        yield Disruption(IGNORE_EXCLUSION, False, message)


def _tolerations(old: State, new: State, workload: str) -> Iterator[Disruption]:
    before, after = _section(old, workload), _section(new, workload)
    lost = lost_tolerations(before, after, is_daemon=workload != _CONTROLLER)
    if workload == _FRR_K8S:
        # frr-k8s is needed only where a speaker runs.
        unneeded = lost_tolerations(before, _section(new, _SPEAKER), is_daemon=True)
        lost = [toleration for toleration in lost if toleration not in unneeded]
    if lost:
        field = "tolerations" if before.get("tolerations") != after.get("tolerations") else "tolerateMaster"
        effect = f"{_TITLES[workload]} no longer runs on nodes with the taints that it tolerated"
        yield _value_disruption(f"{workload}.{field}", after.get(field), effect)


def _affected_nodes(reachability: Reachability, workload: str, leaving: LabelSet) -> str:
    """In words, the nodes among `leaving` that need the workload. Empty if there are none."""
    if not leaving:
        return ""
    nodes = reachability.nodes
    if workload == _CONTROLLER:
        # The controller needs only one node.
        after = _section(reachability.new, workload)
        is_placed = nodes.are_listed and by_affinity(after) == ALL and nodes.any_in(by_node_selector(after))
        return "" if is_placed else "any node"
    leaving &= reachability.nodes_with_a_path
    if workload == _FRR_K8S:
        leaving &= announcing_nodes(reachability.new)
    if not nodes.any_in(leaving):
        return ""
    return listing(nodes.names_in(leaving), most=4) or "some nodes"


def _pod_settings(old: State, new: State, workload: str) -> Iterator[Disruption]:
    before, after = _section(old, workload), _section(new, workload)
    for field, effect in _POD_VALUES.items():
        accepted = [before.get(field), *_BUILT_IN_PRIORITIES]
        if field in _CLASSES:
            # A class that another workload uses exists. frr-k8s follows the speaker, whose change is reported.
            accepted += [_section(old, other).get(field) for other in _workloads(old)]
            if workload == _FRR_K8S:
                accepted.append(_section(new, _SPEAKER).get(field))
        if after.get(field) and after[field] not in accepted:
            yield _value_disruption(f"{workload}.{field}", after[field], effect)
    if value_at(after, "serviceAccount.create") is False:
        account = value_at(after, "serviceAccount.name")
        if value_at(before, "serviceAccount.create") is not False or value_at(before, "serviceAccount.name") != account:
            effect = f"{_TITLES[workload]} runs only if that ServiceAccount exists without the chart"
            yield _value_disruption(f"{workload}.serviceAccount", account, effect)


def _changed_images(old: State, new: State) -> Iterator[Disruption]:
    """One disruption for all changes to the images that run on both sides, as a move to a mirror changes several."""
    changed: dict[str, Any] = {}
    for image in _images_of(new):
        if image in _images_of(old):
            changed |= _image_changes(old, new, image)
    for path in ("imagePullSecrets", "frr-k8s.imagePullSecrets"):
        kept = value_at(new.values, path) or []
        if any(secret not in kept for secret in value_at(old.values, path) or []):
            changed[path] = kept
    if changed:
        message = (
            f"{listing(changed, most=4)} would change, and nothing shows that the nodes can pull and run the result"
        )
        hint = "keep them as they were, or check that every node can pull the new images"
        yield Disruption(min(changed), changed, message, hint)


def _image_changes(old: State, new: State, image: str) -> dict[str, Any]:
    changed = {}
    repository = images.repository_of(new.values, image)
    if repository != images.repository_of(old.values, image):
        changed[f"{image}.repository"] = repository
    tag = value_at(new.values, f"{image}.tag")
    # A rule already checks that a tag which names a MetalLB release names the site's.
    follows_version = image in (images.CONTROLLER_IMAGE, images.SPEAKER_IMAGE) and version_in_tag(str(tag))
    if tag and tag != value_at(old.values, f"{image}.tag") and not follows_version:
        changed[f"{image}.tag"] = tag
    policy = f"{image}.pullPolicy"
    if value_at(new.values, policy) == "Never" and value_at(old.values, policy) != "Never":
        changed[policy] = "Never"
    return changed


def _unmirrored_images(old: State, new: State) -> Iterator[Disruption]:
    """Report new images from another registry: a site whose images are mirrored may be unable to reach any other."""
    old_references = _references(old)
    if images.repository_of(old.values, images.SPEAKER_IMAGE) == images.UPSTREAM_REPOSITORIES[images.SPEAKER_IMAGE]:
        return
    reachable = set(map(images.registry_of, old_references.values()))
    unproven = {
        path: reference
        for path, reference in _references(new).items()
        if path not in old_references and images.registry_of(reference) not in reachable
    }
    if unproven:
        message = f"MetalLB's images are mirrored, but the nodes would also pull {listing(unproven.values())}"
        hint = f"mirror them too, and set `metallb.imageRegistry` or the chart values {listing(unproven)}"
        yield Disruption(min(unproven), unproven, message, hint)


def _images_of(state: State) -> list[str]:
    return images.images_in_use(state.values, state.settings.version, state.settings.backend)


def _references(state: State) -> dict[str, str]:
    """Each image that runs, keyed by the path of the chart value that sets it."""
    references = {f"{image}.repository": images.repository_of(state.values, image) for image in _images_of(state)}
    return references | images.extra_container_images(state.values)
