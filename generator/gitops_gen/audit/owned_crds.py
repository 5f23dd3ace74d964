"""The CRDs that a Kustomization or a HelmRelease owns through a remote chart, or another part that cannot be read."""

from collections.abc import Iterator
from typing import NamedTuple

from gitops_gen.audit.charts import ChartCrds
from gitops_gen.audit.deletions import is_in_crds_folder, labels_and_annotations
from gitops_gen.audit.engines import FLUX
from gitops_gen.audit.inventory import Inventory, crd_ref, defined_by
from gitops_gen.audit.unseen import UnreadPart
from gitops_gen.kube.crds import CRD_KIND
from gitops_gen.repository.model import HELM_RELEASE, KUSTOMIZATION, Owner, Ref
from gitops_gen.targets.common.ownership import HELM_RESOURCE_POLICY


class OwnedCrds(NamedTuple):
    owner: Owner
    name: str  # the API group, or the name of the unread part that holds the CRDs
    kinds: frozenset[Ref] = frozenset()  # a kind is empty where it stands for the whole group
    is_certain: bool = True
    keep_setting: str = ""  # the chart's value that keeps them


def in_charts(release: Owner, inventory: Inventory) -> Iterator[OwnedCrds]:
    """The CRDs of a well-known chart that Helm deletes with the release."""
    if release.kind != HELM_RELEASE or _annotates_with_keep(release):
        return
    for crds in _templated(release, inventory):
        if not crds.kept:
            is_certain = crds.installed is True and crds.kept is False
            yield OwnedCrds(release, crds.group, _kinds_of(crds), is_certain, crds.keep_setting)


def templated_kinds(release: Owner, inventory: Inventory) -> set[Ref]:
    """The kinds whose CRDs the release may have among its templates, with or without `keep`."""
    crds = [applied for applied in release.objects if applied.kind == CRD_KIND]
    kinds = {defined_by(crd) for crd in crds if not is_in_crds_folder(crd)}
    return kinds.union(*map(_kinds_of, _templated(release, inventory)))


def _templated(release: Owner, inventory: Inventory) -> Iterator[ChartCrds]:
    for chart in release.releases:
        for crds in inventory.charts.crds_of(chart):
            if crds.origin == "templates" and crds.installed is not False:
                yield crds


def _kinds_of(crds: ChartCrds) -> frozenset[Ref]:
    return frozenset(crd_ref(crds.group, kind) for kind in crds.kinds or [""])


def _annotates_with_keep(release: Owner) -> bool:
    is_patched = HELM_RESOURCE_POLICY in repr(release.spec.get("postRenderers"))
    return is_patched or labels_and_annotations(release).get(HELM_RESOURCE_POLICY) == "keep"


def unread_parts_of(owner: Owner, inventory: Inventory) -> list[UnreadPart]:
    return inventory.unread_by_owner.get(owner, [])


def in_unread_part(part: UnreadPart, inventory: Inventory) -> Iterator[OwnedCrds]:
    """The CRDs that an unread part deletes when it goes, if its name suggests that it holds some."""
    owner = part.owner
    used = frozenset(crd for crd in inventory.kinds_of_unknown_origin if part.mentions([crd.name]))
    if not part.holds_crds and not (used and part.is_one_project):
        return
    if owner.kind == HELM_RELEASE and not _annotates_with_keep(owner):
        yield OwnedCrds(owner, part.name, used, is_certain=False)
    elif owner.kind == KUSTOMIZATION and not sets_annotation(owner, FLUX.prune_annotation, inventory):
        yield OwnedCrds(owner, part.name, used, is_certain=part.holds_crds)


def sets_annotation(kustomization: Owner, key: str, inventory: Inventory) -> bool:
    """Whether the Kustomization's spec, or a kustomization or patch in its folder, may put `key` on remote CRDs."""
    if key in repr([kustomization.spec.get("patches"), kustomization.spec.get("commonMetadata")]):
        return True
    manifests = {applied.file for applied in kustomization.objects if applied.kind != "ConfigMap"}
    settings = [path for path in kustomization.inputs - manifests if inventory.files.is_file(path)]
    return any(key.encode() in inventory.files.read(path) for path in settings)
