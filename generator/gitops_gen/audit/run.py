"""Audit a repository: read it, simulate each cluster's first install, and gather the findings."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gitops_gen.audit import owner_errors
from gitops_gen.audit.charts import Charts
from gitops_gen.audit.crd_deletions import check_crd_deletions
from gitops_gen.audit.explain import explain
from gitops_gen.audit.inventory import Inventory
from gitops_gen.audit.order import check_order
from gitops_gen.audit.ownership import check_ownership
from gitops_gen.audit.settings import FILE_NAME, AuditSettings, read_settings
from gitops_gen.audit.simulation import Outcome, simulate
from gitops_gen.diagnostics.errors import Refused, UsageFailure
from gitops_gen.diagnostics.model import Diagnostic
from gitops_gen.repository.builds.runner import Runner
from gitops_gen.repository.files import YAML_SUFFIXES, Files, at_revision, is_within, on_disk
from gitops_gen.repository.model import Cluster, Repository
from gitops_gen.repository.read import read_repository, site_outputs
from gitops_gen.repository.top import locate_top
from gitops_gen.yamlio.tree import locate

if TYPE_CHECKING:
    from gitops_gen.audit.metallb.review import Review
    from gitops_gen.plan.model import SitePlan


class ClusterResult(NamedTuple):
    inventory: Inventory
    outcome: Outcome
    diagnostics: list[Diagnostic]

    @property
    def cluster(self) -> Cluster:
        return self.inventory.cluster

    @property
    def converges(self) -> bool:
        return not self.outcome.never_ready and self.cluster.bootstrap.failure is None


class Audit(NamedTuple):
    repository: Repository
    clusters: list[ClusterResult]
    diagnostics: list[Diagnostic]
    metallb: "Review | None" = None  # None if no file mentions MetalLB
    plans: "Sequence[SitePlan]" = ()  # with a base: for each cluster whose MetalLB changes


def audit_path(path: Path, base: str | None, runner: Runner, only_tracked: bool = False) -> Audit:
    top, scope = locate_top(path, FILE_NAME)
    files = on_disk(top, only_tracked)
    base_files = at_revision(top, base) if base else None
    settings = read_settings(files)
    audit = audit_files(files, scope, settings, runner)
    owner_errors.refuse_unreadable_roots(audit.repository, scope)
    if not audit.clusters and not (audit.metallb and audit.metallb.clusters):
        message = f"no Flux Kustomization or Argo CD Application in {path} starts a cluster, so nothing was audited"
        raise UsageFailure(message, f"name the folder that a cluster starts from under `roots` in {FILE_NAME}")
    before = None
    if base_files:
        before = audit_files(base_files, scope, settings_at_base(base_files, settings), runner)
    return apply_base_and_allow(audit, before, settings, base, is_whole_repository=scope == ".")


def apply_base_and_allow(
    audit: Audit, before: Audit | None, settings: AuditSettings, base: str | None, is_whole_repository: bool
) -> Audit:
    """Add the hazards of the change since `before`, drop the allowed ones, and turn old findings into notes."""
    if before is None:
        return audit._replace(diagnostics=_without_allowed(audit.diagnostics, settings, is_whole_repository))
    changes = _crd_deletions(before, audit)
    if before.metallb:
        from gitops_gen.audit.metallb.changes import check_changes  # it loads the gate

        metallb = check_changes(before.metallb, audit.metallb, audit.repository)
        changes += _merge_across_clusters(metallb.findings)
        remaining = [item for item in audit.diagnostics if not metallb.explains(item)]
        audit = audit._replace(diagnostics=remaining, plans=metallb.plans)
    diagnostics = _without_allowed([*audit.diagnostics, *changes], settings, is_whole_repository)
    new = {key for _, key in _findings(audit) - _findings(before)}
    new |= {item.allow_key for item in changes}
    return audit._replace(diagnostics=_only_new_ones_block(diagnostics, new, base))


def _crd_deletions(before: Audit, audit: Audit) -> list[Diagnostic]:
    """The CRDs that the commit would delete in the clusters that run the base."""
    findings = {}
    for old, new in _paired_clusters(before, audit):
        findings[new.cluster.root] = check_crd_deletions(old.inventory, new.inventory)
    return _merge_across_clusters(findings)


def _paired_clusters(before: Audit, audit: Audit) -> list[tuple[ClusterResult, ClusterResult]]:
    """Each cluster that both commits have. Where one root has gone and one is new, the cluster has moved."""
    old = {result.cluster.root: result for result in before.clusters}
    new = {result.cluster.root: result for result in audit.clusters}
    pairs = [(old[root], new[root]) for root in new if root in old]
    gone, added = old.keys() - new.keys(), new.keys() - old.keys()
    if len(gone) == len(added) == 1:
        pairs.append((old[gone.pop()], new[added.pop()]))
    return pairs


def audit_files(files: Files, scope: str, settings: AuditSettings, runner: Runner) -> Audit:
    audit = audit_clusters(files, scope, settings, runner)
    if not any(b"metallb" in files.read(path) for path in files.paths if path.endswith((*YAML_SUFFIXES, ".json"))):
        return audit
    from gitops_gen.audit.metallb.review import review_repository  # it loads the rules

    return with_metallb(audit, review_repository(audit.repository, scope, settings, runner))


def with_metallb(audit: Audit, review: "Review") -> Audit:
    diagnostics = [*audit.diagnostics, *_merge_across_clusters(review.findings), *review.between_clusters]
    return audit._replace(diagnostics=diagnostics, metallb=review)


def audit_clusters(files: Files, scope: str, settings: AuditSettings, runner: Runner) -> Audit:
    repository = read_repository(files, runner, scope, settings.roots)
    charts, outputs = Charts(settings.charts), site_outputs(files)
    results = [_audit_cluster(Inventory(files, cluster, settings, charts), outputs) for cluster in repository.clusters]
    diagnostics = _merge_across_clusters({result.cluster.root: result.diagnostics for result in results})
    if outputs:
        from gitops_gen.audit.sites import check_output  # it loads the targets

        for folder in outputs:
            if is_within(folder, scope):
                diagnostics += check_output(folder, files, repository.clusters, outputs)
    return Audit(repository, results, diagnostics)


def _audit_cluster(inventory: Inventory, outputs: list[str]) -> ClusterResult:
    outcome = simulate(inventory)
    diagnostics = [explain(cause, inventory) for cause in outcome.causes]
    bootstrap = inventory.cluster.bootstrap
    if bootstrap.failure:
        diagnostics.append(owner_errors.failed_build(bootstrap, bootstrap.failure, inventory.files))
    diagnostics += check_ownership(inventory, outputs)
    diagnostics += check_order(outcome, inventory)
    return ClusterResult(inventory, outcome, diagnostics)


def _merge_across_clusters(by_cluster: dict[str, list[Diagnostic]]) -> list[Diagnostic]:
    """Report a finding once, naming its clusters. Clusters share folders, and so the errors in them."""
    found: dict[object, tuple[Diagnostic, list[str]]] = {}
    for name, diagnostics in by_cluster.items():
        for item in diagnostics:
            place = (item.span.source.name, item.span.start) if item.span else None
            _, roots = found.setdefault((item.allow_key, place), (item, []))
            roots.append(name)
    merged = []
    for item, roots in found.values():
        if len(by_cluster) > 1 and item.severity != "note":
            item = item._replace(message=f"{item.message} (in {', '.join(roots)})")
        merged.append(item)
    return merged


def _without_allowed(
    diagnostics: list[Diagnostic], settings: AuditSettings, is_whole_repository: bool
) -> list[Diagnostic]:
    hazards = [item for item in diagnostics if item.severity == "hazard"]
    if not settings.allow and not hazards:
        return diagnostics
    from gitops_gen.site.allow import with_allow_line

    remaining = [item for item in diagnostics if item.severity != "hazard"]
    remaining += [with_allow_line(item) for item in hazards if item.allow_key not in settings.allow]
    # If only a folder is audited, an entry of `allow` that seems unused may be for a cluster outside it.
    if is_whole_repository:
        remaining += _unused_entries(hazards, settings)
    return remaining


def _unused_entries(hazards: list[Diagnostic], settings: AuditSettings) -> list[Diagnostic]:
    from gitops_gen.site.allow import UNUSED

    used = {item.allow_key for item in hazards}
    diagnostics = []
    for key in settings.allow:
        if key not in used:
            span = locate(settings.allow, key, key=True)
            diagnostics.append(UNUSED.at(span, key, f"`{key}` matches no hazard", "remove it"))
    return diagnostics


def settings_at_base(files: Files, current: AuditSettings) -> AuditSettings:
    """The base commit's settings, so that removing an entry from `preinstalled` makes its errors count as new."""
    settings = current._replace(allow={})
    if files.is_file(FILE_NAME):
        with suppress(Refused):
            settings = read_settings(files)
    roots = [root for root in settings.roots if files.is_folder(root) or files.is_file(root)]
    return settings._replace(roots=roots)


def _findings(audit: Audit) -> set[tuple[str, str]]:
    """Each finding as (place, `allow` key). An old error counts as new when it reaches another cluster or owner."""
    found = {("", item.allow_key) for item in audit.diagnostics}
    for result in audit.clusters:
        found.update((result.cluster.root, item.allow_key) for item in result.diagnostics)
        # A cluster's diagnostics start with one for each cause, in the same order.
        for cause, item in zip(result.outcome.causes, result.diagnostics, strict=False):
            found.update((f"{result.cluster.root} {need.owner.ref}", item.allow_key) for need in cause.needs)
    if audit.metallb:
        found.update(audit.metallb.finding_keys())
    return found


def _only_new_ones_block(diagnostics: list[Diagnostic], new: set[str], base: str | None) -> list[Diagnostic]:
    result = []
    for item in diagnostics:
        if item.severity == "note" or item.allow_key in new:
            result.append(item)
        else:
            result.append(item._replace(severity="note", message=f"{item.message} (already in {base})"))
    return result
