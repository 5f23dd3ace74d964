"""Validate the custom resources in a site's own files against the CRDs that the site vendors."""

from collections.abc import Iterator, Sequence

from gitops_gen.compiler.read import Declarations
from gitops_gen.diagnostics.model import Diagnostic
from gitops_gen.kube.crds import NotCrds, summarise
from gitops_gen.kube.resource import Manifest, Resource
from gitops_gen.kube.validation import check_custom_resource
from gitops_gen.layers.model import CrdSet, Layer
from gitops_gen.sources.store import Store


def check_custom_resources(declared: Declarations, layers: Sequence[Layer], store: Store) -> Iterator[Diagnostic]:
    crd_sets = _vendored_by_kind(layers)
    for resource in _copied_resources(layers):
        crd_set = crd_sets.get((resource.group, resource.kind))
        if crd_set is None or "sops" in resource.data:
            continue
        if any(component.has_rules_for(resource) for component in declared.components):
            continue
        (resolved,), diagnostics = declared.substitution.resolve([resource])
        yield from diagnostics
        for definition in _definitions(crd_set, store):
            crd = summarise(definition)
            if (crd.group, crd.kind) == (resource.group, resource.kind):
                yield from check_custom_resource(resolved, definition)


def _vendored_by_kind(layers: Sequence[Layer]) -> dict[tuple[str, str], CrdSet]:
    crd_sets = {}
    for layer in layers:
        for crd_set in layer.crd_sets:
            if crd_set.snapshot:
                crd_sets.update({(crd.group, crd.kind): crd_set for crd in crd_set.snapshot.crds})
    return crd_sets


def _copied_resources(layers: Sequence[Layer]) -> Iterator[Resource]:
    for layer in layers:
        for copy in layer.copies:
            yield from copy.resources


def _definitions(crd_set: CrdSet, store: Store) -> list[Manifest]:
    """Parse a snapshot's CRDs. That may fail, as an earlier release may have vendored them with fewer checks."""
    assert crd_set.snapshot
    try:
        return store.definitions(crd_set.snapshot)
    except NotCrds as error:
        raise crd_set.pin.refusal(f"cannot use {crd_set.pin}: {error}", "name a folder or file of plain CRDs") from None
