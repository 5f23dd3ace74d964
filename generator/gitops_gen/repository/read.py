"""Find a repository's clusters, and read each of them.

files = on_disk(top)  # or at_revision(top, "main")
for cluster in read_repository(files, Runner()).clusters:
    for owner, applied in cluster.objects():
        print(owner.ref, owner.prunes, applied.ref, applied.at("metadata", "name"))
"""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from gitops_gen.output.lock import LOCK_NAME
from gitops_gen.repository import undeclared
from gitops_gen.repository.builds.helm_inputs import is_chart
from gitops_gen.repository.builds.kustomize_inputs import kustomization_in
from gitops_gen.repository.builds.runner import Runner
from gitops_gen.repository.clusters import ClusterReader
from gitops_gen.repository.entries import EntryPoint, files_with_applications
from gitops_gen.repository.files import YAML_SUFFIXES, Files, is_within, parent_of
from gitops_gen.repository.flux import roots
from gitops_gen.repository.model import Cluster, Repository
from gitops_gen.repository.preinstalled import add_preinstalled
from gitops_gen.repository.search import in_inactive_folder
from gitops_gen.repository.urls import repository_id
from gitops_gen.system.git import run_git, work_tree


def read_repository(files: Files, runner: Runner, scope: str = ".", named_roots: Sequence[str] = ()) -> Repository:
    """Read the clusters in or around the folder `scope`. `named_roots` replaces the search for roots."""
    reader = ClusterReader(files, runner, _remotes(files.top))
    kustomizations = roots.files_with_kustomizations(files)
    applications = files_with_applications(files)
    if named_roots:
        clusters = [_named_cluster(reader, root, applications) for root in named_roots]
    else:
        clusters = _flux_clusters(reader, kustomizations, scope)
        # Beside a declared root, a Kustomization that nothing applies is switched off, or is a leftover.
        candidates = applications if clusters else [*kustomizations, *applications]
        paths = [path for path in _unapplied(candidates, clusters) if _may_start_a_cluster(path, scope)]
        if paths:
            clusters += undeclared.find_clusters(reader, paths, site_outputs(files))
    unapplied = [path for path in _unapplied([*kustomizations, *applications], clusters) if is_within(path, scope)]
    clusters = _in_scope(clusters, scope)
    add_preinstalled(files, clusters, site_outputs(files))
    return Repository(files, sorted(clusters, key=lambda cluster: cluster.root), unapplied)


def site_outputs(files: Files) -> list[str]:
    """The folders that gitops-gen itself has written."""
    return [parent_of(path) for path in files.paths if path.rpartition("/")[2] == LOCK_NAME]


def _remotes(top: Path) -> set[str]:
    if work_tree(top) != top:
        return set()
    settings = os.fsdecode(run_git(top, "config", "--get-regexp", r"^remote\..*\.url$").stdout)
    return {repository_id(line.partition(" ")[2]) for line in settings.splitlines()}


def _flux_clusters(reader: ClusterReader, kustomizations: list[str], scope: str) -> list[Cluster]:
    found = _bootstrapped_roots(reader.files, scope)
    inside = [root for root in found.values() if is_within(root.folder, scope)]
    clusters = [reader.from_flux_root(root) for root in inside or found.values()]
    remaining = [path for path in _unapplied(kustomizations, clusters) if not in_inactive_folder(path, scope)]
    for root in roots.self_applying_roots(reader.files, remaining):
        if root.folder not in found and _unapplied([root.kustomization.file], clusters):
            found[root.folder] = root
            clusters.append(reader.from_flux_root(root))
    return clusters


def _bootstrapped_roots(files: Files, scope: str) -> dict[str, roots.FluxRoot]:
    """The roots that Flux's bootstrap sets up, by folder. A helmfile and a HelmRelease often declare the same root."""
    found: dict[str, roots.FluxRoot] = {}
    for root in roots.bootstrapped_roots(files):
        if not in_inactive_folder(root.kustomization.file, scope):
            found.setdefault(root.folder, root)
    return found


def _named_cluster(reader: ClusterReader, root: str, applications: list[str]) -> Cluster:
    files = reader.files
    kustomizations = [path for path in roots.files_with_kustomizations(files) if is_within(path, root)]
    for declared in (*roots.bootstrapped_roots(files), *roots.self_applying_roots(files, kustomizations)):
        if declared.folder == root:
            return reader.from_flux_root(declared)
    if kustomizations and files.is_folder(root):
        return reader.from_flux_root(roots.synced_folder(files, kustomizations[0], {"path": root}))
    entry = _named_entry(files, root)
    return reader.from_entries([entry], {*applications, *entry.loose_files})._replace(root=root)


def _named_entry(files: Files, root: str) -> EntryPoint:
    if files.is_file(root):
        return EntryPoint(parent_of(root), (root,))
    if kustomization_in(files, root) or is_chart(files, root):
        return EntryPoint(root)
    return EntryPoint(root, tuple(path for path in files.below(root) if path.endswith(YAML_SUFFIXES)))


def _may_start_a_cluster(path: str, scope: str) -> bool:
    return is_within(path, scope) and not in_inactive_folder(path, scope, may_be_in_chart=True)


def _unapplied(paths: Iterable[str], clusters: list[Cluster]) -> list[str]:
    applied: set[str] = set()
    for cluster in clusters:
        applied |= cluster.inputs() | cluster.bootstrap.inputs
    return [path for path in paths if path not in applied]


def _in_scope(clusters: list[Cluster], scope: str) -> list[Cluster]:
    """The clusters whose root is in `scope`; failing that, the clusters that apply a file from it."""
    inside = [cluster for cluster in clusters if is_within(cluster.root, scope)]
    return inside or [cluster for cluster in clusters if _reads_from(cluster, scope)]


def _reads_from(cluster: Cluster, folder: str) -> bool:
    return any(is_within(path, folder) for path in cluster.inputs())
