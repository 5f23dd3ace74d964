"""Build the sources of an Argo CD Application, as its repo server does."""

import re
from typing import Any

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Source
from gitops_gen.kube.resource import Manifest, resources_in
from gitops_gen.repository import globs
from gitops_gen.repository.builds import helm_inputs
from gitops_gen.repository.builds.helm_inputs import overlay_values, parse_map, read_map
from gitops_gen.repository.builds.kustomize_inputs import kustomization_in, kustomize_build
from gitops_gen.repository.builds.model import BuildJob
from gitops_gen.repository.context import Context
from gitops_gen.repository.files import YAML_SUFFIXES, Files, join, parent_of
from gitops_gen.repository.model import (
    THIS_CLUSTER,
    BuildFailure,
    InstalledChart,
    Owner,
    Unseen,
    list_at,
    map_at,
    text_at,
)
from gitops_gen.repository.urls import is_pinned, last_part, repository_id
from gitops_gen.yamlio.lenient import parse_keeping_last
from gitops_gen.yamlio.scalars import resolve
from gitops_gen.yamlio.tree import KeyPath, dig, merge

IN_CLUSTER_NAME = "in-cluster"
IN_CLUSTER_SERVER = "https://kubernetes.default.svc"

_SKIP_MARKER = b"+argocd:skip-file-rendering"
_KUSTOMIZE_OVERRIDES = ("namespace", "namePrefix", "nameSuffix")
_KUSTOMIZE_ADDITIONS = ("patches", "components")


def sources_of(spec: Manifest) -> dict[KeyPath, Manifest]:
    """The Application's sources, by their key path in it."""
    listed = list_at(spec, "sources")
    if listed:
        return {("spec", "sources", index): map_at(source) for index, source in enumerate(listed)}
    return {("spec", "source"): map_at(spec, "source")}


def destination_of(spec: Manifest) -> str:
    name = text_at(spec, "destination", "name") or text_at(spec, "destination", "server").rstrip("/")
    is_local = name == IN_CLUSTER_NAME or name.startswith(IN_CLUSTER_SERVER)
    return THIS_CLUSTER if is_local else name


def can_be_read(owner: Owner, context: Context) -> bool:
    return True


def plan(owner: Owner, context: Context) -> list[BuildJob]:
    builds = []
    for place, source in sources_of(owner.spec).items():
        url, folder = text_at(source, "repoURL"), join(".", text_at(source, "path"))
        if _is_remote_chart(source):
            owner.releases.append(_release(owner, source, None, context))
        elif source.get("ref") and not source.get("path"):
            continue  # it only provides values files to another source
        elif not is_this_repository(source, context) or context.files.in_submodule(folder):
            owner.unseen.append(Unseen("other source", f"{url}//{folder}"))
        elif not context.files.is_folder(context.files.resolve(folder)):
            owner.failure = BuildFailure(f"its path `{folder}` does not exist", owner.at(*place, "path"), folder)
        else:
            builds.append(_source_build(owner, source, context.files.resolve(folder), context))
    return builds


def _is_remote_chart(source: Manifest) -> bool:
    return bool(source.get("chart")) or (text_at(source, "repoURL").startswith("oci://") and "helm" in source)


def finish(owner: Owner, context: Context) -> None:
    owner.destination = destination_of(owner.spec)
    # Where two sources give the same object, Argo CD takes the last.
    unique = {}
    for applied in owner.objects:
        name = applied.name or id(applied)  # objects with no name are all different
        unique[applied.group, applied.ref, name] = applied
    owner.objects = list(unique.values())


def is_this_repository(source: Manifest, context: Context) -> bool:
    revision = text_at(source, "targetRevision") or text_at(source, "revision")
    return repository_id(text_at(source, "repoURL")) in context.own_urls and not is_pinned(revision)


def _source_build(owner: Owner, source: Manifest, folder: str, context: Context) -> BuildJob:
    files = context.files
    for name in (".argocd-source.yaml", f".argocd-source-{owner.ref.name}.yaml"):
        source = merge(source, read_map(files, join(folder, name)) or {})
    tool = _tool(source, files, folder)
    if tool == "helm":
        release = _release(owner, source, folder, context)
        owner.releases.append(release)
        return helm_inputs.helm_build(files, folder, release)
    if tool == "kustomize":
        return kustomize_source(files, folder, map_at(source, "kustomize"))
    if tool == "directory":
        return directory_source(files, folder, _directory_files(files, folder, map_at(source, "directory")))
    build = BuildJob("none", files, folder)
    build.leave_out(Unseen("plugin", folder))
    return build


def _tool(source: Manifest, files: Files, folder: str) -> str:
    """The tool that Argo CD builds a source with: the one that the source configures, or else what its files imply."""
    if isinstance(source.get("plugin"), dict):
        return "plugin"
    for tool in ("kustomize", "helm", "directory"):
        # Argo CD drops a section that has only empty values.
        if any(map_at(source, tool).values()):
            return tool
    if helm_inputs.is_chart(files, folder):
        return "helm"
    return "kustomize" if kustomization_in(files, folder) else "directory"


def kustomize_source(files: Files, folder: str, settings: Manifest) -> BuildJob:
    def edit(kustomization: Manifest) -> Manifest:
        for field in _KUSTOMIZE_OVERRIDES:
            if text_at(settings, field):
                kustomization[field] = settings[field]
        for field in _KUSTOMIZE_ADDITIONS:
            kustomization[field] = [*list_at(kustomization, field), *list_at(settings, field)]
        if settings.get("ignoreMissingComponents") is True:
            listed = kustomization["components"]
            kustomization["components"] = [entry for entry in listed if files.is_folder(join(folder, str(entry)))]
        for field in ("commonAnnotations", "commonLabels"):
            if added := map_at(settings, field):
                kustomization[field] = {**map_at(kustomization, field), **added}
        return kustomization

    build = kustomize_build(files, folder, edit, inflates_charts=True)
    if kustomization_in(files, folder) is None:
        build.fail(BuildFailure(f"its source has `kustomize` settings, and {folder} has no kustomization.yaml"))
    return build


def _directory_files(files: Files, folder: str, settings: Manifest) -> list[str]:
    include, exclude = text_at(settings, "include") or "*", text_at(settings, "exclude")
    found = []
    for path in files.below(folder):
        name = path.removeprefix(f"{folder}/")
        is_reached = settings.get("recurse") is True or parent_of(path) == folder
        is_selected = globs.matches_text(include, name) and not globs.matches_text(exclude, name)
        if is_reached and is_selected and name.endswith((*YAML_SUFFIXES, ".json", ".jsonnet")):
            found.append(path)
    return found


def directory_source(files: Files, folder: str, paths: list[str]) -> BuildJob:
    """The build of plain manifests, which needs no program."""
    build = BuildJob("none", files, folder)
    for path in paths:
        build.stage(path)
        if path.endswith(".jsonnet"):
            build.leave_out(Unseen("template", path))
        elif _SKIP_MARKER not in build.staged[path]:
            _add_manifests(build, path)
    return build


def _add_manifests(build: BuildJob, path: str) -> None:
    try:
        documents = parse_keeping_last(build.tree.source(build.tree.resolve(path)))
    except Refused as refusal:
        # Argo CD passes over a broken file that does not look like a manifest.
        if all(word in build.staged[path] for word in (b"apiVersion:", b"kind:", b"metadata:")):
            build.fail(BuildFailure(refusal.diagnostics[0].message, refusal.diagnostics[0].span))
        return
    for resource in resources_in(documents):
        if resource.api_version:
            build.result.objects.append((path, resource.data))


def _release(owner: Owner, source: Manifest, folder: str | None, context: Context) -> InstalledChart:
    """The Helm release of a source. `folder` holds the chart, if it is local."""
    url = text_at(source, "repoURL")
    metadata = read_map(context.files, join(folder, helm_inputs.CHART_FILE)) if folder else {}
    values, complete = _values(owner, map_at(source, "helm"), folder, context)
    return InstalledChart(
        name=text_at(source, "helm", "releaseName") or owner.ref.name,
        namespace=text_at(source, "helm", "namespace") or text_at(owner.spec, "destination", "namespace"),
        chart=last_part(text_at(metadata, "name") or text_at(source, "chart") or url),
        version=text_at(metadata, "version") or text_at(source, "targetRevision"),
        url=folder or url,
        values=values,
        values_complete=complete,
        skips_crds_folder=dig(source, "helm", "skipCrds") is True,
        is_local=folder is not None,
    )


def _values(owner: Owner, settings: Manifest, folder: str | None, context: Context) -> tuple[Manifest, bool]:
    """The merged Helm values, and whether all of them could be read."""
    layers: list[Manifest | None] = []
    for name in list_at(settings, "valueFiles"):
        path = _values_path(str(name), owner, folder, context)
        if path is None:
            layers.append(None)
        elif context.files.is_file(context.files.resolve(path)):
            layers.append(read_map(context.files, path))
            owner.inputs.add(path)
        elif settings.get("ignoreMissingValueFiles") is not True:
            owner.failure = BuildFailure(f"its values file {path} does not exist")
    layers.append(map_at(settings, "valuesObject") or _inline_values(settings.get("values")))
    values = overlay_values({}, *layers)
    for parameter in list_at(settings, "parameters"):
        values = helm_inputs.with_value(values, text_at(parameter, "name"), _parameter_value(parameter))
    return values, None not in layers and not settings.get("fileParameters")


def _values_path(name: str, owner: Owner, folder: str | None, context: Context) -> str | None:
    """Resolve an entry of `valueFiles`. None for a file that is not in this repository."""
    if re.search(r"[*?\[]|.\$|^\$(?:ARGOCD|\{)", name):
        return None  # a pattern, or one of Argo CD's variables
    if name.startswith("$"):
        ref, _, path = name[1:].partition("/")
        ref_sources = [source for source in sources_of(owner.spec).values() if source.get("ref") == ref]
        return join(".", path) if ref_sources and is_this_repository(ref_sources[0], context) else None
    if folder is None or "://" in name:
        return None
    return join("." if name.startswith("/") else folder, name)


def _inline_values(values: Any) -> Manifest | None:
    if values is None:
        return {}
    return parse_map(Source("values", values)) if isinstance(values, str) else None


def _parameter_value(parameter: Any) -> Any:
    value = dig(parameter, "value")
    is_typed = isinstance(value, str) and dig(parameter, "forceString") is not True
    return resolve(value) if is_typed and "." not in value else value
