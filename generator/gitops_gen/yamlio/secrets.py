"""Hide the secrets in YAML text, valid or not, so that no excerpt or diff shows them.

This module finds where each value is written. gitops_gen.secrets decides which values are secret.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from gitops_gen.secrets.keys import is_secret_key, looks_generated
from gitops_gen.secrets.text import TextRange, end_of_line, hide, possible_secret_ranges, with_stars
from gitops_gen.secrets.trees import find_possible_secrets, string_holds_secret

_MAX_DEPTH = 150
_MAX_VALUES = 1_500_000  # bounds the memory that a message about an oversized file takes

_PLAIN_WORD = re.compile(r"""["']?[\w./]*+["']?""")  # most scalars, in which there is nothing to search for
_TOKEN_PREFIX = re.compile(r"_|LS0t|eyJ|hvs\.|/(?:services|webhooks)/")
_KEY_WITH_VALUE = re.compile(r"([\w-]{3,64})[:= ]")  # in `{password:hunter2}` the value has become part of the key
_AFTER_COMMA = re.compile(r",[^\s}\"]+")  # in `{password: hun,ter2}` YAML ends the value early
_LINE = re.compile(r"^(?P<indent>[ \t-]*+)(?:(?P<key>[\w.-]{1,253}):(?!\S)|\S)[^\r\n]*", re.MULTILINE)
_LONG_WORD = re.compile(r"\w{8,}")
_DOTENV_VALUE = re.compile(r"^[ \t]*+(?:export[ \t]+)?[A-Za-z_][\w.]*+[ \t]*=([^\r\n]+)", re.MULTILINE)


def conceal(text: str) -> str:
    """An input file with each secret's characters replaced by HIDDEN, so that positions stay valid."""
    outline = _Outline(text)
    ranges = list(_secret_ranges(outline))
    # Where the file is not YAML, nothing tells which values are secret. It may be a .env file, or a bare password.
    for document in outline.documents:
        if isinstance(document, _Scalar):
            ranges.append(document.range)
    if not outline.is_valid:
        ranges += [match.span(1) for match in _DOTENV_VALUE.finditer(text)]
        ranges += [match.span() for match in _LONG_WORD.finditer(text) if _may_be_generated(match[0])]
    return hide(text, ranges)


def redact(text: str) -> str:
    """A generated file or a program's output, with three stars for each secret."""
    return with_stars(hide(text, _secret_ranges(_Outline(text))))


def _may_be_generated(word: str) -> bool:
    return any(character.isdigit() for character in word) and looks_generated(word)


class _Scalar(str):
    """A scalar's value, with where it is written."""

    __slots__ = ("range", "style")
    range: TextRange
    style: str


def _scalar(value: str, start: int, end: int, style: str = "") -> _Scalar:
    scalar = _Scalar(value)
    scalar.range = (start, end)
    scalar.style = style
    return scalar


class _Outline:
    """As much of the text's structure as can be read. Unlike the parser, this accepts any syntax error."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.documents: list[Any] = []
        self.scalars: list[_Scalar] = []  # keys too, in the order of the text
        self.keys: list[_Scalar] = []
        self.unread = len(text)  # where the reading stopped at a limit
        self.is_valid = True
        self._anchors: dict[str, _Scalar] = {}
        self._open: list[tuple[Any, Any]] = []  # each open collection, with the event that started it
        self._key: _Scalar | None = None  # the key that waits for its value
        try:
            self._read()
        except yaml.YAMLError:
            self.is_valid = False

    def _read(self) -> None:
        events: Any = yaml.parse(self.text, yaml.CSafeLoader)
        for number, event in enumerate(events):
            if number > 2 * _MAX_VALUES or len(self._open) > _MAX_DEPTH:
                self.unread = event.start_mark.index
                return
            if isinstance(event, yaml.ScalarEvent):
                self._add_scalar(event)
            elif isinstance(event, yaml.AliasEvent):
                self._add_alias(event)
            elif isinstance(event, yaml.CollectionStartEvent):
                self._start_collection(event)
            elif isinstance(event, yaml.CollectionEndEvent):
                self._end_collection(event)

    def _add_scalar(self, event: Any) -> None:
        scalar = _scalar(event.value, event.start_mark.index, event.end_mark.index, event.style or "")
        self.scalars.append(scalar)
        if event.anchor:
            self._anchors[event.anchor] = scalar
        self._add(scalar)

    def _add_alias(self, event: Any) -> None:
        start = event.start_mark.index
        if event.anchor in self._anchors:
            self._add(self._anchors[event.anchor])
        else:  # it may be a password that starts with a star
            self._add(_scalar("*", start, start + end_of_line(self.text[start : start + 256], 0)))

    def _start_collection(self, event: Any) -> None:
        collection: Any = {} if isinstance(event, yaml.MappingStartEvent) else []
        self._add(collection)
        self._open.append((collection, event))

    def _end_collection(self, event: Any) -> None:
        _, start = self._open.pop()
        self._key = None
        if start.anchor:
            # An alias gets the collection's text, not its tree, as following aliases could take exponential time.
            self._anchors[start.anchor] = _scalar("*", start.start_mark.index, event.end_mark.index)

    def _add(self, node: Any) -> None:
        parent = self._open[-1][0] if self._open else self.documents
        if isinstance(parent, list):
            parent.append(node)
        elif self._key is not None:
            self._add_entry(parent, self._key, node)
            self._key = None
        elif isinstance(node, _Scalar):
            self._key = node
            self.keys.append(node)

    def _add_entry(self, mapping: dict[str, Any], key: _Scalar, value: Any) -> None:
        _, key_end = key.range
        if value == "" and not self.text.startswith(":", key_end):
            value = key  # in `password: {hunter2}` the secret has become a key
        if key in mapping:  # a key that is set twice keeps both values
            earlier = mapping[key]
            mapping[key] = earlier if isinstance(earlier, list) else [earlier]
            mapping[key].append(value)
        else:
            mapping[str(key)] = value


def _secret_ranges(outline: _Outline, nesting: int = 0) -> Iterator[TextRange]:
    text = outline.text
    yield outline.unread, len(text)
    yield from _values_in_secret_places(outline)
    for key in outline.keys:
        match = _KEY_WITH_VALUE.match(key)
        if match and is_secret_key(match[1]):
            start, end = key.range
            yield start + match.end(), end
    position = 0
    for scalar in outline.scalars:
        start, end = scalar.range
        yield from _in_comments(text, position, start)
        yield from _inside_scalar(text, scalar, nesting)
        position = end
    if outline.is_valid:
        yield from _in_comments(text, position, outline.unread)
    else:
        yield from possible_secret_ranges(text)
        yield from _below_secret_keys(text)


def _values_in_secret_places(outline: _Outline) -> Iterator[TextRange]:
    for found in find_possible_secrets(outline.documents):
        start, end = found.value.range
        rest = None if found.value.style else _AFTER_COMMA.match(outline.text, end, end + 256)
        yield start, rest.end() if rest else end


def _in_comments(text: str, start: int, end: int) -> Iterator[TextRange]:
    """The possible secrets in the text between two scalars, which holds only punctuation and comments."""
    start = text.find("#", start, end)
    if start >= 0:
        yield from _shifted(possible_secret_ranges(text[start:end]), start)


def _inside_scalar(text: str, scalar: _Scalar, nesting: int) -> Iterator[TextRange]:
    start, end = scalar.range
    written = text[start:end]
    if _PLAIN_WORD.fullmatch(written) and not _TOKEN_PREFIX.search(written):
        return
    yield from _shifted(possible_secret_ranges(written), start)
    if scalar.style == "|" and nesting < 2:
        # A literal block often holds YAML of its own.
        body = end_of_line(text, start)
        yield from _shifted(_secret_ranges(_Outline(text[body:end]), nesting + 1), body)
    elif (scalar not in written or scalar.startswith(("{", "["))) and string_holds_secret(scalar):
        # Escapes, folded lines or JSON keep the secret from being found in the text as it is written.
        yield start, end


def _below_secret_keys(text: str) -> Iterator[TextRange]:
    """In text that does not parse: the lines that are indented below a secret key, or follow a secret flag."""
    parent_indent = None
    hides_keys = False
    for line in _LINE.finditer(text):
        indent, key = len(line["indent"]), line["key"]
        if parent_indent is not None and indent > parent_indent and (key is None or hides_keys):
            yield line.end("indent"), line.end()
            continue
        hides_keys = key in ("data", "stringData", "password")
        parent_indent = indent if hides_keys else _indent_if_secret(line)


def _indent_if_secret(line: re.Match[str]) -> int | None:
    indent = len(line["indent"])
    if line["key"]:
        return indent if is_secret_key(line["key"]) else None
    if line["indent"].endswith("--") and is_secret_key(line[0]):
        return indent - 3  # a flag in a list, whose value is the next item
    return None


def _shifted(ranges: Iterator[TextRange], offset: int) -> Iterator[TextRange]:
    for start, end in ranges:
        yield start + offset, end + offset
