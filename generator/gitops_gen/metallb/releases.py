"""What differs between MetalLB releases, outside their schemas."""

from collections.abc import Mapping
from typing import Any, Literal

from gitops_gen.diagnostics.model import Code, Diagnostic, Span
from gitops_gen.versions import Version

Backend = Literal["native", "frr", "frr-k8s"]
BACKENDS: tuple[Backend, ...] = ("native", "frr", "frr-k8s")

GROUP = "metallb.io"
FRR_K8S_GROUP = "frrk8s.metallb.io"
DEFAULT_NAMESPACE = "metallb-system"
# The kinds that a site declares. BGPPeer v1beta1 needs the conversion webhook even to be read.
API_VERSIONS = {
    "IPAddressPool": "metallb.io/v1beta1",
    "BGPPeer": "metallb.io/v1beta2",
    "BGPAdvertisement": "metallb.io/v1beta1",
    "L2Advertisement": "metallb.io/v1beta1",
    "BFDProfile": "metallb.io/v1beta1",
    "Community": "metallb.io/v1beta1",
}
# MetalLB accepts these fields of a BGPPeer, and leaves them out of the FRRConfiguration that it writes.
IGNORED_BY_FRR_K8S = ("sourceAddress", "localASN")

UNSUPPORTED_VERSION = Code(
    "metallb-version",
    "error",
    "The release is older than 0.13.12, has a missing or broken chart (0.14.0, 0.14.1, 0.16.0), or lacks the backend.",
)


# Every release that the built-in schema knows, with the frr-k8s release that its chart pins.
FRR_K8S_PINS: dict[Version, str | None] = {
    Version(0, 13, 12): None,
    **{Version(0, 14, patch): "0.0.8" for patch in range(4)},
    Version(0, 14, 4): "0.0.10",
    Version(0, 14, 5): "0.0.11",
    **{Version(0, 14, patch): "0.0.13" for patch in (6, 7)},
    Version(0, 14, 8): "0.0.14",
    Version(0, 14, 9): "0.0.16",
    **{Version(0, 15, patch): "0.0.20" for patch in range(3)},
    Version(0, 15, 3): "0.0.21",
    **{Version(0, 16, patch): "0.0.25" for patch in range(2)},
}
OLDEST, LATEST = min(FRR_K8S_PINS), max(FRR_K8S_PINS)

# The problem of each unusable release, and the release to use instead.
_BROKEN = {
    Version(0, 14, 0): ("has no published chart", "0.14.9"),
    Version(0, 14, 1): ("has no published chart", "0.14.9"),
    Version(0, 16, 0): ("has a chart that fails to render (metallb/metallb#3056)", "0.16.1"),
}
# Each CRD's plural, kind, first release, and the first release without it.
_CRDS: tuple[tuple[str, str, tuple[int, ...], tuple[int, ...] | None], ...] = (
    ("addresspools", "AddressPool", (0,), (0, 14, 3)),
    ("bfdprofiles", "BFDProfile", (0,), None),
    ("bgpadvertisements", "BGPAdvertisement", (0,), None),
    ("bgppeers", "BGPPeer", (0,), None),
    ("communities", "Community", (0,), None),
    ("configurationstates", "ConfigurationState", (0, 15, 3), None),
    ("ipaddresspools", "IPAddressPool", (0,), None),
    ("l2advertisements", "L2Advertisement", (0,), None),
    ("servicebgpstatuses", "ServiceBGPStatus", (0, 15), None),
    ("servicel2statuses", "ServiceL2Status", (0, 14, 4), None),
)
# Each CRD's plural, kind, and the first MetalLB release that brings it.
_FRR_K8S_CRDS = (
    ("bgpsessionstates", "BGPSessionState", (0, 15)),
    ("frrconfigurations", "FRRConfiguration", (0, 14)),
    ("frrk8sconfigurations", "FRRK8sConfiguration", (0, 16)),
    ("frrnodestates", "FRRNodeState", (0, 14)),
)


def is_known(version: Version) -> bool:
    return version in FRR_K8S_PINS


def crd_kinds(version: Version) -> dict[str, str]:
    """MetalLB's CRDs by name. A newer release is assumed to have those of the latest known one."""
    return {
        f"{plural}.{GROUP}": kind
        for plural, kind, first, gone in _CRDS
        if version >= first and (gone is None or version < gone)
    }


def frr_k8s_crd_kinds(version: Version) -> dict[str, str]:
    """The CRDs of the frr-k8s release that this MetalLB release pins."""
    return {f"{plural}.{FRR_K8S_GROUP}": kind for plural, kind, first in _FRR_K8S_CRDS if version >= first}


def freezes_communities(version: Version) -> bool:
    """Whether the release's webhook denies every update of a Community (metallb/metallb#2608)."""
    return (0, 14) <= version < (0, 14, 9)


def default_backend(version: Version) -> Backend:
    """What the upstream chart runs when its values say nothing."""
    return "frr-k8s" if version >= (0, 16) else "frr"


def effective_peer_spec(spec: Mapping[str, Any], backend: Backend) -> Mapping[str, Any]:
    """A BGPPeer's `spec`, without the fields that this backend never gets."""
    if backend != "frr-k8s":
        return spec
    return {field: value for field, value in spec.items() if field not in IGNORED_BY_FRR_K8S}


def refusal(version: Version, backend: Backend, span: Span | None) -> Diagnostic | None:
    """Why this release cannot be deployed with this backend, if it cannot."""
    if version < OLDEST:
        message = f"MetalLB {version} is older than {OLDEST}, the oldest supported"
        hint = f"use {OLDEST} or later"
    elif version in _BROKEN:
        problem, replacement = _BROKEN[version]
        message = f"MetalLB {version} {problem}"
        hint = f"use {replacement}"
    elif backend == "frr-k8s" and version < (0, 14):
        message = f"MetalLB {version} has no frr-k8s backend, and its chart would silently run native"
        hint = "use 0.14.9 or later, or `backend: frr`"
    else:
        return None
    return UNSUPPORTED_VERSION.at(span, str(version), message, hint)
