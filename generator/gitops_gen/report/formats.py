"""Diagnostics as text, JSON and GitHub workflow annotations."""

import json
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from unicodedata import combining, east_asian_width

from gitops_gen.diagnostics.model import Diagnostic, Source, Span
from gitops_gen.diagnostics.wording import count
from gitops_gen.secrets.keys import is_secret_key
from gitops_gen.secrets.text import HIDDEN, with_stars, without_credentials

_COLOURS = {"error": "1;31", "hazard": "1;33", "note": "1;36"}
_CONTEXT = 100  # characters shown on each side of the error, as JSON may be one long line
_SHORTEST_QUOTED = 4  # a shorter value would match ordinary words and numbers
_LONGEST_QUOTED = 1000
_HIDDEN_RUN = re.compile(f"{HIDDEN}+")
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def position(span: Span) -> tuple[int, int]:
    """Line and column, from 1."""
    starts = _line_starts(span.source)
    line = bisect_right(starts, span.start)
    return line, span.start - starts[line - 1] + 1


def where(span: Span) -> str:
    return "{}:{}:{}".format(span.source.name, *position(span))


def in_order(diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
    """Sort by position, hide secrets and drop repeats, as every site reports an error in its shared defaults."""
    unique: dict[tuple[str, int, str, str, str], Diagnostic] = {}
    for item in diagnostics:
        # One bad line of `peerDefaults` is one error, but each hazard needs its own entry under `allow`.
        subject = "" if item.span and item.severity == "error" else item.subject
        unique.setdefault((*_place(item.span), item.code, subject, item.message), item)
    ordered = sorted(unique.values(), key=lambda item: _place(item.span))
    return [_without_secrets(item) for item in ordered]


def without_excerpts(diagnostic: Diagnostic) -> Diagnostic:
    """The diagnostic with no source text to show, for a file in which any value may be a secret."""
    related = tuple(label._replace(span=line_only(label.span)) for label in diagnostic.related)
    return diagnostic._replace(span=line_only(diagnostic.span), related=related)


def line_only(span: Span | None) -> Span | None:
    """The same file and line, with no text to show."""
    if span is None:
        return None
    line, _ = position(span)
    blank = "\n" * (line - 1)
    return Span(Source(span.source.name, blank), len(blank), len(blank))


def as_text(diagnostics: Sequence[Diagnostic], colour: bool = False) -> str:
    ordered = in_order(diagnostics)
    totals = Counter(item.severity for item in ordered)
    summary = ", ".join(
        count(totals[severity], severity) for severity in ("error", "hazard", "note") if totals[severity]
    )
    paragraphs = ["\n".join(_text_lines(item, colour)) for item in ordered]
    return "\n\n".join([*paragraphs, summary]) + "\n"


def as_records(diagnostics: Sequence[Diagnostic]) -> list[dict[str, object]]:
    return [_record(item) for item in in_order(diagnostics)]


def _record(item: Diagnostic) -> dict[str, object]:
    record: dict[str, object] = {
        "severity": item.severity,
        "code": item.code,
        "subject": item.subject,
        **_location(item.span),
        "message": item.message,
        "hint": item.hint,
        "related": [{**_location(label.span), "message": label.message} for label in item.related if label.span],
    }
    if item.steps:
        record["steps"] = list(item.steps)
    return record


def as_json(diagnostics: Sequence[Diagnostic]) -> str:
    return json.dumps({"diagnostics": as_records(diagnostics)}, indent=2) + "\n"


def as_github(diagnostics: Sequence[Diagnostic]) -> str:
    lines = []
    for item in in_order(diagnostics):
        properties: dict[str, object] = {}
        if item.span:
            line, column = position(item.span)
            properties = {"file": item.span.source.name, "line": line, "col": column}
        properties["title"] = f"{item.severity}[{item.code}]"
        listed = ",".join(f"{key}=" + _escape(str(value), "%\r\n:,") for key, value in properties.items())
        others = [f"{label.message}: {where(label.span)}" for label in item.related if label.span]
        parts = [item.message, *others]
        if item.hint:
            parts += f"help: {item.hint}".split("\n")
        message = _escape("\n".join(map(printable, parts)), "%\n")
        level = "notice" if item.severity == "note" else "error"
        lines.append(f"::{level} {listed}::{message}\n")
    return "".join(lines)


def printable(text: str) -> str:
    """Escape control characters, so that text cannot move the cursor or start a line that a CI runner would obey."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text).replace("\n", "\\n")


def _without_secrets(item: Diagnostic) -> Diagnostic:
    """Remove URL credentials, and mask in the message and the hint each value that the excerpt hides."""
    message, hint = item.message, item.hint
    for secret in _hidden_values(item.span):
        quoted = re.compile(rf"(?<![\w/.-]){re.escape(secret)}(?![\w/-])")
        message = quoted.sub("***", message)
        hint = quoted.sub("***", hint)
    return item._replace(
        subject=without_credentials(item.subject),
        message=without_credentials(message),
        hint=without_credentials(hint),
        related=tuple(label._replace(message=without_credentials(label.message)) for label in item.related),
    )


def _hidden_values(span: Span | None) -> Iterator[str]:
    if span is None:
        return
    concealed = _concealed(span.source)
    for match in _HIDDEN_RUN.finditer(concealed, span.start, span.end):
        value = span.source.text[match.start() : match.end()].strip("\"' ")
        # Where the password is `password`, hiding that word in the message would give it away.
        if _SHORTEST_QUOTED <= len(value) <= _LONGEST_QUOTED and not (value.isalpha() and is_secret_key(value)):
            yield value


def _text_lines(item: Diagnostic, colour: bool) -> Iterator[str]:
    style = _COLOURS[item.severity]
    yield _paint(f"{item.severity}[{item.code}]", style, colour) + _paint(f": {printable(item.message)}", "1", colour)
    marks = [(item.span, "-->", "^", "")] if item.span else []
    marks += [(label.span, ":::", "-", label.message) for label in item.related if label.span]
    margin = " " * max((len(str(position(span)[0])) for span, *_ in marks), default=1)
    for span, arrow, underline, label in marks:
        yield f"{margin}{arrow} {printable(where(span))}"
        before, inside, after = _excerpt(span)
        if before + inside + after:
            pointer = f"{underline * max(_width(inside), 1)} {printable(label)}".rstrip()
            yield f"{position(span)[0]:>{len(margin)}} | {before}{inside}{after}".rstrip()
            yield f"{margin} | {' ' * _width(before)}{_paint(pointer, style, colour)}"
    if item.hint:
        first, *rest = item.hint.split("\n")
        yield f"{margin} {_paint('= help:', '1', colour)} {printable(first)}"
        for line in rest:
            yield f"{margin} |       {printable(line)}"


def _paint(text: str, style: str, colour: bool) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if colour else text


def _excerpt(span: Span) -> tuple[str, str, str]:
    """The line that a span starts on, cut in three: before it, inside it and after it."""
    text, starts = _concealed(span.source), _line_starts(span.source)
    line, _ = position(span)
    first = starts[line - 1]
    last = starts[line] if line < len(starts) else len(text)
    end = max(span.start, min(span.end, last, span.start + _CONTEXT))
    before = text[max(first, span.start - _CONTEXT) : span.start]
    if span.start - first > _CONTEXT:
        before = f"...{before}"
    after = text[end : min(last, end + _CONTEXT)]
    if last - end > _CONTEXT:
        after = f"{after}..."
    return _shown(before), _shown(text[span.start : end]), _shown(after)


def _shown(part: str) -> str:
    return printable(with_stars(part.rstrip("\r\n").replace("\t", "    ")))


def _width(text: str) -> int:
    """How many columns of a terminal the text takes."""
    width = 0
    for character in text:
        if not combining(character):
            width += 2 if east_asian_width(character) in "WF" else 1
    return width


def _escape(text: str, special: str) -> str:
    return re.sub(f"[{special}]", lambda match: f"%{ord(match[0]):02X}", text)


def _place(span: Span | None) -> tuple[str, int]:
    return (span.source.name, span.start) if span else ("", 0)


def _location(span: Span | None) -> dict[str, object]:
    line, column = position(span) if span else (None, None)
    return {"file": span and span.source.name, "line": line, "column": column}


@lru_cache(maxsize=64)
def _line_starts(source: Source) -> list[int]:
    return [0, *(match.end() for match in re.finditer(r"\r\n?|\n", source.text))]


@lru_cache(maxsize=64)
def _concealed(source: Source) -> str:
    from gitops_gen.yamlio.secrets import conceal  # PyYAML is slow to import, and most runs show no diagnostic

    return conceal(source.text)
