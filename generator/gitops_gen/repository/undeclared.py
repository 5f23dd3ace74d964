"""Find the clusters of a repository that declares no root, as is usual with Argo CD."""

import re
from typing import NamedTuple

from gitops_gen.kube.crds import KUSTOMIZATION_FILES
from gitops_gen.repository.builds.helm_inputs import CHART_FILE
from gitops_gen.repository.clusters import ClusterReader
from gitops_gen.repository.entries import EntryPoint, entries_for
from gitops_gen.repository.files import join
from gitops_gen.repository.model import BOOTSTRAP, HELM_RELEASE, KUSTOMIZATION, Cluster, Ref, Unseen

_CLUSTER_FOLDER = re.compile(r"(?:^|/)(?:clusters?|envs?|environments|overlays|sites|regions|stages)/[^/]+")


class _Candidate(NamedTuple):
    entry: EntryPoint
    paths: list[str]  # its files that declare Kustomizations or Applications
    cluster: Cluster


def find_clusters(reader: ClusterReader, paths: list[str], site_outputs: list[str]) -> list[Cluster]:
    """Group `paths` into clusters. They hold the Kustomizations and Applications that no declared root reaches."""
    outputs, others = [], []
    for candidate in _not_applied_by_others(reader, paths):
        if candidate.cluster.root in site_outputs:
            outputs.append(candidate.cluster)
        else:
            others.append(candidate)
    kept, leftovers = _without_leftovers(others)
    clusters = [_as_one_cluster(reader, group, set(paths)) for group in _grouped(kept)]
    for cluster in clusters:
        cluster.bootstrap.unseen += [Unseen("script", path) for path in leftovers]
    return clusters + outputs


def _without_leftovers(candidates: list[_Candidate]) -> tuple[list[_Candidate], list[str]]:
    """Split off the files of lone Applications: beside an app-of-apps, they are more often leftovers than roots."""
    if not any(_has_grandchildren(candidate.cluster) for candidate in candidates):
        return candidates, []
    kept, leftover_files = [], []
    for candidate in candidates:
        if _is_leftover(candidate):
            leftover_files += candidate.paths
        else:
            kept.append(candidate)
    return kept, leftover_files


def _as_one_cluster(reader: ClusterReader, group: list[_Candidate], owner_files: set[str]) -> Cluster:
    if len(group) == 1:
        return group[0].cluster
    return reader.from_entries([candidate.entry for candidate in group], owner_files)


def _not_applied_by_others(reader: ClusterReader, paths: list[str]) -> list[_Candidate]:
    owner_files = set(paths)
    candidates: list[_Candidate] = []
    applied: set[str] = set()
    for entry, entry_paths in entries_for(reader.files, paths).items():
        if _is_applied(entry, entry_paths, applied):
            continue
        remaining = entry._replace(loose_files=tuple(path for path in entry.loose_files if path not in applied))
        for candidate in _candidates_of(reader, remaining, entry_paths, owner_files):
            inputs = candidate.cluster.inputs()
            candidates = [old for old in candidates if not _is_applied(old.entry, old.paths, inputs)]
            candidates.append(candidate)
            applied |= inputs
    return candidates


def _is_applied(entry: EntryPoint, paths: list[str], inputs: set[str]) -> bool:
    """Whether builds with these `inputs` apply the entry point.

    Overlays share their manifests, so the entry point's own kustomization.yaml or Chart.yaml must be an input too.
    """
    if entry.loose_files:
        return inputs.issuperset(entry.loose_files)
    index_files = [join(entry.folder, name) for name in (*KUSTOMIZATION_FILES, CHART_FILE)]
    return not inputs.isdisjoint(index_files) and inputs.issuperset(paths)


def _candidates_of(
    reader: ClusterReader, entry: EntryPoint, paths: list[str], owner_files: set[str]
) -> list[_Candidate]:
    """The clusters that start at an entry point. One folder may hold several clusters' roots, a file for each."""
    cluster = reader.from_entries([entry], owner_files)
    if len(cluster.owners) == 1:
        return []
    root_files = _files_of_parents(cluster)
    if len(root_files) < 2 or not entry.loose_files or not _declares_a_name_twice(cluster):
        return [_Candidate(entry, paths, cluster)]
    shared = [path for path in entry.loose_files if path not in root_files]
    candidates = []
    for path in entry.loose_files:
        if path in root_files:
            part = EntryPoint(entry.folder, (path, *shared))
            cluster = reader.from_entries([part], owner_files)._replace(root=path)
            candidates.append(_Candidate(part, [path], cluster))
    return candidates


def _files_of_parents(cluster: Cluster) -> set[str]:
    """The files with an owner that is applied by hand, and that applies other owners."""
    parents = {owner.ref for owner, applied in cluster.objects() if applied.is_owner and applied.kind != HELM_RELEASE}
    return {applied.file for applied in cluster.bootstrap.objects if applied.ref in parents}


def _declares_a_name_twice(cluster: Cluster) -> bool:
    refs = [applied.ref for applied in cluster.bootstrap.objects if applied.is_owner]
    below = [applied.ref for owner, applied in cluster.objects() if applied.is_owner and owner.parent]
    return len(set(refs)) < len(refs) or len(set(below)) < len(below)


def _has_grandchildren(cluster: Cluster) -> bool:
    below = [owner for owner in cluster.owners if owner.parent and owner.parent.kind != BOOTSTRAP]
    return any(owner.kind != HELM_RELEASE for owner in below)


def _is_leftover(candidate: _Candidate) -> bool:
    cluster = candidate.cluster
    is_flux = any(owner.kind == KUSTOMIZATION for owner in cluster.owners)
    return not (is_flux or _has_grandchildren(cluster) or _CLUSTER_FOLDER.search(cluster.root))


def _grouped(candidates: list[_Candidate]) -> list[list[_Candidate]]:
    """Merge candidates into one cluster, unless they declare the same owner or their paths name different clusters."""
    groups: list[tuple[str, set[Ref], list[_Candidate]]] = []
    for candidate in candidates:
        match = _CLUSTER_FOLDER.search(candidate.cluster.root)
        label = match[0] if match else ""
        names = {owner.ref for owner in candidate.cluster.declared_owners}
        for group_label, taken, members in groups:
            if group_label == label and taken.isdisjoint(names):
                taken.update(names)
                members.append(candidate)
                break
        else:
            groups.append((label, names, [candidate]))
    return [members for _, _, members in groups]
