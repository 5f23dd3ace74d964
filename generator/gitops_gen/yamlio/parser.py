"""Build trees from YAML text as Kubernetes would, keeping positions."""

import math
from typing import Any, NamedTuple

import yaml
from yaml.events import (
    AliasEvent,
    DocumentStartEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
)

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Code, Diagnostic, Label, Source, Span
from gitops_gen.secrets.keys import is_secret_key
from gitops_gen.yamlio.limits import (
    BYTES_PER_VALUE,
    DUPLICATE_KEY,
    LIMIT,
    MAX_ALIASED_BYTES,
    MAX_DEPTH,
    MAX_VALUES,
    SYNTAX,
)
from gitops_gen.yamlio.scalars import resolve
from gitops_gen.yamlio.syntax_errors import TEMPLATE_HINT, control_character, syntax_error, too_deep, too_many_values
from gitops_gen.yamlio.tree import Map, Seq, locate

_CORE_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null", "merge")}
_STRING_TAG = "tag:yaml.org,2002:str"
_MAX_DUPLICATES_REPORTED = 1000

Node = tuple[Any, int, int]  # a value, and where it starts and ends


class _Extent(NamedTuple):
    """How large a value is once its aliases are expanded."""

    size: int
    height: int


def documents_of(source: Source) -> Seq:
    try:
        return _Reader(source).documents()
    except yaml.MarkedYAMLError as error:
        raise Refused(syntax_error(source, error)) from None
    except yaml.reader.ReaderError as error:
        raise Refused(control_character(source, error)) from None


class _Reader:
    """Builds trees from libyaml's events. PyYAML's composer is slower, and overflows the C stack on deep nesting."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.next_event: Any = yaml.CSafeLoader(source.text).get_event
        self.anchors: dict[str, Node] = {}
        # By id(). Each entry holds its container too, so that no other object can get that id.
        self.extents: dict[int, tuple[_Extent, Any]] = {}
        self.aliased_bytes = 0
        self.values_read = 0
        self.duplicates: list[Diagnostic] = []

    def documents(self) -> Seq:
        documents = Seq()
        while event := self.next_event():
            if type(event) is DocumentStartEvent:
                value, start, end = self.node(self.next_event(), 1)
                if value is not None:
                    documents.add(value, (self.source, start, end, start, end))
        if self.duplicates:
            raise Refused(*self.duplicates)
        return documents

    def node(self, event: Any, depth: int) -> Node:
        kind = type(event)
        start, end = event.start_mark.index, event.end_mark.index
        self.values_read += 1
        if self.values_read > MAX_VALUES:
            raise Refused(too_many_values(self.source.name))
        if kind is ScalarEvent:
            value = self.scalar(event, start, end)
        elif kind is AliasEvent:
            return self.alias(event.anchor, start, end, depth)
        elif depth > MAX_DEPTH:
            raise Refused(*self.duplicates, too_deep(Span(self.source, start, end)))
        elif kind is MappingStartEvent:
            value = self.mapping(depth + 1)
        else:
            value = self.sequence(depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = (value, start, end)
        return value, start, end

    def scalar(self, event: Any, start: int, end: int) -> Any:
        text, tag = event.value, event.tag
        if not tag:
            if event.style:  # quoted, or a block
                return text
        elif tag not in _CORE_TAGS:
            if tag != _STRING_TAG:
                self.source.retyped.add(start)
            return text
        value = resolve(text)
        if value is text or value is None or str(value).lower() == text.lower():
            return value
        if isinstance(value, float) and not math.isfinite(value):
            raise self.refusal(SYNTAX, start, end, "Kubernetes has no infinite or undefined numbers", "quote it")
        self.source.retyped.add(start)
        return value

    def sequence(self, depth: int) -> Seq:
        result = Seq()
        while type(event := self.next_event()) is not SequenceEndEvent:
            value, start, end = self.node(event, depth)
            result.add(value, (self.source, start, end, start, end))
        return result

    def mapping(self, depth: int) -> Map:
        result = Map()
        merges: list[tuple[Any, Span]] = []
        while type(event := self.next_event()) is not MappingEndEvent:
            key_start, key_end = event.start_mark.index, event.end_mark.index
            # A key is always a string, as written: a pool may be named 010 or no.
            key = event.value if type(event) is ScalarEvent and not event.anchor else self.unusual_key(event, depth)
            value, start, end = self.node(self.next_event(), depth)
            if value is None:
                self.check_split_password(result, key_start)
            if key == "<<" and not getattr(event, "style", ""):
                merges.append((value, Span(self.source, key_start, key_end)))
            elif key in result:
                self.report_duplicate(result, key, Span(self.source, key_start, key_end))
            else:
                result[key] = value
                result.places[key] = (self.source, key_start, key_end, start, end)
        return self.merged(result, merges) if merges else result

    def unusual_key(self, event: Any, depth: int) -> str:
        """A key that has an anchor, is an alias, or is no scalar."""
        start, end = event.start_mark.index, event.end_mark.index
        if type(event) is ScalarEvent:
            self.anchors[str(event.anchor)] = (event.value, start, end)
            return str(event.value)
        key, _, _ = self.node(event, depth)
        if not isinstance(key, str):
            hint = TEMPLATE_HINT if isinstance(key, dict) else "write the key as a string"
            raise self.refusal(SYNTAX, start, end, "a key must be a string", hint)
        return key

    def check_split_password(self, mapping: Map, key_start: int) -> None:
        """In `{password: a,b}`, `b` is a key with no value. An error about it would print part of the password."""
        previous_key = next(reversed(mapping), "")
        if self.source.text[key_start - 1] == "," and is_secret_key(previous_key):
            raise self.refusal(SYNTAX, key_start - 1, key_start, "this comma ends the password", "quote the password")

    def report_duplicate(self, mapping: Map, key: str, span: Span) -> None:
        first = Label(locate(mapping, key, key=True), "first here")
        self.duplicates.append(DUPLICATE_KEY.at(span, key, f"`{key}` is set twice", "keep one of them", first))
        if len(self.duplicates) == _MAX_DUPLICATES_REPORTED:
            raise Refused(*self.duplicates)

    def merged(self, own: Map, merges: list[tuple[Any, Span]]) -> Map:
        """Apply a map's `<<` keys. Its own keys win, then earlier merged maps over later ones."""
        result = Map()
        for value, span in merges:
            others = value if isinstance(value, list) else [value]
            for other in others:
                if not isinstance(other, Map):
                    raise self.refusal(SYNTAX, span.start, span.end, "`<<` merges maps only", "point it at a map")
                for key in other:
                    if key not in result:
                        result.put(key, other[key], other.places[key])
        result.update(own)
        result.places.update(own.places)
        return result

    def alias(self, anchor: str, start: int, end: int, depth: int) -> Node:
        if anchor not in self.anchors:
            hint = "define the anchor earlier in the file, or quote text that starts with `*`"
            raise self.refusal(SYNTAX, start, end, "this alias has no finished anchor before it", hint)
        value, _, _ = self.anchors[anchor]
        extent = self.extent(value)
        self.aliased_bytes += extent.size
        if self.aliased_bytes > MAX_ALIASED_BYTES:
            message = f"aliases expand to over {MAX_ALIASED_BYTES >> 20} MiB"
            raise self.refusal(LIMIT, start, end, message, "use fewer aliases inside anchors")
        if depth + extent.height - 1 > MAX_DEPTH:
            raise Refused(*self.duplicates, too_deep(Span(self.source, start, end)))
        return self.anchors[anchor]

    def extent(self, value: Any) -> _Extent:
        """Measure a value. Each container is measured once, so nested aliases cost no more than their text."""
        if not isinstance(value, dict | list):
            return _Extent(BYTES_PER_VALUE + len(str(value)), 0)
        if id(value) not in self.extents:
            size, height, items = BYTES_PER_VALUE, 0, value
            if isinstance(value, dict):
                size += sum(map(len, value))
                items = list(value.values())
            for item in items:
                inner = self.extent(item)
                size += inner.size
                height = max(height, inner.height)
            self.extents[id(value)] = (_Extent(size, height + 1), value)
        extent, _ = self.extents[id(value)]
        return extent

    def refusal(self, code: Code, start: int, end: int, message: str, hint: str) -> Refused:
        return Refused(*self.duplicates, code.at(Span(self.source, start, end), self.source.name, message, hint))
