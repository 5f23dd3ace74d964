"""List the files that Helm would read for a local chart. Charts that it would download become releases instead."""

import posixpath
import re
from typing import Any

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Source
from gitops_gen.kube.resource import UNKNOWN, Manifest
from gitops_gen.repository.builds.model import BuildJob
from gitops_gen.repository.files import Files, join
from gitops_gen.repository.model import BuildFailure, InstalledChart, Unseen, list_at, map_at, text_at
from gitops_gen.yamlio.lenient import parse_keeping_last
from gitops_gen.yamlio.tree import dig, merge, replaced, scalars

CHART_FILE = "Chart.yaml"
VALUES_FILE = "gitops-gen-values.json"
KUBERNETES_VERSION = "1.34.0"

_MOST_NESTED_CHARTS = 10
_READS_THE_CLUSTER = re.compile(rb"\blookup\b|\.Capabilities\b")
# Helm would take these for an option, a file outside the staged ones, or something to download.
_UNSAFE_ARGUMENT = re.compile(r"^[-/]|://")
_RELEASE_NAME = re.compile(r"[a-z0-9][a-z0-9.-]{0,52}")
_INFLATION_FIELDS = ["name", "releaseName", "namespace", "valuesFile", "valuesInline", "valuesMerge"]
_INFLATION_FIELDS += ["additionalValuesFiles", "includeCRDs", "skipHooks", "skipTests", "apiVersions"]
_HELPER_USED = re.compile(rb'\b(?:include|template) +"([\w.-]+)"')
_HELPER_DEFINED = re.compile(rb'\bdefine +"([\w.-]+)"')
_NAMING_HELPER = re.compile(rb"(?i)name(?:space)?$|chart$")


def is_chart(tree: Files, folder: str) -> bool:
    return tree.is_file(join(folder, CHART_FILE))


def read_map(tree: Files, path: str) -> Manifest | None:
    """Read a file of values or settings. None if it is missing or is not valid YAML."""
    path = tree.resolve(path)
    return parse_map(tree.source(path)) if tree.is_file(path) else None


def parse_map(source: Source) -> Manifest | None:
    """The map in the first document, or an empty map. None if the text is not valid YAML."""
    try:
        return map_at(parse_keeping_last(source), 0)
    except Refused:
        return None


def overlay_values(base: Manifest, *layers: Manifest | None) -> Manifest:
    """Merge layers of Helm values over `base`, in order. None stands for a layer that cannot be read."""
    for layer in layers:
        base = merge(base, layer or {}, keep_idle_nulls=True)
    return base


def with_value(values: Manifest, dotted_path: str, value: Any) -> Manifest:
    """Set one value as `helm --set` does. List indexes are not supported."""
    for key in reversed(re.split(r"(?<!\\)\.", dotted_path)):
        value = {key.replace("\\.", "."): value}
    return overlay_values(values, value)


def helm_build(tree: Files, folder: str, release: InstalledChart) -> BuildJob:
    """The build of a local chart. `release` gives the name, the namespace and the values."""
    build = BuildJob("helm", tree, folder)
    unknown = {path: "unknown" for path, value in scalars(release.values) if value is UNKNOWN}
    build.is_exact = release.values_complete and not unknown
    _stage_chart(build, folder, folder, release)
    if build.releases:
        _stage_missing_helpers(build)
    build.stage_document(join(folder, VALUES_FILE), replaced(release.values, dict(unknown)))
    name = release.name if _RELEASE_NAME.fullmatch(release.name) else "release"
    build.arguments = [name, f"--namespace={release.namespace or 'default'}", f"--kube-version={KUBERNETES_VERSION}"]
    if not release.skips_crds_folder:
        build.arguments.append("--include-crds")
    return build


def _stage_missing_helpers(build: BuildJob) -> None:
    """Define the helpers that an umbrella chart takes from a remote chart that it wraps.

    A helper for a name yields a variable, so that the name counts as unknown. A helper for labels yields nothing.
    """
    if any(path.endswith(".tgz") for path in build.staged):
        return  # the helpers may be in there
    text = b"".join(build.staged.values())
    definitions = b""
    for helper in sorted(set(_HELPER_USED.findall(text)) - set(_HELPER_DEFINED.findall(text))):
        if _NAMING_HELPER.search(helper):
            definitions += b'{{ define "%s" }}${%s}{{ end }}' % (helper, helper)
        elif helper.lower().endswith(b"labels"):
            definitions += b'{{ define "%s" }}{{ end }}' % helper
    build.staged[join(build.folder, "templates/_gitops-gen.tpl")] = definitions


def stage_inflated_chart(build: BuildJob, entry: Manifest, folder: str, home: str) -> Manifest | None:
    """Stage an entry of a kustomization's `helmCharts`. Returns the entry to keep, or None to leave it out."""
    name, version = text_at(entry, "name"), text_at(entry, "version")
    names = [text_at(entry, "valuesFile"), *map(str, list_at(entry, "additionalValuesFiles"))]
    paths = [join(folder, name) for name in filter(None, names)]
    release = _inflated_release(build.tree, entry, paths)
    versioned, unversioned = join(folder, f"{home}/{name}-{version}/{name}"), join(folder, f"{home}/{name}")
    chart = versioned if is_chart(build.tree, versioned) else unversioned
    if not is_chart(build.tree, chart):
        build.releases.append(release)
        build.is_exact = False
        return None
    kept = {key: entry[key] for key in _INFLATION_FIELDS if key in entry}
    arguments = [name, release.name, release.namespace, *names, *map(str, list_at(entry, "apiVersions")), home]
    if not release.values_complete or any(map(_UNSAFE_ARGUMENT.search, arguments)):
        build.leave_out(Unseen("template", chart))
        return None
    for path in paths:
        build.stage(path)
    _stage_chart(build, chart, unversioned, release)
    build.arguments = ["--enable-helm"]
    return kept | {"kubeVersion": KUBERNETES_VERSION}


def _inflated_release(tree: Files, entry: Manifest, values_files: list[str]) -> InstalledChart:
    layers = [read_map(tree, path) for path in values_files]
    values = overlay_values({}, *_with_inline_values(entry, layers))
    return InstalledChart(
        name=text_at(entry, "releaseName") or text_at(entry, "name"),
        namespace=text_at(entry, "namespace"),
        chart=text_at(entry, "name"),
        version=text_at(entry, "version"),
        url=text_at(entry, "repo"),
        values=values,
        values_complete=None not in layers,
        skips_crds_folder=entry.get("includeCRDs") is not True,
    )


def _with_inline_values(entry: Manifest, files: list[Manifest | None]) -> list[Manifest | None]:
    """Order the layers of values. `valuesMerge` places `valuesInline`; `additionalValuesFiles` come last."""
    inline = map_at(entry, "valuesInline")
    if not text_at(entry, "valuesFile"):
        return [inline, *files]
    main, *additional = files
    if entry.get("valuesMerge") == "replace" and inline:
        return [inline, *additional]
    if entry.get("valuesMerge") == "merge":
        return [inline, main, *additional]
    return [main, inline, *additional]


def _stage_chart(build: BuildJob, folder: str, staged_at: str, release: InstalledChart, depth: int = 0) -> None:
    tree = build.tree
    metadata = read_map(tree, join(folder, CHART_FILE))
    if metadata is None or depth > _MOST_NESTED_CHARTS:
        build.fail(BuildFailure(f"{join(folder, CHART_FILE)} cannot be read"))
        return
    _stage_files(build, folder, staged_at)
    values = overlay_values(read_map(tree, join(folder, "values.yaml")) or {}, release.values)
    requirements = read_map(tree, join(folder, "requirements.yaml"))
    kept = []
    for dependency in list_at(requirements or metadata, "dependencies"):
        subchart = _subchart_release(dependency, release._replace(values=values))
        if _is_vendored(tree, folder, subchart.chart):
            kept.append(dependency)
        elif subchart.url.startswith("file://"):
            source = tree.resolve(join(folder, subchart.url.removeprefix("file://")))
            _stage_chart(build, source, join(staged_at, f"charts/{posixpath.basename(source)}"), subchart, depth + 1)
            kept.append(dependency)
        else:
            build.is_exact = False  # the templates may use its helpers and its default values
            if _is_enabled(dependency, values):
                build.releases.append(subchart)
    build.stage_document(join(staged_at, CHART_FILE), {**metadata, "dependencies": kept, "kubeVersion": ""})


def _stage_files(build: BuildJob, folder: str, staged_at: str) -> None:
    for path in build.tree.below(folder):
        name = posixpath.relpath(f"/{path}", f"/{folder}")
        content = build.tree.read(build.tree.resolve(path))
        if name in ("requirements.yaml", "requirements.lock", "Chart.lock"):
            continue
        if "templates/" in name and _READS_THE_CLUSTER.search(content):
            build.is_exact = False
        if name.startswith("charts/") and name.endswith(".tgz"):
            build.is_exact = False  # its templates may read the cluster too
        build.staged[join(staged_at, name)] = content


def _subchart_release(dependency: Any, parent: InstalledChart) -> InstalledChart:
    name = text_at(dependency, "name")
    return parent._replace(
        chart=name,
        version=str(dig(dependency, "version") or ""),
        url=text_at(dependency, "repository"),
        values=map_at(parent.values, text_at(dependency, "alias") or name),
        is_local=False,
    )


def _is_vendored(tree: Files, folder: str, name: str) -> bool:
    archive = re.compile(rf"{re.escape(name)}(-v?[0-9].*\.tgz)?")
    return any(archive.fullmatch(posixpath.basename(path)) for path in tree.children(join(folder, "charts")))


def _is_enabled(dependency: Any, values: Manifest) -> bool:
    for condition in text_at(dependency, "condition").split(","):
        value = dig(values, *condition.strip().split("."))
        if isinstance(value, bool):
            return value
    tags = [dig(values, "tags", str(tag)) for tag in list_at(dependency, "tags")]
    return True in tags or False not in tags
