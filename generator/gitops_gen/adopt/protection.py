"""The annotations that stop a previous owner from deleting an object once its manifest is gone."""

from collections.abc import Iterable
from typing import NamedTuple

from gitops_gen.adopt.desired import DesiredState, key_of
from gitops_gen.adopt.live import LiveState
from gitops_gen.adopt.ownership import find_owner_object, is_site_owner, owners, owners_of_all
from gitops_gen.adopt.workloads import annotations
from gitops_gen.kube.resource import Resource
from gitops_gen.targets.common.ownership import ARGOCD_SYNC_OPTIONS, HELM_RESOURCE_POLICY, RETAINED, LiveOwner

# Lists the annotations that `adopt` added, so that it never removes one that the user set.
_ADDED_BY_ADOPT = "gitops-gen/protected-by"

Annotations = dict[str, str | None]  # None removes the annotation


class AnnotationChange(NamedTuple):
    resource: Resource
    annotations: Annotations


def protection_changes(live: LiveState, desired: DesiredState) -> list[AnnotationChange]:
    """CRDs and the Namespace are protected for good. Other objects are protected only until the site owns them."""
    changes = []
    for resource in (*live.crds, *live.namespace):
        changes.append(AnnotationChange(resource, _missing_annotations(resource, RETAINED)))

    config = {key_of(resource): resource for resource in (*live.config_objects, *live.password_secrets)}
    installation = {key_of(resource): resource for resource in _installation(live)}
    for key, resource in (installation | config).items():
        pruning_owners = list(owners(resource))
        if key not in config:
            # Helm must stay free to delete the chart's own objects when an upgrade drops them.
            pruning_owners = [owner for owner in pruning_owners if owner.protection != HELM_RESOURCE_POLICY]
        changes.append(AnnotationChange(resource, _temporary_protection(resource, pruning_owners, desired)))
    return [change for change in changes if change.annotations]


def _installation(live: LiveState) -> list[Resource]:
    """The objects that run MetalLB, and any HelmRelease that installs them, as pruning it would uninstall them."""
    resources = [*live.workloads, *live.frr_k8s, *live.supporting_objects]
    helm_releases = [owner for owner in owners_of_all(resources) if owner.kind == "HelmRelease"]
    for owner in helm_releases:
        if helm_release := find_owner_object(owner, live):
            resources.append(helm_release)
    return resources


def _temporary_protection(resource: Resource, pruning_owners: list[LiveOwner], desired: DesiredState) -> Annotations:
    """Protect the object from previous owners, but let the site prune it. Each engine has its own annotation."""
    for_previous_owners = set()
    for_site = set()
    for owner in pruning_owners:
        if is_site_owner(owner, resource, desired):
            for_site.add(owner.protection)
        else:
            for_previous_owners.add(owner.protection)

    added_earlier = set(annotations(resource).get(_ADDED_BY_ADOPT, "").split())
    to_remove = (added_earlier & for_site) - for_previous_owners
    to_add = _missing_annotations(resource, sorted(for_previous_owners))
    if not to_add and not to_remove:
        return {}

    removals = {name: _unprotected_value(resource, name) for name in sorted(to_remove)}
    added_now = (added_earlier - to_remove) | set(to_add)
    return {**to_add, **removals, _ADDED_BY_ADOPT: " ".join(sorted(added_now)) or None}


def _missing_annotations(resource: Resource, names: Iterable[str]) -> Annotations:
    missing: Annotations = {}
    for name in names:
        value = _protected_sync_options(resource) if name == ARGOCD_SYNC_OPTIONS else RETAINED[name]
        if annotations(resource).get(name) != value:
            missing[name] = value
    return missing


def _protected_sync_options(resource: Resource) -> str:
    """Argo CD's annotation is a list, and the options that have nothing to do with deletion must stay in it."""
    protecting = RETAINED[ARGOCD_SYNC_OPTIONS].split(",")
    kept = []
    for option in _sync_options(resource):
        if option in protecting or not option.startswith(("Prune=", "Delete=")):
            kept.append(option)
    without_repeats = dict.fromkeys([*kept, *protecting])
    return ",".join(without_repeats)


def _unprotected_value(resource: Resource, name: str) -> str | None:
    if name != ARGOCD_SYNC_OPTIONS:
        return None
    kept = [option for option in _sync_options(resource) if option != "Prune=false"]
    return ",".join(kept) or None


def _sync_options(resource: Resource) -> list[str]:
    options = annotations(resource).get(ARGOCD_SYNC_OPTIONS, "").split(",")
    return [option.strip() for option in options if option.strip()]
