"""Find each cluster's MetalLB in a repository."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitops_gen.audit.metallb.contents import belongs_to_metallb, contents_of, has_metallb
from gitops_gen.audit.metallb.folders import Group, group_by_cluster, read_parts
from gitops_gen.audit.metallb.installs import find_install
from gitops_gen.audit.metallb.model import Contents, Setup
from gitops_gen.audit.metallb.rancher_fleet import Bundle, fleet_clusters
from gitops_gen.metallb.upstream import is_metallb_chart
from gitops_gen.repository.builds.kustomize_inputs import kustomization_in
from gitops_gen.repository.builds.runner import Runner
from gitops_gen.repository.files import YAML_SUFFIXES, Files, is_within, parent_of
from gitops_gen.repository.model import Repository
from gitops_gen.repository.rancher_fleet import bundle_file_around
from gitops_gen.repository.read import site_outputs
from gitops_gen.repository.search import in_inactive_folder

_DECLARES_POOL = re.compile(rb"""\bkind["']?: *["']?(?:IP)?AddressPool\b[^s]""")
_DECLARES_METALLB = re.compile(
    rb"""apiVersion\W+metallb\.io/|\b(?:chart|name)\W+(?:&\w+ +)?metallb\b|metallb\.github\.io|address-pools:"""
    rb"|metallb[/-]speaker|metallb/metallb/"
)


class Found(NamedTuple):
    setups: list[Setup]
    unapplied_pools: list[str]  # files with pools that are in no setup


def find_in_repository(repository: Repository, scope: str, runner: Runner) -> Found:
    """Find each cluster's MetalLB. Files that no engine applies may be leftovers, so they count only as a fallback."""
    files = repository.files
    fleet, paths = fleet_setups(files, unapplied_metallb_files(repository, scope), runner)
    setups = [*cluster_setups(repository), *fleet]
    if not repository.clusters and not fleet:
        return Found(folder_setups(files, paths, runner, scope), [])
    return with_pools_applied_by_hand(setups, paths, repository, runner)


def unapplied_metallb_files(repository: Repository, scope: str) -> list[str]:
    paths = [path for path in unapplied(repository, [scope]) if path.endswith(YAML_SUFFIXES)]
    paths = [path for path in paths if not in_inactive_folder(path, scope, may_be_in_chart=True)]
    return [path for path in paths if mentions_metallb(repository.files, path)]


def with_pools_applied_by_hand(setups: list[Setup], paths: list[str], repository: Repository, runner: Runner) -> Found:
    """If there is one MetalLB and its engine applies no pool, add the pools in `paths` to it as applied by hand."""
    files = repository.files
    pools = [path for path in paths if declares_pool(files, path)]
    if not pools or not _is_one_without_pools(setups):
        return Found(setups, pools)
    if any(kustomization_that_omits(path, repository) for path in pools):
        return Found(setups, pools)
    by_hand = folder_setups(files, paths, runner, parent_of(pools[0]))
    (installed,) = setups
    if len(by_hand) == 1:
        added = by_hand[0].contents
        return Found([installed._replace(contents=Contents([installed.contents, added]), by_hand=added.objects)], [])
    return Found([installed, *(setup._replace(install=installed.install) for setup in by_hand)], [])


def _is_one_without_pools(setups: list[Setup]) -> bool:
    return len(setups) == 1 and not setups[0].contents.has_pools and not setups[0].contents.unread


def kustomization_that_omits(path: str, repository: Repository) -> str | None:
    """The kustomization beside an unapplied file, if a cluster applies that kustomization."""
    kustomization = kustomization_in(repository.files, parent_of(path))
    return kustomization if any(kustomization in cluster.inputs() for cluster in repository.clusters) else None


def mentions_metallb(files: Files, path: str) -> bool:
    content = files.read(path)
    return (b"metallb" in content or b"address-pools" in content) and _DECLARES_METALLB.search(content) is not None


def declares_pool(files: Files, path: str) -> bool:
    return b"metallb.io/" in files.read(path) and _DECLARES_POOL.search(files.read(path)) is not None


def unapplied(repository: Repository, scopes: Sequence[str]) -> list[str]:
    files = repository.files
    read: set[str] = set()
    for cluster in repository.clusters:
        read.update(map(files.resolve, cluster.inputs() | cluster.bootstrap.inputs))
    return [path for path in files.paths if path not in read and is_within_any(path, scopes)]


def is_within_any(path: str, folders: Sequence[str]) -> bool:
    return any(is_within(path, folder) for folder in folders)


def cluster_setups(repository: Repository) -> Iterator[Setup]:
    outputs = site_outputs(repository.files)
    for cluster in repository.clusters:
        # One Flux or Argo CD may deploy to several clusters.
        for destination in dict.fromkeys(owner.destination for owner in cluster.owners):
            owners = [owner for owner in cluster.owners if owner.destination == destination]
            contents = contents_of(owners, repository.files)
            if has_metallb(contents):
                name = f"{cluster.root} ({destination})" if destination else cluster.root
                is_generated = any(is_within_any(file, outputs) for file in metallb_files(contents))
                yield Setup(name, contents, find_install(contents), cluster.root, is_generated)


def metallb_files(contents: Contents) -> set[str]:
    """The files that install or configure MetalLB."""
    files = {applied.file for applied in contents.objects if belongs_to_metallb(applied.resource)}
    return files | {chart.file for chart in contents.charts if is_metallb_chart(chart.release.chart) and chart.file}


def fleet_setups(files: Files, paths: Sequence[str], runner: Runner) -> tuple[list[Setup], list[str]]:
    """The setups in the Rancher Fleet bundles around `paths`, and the paths that are in no bundle."""
    bundle_files = set()
    outside_bundles = []
    for path in paths:
        bundle_file = bundle_file_around(files, path)
        if bundle_file is None:
            outside_bundles.append(path)
        elif mentions_metallb(files, path):
            bundle_files.add(bundle_file)
    bundles = [Bundle(files, file, runner) for file in sorted(bundle_files, key=parent_of)]
    groups = list(fleet_clusters(bundles)) if bundles else []
    return _as_setups(groups), outside_bundles


def folder_setups(files: Files, paths: Sequence[str], runner: Runner, name: str) -> list[Setup]:
    groups = group_by_cluster(read_parts(files, paths, runner), ".") if paths else []
    if len(groups) == 1:
        groups = [groups[0]._replace(folder=name)]
    return _as_setups(groups)


def _as_setups(groups: list[Group]) -> list[Setup]:
    setups = []
    for group in groups:
        contents = group.contents
        if has_metallb(contents) or contents.diagnostics:
            setups.append(Setup(group.folder, contents, find_install(contents)))
    return setups
