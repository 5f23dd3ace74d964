"""Facts about Flux and Argo CD. Their first installs were observed; how they delete was read in their source."""

from typing import NamedTuple

from gitops_gen.targets.common.ownership import FLUX_PRUNE

KUBERNETES_NAMESPACES = ("default", "kube-node-lease", "kube-public", "kube-system")
OPENSHIFT_NAMESPACE_PREFIX = "openshift"
# No engine runs without the pod network, so whatever installs that must have run before.
POD_NETWORK_CHARTS = ("cilium", "tigera-operator")


class FluxFacts(NamedTuple):
    # The API groups of Flux's own CRDs, which exist before anything is applied.
    own_group_suffixes: tuple[str, ...] = (".toolkit.fluxcd.io", ".extensions.fluxcd.io", "fluxcd.controlplane.io")
    # These are applied first, and stay if the rest fails. The rest is all or nothing, and is retried for ever.
    applied_first: tuple[str, ...] = ("CustomResourceDefinition", "Namespace")
    # An object with one of these values is created once, or shared on purpose.
    apply_policy_annotation: str = "kustomize.toolkit.fluxcd.io/ssa"
    sharing_policies: tuple[str, ...] = ("ifnotpresent", "merge", "ignore")
    prune_annotation: str = FLUX_PRUNE
    # An object with one of these, as a label or as an annotation, is never deleted.
    kept_by: tuple[tuple[str, str], ...] = (
        (prune_annotation, "disabled"),
        ("kustomize.toolkit.fluxcd.io/reconcile", "disabled"),
        (apply_policy_annotation, "ignore"),
    )


class ArgoFacts(NamedTuple):
    own_chart: str = "argo-cd"
    own_kinds: tuple[str, ...] = ("Application", "ApplicationSet", "AppProject")
    # Within one sync, these move up to the wave of the first object that needs them.
    applied_when_needed: tuple[str, ...] = ("CustomResourceDefinition", "Namespace")
    phases: tuple[str, ...] = ("PreSync", "Sync", "PostSync")
    # A wave does not wait for a child Application, unless argocd-cm has this health check.
    application_health_settings: tuple[str, ...] = (
        "resource.customizations.health.argoproj.io_Application:",
        "argoproj.io/Application:",
    )
    # An automated sync is retried this often, with a pause that starts here and doubles. After that nothing retries it.
    default_retries: int = 5
    first_pause_seconds: float = 5
    longest_pause_seconds: float = 180
    # Client-side apply records the whole object in an annotation, and annotations may not be larger.
    client_side_apply_bytes: int = 262_144
    tracking_annotation: str = "argocd.argoproj.io/tracking-id"
    default_tracking_label: str = "app.kubernetes.io/instance"
    # Without this finalizer, a deleted Application leaves its objects in the cluster.
    deleting_finalizer: str = "resources-finalizer.argocd.argoproj.io"


FLUX = FluxFacts()
ARGOCD = ArgoFacts()
