"""Recognise MetalLB's chart and upstream's manifests in other people's files, and tell what they run."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from gitops_gen.metallb.releases import BACKENDS, Backend, default_backend
from gitops_gen.versions import Version, parse_version

_CHART = re.compile(r"(?:^|/)metallb(?:-v?[0-9.]+\.tgz|:[\w.-]+)?/?$")
_OTHER_PUBLISHERS = re.compile(r"bitnami|truecharts|^stable$|charts\.helm\.sh/stable|kubernetes-charts\.storage")
_MAJOR_VERSION_FROM_ONE = re.compile(r"[~^>= v]*[1-9]")
_MANIFEST = re.compile(r"\bmetallb/metallb(?:\.git)?/")
_MANIFEST_TAG = re.compile(r"(?:/|ref=)v([0-9]+\.[0-9]+\.[0-9]+)\b")
_MANIFEST_BACKEND = re.compile(r"native|frr-k8s|frr")


class BackendValues(NamedTuple):
    """The chart's `speaker.frr.enabled` and `frrk8s.enabled`. They are as written, so they may not be booleans."""

    frr: object
    frr_k8s: object

    def with_defaults(self, version: Version) -> "BackendValues":
        """Fill in the unset values with the defaults of that release's chart."""
        # The chart has run FRR by default since 0.13.10.
        default = default_backend(version) if version >= (0, 13, 10) else "native"
        frr = default == "frr" if self.frr is None else self.frr
        if version < (0, 14):
            return BackendValues(frr, frr_k8s=False)
        frr_k8s = default == "frr-k8s" if self.frr_k8s is None else self.frr_k8s
        return BackendValues(frr, frr_k8s)

    @property
    def backend(self) -> Backend:
        """The backend that the values select. If both are on, which the chart rejects, this gives `frr`."""
        if self.frr:
            return "frr"
        return "frr-k8s" if self.frr_k8s else "native"


def is_metallb_chart(reference: str) -> bool:
    """Whether a chart reference is to a chart named metallb. It may be a name, REPO/NAME, a path or a URL."""
    return _CHART.search(reference) is not None


def full_name(release: str, chart: str, values: Mapping[str, Any]) -> str:
    """What the chart's `fullname` helper returns. Called from a wrapper chart, it sees that chart's name and values."""
    name = str(values.get("nameOverride") or chart)
    default = release if name in release else f"{release}-{name}"
    return str(values.get("fullnameOverride") or default)[:63].removesuffix("-")


def is_third_party_chart(repository: str, version: str) -> bool:
    """Whether a metallb chart is another publisher's, such as Bitnami's. Most number their versions from 1 up."""
    return bool(_OTHER_PUBLISHERS.search(repository) or _MAJOR_VERSION_FROM_ONE.match(version))


def is_upstream_manifest(url: str) -> bool:
    """Whether a URL points into MetalLB's repository, like github.com/metallb/metallb/config/native?ref=v0.14.9."""
    return _MANIFEST.search(url) is not None


def manifest_version(url: str) -> Version | None:
    tag = _MANIFEST_TAG.search(url)
    return parse_version(tag[1]) if tag else None


def manifest_backend(url: str) -> Backend | None:
    """The backend that an upstream manifest's URL names. None for a manifest that has only the CRDs."""
    name = _MANIFEST_BACKEND.search(url)
    return backend_named(name[0]) if name else None


def backend_named(name: object) -> Backend | None:
    """The backend with this name, if any. MetalLB Operator's `frr-k8s-external` counts as `frr-k8s`."""
    for backend in BACKENDS:
        if backend == str(name).removesuffix("-external"):
            return backend
    return None
