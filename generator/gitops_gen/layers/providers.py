"""Find the layers that bring a custom resource's CRD, or that are likely to."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from gitops_gen.layers.known_charts import installed_groups
from gitops_gen.layers.model import Layer, Release
from gitops_gen.yamlio.tree import KeyPath, scalars

MONITORING_GROUP = "monitoring.coreos.com"
_MONITORS = {"servicemonitor": "ServiceMonitor", "podmonitor": "PodMonitor", "prometheusrule": "PrometheusRule"}


class Providers(NamedTuple):
    layers: list[Layer]
    # "seen": the CRD was read. "named": the source's or chart's name points to the API group. "guessed": neither.
    evidence: Literal["seen", "named", "guessed"]


class _Chart(NamedTuple):
    name: str
    layer: Layer


class CrdIndex:
    def __init__(self, layers: Sequence[Layer]) -> None:
        self._seen: dict[tuple[str, str], Layer] = {}
        self._referenced: list[tuple[Layer, str]] = []  # with the name and URL of the source
        # The charts that install their own CRDs: the well-known ones by API group, and the others by component.
        self._known_charts: dict[str, list[Layer]] = {}
        self._other_charts: dict[str, _Chart] = {}
        for layer in layers:
            if isinstance(layer.content, Release) and not layer.content.skip_crds:
                self._add_chart(layer, layer.content)
            for crd_set in layer.crd_sets:
                if crd_set.crds is None:
                    self._referenced.append((layer, f"{crd_set.pin.name} {crd_set.pin.url}"))
                for crd in crd_set.crds or ():
                    self._seen[crd.group, crd.kind] = layer
        self._seen_groups = {group for group, _ in self._seen}

    def _add_chart(self, layer: Layer, release: Release) -> None:
        groups = installed_groups(release.chart, release.repo, release.values)
        if groups is None:
            self._other_charts[layer.component] = _Chart(release.chart, layer)
        for group in groups or ():
            self._known_charts.setdefault(group, []).append(layer)

    def has_group(self, group: str) -> bool:
        """Whether CRDs of this API group were read. If so, a kind that they lack is probably misspelt."""
        return group in self._seen_groups

    def find(self, group: str, kind: str, nearby: Sequence[str]) -> Providers:
        """Find the layers that provide a kind. `nearby` is the resource's own component, followed by its `needs`."""
        if (group, kind) in self._seen:
            return Providers([self._seen[group, kind]], "seen")

        project = _project(group)
        named = [layer for layer, source in self._referenced if project in source]
        if named:
            return Providers(named, "named")

        referenced = [layer for layer, _ in self._referenced]
        if self.has_group(group):
            return Providers(referenced, "guessed")
        if named := self._charts_of(group, nearby[0]):
            return Providers(named, "named")
        return Providers([*referenced, *self._nearby_charts(group, nearby)], "guessed")

    def _charts_of(self, group: str, own_component: str) -> list[Layer]:
        project = _project(group)
        names = (project, f"{project}-operator", f"{project}-crds", f"kube-{project}")
        charts = self._known_charts.get(group)
        if charts is None:
            charts = [chart.layer for chart in self._other_charts.values() if chart.name in names]
        # Several charts may share a group. If each waited for the others, none could start.
        own = [layer for layer in charts if layer.component == own_component]
        return own or charts

    def _nearby_charts(self, group: str, nearby: Sequence[str]) -> list[Layer]:
        # Any application may have a ServiceMonitor, which says nothing about its own chart.
        if group == MONITORING_GROUP:
            return []
        return [self._other_charts[name].layer for name in nearby if name in self._other_charts]


def monitor_toggles(values: Any) -> dict[KeyPath, str]:
    """Map each chart value that enables a Prometheus object to that object's kind. Most charts use the same names."""
    toggles = {}
    for path, value in scalars(values):
        if value is True and len(path) > 1 and path[-1] == "enabled":
            section = str(path[-2]).lower()
            if section in _MONITORS:
                toggles[path] = _MONITORS[section]
    return toggles


def _project(group: str) -> str:
    """Guess a project's name from its API group: acme.cert-manager.io gives cert-manager."""
    if group == MONITORING_GROUP:
        return "prometheus"
    domain = group.rpartition(".")[0]
    return domain.rpartition(".")[2]
