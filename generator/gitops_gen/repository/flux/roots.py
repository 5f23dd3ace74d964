"""Where Flux starts in a repository: gotk-sync.yaml, a FluxInstance, or a Kustomization that applies itself."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from gitops_gen.kube.resource import Manifest
from gitops_gen.repository.files import Files, is_within, join, parent_of
from gitops_gen.repository.flux.kustomizations import folder_of
from gitops_gen.repository.model import KUSTOMIZATION, AppliedObject, list_at, map_at, text_at
from gitops_gen.repository.search import documents_in, objects_in, yaml_files_with

NAMESPACE = "flux-system"

_SYNC_SETTINGS = re.compile(rb"\bFluxInstance\b|\binstance:")
_KUSTOMIZATION = re.compile(rb"^[ {]*\"?apiVersion\"?: *[\"']?kustomize\.toolkit\.fluxcd\.io/", re.MULTILINE)


class FluxRoot(NamedTuple):
    folder: str
    kustomization: AppliedObject
    others: list[AppliedObject]  # what is applied with it, such as its source
    source_folder: str | None = "."  # the folder that its source holds; None if that is not in this repository


def files_with_kustomizations(files: Files) -> list[str]:
    return list(yaml_files_with(files, b"kustomize.toolkit.fluxcd.io/", _KUSTOMIZATION))


def bootstrapped_roots(files: Files) -> Iterator[FluxRoot]:
    """The roots that `flux bootstrap` or the Flux Operator sets up."""
    for path in yaml_files_with(files, b"sync:", _SYNC_SETTINGS):
        for document in documents_in(files, path):
            for sync in _sync_settings(document):
                if text_at(sync, "path") and "{{" not in sync["path"]:
                    yield _with_source_folder(synced_folder(files, path, sync), files)
    for path in files.paths:
        if path.rpartition("/")[2] == "gotk-sync.yaml":
            yield from (_with_source_folder(root, files) for root in _roots_in(files, path))


def _with_source_folder(root: FluxRoot, files: Files) -> FluxRoot:
    """Find the subfolder that the root's OCI artifact or bucket is filled from. All its paths start there."""
    if text_at(root.kustomization.data, "spec", "sourceRef", "kind") not in ("OCIRepository", "Bucket"):
        return root
    file = root.kustomization.file
    if root.folder == ".":
        candidates = [join(".", f"./{file}".rpartition(f"/{NAMESPACE}/")[0])]
    else:
        candidates = [str(folder) for folder in reversed(PurePosixPath(file).parents)]
    for candidate in candidates:
        folder = join(candidate, root.folder)
        if files.is_folder(files.resolve(folder)):
            return root._replace(folder=folder, source_folder=candidate)
    return root._replace(source_folder=None)


def self_applying_roots(files: Files, paths: list[str]) -> list[FluxRoot]:
    """The Kustomizations that apply their own file. The outermost come first, as one may apply another."""
    roots = []
    for path in paths:
        roots += [root for root in _roots_in(files, path) if _is_self_applying_root(root, paths)]
    return sorted(roots, key=lambda root: len(root.folder))


def _is_self_applying_root(root: FluxRoot, paths: list[str]) -> bool:
    """Tell a root from an app's Kustomization in the app's folder: a root has its source, or applies other ones."""
    kustomization = root.kustomization
    if not is_within(kustomization.file, root.folder):
        return False
    if kustomization.name == NAMESPACE:
        return True
    if root.folder == ".":
        return False  # with no path, it is more often on another source than on the whole of this one
    source = text_at(kustomization.data, "spec", "sourceRef", "name")
    has_source = any(applied.name == source for applied in root.others)
    return has_source or any(path != kustomization.file and is_within(path, root.folder) for path in paths)


def _roots_in(files: Files, path: str) -> Iterator[FluxRoot]:
    objects = objects_in(files, path)
    others = [applied for applied in objects if not applied.is_owner]
    for applied in objects:
        if applied.is_owner and applied.kind == KUSTOMIZATION:
            folder = folder_of(map_at(applied.data, "spec"))
            yield FluxRoot(folder, applied, [*others, *_dependencies_beside(files, applied)])


def _dependencies_beside(files: Files, root: AppliedObject) -> Iterator[AppliedObject]:
    """The root's dependencies in its folder, and their sources. A root cannot apply them, so a person does."""
    names = [text_at(entry, "name") for entry in list_at(root.data, "spec", "dependsOn")]
    if not names:
        return
    for path in files.children(parent_of(root.file)):
        objects = objects_in(files, path)
        if any(applied.is_owner and applied.name in names for applied in objects):
            yield from (applied for applied in objects if applied.name in names or not applied.is_owner)


def _sync_settings(document: Any) -> Iterator[Manifest]:
    """The `sync` settings of a FluxInstance, or of the flux-instance chart in values, a HelmRelease or a helmfile."""
    if text_at(document, "kind") == "FluxInstance":
        yield map_at(document, "spec", "sync")
    yield map_at(document, "instance", "sync")
    yield map_at(document, "spec", "values", "instance", "sync")
    for release in list_at(document, "releases"):
        for values in list_at(release, "values"):
            yield map_at(values, "instance", "sync")


def synced_folder(files: Files, file: str, sync: Manifest) -> FluxRoot:
    """The source and the Kustomization that the Flux Operator makes of `sync`."""
    name, kind = text_at(sync, "name") or NAMESPACE, text_at(sync, "kind") or "GitRepository"
    metadata = {"name": name, "namespace": NAMESPACE}
    source = {"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": kind, "metadata": metadata}
    branch = text_at(sync, "ref").removeprefix("refs/heads/")
    spec = {"path": sync["path"], "prune": True, "sourceRef": {"kind": kind, "name": name}}
    kustomization = {"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": KUSTOMIZATION, "metadata": metadata}
    return FluxRoot(
        folder_of(spec),
        AppliedObject({**kustomization, "spec": spec}, file, files),
        [AppliedObject({**source, "spec": {"url": text_at(sync, "url"), "ref": {"branch": branch}}}, file, files)],
    )
