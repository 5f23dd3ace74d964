"""Where a HelmRelease gets its chart: from an OCIRepository through `chartRef`, or from a HelmRepository.

Moving a release from one to the other is a Helm upgrade in place, as helm-controller uninstalls only when the release's
name, its namespace or its chart's name changes. But with an OCIRepository it adds the digest to the chart's version, as
in 1.2.3+0123456789ab. A chart that uses its version in a pod's label or an image's tag would restart or break.
"""

import re

from gitops_gen.kube.resource import Manifest
from gitops_gen.layers.model import Layer, Release
from gitops_gen.site.model import Site
from gitops_gen.targets.flux.objects import flux_object, secret_ref, versioned_name
from gitops_gen.targets.flux.settings import read_settings
from gitops_gen.yamlio.tree import dig

OCI_REPOSITORY_SINCE = "2.6"
_CHART_LAYER = {"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "operation": "copy"}
# A HelmRepository reads any other version as a range. One with a `+` would lose its build number to the digest.
_PLAIN_VERSION = re.compile(r"v?[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?")


def chart_source(site: Site, layer: Layer, release: Release) -> Manifest:
    interval = read_settings(site).interval
    login = secret_ref(release.secret)
    if _uses_oci_repository(site, layer, release):
        chart = {"url": f"{release.repo}/{release.chart}", "ref": {"tag": release.version}}
        spec = {**chart, "layerSelector": _CHART_LAYER, "interval": interval, **login}
        return flux_object("OCIRepository", versioned_name(layer.component, release.version), release.namespace, spec)
    spec = {"url": release.repo, "interval": interval, **login}
    if release.is_oci:
        spec = {"type": "oci", **spec}
    return flux_object("HelmRepository", layer.component, release.namespace, spec)


def chart_fields(source: Manifest, release: Release) -> Manifest:
    """The part of a HelmRelease's spec that names its chart. Either form changes with the version."""
    reference = {"kind": source["kind"], "name": source["metadata"]["name"]}
    if source["kind"] == "OCIRepository":
        return {"chartRef": reference}
    return {"chart": {"spec": {"chart": release.chart, "version": release.version, "sourceRef": reference}}}


def chart_version(source: Manifest, helm_release: Manifest) -> str:
    """The version that the two objects select, after patching. Empty if that cannot be told."""
    spec = dig(helm_release, "spec")
    if not dig(spec, "chartRef"):
        return str(dig(spec, "chart", "spec", "version") or "")
    tag = dig(source, "spec", "ref", "tag")
    is_our_source = dig(spec, "chartRef") == {"kind": "OCIRepository", "name": dig(source, "metadata", "name")}
    # A digest or a range would win over the tag.
    has_only_tag = dig(source, "spec", "ref") == {"tag": tag}
    return str(tag) if is_our_source and has_only_tag else ""


def _uses_oci_repository(site: Site, layer: Layer, release: Release) -> bool:
    settings = read_settings(site)
    if not release.is_oci or not settings.is_at_least(OCI_REPOSITORY_SINCE):
        return False
    if not _PLAIN_VERSION.fullmatch(release.version):
        return False
    if _is_helm_repository_patched(site, layer, release):
        return False
    if settings.oci_repository is None:
        return release.accepts_build_metadata
    return settings.oci_repository


def _is_helm_repository_patched(site: Site, layer: Layer, release: Release) -> bool:
    """A patch that was written for a HelmRepository, or for the HelmRelease's `chart`, must keep working."""
    for entry in site.get("patches", default=[]):
        target = entry["target"]
        matches_name = target.get("name") in (None, layer.component)
        matches_namespace = target.get("namespace") in (None, release.namespace)
        if not (matches_name and matches_namespace):
            continue
        if target["kind"] == "HelmRepository":
            return True
        if target["kind"] == "HelmRelease" and dig(entry, "patch", "spec", "chart"):
            return True
    return False
