"""The settings that cannot work on a target whose files are all applied at once."""

from collections.abc import Iterator

from gitops_gen.diagnostics.model import Diagnostic
from gitops_gen.kube.resource import UNKNOWN
from gitops_gen.site.model import Site
from gitops_gen.site.sections import component_sections
from gitops_gen.targets import Target
from gitops_gen.targets.common.settings import CANNOT_ORDER
from gitops_gen.yamlio.tree import dig

_OTHER_TARGET = "use a target that orders the layers, such as `flux` or `argocd`"


def check_needs_no_order(site: Site, target: Target) -> Iterator[Diagnostic]:
    """Report each release and each `needs`, as both require an order. This runs before anything is fetched."""
    cause = f"{target.title} applies everything at once"
    install = dig(site.data, "metallb", "install")
    if site.get("metallb") and install is not False and install is not UNKNOWN:
        message = f"{cause}, so it cannot install MetalLB's CRDs, release and pools in order"
        hint = f"install MetalLB some other way, and set `metallb.install: false`; or {_OTHER_TARGET}"
        yield CANNOT_ORDER.at(site.at("target"), "metallb", message, hint)
    for name in site.get("components", default={}):
        if site.get("components", name, "chart"):
            message = f"{cause}, and has no releases, so it cannot install the chart of `{name}`"
            hint = f"install the chart some other way; or {_OTHER_TARGET}"
            yield CANNOT_ORDER.at(site.at("components", name, "chart", key=True), name, message, hint)
    for name, section in component_sections(site).items():
        if site.get(*section, "needs"):
            message = f"{cause}, so `{name}` cannot wait for what it needs"
            yield CANNOT_ORDER.at(site.at(*section, "needs", key=True), name, message, f"remove it; or {_OTHER_TARGET}")
