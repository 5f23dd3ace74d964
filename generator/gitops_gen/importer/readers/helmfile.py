"""Helmfile: the release of MetalLB's chart, with its values files and `set`."""

import re

from gitops_gen.importer.draft import LEFT_OUT, TARGET, SiteDraft
from gitops_gen.importer.helm_release import ImportedRelease, add_release
from gitops_gen.importer.inputs import ImportInputs, file_of
from gitops_gen.importer.located import NOTHING, Located, at
from gitops_gen.importer.readers.manifests import add_nested
from gitops_gen.importer.values import Values
from gitops_gen.kube.resource import Resource
from gitops_gen.metallb.upstream import is_metallb_chart
from gitops_gen.yamlio.tree import Map, scalars

_READ = ("name", "namespace", "chart", "version", "installed", "values", "set", "setString", "secrets")
_SETTINGS = ("kubeContext", "timeout")
# These change what is deployed.
_AFFECT_DEPLOYMENT = (
    *("hooks", "inherit", "valuesTemplate", "setTemplate", "strategicMergePatches", "jsonPatches", "transformers"),
    *("postRenderer", "dependencies"),
)


def read(inputs: ImportInputs, draft: SiteDraft) -> None:
    for document in inputs.take(_installs_metallb):
        draft.set(TARGET, at(document.data, "releases").with_value("helmfile"))
        draft.leave_out_others(document.data, ("releases", "repositories"), "the generated helmfile has its own")
        for item in draft.maps_at(document.data, "releases"):
            if item.value.get("installed") is False:
                draft.leave_out(item.value, ["chart"], "this release has `installed: false`")
            elif is_metallb_chart(at(item.value, "chart").text):
                _add_release(document, item.value, inputs, draft)
            elif not add_nested(item, draft):
                message = f"the release `{at(item.value, 'name').text}` is left out: its chart is not MetalLB's"
                draft.report(LEFT_OUT, at(item.value, "name").span, message)


def _installs_metallb(document: Resource) -> bool:
    releases = document.data.get("releases")
    return isinstance(releases, list) and any(is_metallb_chart(at(item, "chart").text) for item in releases)


def _add_release(document: Resource, release: Map, inputs: ImportInputs, draft: SiteDraft) -> None:
    values = _values(document, release, inputs, draft)
    _report_templates(release, draft)
    hint = "if it deploys MetalLB's objects, import those too"
    draft.leave_out(release, _AFFECT_DEPLOYMENT, "a site has no such setting", hint, "hazard")
    draft.leave_out_others(
        release, (*_READ, *_SETTINGS, *_AFFECT_DEPLOYMENT), "the generated helmfile has its own settings"
    )
    name = at(release, "name")
    namespace = at(release, "namespace")
    version = at(release, "version")
    parts = inputs.files.get(file_of(document), [])
    for key in _SETTINGS:
        stated = [at(release, key), *(at(part.data, "helmDefaults", key) for part in reversed(parts))]
        draft.set(("helmfile", key), next((item for item in stated if item.value), NOTHING))
    repo = _repository(at(release, "chart"), parts, draft)
    add_release(
        ImportedRelease(name.span or document.span, values.tree, version, repo, name, namespace, values.unread), draft
    )


def _values(document: Resource, release: Map, inputs: ImportInputs, draft: SiteDraft) -> Values:
    values = Values(inputs, draft)
    for item in draft.items_at(release, "values"):
        if isinstance(item.value, str):
            values.add_file(item, file_of(document).parent / item.value)
        else:
            values.add(item)
    values.unread += draft.items_at(release, "secrets")
    for key in ("set", "setString"):
        for item in draft.maps_at(release, key):
            _set(values, item, key == "setString", draft)
    return values


def _report_templates(release: Map, draft: SiteDraft) -> None:
    for path, value in scalars(release):
        if isinstance(value, str) and ("{{" in value or value.startswith("ref+")) and path[0] in _READ:
            message, hint = "only Helmfile can work this value out", "pipe in the output of `helmfile build`"
            draft.report(LEFT_OUT, at(release, *path).span, message, hint, severity="hazard")


def _set(values: Values, item: Located, as_text: bool, draft: SiteDraft) -> None:
    """Apply one entry of `set` or `setString`. Helmfile takes the first of `value`, `file` and `values` that is set."""

    def escaped(value: Located) -> str:
        return re.sub(r"[{},]", r"\\\g<0>", value.text)

    name, value = at(item.value, "name"), at(item.value, "value")
    if value.text:
        values.set(name, value, escaped(value), as_text)
    elif item.value.get("file"):
        values.unread.append(item)
    elif listed := draft.items_at(item.value, "values"):
        values.set(name, at(item.value, "values"), "{" + ",".join(map(escaped, listed)) + "}", as_text)
    else:
        draft.leave_out(item.value, ["name"], "Helmfile skips a value that is empty")


def _repository(chart: Located, parts: list[Resource], draft: SiteDraft) -> Located:
    if chart.text.startswith("oci://"):
        return chart
    prefix, _, _ = chart.text.rpartition("/")  # of REPOSITORY[/PATH]/CHART
    name, _, path = prefix.partition("/")
    repositories = []
    for part in parts:
        repositories += [item.value for item in draft.maps_at(part.data, "repositories")]
    for item in repositories:
        if item.get("name") == name:
            draft.leave_out_others(item, ("name", "url", "oci"), "a site has only the repository's URL", "hazard")
            url = at(item, "url")
            scheme = "oci://" if item.get("oci") is True and "://" not in url.text else ""
            return url.with_value(f"{scheme}{url.text.rstrip('/')}/{path}".rstrip("/"))
    return chart.with_value(name)
