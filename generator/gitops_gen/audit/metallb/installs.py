"""MetalLB's version, backend and namespace, from whatever installs it."""

import re
from collections.abc import Iterator
from typing import Any

from gitops_gen.audit.metallb.model import Chart, Contents, Install
from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Source
from gitops_gen.kube.resource import UNKNOWN, Resource
from gitops_gen.metallb.releases import FRR_K8S_PINS, GROUP, Backend
from gitops_gen.metallb.upstream import (
    BackendValues,
    backend_named,
    is_metallb_chart,
    is_third_party_chart,
    manifest_backend,
    manifest_version,
)
from gitops_gen.metallb.workloads import environment_of, speaker_container, version_of
from gitops_gen.repository.model import InstalledChart, list_at, map_at, text_at
from gitops_gen.repository.positions import copy_places
from gitops_gen.repository.urls import last_part
from gitops_gen.versions import Version, parse_version
from gitops_gen.yamlio.lenient import parse_keeping_last
from gitops_gen.yamlio.tree import dig

_ONE_MINOR = re.compile(r"[~^]? *v?0\.([0-9]{1,6})(?:\.(?:[xX*]|[0-9]+))?")
_UPPER_BOUND = re.compile(r"<(=?) *v?([0-9]{1,6})\.([0-9]{1,6})(?:\.([0-9]{1,6}))?")


def states_install(resource: Resource) -> bool:
    return _from_object(resource) is not None


def find_install(contents: Contents) -> Install:
    return next(_installs(contents), Install("unknown"))


def _installs(contents: Contents) -> Iterator[Install]:
    """Every sign of an install, the most informative first. A bootstrap helmfile comes last: it gives no values."""
    charts = [chart for chart in contents.charts if is_metallb_chart(chart.release.chart)]
    yield from (_from_chart(chart) for chart in charts if chart.file)
    yield from filter(None, map(_from_object, contents.resources))
    yield from filter(None, map(_from_url, contents.remote_manifests))
    yield from (_from_chart(chart) for chart in charts if chart.release.version)


def _from_object(resource: Resource) -> Install | None:
    if container := speaker_container(resource):
        return _from_speaker(resource, container)
    if (resource.group, resource.kind) == (GROUP, "MetalLB"):
        backend = backend_named(dig(resource.data, "spec", "bgpBackend"))
        load_balancer_class = dig(resource.data, "spec", "loadBalancerClass") or ""
        return Install(
            "operator", resource.span, resource.namespace, backend=backend, load_balancer_class=load_balancer_class
        )
    is_cattle_chart = (resource.group, resource.kind) == ("helm.cattle.io", "HelmChart")
    if is_cattle_chart and is_metallb_chart(last_part(text_at(resource.data, "spec", "chart"))):
        return _from_chart(_cattle_chart(resource))
    return None


def _cattle_chart(resource: Resource) -> Chart:
    """The HelmChart of k3s and RKE2. A HelmChartConfig or `set` may add to its values."""
    spec = resource.data["spec"]
    try:
        values = map_at(parse_keeping_last(Source("values", text_at(spec, "valuesContent"))), 0)
    except Refused:
        values = {}
    namespace = text_at(spec, "targetNamespace") or resource.namespace
    url = text_at(spec, "repo") or text_at(spec, "chart")
    release = InstalledChart(
        resource.name, namespace, "metallb", text_at(spec, "version"), url, values, values_complete=False
    )
    return Chart(release, Resource(copy_places(values, None), resource.at("spec", "chart")), "")


def _from_url(url: str) -> Install | None:
    """The install from an upstream manifest's URL. The namespace stays unknown, as a kustomization may change it."""
    backend = manifest_backend(url)
    return Install("manifest", version=manifest_version(url), backend=backend) if backend else None


def _from_chart(chart: Chart) -> Install:
    release, span = chart.release, chart.values.span
    exact = parse_version(release.version.lstrip("= "))
    load_balancer_class = release.values.get("loadBalancerClass") or ""
    if is_third_party_chart(release.url, release.version):
        return Install("other chart", span, release.namespace, load_balancer_class=load_balancer_class, chart=chart)
    version = exact or _newest_in(release.version)
    backend = _backend_of(release.values, release.values_complete, version) if version else None
    version_range = "" if exact else release.version
    return Install("chart", span, release.namespace, version, version_range, backend, load_balancer_class, chart)


def _newest_in(version_range: str) -> Version | None:
    """The newest known release in a version range. None if the version is a variable, or is not stated."""
    return max((version for version in FRR_K8S_PINS if _may_select(version_range, version)), default=None)


def _may_select(version_range: str, version: Version) -> bool:
    """Whether `version` is within the upper bound of a range. The lower bound does not affect the newest release."""
    if match := _ONE_MINOR.fullmatch(version_range):
        return version.minor == int(match[1])
    if match := _UPPER_BOUND.search(version_range):
        is_inclusive, major, minor, patch = match.groups()
        bound = Version(int(major), int(minor), int(patch or 0))
        return version <= bound if is_inclusive else version < bound
    return version_range.startswith(("*", ">", "x", "0.x"))


def _backend_of(values: dict[str, Any], is_complete: bool, version: Version) -> Backend | None:
    """The backend that the chart values select. None if that depends on values which cannot be read."""
    frr = dig(values, "speaker", "frr", "enabled")
    bundled, external = dig(values, "frrk8s", "enabled"), dig(values, "frrk8s", "external")
    if UNKNOWN in (frr, bundled, external):
        return None
    stated = BackendValues(frr, external or bundled)
    if stated.frr_k8s and version >= (0, 14):
        return "frr-k8s"
    if not (frr or is_complete):
        return None
    return stated.with_defaults(version).backend


def _from_speaker(daemon_set: Resource, container: Any) -> Install:
    backend = backend_named(environment_of(container).get("METALLB_BGP_TYPE", "native"))
    load_balancer_class = ""
    for argument in list_at(container, "args"):
        option, _, value = str(argument).partition("=")
        if option == "--lb-class":
            load_balancer_class = value
    version = version_of(container)
    return Install("manifest", daemon_set.span, daemon_set.namespace, version, "", backend, load_balancer_class)
