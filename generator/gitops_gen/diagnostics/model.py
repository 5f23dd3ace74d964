"""Diagnostics as data. The `report` package prints them."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Severity = Literal["error", "hazard", "note"]


class Source:
    """A file's text, and the name that messages use for the file."""

    __slots__ = ("name", "retyped", "text")

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text
        # Offsets of the scalars that YAML reads as something other than what they spell: 010, 1.10, no, !tag.
        self.retyped: set[int] = set()


class Span(NamedTuple):
    """A range of characters in a source."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]


class Label(NamedTuple):
    """A second place that a diagnostic is about, such as the other side of a conflict."""

    span: Span | None
    message: str


class Diagnostic(NamedTuple):
    severity: Severity
    code: str
    subject: str
    message: str
    hint: str
    span: Span | None
    related: tuple[Label, ...] = ()
    steps: tuple[dict[str, object], ...] = ()  # the commits of a safe rollout, for JSON output

    @property
    def allow_key(self) -> str:
        return f"{self.code}/{self.subject}"


CODES: dict[str, "Code"] = {}


class Code:
    """A kind of diagnostic. Declaring one puts it, with its explanation, in the generated reference."""

    def __init__(self, name: str, severity: Severity, explanation: str) -> None:
        if CODES.setdefault(name, self) is not self:
            raise ValueError(f"the code {name} is declared twice")
        self.name = name
        self.severity = severity
        self.explanation = explanation

    def at(
        self,
        span: Span | None,
        subject: str,
        message: str,
        hint: str,
        *related: Label,
        severity: Severity | None = None,
    ) -> Diagnostic:
        """Create a diagnostic with this code.

        `message` is the cause and `hint` the fix. `subject` is the name after the slash in an `allow` entry.
        """
        return Diagnostic(severity or self.severity, self.name, subject, message, hint, span, related)


def blocks(diagnostics: Iterable[Diagnostic]) -> bool:
    """Whether any diagnostic is an error or a hazard."""
    return any(diagnostic.severity != "note" for diagnostic in diagnostics)


def has_errors(diagnostics: Iterable[Diagnostic]) -> bool:
    return any(diagnostic.severity == "error" for diagnostic in diagnostics)
