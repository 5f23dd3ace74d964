"""Run on one cluster's MetalLB every check that a site gets."""

from collections.abc import Iterator
from functools import cached_property

from gitops_gen.audit.metallb.contents import OTHER_LOAD_BALANCER_CHARTS, OTHER_LOAD_BALANCER_KINDS, is_old_config_map
from gitops_gen.audit.metallb.model import Install, Setup
from gitops_gen.diagnostics.model import Code, Diagnostic, Label, Span
from gitops_gen.metallb import rules
from gitops_gen.metallb.admission import is_metallb, unreadable
from gitops_gen.metallb.configuration import Configuration
from gitops_gen.metallb.helm_values.rules import REFUSED, check_chart_accepts
from gitops_gen.metallb.network import Network
from gitops_gen.metallb.releases import API_VERSIONS, LATEST, OLDEST, Backend, default_backend, refusal
from gitops_gen.metallb.rules.unannounced import NOT_ADVERTISED
from gitops_gen.metallb.services.checks import check_services
from gitops_gen.metallb.services.described import services_in_values, services_of_gateways
from gitops_gen.metallb.services.model import Service, of_class, services_in
from gitops_gen.metallb.settings import CHART_NOT_PUBLISHED, LAST_UNPUSHED, UPSTREAM_REGISTRY
from gitops_gen.metallb.upstream import is_metallb_chart
from gitops_gen.repository.model import InstalledChart
from gitops_gen.versions import Version
from gitops_gen.yamlio.tree import dig

CONFIG_IGNORED = Code(
    "config-ignored",
    "error",
    "The release does not read this configuration: the ConfigMap from 0.13 on, or the custom resources before it.",
)
ASSUMED_BACKEND = Code(
    "backend-assumed", "note", "There are peers and nothing states the backend, so the chart's default is used."
)

FIRST_WITH_CRDS = Version(0, 13, 0)
# Where nothing states the version, a finding counts only if it holds for the latest release and for this one.
_OLDER_VERSION = Version(0, 14, 9)


class CheckedCluster:
    """One cluster's MetalLB, with its network model, its Services and its diagnostics."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.name = setup.name
        self.install = setup.install
        # The rules know no release before OLDEST, so an older one is checked as OLDEST.
        self.version = max(self.install.version or LATEST, OLDEST)

    @cached_property
    def network(self) -> Network:
        return Network(self._configuration(self.version))

    @cached_property
    def services(self) -> list[Service]:
        contents = self.setup.contents
        services = [*services_in(contents.resources), *services_of_gateways(contents.resources)]
        for chart in contents.charts:
            if not is_metallb_chart(chart.release.chart):
                services += services_in_values(chart.values, chart.release.namespace, chart.release.name)
        has_other_balancer = any(resource.kind in OTHER_LOAD_BALANCER_KINDS for resource in contents.resources)
        has_other_balancer |= any(chart.release.chart in OTHER_LOAD_BALANCER_CHARTS for chart in contents.charts)
        # Beside another load balancer, only an annotation shows that a Service is meant for MetalLB.
        ours = [service for service in services if service.annotations or not has_other_balancer]
        return of_class(ours, self.install.load_balancer_class)

    @property
    def predates_crds(self) -> bool:
        return self.install.version is not None and self.install.version < FIRST_WITH_CRDS

    @cached_property
    def diagnostics(self) -> list[Diagnostic]:
        if self.setup.is_site_output:
            return check_services(self.network, self.services)
        found = [*self.setup.contents.diagnostics, *self._ignored_configuration()]
        if self.predates_crds:
            return found
        found += _check_install(self.install)
        found += self._assumed_backend()
        return found + self._check_objects()

    def _configuration(self, version: Version) -> Configuration:
        contents = self.setup.contents
        resources = contents.resources
        if contents.unread:
            resources += map(unreadable, API_VERSIONS)
        nodes = [item for item in resources if item.kind == "Node" and item.api_version == "v1"]
        labels = {node.name or f"#{index}": node.labels for index, node in enumerate(nodes)}
        return Configuration(resources, version, self._backend(version), self.install.namespace or None, labels or None)

    def _backend(self, version: Version) -> Backend:
        if self.install.backend:
            return self.install.backend
        has_peers = any(
            resource.kind == "BGPPeer" and is_metallb(resource) for resource in self.setup.contents.resources
        )
        return default_backend(version) if has_peers else "native"

    def _check_objects(self) -> list[Diagnostic]:
        found = self._run_rules(self.network)
        if found and self.install.version is None:
            older = self._run_rules(Network(self._configuration(_OLDER_VERSION)))
            confirmed = {diagnostic.allow_key for diagnostic in older}
            return [diagnostic for diagnostic in found if diagnostic.allow_key in confirmed]
        return found

    def _run_rules(self, network: Network) -> list[Diagnostic]:
        found = rules.check_network(network) + check_services(network, self.services)
        if self._is_announced_by_others():
            return [diagnostic for diagnostic in found if diagnostic.code != NOT_ADVERTISED.name]
        return found

    def _is_announced_by_others(self) -> bool:
        """Whether something else, such as Calico, announces the addresses that MetalLB assigns."""
        if dig(self.install.values, "speaker", "enabled") is False:
            return True
        return any(dig(resource.data, "spec", "serviceLoadBalancerIPs") for resource in self.setup.contents.resources)

    def _assumed_backend(self) -> Iterator[Diagnostic]:
        backend = self.network.configuration.backend
        if self.install.method == "unknown" and self.install.version and backend != (self.install.backend or "native"):
            message = f"checked for the `{backend}` backend, which is the default of the MetalLB {self.version} chart"
            hint = "say which one runs with `--backend`: native, frr or frr-k8s"
            yield ASSUMED_BACKEND.at(None, backend, message, hint)

    def _ignored_configuration(self) -> Iterator[Diagnostic]:
        version = self.install.version
        release = [Label(self.install.span, "the release")] if self.install.span else []
        for resource in self.setup.contents.resources:
            if self.predates_crds and is_metallb(resource) and resource.kind != "AddressPool":
                message = f"MetalLB {version} is configured by a ConfigMap, and has no {resource.kind}"
                hint = f"upgrade to {OLDEST} or later"
                yield CONFIG_IGNORED.at(resource.at("kind"), resource.name, message, hint, *release)
                return
            if version and not self.predates_crds and is_old_config_map(resource):
                message = f"MetalLB {version} ignores the ConfigMap `{resource.name}`, and the pools in it"
                hint = "write an IPAddressPool and an advertisement, and remove it; `gitops-gen import` converts it"
                yield CONFIG_IGNORED.at(resource.at("data", "config", key=True), resource.name, message, hint, *release)


def _check_install(install: Install) -> list[Diagnostic]:
    if install.method != "chart" or install.chart is None:
        return []
    release, version = install.chart.release, install.version
    if version is None or version < OLDEST:
        found = list(filter(_holds_for_any_chart, check_chart_accepts(install.values, OLDEST, install.span)))
    else:
        unusable = refusal(version, "native", install.span) or _unpublished(release, version, install.span)
        if unusable:
            return [unusable]
        found = check_chart_accepts(install.values, version, install.span)
    return found if release.values_complete else list(filter(_holds_with_more_values, found))


def _holds_for_any_chart(diagnostic: Diagnostic) -> bool:
    """Every chart since 0.13 rejects `configInline`, and a Prometheus monitor with no service account."""
    return diagnostic.code == REFUSED.name and diagnostic.subject.startswith(("configInline", "prometheus."))


def _holds_with_more_values(diagnostic: Diagnostic) -> bool:
    """Whether a finding stands whatever the unreadable values are. They could fix any rejection but `configInline`."""
    return diagnostic.code != REFUSED.name or diagnostic.subject == "configInline"


def _unpublished(release: InstalledChart, version: Version, span: Span | None) -> Diagnostic | None:
    """Report a chart tag that upstream's OCI registry lacks. Unlike a Helm repository, it takes no leading `v`."""
    if release.url.rstrip("/") not in UPSTREAM_REGISTRY:
        return None
    if version <= LAST_UNPUSHED:
        hint = "use upstream's Helm repository, or 0.15.3 or later"
    elif release.version.startswith("v"):
        hint = f"write `{version}`, without the `v`"
    else:
        return None
    message = f"{release.url} has no chart with the tag `{release.version}`"
    return CHART_NOT_PUBLISHED.at(span, release.version, message, hint)
