"""A plan as text, Markdown and JSON. Only JSON is complete: the others are cut to a length that a reviewer can read."""

import json
import re
from collections.abc import Callable, Sequence
from itertools import groupby, islice
from typing import Any, NamedTuple

from gitops_gen.assets import render_template
from gitops_gen.diagnostics.model import Diagnostic
from gitops_gen.markdown import code
from gitops_gen.plan.headline import headline
from gitops_gen.plan.model import Names, PlanEntry, SitePlan
from gitops_gen.report.console import say, show
from gitops_gen.report.formats import as_records, as_text, in_order, printable

Quote = Callable[[str], str]

_MAX_NAMES = 8
_MAX_ENTRIES = 12  # of one kind, in one site
_MAX_SITES = 20
_MAX_DIAGNOSTICS = 20
_MAX_VALUE_LENGTH = 200
# GitHub rejects a comment of over 65,536 characters.
_MAX_MARKDOWN_BYTES = 60_000
_SEVERITIES = ("error", "hazard", "note")
_HARMFUL = {
    "lost",
    "narrowed",
    "wiring",
    "unverified",
    "moved",
    "stops",
    "dropped",
    "reset",
    "widens",
    "serving",
    "cluster",
}
# Facts that name a site's own routers. Sites that differ only in these have the same change.
_LOCAL_FACTS = ("peer", "router")
_TITLES = {
    "services": "Services",
    "paths": "Reachability",
    "addresses": "Addresses",
    "announcements": "Announcements",
    "sessions": "BGP sessions",
    "release": "Releases",
    "other": "Other objects",
}


class Plan(NamedTuple):
    sites: Sequence[SitePlan]
    diagnostics: Sequence[Diagnostic]

    def headline(self, quote: Quote) -> str:
        hazards = [item for item in in_order(self.diagnostics) if item.severity == "hazard"]
        return headline(self.sites, len(hazards), quote)

    def worst_diagnostics(self, most: int = _MAX_DIAGNOSTICS) -> tuple[list[Diagnostic], int]:
        """The most severe diagnostics, and the number of those that are left out."""
        ranked = sorted(in_order(self.diagnostics), key=lambda item: _SEVERITIES.index(item.severity))
        return ranked[:most], max(len(ranked) - most, 0)


def plan_as_json(plan: Plan) -> str:
    sites = [site_as_json(site) for site in plan.sites]
    document = {"summary": plan.headline(str), "sites": sites, "diagnostics": as_records(plan.diagnostics)}
    return json.dumps(document, indent=2, default=list) + "\n"


def site_as_json(site: SitePlan) -> dict[str, Any]:
    changes = []
    for entry in site.entries:
        changes.append(
            {"topic": entry.topic, "change": entry.change, **entry.facts, "summary": _sentence(entry, _plain)}
        )
    return {"name": site.name, "file": site.file, "status": site.status, "changes": changes}


def plan_as_text(plan: Plan) -> str:
    """The headline and each site's changes, without the diagnostics."""
    view = _view(plan, _plain, _MAX_SITES, _MAX_ENTRIES)
    lines = [plan.headline(printable)]
    for site in view["sites"]:
        lines += ["", f"{site['name']} ({site['file']}{site['status']})"]
        for topic in site["topics"]:
            lines.append(f"  {topic['title']}")
            lines += [f"    - {line}" for line in topic["lines"]]
    if view["more_sites"]:
        lines += ["", f"Sites not shown: {view['more_sites']}. `--format json` has them all."]
    return "\n".join(lines)


def print_as_text(plan: Plan) -> None:
    """Print the plan on standard output, and its diagnostics on standard error."""
    print(plan_as_text(plan), flush=True)
    shown, left_out = plan.worst_diagnostics()
    if shown:
        say("")
        show(shown)
    if left_out:
        say(f"Diagnostics not shown: {left_out}. `--format json` has them all.")


def plan_as_markdown(plan: Plan) -> str:
    """Render the plan, halving how much is shown until the page fits in a pull request comment."""
    sites, entries, diagnostics = _MAX_SITES, _MAX_ENTRIES, _MAX_DIAGNOSTICS
    while True:
        shown, left_out = plan.worst_diagnostics(diagnostics)
        # Drop the closing count of diagnostics, which would be wrong once some are left out.
        block = as_text(shown).rpartition("\n\n")[0]
        longest_backtick_run = max(map(len, re.findall("`*", block)))
        fence = "`" * max(3, longest_backtick_run + 1)
        view = _view(plan, _code, sites, entries) | {
            "diagnostics": block,
            "fence": fence,
            "more_diagnostics": left_out,
        }
        page = render_template("plan/plan.md.j2", headline=plan.headline(_code), **view)
        if len(page.encode(errors="backslashreplace")) <= _MAX_MARKDOWN_BYTES or not sites:
            return page
        sites //= 2
        entries = max(entries // 2, 1)
        diagnostics //= 2


def _view(plan: Plan, quote: Quote, most_sites: int, most_entries: int) -> dict[str, Any]:
    """The data of the text and Markdown plans. Sites with the same change share a section, harmful ones first."""
    by_change: dict[object, list[SitePlan]] = {}
    for site in plan.sites:
        if site.entries:
            change = _grouping_key(site) if len(plan.sites) > 1 else None  # one site needs no comparing
            by_change.setdefault(change, []).append(site)
    groups = sorted(by_change.values(), key=lambda sites: not any(map(_is_harmful, sites[0].entries)))
    return {
        "sites": [_section(sites, quote, most_entries) for sites in groups[:most_sites]],
        "more_sites": sum(map(len, groups[most_sites:])),
    }


def _grouping_key(site: SitePlan) -> object:
    """A key that is equal for sites whose plans differ only in the names and addresses of their routers."""
    sentences = set()
    for entry in site.entries:
        facts = entry.facts | dict.fromkeys(_LOCAL_FACTS, "")
        sentences.add(_sentence(entry._replace(facts=facts), str))
    return site.status, frozenset(sentences)


def _is_harmful(entry: PlanEntry) -> bool:
    return entry.topic in ("services", "paths") or entry.change in _HARMFUL


def _section(sites: Sequence[SitePlan], quote: Quote, most_entries: int) -> dict[str, Any]:
    first = sites[0]
    where = quote(first.file) if len(sites) == 1 else f"{len(sites):,} {first.noun}s, shown for {quote(first.name)}"
    topics = []
    for topic, entries in groupby(first.entries, lambda entry: entry.topic):
        topics.append({"title": _TITLES[topic], "lines": _lines(list(entries), quote, most_entries)})
    return {
        "name": _format_fact([site.name for site in sites], quote),
        "file": where,
        "status": "" if first.status == "changed" else f", {first.status}",
        "topics": topics,
    }


def _lines(entries: list[PlanEntry], quote: Quote, most: int) -> list[str]:
    by_change: dict[str, list[PlanEntry]] = {}
    for item in entries:
        by_change.setdefault(item.change, []).append(item)
    lines = []
    for same_change in by_change.values():
        lines += [_sentence(item, quote) for item in same_change[:most]]
        if len(same_change) > most:
            lines.append(f"and {len(same_change) - most:,} more like that")
    return lines


def _sentence(entry: PlanEntry, quote: Quote) -> str:
    return entry.sentence.format(**{name: _format_fact(value, quote) for name, value in entry.facts.items()})


def _format_fact(value: object, quote: Quote) -> str:
    if not isinstance(value, list | Names):
        return quote(str(value))
    names = ", ".join(map(quote, islice(value, _MAX_NAMES)))
    return f"{names} and {len(value) - _MAX_NAMES:,} more" if len(value) > _MAX_NAMES else names


def _plain(text: str) -> str:
    shown = printable(text[:_MAX_VALUE_LENGTH])
    return f"{shown}..." if len(text) > _MAX_VALUE_LENGTH else shown


def _code(text: str) -> str:
    return code(_plain(text))
