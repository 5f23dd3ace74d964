"""Which step of which owner provides each CRD, Namespace and other object of a cluster."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from gitops_gen.audit.argocd_setup import ArgoSetup, read_setup
from gitops_gen.audit.charts import ChartCrds, Charts
from gitops_gen.audit.engines import ARGOCD, FLUX, KUBERNETES_NAMESPACES, OPENSHIFT_NAMESPACE_PREFIX
from gitops_gen.audit.graph import Prerequisite, Step
from gitops_gen.audit.settings import AuditSettings
from gitops_gen.audit.unseen import UnreadPart, unread_parts
from gitops_gen.diagnostics.suggestions import Suggestions
from gitops_gen.kube.crds import CRD_KIND
from gitops_gen.repository.context import artifacts_of
from gitops_gen.repository.files import Files
from gitops_gen.repository.follow import in_namespace
from gitops_gen.repository.model import (
    OWNER_GROUPS,
    THIS_CLUSTER,
    AppliedObject,
    Cluster,
    InstalledChart,
    Owner,
    Ref,
    list_at,
    text_at,
)
from gitops_gen.repository.scopes import is_namespaced_builtin
from gitops_gen.repository.search import in_inactive_folder, yaml_files_with
from gitops_gen.yamlio.tree import dig

KUSTOMIZE_GROUP = "kustomize.config.k8s.io"  # of kustomization.yaml, which no API server knows

_CRD_DOCUMENT = re.compile(rb"^kind: *CustomResourceDefinition", re.MULTILINE)

_Key = tuple[str, Ref]  # the destination, and what is wanted there


def namespace_ref(name: str) -> Ref:
    return Ref("Namespace", "", name)


def crd_ref(group: str, kind: str) -> Ref:
    """The reference that stands for a kind's CRD: the kind, with the API group as its name."""
    return Ref(kind, "", group)


def defined_by(crd: AppliedObject) -> Ref:
    return crd_ref(text_at(crd.data, "spec", "group"), text_at(crd.data, "spec", "names", "kind"))


class ChartProvider(NamedTuple):
    """A release that brings, or could bring, the CRDs of one API group."""

    step: Step
    release: InstalledChart
    crds: ChartCrds


class Inventory:
    """What each step of a cluster provides. Add every provider before asking for a prerequisite: those are cached."""

    def __init__(self, files: Files, cluster: Cluster, settings: AuditSettings, charts: Charts) -> None:
        self.files = files
        self.cluster = cluster
        self.settings = settings
        self.charts = charts
        self.steps: dict[Owner, list[Step]] = {}
        self.ready: dict[Owner, Step] = {}
        self.applied: dict[Owner, Step] = {}  # by this step, the owner's unreadable objects exist
        self.applied_first: dict[Owner, Step] = {}  # by this step, a Kustomization's CRDs and Namespaces exist
        self.has_objects: dict[Owner, Step] = {}  # by this step, an Application has an object in the cluster
        self.providers: dict[_Key, list[Step]] = {}
        self.chart_crds: dict[tuple[str, str], list[ChartProvider]] = {}  # by destination and API group
        self.scopes: dict[Ref, bool] = {}  # whether each custom kind is namespaced
        self.served_versions: dict[Ref, set[str]] = {}
        self.prerequisites: dict[tuple[str, str, Ref], Prerequisite | None] = {}
        self.unread_by_step: dict[tuple[Prerequisite, Step], UnreadPart] = {}
        self._suggestions: dict[str, Suggestions] = {}

    def add(self, ref: Ref, step: Step) -> None:
        self.providers.setdefault((step.owner.destination, ref), []).append(step)

    def add_object(self, applied: AppliedObject, step: Step) -> None:
        if applied.kind == CRD_KIND:
            self.add(defined_by(applied), step)
            self.scopes[defined_by(applied)] = text_at(applied.data, "spec", "scope") == "Namespaced"
            self.served_versions.setdefault(defined_by(applied), set()).update(_served_versions(applied))
        elif applied.kind == "Namespace":
            self.add(namespace_ref(applied.name), step)
        else:
            for ref in (applied.ref, *artifacts_of(applied)):
                self.add(ref, step)

    def add_release(self, release: InstalledChart, with_manifests: Step, once_running: Step) -> None:
        for applied in _objects_in_values(release, self.files):
            self.add_object(applied, with_manifests)
        for crds in self.charts.crds_of(release):
            step = once_running if crds.origin == "runtime" else with_manifests
            key = (step.owner.destination, crds.group)
            self.chart_crds.setdefault(key, []).append(ChartProvider(step, release, crds))
            for kind, namespaced in crds.kinds.items():
                self.scopes.setdefault(crd_ref(crds.group, kind), namespaced)

    def is_namespaced(self, applied: AppliedObject) -> bool | None:
        if _is_engine_object(applied):
            return True
        builtin = is_namespaced_builtin(applied.group, applied.kind)
        return self.scopes.get(crd_ref(applied.group, applied.kind)) if builtin is None else builtin

    def charts_with(self, destination: str, crd: Ref) -> list[ChartProvider]:
        """The releases whose chart has this CRD, including those that are set not to install it."""
        return [chart for chart in self.chart_crds.get((destination, crd.name), []) if chart.crds.covers(crd.kind)]

    def crd_of(self, applied: AppliedObject, destination: str) -> Prerequisite | None:
        """The prerequisite that the object's CRD exists. None if the CRD is taken to exist from the start."""
        if not applied.kind or is_namespaced_builtin(applied.group, applied.kind) is not None:
            return None
        if _is_engine_object(applied):
            return None
        crd = crd_ref(applied.group, applied.kind)
        key = ("crd", destination, crd)
        if key not in self.prerequisites:
            self.prerequisites[key] = self._crd_prerequisite(crd, destination)
        return self.prerequisites[key]

    def _crd_prerequisite(self, crd: Ref, destination: str) -> Prerequisite | None:
        if crd.name == KUSTOMIZE_GROUP:
            return Prerequisite(crd)
        if crd.name in self.settings.preinstalled_groups:
            return None
        charts = self.charts_with(destination, crd)
        providers = [*self.providers.get((destination, crd), [])]
        providers += [chart.step for chart in charts if chart.crds.installed is not False]
        # A CRD with no trace in the repository may well come with the distribution or from a running operator.
        if not (providers or _could_be_switched_on(crd, charts) or self._is_surely_missing(crd)):
            return None
        names = [crd.name, *(chart.release.chart for chart in charts)]
        named, possible = self._unread_with_crd(names, destination)
        return self._prerequisite(crd, providers + named, possible, destination)

    def _unread_with_crd(self, names: list[str], destination: str) -> tuple[list[Step], list[UnreadPart]]:
        """The steps of the unread parts that are named for the CRD, and all the unread parts that could hold it."""
        possible = [
            part for part in self.unread if part.owner.destination == destination and part.could_hold_crd(names)
        ]
        named = [part for part in possible if part.holds_crds and part.mentions(names)]
        return [self._earliest_step(part) for part in named], possible

    def _earliest_step(self, part: UnreadPart) -> Step:
        """The step by which the part's CRDs and Namespaces exist."""
        return self.applied_first.get(part.owner) or self.applied[part.owner]

    def _is_surely_missing(self, crd: Ref) -> bool:
        return not self.unread and self.unapplied_definition(crd) is not None

    def unapplied_definition(self, crd: Ref) -> str | None:
        """The file that defines a CRD which no owner applies, if there is such a file."""
        named = re.compile(rb"^ +kind: *[\"']?%s[\"']?\s*$" % re.escape(crd.kind.encode()), re.MULTILINE)
        for path in self._files_with_crds:
            content = self.files.read(path)
            if f"group: {crd.name}".encode() in content and named.search(content):
                return path
        return None

    @cached_property
    def _files_with_crds(self) -> list[str]:
        paths = yaml_files_with(self.files, CRD_KIND.encode(), _CRD_DOCUMENT)
        return [path for path in paths if not in_inactive_folder(path, may_be_in_chart=True)]

    def namespace(self, name: str, destination: str) -> Prerequisite | None:
        is_builtin = name in KUBERNETES_NAMESPACES or name.startswith(OPENSHIFT_NAMESPACE_PREFIX)
        if not name or is_builtin or name in self.settings.preinstalled_namespaces:
            return None
        key = ("namespace", destination, namespace_ref(name))
        if key not in self.prerequisites:
            providers = self.providers.get((destination, namespace_ref(name)), [])
            parts = [part for part in self.unread if part.could_hold_namespace(name, bool(providers))]
            self.prerequisites[key] = self._prerequisite(namespace_ref(name), providers, parts, destination)
        return self.prerequisites[key]

    def existence(self, ref: Ref, location: str) -> Prerequisite | None:
        """The prerequisite that a source or a project exists. None if it is taken to exist from the start."""
        if location == THIS_CLUSTER and ref in self.cluster.own_sources:
            return None
        return self._named_object("exists", ref, self.providers.get((location, ref), []), location)

    def readiness(self, ref: Ref, location: str) -> Prerequisite | None:
        """The prerequisite that a Kustomization, a HelmRelease or an Application is ready."""
        owner = self.owners.get((location, ref))
        return self._named_object("ready", ref, [self.ready[owner]] if owner else [], location)

    def _named_object(self, state: str, ref: Ref, providers: list[Step], location: str) -> Prerequisite | None:
        if not ref.name or f"{ref.kind}/{ref.qualified_name}" in self.settings.preinstalled_objects:
            return None
        key = (state, location, ref)
        if key not in self.prerequisites:
            parts = []
            if not providers:
                has_lookalike = self.lookalike(ref) is not None
                parts = [part for part in self.unread if part.could_hold_owner(ref.name, has_lookalike)]
            self.prerequisites[key] = self._prerequisite(ref, providers, parts, location)
        return self.prerequisites[key]

    def _prerequisite(
        self, subject: Ref, providers: list[Step], parts: list[UnreadPart], destination: str
    ) -> Prerequisite:
        prerequisite = Prerequisite(subject, providers)
        for part in sorted(parts, key=lambda part: not part.mentions([subject.name])):
            if part.owner.destination == destination:
                # Only a CRD or a Namespace is asked for with no namespace.
                step = self.applied[part.owner] if subject.namespace else self._earliest_step(part)
                prerequisite.unseen_providers.append(step)
                self.unread_by_step[prerequisite, step] = part
        # What a folder that does not build would have held is unknown, so its absence is no second error.
        if not providers and not (subject.namespace and self.lookalike(subject)):
            prerequisite.unseen_providers += [self.applied[owner] for owner in self.failed]
        return prerequisite

    def lookalike(self, ref: Ref) -> Ref | None:
        """The object that `ref` probably means: the same name in another namespace, or nearly the same name."""
        by_name = self.by_kind.get(ref.kind, {})
        if ref.kind not in self._suggestions:
            self._suggestions[ref.kind] = Suggestions(by_name)
        name = ref.name if ref.name in by_name else self._suggestions[ref.kind].closest(ref.name)
        # `metallb-config` is near to `metallb`, and yet is no misspelling of it.
        if name is None or abs(len(name) - len(ref.name)) > 2:
            name = next((other for other in by_name if _differ_by_prefix(other, ref.name)), None)
        return by_name[name] if name else None

    @cached_property
    def by_kind(self) -> dict[str, dict[str, Ref]]:
        found: dict[str, dict[str, Ref]] = {}
        for _, ref in self.providers:
            found.setdefault(ref.kind, {})[ref.name] = ref
        return found

    @cached_property
    def owners(self) -> dict[_Key, Owner]:
        return {(owner.location, owner.ref): owner for owner in self.cluster.owners}

    @cached_property
    def argocd(self) -> ArgoSetup:
        return read_setup(self.files, self.cluster)

    @cached_property
    def failed(self) -> list[Owner]:
        return [owner for owner in self.cluster.owners if owner.failure]

    @cached_property
    def unread(self) -> list[UnreadPart]:
        return unread_parts(self.cluster, self.charts)

    @cached_property
    def unread_by_owner(self) -> dict[Owner, list[UnreadPart]]:
        found: dict[Owner, list[UnreadPart]] = {}
        for part in self.unread:
            found.setdefault(part.owner, []).append(part)
        return found

    @cached_property
    def kinds_of_unknown_origin(self) -> set[Ref]:
        """The custom kinds that are in use, and whose CRD no known chart and no file brings."""
        return {crd for reason, _, crd in self.prerequisites if reason == "crd" and not self._is_installed_here(crd)}

    def _is_installed_here(self, crd: Ref) -> bool:
        in_charts = any(chart.crds.installed for chart in self.charts_with(THIS_CLUSTER, crd))
        return in_charts or (THIS_CLUSTER, crd) in self.providers


def _served_versions(crd: AppliedObject) -> list[str]:
    return [text_at(version, "name") for version in list_at(crd.data, "spec", "versions") if dig(version, "served")]


def _objects_in_values(release: InstalledChart, files: Files) -> Iterator[AppliedObject]:
    """Many charts take a list such as `extraObjects`, and apply it as it is."""
    for key in release.values:
        for entry in list_at(release.values, key):
            if text_at(entry, "apiVersion") and text_at(entry, "kind") not in OWNER_GROUPS:
                yield in_namespace(AppliedObject(entry, "", files), release.namespace)


def _is_engine_object(applied: AppliedObject) -> bool:
    is_argocd = applied.group == "argoproj.io" and applied.kind in ARGOCD.own_kinds
    return is_argocd or applied.group.endswith(FLUX.own_group_suffixes)


def _could_be_switched_on(crd: Ref, charts: list[ChartProvider]) -> bool:
    """Whether a chart's setting would install the CRD. Shared APIs, such as the Gateway API, often come otherwise."""
    if crd.name.endswith(".k8s.io") or crd.name == "monitoring.coreos.com":
        return False
    return any(chart.crds.how_to_install and crd.kind in chart.crds.kinds for chart in charts)


def _differ_by_prefix(one: str, other: str) -> bool:
    return one.endswith(f"-{other}") or other.endswith(f"-{one}")
