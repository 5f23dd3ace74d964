"""Where a repository with no declared root starts: folders that nothing includes, and so are applied by hand."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from gitops_gen.kube.crds import KUSTOMIZATION_FILES
from gitops_gen.repository.argocd import applications, apps_chart
from gitops_gen.repository.builds import helm_inputs
from gitops_gen.repository.builds.model import BuildJob
from gitops_gen.repository.files import YAML_SUFFIXES, Files, join, parent_of
from gitops_gen.repository.model import (
    APPLICATION,
    APPLICATION_SET,
    AppliedObject,
    InstalledChart,
    list_at,
    map_at,
    text_at,
)
from gitops_gen.repository.search import documents_in, yaml_files_with
from gitops_gen.repository.urls import repository_id

ARGOCD_NAMESPACE = "argocd"

_APPLICATION = re.compile(rb"^[ {]*\"?kind\"?: *[\"']?Application(?:Set)?\b", re.MULTILINE)
_APPS_CHART = re.compile(rb"name: *[\"']?argocd-apps\b")


class EntryPoint(NamedTuple):
    """A kustomization, a chart, or loose files in one folder."""

    folder: str
    loose_files: tuple[str, ...] = ()


def files_with_applications(files: Files) -> list[str]:
    """The files that declare Applications: manifests, chart templates, and a Chart.yaml that wraps argocd-apps."""
    wrappers = yaml_files_with(files, apps_chart.CHART.encode(), _APPS_CHART)
    manifests = yaml_files_with(files, b"argoproj.io/", _APPLICATION)
    return [*manifests, *(path for path in wrappers if posixpath.basename(path) == helm_inputs.CHART_FILE)]


def entries_for(files: Files, paths: list[str]) -> dict[EntryPoint, list[str]]:
    """Map each outermost kustomization, chart or folder to those of `paths` that it includes. Shallowest first."""
    includers = _includers(files)
    entries: dict[EntryPoint, list[str]] = {}
    loose: dict[str, list[str]] = {}
    for path in paths:
        start = _chart_around(files, path) or path
        tops = _outermost(start, includers)
        if tops == [path]:
            loose.setdefault(parent_of(path), []).append(path)
        else:
            for top in tops:
                entries.setdefault(EntryPoint(top), []).append(path)
    for folder, found in loose.items():
        entries[EntryPoint(folder, tuple(found))] = found
    ordered = sorted(entries, key=lambda entry: (entry.folder.count("/"), entry.folder))
    return {entry: entries[entry] for entry in ordered}


def _chart_around(files: Files, path: str) -> str | None:
    if posixpath.basename(path) == helm_inputs.CHART_FILE:
        return parent_of(path)
    folder, templates, _ = f"./{path}".partition("/templates/")
    return join(".", folder) if templates and helm_inputs.is_chart(files, folder) else None


def _includers(files: Files) -> dict[str, list[str]]:
    """For each file, folder or local chart, the folders whose kustomization lists it."""
    includers: dict[str, list[str]] = {}
    for path in files.paths:
        if posixpath.basename(path) in KUSTOMIZATION_FILES:
            folder = parent_of(path)
            for entry in _included_paths(files, path):
                included = files.resolve(join(folder, entry))
                includers.setdefault(included, []).append(folder)
    return includers


def _included_paths(files: Files, path: str) -> Iterator[str]:
    kustomization = map_at(documents_in(files, path), 0)
    for field in ("resources", "bases", "components"):
        yield from map(str, list_at(kustomization, field))
    home = text_at(kustomization, "helmGlobals", "chartHome") or "charts"
    for chart in list_at(kustomization, "helmCharts"):
        yield f"{home}/{text_at(chart, 'name')}"


def _outermost(start: str, includers: dict[str, list[str]]) -> list[str]:
    tops, seen, waiting = [], {start}, [start]
    while waiting:
        path = waiting.pop()
        if path not in includers:
            tops.append(path)
        new = [folder for folder in includers.get(path, []) if folder not in seen]
        seen.update(new)
        waiting += new
    return tops


def entry_build(files: Files, entry: EntryPoint, owner_files: set[str]) -> BuildJob:
    """The build of an entry point. Loose files are applied with the YAML beside them, except other `owner_files`."""
    if entry.loose_files:
        beside = [path for path in files.children(entry.folder) if path.endswith(YAML_SUFFIXES)]
        others = [path for path in beside if path not in owner_files and files.is_file(path)]
        build = applications.directory_source(files, entry.folder, [*entry.loose_files, *others])
        build.failure = None  # an unreadable neighbour may be no manifest at all
        return build
    if helm_inputs.is_chart(files, entry.folder):
        name = posixpath.basename(entry.folder)
        release = InstalledChart(name, ARGOCD_NAMESPACE, name, "", entry.folder, {}, values_complete=False)
        return helm_inputs.helm_build(files, entry.folder, release)
    return applications.kustomize_source(files, entry.folder, {})


def likely_own_urls(objects: list[AppliedObject], files: Files) -> set[str]:
    """Guess this repository's URL: the `repoURL` whose paths most often exist here. Empty if none does."""
    votes: Counter[str] = Counter()
    for applied in objects:
        for url, path in _source_urls_and_paths(applied):
            folder = join(".", re.split(r"[*{]", path)[0])
            if url and path and files.is_folder(folder):
                # Every repository has a top folder, so that path proves little.
                votes[repository_id(url)] += 1 if folder == "." else 10
    return {url for url, _ in votes.most_common(1)}


def _source_urls_and_paths(applied: AppliedObject) -> Iterator[tuple[str, str]]:
    spec = map_at(applied.data, "spec")
    if applied.kind == APPLICATION_SET:
        for generator in list_at(spec, "generators"):
            for nested in (generator, *list_at(generator, "matrix", "generators")):
                rules = list_at(nested, "git", "directories") or list_at(nested, "git", "files")
                yield text_at(nested, "git", "repoURL"), text_at(rules, 0, "path")
        spec = map_at(spec, "template", "spec")
    if applied.kind in (APPLICATION, APPLICATION_SET):
        for source in applications.sources_of(spec).values():
            default_path = "." if source.get("ref") else ""
            yield text_at(source, "repoURL"), text_at(source, "path") or default_path
