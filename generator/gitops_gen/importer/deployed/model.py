"""The part of MetalLB in what a repository applies to one cluster."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from gitops_gen.importer.deployed.scope import Scope
from gitops_gen.kube.resource import Resource
from gitops_gen.metallb.admission import is_metallb
from gitops_gen.metallb.layers import NAME
from gitops_gen.metallb.upstream import is_metallb_chart, is_upstream_manifest
from gitops_gen.metallb.workloads import speaker_container
from gitops_gen.repository.files import Files
from gitops_gen.repository.model import (
    APPLICATION,
    BOOTSTRAP,
    HELM_RELEASE,
    AppliedObject,
    InstalledChart,
    Owner,
    list_at,
    map_at,
    text_at,
)
from gitops_gen.yamlio.tree import dig

# The kinds that a release refers to or depends on.
SOURCE_KINDS = ("HelmRepository", "OCIRepository", "GitRepository", "HelmChart")
SUPPORTING_KINDS = (*SOURCE_KINDS, "Namespace", "ConfigMap", "HelmChartConfig")

_DEPLOYS_METALLB = re.compile(rb"metallb\.io/v[0-9]|\bchart\W+metallb\b")
_HOLDS_CONFIGURATION = re.compile(r"metallb\.io/v[0-9]|address-pools")


class Deployment:
    def __init__(self, root: str, owners: list[Owner], files: Files, cluster_owners: Sequence[Owner] = ()) -> None:
        self.root = root  # the folder or file that the cluster starts from
        self.owners = owners
        self.files = files
        self.cluster_owners = cluster_owners  # includes the owners that deploy to other destinations

    @cached_property
    def objects(self) -> list[tuple[Owner, AppliedObject]]:
        """The objects that install or configure MetalLB, each with the owner that applies it."""
        releases = {owner.ref for owner, _ in self.releases if owner.kind == HELM_RELEASE}
        charts = {applied.name for _, applied in self.all_objects() if _is_chart_source(applied)}
        found = []
        for owner, applied in self.all_objects():
            if applied.ref in releases or _is_release(applied, charts) or _installs_or_configures(applied):
                found.append((owner, applied))
        return found

    @cached_property
    def releases(self) -> list[tuple[Owner, InstalledChart]]:
        """The releases of MetalLB's own chart, each with its owner. A local chart of that name is only a wrapper."""
        found = []
        for owner in self.owners:
            for release in owner.releases:
                if is_metallb_chart(release.chart) and not release.is_local:
                    found.append((owner, release))
        return found

    @cached_property
    def appliers(self) -> list[Owner]:
        """The owners that apply something of MetalLB's, or that would if they could be read."""
        applying = {owner for owner, _ in (*self.objects, *self.releases)}
        return [owner for owner in self.owners if owner in applying or _has_unread_metallb(owner, self.files)]

    @property
    def is_cluster(self) -> bool:
        """False for kustomizations and charts that no engine of the repository applies."""
        return any(owner.kind != BOOTSTRAP for owner in self.owners)

    def files_read(self) -> tuple[set[str], set[str]]:
        """The input files of the builds that succeeded, and those of the builds that failed."""
        built = {owner.declaration.file for owner in self.appliers if owner.declaration}
        failed: set[str] = set()
        for owner in self.owners:
            paths = map(self.files.resolve, owner.inputs)
            if _is_built(owner):
                built.update(paths)
            else:
                failed.update(paths)
        return built, failed

    @cached_property
    def referenced(self) -> list[tuple[Owner, AppliedObject]]:
        """The objects that the release needs: its Namespace, the chart's source, and ConfigMaps with values."""
        wanted = self._referenced_names()
        found = [(owner, applied) for owner, applied in self.all_objects() if (applied.kind, applied.name) in wanted]
        return [pair for pair in found if pair not in self.objects]

    def _referenced_names(self) -> set[tuple[str, str]]:
        wanted = {("Namespace", self.namespace)}
        for _, applied in self.objects:
            wanted.update(_references(applied))
        for _, applied in self.all_objects():
            if applied.kind == "HelmChart" and (applied.kind, applied.name) in wanted:
                wanted.update(_references(applied))
            elif applied.is_owner and NAME in applied.name and not self.is_cluster:
                wanted.add((applied.kind, applied.name))  # it was not followed, so it is read as a loose one is
        return wanted

    @property
    def namespace(self) -> str:
        """The namespace of MetalLB's release, or else of its first object that has one."""
        namespaces = [release.namespace for _, release in self.releases]
        namespaces += [applied.namespace for _, applied in self.objects]
        return next((namespace for namespace in namespaces if namespace), "")

    def all_objects(self) -> Iterator[tuple[Owner, AppliedObject]]:
        for owner in self.owners:
            for applied in owner.objects:
                yield owner, applied

    def is_dedicated(self, owner: Owner) -> bool:
        """Whether the owner exists for MetalLB alone, so that the site replaces it."""
        if _is_named_for_metallb(owner):
            return True
        ours = {applied for _, applied in self.objects}
        has_other_charts = any(not release.is_local and release.chart != NAME for release in owner.releases)
        others = [applied for applied in owner.objects if applied not in ours]
        return not has_other_charts and all(applied.kind in (*SUPPORTING_KINDS, "Secret") for applied in others)

    def installs(self, owner: Owner) -> bool:
        """Whether the owner applies MetalLB's release or its workloads."""
        holders = [holder.parent if holder.kind == HELM_RELEASE else holder for holder, _ in self.releases]
        if owner in holders:
            return True
        if any(is_upstream_manifest(unseen.name) and "/crd" not in unseen.name for unseen in owner.unseen):
            return True
        return any(holder is owner and _is_installation(applied) for holder, applied in self.objects)

    def configures(self, owner: Owner) -> bool:
        return any(holder is owner and is_metallb(Resource(applied.built)) for holder, applied in self.objects)

    def layer_of(self, owner: Owner, leaves_installer: bool) -> str:
        """The site's layer that replaces the owner. An owner of both the release and the pools becomes the release."""
        if self.installs(owner) and not leaves_installer:
            return "release"
        return "crds" if "crd" in owner.ref.name and not self.configures(owner) else "config"

    def starts_in(self, scope: Scope) -> bool:
        """Whether the user has named a whole cluster, rather than MetalLB's own folder."""
        return self.is_cluster and scope.holds(self.root)

    def own_paths(self) -> Iterator[str]:
        """The files that this deployment's MetalLB comes from."""
        for _, applied in self.objects:
            yield applied.file
        for owner in self.appliers:
            if self.is_dedicated(owner) or owner.failure:
                yield from owner.inputs
                if owner.declaration:
                    yield owner.declaration.file


def _is_built(owner: Owner) -> bool:
    """Whether the owner's objects are known: its build succeeded, and it has no template that was not expanded."""
    return owner.failure is None and not any(unseen.kind == "template" for unseen in owner.unseen)


def _references(applied: AppliedObject) -> Iterator[tuple[str, str]]:
    """The kind and name of each object that a HelmRelease or a HelmChart reads."""
    spec = map_at(applied.data, "spec")
    sources = [spec.get("chartRef"), spec.get("sourceRef"), dig(spec, "chart", "spec", "sourceRef")]
    for entry in (*sources, *list_at(spec, "valuesFrom")):
        if text_at(entry, "kind") in SUPPORTING_KINDS:
            yield text_at(entry, "kind"), text_at(entry, "name")
        elif flux_1_name := text_at(entry, "configMapKeyRef", "name"):
            yield "ConfigMap", flux_1_name
    if applied.group.endswith(".cattle.io"):
        yield "HelmChartConfig", applied.name


def _is_chart_source(applied: AppliedObject) -> bool:
    spec = map_at(applied.data, "spec")
    return applied.kind in SOURCE_KINDS and is_metallb_chart(text_at(spec, "chart") or text_at(spec, "url"))


def _is_release(applied: AppliedObject, chart_sources: set[str]) -> bool:
    """Whether this is a HelmRelease of MetalLB's chart.

    The repository reader does not follow one that is of Flux 1, or that no cluster applies.
    """
    chart = map_at(applied.data, "spec", "chart")
    is_named = is_metallb_chart(text_at(chart, "spec", "chart") or text_at(chart, "name"))
    is_referenced = text_at(applied.data, "spec", "chartRef", "name") in chart_sources
    return applied.kind == HELM_RELEASE and (is_named or is_referenced)


def _is_installation(applied: AppliedObject) -> bool:
    """Whether the object is MetalLB's speaker, or a k3s HelmChart of MetalLB."""
    is_k3s_chart = applied.group.endswith(".cattle.io") and is_metallb_chart(text_at(applied.data, "spec", "chart"))
    return is_k3s_chart or bool(speaker_container(Resource(applied.built)))


def _installs_or_configures(applied: AppliedObject) -> bool:
    if is_metallb(Resource(applied.built)) or applied.group == "metallb.io" or _is_installation(applied):
        return True
    if applied.kind == "ConfigMap":
        return "address-pools" in str(dig(applied.built, "data", "config"))
    # A chart that deploys whatever it is given has MetalLB's objects among its values.
    return applied.kind in (HELM_RELEASE, APPLICATION) and bool(_HOLDS_CONFIGURATION.search(_values_of(applied)))


def _values_of(applied: AppliedObject) -> str:
    return repr([dig(applied.built, "spec", key) for key in ("values", "source", "sources")])


def _has_unread_metallb(owner: Owner, files: Files) -> bool:
    """Whether MetalLB seems to be in a part of the owner that is remote, or that failed to build."""
    if any(is_upstream_manifest(unseen.name) for unseen in owner.unseen):
        return True
    is_hidden = owner.failure or any(unseen.kind != "operator" for unseen in owner.unseen)
    if is_hidden and _is_named_for_metallb(owner):
        return True
    return not _is_built(owner) and any(_DEPLOYS_METALLB.search(files.read(path)) for path in owner.inputs)


def _is_named_for_metallb(owner: Owner) -> bool:
    names = [owner.ref.name, text_at(owner.spec, "path"), text_at(owner.spec, "source", "path")]
    is_whole_cluster = owner.kind == BOOTSTRAP and any(applied.is_owner for applied in owner.objects)
    return not is_whole_cluster and any(NAME in name for name in names)
