"""Build the CRDs in a folder of upstream's files, as Kustomize would."""

import posixpath
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from gitops_gen.kube.resource import Manifest, Resource, resources_in
from gitops_gen.yamlio.read import parse_bytes
from gitops_gen.yamlio.tree import dig, dotted, merge, scalars

CRD_KIND = "CustomResourceDefinition"
CRD_API_VERSION = "apiextensions.k8s.io/v1"
KUSTOMIZATION_FILES = ("kustomization.yaml", "kustomization.yml", "Kustomization")

# From 1.5, Gateway API ships these beside its CRDs, to deny unsafe upgrades of them. They need nothing else to run.
_POLICY_GROUP = "admissionregistration.k8s.io"
_POLICY_KINDS = ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding")
_MAX_DEPTH = 10  # of kustomizations that include each other
_HELM_ACTION = re.compile(r"\{\{.*(\.(Values|Release|Chart)\b|\b(template|include) )")


class NotCrds(Exception):
    """The files are not a self-contained set of CRDs."""


class Crd(NamedTuple):
    """The facts about a CRD that ordering and patching need. The lock stores them, to avoid parsing megabytes."""

    name: str
    kind: str
    namespaced: bool = True
    converts: bool = False  # has a conversion webhook

    @property
    def group(self) -> str:
        return self.name.partition(".")[2]


def summarise(definition: Manifest) -> Crd:
    return Crd(
        dig(definition, "metadata", "name"),
        dig(definition, "spec", "names", "kind"),
        dig(definition, "spec", "scope") == "Namespaced",
        dig(definition, "spec", "conversion", "strategy") == "Webhook",
    )


def entries(files: Mapping[str, bytes]) -> tuple[str, ...]:
    """The `resources` entries that include all the files: the folder if it has a kustomization, or else each file."""
    if _kustomization_in(".", files):
        return (".",)
    return tuple(sorted(files))


def build(files: Mapping[str, bytes]) -> list[Manifest]:
    found: dict[str, Manifest] = {}
    for entry in entries(files):
        _add(files, entry, found, depth=0)
    if not found:
        raise NotCrds("it holds no CRD")
    definitions = list(found.values())
    _check_not_templates(definitions)
    return definitions


def _add(files: Mapping[str, bytes], path: str, found: dict[str, Manifest], depth: int) -> None:
    """Add the CRDs of a file, or of a folder with a kustomization, to `found`."""
    if path in files:
        _add_file(files[path], path, found)
        return
    file = _kustomization_in(path, files)
    if file is None or depth > _MAX_DEPTH:
        raise NotCrds(f"its kustomization needs {path}, which is not among its files")
    kustomization = dig(parse_bytes(files[file], file), 0)
    for entry in dig(kustomization, "resources") or []:
        _add(files, _join(path, str(entry)), found, depth + 1)
    for name in _patch_files(kustomization):
        patch_file = _join(path, name)
        if patch_file in files:
            _apply_patches(files[patch_file], patch_file, found)


def _kustomization_in(folder: str, files: Mapping[str, bytes]) -> str | None:
    for name in KUSTOMIZATION_FILES:
        path = _join(folder, name)
        if path in files:
            return path
    return None


def _add_file(content: bytes, path: str, found: dict[str, Manifest]) -> None:
    for resource in resources_in(parse_bytes(content, path)):
        if resource.group == _POLICY_GROUP and resource.kind in _POLICY_KINDS:
            continue
        _check_definition(resource, path)
        if found.setdefault(resource.name, resource.data) is not resource.data:
            raise NotCrds(f"it holds {resource.name} twice")


def _patch_files(kustomization: Any) -> list[str]:
    names = [dig(patch, "path") for patch in dig(kustomization, "patches") or []]
    names += dig(kustomization, "patchesStrategicMerge") or []
    return [str(name) for name in names if name]


def _apply_patches(content: bytes, path: str, found: dict[str, Manifest]) -> None:
    for patch in resources_in(parse_bytes(content, path)):
        if patch.name in found:
            found[patch.name] = merge(found[patch.name], patch.data)


def _check_definition(resource: Resource, path: str) -> None:
    if (resource.kind, resource.api_version) != (CRD_KIND, CRD_API_VERSION):
        found = f"{resource.kind} ({resource.api_version})"
        raise NotCrds(f"{path} holds a {found}, and only v1 CRDs and their admission policies may be there")
    if not (resource.name and isinstance(summarise(resource.data).kind, str)):
        raise NotCrds(f"{path} holds an incomplete CRD")


def _check_not_templates(definitions: list[Manifest]) -> None:
    """Reject a Helm template that parses as YAML. Schemas are skipped, as their descriptions may quote templates."""
    for definition in definitions:
        outside_schemas = merge(definition, {"spec": {"versions": None}})
        for path, value in scalars(outside_schemas):
            if isinstance(value, str) and _HELM_ACTION.search(value):
                raise NotCrds(f"{summarise(definition).name} is a Helm template, as `{dotted(path)}` shows")


def _join(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name))
