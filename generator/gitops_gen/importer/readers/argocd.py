"""Argo CD: the Applications that deploy MetalLB's chart or its configuration."""

from pathlib import Path

from gitops_gen.importer.draft import APPLICATION_NAME, LEFT_OUT, NAMESPACE, RELEASE_NAME, TARGET, SiteDraft
from gitops_gen.importer.helm_release import ImportedRelease, add_release
from gitops_gen.importer.inputs import ImportInputs, file_of
from gitops_gen.importer.located import Located, at
from gitops_gen.importer.readers.manifests import add_nested
from gitops_gen.importer.readers.workloads import add_upstream_manifest
from gitops_gen.importer.values import Values, escape_commas
from gitops_gen.kube.resource import Resource
from gitops_gen.metallb.admission import is_metallb
from gitops_gen.metallb.layers import NAME
from gitops_gen.metallb.upstream import is_metallb_chart
from gitops_gen.system.git import work_tree
from gitops_gen.targets.argocd.settings import IN_CLUSTER
from gitops_gen.yamlio.tree import Map, copy_map, dig, scalars

_HELM_READ = ("releaseName", "values", "valuesObject", "valueFiles", "parameters", "fileParameters")
_HAS_OWN_SETTINGS = "the generated Application has its own settings, which `patches` can change"


def read(inputs: ImportInputs, draft: SiteDraft) -> None:
    for document in inputs.take(lambda item: item.kind == "ApplicationSet" and _mentions_metallb(item)):
        message = "this ApplicationSet is left out: only Argo CD can expand it"
        hint = "import one cluster's Application, from `kubectl get application NAME -o yaml`"
        draft.report(LEFT_OUT, document.span, message, hint, severity="hazard")
        draft.set(TARGET, at(document.data, "kind").with_value("argocd"))
    applications = inputs.take(
        lambda item: item.kind == "Application" and (inputs.is_built(item) or _mentions_metallb(item))
    )
    # The Application of the chart goes first, because the first value of a setting wins.
    applications.sort(key=lambda item: not any(map(is_chart, _sources(item, draft))))
    for document in applications:
        _add_application(document, inputs, draft)


def _mentions_metallb(document: Resource) -> bool:
    if document.group != "argoproj.io":
        return False
    for path, value in scalars(copy_map(document.data, "status")):
        if path[-1] in ("name", "chart", "path", "repoURL") and NAME in str(value):
            return True
    return False


def _sources(document: Resource, draft: SiteDraft) -> list[Map]:
    """The Application's sources. Argo CD ignores `source` if there are `sources`."""
    listed = [item.value for item in draft.maps_at(document.data, "spec", "sources")]
    return listed or [draft.map_at(document.data, "spec", "source")]


def is_chart(source: object) -> bool:
    url = at(source, "repoURL").text
    return is_metallb_chart(at(source, "chart").text or (url if url.startswith("oci://") else ""))


def _add_application(document: Resource, inputs: ImportInputs, draft: SiteDraft) -> None:
    spec, sources = draft.map_at(document.data, "spec"), _sources(document, draft)
    destination = draft.map_at(spec, "destination")
    draft.set(TARGET, at(document.data, "kind").with_value("argocd"))
    draft.set(("argocd", "project"), at(spec, "project"))
    draft.set(("argocd", "namespace"), at(document.data, "metadata", "namespace"))
    cluster = _cluster_of(destination)
    if cluster not in IN_CLUSTER:
        draft.set(("argocd", "destination"), at(spec, "destination").with_value(cluster))
    draft.leave_out_others(spec, ("project", "destination", "source", "sources"), _HAS_OWN_SETTINGS)
    draft.leave_out(document.data.get("metadata"), ["labels", "annotations"], _HAS_OWN_SETTINGS)
    hint = "while the live Application has it, deleting that deletes MetalLB and its pools"
    draft.leave_out(document.data.get("metadata"), ["finalizers"], "the generated Application has none", hint)
    if any(map(is_chart, sources)):
        draft.set(APPLICATION_NAME, at(document.data, "metadata", "name"))
    for source in sources:
        _add_source(document, source, inputs, draft)
    if at(destination, "namespace").text:
        draft.infer(NAMESPACE, at(destination, "namespace"), "the Application puts its objects there")


def _cluster_of(destination: Map) -> Map:
    empty_keys = [key for key in destination if not destination[key]]
    return copy_map(destination, "namespace", *empty_keys)


def _add_source(document: Resource, source: Map, inputs: ImportInputs, draft: SiteDraft) -> None:
    if is_chart(source):
        _add_chart(document, source, inputs, draft)
    elif "chart" in source:
        _add_other_chart(source, inputs, draft)
    else:
        _add_git_source(document, source, inputs, draft)


def _add_chart(document: Resource, source: Map, inputs: ImportInputs, draft: SiteDraft) -> None:
    helm, values = draft.map_at(source, "helm"), Values(inputs, draft)
    for named in draft.items_at(helm, "valueFiles"):
        if named.value != "values.yaml":  # the chart's own defaults
            values.add_file(named, *_values_file_paths(named.text, file_of(document)))
    if helm.get("valuesObject") is not None:
        draft.leave_out(helm, ["values"], "Argo CD ignores it beside `valuesObject`")
    values.add(at(helm, "valuesObject").otherwise(at(helm, "values")))
    for item in draft.maps_at(helm, "parameters"):
        value = at(item.value, "value")
        is_list = value.text.startswith("{") and value.text.endswith("}")
        argument = value.text if is_list else escape_commas(value.text)
        values.set(at(item.value, "name"), value, argument, as_text=item.value.get("forceString") is True)
    values.unread += draft.items_at(helm, "fileParameters")
    draft.leave_out_others(helm, _HELM_READ, _HAS_OWN_SETTINGS)
    repo = at(source, "repoURL")
    if repo.text and "://" not in repo.text:
        repo = repo.with_value(f"oci://{repo.text}")
    name = at(helm, "releaseName").otherwise(at(document.data, "metadata", "name"))
    namespace = at(document.data, "spec", "destination", "namespace")
    version = at(source, "targetRevision")
    add_release(ImportedRelease(document.span, values.tree, version, repo, name, namespace, values.unread), draft)


def _values_file_paths(named: str, application: Path) -> list[Path]:
    """Where an entry of `valueFiles` may be on disk.

    `$ref/PATH` starts at the top of a repository, which may be the Application's own. Any other path is in the chart.
    """
    reference, _, path = named.partition("/")
    if not reference.startswith("$"):
        return []
    top = work_tree(application.parent) or Path.cwd()
    folders = [folder for folder in application.parents if folder.is_relative_to(top)] or [application.parent]
    return [folder / path for folder in reversed(folders)]


def _add_other_chart(source: Map, inputs: ImportInputs, draft: SiteDraft) -> None:
    values = Values(inputs, draft)
    values.add(at(source, "helm", "valuesObject").otherwise(at(source, "helm", "values")))
    if not add_nested(Located(values.tree), draft):
        hint = "if it deploys MetalLB's objects, import a `kubectl get -o yaml` dump of them too"
        draft.leave_out(source, ["chart"], "it is not MetalLB's", hint, "hazard")


def _add_git_source(document: Resource, source: Map, inputs: ImportInputs, draft: SiteDraft) -> None:
    url = at(source, "repoURL")
    path = at(source, "path")
    revision = at(source, "targetRevision")
    if add_upstream_manifest(url.with_value(f"{url.text}/{path.text}?ref={revision.text}"), draft):
        return
    draft.set(("repo", "url"), url)
    draft.set(("repo", "revision"), revision.as_written())
    if inputs.is_built(document):
        return
    draft.leave_out(source, ["kustomize", "plugin"], "only Argo CD can apply it", severity="hazard")
    draft.leave_out_others(source.get("helm"), ["releaseName"], "only Argo CD can apply it", "hazard")
    if RELEASE_NAME in draft.inferred and path.text:  # a chart in the input, which does not name its release
        draft.set(RELEASE_NAME, at(source, "helm", "releaseName").otherwise(at(document.data, "metadata", "name")))
        draft.set(APPLICATION_NAME, at(document.data, "metadata", "name"))
    has_objects = any(is_metallb(item) for items in inputs.files.values() for item in items)
    if dig(source, "path") and not has_objects:
        message = f"the objects in `{path.text}` are not in the input, and Argo CD prunes those that the site lacks"
        draft.report(LEFT_OUT, path.span, message, "import again, with that folder too", severity="hazard")
