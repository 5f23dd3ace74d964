"""What the engines delete when a cluster goes from one commit to the next.

An engine reads every protection from the live object. So only the old commit's protections count: one that comes in
the same commit as the removal is never applied.
"""

from collections.abc import Iterator
from typing import NamedTuple

from gitops_gen.audit.argocd_install import has_option
from gitops_gen.audit.engines import ARGOCD, FLUX
from gitops_gen.audit.inventory import Inventory
from gitops_gen.kube.crds import CRD_KIND
from gitops_gen.repository.flux import sources
from gitops_gen.repository.flux.kustomizations import folder_of
from gitops_gen.repository.model import (
    APPLICATION,
    APPLICATION_SET,
    HELM_RELEASE,
    KUSTOMIZATION,
    AppliedObject,
    Owner,
    Ref,
    list_at,
    map_at,
    text_at,
)
from gitops_gen.targets.common.ownership import HELM_RESOURCE_POLICY
from gitops_gen.yamlio.tree import dig

_Identity = tuple[str, str, Ref]  # the destination, the API group, and the object


class Deletion(NamedTuple):
    owner: Owner  # as it is in the old commit
    applied: AppliedObject
    moved_to: Owner | None  # the object's owner in the new commit, which may apply it too late


class InventoryChange:
    def __init__(self, before: Inventory, after: Inventory) -> None:
        self.before = before
        self.after = after
        self.new_owners: dict[_Identity, list[Owner]] = {}
        for owner, applied in after.cluster.objects():
            # Helm forgets what it installs from a crds folder, so a template that moves there is deleted.
            if owner.parent and not (owner.kind == HELM_RELEASE and is_in_crds_folder(applied)):
                self.new_owners.setdefault(_identity(owner, applied), []).append(owner)

    def owners_in_both_commits(self) -> Iterator[tuple[Owner, Owner]]:
        """The old and new form of each owner in both commits, unless it no longer builds and so deletes nothing."""
        for old in self.before.cluster.declared_owners:
            new = self.after.owners.get((old.location, old.ref))
            if new and not new.failure and new.destination == old.destination:
                yield old, new

    def may_prune(self, old: Owner, new: Owner) -> bool:
        return new.prunes or (old.prunes and self._may_apply_with_old_settings(old))

    def _may_apply_with_old_settings(self, old: Owner) -> bool:
        """Whether the owner can apply the new files before its parent updates it. It cannot if its path has gone."""
        folder = folder_of(old.spec)
        return self.after.files.is_folder(folder) or not self.before.files.is_folder(folder)

    def pruned(self, old: Owner, new: Owner) -> Iterator[Deletion]:
        if not self.may_prune(old, new):
            return
        for applied in old.objects:
            is_dropped = applied.name and new not in self.new_owners.get(_identity(old, applied), [])
            if is_dropped and not self._survives_pruning(old, applied):
                yield from self._unless_taken_over(old, applied, old)

    def deleted_with(self, owner: Owner, pruner: Owner) -> Iterator[Deletion]:
        """The objects that are deleted with `owner`, when `pruner` deletes it or one of its parents."""
        if not deletes_its_objects(owner):
            return
        for applied in owner.objects:
            if applied.name and not _survives_its_owner(owner, applied):
                yield from self._unless_taken_over(owner, applied, pruner)

    def owner_declared_by(self, deletion: Deletion) -> Owner | None:
        applied = deletion.applied
        return self.before.owners.get((deletion.owner.destination, applied.ref)) if applied.is_owner else None

    def _survives_pruning(self, owner: Owner, applied: AppliedObject) -> bool:
        if owner.kind != APPLICATION:
            return is_kept(owner, applied)
        if has_option(owner, "Prune=false", applied) or has_option(owner, "Prune=confirm", applied):
            return True
        return applied.kind == CRD_KIND and not self._is_tracked(owner, applied)

    def _is_tracked(self, application: Owner, crd: AppliedObject) -> bool:
        """Whether the CRD has the Application's tracking id, without which it is not pruned. Argo CD adds none."""
        name = application.ref.name
        if label := self.before.argocd.tracking_label:
            return text_at(crd.data, "metadata", "labels", label) == name
        return crd.annotation(ARGOCD.tracking_annotation).startswith(f"{name}:")

    def _unless_taken_over(self, owner: Owner, applied: AppliedObject, pruner: Owner) -> Iterator[Deletion]:
        """Yield the deletion, unless another owner applies the object first. Only a Kustomization then spares it."""
        successors = self.new_owners.get(_identity(owner, applied), [])
        earlier = self.applied_before(pruner) if successors and owner.kind == KUSTOMIZATION else set()
        if not any(other.ref in earlier and other.ref != owner.ref for other in successors):
            yield Deletion(owner, applied, successors[0] if successors else None)

    def applied_before(self, pruner: Owner) -> set[Ref]:
        """The Kustomizations that have applied the new commit by the time that `pruner` prunes."""
        owners = self.before.owners if self._may_apply_with_old_settings(pruner) else self.after.owners
        found = [owners.get((pruner.location, pruner.ref), pruner)]
        for owner in found:  # the list grows during the loop
            for entry in list_at(owner.spec, "dependsOn"):
                ref = sources.reference(entry, owner.ref.namespace, owner.kind)
                dependency = owners.get((owner.location, ref))
                # Flux compares revisions only within one source.
                if dependency and dependency not in found and sources.source_of(dependency) == sources.source_of(owner):
                    found.append(dependency)
        return {owner.ref for owner in found}


def _identity(owner: Owner, applied: AppliedObject) -> _Identity:
    ref = applied.ref._replace(namespace="") if applied.kind == CRD_KIND else applied.ref
    return owner.destination, applied.group, ref


def deletes_its_objects(owner: Owner) -> bool:
    """Whether deleting the owner also deletes its objects."""
    if owner.kind == APPLICATION_SET:
        return True
    if owner.kind == APPLICATION:
        return _has_finalizer(owner)
    if owner.spec.get("suspend") is True:
        return False
    policy = text_at(owner.spec, "deletionPolicy") or "MirrorPrune"
    return owner.prunes if policy == "MirrorPrune" else policy != "Orphan"


def _has_finalizer(application: Owner) -> bool:
    assert application.parent and application.declaration
    finalizers = list_at(application.declaration.data, "metadata", "finalizers")
    if application.parent.kind == APPLICATION_SET and not finalizers:
        return dig(application.parent.spec, "syncPolicy", "preserveResourcesOnDeletion") is not True
    return any(str(finalizer).startswith(ARGOCD.deleting_finalizer) for finalizer in finalizers)


def _survives_its_owner(owner: Owner, applied: AppliedObject) -> bool:
    if owner.kind != APPLICATION:
        return is_kept(owner, applied)
    is_protected = has_option(owner, "Delete=false", applied) or has_option(owner, "Delete=confirm", applied)
    return is_protected or applied.kind == CRD_KIND or applied.annotation(HELM_RESOURCE_POLICY) == "keep"


def is_kept(owner: Owner, applied: AppliedObject) -> bool:
    """Whether a Kustomization or a HelmRelease never deletes this object."""
    if owner.kind == HELM_RELEASE:
        is_released = not applied.annotation("helm.sh/hook") and not is_in_crds_folder(applied)
        return not is_released or labels_and_annotations(owner, applied).get(HELM_RESOURCE_POLICY) == "keep"
    live = labels_and_annotations(owner, applied)
    return any(str(live.get(key)).lower() == value for key, value in FLUX.kept_by)


def labels_and_annotations(owner: Owner, applied: AppliedObject | None = None) -> dict[str, object]:
    """The labels and annotations that the live object has."""
    live: dict[str, object] = {}
    for metadata in (map_at(applied.data, "metadata") if applied else {}, map_at(owner.spec, "commonMetadata")):
        live |= map_at(metadata, "labels") | map_at(metadata, "annotations")
    return live


def is_in_crds_folder(applied: AppliedObject) -> bool:
    """Whether the object is from a chart's crds folder, and not from the templates of a subchart named `crds`."""
    folders = applied.file.split("/")[:-1]
    return "crds" in folders and "templates" not in folders
