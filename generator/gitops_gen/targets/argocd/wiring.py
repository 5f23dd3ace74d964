"""Argo CD's Applications, read back from an output tree."""

import re
from collections.abc import Iterator
from typing import Any

from gitops_gen.kube.resource import Manifest
from gitops_gen.targets.argocd.applications import ENTRY_FILE, sources_of
from gitops_gen.targets.common.wiring import (
    Documents,
    OldOutput,
    Wiring,
    WiringObject,
    of_kind,
    wiring_object,
)
from gitops_gen.yamlio.tree import dig, merge

_HARMLESS = (
    "Application:spec.info",
    "Application:spec.revisionHistoryLimit",
    "Application:spec.syncPolicy.retry.*",
    "Application:metadata.annotations.argocd.argoproj.io/sync-wave",
    "Application:metadata.annotations.argocd.argoproj.io/manifest-generate-paths",
    # These have hazards of their own.
    "Application:spec.destination.namespace",
    "Application:spec.sources.chart.helm.valuesObject.*",
    "Application:spec.sources.chart.helm.releaseName",
    "Application:spec.sources.chart.targetRevision",
)
# If one of these is wrong, Argo CD syncs nothing, and what runs stays as it is.
_FROM_SETTINGS = (
    "spec.project",
    "spec.sources.chart.repoURL",
    "spec.sources.chart.chart",
    "spec.sources.chart.helm.skipCrds",
    "metadata.annotations.argocd.argoproj.io/sync-options",
)
_OUR_SYNC_OPTIONS = (
    "SkipDryRunOnMissingResource=true",
    "RespectIgnoreDifferences=true",
    "ServerSideApply=true",
    "PruneLast=true",
)
_GENERATED_LISTS = ("spec.syncPolicy.syncOptions", "spec.ignoreDifferences", "spec.sources.others")
_IN_CLUSTER = ("https://kubernetes.default.svc", "in-cluster")
# A layer's folder. The CRD layer's ends in a version, which the group `folder` leaves out.
_LAYER_FOLDER = re.compile(r"(?P<folder>(?:.*/)?(?P<component>[^/]+)/(?P<role>crds|config))(?:/[^/]+)?")


def _objects(documents: Documents) -> Iterator[WiringObject]:
    for manifest in of_kind(documents, "Application"):
        sources = _sources_by_role(manifest)
        folder = dig(sources, "crds", "path") or dig(sources, "config", "path") or "/"
        component = folder.split("/")[-2] or dig(sources, "chart", "helm", "releaseName")
        has_finalizer = bool(dig(manifest, "metadata", "finalizers"))
        wired = wiring_object(merge(manifest, {"spec": {"sources": sources}}), str(component or ""), has_finalizer)
        yield wired._replace(pruned_folder=f"{component}/config" if "config" in sources else "")


def _sources_by_role(application: Manifest) -> dict[str, Any]:
    """The Application's sources as a map by role, so that each is compared with its counterpart."""
    sources: dict[str, Any] = {}
    for source in sources_of(application):
        layer = _LAYER_FOLDER.fullmatch(str(dig(source, "path")))
        is_upstream = dig(source, "kustomize", "patches") or dig(source, "directory")
        if dig(source, "chart") and "chart" not in sources:
            sources["chart"] = source
        elif layer and not is_upstream and layer["role"] not in sources:
            sources[layer["role"]] = {**source, "path": layer["folder"]}
        else:
            sources.setdefault("others", []).append(source)
    return sources


def _values(documents: Documents, component: str, chart: str) -> Any:
    for manifest in of_kind(documents, "Application"):
        source = _sources_by_role(manifest).get("chart")
        if dig(source, "chart") == chart:
            return dig(source, "helm", "valuesObject")
    return None


def _is_generated(wired: WiringObject, field: str, new_value: Any, old: OldOutput) -> bool:
    value = wired.fields[field]
    items = value if isinstance(value, list) else [value]
    if field in ("spec.destination.server", "spec.destination.name"):
        return value == old.cluster or (value in _IN_CLUSTER and old.cluster in _IN_CLUSTER)
    if field in _GENERATED_LISTS:
        return all(_is_generated_item(field, item, old) for item in items)
    if re.fullmatch(r"spec\.sources\.(crds|config)\.(repoURL|targetRevision|path)", field):
        is_layer_gone = new_value is None
        return is_layer_gone or (field.endswith(".path") and old.has_moved)
    return field in _FROM_SETTINGS


def _is_generated_item(field: str, item: Any, old: OldOutput) -> bool:
    if field == "spec.syncPolicy.syncOptions":
        return item in _OUR_SYNC_OPTIONS
    if field == "spec.ignoreDifferences":
        return bool(dig(item, "kind") == "CustomResourceDefinition")
    return str(dig(item, "repoURL")) in old.crd_urls


WIRING = Wiring(files=(ENTRY_FILE,), objects=_objects, values=_values, harmless=_HARMLESS, is_generated=_is_generated)
