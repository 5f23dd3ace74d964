"""Find out who manages a live object: Helm, Flux or Argo CD, and whether that is the site's own output."""

from collections.abc import Iterable, Iterator

from gitops_gen.adopt.desired import DesiredState, key_of
from gitops_gen.adopt.live import LiveState
from gitops_gen.adopt.workloads import NAME_LABEL
from gitops_gen.kube.resource import Resource
from gitops_gen.metallb.layers import NAME
from gitops_gen.targets import all_targets
from gitops_gen.targets.common.ownership import LiveOwner, helm_owner
from gitops_gen.yamlio.tree import dig


def owners(resource: Resource) -> Iterator[LiveOwner]:
    """The owners that the object's labels and annotations name. Any engine may be a previous owner."""
    for target in all_targets():
        yield from target.ownership.read_owners(resource)


def owners_of_all(resources: Iterable[Resource]) -> list[LiveOwner]:
    """The owners of any of the objects, sorted and without repeats."""
    found: set[LiveOwner] = set()
    for resource in resources:
        found.update(owners(resource))
    return sorted(found)


def find_owner_object(owner: LiveOwner, live: LiveState) -> Resource | None:
    """The owner's Kustomization, HelmRelease or Application. Argo CD may run on another cluster, out of sight."""
    for resource in live.gitops_objects:
        if resource.kind == owner.kind and resource.name == owner.name and owner.namespace in ("", resource.namespace):
            return resource
    return None


def is_reconciling(owner_object: Resource) -> bool:
    """Whether the Kustomization, HelmRelease or Application would revert what `adopt` changes."""
    if owner_object.kind != "Application":
        return not dig(owner_object.data, "spec", "suspend")
    automated = dig(owner_object.data, "spec", "syncPolicy", "automated")
    return automated is not None and automated.get("enabled") is not False


def is_site_owner(owner: LiveOwner, resource: Resource, desired: DesiredState) -> bool:
    """Whether the site's output deploys this object through this owner.

    The owner's name is not enough, because a previous owner may have the same name as one of the site's.
    """
    if key_of(resource) in desired.config_objects:
        return _is_among(owner, desired.owners["config"])
    if not _is_among(owner, desired.owners["release"]):
        return False
    if owner.kind == "Application":
        return resource.labels.get(NAME_LABEL) in (desired.chart_name, "frr-k8s")
    if owner.kind == "Kustomization":
        # The release layer holds only the HelmRelease and its source.
        is_flux_object = resource.group.endswith("fluxcd.io")
        return is_flux_object and resource.name == NAME and resource.namespace == desired.namespace
    # A Helm release of the site's name may still be the previous one, so only a HelmRelease counts.
    return owner.kind == "HelmRelease" and owner.namespace == desired.namespace


def previous_owners(live: LiveState, desired: DesiredState) -> list[LiveOwner]:
    """The owners from which the user has yet to remove MetalLB's objects."""
    found = set()
    for resource in (*live.workloads, *live.config_objects):
        for owner in owners(resource):
            if not is_site_owner(owner, resource, desired):
                found.add(owner)
    found.update(owner for owner in owners_of_all(live.crds) if owner.kind == "release")

    # The site upgrades these releases in place.
    found.discard(helm_owner(desired.release.name, desired.namespace))
    found.difference_update(owner for owner in desired.owners["crds"] if owner.kind == "release")
    return sorted(found)


def _is_among(owner: LiveOwner, others: Iterable[LiveOwner]) -> bool:
    return any((owner.kind, owner.name) == (other.kind, other.name) for other in others)
