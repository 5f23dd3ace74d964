"""The sources of an Application: a chart, a folder of the output, or a folder of CRDs in upstream's repository."""

import posixpath
import re
from collections.abc import Iterator

from gitops_gen.kube.resource import Manifest
from gitops_gen.layers.model import CrdSet, Layer, Manifests, Release
from gitops_gen.site.model import Site
from gitops_gen.targets.argocd.annotations import crd_annotations
from gitops_gen.targets.argocd.settings import read_repo_settings
from gitops_gen.targets.common import kustomize

# Kubebuilder puts a kustomization here, and its subfolders hold patches that are not whole CRDs.
_KUBEBUILDER_FOLDER = "config/crd"
# Argo CD's `*` also matches slashes.
_NOT_MANIFESTS = "{*kustomization.yaml,*kustomization.yml,.*,*/.*}"


def folder(layer: Layer) -> str:
    """The folder of a layer's files. For CRDs it ends in their version, and in `-atomic` if there is a hold.

    The chart's version is in the Application, which may be a commit behind the files. With the version in the path of
    the CRDs too, nothing syncs until the two agree. A hold also needs settings of the Application, so it is in the path
    for the same reason.
    """
    if not (layer.retained and layer.version):
        return layer.folder
    version = re.sub(r"[^\w.+-]", "-", layer.version)
    suffix = "-atomic" if layer.hold else ""
    return f"{layer.folder}/{version}{suffix}"


def has_folder(layer: Layer) -> bool:
    """False for a release, and for a CRD layer that holds nothing but references to git."""
    content = layer.content
    if not isinstance(content, Manifests):
        return False
    if not layer.retained or content.files:
        return True
    return len(content.crd_sets) > len(kustomize.referenced_in_git(layer))


def unpatchable_crds(layer: Layer) -> list[CrdSet]:
    """The referenced CRDs that are not known to have a kustomization, without which Argo CD cannot patch them."""
    return [crd_set for crd_set in kustomize.referenced_in_git(layer) if not crd_set.builds_itself]


def layer_sources(site: Site, layer: Layer) -> Iterator[Manifest]:
    if isinstance(layer.content, Release):
        yield _chart_source(layer.content)
    if has_folder(layer):
        repo = read_repo_settings(site)
        path = posixpath.normpath(f"{site.repo_path}/{folder(layer)}")
        yield {"repoURL": repo.url, "targetRevision": repo.revision, "path": path}
    for crd_set in kustomize.referenced_in_git(layer):
        if crd_set.builds_itself:
            patches = kustomize.patch_list(kustomize.crd_patches([crd_set], crd_annotations(layer)))
            yield {**_upstream_folder(crd_set), "kustomize": {"patches": patches}}


def _chart_source(release: Release) -> Manifest:
    # Argo CD drops empty fields when it saves an Application, which its parent would see as drift.
    helm: Manifest = {"releaseName": release.name}
    if release.skip_crds:
        helm["skipCrds"] = True
    if release.gated_values:
        helm["valuesObject"] = release.gated_values
    repo = release.repo.removeprefix("oci://")
    return {"repoURL": repo, "chart": release.chart, "targetRevision": release.version, "helm": helm}


def _upstream_folder(crd_set: CrdSet) -> Manifest:
    """A source for the CRDs' folder. Argo CD builds its kustomization, or else reads its files but no subfolder."""
    pin = crd_set.pin
    return {"repoURL": pin.url, "targetRevision": pin.tag, "path": pin.folder}


def unpatched_sources(crd_set: CrdSet) -> list[Manifest]:
    """The sources for CRDs whose path is not known to have a kustomization."""
    pin = crd_set.pin
    source = _upstream_folder(crd_set)
    if pin.folder != pin.path:
        return [{**source, "directory": {"include": posixpath.basename(pin.path)}}]
    if crd_set.builds_itself is False:
        return [{**source, "directory": {"recurse": True, "include": "{*.yaml,*.yml}", "exclude": _NOT_MANIFESTS}}]
    if f"/{pin.path}".endswith(f"/{_KUBEBUILDER_FOLDER}"):
        return [source]
    # `recurse` turns Kustomize off, so the subfolders are a source of their own. It is first, because of two sources
    # with the same CRD the last wins, and that must be a kustomization's patched copy.
    subfolders = {"recurse": True, "include": "{*/*.yaml,*/*.yml}", "exclude": _NOT_MANIFESTS}
    return [{**source, "directory": subfolders}, source]
