"""Compile one site, check it against the base commit, and return a summary."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gitops_gen.compiler.build import Build, build, read_without_checks
from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Diagnostic, blocks
from gitops_gen.fleet.build_cache import CacheEntry, entry_for
from gitops_gen.fleet.model import Claim, RunOptions, SiteOutcome
from gitops_gen.output.lock import LOCK_NAME
from gitops_gen.plan.base.commit import Baselines
from gitops_gen.site.allow import apply_allow, unused_entries
from gitops_gen.site.extends import SiteFiles, belongs_to_another_tool
from gitops_gen.site.load import load_site
from gitops_gen.site.model import Site
from gitops_gen.site.sections import component_sections
from gitops_gen.sources.store import Store
from gitops_gen.system.files import read_if_present
from gitops_gen.targets import find_target

if TYPE_CHECKING:
    from gitops_gen.plan.hazards.gate import GateResult


class Compiled(NamedTuple):
    outcome: SiteOutcome | None  # None: the site could not even be read
    read_errors: list[Diagnostic]
    cache_entry: CacheEntry | None = None  # only for a site that passed


class SiteCompiler:
    def __init__(self, options: RunOptions, baselines: Baselines) -> None:
        self.options = options
        self.baselines = baselines
        self.files = SiteFiles()
        self.store = Store(options.offline, options.checking, options.planning)

    def __call__(self, path: Path) -> Compiled | None:
        """Compile a site. None if the file is only named like a site, and plainly belongs to another tool."""
        compiled = self._compile(path)
        diagnostics = compiled.outcome.diagnostics if compiled.outcome else compiled.read_errors
        if blocks(diagnostics) and self.skips(path):
            return None
        return compiled

    def skips(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self.options.scope)) and belongs_to_another_tool(path)

    def load_only(self, path: Path) -> Build:
        """A site's own objects, with nothing fetched or checked. Raises Refused if it cannot be read."""
        return read_without_checks(*load_site(path, self.files))

    def _compile(self, path: Path) -> Compiled:
        options = self.options
        try:
            result = build(*load_site(path, self.files, options.target, options.out), self.store, options.writing)
        except Refused as refusal:
            return Compiled(None, refusal.diagnostics)
        site = result.site
        diagnostics, used = apply_allow(site, result.diagnostics)
        outcome = outcome_of(result)._replace(diagnostics=diagnostics)
        if not (result.lock and result.files):
            return Compiled(outcome, [])

        outcome = outcome._replace(files=[*result.files, LOCK_NAME], unused=unused_entries(site, used))
        # The cache entry must not depend on the base commit, so it is made before the gate runs.
        is_cacheable = options.writing and not (blocks(diagnostics) or options.overriding or options.planning)
        cache_entry = entry_for(outcome, site.inputs, _files_on_disk(result)) if is_cacheable else None
        outcome = outcome._replace(changes=result.changes, previous=result.previous)
        if gate := self._run_gate(result):
            outcome = _with_hazards(outcome, site, gate)
            if options.planning:
                outcome = outcome._replace(build=result, gate=gate)
        return Compiled(outcome, [], cache_entry)

    def _run_gate(self, result: Build) -> "GateResult | None":
        """Check the change for hazards. None if the run compared the output, and it is up to date and committed."""
        if self.options.writing and not (result.changes or self.baselines.differs_on_disk(result.site.output)):
            return None
        from gitops_gen.plan.hazards.gate import check_change

        return check_change(result, self.baselines, self.options.services)


def _with_hazards(outcome: SiteOutcome, site: Site, gate: "GateResult") -> SiteOutcome:
    hazards, used = apply_allow(site, gate.hazards)
    unused = [note for note in outcome.unused if note.subject not in used and not gate.may_use(note.subject)]
    diagnostics = [item for item in outcome.diagnostics if not gate.disproves(item)]
    return outcome._replace(diagnostics=diagnostics + hazards, unused=unused)


def outcome_of(result: Build) -> SiteOutcome:
    site = result.site
    return SiteOutcome(
        path=site.path,
        name=site.name,
        output=site.output,
        domain=site.get("routingDomain", default=""),
        claims=list(_pool_claims(result)),
        routers=list(_router_claims(result)),
        exclusive=_exclusive_names(site),
        allowed=list(site.get("allow", default={})),
        inputs=list(site.inputs.contents),
        links=list(site.inputs.links),
        span=site.at(),
    )


def _exclusive_names(site: Site) -> dict[str, dict[str, str]]:
    if not site.target:
        return {}
    target = find_target(site.target)
    by_component = {component: target.exclusive_names(site, component) for component in component_sections(site)}
    return {component: names for component, names in by_component.items() if names}


def _files_on_disk(result: Build) -> dict[str, bytes]:
    """The output's files and its lock, as they will be once the changes are written."""
    assert result.lock and result.files
    written_lock = next((change.new for change in result.changes if change.path == LOCK_NAME), None)
    # A lock of an older format stays as it is for as long as it says the same.
    lock = written_lock or read_if_present(f"{result.site.output}/{LOCK_NAME}") or b""
    return {**result.files, LOCK_NAME: lock}


def _pool_claims(result: Build) -> Iterator[Claim]:
    for pool in result.network.pools:
        for addresses in pool.ranges:
            yield Claim(*addresses, pool.name)


def _router_claims(result: Build) -> Iterator[Claim]:
    for peer in result.network.peers:
        if peer.address:
            yield Claim(*peer.address.as_range, peer.name)
