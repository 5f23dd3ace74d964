"""The HelmChart of k3s and RKE2."""

import re

from gitops_gen.importer.draft import LEFT_OUT, SiteDraft
from gitops_gen.importer.helm_release import ImportedRelease, add_release
from gitops_gen.importer.inputs import ImportInputs
from gitops_gen.importer.located import at, key_at
from gitops_gen.importer.values import Values, escape_commas
from gitops_gen.kube.resource import Resource
from gitops_gen.metallb.upstream import is_metallb_chart
from gitops_gen.yamlio.tree import Map

_READ = ("chart", "repo", "version", "targetNamespace", "valuesContent", "values", "valuesSecrets", "set")


def read(inputs: ImportInputs, draft: SiteDraft) -> None:
    for document in inputs.take(_is_metallb_chart):
        spec = draft.map_at(document.data, "spec")
        values = _values(document, spec, inputs, draft)
        draft.leave_out_others(spec, _READ, "a site has no such setting")
        if not draft.leaves_installer:
            message = "the HelmChart itself is left out: the site takes over its release"
            hint = "deleting a HelmChart uninstalls its release"
            draft.report(LEFT_OUT, document.span, message, hint, severity="hazard")
        chart = at(spec, "chart")
        archive = re.search(r"-(v?[0-9.]+)\.tgz$", chart.text)
        version = chart.with_value(archive[1]) if archive else at(spec, "version")
        name, namespace = at(document.data, "metadata", "name"), at(spec, "targetNamespace")
        repo = at(spec, "repo").otherwise(chart.with_value("" if archive else chart.text.rpartition("/")[0]))
        add_release(ImportedRelease(document.span, values.tree, version, repo, name, namespace, values.unread), draft)


def _values(document: Resource, spec: Map, inputs: ImportInputs, draft: SiteDraft) -> Values:
    """The HelmChart's values, then those of its HelmChartConfig, then `set`."""
    values = Values(inputs, draft)
    config = inputs.find("HelmChartConfig", document.name, document.namespace)
    parts = [document, config] if config else [document]
    for part in parts:
        values.add(at(part.data, "spec", "valuesContent"))
        values.add(at(part.data, "spec", "values"))
        values.unread += draft.items_at(part.data, "spec", "valuesSecrets")
    settings = draft.map_at(spec, "set")
    for key in settings:
        value = at(settings, key)
        as_text = isinstance(value.value, str) and value.text.lower() not in ("true", "false", "null")
        values.set(key_at(settings, key), value, escape_commas(value.text), as_text)
    return values


def _is_metallb_chart(document: Resource) -> bool:
    is_chart = document.kind == "HelmChart" and document.group.endswith(".cattle.io")
    return is_chart and is_metallb_chart(at(document.data, "spec", "chart").text)
