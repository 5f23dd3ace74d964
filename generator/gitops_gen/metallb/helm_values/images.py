"""The images that MetalLB's chart runs, and the values that name them."""

from collections.abc import Mapping
from typing import Any

from gitops_gen.metallb.releases import FRR_K8S_PINS, Backend, is_known
from gitops_gen.versions import Version
from gitops_gen.yamlio.tree import KeyPath, dig, replaced

# Each image is known by the path of its section in the values.
CONTROLLER_IMAGE = "controller.image"
SPEAKER_IMAGE = "speaker.image"
_FRR_IMAGE = "speaker.frr.image"
_RBAC_PROXY_IMAGE = "prometheus.rbacProxy"
_FRR_K8S_IMAGE = "frr-k8s.frrk8s.image"
_FRR_K8S_FRR_IMAGE = "frr-k8s.frrk8s.frr.image"
_FRR_K8S_RBAC_PROXY_IMAGE = "frr-k8s.prometheus.rbacProxy"

UPSTREAM_REPOSITORIES = {
    CONTROLLER_IMAGE: "quay.io/metallb/controller",
    SPEAKER_IMAGE: "quay.io/metallb/speaker",
    _FRR_IMAGE: "quay.io/frrouting/frr",
    _RBAC_PROXY_IMAGE: "gcr.io/kubebuilder/kube-rbac-proxy",
    _FRR_K8S_IMAGE: "quay.io/metallb/frr-k8s",
    _FRR_K8S_FRR_IMAGE: "quay.io/frrouting/frr",
    _FRR_K8S_RBAC_PROXY_IMAGE: "gcr.io/kubebuilder/kube-rbac-proxy",
}
# The chart's default tags, each with the first MetalLB release that has it.
_TAGS_SINCE: dict[str, dict[tuple[int, ...], str]] = {
    _FRR_IMAGE: {(0, 13): "8.5.2", (0, 14, 4): "9.0.2", (0, 14, 6): "9.1.0", (0, 15, 3): "10.4.1", (0, 16): "10.5.3"},
    _FRR_K8S_FRR_IMAGE: {
        (0, 14): "8.4.2",
        (0, 14, 4): "9.0.2",
        (0, 14, 6): "9.1.0",
        (0, 15, 3): "10.4.1",
        (0, 16): "10.4.3",
    },
    _RBAC_PROXY_IMAGE: {(0, 13): "v0.12.0"},
    _FRR_K8S_RBAC_PROXY_IMAGE: {(0, 14): "v0.12.0"},
}
_WITHOUT_RBAC_PROXY = (0, 16)


def value_at(values: Mapping[str, Any], path: str) -> Any:
    return dig(values, *path.split("."))


def runs_frr_k8s(values: Mapping[str, Any], backend: Backend) -> bool:
    """Whether the release holds frr-k8s's pods."""
    return backend == "frr-k8s" and not value_at(values, "frrk8s.external")


def images_in_use(values: Mapping[str, Any], version: Version, backend: Backend) -> list[str]:
    """The images that the chart runs with these values, each as the path of its section in the values."""
    paths = [CONTROLLER_IMAGE, SPEAKER_IMAGE]
    has_secure_metrics = bool(value_at(values, "prometheus.secureMetricsPort"))
    if backend == "frr":
        paths.append(_FRR_IMAGE)
        has_secure_metrics |= bool(value_at(values, "speaker.frr.secureMetricsPort"))
    if has_secure_metrics and version < _WITHOUT_RBAC_PROXY:
        paths.append(_RBAC_PROXY_IMAGE)
    if runs_frr_k8s(values, backend):
        paths += [_FRR_K8S_IMAGE, _FRR_K8S_FRR_IMAGE]
        if version < _WITHOUT_RBAC_PROXY:
            paths.append(_FRR_K8S_RBAC_PROXY_IMAGE)
    return paths


def repository_of(values: Mapping[str, Any], image: str) -> str:
    return str(value_at(values, f"{image}.repository") or UPSTREAM_REPOSITORIES[image])


def registry_of(reference: str) -> str:
    return reference.partition("/")[0]


def mirrored(reference: str, registry: str) -> str:
    """Replace the host of an image reference with `registry`, if one is given."""
    return f"{registry}/{reference.partition('/')[2]}" if registry else reference


def mirror_values(values: Mapping[str, Any], version: Version, backend: Backend, registry: str) -> dict[str, Any]:
    """The values that make the chart pull each of its images from `registry`."""
    images = images_in_use(values, version, backend)
    if version < _WITHOUT_RBAC_PROXY:
        images.append(_RBAC_PROXY_IMAGE)  # a patch may yet turn it on
    repositories: dict[KeyPath, Any] = {}
    for image in images:
        repositories[(*image.split("."), "repository")] = mirrored(UPSTREAM_REPOSITORIES[image], registry)
    result: dict[str, Any] = replaced({}, repositories)
    return result


def extra_container_images(values: Mapping[str, Any]) -> dict[str, str]:
    """The image of each container that the values add, by a path that names the container."""
    found = {}
    for workload in ("controller", "speaker"):
        containers = value_at(values, f"{workload}.extraContainers")
        if isinstance(containers, list):
            for container in containers:
                found[f"{workload}.extraContainers.{dig(container, 'name')}"] = str(dig(container, "image"))
    return found


def image_sources(values: Mapping[str, Any], version: Version, backend: Backend) -> dict[str, str]:
    """Map each chart image that runs to the upstream image with the same tag. An unknown tag is left out."""
    sources = {}
    for image in images_in_use(values, version, backend):
        tag = value_at(values, f"{image}.tag") or _default_tag(image, version)
        suffix = f":{tag}" if tag else ""
        sources[repository_of(values, image) + suffix] = UPSTREAM_REPOSITORIES[image] + suffix
    return sources


def _default_tag(image: str, version: Version) -> str:
    if image in (CONTROLLER_IMAGE, SPEAKER_IMAGE):
        return version.tag
    if not is_known(version):
        return ""
    if image == _FRR_K8S_IMAGE:
        return f"v{FRR_K8S_PINS[version]}"
    tags = _TAGS_SINCE[image]
    return tags[max(since for since in tags if since <= version)]
