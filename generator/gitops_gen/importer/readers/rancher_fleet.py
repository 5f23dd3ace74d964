"""Rancher Fleet: the fleet.yaml of the bundle that installs MetalLB's chart, and of one that configures it."""

import posixpath
from pathlib import Path

from gitops_gen.importer.deployed.scope import top_of
from gitops_gen.importer.draft import CONVERTED, LEFT_OUT, NAMESPACE, SiteDraft
from gitops_gen.importer.helm_release import ImportedRelease, add_release
from gitops_gen.importer.inputs import ImportInputs, file_of
from gitops_gen.importer.located import Located, at
from gitops_gen.importer.values import Values
from gitops_gen.kube.resource import Resource
from gitops_gen.metallb.admission import is_metallb
from gitops_gen.metallb.upstream import is_metallb_chart
from gitops_gen.repository.files import on_disk
from gitops_gen.repository.model import map_at
from gitops_gen.repository.rancher_fleet import BUNDLE_FILES, OVERLAYS, bundle_file_in, manifests_in, patched_by
from gitops_gen.repository.search import documents_in
from gitops_gen.yamlio.tree import dig


def read(inputs: ImportInputs, draft: SiteDraft) -> None:
    folders = {file_of(document).parent for document in inputs.remaining() if is_metallb(document)}
    bundles = {bundle for bundle in map(_bundle_around, folders) if bundle}
    for bundle in sorted(bundles):
        _add_configuration(bundle, inputs, draft)
    if bundles and not draft.release and not any(map(_installs_metallb, inputs.remaining())):
        _open_release_bundle(min(bundles), inputs)
    for document in inputs.take(_installs_metallb):
        _add_release(document, inputs, draft)
    inputs.take(lambda document: file_of(document) in bundles)


def _bundle_around(folder: Path) -> Path | None:
    """The fleet.yaml of the bundle that holds the folder, if any."""
    top = top_of(folder)
    for parent in (folder, *folder.parents):
        # Listing a large repository is slow, so only a folder that has such a file is read.
        if any((parent / name).is_file() for name in BUNDLE_FILES):
            found = bundle_file_in(on_disk(parent), ".")
            if found:
                return parent / found
        if parent == top:
            break
    return None


def _installs_metallb(document: Resource) -> bool:
    return not document.kind and is_metallb_chart(at(document.data, "helm", "chart").text)


def _namespace(settings: object) -> Located:
    return at(settings, "namespace").otherwise(at(settings, "defaultNamespace"))


def _add_configuration(bundle: Path, inputs: ImportInputs, draft: SiteDraft) -> None:
    """Read a bundle of MetalLB's objects. Unless it is a kustomization or a chart, it may have overlays/."""
    for document in inputs.open(bundle) or []:
        if _namespace(document.data).text:
            draft.infer(NAMESPACE, _namespace(document.data), "the bundle puts its objects there")
    if (bundle.parent / "kustomization.yaml").exists() or (bundle.parent / "Chart.yaml").exists():
        return
    if draft.options.target in (None, "kustomize") and not draft.options.install:
        message = "Fleet takes each YAML file of this bundle for a manifest, and would fail on two of the site's"
        hint = "list `site.yaml` and `kustomization.yaml` in a .fleetignore beside the site"
        draft.report(CONVERTED, None, message, hint)
    _add_overlays(bundle, inputs, draft)


def _add_overlays(bundle: Path, inputs: ImportInputs, draft: SiteDraft) -> None:
    in_overlays = [path for path in inputs.files if path.is_relative_to(bundle.parent / OVERLAYS)]
    for path in in_overlays:
        if patched_by(path.name) and inputs.files[path]:
            inputs.claim(inputs.files[path])
            message, hint = "this patch is left out: only Fleet can apply it", "make its change in the site"
            draft.report(LEFT_OUT, inputs.files[path][0].span, message, hint, severity="hazard")
    _add_shared_files(bundle, in_overlays, inputs, draft)


def _add_shared_files(bundle: Path, in_overlays: list[Path], inputs: ImportInputs, draft: SiteDraft) -> None:
    """Read the bundle's files outside overlays/, except those that an overlay's file of the same name replaces."""
    replaced = {Path(*path.relative_to(bundle.parent).parts[2:]).as_posix() for path in in_overlays}
    files = on_disk(bundle.parent)
    for name, _ in manifests_in(files, "."):
        if name not in replaced and b"metallb.io/v" in files.read(name):
            shared = list(filter(is_metallb, inputs.open(bundle.parent / name) or []))
            if shared and in_overlays:
                message = "this file is for every cluster of the bundle, and its objects are now in the site too"
                hint = "they must be deployed once: take them out of the site, or give every cluster a site"
                draft.report(CONVERTED, shared[0].span, message, hint, severity="hazard")


def _open_release_bundle(bundle: Path, inputs: ImportInputs) -> None:
    """Read the bundle that installs MetalLB, if there is just one. Of several, nothing says which a cluster gets."""
    top = top_of(bundle.parent)
    files = on_disk(top)
    bundles = [path for path in files.paths if posixpath.basename(path) in BUNDLE_FILES]
    found = [path for path in bundles if _installs_metallb(Resource(map_at(documents_in(files, path), 0)))]
    if len(found) == 1:
        inputs.open(top / found[0])


def _may_change_what_runs(helm: object) -> bool:
    """Whether these `helm` settings may change the version or the backend.

    A site takes nothing else from a release that it does not install.
    """
    paths = [("version",), ("valuesFiles",), ("values", "speaker", "frr", "enabled"), ("values", "frrk8s")]
    return any(dig(helm, *path) is not None for path in paths)


def _add_release(document: Resource, inputs: ImportInputs, draft: SiteDraft) -> None:
    if draft.options.target is None:
        draft.leave_installer()
    if not draft.leaves_installer:
        message = "the bundle itself is left out: the site takes over its release"
        hint = "Fleet uninstalls the release of a bundle that is removed, unless it has `keepResources: true`"
        draft.report(LEFT_OUT, document.at("helm", "chart"), message, hint, severity="hazard")
    helm, values = draft.map_at(document.data, "helm"), Values(inputs, draft)
    values.add(at(helm, "values"))
    for named in draft.items_at(helm, "valuesFiles"):
        values.add_file(named, file_of(document).parent / named.text)
    values.unread += draft.items_at(helm, "valuesFrom")
    for target in draft.maps_at(document.data, "targetCustomizations"):
        why = f"only Fleet knows which clusters are `{at(target.value, 'name').text}`"
        if draft.leaves_installer and not _may_change_what_runs(dig(target.value, "helm")):
            continue
        draft.leave_out(target.value, ["helm"], why, "if this site's is one, make that change in the site", "hazard")
    chart = at(helm, "chart")
    repo = at(helm, "repo").otherwise(chart.with_value(chart.text.rpartition("/")[0]))
    name, namespace = at(helm, "releaseName"), _namespace(document.data)
    add_release(
        ImportedRelease(chart.span, values.tree, at(helm, "version"), repo, name, namespace, values.unread), draft
    )
