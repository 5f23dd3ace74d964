"""MetalLB in folders that neither Flux nor Argo CD applies. They may describe one cluster, or several."""

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from gitops_gen.audit.metallb.contents import contents_of
from gitops_gen.audit.metallb.installs import find_install
from gitops_gen.audit.metallb.manifests import ManifestFiles
from gitops_gen.audit.metallb.model import Contents
from gitops_gen.audit.owner_errors import failed_build
from gitops_gen.diagnostics.errors import EnvironmentFailure
from gitops_gen.diagnostics.model import Code
from gitops_gen.kube.crds import KUSTOMIZATION_FILES
from gitops_gen.metallb.admission import is_metallb
from gitops_gen.metallb.releases import DEFAULT_NAMESPACE
from gitops_gen.repository.argocd.applications import kustomize_source
from gitops_gen.repository.builds.helm_inputs import helm_build, is_chart
from gitops_gen.repository.builds.model import BuildJob
from gitops_gen.repository.builds.runner import Runner
from gitops_gen.repository.entries import entries_for
from gitops_gen.repository.files import Files, join, parent_of
from gitops_gen.repository.follow import take_result
from gitops_gen.repository.model import BOOTSTRAP, InstalledChart, Owner, Ref
from gitops_gen.yamlio.read import display_name

NOT_BUILT = Code(
    "folder-not-built", "note", "Kustomize or Helm is missing or failed, so a folder's files are checked as written."
)

_HOLDS_CLUSTERS = re.compile(r"clusters|envs|environments|overlays|sites|regions|stages")


class Part(NamedTuple):
    """A kustomization, a chart or a loose file."""

    folder: str
    contents: Contents


class Group(NamedTuple):
    """The parts of one cluster."""

    folder: str
    parts: list[Part]

    @property
    def contents(self) -> Contents:
        return Contents(part.contents for part in self.parts)


def read_parts(files: Files, paths: Sequence[str], runner: Runner) -> list[Part]:
    """Read the files. One in a kustomization or a chart is read by building the outermost that includes it."""
    builds = [_build_of(files, folder) for folder in _outermost_folders(files, paths)]
    try:
        owners = run_by_hand(builds, runner)
    except EnvironmentFailure as failure:
        note = NOT_BUILT.at(None, "", f"the files are checked as they are written: {failure.message}", failure.hint)
        parts = read_loose(files, paths)
        parts[0].contents.diagnostics.append(note)
        return parts
    # A chart that does not render without its installer's values is still worth reading as a template.
    owners = [owner for owner in owners if owner.objects or owner.releases or owner.failure]
    parts = [Part(owner.ref.name, built_contents(owner, files)) for owner in owners]
    return parts + read_loose(files, _outside_builds(paths, owners))


def _outside_builds(paths: Sequence[str], owners: list[Owner]) -> list[str]:
    """The paths to read as loose files. One beside a kustomization that omits it is not applied, so is left out."""
    built = set().union(*(owner.inputs for owner in owners))
    built_folders = {owner.ref.name for owner in owners}
    return [path for path in paths if path not in built and parent_of(path) not in built_folders]


def _outermost_folders(files: Files, paths: Sequence[str]) -> list[str]:
    starts = [parent_of(path) if posixpath.basename(path) in KUSTOMIZATION_FILES else path for path in paths]
    folders: list[str] = []
    for entry in entries_for(files, starts):
        # A kustomization that no other lists comes back as if it were a loose file.
        if entry.loose_files:
            folders += filter(files.is_folder, entry.loose_files)
        else:
            folders.append(entry.folder)
    return list(dict.fromkeys(folders))


def read_loose(files: Files, paths: Sequence[str]) -> list[Part]:
    names = {path: display_name(files.top / path) for path in paths}
    manifests = ManifestFiles([(name, files.read(path)) for path, name in names.items()])
    parts = []
    for path, name in names.items():
        contents = manifests.by_file[name]
        contents.objects = [applied._replace(file=path) for applied in contents.objects]
        contents.charts = [chart._replace(file=path) for chart in contents.charts]
        parts.append(Part(parent_of(path), contents))
    return parts


def run_by_hand(builds: list[BuildJob], runner: Runner) -> list[Owner]:
    runner.run(builds)
    owners = [Owner(Ref(BOOTSTRAP, "", build.folder), None, None) for build in builds]
    for owner, build in zip(owners, builds, strict=True):
        take_result(owner, build, build.tree)
    return owners


def built_contents(owner: Owner, files: Files) -> Contents:
    contents = contents_of([owner], files)
    if owner.failure and any(b"metallb" in files.read(path) for path in owner.inputs):
        contents.diagnostics.append(failed_build(owner, owner.failure, files))
    return contents


def _build_of(files: Files, folder: str) -> BuildJob:
    if not is_chart(files, folder):
        return kustomize_source(files, folder, {})
    # Whoever installs it may give it more values, and another namespace.
    name = posixpath.basename(folder)
    chart = InstalledChart(name, DEFAULT_NAMESPACE, name, "", folder, {}, values_complete=False)
    build = helm_build(files, folder, chart)
    build.releases = [release._replace(namespace="") for release in build.releases]
    return build


def group_by_cluster(parts: Sequence[Part], folder: str) -> list[Group]:
    """Split the parts below `folder` into clusters. Parts in a subfolder with no pool are shared by all.

    Subfolders with pools are separate clusters if they conflict, or are under a folder such as `clusters`.
    """
    by_child = _by_child(parts, folder)
    shared = by_child.pop(folder, [])
    clusters = []
    is_split = _HOLDS_CLUSTERS.fullmatch(posixpath.basename(folder)) is not None
    for child, members in by_child.items():
        groups = group_by_cluster(members, child)
        is_split |= len(groups) > 1
        if groups[0].contents.has_pools:
            clusters += groups
        else:
            shared += members
    if len(clusters) < 2 or not (is_split or _exclude_each_other(clusters)):
        return [Group(folder, list(parts))]
    names = {posixpath.basename(group.folder) for group in clusters}
    return [Group(group.folder, [*_shared_with(group, shared, names), *group.parts]) for group in clusters]


def _by_child(parts: Sequence[Part], folder: str) -> dict[str, list[Part]]:
    """The parts by the subfolder that they are in, at any depth. The folder's own are under its own name."""
    by_child: dict[str, list[Part]] = {}
    for part in parts:
        child = posixpath.relpath(f"/{part.folder}", f"/{folder}").partition("/")[0]
        by_child.setdefault(join(folder, child), []).append(part)
    return by_child


def _exclude_each_other(groups: list[Group]) -> bool:
    """Whether two of the groups declare the same object, or both install MetalLB."""
    seen: set[tuple[str, str]] = set()
    for group in groups:
        contents = group.contents
        names = {(item.kind, item.name) for item in contents.resources if is_metallb(item) and item.name}
        if find_install(contents).method != "unknown":
            names.add(("release", "metallb"))
        if not seen.isdisjoint(names):
            return True
        seen |= names
    return False


def _shared_with(group: Group, shared: list[Part], cluster_names: set[str]) -> list[Part]:
    """The shared parts that a cluster gets. A folder named for another cluster, such as apps/east, is left out."""
    others = cluster_names - {posixpath.basename(group.folder)}
    return [part for part in shared if others.isdisjoint(part.folder.split("/"))]
