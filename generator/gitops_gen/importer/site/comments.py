"""Carry the input's comments over to the site. Each goes with the key or list item that it was written next to."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Source, Span
from gitops_gen.diagnostics.wording import count
from gitops_gen.importer.draft import LEFT_OUT, VALUES, SiteDraft
from gitops_gen.importer.located import keys_of
from gitops_gen.importer.passwords import PASSWORD, hide_in_sources
from gitops_gen.metallb.from_site import SECTIONS
from gitops_gen.report.formats import line_only
from gitops_gen.secrets.keys import is_secret_key
from gitops_gen.secrets.text import possible_secret_ranges
from gitops_gen.yamlio.read import parse
from gitops_gen.yamlio.tree import KeyPath, Place, place_of

Side = Literal["above", "beside", "below"]
Comments = dict[tuple[KeyPath, Side], list[str]]
_Position = tuple[int, int]  # where a key or a list item starts and ends

_COMMENT = re.compile(r"(?<![^\s\ufeff])#[^\r\n\x85\u2028\u2029]*")
_DOCUMENT_BREAK = re.compile(r"(?<![^\r\n])(?:---|\.\.\.)(?!\S)")
# Directives to a tool, which apply only to the old file.
_DIRECTIVE = re.compile(r"#\s*(?:yaml-language-server:|yamllint |prettier-ignore|renovate:|Source: |vim?:)")
_CARRYING_SECTIONS = {"peerDefaults", *(path[0] for path in SECTIONS.values())}


class _Node(NamedTuple):
    """A document, a key or a list item of the input."""

    place: _Position
    parents: tuple[_Position, ...]  # the nearest first
    scalar: tuple[int, int] | None  # where its value is, unless that is a map or a list

    @property
    def start(self) -> int:
        return self.place[0]


def comments_for(site: Any, draft: SiteDraft) -> Comments:
    paths = _paths_in_site(site)
    names = {_key_position(entry.place) for entry in draft.entries if entry.place}
    comments: Comments = defaultdict(list)
    lost: list[Span] = []
    for source in paths:
        if "#" not in source.text:
            continue
        file = _File(source, paths[source], names)
        for comment in _without_secrets(file.comments(), draft):
            if position := file.position_in_site(comment):
                comments[position].append(comment.text.rstrip())
            else:
                lost.append(comment)
    if lost:
        message = f"{count(len(lost), 'comment')} left out: not about an object or a value that the site has"
        draft.report(LEFT_OUT, lost[0], message, "this is the first")
    return comments


def _paths_in_site(site: Any) -> dict[Source, dict[_Position, KeyPath]]:
    """The path in the site of each key and list item of the input, by file and position."""
    paths: dict[Source, dict[_Position, KeyPath]] = defaultdict(dict)
    for path, place in _places(site, ()):
        if path[0] in _CARRYING_SECTIONS or path[:2] == VALUES:
            source, position = _key_position(place)
            paths[source].setdefault(position, path)
    return paths


def _key_position(place: Place) -> tuple[Source, _Position]:
    source, start, end, _, _ = place
    return source, (start, end)


def _places(tree: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Place]]:
    if isinstance(tree, dict | list):
        for key in keys_of(tree):
            if place := place_of(tree, key):
                yield (*path, key), place
            yield from _places(tree[key], (*path, key))  # type: ignore[index]


def _nodes(tree: Any, parents: tuple[_Position, ...], seen: set[int]) -> Iterator[_Node]:
    """Every key and list item in the tree. What an alias repeats is listed once."""
    seen.add(id(tree))
    for key in keys_of(tree):
        value = tree[key]
        _, key_start, key_end, start, end = tree.places[key]
        position = (key_start, key_end)
        is_scalar = not isinstance(value, dict | list)
        yield _Node(position, parents, (start, end) if is_scalar else None)
        if not is_scalar and id(value) not in seen:
            yield from _nodes(value, (position, *parents), seen)


def _without_secrets(comments: list[Span], draft: SiteDraft) -> list[Span]:
    """The comments that hold no secret. People comment an old password out, or note it beside the new one."""
    text = "".join(f" {comment.text[1:]}\n" for comment in comments)
    is_secret = bytearray(len(text))
    for start, end in possible_secret_ranges(text):
        is_secret[start:end] = b"\1" * (end - start)
    kept, secrets, offset = [], [], 0
    for comment in comments:
        key = _line_before(comment.source.text, comment.start).partition(":")[0].strip(" -")
        if any(is_secret[offset : offset + len(comment.text)]) or is_secret_key(key):
            draft.report(PASSWORD, line_only(comment), "this comment is not copied, as it may hold a password")
            secrets.append(comment._replace(start=comment.start + 1))
        else:
            kept.append(comment)
        offset += len(comment.text) + 1
    hide_in_sources(secrets)
    return kept


def _line_before(text: str, offset: int) -> str:
    line = text[text.rfind("\n", 0, offset) + 1 : offset]
    return line.rpartition("\r")[2]


class _File:
    def __init__(self, source: Source, paths: dict[_Position, KeyPath], names: set[tuple[Source, _Position]]) -> None:
        self.source = source
        self.paths = paths
        try:
            self.nodes = sorted(_nodes(parse(source), (), set()), key=lambda node: node.start)
        except Refused:
            self.nodes = []
        self.starts = [node.start for node in self.nodes]
        # For each node, the first object and the first field inside it that the site has.
        self.objects: dict[_Position, KeyPath] = {}
        self.fields: dict[_Position, KeyPath] = {}
        for node in self.nodes:
            path = paths.get(node.place)
            if path and path[0] in _CARRYING_SECTIONS:
                found = self.objects if (source, node.place) in names else self.fields
                for parent in node.parents:
                    found.setdefault(parent, path)

    def comments(self) -> list[Span]:
        """The file's comments. A `#` in a key or a value starts none, so only the text between those is searched."""
        if not self.nodes:
            return []
        stretches = [node.place for node in self.nodes]
        stretches += [node.scalar for node in self.nodes if node.scalar]
        text, position = self.source.text, 0
        found: list[re.Match[str]] = []
        for start, end in (*sorted(stretches), (len(text), len(text))):
            found += _COMMENT.finditer(text, position, start)
            position = max(position, end)
        return [Span(self.source, *match.span()) for match in found if not _DIRECTIVE.match(match[0])]

    def position_in_site(self, comment: Span) -> tuple[KeyPath, Side] | None:
        """Where the comment goes in the site: with its own key or item, or failing that with the whole object."""
        node, side = self.node_of(comment)
        if node.place in self.paths:
            return self.paths[node.place], side
        inner = self.objects.get(node.place) or self.fields.get(node.place)
        if inner and side != "below":
            return inner, "above"
        for parent in (node.place, *node.parents):
            if parent in self.objects:
                return self.objects[parent], "below" if side == "below" else "above"
        return None

    def node_of(self, comment: Span) -> tuple[_Node, Side]:
        before = _line_before(self.source.text, comment.start)
        following = bisect_left(self.starts, comment.start)
        first_on_line = bisect_left(self.starts, comment.start - len(before))
        if first_on_line < following:
            return self.nodes[first_on_line], "beside"
        if following == 0 or (following < len(self.nodes) and self.introduces(comment, following)):
            return self.nodes[following], "above"
        # The comment ends a block: the last one that is indented no further than the comment.
        index = following - 1
        while index and self.indent_of(self.starts[index]) > len(before):
            index -= 1
        return self.nodes[index], "below"

    def introduces(self, comment: Span, following: int) -> bool:
        """Whether the comment is about the node at the index `following`, rather than the block before it."""
        text, start = self.source.text, self.starts[following]
        if _DOCUMENT_BREAK.search(text, self.starts[following - 1], comment.start):
            return True
        if _DOCUMENT_BREAK.search(text, comment.end, start):
            return False
        return self.indent_of(comment.start) <= self.indent_of(start)

    def indent_of(self, offset: int) -> int:
        line = _line_before(self.source.text, offset)
        return len(line) - len(line.lstrip())
