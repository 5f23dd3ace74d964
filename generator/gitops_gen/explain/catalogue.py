"""Every code, joined with its entry in templates/explain.

A code's meaning is declared beside the check that reports it. Its entry adds `fix`, and one kind of example:

    site             part of a site that has the mistake
    before, site     part of a site at the base commit, and after the harmful change
    example          a sentence, where the mistake is not in a site

The tests run every `site`, and check that it gives its code.
"""

import pkgutil
from importlib import import_module
from typing import NamedTuple

import gitops_gen
from gitops_gen.assets import asset_folder
from gitops_gen.diagnostics.model import CODES, Severity
from gitops_gen.yamlio.read import parse_bytes

SEVERITIES: dict[Severity, str] = {
    "error": "Kubernetes or MetalLB would reject it, or the input cannot be understood. An error always blocks.",
    "hazard": "The cluster would accept it, and it can do harm. A hazard blocks until `allow` lists it.",
    "note": "It is worth knowing. A note never blocks.",
}


class Explanation(NamedTuple):
    code: str
    severity: Severity
    meaning: str
    fix: str
    example: str = ""
    before: str = ""
    site: str = ""


def explanations() -> dict[str, Explanation]:
    """Every code's explanation, keyed by its name, in alphabetical order."""
    _declare_every_code()
    entries = read_entries()
    return {
        name: Explanation(name, code.severity, code.explanation, **entries[name])
        for name, code in sorted(CODES.items())
    }


def read_entries() -> dict[str, dict[str, str]]:
    entries = {}
    for path in sorted((asset_folder("templates") / "explain").glob("*.yaml")):
        (document,) = parse_bytes(path.read_bytes(), path.name)
        entries.update(document)
    return entries


def _declare_every_code() -> None:
    """Import every module, as each registers its codes on import."""
    for module in pkgutil.walk_packages(gitops_gen.__path__, "gitops_gen."):
        if not module.name.endswith("__main__"):
            import_module(module.name)
