"""What a repository's helmfiles, scripts and bootstrap folders install before the engine starts.

Nothing is run, so this errs towards finding too much: what it finds can only remove a diagnostic, and never adds one.
"""

import posixpath
import re
from collections.abc import Iterator

from gitops_gen.repository.files import YAML_SUFFIXES, Files, is_within
from gitops_gen.repository.model import AppliedObject, Cluster, InstalledChart, Owner, Unseen, list_at, text_at
from gitops_gen.repository.search import documents_in, in_inactive_folder, objects_in, yaml_files_with
from gitops_gen.repository.urls import last_part

_SCRIPT = re.compile(
    r"(?:\.(?:sh|bash|just|mk|tf|tofu)|(?:^|/)(?:Makefile|\.?[jJ]ustfile|Taskfile[^/]*)|^README\.md)$"
    r"|(?:^|/)\.?(?:bootstrap|setup|taskfiles|talos|ansible)[^/]*/.*\.(?:ya?ml|j2|tmpl|tpl|gotmpl|tftpl|md)$"
)
_BOOTSTRAP_FOLDER = re.compile(r"(?:^|/)(?:bootstrap|setup)[^/]*/")
_KINDS_APPLIED_EARLY = {"CustomResourceDefinition", "AppProject", "GitRepository", "HelmRepository", "OCIRepository"}
_PROJECT = re.compile(rb"^kind: *AppProject", re.MULTILINE)
_NAME = r"[\"']?([a-z0-9][a-z0-9-]*)"
_NAMESPACES = [
    re.compile(rf"\bcreate +(?:namespace|ns) +{_NAME}"),
    re.compile(rf"kind: *Namespace\s+(?:apiVersion: *v1\s+)?metadata:\s+name: *{_NAME}"),
    re.compile(rf"\"kubernetes_namespace(?:_v1)?\"[^}}]*?\bname *= *{_NAME}"),
    re.compile(rf"\bhelm (?:.|\\\n)*?(?:-n|--namespace)[ =]+{_NAME}"),
]
_HELM_COMMAND = re.compile(r"\bhelm +(?:install|upgrade|template)\b((?:.*\\\n)*.*)")
_CHART_SETTING = re.compile(r"^[ -]*chart(?:_ref)? *[:=] *[\"']?([\w./:-]+)", re.MULTILINE)
_APPLY_COMMAND = re.compile(r"\b(?:kubectl|oc)\b.*\b(?:apply|create)\b.*?(?:-[fk]|--filename|--kustomize)[ =]+(\S+)")
_BUILD_COMMAND = re.compile(r"\bkustomize (?:build )?+(?:--\S+ )*+((?:\{\{.*?\}\}|[^\s|])+).*\| *kubectl")
_MANIFEST_URL = re.compile(r"^[ -]*[\"']?((?:https://|github\.com/)\S+(?:\.ya?ml|\?ref=\S+))", re.MULTILINE)


def add_preinstalled(files: Files, clusters: list[Cluster], site_outputs: list[str]) -> None:
    """Add what each bootstrap file installs to the clusters whose roots are nearest to that file."""
    applied = set().union(*(cluster.inputs() for cluster in clusters))
    for path in _bootstrap_files(files, site_outputs):
        if path not in applied:
            for cluster in _nearest(path, clusters):
                _add_file(cluster.bootstrap, files, path)
    for cluster in clusters:
        _fill_in_chart_names(cluster)
        if not cluster.root_is_declared:
            cluster.bootstrap.objects += _loose_projects(files, applied | cluster.bootstrap.inputs)


def _bootstrap_files(files: Files, site_outputs: list[str]) -> Iterator[str]:
    for path in files.paths:
        is_candidate = (_is_helmfile(path) or _SCRIPT.search(path)) and not in_inactive_folder(path)
        if is_candidate and not any(is_within(path, folder) for folder in site_outputs):
            yield path


def _is_helmfile(path: str) -> bool:
    return "helmfile" in path and path.endswith((*YAML_SUFFIXES, ".gotmpl"))


def _loose_projects(files: Files, applied: set[str]) -> Iterator[AppliedObject]:
    """The AppProjects that no owner applies. Whoever applies the root Application by hand applies these too."""
    for path in yaml_files_with(files, b"AppProject", _PROJECT):
        if path not in applied and not in_inactive_folder(path):
            yield from (found for found in objects_in(files, path) if found.kind == "AppProject")


def _nearest(path: str, clusters: list[Cluster]) -> list[Cluster]:
    shared = [len(posixpath.commonpath([path, cluster.root])) for cluster in clusters]
    return [cluster for cluster, length in zip(clusters, shared, strict=True) if length == max(shared)]


def _add_file(bootstrap: Owner, files: Files, path: str) -> None:
    text = files.source(path).text
    releases = list(_helmfile_releases(files, path)) if _is_helmfile(path) else []
    if not releases:
        releases = [_release(chart) for chart in _charts_in(text)]
    bootstrap.releases += releases
    for name in _all_matches(_NAMESPACES, text):
        bootstrap.objects.append(_namespace_object(name, path, files))
    for name in _all_matches([_APPLY_COMMAND, _BUILD_COMMAND, _MANIFEST_URL], text):
        name = re.sub(r"[\"'`;]", "", name)
        if re.search(r"\w", name) and name != "/dev/stdin":
            bootstrap.unseen.append(Unseen("script", name))
    if _BOOTSTRAP_FOLDER.search(path):
        bootstrap.objects += [applied for applied in objects_in(files, path) if applied.kind in _KINDS_APPLIED_EARLY]


def _all_matches(patterns: list[re.Pattern[str]], text: str) -> Iterator[str]:
    for pattern in patterns:
        yield from pattern.findall(text)


def _namespace_object(name: str, file: str, files: Files) -> AppliedObject:
    return AppliedObject({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}, file, files)


def _helmfile_releases(files: Files, path: str) -> Iterator[InstalledChart]:
    for document in documents_in(files, path):
        for entry in list_at(document, "releases"):
            chart = text_at(entry, "chart")
            name = text_at(entry, "name")
            if not chart or "{{" in chart:
                chart = name
            release = _release(chart)
            yield release._replace(name=name, namespace=text_at(entry, "namespace"), version=text_at(entry, "version"))


def _charts_in(text: str) -> Iterator[str]:
    yield from _CHART_SETTING.findall(text)
    for arguments in _HELM_COMMAND.findall(text):
        # Take every word for a chart: one of them is, and the others match no known chart.
        yield from re.findall(r"(?<!\S)[a-z][\w./:-]+", arguments)


def _release(chart: str) -> InstalledChart:
    return InstalledChart(last_part(chart), "", last_part(chart), "", chart, {}, values_complete=False)


def _fill_in_chart_names(cluster: Cluster) -> None:
    """Give a helmfile's release the chart of the HelmRelease that takes it over. Helmfiles often read it from there."""
    engine_releases = {}
    for owner, release in cluster.releases():
        if owner.parent:
            engine_releases[release.namespace, release.name] = release
    releases = cluster.bootstrap.releases
    for index, release in enumerate(releases):
        successor = engine_releases.get((release.namespace, release.name))
        if successor and release.chart == release.name:
            releases[index] = release._replace(chart=successor.chart, url=successor.url)
