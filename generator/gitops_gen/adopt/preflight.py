"""Find the reasons not to start a handover: it would start a second MetalLB, or change the running one."""

from collections.abc import Iterator
from typing import NamedTuple

from gitops_gen.adopt import workloads
from gitops_gen.adopt.desired import DesiredState
from gitops_gen.adopt.live import LiveState
from gitops_gen.adopt.ownership import find_owner_object, is_reconciling, owners_of_all
from gitops_gen.adopt.scheduling import lost_tolerations, required_node_affinity
from gitops_gen.adopt.workloads import INSTANCE_LABEL, NAME_LABEL, RAW_SPEAKER_LABELS, is_from_chart, role, selector
from gitops_gen.diagnostics.model import Code, Diagnostic
from gitops_gen.kube.metadata import EXCLUDE_LABEL
from gitops_gen.kube.resource import Resource
from gitops_gen.kube.variables import variables_in
from gitops_gen.metallb.layers import NAME
from gitops_gen.metallb.releases import crd_kinds
from gitops_gen.yamlio.tree import dig
from gitops_gen.yamlio.write import dump, flow

SECOND_INSTALL = Code(
    "adopt-second-install",
    "error",
    "The site's namespace, release name or workload names are not those of the running MetalLB. Two controllers would "
    "hand out the same addresses.",
)
CHANGES_INSTALL = Code(
    "adopt-changes-install",
    "hazard",
    "The site differs from the running MetalLB in its backend, class or nodes, is older, or drops legacy AddressPools.",
)
VALUES_NEEDED = Code(
    "adopt-values-needed",
    "error",
    "The speakers of a raw manifest are replaced one by one, and old and new must find each other meanwhile. The site "
    "must hold the values for that, or the first sync would undo them.",
)
STILL_MANAGED = Code(
    "adopt-still-managed",
    "error",
    "Flux, Argo CD, an operator or another Helm run manages the install, and would put back what `adopt` changes.",
)
UNSUPPORTED = Code("adopt-unsupported", "error", "`adopt` cannot take over this install, or cannot deploy this site.")


class _NameMismatch(NamedTuple):
    setting: str  # below `metallb` in the site
    live_value: str
    description: str


def preflight(live: LiveState, desired: DesiredState, runs_helm: bool) -> list[Diagnostic]:
    """Run every check. `runs_helm` says whether `adopt` itself would install or upgrade the release."""
    diagnostics = [*_check_names(live, desired), *_check_frr_k8s(live, desired), *_check_chart(live, desired)]
    if diagnostics:
        # The site describes another install, so comparing its settings with this one would only add noise.
        return diagnostics

    for controller in live.workloads_of("controller"):
        diagnostics += _check_version(controller, desired)
        diagnostics += _check_class(controller, desired)
    for speaker in live.workloads_of("speaker"):
        diagnostics += _check_backend(speaker, desired)
        diagnostics += _check_node_selector(speaker, desired)
        diagnostics += _check_affinity(speaker, desired)
        diagnostics += _check_tolerations(speaker, live, desired)
        diagnostics += _check_excluded_nodes(speaker, live, desired)
    diagnostics += _check_legacy_pools(live, desired)
    diagnostics += _check_memberlist(live, desired)
    if runs_helm:
        diagnostics += _check_gitops_owners(live, desired)
        diagnostics += _check_operator(live, desired)
        diagnostics += _check_pending_helm_run(live, desired)
        diagnostics += _check_variables(desired)
    return diagnostics


def _check_names(live: LiveState, desired: DesiredState) -> Iterator[Diagnostic]:
    # The controller and the speaker usually differ in the same setting, which is reported once.
    mismatches = {}
    for workload in live.workloads:
        if mismatch := _name_mismatch(workload, desired):
            mismatches[mismatch.setting] = mismatch
    for setting, mismatch in mismatches.items():
        span = desired.site.at("metallb", *setting.split("."))
        message = f"{mismatch.description}, and this site would start a second one"
        yield SECOND_INSTALL.at(span, setting, message, f"set `metallb.{setting}: {mismatch.live_value}`")


def _name_mismatch(workload: Resource, desired: DesiredState) -> _NameMismatch | None:
    if workload.namespace != desired.namespace:
        return _NameMismatch("namespace", workload.namespace, f"MetalLB runs in `{workload.namespace}`")
    if not is_from_chart(workload):
        return None
    release_name = selector(workload)[INSTANCE_LABEL]
    if release_name != desired.release.name:
        return _NameMismatch("releaseName", release_name, f"MetalLB runs as the release `{release_name}`")
    chart_name = selector(workload).get(NAME_LABEL, desired.chart_name)
    if chart_name != desired.chart_name:
        return _NameMismatch("values.nameOverride", chart_name, f"the chart runs under the name `{chart_name}`")
    full_name = workload.name.removesuffix(f"-{role(workload)}")
    if full_name != desired.full_name:
        return _NameMismatch("values.fullnameOverride", full_name, f"MetalLB's workloads are named `{full_name}-...`")
    return None


def _check_frr_k8s(live: LiveState, desired: DesiredState) -> Iterator[Diagnostic]:
    standalone = [item for item in live.frr_k8s if selector(item).get(INSTANCE_LABEL) != desired.release.name]
    if standalone and desired.chart_value("frrk8s.enabled"):
        namespace = standalone[0].namespace
        message = f"frr-k8s runs on its own in `{namespace}`, and the chart would start a second one"
        hint = f"set `metallb.values.frrk8s: {{external: true, namespace: {namespace}}}`"
        yield SECOND_INSTALL.at(desired.site.at("metallb", "backend"), "frr-k8s", message, hint)


def _check_chart(live: LiveState, desired: DesiredState) -> Iterator[Diagnostic]:
    latest = live.latest_revision
    if latest and latest.chart != NAME:
        message = f"the release `{desired.release.name}` is of the chart `{latest.chart}`, not MetalLB's own"
        hint = "an upgrade would delete everything else in that chart: move that to another release first"
        yield UNSUPPORTED.at(desired.site.at("metallb", "releaseName"), desired.release.name, message, hint)


def _changed_setting(desired: DesiredState, setting: str, message: str, hint: str) -> Diagnostic:
    """`setting` is a dotted path below `metallb`. Its last part is the subject, by which `allow` names the hazard."""
    path = setting.split(".")
    return CHANGES_INSTALL.at(desired.site.at("metallb", *path), path[-1], message, hint)


def _check_version(controller: Resource, desired: DesiredState) -> Iterator[Diagnostic]:
    running = workloads.version(controller)
    planned = desired.configuration.version
    if not running:
        return
    if running < (0, 13):
        message = f"MetalLB {running} reads its pools from a ConfigMap, which later releases ignore"
        yield UNSUPPORTED.at(desired.site.at("metallb", "version"), str(running), message, "upgrade it to 0.13 first")
    elif running > planned:
        message = f"MetalLB {running} runs, and {planned} would downgrade it"
        yield _changed_setting(desired, "version", message, f"use {running}")


def _check_class(controller: Resource, desired: DesiredState) -> Iterator[Diagnostic]:
    running = workloads.flag(controller, "lb-class")
    planned = desired.chart_value("loadBalancerClass") or ""
    if running != planned:
        served = f"the class `{running}`" if running else "Services with no class"
        hint = f"set `metallb.values.loadBalancerClass: {flow(running)}`"
        yield _changed_setting(desired, "values.loadBalancerClass", f"MetalLB serves {served}, unlike this site", hint)


def _check_backend(speaker: Resource, desired: DesiredState) -> Iterator[Diagnostic]:
    running = workloads.backend(speaker)
    planned = desired.configuration.backend
    if running != planned:
        message = f"the `{running}` backend runs, and changing to `{planned}` resets every session"
        yield _changed_setting(desired, "backend", message, f"set `metallb.backend: {running}`")


def _check_node_selector(speaker: Resource, desired: DesiredState) -> Iterator[Diagnostic]:
    running = workloads.pod_spec(speaker).get("nodeSelector") or {}
    planned = dig(desired.release.values, "speaker", "nodeSelector") or {}
    # The chart adds this label by itself.
    linux = {"kubernetes.io/os": "linux"}
    if running | linux != planned | linux:
        hint = f"set `metallb.values.speaker.nodeSelector: {flow(running)}`"
        yield _changed_setting(desired, "values.speaker.nodeSelector", "the speakers would move to other nodes", hint)


def _check_affinity(speaker: Resource, desired: DesiredState) -> Iterator[Diagnostic]:
    running = workloads.pod_spec(speaker).get("affinity") or {}
    planned = desired.chart_value("speaker.affinity")
    if required_node_affinity(running) != required_node_affinity(planned):
        hint = f"set `metallb.values.speaker.affinity: {flow(running)}`"
        yield _changed_setting(desired, "values.speaker.affinity", "the speakers would move to other nodes", hint)


def _check_tolerations(speaker: Resource, live: LiveState, desired: DesiredState) -> Iterator[Diagnostic]:
    if lost := next(lost_tolerations(speaker, live, desired), None):
        node, taint = lost
        message = f"{node} would lose its speaker, as the site does not tolerate the taint {taint['key']}"
        hint = f"set `metallb.values.speaker.tolerations: {flow(workloads.pod_spec(speaker)['tolerations'])}`"
        yield _changed_setting(desired, "values.speaker.tolerations", message, hint)


def _check_excluded_nodes(speaker: Resource, live: LiveState, desired: DesiredState) -> Iterator[Diagnostic]:
    """From 0.14, a speaker does not announce from a node that has the exclude label, unless told to ignore it."""
    running = workloads.version(speaker)
    ignored_now = (running and running < (0, 14)) or workloads.flag(speaker, "ignore-exclude-lb") == "true"
    ignored_afterwards = desired.configuration.version < (0, 14) or desired.chart_value("speaker.ignoreExcludeLB")
    excluded = [node.name for node in live.nodes if EXCLUDE_LABEL in node.labels]
    if excluded and ignored_now and not ignored_afterwards:
        message = f"{excluded[0]} announces now, and would stop, as it has the label {EXCLUDE_LABEL}"
        hint = "set `metallb.announceFromControlPlane: true`"
        yield _changed_setting(desired, "announceFromControlPlane", message, hint)


def _check_legacy_pools(live: LiveState, desired: DesiredState) -> Iterator[Diagnostic]:
    version = desired.configuration.version
    if "AddressPool" in crd_kinds(version).values():
        return
    span = desired.site.at("metallb", "version")
    hint = "replace it with an IPAddressPool and an advertisement first; `gitops-gen import` converts it"
    pools = [resource.name for resource in live.config_objects if resource.kind == "AddressPool"]
    for pool in pools:
        message = f"MetalLB {version} ignores the AddressPool `{pool}`: its Services would lose their addresses"
        yield CHANGES_INSTALL.at(span, f"AddressPool/{pool}", message, hint)


def _check_memberlist(live: LiveState, desired: DesiredState) -> Iterator[Diagnostic]:
    """The chart's speakers must have the same labels and memberlist key as the raw ones that they replace."""
    if not live.raw_speakers:
        return
    secret = workloads.memberlist_secret(live.raw_speakers[0])
    labels = dig(desired.release.values, "speaker", "labels") or {}
    shares_labels = all(labels.get(name) == value for name, value in RAW_SPEAKER_LABELS.items())
    shares_key = not secret or desired.chart_value("speaker.secretName") == secret
    if shares_labels and shares_key:
        return

    values: dict[str, object] = {"secretName": secret} if secret else {}
    values["labels"] = RAW_SPEAKER_LABELS
    snippet = dump({"metallb": {"values": {"speaker": values}}}).rstrip().replace("\n", "\n  ")
    message = "old and new speakers would not find each other, and both would answer for the same addresses"
    yield VALUES_NEEDED.at(desired.site.at("metallb"), "speaker", message, f"add this to the site:\n  {snippet}")


def _check_gitops_owners(live: LiveState, desired: DesiredState) -> Iterator[Diagnostic]:
    for owner in owners_of_all(live.workloads):
        owner_object = find_owner_object(owner, live)
        if owner_object and is_reconciling(owner_object):
            message = f"{owner} would put the old install back"
            hint = f"stop it until its old manifests are gone from git: {_suspend_command(owner_object)}"
            yield STILL_MANAGED.at(desired.site.at("metallb"), owner.name, message, hint)


def _suspend_command(owner_object: Resource) -> str:
    if owner_object.kind == "Application":
        return f"argocd app set {owner_object.namespace}/{owner_object.name} --sync-policy none"
    return f"flux suspend {owner_object.kind.lower()} {owner_object.name} --namespace {owner_object.namespace}"


def _check_operator(live: LiveState, desired: DesiredState) -> Iterator[Diagnostic]:
    for workload in live.workloads:
        if parent := dig(workload.data, "metadata", "ownerReferences", 0):
            message = f"the workloads belong to the {parent['kind']} `{parent['name']}`, whose operator recreates them"
            hint = f"stop the operator, and delete that {parent['kind']} with --cascade=orphan"
            yield STILL_MANAGED.at(desired.site.at("metallb"), parent["name"], message, hint)
            return


def _check_pending_helm_run(live: LiveState, desired: DesiredState) -> Iterator[Diagnostic]:
    latest = live.latest_revision
    if latest and latest.is_pending and not latest.made_by_adopt:
        message = f"another Helm run is under way ({latest.status})"
        hint = f"wait for it; if it was interrupted, delete the Secret {latest.secret.name}"
        yield STILL_MANAGED.at(desired.site.at("metallb"), desired.release.name, message, hint)


def _check_variables(desired: DesiredState) -> Iterator[Diagnostic]:
    variables = desired.target.variables
    if variables is None or not desired.site.get(*variables.sources):
        return
    for _, name in variables_in(desired.release.values):
        message = f"the chart's values use ${{{name}}}, which only {desired.target.title} can fill in"
        hint = "write the value out until the handover is done"
        yield UNSUPPORTED.at(desired.site.at("metallb", "values"), name, message, hint)
