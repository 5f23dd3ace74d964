"""What the generated README says about MetalLB."""

from collections.abc import Iterator
from typing import NamedTuple

from gitops_gen.assets import fill_template
from gitops_gen.layers.model import Release
from gitops_gen.markdown import code
from gitops_gen.metallb import atomic
from gitops_gen.metallb.layers import image_sources
from gitops_gen.metallb.network import Network
from gitops_gen.metallb.readme_tables import address_table, peer_table
from gitops_gen.metallb.settings import Settings
from gitops_gen.site.model import Site


class ReadmeParts(NamedTuple):
    """Paragraphs of Markdown, by their place in the README."""

    introduction: list[str]
    sections: list[str]
    before_bootstrap: list[str]
    after_bootstrap: list[str]


def readme_parts(
    site: Site, settings: Settings, network: Network, release: Release | None, has_chart: bool
) -> ReadmeParts:
    """Build MetalLB's paragraphs of the README. `release` is the release after patching."""
    return ReadmeParts(
        introduction=[_introduction(settings)],
        sections=list(_sections(site, settings, network, release)),
        before_bootstrap=list(_prerequisites(site, settings)) if settings.install else [],
        after_bootstrap=[fill_template("readme/config-chart.md")] if has_chart else [],
    )


def _introduction(settings: Settings) -> str:
    version, namespace = settings.version, settings.namespace
    if settings.install:
        return f"MetalLB {version} runs in `{namespace}`, with the `{settings.backend}` backend."
    return f"These files configure MetalLB {version} in `{namespace}`. Something else must install it first."


def _sections(site: Site, settings: Settings, network: Network, release: Release | None) -> Iterator[str]:
    if network.pools:
        yield "## Addresses"
        yield address_table(network)
    if network.peers:
        yield "## BGP peers"
        yield peer_table(network)
    if release:
        images = image_sources(release.values, settings)
        yield "## Images"
        yield "MetalLB's release runs these images:"
        yield "\n".join(_image_line(image, source) for image, source in images.items())
    if atomic.is_atomic(site):
        yield fill_template("readme/failed-sync.md", hold=atomic.HOLD_NAME, namespace=settings.namespace)


def _image_line(image: str, source: str) -> str:
    if image == source:
        return f"- {code(image)}"
    return f"- {code(image)}, in place of {code(source)}"


def _prerequisites(site: Site, settings: Settings) -> Iterator[str]:
    if not site.get("metallb", "createNamespace", default=True):
        yield fill_template("readme/shared-namespace.md", namespace=settings.namespace)
    yield "If MetalLB already runs on the cluster, run `gitops-gen adopt` first."
