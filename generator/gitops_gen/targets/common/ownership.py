"""The labels and annotations that say who manages an object, and those that stop an engine from deleting it."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from gitops_gen.kube.resource import Resource
from gitops_gen.layers.model import Layer
from gitops_gen.site.model import Site
from gitops_gen.yamlio.tree import dig

HELM_RESOURCE_POLICY = "helm.sh/resource-policy"
FLUX_PRUNE = "kustomize.toolkit.fluxcd.io/prune"
ARGOCD_SYNC_OPTIONS = "argocd.argoproj.io/sync-options"
# Every target sets all three, so that neither a former owner nor a later change of target can delete the object.
RETAINED = {HELM_RESOURCE_POLICY: "keep", FLUX_PRUNE: "disabled", ARGOCD_SYNC_OPTIONS: "Prune=false,Delete=false"}

HELM_RELEASE_NAME = "meta.helm.sh/release-name"


class LiveOwner(NamedTuple):
    """What manages a live object."""

    kind: str  # Kustomization, HelmRelease, Application, or `release` for Helm itself
    name: str
    namespace: str  # empty if the object's labels and annotations do not say
    tool: str
    protection: str  # the annotation that this owner checks before it deletes an object

    def __str__(self) -> str:
        name = f"{self.namespace}/{self.name}" if self.namespace else self.name
        return f"the {self.tool} {self.kind} {name}"


class Ownership(NamedTuple):
    """How an engine marks and applies its objects. The defaults describe `kubectl apply`, which names no owner."""

    # The owners that this engine has recorded on a live object.
    read_owners: Callable[[Resource], Iterable[LiveOwner]] = lambda resource: ()
    # The owners through which the site's output deploys a layer.
    layer_owners: Callable[[Site, Layer], Iterable[LiveOwner]] = lambda site, layer: ()
    # The field manager that applies the config layer.
    field_manager: str = "kubectl-client-side-apply"
    is_client_side: bool = True
    # The kind of owner that applies under that field manager by itself, without a command from the user.
    reconciler: str = ""
    # Whether patches outside the site can change the config layer. Their fields then belong to `field_manager`.
    records_outside_patches: bool = False
    # False if the engine renders a chart and applies the result, with no Helm release.
    installs_helm_releases: bool = False
    # The kubeconfig context that the site names, if any.
    kube_context: Callable[[Site], str] = lambda site: ""


def annotation(resource: Resource, name: str) -> str:
    return str(dig(resource.data, "metadata", "annotations", name) or "")


def helm_owner(release: str, namespace: str) -> LiveOwner:
    return LiveOwner("release", release, namespace, "Helm", HELM_RESOURCE_POLICY)
