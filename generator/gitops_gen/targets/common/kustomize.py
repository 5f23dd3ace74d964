"""Write a layer's manifests as a folder that Kustomize builds."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from gitops_gen.diagnostics.model import Code, Diagnostic
from gitops_gen.kube.crds import entries
from gitops_gen.kube.resource import Manifest, Resource
from gitops_gen.layers.component import crd_patch
from gitops_gen.layers.model import Copy, CrdSet, Layer, Manifests, Patch
from gitops_gen.targets.model import OutputFiles
from gitops_gen.yamlio.tree import merge
from gitops_gen.yamlio.write import dump

CA_BUNDLE_POINTER = "/spec/conversion/webhook/clientConfig/caBundle"

UNREACHABLE_REFERENCE = Code(
    "reference-unreachable",
    "error",
    "With `crds: reference` the cluster fetches the CRDs, and cannot reach a local clone.",
)

# The annotations that an object needs, given the file that it was copied from, if any.
Annotator = Callable[[Resource, Copy | None], Mapping[str, str]]


def kustomization(resources: Iterable[str], patches: Iterable[Patch] = ()) -> list[Manifest]:
    document = {"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization", "resources": [*resources]}
    if listed := patch_list(patches):
        return [{**document, "patches": listed}]
    return [document]


def patch_list(patches: Iterable[Patch]) -> list[dict[str, Any]]:
    """The patches without repeats, in the form that Kustomize, Flux and Argo CD all accept."""
    unique = {}
    for patch in patches:
        text = dump(patch.body)
        unique[str(patch.target), text] = {"target": patch.target, "patch": text}
    return list(unique.values())


def crd_patches(crd_sets: Iterable[CrdSet], annotations: Mapping[str, str]) -> list[Patch]:
    """The patches that annotate every CRD, then each set's own. They serve vendored and referenced CRDs alike."""
    patches = [crd_patch(None, {"metadata": {"annotations": dict(annotations)}})]
    for crd_set in crd_sets:
        patches += crd_set.patches
    return patches


def referenced_in_git(layer: Layer) -> list[CrdSet]:
    """The CRDs that `manifests_folder` leaves to the cluster to fetch."""
    return [crd_set for crd_set in layer.crd_sets if crd_set.snapshot is None and crd_set.pin.tag]


def vendor_folder(crd_set: CrdSet) -> str:
    return f"upstream/{crd_set.pin.name}"


def check_references(layers: Sequence[Layer]) -> Iterator[Diagnostic]:
    for layer in layers:
        for crd_set in referenced_in_git(layer):
            pin = crd_set.pin
            if pin.is_local:
                hint = f"give `{pin.setting}` a URL, or use `crds: vendor`"
                yield UNREACHABLE_REFERENCE.at(pin.span, pin.name, f"the CRDs of {pin.name} are in a local clone", hint)


def manifests_folder(
    folder: str, layer: Layer, layers: Sequence[Layer], annotate: Annotator, crd_annotations: Mapping[str, str]
) -> OutputFiles:
    content = layer.content
    assert isinstance(content, Manifests)
    files: OutputFiles = {}
    patches: list[Patch] = []
    for name, resources in content.files.items():
        files[name] = [_annotated(resource.data, annotate(resource, None)) for resource in resources]
    for copy in content.copies:
        files[copy.name] = copy.content
        patches += _copy_patches(copy, layer, layers, annotate)
    listed = list(files)

    crd_sets = [crd_set for crd_set in content.crd_sets if crd_set.snapshot or not crd_set.pin.tag]
    for crd_set in crd_sets:
        files |= _vendored_files(crd_set)
        listed += _crd_resources(crd_set)
    if crd_sets:
        patches += crd_patches(crd_sets, crd_annotations)
    files["kustomization.yaml"] = kustomization(listed, patches)
    return {f"{folder}/{name}": file for name, file in files.items()}


def _vendored_files(crd_set: CrdSet) -> OutputFiles:
    if crd_set.snapshot is None:
        return {}
    return {f"{vendor_folder(crd_set)}/{name}": data for name, data in crd_set.snapshot.files.items()}


def _crd_resources(crd_set: CrdSet) -> list[str]:
    """What the kustomization lists: the vendored files, or else their URL."""
    if crd_set.snapshot is None:
        return [crd_set.pin.url]
    return [f"{vendor_folder(crd_set)}/{entry}".removesuffix("/.") for entry in entries(crd_set.snapshot.files)]


def _annotated(manifest: Manifest, annotations: Mapping[str, str]) -> Manifest:
    result: Manifest = merge(manifest, {"metadata": {"annotations": dict(annotations)}}) if annotations else manifest
    return result


def _copy_patches(copy: Copy, layer: Layer, layers: Sequence[Layer], annotate: Annotator) -> Iterator[Patch]:
    """Patches that add a copied file's annotations and namespace, because the file itself is never edited."""
    cluster_scoped = _cluster_scoped_kinds(layers)
    for resource in copy.resources:
        # Kustomize reads a target's fields as patterns.
        target = {"kind": resource.kind, "name": resource.name.replace(".", "[.]")}
        if resource.namespace:
            target["namespace"] = resource.namespace
        if annotations := annotate(resource, copy):
            metadata = {"name": resource.name, "annotations": dict(annotations)}
            yield Patch(target, {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata})
        # Flux fails the whole layer on a missing namespace, and a needless one is ignored. So when in doubt, add it.
        if not resource.namespace and (resource.group, resource.kind) not in cluster_scoped:
            # To Kustomize, an object with no namespace is in `default`, unless it knows the kind to be cluster-scoped.
            operation = {"op": "add", "path": "/metadata/namespace", "value": layer.effective_namespace}
            yield Patch({**target, "namespace": "default"}, [operation])


def _cluster_scoped_kinds(layers: Sequence[Layer]) -> set[tuple[str, str]]:
    """The group and kind of each cluster-scoped CRD that was read."""
    kinds: set[tuple[str, str]] = set()
    for layer in layers:
        for crd_set in layer.crd_sets:
            kinds.update((crd.group, crd.kind) for crd in crd_set.crds or () if not crd.namespaced)
    return kinds
