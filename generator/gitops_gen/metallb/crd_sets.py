"""Which CRDs a MetalLB release needs, and where they come from."""

import re

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Code
from gitops_gen.kube.crds import Crd
from gitops_gen.layers.component import conversion_patches
from gitops_gen.layers.model import CrdSet
from gitops_gen.layers.site_components import with_secret
from gitops_gen.metallb.releases import FRR_K8S_PINS, crd_kinds, frr_k8s_crd_kinds, is_known
from gitops_gen.metallb.settings import Settings
from gitops_gen.site.model import Site
from gitops_gen.sources.pins import Pin, Snapshot, git_url
from gitops_gen.sources.store import Sources
from gitops_gen.yamlio.read import parse_bytes
from gitops_gen.yamlio.tree import dig

DEFAULT_GIT_REPO = "https://github.com/metallb/metallb"
# config/crd names the raw manifest's Service up to 0.14.3, and always the default namespace.
WEBHOOK_SERVICE = "metallb-webhook-service"
_CRDS_WITH_CONVERSION = ("addresspools.metallb.io", "bgppeers.metallb.io")

FRR_K8S_VERSION = Code(
    "frr-k8s-version",
    "error",
    "`metallb.frrK8sVersion` is not what the chart pins, or is missing where nothing else can tell.",
)


def metallb_pin(site: Site, settings: Settings) -> Pin:
    url = git_url(site.get("metallb", "gitRepo", default=DEFAULT_GIT_REPO), site.folder_of("metallb", "gitRepo"))
    # All of config/crd: the conversion webhook comes from a patch, and without it the controller never starts its own.
    return Pin("metallb", url, settings.version.tag, "config/crd", site.at("metallb", "version"), "metallb.gitRepo")


def crd_sets(site: Site, settings: Settings, sources: Sources) -> tuple[CrdSet, ...]:
    service = {"name": WEBHOOK_SERVICE, "namespace": settings.namespace}

    def crd_set(pin: Pin, kinds: dict[str, str]) -> CrdSet:
        built_in = tuple(Crd(name, kind, converts=name in _CRDS_WITH_CONVERSION) for name, kind in kinds.items())
        snapshot = sources.crds(pin, contents_needed=not is_known(settings.version))
        crds = snapshot.crds if snapshot and snapshot.crds else built_in
        return CrdSet(pin, snapshot, crds, conversion_patches(crds, service), builds_itself=True, large=False)

    pin = metallb_pin(site, settings)
    sets = [with_secret(crd_set(pin, crd_kinds(settings.version)), site, "metallb", "gitSecretRef")]
    # An external frr-k8s brings its own CRDs.
    if settings.backend == "frr-k8s" and not site.get("metallb", "values", "frrk8s", "external"):
        tag = f"v{_frr_k8s_version(site, settings, pin, sources)}"
        frr_k8s = Pin("frr-k8s", _frr_k8s_url(site, pin), tag, "config/crd", pin.span, "metallb.frrK8sGitRepo")
        # A separate frr-k8s repository may be on another host, which must not get MetalLB's credentials.
        is_separate = site.get("metallb", "frrK8sGitRepo") or site.get("metallb", "frrK8sGitSecretRef")
        secret_key = "frrK8sGitSecretRef" if is_separate else "gitSecretRef"
        sets.append(with_secret(crd_set(frr_k8s, frr_k8s_crd_kinds(settings.version)), site, "metallb", secret_key))
    return tuple(sets)


def _frr_k8s_url(site: Site, metallb: Pin) -> str:
    """`frrK8sGitRepo`, or else the repository named frr-k8s beside MetalLB's."""
    if written := site.get("metallb", "frrK8sGitRepo"):
        return git_url(written, site.folder_of("metallb", "frrK8sGitRepo"))
    return re.sub(r"[^/:]+?(\.git)?/*$", r"frr-k8s\1", metallb.url, count=1)


def _frr_k8s_version(site: Site, settings: Settings, metallb: Pin, sources: Sources) -> str:
    stated = site.get("metallb", "frrK8sVersion", default="").removeprefix("v")
    pinned = FRR_K8S_PINS.get(settings.version)
    if pinned is None and sources.vendoring:
        pinned = sources.tag_locked_with("frr-k8s", metallb).removeprefix("v")
        if not pinned:
            chart = sources.plain(metallb._replace(path="charts/metallb/Chart.yaml"))
            pinned = _pinned_by_chart(metallb, chart)
    if not (pinned or stated):
        message = f"only the chart of MetalLB {settings.version} says which frr-k8s it runs, and nothing is fetched"
        hint = f"set `metallb.frrK8sVersion` from charts/metallb/Chart.yaml at {metallb.tag}, or use `crds: vendor`"
        raise Refused(FRR_K8S_VERSION.at(metallb.span, str(settings.version), message, hint))
    if pinned and stated and pinned != stated:
        message = f"MetalLB {settings.version} runs frr-k8s {pinned}"
        raise Refused(FRR_K8S_VERSION.at(site.at("metallb", "frrK8sVersion"), stated, message, "remove this setting"))
    return pinned or stated


def _pinned_by_chart(metallb: Pin, chart: Snapshot) -> str:
    for dependency in dig(parse_bytes(chart.files["Chart.yaml"], "Chart.yaml"), 0, "dependencies") or []:
        if dig(dependency, "name") == "frr-k8s":
            return str(dig(dependency, "version")).removeprefix("v")
    raise metallb.refusal(f"the chart in {metallb} does not bundle frr-k8s", "choose another backend")
