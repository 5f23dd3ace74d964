"""MetalLB as the compiler sees it: one component of a site, with rules of its own."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from gitops_gen.diagnostics.model import Diagnostic
from gitops_gen.kube.resource import Manifest, Resource
from gitops_gen.kube.schema import REQUIRED
from gitops_gen.kube.substitution import Substitution
from gitops_gen.layers.component import Component
from gitops_gen.layers.declaration import Declaration
from gitops_gen.layers.model import Copy, Release
from gitops_gen.layers.patches import Patcher
from gitops_gen.layers.resources import BAD_RESOURCE, read_copies
from gitops_gen.metallb import atomic, config_chart, layers, rules
from gitops_gen.metallb.configuration import Configuration
from gitops_gen.metallb.crd_sets import crd_sets, metallb_pin
from gitops_gen.metallb.drain import check_drained_peers, pools_of_withdrawn, with_drain_as_cause
from gitops_gen.metallb.from_site import SECTIONS, expand, node_labels
from gitops_gen.metallb.helm_values.rules import check_values
from gitops_gen.metallb.network import Network
from gitops_gen.metallb.readme import ReadmeParts, readme_parts
from gitops_gen.metallb.releases import API_VERSIONS, FRR_K8S_GROUP, GROUP, LATEST, is_known
from gitops_gen.metallb.rules import communities, peers, unannounced
from gitops_gen.metallb.settings import read_settings
from gitops_gen.metallb.site_nodes import check_node_addresses, node_objects
from gitops_gen.site.model import Site
from gitops_gen.sources.store import Sources
from gitops_gen.yamlio.tree import dotted

# The errors that say that an object does not exist.
_MISSING_OBJECT_CODES = (peers.BFD_UNDEFINED.name, communities.UNDEFINED.name)


def is_declared(site: Site) -> bool:
    """Whether the site has a `metallb` section. A site may have only `components`."""
    return site.data.get("metallb") is not None


def check_not_needed(site: Site) -> Iterator[Diagnostic]:
    """Check that a site without a `metallb` section has components, and nothing that needs MetalLB."""
    hint = f"add `metallb: {{version: {LATEST}}}`, with `install: false` if something else installs MetalLB"
    sections = [path for path in SECTIONS.values() if site.get(*path)]
    if sections:
        message = f"`metallb` is missing, and `{dotted(sections[0])}` needs it"
        yield REQUIRED.at(site.at(*sections[0], key=True), site.name, message, hint)
    elif not site.data.get("components"):
        yield REQUIRED.at(site.at(), site.name, "`metallb` is missing, and there are no `components`", hint)
    elif site.get("resources"):
        message = "`metallb` is missing, and the top-level `resources` go into its config layer"
        yield REQUIRED.at(site.at("resources", key=True), site.name, message, "list the files under a component")


def empty_network() -> Network:
    """The Network of a site without MetalLB."""
    return Network(Configuration((), LATEST, "native"))


def read_config_copies(site: Site) -> tuple[tuple[Copy, ...], list[Diagnostic]]:
    """The site's top-level `resources`, which go into MetalLB's config layer."""
    return read_copies(site, "resources", taken=frozenset(layers.CONFIG_FILES.values()))


def check_no_metallb_objects(site: Site, copies: Iterable[Copy]) -> Iterator[Diagnostic]:
    """Reject MetalLB objects in `copies`, the `resources` of the other components, where no rule would check them."""
    hint = "list its file in the top-level `resources`"
    if not is_declared(site):
        hint += ", and add a `metallb` section, with `install: false` if something else installs MetalLB"
    for copy in copies:
        for resource in filter(_is_configuration, copy.resources):
            message = f"this {resource.kind} would escape the checks on MetalLB's configuration"
            yield BAD_RESOURCE.at(resource.span, resource.name, message, hint)


def _is_configuration(resource: Resource) -> bool:
    return resource.group == GROUP and resource.kind in API_VERSIONS


class MetalLB(Declaration):
    name = layers.NAME

    def __init__(
        self, site: Site, copies: tuple[Copy, ...], patcher: Patcher, substitution: Substitution, reapplied: bool
    ) -> None:
        """`reapplied` says whether the engine sends unchanged objects to the webhook too."""
        self._site = site
        self._copies = copies
        self._copied_objects: list[Resource] = []
        for copy in copies:
            self._copied_objects += copy.resources
        self.pools_layer = layers.pools_layer(site)
        self._substitution = substitution
        self._settings, invalid_settings = read_settings(site)
        self._declared = expand(site, self._settings.namespace, self._copied_objects)
        self._objects = [patcher.resource(resource) for resource in self._declared.resources]
        for advertisement in self._declared.withdrawn:
            patcher.resource(advertisement)  # its patches still have a target, which comes back after the drain
        # Errors here stop the compile before anything is fetched.
        self.diagnostics = [*invalid_settings, *self._declared.diagnostics, *check_node_addresses(site)]
        self.diagnostics += atomic.check_setting(site)

        resources, self._variable_diagnostics = substitution.resolve(self._config_objects())
        configuration = Configuration(
            resources=resources,
            version=self._settings.version,
            backend=self._settings.backend,
            namespace=self._settings.namespace,
            nodes=node_labels(site),
            unadvertised=self._declared.unadvertised,
            reapplied=reapplied,
        )
        self.network = Network(configuration)

    def check_objects(self, will_fetch: bool) -> Iterator[Diagnostic]:
        yield from self._variable_diagnostics
        if not (will_fetch and self._needs_fetched_schema()):
            yield from self._run_rules()

    def check_against_crds(self, sources: Sources) -> Iterator[Diagnostic]:
        if not self._needs_fetched_schema():
            return
        snapshot = sources.crds(metallb_pin(self._site, self._settings))
        definitions = sources.store.definitions(snapshot) if snapshot and snapshot.files else []
        self.network = Network(self.network.configuration._replace(definitions=definitions))
        yield from self._run_rules()

    def fetch(self, sources: Sources) -> Component:
        crds = crd_sets(self._site, self._settings, sources) if self._settings.install else ()
        return layers.component(self._site, self._settings, crds, self._objects, self._copies)

    def external_groups(self) -> tuple[str, ...]:
        if self._settings.install:
            return ()
        if self._settings.backend == "frr-k8s":
            return GROUP, FRR_K8S_GROUP
        return (GROUP,)

    def has_rules_for(self, resource: Resource) -> bool:
        return _is_configuration(resource)

    def check_values(self, patched: dict[str, Any] | None) -> list[Diagnostic]:
        site, settings = self._site, self._settings
        if not settings.install:
            return []
        values = layers.chart_values(site, settings) if patched is None else patched
        span = site.at("metallb", "values")
        if site.get("patches") and not site.get("metallb", "values"):
            span = site.at("patches")
        (resolved,), diagnostics = self._substitution.resolve([Resource(values, span)])
        if atomic.is_atomic(site):
            diagnostics += atomic.check_webhook_is_off(resolved.data, span)
        return diagnostics + check_values(resolved.data, settings.version, settings.backend, span)

    def extra_files(self, config_objects: Iterable[Manifest]) -> Mapping[str, bytes | Sequence[Manifest]]:
        if not self._has_config_chart():
            return {}
        files = config_chart.chart_files(config_objects, self._settings.namespace, self._settings.version)
        return {f"{config_chart.FOLDER}/{name}": content for name, content in files.items()}

    def readme_parts(self, release: Release | None) -> ReadmeParts:
        return readme_parts(self._site, self._settings, self.network, release, self._has_config_chart())

    def lock_record(self) -> dict[str, Any]:
        settings = self._settings
        record: dict[str, Any] = {
            "version": str(settings.version),
            "backend": settings.backend,
            "namespace": settings.namespace,
        }
        # If the site installs MetalLB, the chart's values already record this setting.
        if not settings.install and self._site.get("metallb", "announceFromControlPlane"):
            record["announceFromControlPlane"] = True
        return record

    def checked_variables(self) -> dict[str, str]:
        return self._substitution.public_values(self._config_objects())

    def _config_objects(self) -> list[Resource]:
        return [*self._objects, *self._copied_objects]

    def _has_config_chart(self) -> bool:
        return bool(self._site.get("configChart", default=self._settings.install))

    def _needs_fetched_schema(self) -> bool:
        """Whether the site installs a release that the built-in schema lacks, so its CRDs supply the schema."""
        return self._settings.install and not is_known(self._settings.version)

    def _run_rules(self) -> Iterator[Diagnostic]:
        network = self.network
        if nodes := node_objects(self._site):
            # The Node objects are only for the rules. `self.network` holds what is deployed.
            network = Network(network.configuration._replace(resources=[*network.configuration.resources, *nodes]))
        withdrawn = self._declared.withdrawn
        drained_pools = pools_of_withdrawn(network, withdrawn) if withdrawn else set()
        for diagnostic in rules.check_network(network):
            if diagnostic.code == unannounced.NOT_ADVERTISED.name and diagnostic.subject in drained_pools:
                yield with_drain_as_cause(diagnostic)
            elif not self._follows_from_invalid_site(diagnostic):
                yield diagnostic
        yield from check_drained_peers(network, self._declared.drained)

    def _follows_from_invalid_site(self, diagnostic: Diagnostic) -> bool:
        """Whether a rule may complain only because a part of the site, already reported, could not be read."""
        if diagnostic.code == unannounced.NOT_ADVERTISED.name and diagnostic.subject in self._declared.undecided:
            return True
        if self._declared.complete:
            return False
        return diagnostic.severity != "error" or diagnostic.code in _MISSING_OBJECT_CODES
