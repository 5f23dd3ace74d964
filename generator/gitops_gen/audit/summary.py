"""What an audit read and what it could not, as text and as JSON."""

from collections import Counter
from collections.abc import Iterator

from gitops_gen.audit.run import Audit, ClusterResult
from gitops_gen.diagnostics.wording import count, listing
from gitops_gen.repository.model import APPLICATION, APPLICATION_SET, HELM_RELEASE, KUSTOMIZATION

_HEADINGS = {
    "other source": "other sources",
    "remote base": "remote bases",
    "plugin": "plugins",
    "variable": "names with variables",
    "generator": "generators",
    "template": "templates",
    "file": "files",
    "operator": "operators that a controller installs",
    "script": "what scripts apply",
}


def never_ready(result: ClusterResult) -> list[str]:
    owners = result.outcome.never_ready
    return sorted(owner.ref.qualified_name for owner in owners if owner.kind in (KUSTOMIZATION, APPLICATION))


def not_read(result: ClusterResult) -> dict[str, list[str]]:
    """The names of what could not be read or was assumed, by their heading in the summary."""
    found: dict[str, set[str]] = {}
    for heading, name in (*_unread_parts(result), *_assumptions(result)):
        found.setdefault(heading, set()).add(name)
    return {heading: sorted(names) for heading, names in found.items()}


def _unread_parts(result: ClusterResult) -> Iterator[tuple[str, str]]:
    for owner in result.cluster.owners:
        for unseen in owner.unseen:
            yield _HEADINGS[unseen.kind], _without_credentials(unseen.name)
        for ref in owner.unread_variables:
            yield "variables", f"{ref.kind} {ref.qualified_name}"
        if owner.spec.get("suspend") is True:
            yield "suspended", owner.ref.qualified_name


def _assumptions(result: ClusterResult) -> Iterator[tuple[str, str]]:
    inventory = result.inventory
    for owner, release in result.cluster.releases():
        if owner.parent and not inventory.charts.is_known(release):
            yield "unknown charts", release.chart or release.name
    for (reason, _, subject), prerequisite in inventory.prerequisites.items():
        if reason == "crd" and prerequisite is None and subject.name not in inventory.settings.preinstalled_groups:
            yield "CRDs taken to be there", subject.name


def as_records(audit: Audit) -> list[dict[str, object]]:
    return [
        {
            "root": result.cluster.root,
            "converges": result.converges,
            "never_ready": never_ready(result),
            "not_read": not_read(result),
        }
        for result in audit.clusters
    ]


def as_lines(audit: Audit) -> list[str]:
    lines = []
    for result in audit.clusters:
        unread = not_read(result)
        lines.append(f"{result.cluster.root}: {_verdict(result, bool(unread))}")
        lines.append(f"  read: {_what_was_read(result)}")
        lines += [f"  not read, {heading}: {listing(names, most=3)}" for heading, names in unread.items()]
    if unapplied := audit.repository.unapplied:
        lines.append(f"not applied by any cluster, and so not audited: {listing(unapplied, most=3)}")
    if audit.metallb:
        lines += audit.metallb.as_lines()
    return lines


def _verdict(result: ClusterResult, has_unread_parts: bool) -> str:
    if result.converges:
        return "converges on an empty cluster" + (", as far as it can be read" if has_unread_parts else "")
    names = never_ready(result) or [owner.ref.qualified_name for owner in result.outcome.never_ready]
    return "does not converge on an empty cluster" + (f"; never ready: {listing(names, most=3)}" if names else "")


def _what_was_read(result: ClusterResult) -> str:
    owners = result.cluster.declared_owners
    totals = Counter(owner.kind for owner in owners)
    kinds = [kind for kind in (KUSTOMIZATION, HELM_RELEASE, APPLICATION, APPLICATION_SET) if totals[kind]]
    parts = [count(totals[kind], kind) for kind in kinds]
    parts.append(count(sum(len(owner.objects) for owner in owners), "object"))
    return ", ".join(parts)


def _without_credentials(name: str) -> str:
    from gitops_gen.secrets.text import without_credentials  # it takes long to load

    return without_credentials(name)
