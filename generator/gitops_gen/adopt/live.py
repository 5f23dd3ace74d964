"""Read what the cluster holds now. Every step is decided from this alone, which is why a run can be repeated."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, Literal, NamedTuple

from gitops_gen.adopt.desired import DesiredState
from gitops_gen.adopt.helm_history import Revision, read_revisions
from gitops_gen.adopt.kubectl import LiveCluster
from gitops_gen.adopt.workloads import (
    ADOPTED_LABEL,
    COMPONENT_LABEL,
    INSTANCE_LABEL,
    NAME_LABEL,
    WorkloadRole,
    annotations,
    is_from_chart,
    role,
    runs_frr_k8s,
)
from gitops_gen.kube.resource import Resource
from gitops_gen.metallb.releases import API_VERSIONS, GROUP
from gitops_gen.targets.common.ownership import HELM_RELEASE_NAME
from gitops_gen.yamlio.tree import dig

# empty: MetalLB is not installed.
# helm: a Helm release owns the CRDs.
# raw: it was installed from raw manifests, or by Kubespray.
# split: the CRDs are already outside the release.
InstallCase = Literal["empty", "helm", "raw", "split"]

# MetalLB's other kinds hold status, and it creates and deletes them as it runs.
_CONFIG_KINDS = {*API_VERSIONS, "AddressPool", "FRRConfiguration", "FRRK8sConfiguration"}
_GITOPS_CRDS = (
    "kustomizations.kustomize.toolkit.fluxcd.io",
    "helmreleases.helm.toolkit.fluxcd.io",
    "helmrepositories.source.toolkit.fluxcd.io",
    "applications.argoproj.io",
)
_NAMESPACED_SUPPORTING_KINDS = ("ServiceAccount", "Role", "RoleBinding", "ConfigMap", "Secret", "Service")
_CLUSTER_SUPPORTING_KINDS = ("ClusterRole", "ClusterRoleBinding", "ValidatingWebhookConfiguration")
_RBAC_KINDS = ("ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding")
_UNLABELLED_SECRETS = ("memberlist", "webhook-server-cert")


class LiveState(NamedTuple):
    cluster_uid: str  # the UID of kube-system
    namespace: Sequence[Resource]  # the site's Namespace, if it exists
    crds: Sequence[Resource]
    config_objects: Sequence[Resource]  # pools, peers and the like, in every namespace
    password_secrets: Sequence[Resource]  # the Secrets that peers use
    secret_names: Collection[str]  # the names of all Secrets in the site's namespace
    workloads: Sequence[Resource]  # controllers and speakers, in every namespace
    frr_k8s: Sequence[Resource]  # frr-k8s's workloads, in every namespace
    pods: Sequence[Resource]  # in the site's namespace
    supporting_objects: Sequence[Resource]  # the rest of the install: RBAC, Services, Secrets, the webhook
    history: Sequence[Revision]  # the release's revisions in its own namespace, where Helm looks for them
    history_elsewhere: Sequence[Revision]  # the release's revisions that are stored in another namespace
    gitops_objects: Sequence[Resource]  # Kustomizations, HelmReleases, HelmRepositories and Applications
    nodes: Sequence[Resource]

    def workloads_of(self, component: WorkloadRole) -> list[Resource]:
        return [workload for workload in self.workloads if role(workload) == component]

    def raw_workloads(self, component: WorkloadRole) -> list[Resource]:
        return [workload for workload in self.workloads_of(component) if not is_from_chart(workload)]

    def raw_pods(self, component: WorkloadRole) -> list[Resource]:
        return raw_pods(self.pods, component)

    def spec_defaults(self, kind: str) -> dict[str, Any]:
        """The values that the API server gives to the fields of `spec` that are left out."""
        crd = next(crd for crd in self.crds if crd.data["spec"]["names"]["kind"] == kind)
        fields = dig(_storage_version(crd), "schema", "openAPIV3Schema", "properties", "spec", "properties") or {}
        return {name: field["default"] for name, field in fields.items() if "default" in field}

    @property
    def raw_speakers(self) -> list[Resource]:
        """The DaemonSet of a raw manifest, and its pods, which outlive it during the handover."""
        return [*self.raw_workloads("speaker"), *self.raw_pods("speaker")]

    @property
    def raw_rbac(self) -> list[Resource]:
        rbac = [resource for resource in self.supporting_objects if resource.kind in _RBAC_KINDS]
        return [resource for resource in rbac if _is_from_raw_manifest(resource)]

    @property
    def has_chart_controller(self) -> bool:
        return any(is_from_chart(workload) for workload in self.workloads_of("controller"))

    @property
    def latest_revision(self) -> Revision | None:
        return self.history[-1] if self.history else None

    @property
    def helm_owns_crds(self) -> bool:
        """Whether Helm could delete the CRDs. An upgrade goes by the deployed revision, an uninstall by the latest."""
        revisions = [revision for revision in self.history if revision.is_deployed]
        for history in (self.history, self.history_elsewhere):
            if history:
                revisions.append(history[-1])
        return any(revision.has_crds for revision in revisions)

    @property
    def case(self) -> InstallCase:
        if self._is_raw_install():
            return "raw"
        if self.helm_owns_crds:
            return "helm"
        if self.crds or self.workloads:
            return "split"
        return "empty"

    def _is_raw_install(self) -> bool:
        if not all(is_from_chart(workload) for workload in self.workloads):
            return True
        if self.has_chart_controller:
            return False
        # An interrupted run may have deleted the raw workloads, and not yet installed the chart.
        return bool(self.raw_pods("speaker") or self.raw_pods("controller") or (self.raw_rbac and self.crds))


def read_live_state(cluster: LiveCluster, desired: DesiredState) -> LiveState:
    namespaces = {item.name: item for item in cluster.get(["namespaces"], "kube-system", desired.namespace)}
    crd_names = [line.partition("/")[2] for line in cluster.kubectl("get", "crd", "--output=name").split()]
    crds = read_crds(cluster, [name for name in crd_names if name.endswith(f".{GROUP}")])
    config_objects = read_config_objects(cluster, crds)

    cluster_wide = _read_cluster_wide(cluster, crd_names)
    in_namespace = cluster.get(_plurals("Pod", *_NAMESPACED_SUPPORTING_KINDS), f"--namespace={desired.namespace}")
    history, history_elsewhere = _read_history(cluster, desired)

    apps = _of_kinds(cluster_wide, "Deployment", "DaemonSet")
    secrets = _of_kinds(in_namespace, "Secret")
    candidates = _of_kinds([*in_namespace, *cluster_wide], *_NAMESPACED_SUPPORTING_KINDS, *_CLUSTER_SUPPORTING_KINDS)
    return LiveState(
        cluster_uid=namespaces["kube-system"].data["metadata"]["uid"],
        namespace=[namespaces[desired.namespace]] if desired.namespace in namespaces else [],
        crds=crds,
        config_objects=config_objects,
        password_secrets=_password_secrets(config_objects, secrets),
        secret_names={secret.name for secret in secrets},
        workloads=[app for app in apps if role(app)],
        frr_k8s=[app for app in apps if runs_frr_k8s(app)],
        pods=_of_kinds(in_namespace, "Pod"),
        supporting_objects=[resource for resource in candidates if _belongs_to_metallb(resource, desired)],
        history=history,
        history_elsewhere=history_elsewhere,
        gitops_objects=_of_kinds(cluster_wide, "Kustomization", "HelmRelease", "HelmRepository", "Application"),
        nodes=_of_kinds(cluster_wide, "Node"),
    )


def read_crds(cluster: LiveCluster, names: Sequence[str]) -> list[Resource]:
    return cluster.get(["customresourcedefinitions"], *names) if names else []


def read_config_objects(cluster: LiveCluster, crds: Iterable[Resource]) -> list[Resource]:
    """Read the pools, peers and the like in their storage version, which needs no conversion webhook."""
    kinds = []
    for crd in crds:
        spec = crd.data["spec"]
        if spec["names"]["kind"] in _CONFIG_KINDS:
            kinds.append(f"{spec['names']['plural']}.{_storage_version(crd)['name']}.{spec['group']}")
    resources = cluster.get(kinds, "--all-namespaces", "--show-managed-fields")
    return [resource for resource in resources if not _is_written_by_speaker(resource)]


def raw_pods(pods: Iterable[Resource], component: WorkloadRole) -> list[Resource]:
    """The running pods that a raw manifest created, including those that the chart's DaemonSet has adopted."""
    found = []
    for pod in pods:
        has_ended = dig(pod.data, "status", "phase") in ("Succeeded", "Failed")
        if role(pod) != component or has_ended:
            continue
        has_chart_labels = INSTANCE_LABEL in pod.labels and COMPONENT_LABEL in pod.labels
        if ADOPTED_LABEL in pod.labels or not has_chart_labels:
            found.append(pod)
    return found


def _read_cluster_wide(cluster: LiveCluster, crd_names: Collection[str]) -> list[Resource]:
    gitops_kinds = [name for name in _GITOPS_CRDS if name in crd_names]
    kinds = ["deployments.apps", "daemonsets.apps", "nodes", *gitops_kinds, *_plurals(*_CLUSTER_SUPPORTING_KINDS)]
    return cluster.get(kinds, "--all-namespaces")


def _read_history(cluster: LiveCluster, desired: DesiredState) -> tuple[list[Revision], list[Revision]]:
    """The revisions that are stored in the release's namespace, and those that are stored elsewhere."""
    revisions = read_revisions(cluster, desired.release.name, desired.namespace)
    in_namespace = [revision for revision in revisions if revision.secret.namespace == desired.namespace]
    elsewhere = [revision for revision in revisions if revision.secret.namespace != desired.namespace]
    return in_namespace, elsewhere


def _plurals(*kinds: str) -> list[str]:
    return [f"{kind.lower()}s" for kind in kinds]


def _of_kinds(resources: Iterable[Resource], *kinds: str) -> list[Resource]:
    return [resource for resource in resources if resource.kind in kinds]


def _password_secrets(config_objects: Iterable[Resource], secrets: Iterable[Resource]) -> list[Resource]:
    names = {dig(resource.data, "spec", "passwordSecret", "name") for resource in config_objects}
    return [secret for secret in secrets if secret.name in names]


def _storage_version(crd: Resource) -> Any:
    return next(version for version in crd.data["spec"]["versions"] if version["storage"])


def _is_written_by_speaker(resource: Resource) -> bool:
    """Each speaker writes an FRRConfiguration for its own node."""
    return resource.kind == "FRRConfiguration" and resource.name.startswith("metallb-")


def _is_from_raw_manifest(resource: Resource) -> bool:
    in_chart = NAME_LABEL in resource.labels or HELM_RELEASE_NAME in annotations(resource)
    return resource.labels.get("app") == "metallb" and not in_chart


def _belongs_to_metallb(resource: Resource, desired: DesiredState) -> bool:
    labels = resource.labels
    if labels.get("owner") == "helm":  # a revision of a release
        return False
    app_names = ("metallb", "frr-k8s", desired.chart_name)
    if labels.get("app") in app_names or labels.get(NAME_LABEL) in app_names:
        return True
    if resource.name.startswith(("metallb", "frr-k8s")) or resource.name in _UNLABELLED_SECRETS:
        return True
    # Kubespray's webhook Service has a generic name and no labels.
    selects_controller = dig(resource.data, "spec", "selector") == {"component": "controller"}
    return resource.kind == "Service" and resource.name == "webhook-service" and selects_controller
