"""The chart and the values of a Flux HelmRelease."""

from typing import Any

from gitops_gen.diagnostics.model import Source
from gitops_gen.kube.resource import UNKNOWN, Manifest
from gitops_gen.repository.builds.helm_inputs import (
    CHART_FILE,
    helm_build,
    is_chart,
    overlay_values,
    parse_map,
    read_map,
    with_value,
)
from gitops_gen.repository.builds.model import BuildJob
from gitops_gen.repository.context import Context
from gitops_gen.repository.files import Files, join
from gitops_gen.repository.flux import sources
from gitops_gen.repository.model import BuildFailure, InstalledChart, Owner, Ref, list_at, map_at, text_at
from gitops_gen.repository.urls import last_part
from gitops_gen.yamlio.scalars import resolve
from gitops_gen.yamlio.tree import dig


def can_be_read(owner: Owner, context: Context) -> bool:
    """False while its source or its values may yet turn up in a folder that has not been read."""
    return sources.has_inputs(owner, list_at(owner.spec, "valuesFrom"), context)


def plan(owner: Owner, context: Context) -> list[BuildJob]:
    template, source = _chart_template(owner, context)
    release = _release(owner, template, source, context)
    tree = sources.tree_of(source, context) if release.chart or source.kind == "ExternalArtifact" else None
    folder = sources.path_in_source(text_at(template, "chart"))
    if tree is None or source.kind == "OCIRepository" or tree.in_submodule(folder) or folder.endswith(".tgz"):
        owner.releases.append(release)
        return []
    return _local_chart(owner, release, tree, tree.resolve(folder), list_at(template, "valuesFiles"))


def finish(owner: Owner, context: Context) -> None:
    if "kubeConfig" in owner.spec:
        owner.destination = sources.remote_cluster(owner)


def target_namespace(owner: Owner) -> str:
    if owner.spec.get("targetNamespace"):
        return text_at(owner.spec, "targetNamespace")
    return owner.ref.namespace


def _chart_template(owner: Owner, context: Context) -> tuple[Manifest, Ref]:
    """The settings that name the chart, and its source."""
    source = sources.source_of(owner)
    declared = context.objects.get(source)
    if declared and source.kind == "HelmChart":
        template = map_at(declared.data, "spec")
        return template, sources.reference(template.get("sourceRef"), source.namespace)
    if declared and source.kind == "OCIRepository":
        spec = map_at(declared.data, "spec")
        version = text_at(spec, "ref", "semver") or text_at(spec, "ref", "tag")
        # The address may start with a variable, and still end in the chart's name.
        chart = last_part(str(dig(declared.built, "spec", "url")))
        return {"chart": chart, "version": version.partition("@")[0]}, source
    return map_at(owner.spec, "chart", "spec"), source


def _release(owner: Owner, template: Manifest, source: Ref, context: Context) -> InstalledChart:
    spec = owner.spec
    default_name = "-".join(filter(None, [text_at(spec, "targetNamespace"), owner.ref.name]))
    values, complete = _values(owner, context)
    return InstalledChart(
        name=text_at(spec, "releaseName") or default_name,
        namespace=target_namespace(owner),
        chart=last_part(text_at(template, "chart")),
        version=text_at(template, "version"),
        url=sources.address_of(source, context),
        values=values,
        values_complete=complete,
        skips_crds_folder=dig(spec, "install", "crds") == "Skip" or dig(spec, "install", "skipCRDs") is True,
    )


def _local_chart(
    owner: Owner, release: InstalledChart, tree: Files, folder: str, values_files: list[Any]
) -> list[BuildJob]:
    if not is_chart(tree, folder):
        span = owner.at("spec", "chart", "spec", "chart")
        owner.failure = BuildFailure(f"there is no chart at its path `{folder}`", span, folder)
        return []
    layers = [read_map(tree, join(".", str(name))) for name in values_files]
    metadata = read_map(tree, join(folder, CHART_FILE))
    release = release._replace(
        chart=text_at(metadata, "name"),
        version=text_at(metadata, "version"),
        url=folder,
        values=overlay_values({}, *layers, release.values),
        is_local=True,
    )
    owner.releases.append(release)
    return [helm_build(tree, folder, release)]


def _values(owner: Owner, context: Context) -> tuple[Manifest, bool]:
    """The merged values, and whether all could be read. Inline values win, except over an entry with `targetPath`."""
    values: Manifest = {}
    single_values = {}
    complete = owner.spec.get("values") is not UNKNOWN
    for entry in list_at(owner.spec, "valuesFrom"):
        text = _values_text(entry, owner, context)
        if target := text_at(entry, "targetPath"):
            single_values[target] = UNKNOWN if text is None else resolve(text)
            continue
        layer = _parsed_values(text)
        if layer is None:
            complete = False
        else:
            values = overlay_values(values, layer)
    values = overlay_values(values, map_at(owner.spec, "values"))
    for target, value in single_values.items():
        values = with_value(values, target, value)
    return values, complete


def _values_text(entry: Any, owner: Owner, context: Context) -> str | None:
    """The text that an entry of `valuesFrom` names. None if it is missing or is in a Secret, which is never read."""
    holder = context.objects.get(sources.local_reference(entry, owner))
    if holder is None or holder.kind != "ConfigMap":
        return None
    key = text_at(entry, "valuesKey") or "values.yaml"
    for manifest in (holder.data, holder.built):
        text = dig(manifest, "data", key)
        if isinstance(text, str):
            return text
    return None


def _parsed_values(text: str | None) -> Manifest | None:
    if text is None or text.startswith("ENC["):
        return None
    return parse_map(Source("values", text))
