"""MetalLB as a component: its CRDs, its release with the chart's own CRDs turned off, and its configuration."""

from collections.abc import Iterable
from typing import Any

from gitops_gen.diagnostics.model import Span
from gitops_gen.kube.resource import Resource
from gitops_gen.layers.component import Component, chart_folder
from gitops_gen.layers.model import Copy, CrdSet, Manifests, Patch, Readiness, Release
from gitops_gen.layers.site_components import custom_layer_names, layer_name, monitoring_kinds, stated_needs
from gitops_gen.metallb import atomic
from gitops_gen.metallb.helm_values import images
from gitops_gen.metallb.settings import Settings
from gitops_gen.site.model import Site
from gitops_gen.yamlio.tree import copy_map, dig

NAME = "metallb"
DEFAULT_CHART_REPO = "https://metallb.github.io/metallb"
# Each kind comes after those that it can refer to. Helmfile's hook applies the files in this order.
CONFIG_FILES = {
    "BFDProfile": "bfdprofiles.yaml",
    "Community": "communities.yaml",
    "IPAddressPool": "ipaddresspools.yaml",
    "BGPPeer": "bgppeers.yaml",
    "BGPAdvertisement": "bgpadvertisements.yaml",
    "L2Advertisement": "l2advertisements.yaml",
}
KINDS_IN_APPLY_ORDER = tuple(CONFIG_FILES)
_INSTALLER_CHARTS = ("metallb", "metallb-operator")
# The speaker needs the host's network and NET_RAW.
POD_SECURITY = {f"pod-security.kubernetes.io/{mode}": "privileged" for mode in ("enforce", "audit", "warn")}

# The chart values that decide on which nodes a pod runs, each with its type. frr-k8s uses the same names.
_PLACEMENT = {
    "tolerations": list,
    "tolerateMaster": bool,
    "nodeSelector": dict,
    "priorityClassName": str,
    "runtimeClassName": str,
}

_PAUSE_IMAGE = "registry.k8s.io/pause:3.10"
_WEBHOOK_PROBE = {"tcpSocket": {"port": 9443}}
_PROBE_CONTAINER = {
    "name": "webhook-ready",
    "image": _PAUSE_IMAGE,
    "readinessProbe": {**_WEBHOOK_PROBE, "periodSeconds": 5},
    "resources": {"requests": {"cpu": "1m", "memory": "8Mi"}, "limits": {"memory": "32Mi"}},
    "securityContext": {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    },
}


def component(
    site: Site, settings: Settings, crd_sets: tuple[CrdSet, ...], objects: Iterable[Resource], copies: tuple[Copy, ...]
) -> Component:
    files: dict[str, list[Resource]] = {CONFIG_FILES[kind]: [] for kind in KINDS_IN_APPLY_ORDER}
    for resource in sorted(objects, key=lambda resource: resource.name):
        files[CONFIG_FILES[resource.kind]].append(resource)
    files = {name: resources for name, resources in files.items() if resources}
    # The webhook denies the deletion of a BFD profile while a peer still names it.
    config = Manifests(files, copies, pruned_last=frozenset({"BFDProfile"}))
    config_only = Component(
        name=NAME,
        version=str(settings.version),
        namespace=settings.namespace,
        span=site.at("metallb"),
        config=config,
        needs=stated_needs(site, "metallb"),
        layer_names=custom_layer_names(site, NAME),
    )
    if not settings.install:
        return config_only._replace(needs=config_only.needs + _installers(site), creates_namespace=False)
    return config_only._replace(
        crd_sets=crd_sets,
        release=release(site, settings),
        namespace_labels=POD_SECURITY,
        creates_namespace=site.get("metallb", "createNamespace", default=True),
        hold=atomic.hold(settings.namespace) if atomic.is_atomic(site) else None,
    )


def pools_layer(site: Site) -> str:
    return layer_name(site, NAME, "config")


def image_sources(values: dict[str, Any], settings: Settings) -> dict[str, str]:
    """Map each image that the release runs to the upstream image that it replaces, or to itself."""
    sources = images.image_sources(values, settings.version, settings.backend)
    for path, reference in images.extra_container_images(values).items():
        is_probe = path == f"controller.extraContainers.{_PROBE_CONTAINER['name']}"
        sources[reference] = _PAUSE_IMAGE if is_probe else reference
    return dict(sorted(sources.items()))


def _installers(site: Site) -> tuple[tuple[str, Span], ...]:
    """The site's components that install MetalLB. The pools must wait for these, or the install would deadlock."""
    installers = []
    for name in site.get("components", default={}):
        if site.get("components", name, "chart", "name") in _INSTALLER_CHARTS:
            installers.append((name, site.at("components", name)))
    return tuple(installers)


def release(site: Site, settings: Settings) -> Release:
    values = chart_values(site, settings)
    return Release(
        name=settings.release_name,
        namespace=settings.namespace,
        repo=chart_folder(site.get("metallb", "chartRepo", default=DEFAULT_CHART_REPO), NAME),
        chart=NAME,
        version=str(settings.version),
        values=values,
        skip_crds=True,
        readiness=_readiness(values, _image_registry(site)) if settings.version >= (0, 16) else None,
        uses=monitoring_kinds(site, "metallb", "values"),
        secret=site.get("metallb", "chartSecretRef", "name", default=""),
        accepts_build_metadata=True,
    )


def chart_values(site: Site, settings: Settings) -> dict[str, Any]:
    """The site's chart values, filled in with generated ones. The site's win, so that the checks see a conflict."""
    stated = site.get("metallb", "values", default={})
    speaker: dict[str, Any] = {"frr": {"enabled": settings.backend == "frr"}}
    if site.get("metallb", "announceFromControlPlane") and settings.version >= (0, 14):
        speaker["ignoreExcludeLB"] = True
    runs_frr_k8s = images.runs_frr_k8s(stated, settings.backend)
    generated: dict[str, Any] = {
        "crds": {"enabled": False},
        "speaker": speaker,
        # Two spellings: `frrk8s` selects the backend, and `frr-k8s` holds the subchart's values.
        "frrk8s": {"enabled": runs_frr_k8s},
        "frr-k8s": {"crds": {"enabled": False}},
    }
    placement = _frr_k8s_placement(stated)
    if runs_frr_k8s and placement:
        generated["frr-k8s"]["frrk8s"] = placement
    if registry := _image_registry(site):
        generated = _with_defaults(
            generated, images.mirror_values(stated, settings.version, settings.backend, registry)
        )
    if atomic.is_atomic(site):
        generated = _with_defaults(generated, atomic.WEBHOOK_OFF)
    return _with_defaults(stated, generated)


def _image_registry(site: Site) -> str:
    return str(site.get("metallb", "imageRegistry", default="")).rstrip("/")


def _frr_k8s_placement(values: dict[str, Any]) -> dict[str, Any]:
    """The speaker's scheduling values, for frr-k8s's pods. A speaker announces nothing without one on its node."""
    placement = {}
    for key, expected_type in _PLACEMENT.items():
        value = dig(values, "speaker", key)
        if isinstance(value, expected_type):
            placement[key] = value
    # Pod affinity is not copied: a rule that keeps speakers apart would keep frr-k8s away from them.
    if node_affinity := dig(values, "speaker", "affinity", "nodeAffinity"):
        placement["affinity"] = {"nodeAffinity": node_affinity}

    stated = dig(values, "frr-k8s", "frrk8s")
    if not isinstance(stated, dict):
        return placement
    return {key: value for key, value in placement.items() if key not in stated}


def _with_defaults(stated: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """Add the defaults that `stated` lacks, at any depth. Unlike in a merge patch, a null section deletes nothing."""
    result = copy_map(stated)
    for key, value in defaults.items():
        if isinstance(value, dict) and isinstance(result.get(key), dict | None):
            result[key] = _with_defaults(result.get(key) or {}, value)
        else:
            result.setdefault(key, value)
    return result


def _readiness(values: dict[str, Any], registry: str) -> Readiness | None:
    """Make the controller's readiness depend on its webhook's port, which opens once the certificate is there.

    From 0.16 the controller reports ready before its webhook listens.
    """
    containers = dig(values, "controller", "extraContainers") or []
    # Values of the wrong shape must stay as they are, for the checks to see.
    if not isinstance(values.get("controller"), dict | None) or not isinstance(containers, list):
        return None
    if dig(values, "controller", "webhookMode") == "disabled":
        return None
    container = {"name": "controller", "readinessProbe": {"httpGet": None, **_WEBHOOK_PROBE}}
    deployment = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "controller"}}
    patch = Patch(
        {"kind": "Deployment", "labelSelector": "app.kubernetes.io/component=controller"},
        {**deployment, "spec": {"template": {"spec": {"containers": [container]}}}},
    )
    # If the site's values have a container with the probe's name, its fields override the probe's.
    overrides: dict[str, Any] = next((item for item in containers if dig(item, "name") == _PROBE_CONTAINER["name"]), {})
    others = [item for item in containers if item is not overrides]
    probe = _with_defaults(overrides, {**_PROBE_CONTAINER, "image": images.mirrored(_PAUSE_IMAGE, registry)})
    return Readiness(patch, {"controller": {"extraContainers": [*others, probe]}})
