"""Read the settings that MetalLB's live controller and speaker run with."""

from typing import Any, Literal

from gitops_gen.kube.resource import Resource
from gitops_gen.metallb.workloads import environment_of, is_speaker, metallb_container, version_of
from gitops_gen.versions import Version
from gitops_gen.yamlio.tree import dig

WorkloadRole = Literal["controller", "speaker"]

NAME_LABEL = "app.kubernetes.io/name"
INSTANCE_LABEL = "app.kubernetes.io/instance"
COMPONENT_LABEL = "app.kubernetes.io/component"
# Marks a speaker pod that the chart's DaemonSet has adopted, rather than created.
ADOPTED_LABEL = "gitops-gen/adopted"
# The raw manifests and Kubespray put these labels on the speakers, which use them to find each other.
RAW_SPEAKER_LABELS = {"app": "metallb", "component": "speaker"}


def annotations(resource: Resource) -> dict[str, str]:
    return dig(resource.data, "metadata", "annotations") or {}


def pod_spec(resource: Resource) -> dict[str, Any]:
    """The spec of a pod, or of a workload's pod template."""
    return dig(resource.data, "spec", "template", "spec") or dig(resource.data, "spec") or {}


def selector(workload: Resource) -> dict[str, str]:
    return dig(workload.data, "spec", "selector", "matchLabels") or {}


def role(resource: Resource) -> WorkloadRole | None:
    """Which of MetalLB's programs a workload or a pod runs, if any."""
    container = metallb_container(resource)
    if not container:
        return None
    return "speaker" if is_speaker(container) else "controller"


def is_from_chart(workload: Resource) -> bool:
    return INSTANCE_LABEL in selector(workload) and COMPONENT_LABEL in selector(workload)


def runs_frr_k8s(workload: Resource) -> bool:
    containers = pod_spec(workload).get("containers", [])
    return any("frr-k8s" in container.get("image", "") for container in containers)


def version(workload: Resource) -> Version | None:
    return version_of(metallb_container(workload))


def backend(speaker: Resource) -> str:
    return environment_of(metallb_container(speaker)).get("METALLB_BGP_TYPE") or "native"


def flag(workload: Resource, name: str) -> str:
    """The value of a command-line flag: `true` if it is given without one, and empty if it is absent."""
    for argument in metallb_container(workload).get("args") or []:
        key, equals, value = argument.lstrip("-").partition("=")
        if key == name:
            return str(value) if equals else "true"
    return ""


def memberlist_secret(speaker: Resource) -> str:
    """The name of the Secret that holds the memberlist key, or empty if there is none."""
    names = []
    for volume in pod_spec(speaker).get("volumes") or []:
        if volume["name"] == "memberlist":
            names.append(dig(volume, "secret", "secretName"))
    # Before 0.13.10, the key was passed in an environment variable.
    for variable in metallb_container(speaker).get("env") or []:
        if "ML_SECRET" in variable["name"]:
            names.append(dig(variable, "valueFrom", "secretKeyRef", "name"))
    return next((name for name in names if name), "")
