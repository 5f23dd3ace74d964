"""Plan the steps that the cluster still needs. They follow from its live state, so a finished step is not repeated."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from gitops_gen.adopt.desired import DesiredState
from gitops_gen.adopt.install import Installer
from gitops_gen.adopt.kubectl import FIELD_MANAGER_FLAG, LiveCluster
from gitops_gen.adopt.live import LiveState, raw_pods
from gitops_gen.adopt.ownership import is_site_owner, owners
from gitops_gen.adopt.protection import AnnotationChange, protection_changes
from gitops_gen.adopt.unset_fields import ObjectPatch, patches_after_sync, patches_before_sync
from gitops_gen.adopt.workloads import (
    ADOPTED_LABEL,
    COMPONENT_LABEL,
    INSTANCE_LABEL,
    NAME_LABEL,
    WorkloadRole,
    is_from_chart,
    memberlist_secret,
    role,
)
from gitops_gen.diagnostics.wording import count
from gitops_gen.kube.resource import Resource
from gitops_gen.yamlio.tree import dig

_WEBHOOK_OBJECT_NAMES = ("metallb-webhook-configuration", "metallb-webhook-service", "webhook-service")


class HandoverStep(NamedTuple):
    name: str  # selects its description in templates/adopt/steps.txt.j2
    run: Callable[[], object]
    subject: str = ""  # for that description, such as "3 objects"


def must_run_helm(live: LiveState, desired: DesiredState) -> bool:
    """Whether `adopt` has to install or upgrade the release, because the first sync would fail or endanger the CRDs."""
    latest = live.latest_revision
    was_interrupted = latest and latest.made_by_adopt and not latest.is_deployed
    if live.case == "raw" or live.history_elsewhere or was_interrupted:
        return True
    if live.case == "helm":
        return not _site_replaces_helm_release(live, desired)
    # The chart was applied without Helm. Argo CD does the same, but the other engines need a release.
    return bool(live.workloads) and not latest and desired.target.ownership.installs_helm_releases


def plan_steps(live: LiveState, desired: DesiredState, installer: Installer, timeout: int) -> list[HandoverStep]:
    cluster = installer.cluster
    runs_helm = must_run_helm(live, desired)
    steps = []
    if runs_helm:
        steps.append(HandoverStep("prepare", installer.prepare))
    if live.case != "empty":
        # This goes first, because the patch replaces managedFields as they were read, and annotating adds to them.
        steps += _patching("transfer-fields", cluster, list(patches_before_sync(live, desired)))
        steps += _protect(live, desired, cluster)
    if runs_helm:
        steps.append(HandoverStep("crds", installer.apply_crds))
        if live.case == "raw":
            steps += _retire_raw_speakers(live, desired, cluster, timeout)
            steps += _retire_raw_controller(live, desired, cluster, timeout)
        steps += _install_chart(live, installer)
    if runs_helm or _is_rollout_unfinished(live):
        steps.append(HandoverStep("await", partial(_wait_for_controller, cluster, desired, timeout)))
    if runs_helm or not live.helm_owns_crds:
        steps += _delete_unsafe_revisions(live, cluster)
    steps += _patching("remove-fields", cluster, list(patches_after_sync(live, desired)))
    steps += _delete_unused_rbac(live, cluster)
    return steps


def _site_replaces_helm_release(live: LiveState, desired: DesiredState) -> bool:
    """Whether the site's HelmRelease replaces the running one in place. Flux then does the upgrade itself."""
    replaced = []
    for workload in live.workloads:
        for owner in owners(workload):
            if owner.kind == "HelmRelease":
                replaced.append(is_site_owner(owner, workload, desired))
    return bool(replaced) and all(replaced)


def _protect(live: LiveState, desired: DesiredState, cluster: LiveCluster) -> Iterator[HandoverStep]:
    if changes := protection_changes(live, desired):
        yield HandoverStep("protect", partial(_annotate, cluster, changes), count(len(changes), "object"))


def _annotate(cluster: LiveCluster, changes: Sequence[AnnotationChange]) -> None:
    # Objects that need the same annotations share a call of kubectl.
    by_arguments: dict[tuple[str, ...], list[Resource]] = {}
    for change in changes:
        arguments = tuple(
            f"{name}-" if value is None else f"{name}={value}" for name, value in change.annotations.items()
        )
        by_arguments.setdefault(arguments, []).append(change.resource)
    for arguments, resources in by_arguments.items():
        cluster.run_on("annotate", resources, *arguments, "--overwrite", FIELD_MANAGER_FLAG)


def _retire_raw_speakers(
    live: LiveState, desired: DesiredState, cluster: LiveCluster, timeout: int
) -> Iterator[HandoverStep]:
    """Delete the raw DaemonSet, whose selector cannot be changed. Its pods keep running, and pass to the chart's."""
    if secrets := _owned_memberlist_secrets(live):
        detach = {"metadata": {"ownerReferences": None}}
        yield from _patching("memberlist", cluster, [ObjectPatch(secret, detach) for secret in secrets])

    daemon_sets = live.raw_workloads("speaker")
    if daemon_sets:
        delete = partial(cluster.run_on, "delete", daemon_sets, "--cascade=orphan", f"--timeout={timeout}s")
        yield HandoverStep("orphan", delete)
    if daemon_sets or any(ADOPTED_LABEL not in pod.labels for pod in live.raw_pods("speaker")):
        yield HandoverStep("relabel", partial(_relabel_speaker_pods, cluster, desired))


def _owned_memberlist_secrets(live: LiveState) -> list[Resource]:
    """The memberlist Secrets that have an owner. The controller owns the one it creates, which would go with it."""
    names = {memberlist_secret(speaker) for speaker in live.raw_speakers}
    secrets = [resource for resource in live.supporting_objects if resource.kind == "Secret" and resource.name in names]
    return [secret for secret in secrets if dig(secret.data, "metadata", "ownerReferences")]


def _relabel_speaker_pods(cluster: LiveCluster, desired: DesiredState) -> None:
    labels = [
        f"{NAME_LABEL}={desired.chart_name}",
        f"{INSTANCE_LABEL}={desired.release.name}",
        f"{COMPONENT_LABEL}=speaker",
        f"{ADOPTED_LABEL}=true",
        # With this label left on, the new DaemonSet would take the pod to be up to date, and never replace it.
        "pod-template-generation-",
    ]
    pods = _read_raw_pods(cluster, desired, "speaker")
    cluster.run_on("label", pods, *labels, "--overwrite", FIELD_MANAGER_FLAG)


def _retire_raw_controller(
    live: LiveState, desired: DesiredState, cluster: LiveCluster, timeout: int
) -> Iterator[HandoverStep]:
    if live.raw_workloads("controller") or live.raw_pods("controller"):
        yield HandoverStep("controller", partial(_stop_raw_controller, cluster, live, desired, timeout))
    # If they stayed, Helm 3 would merge the old selector and the old list of webhooks into its own.
    webhook_objects = [resource for resource in live.supporting_objects if resource.name in _WEBHOOK_OBJECT_NAMES]
    not_from_chart = [resource for resource in webhook_objects if NAME_LABEL not in resource.labels]
    yield from _deletion("webhook", cluster, not_from_chart, "object")


def _stop_raw_controller(cluster: LiveCluster, live: LiveState, desired: DesiredState, timeout: int) -> None:
    """MetalLB has no leader election, so the old process must be gone before the new one starts.

    The pod has no grace period, so a cascading delete would remove it from the API while its process still runs.
    It is orphaned and deleted with a grace period instead, which keeps it until the kubelet has stopped it.
    """
    flags = ("--ignore-not-found", f"--timeout={timeout}s")
    cluster.run_on("delete", live.raw_workloads("controller"), "--cascade=orphan", *flags)

    replica_sets = cluster.get(["replicasets.apps"], f"--namespace={desired.namespace}")
    raw_replica_sets = [item for item in replica_sets if role(item) and not is_from_chart(item)]
    cluster.run_on("delete", raw_replica_sets, "--cascade=orphan", *flags)

    cluster.run_on("delete", _read_raw_pods(cluster, desired, "controller"), "--grace-period=10", *flags)


def _read_raw_pods(cluster: LiveCluster, desired: DesiredState, component: WorkloadRole) -> list[Resource]:
    """Read the pods again, because one may have been replaced since the steps were planned."""
    return raw_pods(cluster.get(["pods"], f"--namespace={desired.namespace}"), component)


def _install_chart(live: LiveState, installer: Installer) -> Iterator[HandoverStep]:
    history = list(live.history)
    if history and history[-1].is_pending:
        # Helm refuses to run while a revision is pending. The preflight has made sure that `adopt` left this one.
        pending = history.pop()
        yield from _deletion("unlock", installer.cluster, [pending.secret], "revision")

    next_revision = history[-1].number + 1 if history else 1
    take_ownership = live.case == "raw" or not any(revision.is_deployed for revision in history)
    keep_speaker_pods = bool(live.raw_speakers)
    install = partial(installer.install_chart, next_revision, take_ownership, keep_speaker_pods)
    yield HandoverStep("install" if keep_speaker_pods else "upgrade", install)


def _is_rollout_unfinished(live: LiveState) -> bool:
    """Whether an earlier run installed the chart, and its controller is not ready yet."""
    if not (live.latest_revision and live.latest_revision.made_by_adopt):
        return False
    return not all(_is_rolled_out(deployment) for deployment in live.workloads_of("controller"))


def _is_rolled_out(deployment: Resource) -> bool:
    status = deployment.data.get("status", {})
    return bool(status.get("replicas") == status.get("updatedReplicas") == status.get("availableReplicas", 0))


def _wait_for_controller(cluster: LiveCluster, desired: DesiredState, timeout: int) -> None:
    deployment = f"deployment/{desired.full_name}-controller"
    cluster.kubectl("rollout", "status", deployment, f"--namespace={desired.namespace}", f"--timeout={timeout}s")


def _delete_unsafe_revisions(live: LiveState, cluster: LiveCluster) -> Iterator[HandoverStep]:
    """Delete the Helm revisions that hold the CRDs, and those stored in another namespace.

    After a rollback to a revision that has the CRDs, an uninstall would delete them.
    """
    with_crds = [revision for revision in live.history if revision.has_crds]
    secrets = [revision.secret for revision in (*with_crds, *live.history_elsewhere)]
    yield from _deletion("forget", cluster, secrets, "revision")


def _delete_unused_rbac(live: LiveState, cluster: LiveCluster) -> Iterator[HandoverStep]:
    """Delete the raw manifest's RBAC objects, once no adopted speaker pod uses its ServiceAccount."""
    if live.case != "raw" and live.has_chart_controller and not live.raw_pods("speaker"):
        yield from _deletion("tidy", cluster, live.raw_rbac, "object")


def _patching(name: str, cluster: LiveCluster, patches: Sequence[ObjectPatch]) -> Iterator[HandoverStep]:
    """A step that applies the patches, if there are any."""

    def apply_patches() -> None:
        for patch in patches:
            cluster.patch(patch.resource, patch.merge_patch)

    if patches:
        yield HandoverStep(name, apply_patches, count(len(patches), "object"))


def _deletion(name: str, cluster: LiveCluster, resources: Sequence[Resource], noun: str) -> Iterator[HandoverStep]:
    """A step that deletes the resources, if there are any."""
    if resources:
        delete = partial(cluster.run_on, "delete", resources, "--ignore-not-found")
        yield HandoverStep(name, delete, count(len(resources), noun))
