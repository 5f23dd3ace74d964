"""The output's files, and the Applications that apply them."""

from collections.abc import Mapping, Sequence
from typing import Any

from gitops_gen.kube.crds import CRD_KIND
from gitops_gen.kube.resource import Manifest, Resource
from gitops_gen.layers.model import Copy, CrdSet, Layer, Release
from gitops_gen.markdown import code
from gitops_gen.site.model import Site
from gitops_gen.targets.argocd import order
from gitops_gen.targets.argocd.annotations import COMPARE_OPTIONS, SYNC_WAVE, crd_annotations, object_annotations
from gitops_gen.targets.argocd.hold import HOLD_FILE, hold_objects
from gitops_gen.targets.argocd.settings import ArgoSettings, application_name, read_settings
from gitops_gen.targets.argocd.sources import folder, has_folder, layer_sources, unpatchable_crds, unpatched_sources
from gitops_gen.targets.common import kustomize
from gitops_gen.targets.common.settings import documents
from gitops_gen.targets.model import OutputFiles
from gitops_gen.yamlio.tree import dig

ENTRY_FILE = "argocd.yaml"
RETRY_LIMIT = 10


def emit(site: Site, layers: Sequence[Layer], substituting: bool) -> OutputFiles:
    files: OutputFiles = {"kustomization.yaml": kustomize.kustomization([ENTRY_FILE])}
    for layer in layers:
        if has_folder(layer):
            files |= _manifests_folder(layer, layers)
    applications = []
    for component, wave in order.application_waves(layers).items():
        applications += _component_applications(site, component, wave, layers)
    return {**files, ENTRY_FILE: applications}


def deployed(files: OutputFiles, site: Site, layer: Layer, release: Release) -> Release:
    name = application_name(site, layer.component)
    application = next(item for item in documents(files, ENTRY_FILE) if item["metadata"]["name"] == name)
    source = next((source for source in sources_of(application) if dig(source, "chart")), None)
    return release._replace(
        name=dig(source, "helm", "releaseName") or name,
        namespace=dig(application, "spec", "destination", "namespace"),
        version=dig(source, "targetRevision"),
        values=dig(source, "helm", "valuesObject"),
    )


def readme_values(files: OutputFiles) -> dict[str, str]:
    repositories: set[str] = set()
    for application in documents(files, ENTRY_FILE):
        repositories.update(str(dig(source, "repoURL")) for source in sources_of(application))
    return {"repositories": "\n".join(f"- {code(url)}" for url in sorted(repositories))}


def sources_of(application: Manifest) -> list[Any]:
    """The Application's `spec.sources`, or nothing if a patch has made that something other than a list."""
    sources = dig(application, "spec", "sources")
    return sources if isinstance(sources, list) else []


def _manifests_folder(layer: Layer, layers: Sequence[Layer]) -> OutputFiles:
    may_lack_kinds = order.may_lack_kinds(layer, layers)

    def annotations(resource: Resource, copy: Copy | None) -> Mapping[str, str]:
        return object_annotations(layer, resource, may_lack_kinds)

    files = kustomize.manifests_folder(folder(layer), layer, layers, annotations, crd_annotations(layer))
    if layer.hold and layer.role == "config":
        files[f"{folder(layer)}/{HOLD_FILE}"] = hold_objects(layer.hold, layer)
        documents(files, f"{folder(layer)}/kustomization.yaml")[0]["resources"].append(HOLD_FILE)
    return files


def _component_applications(site: Site, component: str, wave: int, layers: Sequence[Layer]) -> list[Manifest]:
    settings = read_settings(site)
    name = application_name(site, component)
    own_layers = [layer for layer in layers if layer.component == component]
    applications = []
    sources: list[Manifest] = []
    for layer in own_layers:
        applications += [_crd_application(settings, f"{name}-crds", crd_set) for crd_set in unpatchable_crds(layer)]
        sources += layer_sources(site, layer)
    if sources:
        application = _application(settings, name, own_layers[0].namespace, sources, wave)
        _set_sync_policy(application, settings, own_layers, layers)
        applications.append(application)
    return applications


def _set_sync_policy(
    application: Manifest, settings: ArgoSettings, own_layers: Sequence[Layer], layers: Sequence[Layer]
) -> None:
    policy = application["spec"]["syncPolicy"]
    policy["automated"]["prune"] = True
    if any(order.needs_another_application(layer, layers) for layer in own_layers):
        # Nothing orders this Application after those that it needs, so it retries until they have synced.
        # Without `refresh`, endless retries would never pick up a newer commit.
        policy["retry"]["limit"] = -1 if policy["retry"].get("refresh") else 30
        if settings.is_at_least("3.1"):
            _add_sync_option(application, "SkipDryRunOnMissingResource=true")
    if order.chart_brings_crds(own_layers):
        # A client-side apply fails above 256 KiB, and Argo CD cannot annotate a chart's CRDs one by one.
        _add_sync_option(application, "ServerSideApply=true")
    if own_layers[0].hold:
        # Otherwise an object is pruned in the wave that it had, which may be before the hold is in place.
        _add_sync_option(application, "PruneLast=true")

    own_crds = []
    for layer in own_layers:
        own_crds += [crd_set for crd_set in layer.crd_sets if crd_set not in unpatchable_crds(layer)]
    _ignore_ca_bundles(application, own_crds)


def _crd_application(settings: ArgoSettings, name: str, crd_set: CrdSet) -> Manifest:
    """CRDs that cannot be annotated one by one get an Application of their own.

    Large CRDs need server-side apply. In a shared Application, a resource with a new field would then block the sync of
    the CRD that adds the field.
    """
    application = _application(settings, name, "", unpatched_sources(crd_set), wave=0)
    _add_sync_option(application, "ServerSideApply=true")
    _ignore_ca_bundles(application, [crd_set])
    return application


def _ignore_ca_bundles(application: Manifest, crd_sets: Sequence[CrdSet]) -> None:
    """Stop Argo CD from reverting the CA bundle that an operator injects into a CRD's conversion webhook.

    CRDs that were not read may all have such a webhook.
    """
    every_crd = {"group": "apiextensions.k8s.io", "kind": CRD_KIND}
    selectors = []
    for crd_set in crd_sets:
        if crd_set.crds is None:
            selectors.append(every_crd)
        else:
            selectors += [{**every_crd, "name": crd.name} for crd in crd_set.crds if crd.converts]
    if selectors:
        ignored = [{**selector, "jsonPointers": [kustomize.CA_BUNDLE_POINTER]} for selector in selectors]
        application["spec"]["ignoreDifferences"] = ignored
        _add_sync_option(application, "RespectIgnoreDifferences=true")


def _add_sync_option(application: Manifest, option: str) -> None:
    application["spec"]["syncPolicy"].setdefault("syncOptions", []).append(option)


def _application(settings: ArgoSettings, name: str, namespace: str, sources: list[Manifest], wave: int) -> Manifest:
    retry: Manifest = {"limit": RETRY_LIMIT, "backoff": {"duration": "10s", "factor": 2, "maxDuration": "2m"}}
    if settings.is_at_least("3.2"):
        retry["refresh"] = True
    # A server-side diff asks the webhook, which validates a new object against the old live ones.
    annotations = {COMPARE_OPTIONS: "ServerSideDiff=false"}
    if wave:
        annotations[SYNC_WAVE] = str(wave)
    destination = dict(settings.destination)
    if namespace:
        destination["namespace"] = namespace
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        # No finalizer: deleting or renaming the Application leaves everything running.
        "metadata": {"name": name, "namespace": settings.namespace, "annotations": annotations},
        "spec": {
            "project": settings.project,
            "destination": destination,
            "sources": sources,
            "syncPolicy": {"automated": {"selfHeal": True}, "retry": retry},
        },
    }
