"""The releases of helmfile.yaml, read back from an output tree."""

import posixpath
from collections.abc import Iterator
from typing import Any

from gitops_gen.kube.resource import Manifest
from gitops_gen.layers.model import default_layer_name
from gitops_gen.layers.site_components import layer_name
from gitops_gen.site.model import Site
from gitops_gen.targets.common.wiring import (
    Documents,
    OldOutput,
    Wiring,
    WiringObject,
    fields_in_patches,
    fields_of,
    wiring_object,
)
from gitops_gen.targets.helmfile.releases import ENTRY_FILE
from gitops_gen.targets.helmfile.settings import read_settings
from gitops_gen.yamlio.tree import dig

_RELEASE = "release"
_HARMLESS = tuple(
    f"{_RELEASE}:{field}"
    for field in ("timeout", "historyMax", "description", "labels.*", "suppressDiff", "name", "namespace", "version")
)
_GENERATED = ("chart", "needs", "hooks", "createNamespace", "disableValidation", "disableValidationOnInstall")


def _objects(documents: Documents) -> Iterator[WiringObject]:
    releases = dig(documents.get(ENTRY_FILE), 0, "releases")
    if isinstance(releases, list):
        yield from (_release(entry) for entry in releases if isinstance(entry, dict))


def _release(entry: Manifest) -> WiringObject:
    folder = _layer_folder(entry)
    component, _, role = folder.partition("/")
    wired = wiring_object(entry)._replace(kind=_RELEASE, role=default_layer_name(component, role))
    if role == "release":
        # Its Helm release is named by `releaseName`, which has a hazard of its own.
        return wired._replace(name=component)

    name, namespace = str(entry.get("name")), entry.get("namespace")
    if role == "crds":
        removal = f"remove the old one, which holds no CRD:\n  helm uninstall --namespace {namespace} {name}"
        return wired._replace(name=name, manual_removal=removal)
    removal = (
        "delete the old one's history. Never uninstall it, as that would delete the objects of the new one:\n"
        f"  kubectl delete secret --namespace {namespace} --selector owner=helm,name={name}"
    )
    return wired._replace(name=name, pruned_folder=folder, manual_removal=removal)


def _layer_folder(entry: Manifest) -> str:
    """COMPONENT/ROLE: the folder of an upstream chart's values file, or the folder that is itself the chart."""
    if values_file := dig(entry, "values", 0):
        return posixpath.dirname(str(values_file))
    return str(entry.get("chart")).removeprefix("./")


def _values(documents: Documents, component: str, chart: str) -> Any:
    return dig(documents.get(f"{component}/release/values.yaml"), 0)


def _is_generated(wired: WiringObject, field: str, new_value: Any, old: OldOutput) -> bool:
    return field in _GENERATED


def _patched_fields(site: Site, wired: WiringObject) -> list[str]:
    if wired.kind != _RELEASE:
        return fields_in_patches(site, wired)
    is_chart = "values" in wired.fields
    layer = layer_name(site, wired.name, "release") if is_chart else wired.name
    return list(fields_of(read_settings(site).releases.get(layer, {})))


WIRING = Wiring(
    files=(ENTRY_FILE, "release/values.yaml"),
    objects=_objects,
    values=_values,
    harmless=_HARMLESS,
    is_generated=_is_generated,
    patched_fields=_patched_fields,
)
