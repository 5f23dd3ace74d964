"""Compile the sites of a run, and check them alone and together."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gitops_gen.diagnostics.errors import Refused, UsageFailure
from gitops_gen.diagnostics.model import Diagnostic, has_errors
from gitops_gen.fleet.build_cache import BuildCache
from gitops_gen.fleet.conflicts import ConflictFinder
from gitops_gen.fleet.model import RunOptions, SiteOutcome
from gitops_gen.fleet.unused_allow import unused_notes
from gitops_gen.fleet.workers import run_all
from gitops_gen.plan.base.commit import Baselines
from gitops_gen.plan.hazards.removed_sites import check_removed_sites, removals
from gitops_gen.site.discover import find_sites, fleet_around, folders_without, require_sites, scope_of, sites_below

if TYPE_CHECKING:
    from gitops_gen.fleet.compile_site import SiteCompiler


class Run(NamedTuple):
    paths: Sequence[Path]
    outcomes: list[SiteOutcome]  # of the sites that could be read, in order
    diagnostics: list[Diagnostic]  # after `allow`
    baselines: Baselines


def compile_sites(paths: Sequence[Path], options: RunOptions) -> Run:
    fleet = _Fleet(options)
    outcomes, diagnostics = fleet.compile(paths)
    paths = [path for path in paths if path not in fleet.skipped]
    between_sites, used = fleet.conflicts(outcomes, paths)
    for outcome in outcomes:
        diagnostics += outcome.diagnostics
    diagnostics += unused_notes(outcomes, used, fleet.baselines, lambda: fleet.sites_around(outcomes, paths))
    if not options.out and not has_errors(diagnostics):
        between_sites += fleet.removed_sites(outcomes, diagnostics)
    diagnostics += between_sites
    if any(item.severity == "hazard" for item in diagnostics):
        diagnostics += fleet.baselines.explanations()
    return Run(paths, outcomes, diagnostics, fleet.baselines)


def compile_arguments(arguments: Sequence[Path], options: RunOptions) -> Run:
    """Compile the sites that a command line names. A folder must hold a site, unless its last was just deleted."""
    paths = find_sites(arguments, may_be_empty=True)
    if (options.target or options.out) and len(paths) > 1:
        raise UsageFailure("--target and --out apply to one site", "name the site")
    scope = scope_of(arguments)
    run = compile_sites(paths, options._replace(scope=scope))
    if run.diagnostics:
        return run
    empty_folders = folders_without(scope, run.paths)
    if not any(removals({}, empty_folders, (), run.baselines)):
        require_sites(arguments, run.paths, skipped=sorted(set(paths) - set(run.paths)))
    return run


def load_sites() -> Run:
    """Read every site for its addresses. Nothing is fetched, and the only errors are sites that cannot be read."""
    paths = find_sites([])
    fleet = _Fleet(RunOptions(scope=scope_of([])))
    run = Run(paths, [], [], fleet.baselines)
    for path in paths:
        try:
            run.outcomes.append(fleet.load(path))
        except Refused as refusal:
            if not fleet.compiler.skips(path):
                run.diagnostics.extend(refusal.diagnostics)
    return run


class _Fleet:
    def __init__(self, options: RunOptions) -> None:
        self.options = options
        self.cache = BuildCache()
        self.skipped: set[Path] = set()  # files that are named like sites, and belong to other tools
        self.baselines = Baselines(options.base)

    @cached_property
    def compiler(self) -> "SiteCompiler":
        """The compiler is imported only once some site needs it."""
        from gitops_gen.fleet.compile_site import SiteCompiler

        return SiteCompiler(self.options, self.baselines)

    def compile(self, paths: Sequence[Path]) -> tuple[list[SiteOutcome], list[Diagnostic]]:
        outcomes = {path: self._recall_if_unchanged(path) for path in paths}
        pending = [path for path, outcome in outcomes.items() if not outcome]
        results = run_all(self.compiler, pending, parallel=not self.options.planning) if pending else []
        read_errors = []
        for path, compiled in zip(pending, results, strict=True):
            if compiled is None:
                self.skipped.add(path)
                continue
            outcomes[path] = compiled.outcome
            read_errors += compiled.read_errors
            if compiled.cache_entry:
                self.cache.remember(path, compiled.cache_entry)
        self.cache.save()
        return list(filter(None, outcomes.values())), read_errors

    def load(self, path: Path) -> SiteOutcome:
        """What other sites need to know of this one. Raises Refused if it cannot be read."""
        if outcome := self.cache.recall(path, with_output=False):
            return outcome
        from gitops_gen.fleet.compile_site import outcome_of

        return outcome_of(self.compiler.load_only(path))

    def conflicts(self, outcomes: list[SiteOutcome], paths: Sequence[Path]) -> tuple[list[Diagnostic], set[str]]:
        """The conflicts between sites that no `allow` entry covers, and the keys of the entries that cover one."""
        neighbours = self._neighbours(outcomes, paths)
        conflicts = ConflictFinder([*neighbours, *outcomes], set(paths), lambda path: self.compiler.load_only(path))
        diagnostics = list(conflicts.shared_outputs())
        used = set()
        for hazard, sites in conflicts.hazards():
            if any(hazard.allow_key in site.allowed for site in sites):
                used.add(hazard.allow_key)
            else:
                from gitops_gen.site.allow import with_allow_line

                diagnostics.append(with_allow_line(hazard))
        return diagnostics, used

    def removed_sites(self, outcomes: Sequence[SiteOutcome], reported: Sequence[Diagnostic]) -> Iterable[Diagnostic]:
        # A hazard about a moved folder already covers the place that it left.
        known_keys = {diagnostic.allow_key for diagnostic in reported}
        outputs = {}
        for outcome in outcomes:
            known_keys.update(outcome.allowed)
            outputs[outcome.path] = outcome.output
        return check_removed_sites(outputs, self.options.scope, known_keys, self.skipped, self.baselines)

    def sites_around(self, outcomes: Sequence[SiteOutcome], in_run: Sequence[Path]) -> Iterator[SiteOutcome]:
        """The sites that share a repository with `outcomes`, and are not in the run."""
        return self._load_all(self._paths_around(outcomes) - set(in_run))

    def _recall_if_unchanged(self, path: Path) -> SiteOutcome | None:
        """The site as it last passed, if it is up to date and committed."""
        self.baselines.commit(path.parent)  # read the base once, before any fork
        if self.options.overriding:
            return None
        outcome = self.cache.recall(path, with_output=True)
        if outcome is None:
            return None
        commit = self.baselines.commit(outcome.output)
        if commit is None:
            return outcome
        # The cache has just checked the bytes on disk, so they need comparing with a committed version only once.
        version = commit.version_of(outcome.output)
        if not self.cache.is_committed_as(path, version):
            if self.baselines.differs_on_disk(outcome.output):
                return None
            self.cache.remember_committed(path, version)
        return outcome

    def _neighbours(self, outcomes: list[SiteOutcome], in_run: Sequence[Path]) -> Iterator[SiteOutcome]:
        """The sites outside the run that one in it could conflict with."""
        paths = self._paths_around([site for site in outcomes if site.domain or site.exclusive])
        own_paths = set(in_run)
        for site in outcomes:
            if site.previous:
                # The lock in this site's output folder may have been written by another site.
                paths.add((site.output / site.previous.site).resolve())
                own_paths.add(site.path.resolve())
        return self._load_all(paths - own_paths)

    def _paths_around(self, outcomes: Sequence[SiteOutcome]) -> set[Path]:
        paths: set[Path] = set()
        for top in {fleet_around(site.path) for site in outcomes}:
            if top not in self.options.scope:
                paths.update(sites_below(top))
        return paths

    def _load_all(self, paths: set[Path]) -> Iterator[SiteOutcome]:
        """Load each site, and skip any that cannot be read."""
        for path in sorted(paths):
            with suppress(Refused):
                yield self.load(path)
