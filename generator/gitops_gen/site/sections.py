"""Which keys of a site hold what."""

from collections.abc import Iterator
from typing import Any

from gitops_gen.assets import load_schema
from gitops_gen.site.model import Site
from gitops_gen.yamlio.tree import KeyPath

# The sections that become MetalLB's objects.
OBJECT_SECTIONS = ("pools", "peerDefaults", "peers", "advertisements", "bfdProfiles", "communities")


def component_sections(site: Site) -> dict[str, KeyPath]:
    """The key path of each component's settings, by component name. MetalLB counts as a component."""
    sections: dict[str, KeyPath] = {"metallb": ("metallb",)} if site.get("metallb") else {}
    for name in site.get("components", default={}):
        sections[name] = ("components", name)
    return sections


def chart_values_sections(site: Site) -> list[KeyPath]:
    return [(*section, "values") for section in component_sections(site).values()]


def settings_holding(content: str) -> list[KeyPath]:
    """The key paths of the settings whose `x-holds` in the site schema is `content`: `url` or `anything`."""
    return [path for path, rule in _all_settings(load_schema("site"), ()) if rule.get("x-holds") == content]


def _all_settings(rule: dict[str, Any], path: KeyPath) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    for key, inner in rule.get("properties", {}).items():
        yield (*path, key), inner
        yield from _all_settings(inner, (*path, key))
