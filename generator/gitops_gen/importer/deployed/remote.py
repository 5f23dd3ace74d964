"""Handle what a build would have to download: MetalLB's chart or manifest, or any other remote part."""

import posixpath
from typing import Any

from gitops_gen.diagnostics.model import Span
from gitops_gen.importer.deployed.model import Deployment
from gitops_gen.importer.deployed.scope import INDEX_FILES
from gitops_gen.importer.draft import APPLICATION_NAME, LEFT_OUT, NAMESPACE, RELEASE_NAME, SiteDraft
from gitops_gen.importer.helm_release import ImportedRelease, add_release
from gitops_gen.importer.located import NOTHING, Located, at
from gitops_gen.importer.readers.argocd import is_chart
from gitops_gen.importer.readers.workloads import add_upstream_manifest
from gitops_gen.metallb.layers import NAME
from gitops_gen.repository import model
from gitops_gen.repository.argocd.applications import sources_of
from gitops_gen.repository.model import APPLICATION, BOOTSTRAP, HELM_RELEASE, Owner
from gitops_gen.repository.search import documents_in
from gitops_gen.yamlio.tree import Map, dig, merge, scalars

_REMOTE_PART_FIELDS = ("resources", "bases", "components", "helmCharts", "dependencies")
# The fields of a kustomization that change objects, and so also those of a remote chart or manifest.
_TRANSFORMERS = (
    *("patches", "patchesStrategicMerge", "patchesJson6902", "images", "replacements", "replicas", "transformers"),
    *("namePrefix", "nameSuffix"),
)


def add_remote_parts(deployment: Deployment, owner: Owner, draft: SiteDraft) -> None:
    indexes = _index_documents(deployment, owner)
    if owner.failure:
        _report_failure(owner, owner.failure, draft)
    for unseen in owner.unseen:
        named = _locate_in_indexes(unseen.name, indexes)
        if add_upstream_manifest(named, draft):
            _add_installer(owner, indexes, draft)
        elif deployment.is_dedicated(owner) or NAME in unseen.name:
            _report_unseen(unseen, named.span or owner.at(), draft)
    for holder, release in deployment.releases:
        if holder is owner and not _names_the_chart(owner):
            _add_release(owner, release, indexes, draft)
            _add_installer(owner, indexes, draft)


def _index_documents(deployment: Deployment, owner: Owner) -> list[Any]:
    """The content of each of the owner's kustomization.yaml and Chart.yaml files that concerns MetalLB."""
    paths = [path for path in sorted(owner.inputs) if posixpath.basename(path) in INDEX_FILES]
    indexes = [dig(documents_in(deployment.files, path), 0) for path in paths]
    return indexes if deployment.is_dedicated(owner) else [index for index in indexes if NAME in repr(index)]


def _report_unseen(unseen: model.Unseen, span: Span | None, draft: SiteDraft) -> None:
    if unseen.kind != "operator":
        message = f"this {unseen.kind} cannot be read here, and is left out: {unseen.name}"
        hint = "if it configures MetalLB, import a `kubectl get -o yaml` dump of its objects too"
        draft.report(LEFT_OUT, span, message, hint, severity="hazard")


def _report_failure(owner: Owner, failure: model.BuildFailure, draft: SiteDraft) -> None:
    name = f"`{owner.ref.name}`" if owner.kind == BOOTSTRAP else owner.ref
    message = f"the files of {name} are imported as they are written: {failure.message}"
    hint = "patches and whatever the parents set are missing from the site; fix that, and import again"
    draft.report(LEFT_OUT, failure.span or owner.at(), message, hint, severity="hazard")


def _names_the_chart(owner: Owner) -> bool:
    """Whether the HelmRelease or Application names the chart itself, in which case its reader adds the release."""
    if owner.kind == HELM_RELEASE:
        return not any(release.is_local for release in owner.releases)
    return any(map(is_chart, sources_of(owner.spec).values()))


def _add_release(owner: Owner, release: model.InstalledChart, indexes: list[Any], draft: SiteDraft) -> None:
    """Add a release that comes from a kustomization's `helmCharts`, or from a chart that wraps MetalLB's."""
    chart = _locate_in_indexes(release.chart, indexes)
    name, namespace = chart.with_value(release.name), chart.with_value(release.namespace)
    if owner.kind == BOOTSTRAP and owner.releases[0].is_local:
        draft.infer(RELEASE_NAME, name, "a chart does not name its release; `helm list -A` does")
        name, namespace = NOTHING, NOTHING
    values = merge(Map(), release.values, keep_idle_nulls=True)
    version, repo = _locate_in_indexes(release.version, indexes), _locate_in_indexes(release.url, indexes)
    unread = [] if release.values_complete else [chart]
    add_release(ImportedRelease(chart.span, values, version, repo, name, namespace, unread), draft)


def _add_installer(owner: Owner, indexes: list[Any], draft: SiteDraft) -> None:
    """Take the settings of the owner that installs MetalLB from a remote chart or manifest."""
    if draft.leaves_installer:
        return
    if owner.kind == APPLICATION:
        draft.set(APPLICATION_NAME, Located(owner.ref.name))
    declared = owner.declaration.resource().data if owner.declaration else {}
    for settings in (*indexes, dig(declared, "spec"), dig(declared, "spec", "source", "kustomize")):
        why = "what that does to MetalLB's own manifests cannot be worked out without them"
        draft.leave_out(settings, _TRANSFORMERS, why, "make the same change with `metallb.values`", "hazard")
    for index in indexes:
        if at(index, "namespace").text:
            draft.infer(NAMESPACE, at(index, "namespace"), "the kustomization puts its objects there")


def _locate_in_indexes(text: str, indexes: list[Any]) -> Located:
    """The text, with its position in a kustomization.yaml or Chart.yaml if it is written in one."""
    for index in indexes:
        for path, value in scalars(index):
            if value == text and path and path[0] in _REMOTE_PART_FIELDS:
                return at(index, *path)
    return Located(text)
