"""Read an installation's own objects: the speaker, the operator's MetalLB object, the URL of upstream's manifest."""

from gitops_gen.importer.draft import (
    BACKEND,
    FROM_CONTROL_PLANE,
    LEFT_OUT,
    NAMESPACE,
    RELEASE_NAME,
    VERSION,
    SiteDraft,
)
from gitops_gen.importer.inputs import ImportInputs
from gitops_gen.importer.located import Located, at
from gitops_gen.kube.resource import Resource
from gitops_gen.metallb.upstream import is_upstream_manifest, manifest_backend, manifest_version
from gitops_gen.metallb.workloads import speaker_container, version_of
from gitops_gen.yamlio.tree import dig


def read(inputs: ImportInputs, draft: SiteDraft) -> None:
    for document in inputs.take(speaker_container):
        _add_speaker(document, draft)
    for document in inputs.take(lambda item: (item.group, item.kind) == ("metallb.io", "MetalLB")):
        _add_operator(document, draft)


def _add_operator(document: Resource, draft: SiteDraft) -> None:
    draft.operator = document.at("kind")
    draft.leave_installer()
    backend = at(document.data, "spec", "bgpBackend")
    draft.set(BACKEND, backend.with_value(backend.text.removesuffix("-external")))
    draft.infer(BACKEND, at(document.data, "kind").with_value("frr"), "the operator is not told to use another")
    draft.set(NAMESPACE, at(document.data, "metadata", "namespace"))
    if not draft.leaves_installer:
        message = "this is left out: the MetalLB operator runs this installation, and the site would start a second"
        draft.report(LEFT_OUT, draft.operator, message, "remove the operator first", severity="hazard")


def add_upstream_manifest(url: Located, draft: SiteDraft) -> bool:
    """Take the version and the backend from the URL of upstream's manifest. Returns whether the URL is one."""
    if not is_upstream_manifest(url.text):
        return False
    if version := manifest_version(url.text):
        draft.set(VERSION, url.with_value(str(version)))
    if backend := manifest_backend(url.text):
        draft.set(BACKEND, url.with_value(backend))
    draft.has_workloads = True
    if not draft.leaves_installer:
        draft.report(LEFT_OUT, url.span, "upstream's manifest is left out: the site installs the chart in its place")
    return True


def _add_speaker(document: Resource, draft: SiteDraft) -> None:
    container, metadata = speaker_container(document), document.data.get("metadata")
    image = at(container, "image")
    draft.has_workloads = True
    _note_operator(document, draft)
    draft.set(VERSION, image.with_value(str(version_of(container) or "")))
    types = [item.value for item in draft.maps_at(container, "env") if item.value.get("name") == "METALLB_BGP_TYPE"]
    draft.set(BACKEND, at(types[0], "value") if types else image.with_value("native"))
    draft.set(NAMESPACE, at(metadata, "namespace"))
    if dig(metadata, "labels", "app.kubernetes.io/managed-by") == "Helm":
        draft.set(RELEASE_NAME, at(metadata, "labels", "app.kubernetes.io/instance"))
    for argument in draft.items_at(container, "args"):
        if argument.text in ("--ignore-exclude-lb", "--ignore-exclude-lb=true"):
            draft.set(FROM_CONTROL_PLANE, argument.with_value(True))
        elif argument.text.startswith("--lb-class="):
            draft.set(("metallb", "values", "loadBalancerClass"), argument.with_value(argument.text.partition("=")[2]))
    message = "the speaker's other settings are left out: its version, backend, namespace and class are read"
    hint = "import the chart's values too, or put your tolerations, selectors and resources under `metallb.values`"
    draft.report(LEFT_OUT, document.span, message, hint)


def _note_operator(speaker: Resource, draft: SiteDraft) -> None:
    for owner in draft.items_at(speaker.data, "metadata", "ownerReferences"):
        if dig(owner.value, "kind") == "MetalLB":
            draft.operator = at(owner.value, "kind").span
            draft.leave_installer()
