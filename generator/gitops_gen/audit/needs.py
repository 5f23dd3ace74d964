"""What the API server asks of any object, whichever engine applies it: its CRD and its Namespace."""

from gitops_gen.audit import owner_errors
from gitops_gen.audit.graph import Step, fail, require
from gitops_gen.audit.inventory import Inventory, crd_ref
from gitops_gen.repository.model import AppliedObject, text_at


def require_crds(step: Step, objects: list[AppliedObject], inventory: Inventory) -> None:
    destination = step.owner.destination
    first_of_kind = {(applied.group, applied.kind): applied for applied in reversed(objects)}
    for applied in first_of_kind.values():
        if prerequisite := inventory.crd_of(applied, destination):
            require(step, "crd", prerequisite, applied, ("kind",))


def require_served_versions(step: Step, objects: list[AppliedObject], inventory: Inventory) -> None:
    """Fail on an API version that the CRD does not serve, if only the repository's own files can bring that CRD."""
    first_of_version = {(applied.kind, text_at(applied.data, "apiVersion")): applied for applied in reversed(objects)}
    for (kind, api_version), applied in first_of_version.items():
        crd = crd_ref(applied.group, kind)
        served = inventory.served_versions.get(crd)
        if not served or api_version.partition("/")[2] in served:
            continue
        prerequisite = inventory.crd_of(applied, step.owner.destination)
        if (
            prerequisite
            and not prerequisite.unseen_providers
            and not inventory.charts_with(step.owner.destination, crd)
        ):
            fail(step, owner_errors.version_not_served(step.owner, applied, served))


def require_namespaces(step: Step, objects: list[AppliedObject], inventory: Inventory) -> None:
    namespaced = [applied for applied in objects if inventory.is_namespaced(applied)]
    first_in_namespace = {applied.namespace: applied for applied in reversed(namespaced)}
    for name, applied in first_in_namespace.items():
        if prerequisite := inventory.namespace(name, step.owner.destination):
            require(step, "namespace", prerequisite, applied, ("metadata", "namespace"))
    unset = [applied for applied in namespaced if owner_errors.lacks_namespace(applied)]
    if unset:
        fail(step, owner_errors.namespace_unset(step.owner, unset))
