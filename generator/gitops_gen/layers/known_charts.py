"""What a well-known chart installs with given values. schemas/well-known-charts.json describes the data."""

from collections.abc import KeysView, Mapping
from functools import cache
from typing import Any

from gitops_gen.assets import load_schema
from gitops_gen.yamlio.tree import dig


def installed_groups(chart: str, repo: str, values: Any) -> set[str] | None:
    """The API groups whose CRDs some version of the chart installs with these values. None if that is not known."""
    entry = find_chart(chart, repo)
    if entry is None or entry.get("open"):
        return None
    groups: set[str] = set()
    for crds in entry["crds"]:
        if _is_installed(crds, values):
            groups.update(crds["groups"])
    return groups


def toggle_for_templated_crds(chart: str, repo: str, values: Any) -> str | None:
    """The path of the chart value that is on and renders the chart's CRDs as templates, so that Helm owns them."""
    entry = find_chart(chart, repo)
    if entry is None or not entry["crds"]:
        return None
    crds = entry["crds"][0]  # the chart's own CRDs are listed first
    if crds["from"] == "templates" and "when" in crds and _is_installed(crds, values):
        return str(crds["when"][0]["value"])
    return None


def find_chart(chart: str, repo: str) -> dict[str, Any] | None:
    """Look a chart up by its name or an alias. A chart that is known to have no CRDs has an empty `crds` list."""
    entry = _entries().get(chart)
    if entry and "urlContains" in entry and not any(word in repo for word in entry["urlContains"]):
        return None
    return entry


def chart_names() -> KeysView[str]:
    return _entries().keys()


@cache
def _entries() -> dict[str, dict[str, Any]]:
    known = load_schema("well-known-charts")
    entries: dict[str, dict[str, Any]] = {name: {"crds": []} for name in known["withoutCrds"]}
    for name, entry in known["charts"].items():
        entries.update(dict.fromkeys([name, *entry.get("aliases", [])], entry))
    return entries


def _is_installed(crds: dict[str, Any], values: Any) -> bool:
    if any(is_on(toggle, values) is not False for toggle in crds.get("unless", [])):
        return False
    return all(is_on(toggle, values) is not False for toggle in crds.get("when", []))


def is_on(toggle: Mapping[str, Any], values: Any, complete: bool = True) -> bool | None:
    """Whether a boolean chart value is on, under its current name or an older one.

    None if it is set to something other than a boolean, or is absent from values that are not `complete`.
    """
    found = [dig(values, *spelling.split(".")) for spelling in (toggle["value"], *toggle.get("older", []))]
    stated = [value for value in found if value is not None]
    if any(value is True for value in stated):
        return True
    if any(value is not False for value in stated):
        return None
    if stated:
        return False
    return bool(toggle["default"]) if complete else None
