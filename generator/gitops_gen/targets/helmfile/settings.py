"""A site's `helmfile` section."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gitops_gen.site.model import Site
from gitops_gen.targets.common.settings import read_section


class HelmfileSettings(NamedTuple):
    """schemas/site.json describes each field."""

    kube_context: str = ""
    timeout: int = 600
    releases: Mapping[str, Mapping[str, Any]] = {}


def read_settings(site: Site) -> HelmfileSettings:
    return read_section(site, "helmfile", HelmfileSettings())


def kube_context(site: Site) -> str:
    return read_settings(site).kube_context


def exclusive_names(site: Site, component: str) -> dict[str, str]:
    context = kube_context(site)
    return {"cluster": context} if context else {}
