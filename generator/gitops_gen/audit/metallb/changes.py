"""Check each cluster's change to MetalLB with the same gate as a site's, and build its plan."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitops_gen.audit.metallb.cluster_change import ClusterChange
from gitops_gen.audit.metallb.model import Contents, Install
from gitops_gen.audit.metallb.review import Review
from gitops_gen.audit.metallb.rules import CheckedCluster
from gitops_gen.diagnostics.model import Code, Diagnostic
from gitops_gen.diagnostics.wording import listing
from gitops_gen.metallb.admission import is_metallb
from gitops_gen.metallb.ip_ranges import Range
from gitops_gen.metallb.layers import NAME
from gitops_gen.metallb.services.allocator import Allocator
from gitops_gen.metallb.services.checks import SERVICE_CODES
from gitops_gen.metallb.services.model import Service
from gitops_gen.metallb.services.pools import Pools, namespaces_in
from gitops_gen.plan.analysis import NetworkAnalysis
from gitops_gen.plan.build import network_entries
from gitops_gen.plan.diff.releases import consequence_entries
from gitops_gen.plan.diff.services import LiveServices
from gitops_gen.plan.hazards.chart_values import check_chart_values
from gitops_gen.plan.hazards.gate import network_hazards
from gitops_gen.plan.hazards.installer_changes import RELEASE_REMOVED
from gitops_gen.plan.hazards.release_changes import check_downgrade, check_release
from gitops_gen.plan.model import PlanEntry, SitePlan, plan_entry
from gitops_gen.repository.model import HELM_RELEASE, Owner, Ref, Repository

LEFT_BEHIND = Code(
    "objects-left-behind",
    "note",
    "MetalLB's objects leave the repository, and nothing prunes them. They keep working until the cluster is rebuilt.",
)
NOT_COMPARED = Code(
    "change-unchecked", "note", "One side of a cluster's change of MetalLB cannot be read, so the two are not compared."
)

_SETTING_NOUNS = {"name": "release name", "namespace": "namespace", "backend": "backend"}


class Changes(NamedTuple):
    findings: dict[str, list[Diagnostic]]  # by cluster
    plans: list[SitePlan]  # of the clusters that change
    hurt_services: set[str]  # the Services that a hazard of the change names

    def explains(self, diagnostic: Diagnostic) -> bool:
        """Whether `diagnostic` is about a Service that a hazard of the change already names."""
        return diagnostic.subject in self.hurt_services and diagnostic.code in SERVICE_CODES


def check_changes(before: Review, after: Review | None, repository: Repository) -> Changes:
    after = after or Review([], {}, [], [])
    changes = Changes({}, [], set())
    for old, new in _pairs(before, after, repository):
        owners = _owners_of(new, repository)
        if _is_checked_elsewhere(old, new) or _stops_building(old, owners):
            continue
        if reason := _why_not_comparable(old, new):
            message = f"the change of MetalLB in {new.name} is not checked: {reason}"
            hint = "check by hand that every address stays in a pool, and stays announced"
            changes.findings[new.name] = [NOT_COMPARED.at(new.install.span, new.name, message, hint)]
            continue
        change = ClusterChange(old, new, owners, before.allow)
        services = _services_that_stay(old, new)
        analysis = NetworkAnalysis(change, services)
        changes.findings[new.name] = [
            *_check_release(change),
            *check_chart_values(change, analysis.disruptions),
            *network_hazards(analysis),
            *_left_behind(change),
        ]
        changes.hurt_services.update(entry.facts["service"] for entry in analysis.hurt_services)
        if entries := list(_entries(change, analysis, services)):
            changes.plans.append(SitePlan(new.name, "MetalLB", "changed", entries, noun="cluster"))
    return changes


def _pairs(before: Review, after: Review, repository: Repository) -> Iterator[tuple[CheckedCluster, CheckedCluster]]:
    """Each cluster's old and new MetalLB. A Flux or Argo CD cluster that has left the repository is not checked."""
    gone = {cluster.name: cluster for cluster in before.clusters}
    added = []
    for cluster in after.clusters:
        if cluster.name in gone:
            yield gone.pop(cluster.name), cluster
        else:
            added.append(cluster)
    roots = {cluster.root for cluster in repository.clusters}
    for old in gone.values():
        if successor := _successor(old, added, is_only_one=len(gone) == 1):
            yield old, successor
        elif old.setup.root is None or old.setup.root in roots:
            without_metallb = old.setup._replace(contents=Contents(), install=Install("unknown"), by_hand=())
            yield old, CheckedCluster(without_metallb)


def _successor(old: CheckedCluster, added: list[CheckedCluster], is_only_one: bool) -> CheckedCluster | None:
    """The same cluster under a new name: the only candidate, or the one that has most of the same ranges."""
    if is_only_one and len(added) == 1:
        return added[0]
    shared = {new: len(_ranges_of(old) & _ranges_of(new)) for new in added}
    return max((new for new in added if shared[new]), key=shared.__getitem__, default=None)


def _ranges_of(cluster: CheckedCluster) -> set[Range]:
    return set().union(*(pool.ranges for pool in cluster.network.pools))


def _is_checked_elsewhere(old: CheckedCluster, new: CheckedCluster) -> bool:
    """Whether the site's own gate checks the change, or a new error blocks it anyway.

    The commit that first brings a site is checked here, as that site has no base to compare with.
    """
    if old.setup.is_site_output and new.setup.is_site_output:
        return True
    return not _errors_of(new) <= _errors_of(old)


def _errors_of(cluster: CheckedCluster) -> set[str]:
    return {item.allow_key for item in cluster.diagnostics if item.severity == "error"}


def _why_not_comparable(old: CheckedCluster, new: CheckedCluster) -> str:
    if old.predates_crds != new.predates_crds:
        return "one side is configured by the ConfigMap of the releases before 0.13"
    unread = [name for name in new.setup.contents.unread if name not in old.setup.contents.unread]
    if unread:
        return f"{listing(unread, most=3)} can no longer be read in full"
    return ""


def _owners_of(cluster: CheckedCluster, repository: Repository) -> dict[Ref, Owner]:
    owners = {}
    for other in repository.clusters:
        if other.root == cluster.setup.root:
            owners.update({owner.ref: owner for owner in other.owners})
    return owners


def _stops_building(old: CheckedCluster, new_owners: dict[Ref, Owner]) -> bool:
    """Whether an owner of MetalLB, or a parent of one, now fails to build. It then applies and prunes nothing."""
    contents = old.setup.contents
    waiting = [applied.owner for applied in contents.objects if is_metallb(applied.resource)]
    waiting.append(old.install.chart.owner if old.install.chart else None)
    for owner in waiting:  # the list grows during the loop
        if owner and owner.ref in new_owners and new_owners[owner.ref].failure:
            return True
        if owner and owner.parent not in waiting:
            waiting.append(owner.parent)
    return False


def _services_that_stay(old: CheckedCluster, new: CheckedCluster) -> LiveServices:
    """The Services in both commits. Each is taken to hold its pinned addresses; one that pins others is left out."""
    namespaces = namespaces_in(new.setup.contents.resources)
    held = {}
    for service, _, addresses in Allocator(Pools(old.network, namespaces), old.services).assignments:
        held[service.qualified_name] = addresses if service.pin(old.version).is_set else ()
    services = []
    for service in new.services:
        name = service.qualified_name
        if name in held and set(held[name]) == set(service.pinned_addresses(new.version)):
            services.append(service._replace(held=held[name]))
    return LiveServices(services, namespaces)


def _release_of(cluster: CheckedCluster, other: CheckedCluster) -> dict[str, str]:
    """The release's name and namespace. Each is empty if `other` does not state it, so that it is not a change."""
    install = cluster.install
    name = install.chart.release.name if install.chart and other.install.chart else ""
    namespace = install.namespace if other.install.namespace else ""
    return {"name": name, "namespace": namespace}


def _check_release(change: ClusterChange) -> Iterator[Diagnostic]:
    old, new = change.before, change.after
    if _is_uninstalled(change):
        message = "nothing installs MetalLB any more, and once its release is pruned every load balancer goes down"
        hint = "keep the release; or first stop the engine from pruning it, and wait until that is live"
        yield RELEASE_REMOVED.at(change.at_pools(), NAME, message, hint)
    elif old.setup.contents.has_pools and new.install.method != "unknown":
        yield from check_release(change, NAME, _release_of(old, new), _release_of(new, old))
        if old.install.version and new.install.version:
            yield from check_downgrade(change, NAME, str(old.install.version), str(new.install.version))


def _is_uninstalled(change: ClusterChange) -> bool:
    """Whether the change deletes MetalLB's release while pools remain. If those go too, their loss is the hazard."""
    chart = change.before.install.chart
    if chart is None or change.after.install.method != "unknown" or not change.after.setup.contents.has_pools:
        return False
    owner = chart.owner
    if owner and owner.kind == HELM_RELEASE:
        return change.is_deleted(owner.parent, owner.declaration)
    return owner is not None and change.is_deleted(owner)


def _left_behind(change: ClusterChange) -> Iterator[Diagnostic]:
    if change.left_behind:
        names = [f"{key.kind}/{key.name}" for key in change.left_behind]
        message = f"nothing prunes {listing(names, most=4)}: the cluster keeps what the repository no longer has"
        hint = "a rebuilt cluster would lack it, so delete it by hand once no Service needs it"
        yield LEFT_BEHIND.at(change.at_pools(), names[0], message, hint)


def _entries(change: ClusterChange, analysis: NetworkAnalysis, services: LiveServices) -> Iterator[PlanEntry]:
    settings = list(_setting_entries(change))
    yield from _unpinned_entries(change.before, analysis, services.services)
    # Under frr-k8s the sessions are in pods of their own, which a new speaker leaves alone.
    backends = {change.old.settings.backend, change.new.settings.backend}
    yield from network_entries(analysis, restarting=bool(settings) and backends != {"frr-k8s"})
    yield from settings
    if change.may_change_values and change.old.values != change.new.values and not settings:
        sentence = "the chart values of {component} change, which may restart its pods, and so reset sessions"
        yield plan_entry("release", "values", sentence, component=NAME)
    yield from consequence_entries(change, analysis.disruptions)


def _setting_entries(change: ClusterChange) -> Iterator[PlanEntry]:
    old, new = change.before, change.after
    if old.install.version and new.install.version and old.install.version != new.install.version:
        versions = {"old": str(old.install.version), "new": str(new.install.version)}
        yield plan_entry("release", "version", "{component} goes from {old} to {new}", component=NAME, **versions)
    before = {**_release_of(old, new), "backend": change.old.settings.backend}
    after = {**_release_of(new, old), "backend": change.new.settings.backend}
    for setting, noun in _SETTING_NOUNS.items():
        if before[setting] != after[setting]:
            sentence = f"the {noun} of {{component}} changes from {{old}} to {{new}}"
            yield plan_entry("release", setting, sentence, component=NAME, old=before[setting], new=after[setting])


def _unpinned_entries(
    old: CheckedCluster, analysis: NetworkAnalysis, services: Sequence[Service]
) -> Iterator[PlanEntry]:
    """Plan entries for Services that pin no address. They are no hazard: only the cluster knows what they hold."""
    affected = _affected_pools(analysis)
    already_named = {entry.facts["service"] for entry in analysis.hurt_services}
    allocator = Allocator(Pools(old.network, namespaces_in(old.setup.contents.resources)), [])
    for service in services:
        if service.pin(old.version).is_set or service.qualified_name in already_named:
            continue
        pools = [pool.name for pool in allocator.choices_of(service) if pool.name in affected]
        if pools:
            sentence = "{service} may hold an address of {pools} that is lost or no longer announced"
            yield plan_entry("services", "at-risk", sentence, service=service.qualified_name, pools=pools)


def _affected_pools(analysis: NetworkAnalysis) -> set[str]:
    changes = (*analysis.pool_diff.lost, *analysis.pool_diff.moved)
    shrinking = {change.old.name for change in changes if change.old}
    return shrinking | {loss.pool for loss in analysis.reachability.losses}
