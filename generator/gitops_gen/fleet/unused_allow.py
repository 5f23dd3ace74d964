"""Decide which notes about unused `allow` entries to show. An entry in shared defaults may serve any one site."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path

from gitops_gen.diagnostics.model import Diagnostic
from gitops_gen.fleet.model import SiteOutcome
from gitops_gen.plan.base.commit import Baselines
from gitops_gen.plan.hazards.removed_sites import entries_in_force


def unused_notes(
    outcomes: Sequence[SiteOutcome],
    used_between_sites: Collection[str],
    baselines: Baselines,
    sites_outside_run: Callable[[], Iterable[SiteOutcome]],
) -> Iterator[Diagnostic]:
    """Yield the notes to show. An inherited entry gets one only if all its sites are in the run, and none uses it."""
    inherited: dict[tuple[Path, str], Diagnostic] = {}
    not_using: Counter[tuple[Path, str]] = Counter()
    for site in outcomes:
        for file, note in _unused_by(site, used_between_sites, baselines):
            if file == site.path.resolve():
                yield note
            else:
                inherited[file, note.subject] = note
                not_using[file, note.subject] += 1
    if not inherited:
        return
    every_site = [*outcomes, *sites_outside_run()]
    for (file, key), note in inherited.items():
        inheriting = [site for site in every_site if key in site.allowed and file in site.inputs]
        if len(inheriting) <= not_using[file, key]:
            yield note


def _unused_by(
    site: SiteOutcome, used_between_sites: Collection[str], baselines: Baselines
) -> Iterator[tuple[Path, Diagnostic]]:
    """Yield the note on each of a site's unused entries, with the file that holds the entry."""
    if not site.unused:
        return
    in_force = entries_in_force(site.allowed, site.output, baselines)
    for note in site.unused:
        if note.span and note.subject not in in_force and note.subject not in used_between_sites:
            yield Path(note.span.source.name).resolve(), note
