"""Recognise MetalLB's controller and speaker, however they were installed.

The container decides, because the names and labels of workloads vary between installs. The input is not validated.
"""

import re
from typing import Any

from gitops_gen.kube.resource import Resource
from gitops_gen.versions import Version, version_in_tag
from gitops_gen.yamlio.tree import dig

Container = dict[str, Any]

_SPEAKER_IMAGE = re.compile(r"metallb[/-]speaker")


def metallb_container(resource: Resource) -> Container:
    """The controller's or the speaker's container in a pod or a workload. Empty if it has neither."""
    pod_spec = dig(resource.data, "spec", "template", "spec") or dig(resource.data, "spec")
    for container in _maps(dig(pod_spec, "containers")):
        if _is_metallb(container):
            return container
    return {}


def is_speaker(container: Container) -> bool:
    """Whether a container that `metallb_container` returned is the speaker, and not the controller."""
    return "METALLB_NODE_NAME" in environment_of(container) or _has_speaker_image(container)


def speaker_container(resource: Resource) -> Container:
    """The speaker's container, if the resource is the speakers' DaemonSet. Otherwise empty."""
    if resource.kind != "DaemonSet":
        return {}
    container = metallb_container(resource)
    return container if is_speaker(container) else {}


def version_of(container: Container) -> Version | None:
    """The MetalLB version in the tag of the container's image."""
    name_and_tag = _image(container).rpartition("/")[2]
    return version_in_tag(name_and_tag.partition(":")[2])


def environment_of(container: Container) -> dict[str, Any]:
    return {str(variable.get("name")): variable.get("value", "") for variable in _maps(container.get("env"))}


def _is_metallb(container: Container) -> bool:
    if _has_speaker_image(container):
        return True
    # frr-k8s also has a container named `controller`, from the same registry.
    if "frr-k8s" in _image(container) or not str(container.get("name")).endswith(("controller", "speaker")):
        return False
    return "metallb" in _image(container) or any(name.startswith("METALLB_") for name in environment_of(container))


def _has_speaker_image(container: Container) -> bool:
    return _SPEAKER_IMAGE.search(_image(container)) is not None


def _image(container: Container) -> str:
    return str(container.get("image", ""))


def _maps(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
