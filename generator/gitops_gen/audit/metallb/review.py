"""Check the MetalLB of each cluster, and say what was and was not examined."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from gitops_gen.audit.metallb import summary
from gitops_gen.audit.metallb.find import Found, find_in_repository
from gitops_gen.audit.metallb.rules import CheckedCluster
from gitops_gen.audit.metallb.wiring import check_pod_security, check_pools_applied
from gitops_gen.audit.settings import AuditSettings
from gitops_gen.diagnostics.model import Diagnostic
from gitops_gen.metallb.services.checks import SERVICE_CODES
from gitops_gen.repository.builds.runner import Runner
from gitops_gen.repository.model import Repository


class Review(NamedTuple):
    clusters: Sequence[CheckedCluster]
    findings: dict[str, list[Diagnostic]]  # by cluster
    between_clusters: Sequence[Diagnostic]
    unapplied_pools: Sequence[str]
    allow: Collection[str] = ()

    def as_lines(self) -> list[str]:
        return summary.as_lines(self.clusters, self.unapplied_pools)

    def as_records(self) -> list[dict[str, object]]:
        return [summary.as_record(cluster) for cluster in self.clusters]

    def finding_keys(self) -> Iterator[tuple[str, str]]:
        """Each finding as (place, `allow` key). A Service's counts as new when it requests another address or pool."""
        for name, diagnostics in self.findings.items():
            for item in diagnostics:
                request = item.span.text if item.span and item.code in SERVICE_CODES else ""
                yield f"{name} {request}", item.allow_key


def review_repository(repository: Repository, scope: str, settings: AuditSettings, runner: Runner) -> Review:
    result = review(find_in_repository(repository, scope, runner), repository, settings)
    if scope != "." or not settings.routing_domains:
        return result
    from gitops_gen.audit.metallb.shared_addresses import check_domain_members

    misnamed = check_domain_members(result.clusters, settings.routing_domains)
    return result._replace(between_clusters=[*result.between_clusters, *misnamed])


def review(found: Found, repository: Repository, settings: AuditSettings) -> Review:
    clusters = [CheckedCluster(setup) for setup in found.setups]
    findings = {}
    for cluster in clusters:
        diagnostics = findings[cluster.name] = list(cluster.diagnostics)
        if not cluster.setup.is_site_output:
            diagnostics += check_pod_security(cluster.setup, repository.files)
        if not cluster.predates_crds and cluster.install.method != "other chart":
            diagnostics += check_pools_applied(cluster, found.unapplied_pools, repository)
    between_clusters = []
    # Sites are compared with each other when they are rendered.
    if len(clusters) > 1 and not all(cluster.setup.is_site_output for cluster in clusters):
        from gitops_gen.audit.metallb.shared_addresses import check_shared_addresses

        between_clusters = list(check_shared_addresses(clusters, settings.routing_domains))
    return Review(clusters, findings, between_clusters, found.unapplied_pools, settings.allow)
