"""The plan's first line: every kind of change in the fleet, worst first."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from gitops_gen.diagnostics.wording import count
from gitops_gen.plan.model import PlanEntry, SitePlan

_MAX_NAMED = 2


class _Clause(NamedTuple):
    """The headline's wording for a kind of change that has no number to show."""

    change: str
    singular: str
    plural: str
    implied_by: tuple[str, ...] = ()  # a site that has one of these changes does not need the clause


_HARMFUL_CLAUSES = (
    _Clause("serving", "may stop serving", "may stop serving"),
    _Clause("release-removed", "stops installing a release", "stop installing a release"),
    _Clause("release-added", "starts installing a release", "start installing a release"),
    _Clause("wiring", "changes how it is deployed", "change how they are deployed"),
    _Clause("nodes-cut-off", "may cut off nodes", "may cut off nodes"),
    _Clause("services-cut-off", "may cut off Services", "may cut off Services"),
    _Clause("narrowed", "admits fewer Services", "admit fewer Services"),
)
_OTHER_CLAUSES = (
    _Clause("version", "changes version", "change version"),
    _Clause("stops", "announces less", "announce less", ("lost", "dropped", "cut-off")),
    _Clause("widens", "widens an advertisement", "widen an advertisement"),
    _Clause("starts", "announces more", "announce more", ("gained", "added", "widens")),
)


def headline(plans: Sequence[SitePlan], hazards: int, quote: Callable[[str], str]) -> str:
    """Join one clause for each kind of change. `quote` makes a site's name safe to show."""
    named = [plan._replace(name=quote(plan.name)) for plan in plans]
    changed = _with_status(named, "changed")
    clauses = [
        *_about_sites(_with_status(named, "failed"), "does not compile", "do not compile"),
        *_about_sites(_with_status(named, "removed"), "is removed", "are removed"),
        *_about_addresses(changed, "lost", "loses", "lose"),
        *_about_addresses(changed, "cut-off", "may cut off", "may cut off"),
        *_about_services(named),
        *_about_changes(changed, _HARMFUL_CLAUSES),
        *_about_addresses(changed, "moved", "moves", "move"),
        *_about_sessions(changed, "dropped", "reset"),
        *_about_addresses(changed, "gained", "gains", "gain"),
        *_about_sessions(changed, "added"),
        *_about_changes(changed, _OTHER_CLAUSES),
        *_about_sites([plan for plan in changed if not _has_clause(plan)], "has other changes", "have other changes"),
        *_about_sites(_with_status(named, "new"), "is new", "are new"),
    ]
    if unchanged := _with_status(named, "unchanged"):
        clauses.append(f"{count(len(unchanged), 'site')} unchanged")
    if hazards:
        clauses.append(f"blocked by {count(hazards, 'hazard')}")
    return "; ".join(clauses) or "no sites"


def _with_status(plans: Sequence[SitePlan], status: str) -> list[SitePlan]:
    return [plan for plan in plans if plan.status == status]


def _about_sites(plans: Sequence[SitePlan], singular: str, plural: str) -> Iterator[str]:
    if len(plans) == 1:
        yield f"{plans[0].name} {singular}"
    elif len(plans) > _MAX_NAMED:
        yield f"{count(len(plans), plans[0].noun)} {plural}"
    elif plans:
        yield f"{' and '.join(plan.name for plan in plans)} {plural}"


def _about_addresses(plans: Sequence[SitePlan], change: str, singular: str, plural: str) -> Iterator[str]:
    sizes = []
    for plan in plans:
        if size := sum(entry.facts["count"] or 0 for entry in plan.entries if entry.change == change):
            sizes.append((plan.name, size))
    if len(sizes) > _MAX_NAMED:
        total = sum(size for _, size in sizes)
        yield f"{count(len(sizes), plans[0].noun)} {plural} {count(total, 'address', 'addresses')}"
    else:
        for name, size in sizes:
            yield f"{name} {singular} {count(size, 'address', 'addresses')}"


def _about_services(plans: Sequence[SitePlan]) -> Iterator[str]:
    if number := sum(entry.topic == "services" for plan in plans for entry in plan.entries):
        yield f"{count(number, 'Service')} affected"


def _about_sessions(plans: Sequence[SitePlan], *changes: str) -> Iterator[str]:
    totals = Counter(entry.change for plan in plans for entry in plan.entries if entry.topic == "sessions")
    for change in changes:
        if totals[change]:
            yield f"{count(totals[change], 'session')} {change}"


def _about_changes(plans: Sequence[SitePlan], clauses: Sequence[_Clause]) -> Iterator[str]:
    for clause in clauses:
        yield from _about_sites([plan for plan in plans if _needs_clause(plan, clause)], clause.singular, clause.plural)


def _needs_clause(plan: SitePlan, clause: _Clause) -> bool:
    changes = {entry.change for entry in plan.entries}
    return clause.change in changes and changes.isdisjoint(clause.implied_by)


def _has_clause(plan: SitePlan) -> bool:
    clauses = _HARMFUL_CLAUSES + _OTHER_CLAUSES
    return any(map(_is_counted, plan.entries)) or any(_needs_clause(plan, clause) for clause in clauses)


def _is_counted(entry: PlanEntry) -> bool:
    """Whether the entry adds to one of the headline's numbers of addresses or sessions."""
    if entry.topic in ("addresses", "paths"):
        return entry.change != "unverified" and bool(entry.facts.get("count"))
    return entry.topic == "sessions" and entry.change != "changed"
