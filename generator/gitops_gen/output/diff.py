"""Changes as a unified diff."""

from collections.abc import Iterator
from difflib import unified_diff
from pathlib import Path

from gitops_gen.output.changes import FileChange
from gitops_gen.report.formats import printable
from gitops_gen.yamlio.read import display_name
from gitops_gen.yamlio.secrets import redact

_MOST_LINES = 2000  # difflib is quadratic at worst


def diff_lines(folder: Path, change: FileChange) -> Iterator[str]:
    name = printable(display_name(folder / change.path))
    yield f"--- {'/dev/null' if change.old is None else name}"
    yield f"+++ {'/dev/null' if change.new is None else name}"
    if "/upstream/" in change.path:
        yield "@@ a vendored file @@"
        return
    old = _redacted_lines(change.old)
    new = _redacted_lines(change.new)
    # Only the part that differs goes to difflib, with three lines of context.
    start = max(_shared_start(old, new) - 3, 0)
    end = max(_shared_start(old[start:][::-1], new[start:][::-1]) - 3, 0)
    old = old[start : len(old) - end]
    new = new[start : len(new) - end]
    if old == new:
        yield "@@ a hidden value differs @@"
    elif max(len(old), len(new)) > _MOST_LINES:
        yield f"@@ -{start + 1},{len(old)} +{start + 1},{len(new)} @@ too long to show"
    else:
        # Blank lines replace the shared start, so that the line numbers are right.
        padding = [""] * start
        _old_header, _new_header, *hunks = unified_diff(padding + old, padding + new, lineterm="")
        yield from map(printable, hunks)


def _redacted_lines(content: bytes | None) -> list[str]:
    return redact((content or b"").decode(errors="replace")).splitlines()


def _shared_start(old: list[str], new: list[str]) -> int:
    """How many lines at the start are equal."""
    for index, (old_line, new_line) in enumerate(zip(old, new, strict=False)):
        if old_line != new_line:
            return index
    return min(len(old), len(new))
