"""One cluster's MetalLB at the base and now, in the form that the gate takes."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

from gitops_gen.audit.argocd_install import has_option
from gitops_gen.audit.deletions import deletes_its_objects, is_kept
from gitops_gen.audit.metallb.model import Applied, Install
from gitops_gen.audit.metallb.rules import CheckedCluster
from gitops_gen.diagnostics.model import Span
from gitops_gen.kube.resource import UNKNOWN
from gitops_gen.metallb.admission import is_metallb
from gitops_gen.metallb.configuration import Configuration
from gitops_gen.metallb.ip_ranges import Range, overlaps_between
from gitops_gen.plan.base.change import Change, Hints
from gitops_gen.plan.base.secrets import secrets_from
from gitops_gen.plan.base.state import POOL, Item, Key, State, key_of, resolved_item
from gitops_gen.plan.diff.ranges import ranges_of
from gitops_gen.repository.model import APPLICATION, BOOTSTRAP, HELM_RELEASE, KUSTOMIZATION, AppliedObject, Owner, Ref
from gitops_gen.targets import find_target
from gitops_gen.targets.apply_model import ApplyModel
from gitops_gen.targets.model import Advice
from gitops_gen.yamlio.tree import copy_map, replaced, scalars

_HINTS = Hints(
    find_services="the plan names the Services in the files; `kubectl get services --all-namespaces` shows the rest",
    reveal_variable="compare the variables' values yourself, or keep the addresses where they can be read",
    list_nodes="the nodes are not known here: `kubectl get nodes --show-labels` shows whether one is affected",
    announce_from_control_plane="set the chart value `speaker.ignoreExcludeLB: true`, unless no node has that label",
    provide_secret="keep the Secret, or first have something else create it and keep it from being pruned",
)
# By kind of owner: the target that applies objects in the same way.
_TARGETS = {KUSTOMIZATION: "flux", HELM_RELEASE: "helmfile", APPLICATION: "argocd"}
_INSTALLERS = {HELM_RELEASE: "flux", APPLICATION: "argocd"}
_POD_SECTIONS = ("controller", "speaker", "frr-k8s", "frrk8s")
_OTHER_ENGINE = Advice(wait="", retire="", reinstall="the old workloads must go before the new ones can start")


class ClusterChange(Change):
    hints = _HINTS

    def __init__(
        self, old: CheckedCluster, new: CheckedCluster, new_owners: Mapping[Ref, Owner], allowed_before: Collection[str]
    ):
        self.before, self.after = old, new
        self._new_owners = new_owners
        self._allowed_before = allowed_before
        self._declared = _by_key(new, old)
        self._applied = {**_by_key(old, old), **self._declared}

        old_objects, new_objects = _live_items(old, new), _items(new, self._declared)
        kept = self._never_pruned(old_objects, new_objects)
        claimed = {key for _, key, _ in overlaps_between(_pools_by_range(new_objects), _pools_by_range(kept))}
        self.left_behind = {key: item for key, item in kept.items() if key not in claimed}
        self.old = State(old_objects, _settings(old, new), lambda: _comparable_values(old))
        self.new = State({**new_objects, **self.left_behind}, _settings(new, old), lambda: _comparable_values(new))

        owner = next((item.owner for key, item in self._applied.items() if key.kind == POOL), None)
        # The webhook always denies a new pool that overlaps an unpruned one. The default model reports that.
        self.apply_model = ApplyModel() if claimed else _apply_model(owner)
        self.wait = f"until {owner.ref} has applied that commit" if owner and owner.parent else "until it is applied"
        self.advice = _advice(new.install)

    @cached_property
    def may_change_values(self) -> bool:
        return self.before.install.method == self.after.install.method == "chart"

    def at(self, key: Key, *field: str) -> Span | None:
        if key not in self._declared:
            return self.at_pools()
        resource = self._declared[key].resource
        if field and field[0] in self.new.objects[key].spec:
            return resource.at("spec", *field)
        return resource.span

    def at_pools(self) -> Span | None:
        for pool in self.after.network.pools:
            if pool.resource.span:
                return pool.resource.span
        return self.after.install.span

    def at_setting(self, component: str, setting: str) -> Span | None:
        return self.after.install.span

    def at_value(self, path: str) -> Span | None:
        chart = self.after.install.chart
        return chart.values.at(*path.split(".")) if chart else None

    def was_allowed(self, allow_key: str) -> bool:
        return allow_key in self._allowed_before

    def is_deleted(self, owner: Owner | None, applied: AppliedObject | None = None) -> bool:
        """Whether an object is deleted once its owner stops applying it. With no engine, it is assumed to be."""
        if owner is None or owner.kind == BOOTSTRAP:
            return True
        if applied and _is_protected(owner, applied):
            return False
        if successor := self._new_owners.get(owner.ref):
            return owner.prunes or successor.prunes
        return deletes_its_objects(owner)

    def _never_pruned(self, old: Mapping[Key, Item], new: Mapping[Key, Item]) -> dict[Key, Item]:
        """The objects that leave the files and stay in the cluster."""
        kept = {}
        for key in sorted(old.keys() - new.keys()):
            applied = self._applied.get(key)
            if applied and not self.is_deleted(applied.owner, _as_object(applied)):
                kept[key] = old[key]
        return kept


def _by_key(cluster: CheckedCluster, base: CheckedCluster) -> dict[Key, Applied]:
    """The cluster's MetalLB objects. If the engine applied the pools at the base, unapplied files are left out."""
    ours = [applied for applied in cluster.setup.contents.objects if is_metallb(applied.resource)]
    if base.setup.contents.has_pools and not base.setup.by_hand:
        ours = [applied for applied in ours if applied not in cluster.setup.by_hand]
    return {key_of(applied.resource): applied for applied in ours if applied.resource.name}


def _pools_by_range(items: Mapping[Key, Item]) -> list[tuple[Range, Key]]:
    ranges = []
    for key, item in items.items():
        if key.kind == POOL:
            ranges += [(addresses, key) for addresses in ranges_of(item)]
    return ranges


def _items(cluster: CheckedCluster, objects: Mapping[Key, Applied]) -> dict[Key, Item]:
    items = {key: resolved_item(applied.resource, applied.written) for key, applied in objects.items()}
    for resource in cluster.setup.contents.resources:
        items.update(secrets_from(resource, cluster.install.namespace or resource.namespace, is_default_namespace=True))
    return items


def _live_items(old: CheckedCluster, new: CheckedCluster) -> dict[Key, Item]:
    """The objects that are live before the change. One with an error that this change fixes has never been live."""
    never_live = _objects_with_errors(old) - _objects_with_errors(new)
    return {key: item for key, item in _items(old, _by_key(old, old)).items() if key.name not in never_live}


def _objects_with_errors(cluster: CheckedCluster) -> set[str]:
    return {item.subject for item in cluster.diagnostics if item.severity == "error"}


def _comparable_values(cluster: CheckedCluster) -> dict[str, Any]:
    """The chart values in a site's form: `${...}` for an unknown value, and no pod section that is not a map."""
    values = cluster.install.values
    texts = {path: "${...}" for path, value in scalars(values) if value is UNKNOWN}
    misshapen = [name for name in _POD_SECTIONS if not isinstance(values.get(name), dict)]
    return copy_map(replaced(values, dict(texts)), *misshapen)


def _settings(cluster: CheckedCluster, other: CheckedCluster) -> Configuration:
    """The cluster's configuration. A version, backend or namespace that it does not state is taken from `other`."""
    settings = cluster.network.configuration
    version = cluster.version if cluster.install.version else other.version
    backend = cluster.install.backend or other.install.backend or "frr"
    namespace = cluster.install.namespace or other.install.namespace or None
    return settings._replace(resources=(), version=version, backend=backend, namespace=namespace)


def _apply_model(owner: Owner | None) -> ApplyModel:
    return find_target(_TARGETS[owner.kind]).apply_model if owner and owner.kind in _TARGETS else ApplyModel()


def _advice(install: Install) -> Advice:
    owner = install.chart.owner if install.chart else None
    return find_target(_INSTALLERS[owner.kind]).advice if owner and owner.kind in _INSTALLERS else _OTHER_ENGINE


def _is_protected(owner: Owner, applied: AppliedObject) -> bool:
    if owner.kind == APPLICATION:
        return has_option(owner, "Prune=false", applied)
    return is_kept(owner, applied)


def _as_object(applied: Applied) -> AppliedObject | None:
    owner = applied.owner
    return next((item for item in owner.objects if item.built is applied.written), None) if owner else None
