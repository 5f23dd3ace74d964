"""Markdown code spans and tables that are safe for any text from a user."""

import re
from collections.abc import Iterable, Sequence

_MIN_WIDTH = 3  # of the rule under a table's header
_MAX_WIDTH = 200  # padding every row to match one huge cell would make the table's size quadratic


def code(value: object) -> str:
    """Format a value as a code span, escaped so that it is also safe in a table cell."""
    text = " ".join(str(value).split()).replace("|", "\\|")
    if not text:
        return ""
    if "`" not in text:
        return f"`{text}`"
    longest_run = max(map(len, re.findall("`+", text)))
    fence = "`" * (longest_run + 1)
    return f"{fence} {text} {fence}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Format a table, padded as prettier would, except that a very long cell sticks out. Cells are not escaped."""
    lines = [header, *rows]
    widths = [_width(column) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(_row(cells, widths) for cells in lines)


def _width(column: Sequence[str]) -> int:
    lengths = [len(cell) for cell in column if len(cell) <= _MAX_WIDTH]
    return max([_MIN_WIDTH, *lengths])


def _row(cells: Sequence[str], widths: Sequence[int]) -> str:
    padded = map(str.ljust, cells, widths)
    return f"| {' | '.join(padded)} |"
