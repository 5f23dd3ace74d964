"""The site's `allow` section, which lists the hazards that the user accepts."""

from collections.abc import Iterable

from gitops_gen.diagnostics.model import Code, Diagnostic
from gitops_gen.site.model import Site
from gitops_gen.yamlio.write import text

UNUSED = Code("allow-unused", "note", "An `allow` entry matches no hazard, and could hide a later one.")


def apply_allow(site: Site, diagnostics: Iterable[Diagnostic]) -> tuple[list[Diagnostic], set[str]]:
    """Drop the allowed hazards, and add an `allow` line to the hint of each other hazard.

    Return the remaining diagnostics, and the `allow` entries that matched.
    """
    allowed = site.get("allow", default={})
    remaining = []
    used = set()
    for item in diagnostics:
        if item.severity != "hazard":
            remaining.append(item)
        elif item.allow_key in allowed:
            used.add(item.allow_key)
        else:
            remaining.append(with_allow_line(item))
    return remaining, used


def with_allow_line(hazard: Diagnostic) -> Diagnostic:
    line = f"if it is meant, add this under `allow`, with your reason:\n  {text(hazard.allow_key)}: REASON"
    return hazard._replace(hint=f"{hazard.hint}\n{line}" if hazard.hint else line)


def unused_entries(site: Site, used: set[str]) -> list[Diagnostic]:
    """Report the `allow` entries that are not in `used`.

    Inherited entries are included. The caller must check those against the other sites that inherit them.
    """
    unused = [key for key in site.get("allow", default={}) if key not in used]
    return [
        UNUSED.at(site.at("allow", key, key=True), key, f"`{key}` matches no hazard", "remove it") for key in unused
    ]
