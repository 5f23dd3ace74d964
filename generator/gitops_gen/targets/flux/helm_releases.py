"""A release layer: a HelmRelease, and the source of its chart."""

from gitops_gen.kube.resource import Manifest
from gitops_gen.layers.model import Layer, Release
from gitops_gen.site.model import Site
from gitops_gen.targets.common import kustomize
from gitops_gen.targets.common.settings import documents
from gitops_gen.targets.flux.chart_sources import chart_fields, chart_source, chart_version
from gitops_gen.targets.flux.objects import flux_object
from gitops_gen.targets.flux.settings import FluxSettings, read_settings
from gitops_gen.targets.model import OutputFiles
from gitops_gen.yamlio.tree import dig

RELEASE_FILE = "release.yaml"


def release_objects(site: Site, layer: Layer, release: Release) -> list[Manifest]:
    source = chart_source(site, layer, release)
    return [source, _helm_release(read_settings(site), layer, release, source)]


def deployed(files: OutputFiles, site: Site, layer: Layer, release: Release) -> Release:
    source, manifest = documents(files, f"{layer.folder}/{RELEASE_FILE}")
    spec = dig(manifest, "spec")
    target_namespace = dig(spec, "targetNamespace")
    default_name = f"{target_namespace}-{layer.component}" if target_namespace else layer.component
    return release._replace(
        name=dig(spec, "releaseName") or default_name,
        namespace=target_namespace or dig(spec, "storageNamespace") or dig(manifest, "metadata", "namespace"),
        version=chart_version(source, manifest),
        values=dig(spec, "values"),
    )


def _helm_release(settings: FluxSettings, layer: Layer, release: Release, source: Manifest) -> Manifest:
    """The HelmRelease has the component's name, not the layer's, because renaming it would uninstall the release."""
    spec: Manifest = {"releaseName": release.name}
    if settings.service_account_name:
        spec["serviceAccountName"] = settings.service_account_name
    spec |= chart_fields(source, release)
    spec["interval"] = settings.interval
    spec["timeout"] = "10m"
    if action := _install_and_upgrade(settings, layer, release):
        spec["install"] = action
        spec["upgrade"] = action
    spec["driftDetection"] = {"mode": "enabled"}
    if release.readiness:
        spec["postRenderers"] = [{"kustomize": {"patches": kustomize.patch_list([release.readiness.patch])}}]
    # The values are inline, or a change would leave this object as it was, and `wait` would pass.
    if release.values:
        spec["values"] = release.values
    return flux_object("HelmRelease", layer.component, release.namespace, spec)


def _install_and_upgrade(settings: FluxSettings, layer: Layer, release: Release) -> Manifest:
    """The settings for both `spec.install` and `spec.upgrade`.

    They have no remediation. That would uninstall or roll back, which deletes the CRDs of a release that once held
    them.
    """
    action: Manifest = {}
    if release.skip_crds:
        action["crds"] = "Skip"
    if settings.is_at_least("2.7"):
        action["strategy"] = {"name": "RetryOnFailure", "retryInterval": "1m"}
    if not layer.awaited:
        action["disableWait"] = True
    return action
