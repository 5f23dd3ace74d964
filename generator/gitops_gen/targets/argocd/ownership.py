"""Argo CD tracks an object by an annotation or a label that names its Application."""

from collections.abc import Iterator

from gitops_gen.kube.resource import Resource
from gitops_gen.layers.model import Layer
from gitops_gen.site.model import Site
from gitops_gen.targets.argocd.settings import application_name, read_settings
from gitops_gen.targets.common.ownership import ARGOCD_SYNC_OPTIONS, HELM_RELEASE_NAME, LiveOwner, Ownership, annotation


def _application(name: str, namespace: str) -> LiveOwner:
    return LiveOwner("Application", name, namespace, "Argo CD", ARGOCD_SYNC_OPTIONS)


def _read_owners(resource: Resource) -> Iterator[LiveOwner]:
    if tracked_by := _tracked_by(resource):
        namespace, _, name = tracked_by.rpartition("_")
        yield _application(name, namespace)


def _tracked_by(resource: Resource) -> str:
    """The Application that tracks the object, as `NAME` or `NAMESPACE_NAME`. Empty if there is none."""
    tracking_id = annotation(resource, "argocd.argoproj.io/tracking-id")
    application = tracking_id.partition(":")[0] or resource.labels.get("argocd.argoproj.io/instance")
    if application:
        return application
    # Before 3.0, Argo CD tracks objects by a label that charts also set.
    if annotation(resource, HELM_RELEASE_NAME):
        return ""
    return resource.labels.get("app.kubernetes.io/instance", "")


def _layer_owners(site: Site, layer: Layer) -> Iterator[LiveOwner]:
    yield _application(application_name(site, layer.component), read_settings(site).namespace)


OWNERSHIP = Ownership(
    read_owners=_read_owners,
    layer_owners=_layer_owners,
    field_manager="argocd-controller",
    is_client_side=True,
    reconciler="Application",
)
