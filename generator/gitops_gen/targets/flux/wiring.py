"""Flux's Kustomizations and HelmReleases, read back from an output tree."""

from collections.abc import Iterator, Sequence
from typing import Any

from gitops_gen.kube.resource import Manifest
from gitops_gen.targets.common.wiring import (
    Documents,
    OldOutput,
    Wiring,
    WiringObject,
    of_kind,
    wiring_object,
)
from gitops_gen.targets.flux.helm_releases import RELEASE_FILE
from gitops_gen.targets.flux.kustomizations import ENTRY_FILE, UPSTREAM_FILE, UPSTREAM_SUFFIX
from gitops_gen.targets.flux.objects import layer_of
from gitops_gen.yamlio.tree import dig

_HARMLESS = (
    "*:spec.*nterval",
    "*:spec.*timeout",
    "*:spec.dependsOn",
    "Kustomization:spec.healthChecks",
    "Kustomization:spec.healthCheckExprs",
    "HelmRelease:spec.maxHistory",
    # These have hazards of their own.
    "HelmRelease:spec.values.*",
    "HelmRelease:spec.releaseName",
    "HelmRelease:spec.chart.spec.version",
)
# If one of these is wrong, Flux applies nothing, and what runs stays as it is.
_FROM_SETTINGS = ("spec.decryption.", "spec.serviceAccountName", "spec.ignore")
_CHART_SOURCE = ("spec.chart.spec.sourceRef.", "spec.chartRef.")
_OUR_VALUES = {
    "spec.deletionPolicy": "Orphan",
    **{f"spec.{action}.crds": "Skip" for action in ("install", "upgrade")},
    **{f"spec.{action}.disableWait": True for action in ("install", "upgrade")},
    **{f"spec.{action}.strategy.name": "RetryOnFailure" for action in ("install", "upgrade")},
}


def _objects(documents: Documents) -> Iterator[WiringObject]:
    for manifest in of_kind(documents, "HelmRelease"):
        yield wiring_object(manifest)
    for manifest in of_kind(documents, "Kustomization"):
        yield _kustomization(manifest)


def _kustomization(manifest: Manifest) -> WiringObject:
    prunes = bool(dig(manifest, "spec", "prune"))
    policy = dig(manifest, "spec", "deletionPolicy") or "MirrorPrune"
    deletes_contents = prunes if policy == "MirrorPrune" else policy != "Orphan"
    wired = wiring_object(manifest, layer_of(manifest), deletes_contents)
    if prunes and not wired.name.endswith(UPSTREAM_SUFFIX):
        # The path ends in COMPONENT/ROLE.
        folder = str(dig(manifest, "spec", "path")).split("/")[-2:]
        return wired._replace(pruned_folder="/".join(folder))
    return wired


def _values(documents: Documents, component: str, chart: str) -> Any:
    for manifest in of_kind(documents, "HelmRelease"):
        if manifest["metadata"]["name"] == component:
            return dig(manifest, "spec", "values")
    return None


def _is_generated(wired: WiringObject, field: str, new_value: Any, old: OldOutput) -> bool:
    value = wired.fields[field]
    if field.startswith(_FROM_SETTINGS) or _OUR_VALUES.get(field) == value:
        return True
    if field == "spec.chart.spec.chart":  # another `chart.name` has a hazard of its own
        return True
    if field.startswith(_CHART_SOURCE):
        return _names_own_source(wired)
    if field == "spec.postRenderers":
        return _is_readiness_patch(value)
    if field == "spec.postBuild.substituteFrom":
        return not old.uses_variables
    if wired.name.endswith(UPSTREAM_SUFFIX):
        return field in ("spec.sourceRef.name", "spec.path", "spec.patches")
    if field == "spec.path":
        return old.has_moved
    return field == "spec.prune" and wired.role.endswith("-crds")


def _names_own_source(helm_release: WiringObject) -> bool:
    """Whether the chart comes from the source in the release layer, rather than from one that a patch chose."""
    fields = helm_release.fields
    if "spec.chartRef.name" in fields:
        is_own = str(fields["spec.chartRef.name"]).startswith(f"{helm_release.name}-")
        return is_own and "spec.chartRef.namespace" not in fields
    is_own = fields.get("spec.chart.spec.sourceRef.name") == helm_release.name
    return is_own and "spec.chart.spec.sourceRef.namespace" not in fields


def _is_readiness_patch(renderers: Any) -> bool:
    patches = dig(renderers, 0, "kustomize", "patches")
    is_alone = renderers == [{"kustomize": {"patches": patches}}] and dig(patches, 1) is None
    return is_alone and "readinessProbe" in str(dig(patches, 0, "patch"))


def _left_behind(old: Sequence[WiringObject], new: Sequence[WiringObject]) -> dict[str, str]:
    """The Kustomizations of referenced CRDs that nothing will prune, each with the command that deletes it.

    A layer of vendored CRDs never prunes, so after a switch to it the old Kustomization keeps applying the old tag.
    """
    remaining = {wired.role: wired for wired in new if wired.kind == "Kustomization"}
    commands = {}
    for wired in old:
        if not wired.name.endswith(UPSTREAM_SUFFIX) or wired.name in remaining:
            continue
        parent = remaining.get(wired.name.removesuffix("-upstream"))
        if parent and "spec.prune" not in parent.fields:
            commands[wired.name] = f"kubectl delete kustomization --namespace {wired.namespace} {wired.name}"
    return commands


WIRING = Wiring(
    files=(ENTRY_FILE, RELEASE_FILE, UPSTREAM_FILE),
    objects=_objects,
    values=_values,
    harmless=_HARMLESS,
    is_generated=_is_generated,
    left_behind=_left_behind,
)
