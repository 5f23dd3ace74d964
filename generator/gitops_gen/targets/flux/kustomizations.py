"""The output's files, and the Kustomization that applies each layer."""

import posixpath
from collections.abc import Mapping, Sequence

from gitops_gen.kube.crds import CRD_KIND
from gitops_gen.kube.resource import Manifest, Resource
from gitops_gen.kube.variables import variables_in
from gitops_gen.layers.model import Copy, CrdSet, Layer, Release
from gitops_gen.site.model import Site
from gitops_gen.targets.common import kustomize
from gitops_gen.targets.common.ownership import RETAINED
from gitops_gen.targets.common.settings import documents
from gitops_gen.targets.flux.git_repositories import git_repository, source_name
from gitops_gen.targets.flux.helm_releases import RELEASE_FILE, release_objects
from gitops_gen.targets.flux.hold import add_hold
from gitops_gen.targets.flux.objects import LAYER_ANNOTATION, flux_object
from gitops_gen.targets.flux.settings import FluxSettings, read_settings
from gitops_gen.targets.model import OutputFiles

ENTRY_FILE = "flux.yaml"
UPSTREAM_FILE = "upstream.yaml"
# Ends the name of a Kustomization that applies referenced CRDs from upstream's repository.
UPSTREAM_SUFFIX = "-crds-upstream"

_TIMEOUTS = {"crds": "5m", "release": "15m", "config": "2m"}


def emit(site: Site, layers: Sequence[Layer], substituting: bool) -> OutputFiles:
    settings = read_settings(site)
    files: OutputFiles = {
        "kustomization.yaml": kustomize.kustomization([ENTRY_FILE]),
        ENTRY_FILE: [_layer_kustomization(site, settings, layer) for layer in layers],
    }
    for layer in layers:
        if isinstance(layer.content, Release):
            files[f"{layer.folder}/{RELEASE_FILE}"] = release_objects(site, layer, layer.content)
            files[f"{layer.folder}/kustomization.yaml"] = kustomize.kustomization([RELEASE_FILE])
        else:
            files |= _manifests_folder(settings, layer, layers, substituting)
    releases = {layer.component: layer for layer in layers if layer.role == "release"}
    for layer in layers:
        if layer.hold and layer.role == "config":
            add_hold(files, site, settings, releases[layer.component], layer, layer.hold)
    return files


def _manifests_folder(settings: FluxSettings, layer: Layer, layers: Sequence[Layer], substituting: bool) -> OutputFiles:
    def annotations(resource: Resource, copy: Copy | None) -> Mapping[str, str]:
        if layer.retained:
            return RETAINED
        # A copied file's dollars cannot be escaped, and Flux would rewrite `$$` even inside a decrypted password.
        if substituting and copy and not any(variables_in(resource.data)):
            return {"kustomize.toolkit.fluxcd.io/substitute": "disabled"}
        return {}

    files = kustomize.manifests_folder(layer.folder, layer, layers, annotations, RETAINED)
    upstream = []
    for crd_set in kustomize.referenced_in_git(layer):
        upstream += [git_repository(crd_set, settings.namespace), _upstream_kustomization(settings, crd_set)]
    if upstream:
        files[f"{layer.folder}/{UPSTREAM_FILE}"] = upstream
        documents(files, f"{layer.folder}/kustomization.yaml")[0]["resources"].append(UPSTREAM_FILE)
    return files


def _layer_kustomization(site: Site, settings: FluxSettings, layer: Layer) -> Manifest:
    path = posixpath.normpath(f"{site.repo_path}/{layer.folder}")
    # A CRD layer prunes only to clear away the GitRepository of the version before.
    prune = not layer.retained or bool(kustomize.referenced_in_git(layer))
    spec = _spec(settings, dict(settings.source_ref), path, prune, _TIMEOUTS[layer.role])
    if dependencies := _depends_on(settings, layer):
        spec["dependsOn"] = dependencies
    if _decrypts(settings, layer):
        spec["decryption"] = {"provider": "sops", **settings.decryption}
    if not layer.retained and settings.substitute_from:
        spec["postBuild"] = {"substituteFrom": settings.substitute_from}
    if _applies_unread_crds(layer):
        spec |= _ignore_ca_bundles(settings)
    kustomization = flux_object("Kustomization", layer.name, settings.namespace, spec)
    if layer.name != layer.default_name:
        kustomization["metadata"]["annotations"] = {LAYER_ANNOTATION: layer.default_name}
    return kustomization


def _depends_on(settings: FluxSettings, layer: Layer) -> Sequence[Mapping[str, str]]:
    """The layers that this one needs. A layer that needs none waits for the user's `flux.dependsOn` instead."""
    return [{"name": name} for name in layer.needs] or settings.depends_on


def _decrypts(settings: FluxSettings, layer: Layer) -> bool:
    if layer.role != "config":
        return False
    return bool(settings.decryption) or any(copy.encrypted for copy in layer.copies)


def _upstream_kustomization(settings: FluxSettings, crd_set: CrdSet) -> Manifest:
    pin = crd_set.pin
    source = {"kind": "GitRepository", "name": source_name(pin)}
    spec = _spec(settings, source, pin.folder, prune=False, timeout=_TIMEOUTS["crds"])
    spec["patches"] = kustomize.patch_list(kustomize.crd_patches([crd_set], RETAINED))
    if crd_set.crds is None:
        spec |= _ignore_ca_bundles(settings)
    return flux_object("Kustomization", pin.name + UPSTREAM_SUFFIX, settings.namespace, spec)


def _spec(settings: FluxSettings, source: Manifest, path: str, prune: bool, timeout: str) -> Manifest:
    spec = {
        "sourceRef": source,
        "path": f"./{path}",
        "interval": settings.interval,
        "retryInterval": settings.retry_interval,
        "timeout": timeout,
        "wait": True,
        "prune": prune,
    }
    if settings.is_at_least("2.5"):
        spec["deletionPolicy"] = "Orphan"
    if settings.service_account_name:
        spec["serviceAccountName"] = settings.service_account_name
    return spec


def _applies_unread_crds(layer: Layer) -> bool:
    """Whether the layer lists CRDs by URL. Referenced CRDs in git have a Kustomization of their own."""
    return any(crd_set.crds is None and not crd_set.pin.tag for crd_set in layer.crd_sets)


def _ignore_ca_bundles(settings: FluxSettings) -> Manifest:
    """The `spec.ignore` that keeps the CA bundle which an operator injects into a CRD. It needs Flux 2.9.

    This is for CRDs that were not read, from which no patch can remove the placeholder bundle.
    """
    if not settings.is_at_least("2.9"):
        return {}
    return {"ignore": [{"target": {"kind": CRD_KIND}, "paths": [kustomize.CA_BUNDLE_POINTER]}]}
