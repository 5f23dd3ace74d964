"""`render`: check every site, and only then write any."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from gitops_gen.diagnostics.model import Code, Diagnostic, blocks
from gitops_gen.diagnostics.wording import count, listing
from gitops_gen.fleet.model import RunOptions, SiteOutcome
from gitops_gen.fleet.run import Run, compile_arguments
from gitops_gen.output.changes import FileChange
from gitops_gen.output.folder_lock import locked
from gitops_gen.output.write import staged
from gitops_gen.report.console import Format, one_line, say, show
from gitops_gen.site.discover import whole_fleet
from gitops_gen.yamlio.read import display_name

STALE = Code("output-stale", "error", "With `--check`: the output is not what the site compiles to.")

_MOST_LISTED = 12


def render(arguments: Sequence[Path], options: RunOptions, style: Format = Format.TEXT) -> int:
    with locked(arguments or [whole_fleet()]):
        return finish(compile_arguments(arguments, options), options.checking, style)


def finish(run: Run, checking: bool, style: Format = Format.TEXT) -> int:
    """Report, and write unless `checking`. Returns the exit status."""
    changed = [site for site in run.outcomes if site.changes]
    if blocks(run.diagnostics):
        show(run.diagnostics, style)
        if not checking:
            say("Nothing was written.")
        return 1
    if checking and changed:
        if style == Format.TEXT:
            _print_diffs(changed)
        show([*run.diagnostics, *map(_stale, changed)], style)
        return 1

    show(run.diagnostics, style)
    if not checking:
        _write_all(run.outcomes)
    summary = "\n".join(map(one_line, _summary(run.outcomes, changed)))
    if style == Format.TEXT:
        print(summary)
    else:
        say(summary)  # standard output holds the diagnostics
    return 0


def _print_diffs(sites: Sequence[SiteOutcome]) -> None:
    from gitops_gen.output.diff import diff_lines

    for site in sites:
        for change in site.changes:
            print("\n".join(diff_lines(site.output, change)))


def _write_all(sites: Sequence[SiteOutcome]) -> None:
    """Stage every site's files, and only then move any into place."""
    with ExitStack() as stack:
        for site in sites:
            stack.enter_context(staged(site.output, site.changes, site.previous))


def _stale(site: SiteOutcome) -> Diagnostic:
    paths = listing((change.path for change in site.changes), most=4)
    message = f"{display_name(site.output)} is stale: {paths}"
    return STALE.at(site.span, site.name, message, "run `gitops-gen render`, and commit the result")


def _summary(sites: Sequence[SiteOutcome], changed: Sequence[SiteOutcome]) -> Iterator[str]:
    for site in changed[:_MOST_LISTED]:
        verbs = [_verb(change) for change in site.changes]
        totals = ", ".join(f"{verbs.count(verb)} {verb}" for verb in ("created", "updated", "deleted") if verb in verbs)
        yield f"{site.name}: {display_name(site.output)}: {totals}"
        if len(changed) == 1 and len(verbs) <= _MOST_LISTED:
            yield from (f"  {verb} {change.path}" for verb, change in zip(verbs, site.changes, strict=True))
    if len(changed) > _MOST_LISTED:
        yield f"{count(len(changed) - _MOST_LISTED, 'more site')} changed"
    if unchanged := len(sites) - len(changed):
        yield f"{count(unchanged, 'site')} up to date"


def _verb(change: FileChange) -> str:
    if change.old is None:
        return "created"
    return "deleted" if change.new is None else "updated"
