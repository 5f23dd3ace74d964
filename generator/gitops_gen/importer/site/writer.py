"""A site as text, laid out as a person would: short things on one line, and a blank line between sections."""

from collections.abc import Iterator
from typing import Any

from gitops_gen.importer.site.comments import Comments
from gitops_gen.targets import TARGETS
from gitops_gen.yamlio.tree import KeyPath
from gitops_gen.yamlio.write import dump, flow, text

_WIDTH = 100
_OPENING = ("target", "crds", "configChart")
_ORDER = (*_OPENING, "repo", *TARGETS, "metallb", "pools", "peerDefaults", "peers")
_ONE_LINE_ENTRIES = ("peers", "bfdProfiles", "nodes")
_ONE_LINE_KEYS = ("passwordSecret", "matchLabels", "sourceRef", "secretRef", "target", "layerNames")


def site_text(site: dict[str, Any], comments: Comments) -> str:
    writer = _Writer(comments)
    lines: list[str] = []
    previous = None
    first = [key for key in _ORDER if key in site]
    for key in dict.fromkeys([*first, *site]):
        if key not in _OPENING and previous != "peerDefaults":
            lines.append("")
        lines += writer.entry(key, site[key], (key,))
        previous = key
    return "\n".join(lines) + "\n"


class _Writer:
    def __init__(self, comments: Comments) -> None:
        self.comments = comments
        # A map or list with a comment inside cannot be on one line.
        self.with_comments = {path[:length] for path, _ in comments for length in range(len(path))}

    def block(self, container: Any, path: KeyPath) -> Iterator[str]:
        if isinstance(container, dict):
            for key, value in container.items():
                yield from self.entry(key, value, (*path, key))
        else:
            for index, item in enumerate(container):
                yield from self.item(item, (*path, index))

    def entry(self, key: str, value: Any, path: KeyPath) -> list[str]:
        if not (value and isinstance(value, dict | list)) or len(key) > _WIDTH:
            return self.commented(_dumped({key: value}), value, path)
        if _is_compact(value, path):
            line = f"{text(key)}: {flow(value)}"
            if self.fits(line, path):
                return self.commented([line], value, path)
        lines = [f"{text(key)}:", *map(_indented, self.block(value, path))]
        return self.commented(lines, value, path)

    def item(self, item: Any, path: KeyPath) -> list[str]:
        if not (item and isinstance(item, dict | list)):
            return self.commented(_dumped([item]), item, path)
        if _is_flat(item) and self.fits(flow(item), path):
            return self.commented([f"- {flow(item)}"], item, path)
        lines = list(self.block(item, path))
        first = next(index for index, line in enumerate(lines) if not line.startswith("#"))
        body = [f"- {lines[first]}", *map(_indented, lines[first + 1 :])]
        return [*lines[:first], *self.commented(body, item, path)]

    def fits(self, line: str, path: KeyPath) -> bool:
        return path not in self.with_comments and len(line) + 2 * len(path) <= _WIDTH

    def commented(self, lines: list[str], value: Any, path: KeyPath) -> list[str]:
        above = self.comments.get((path, "above"), [])
        beside = self.comments.get((path, "beside"), [])
        below = self.comments.get((path, "below"), [])
        if isinstance(value, str) and len(lines) > 1:
            # Inside or right after a string of several lines, a comment could become part of it.
            return [*above, *beside, *below, *lines]
        return [*above, " ".join([lines[0], *beside]), *lines[1:], *below]


def _dumped(value: Any) -> list[str]:
    return dump(value).removesuffix("\n").split("\n")


def _indented(line: str) -> str:
    return f"  {line}" if line else ""


def _is_compact(value: Any, path: KeyPath) -> bool:
    if isinstance(value, list):
        return _is_list_of_scalars(value)
    if path[0] == "nodes":
        return len(path) > 1
    return _is_flat(value) and (path[-1] in _ONE_LINE_KEYS or (len(path) == 2 and path[0] in _ONE_LINE_ENTRIES))


def _is_flat(value: Any) -> bool:
    """Whether the map or list holds only scalars and lists of scalars."""
    items = value.values() if isinstance(value, dict) else value
    return all(_is_scalar(item) or _is_list_of_scalars(item) for item in items)


def _is_scalar(value: Any) -> bool:
    return not isinstance(value, dict | list)


def _is_list_of_scalars(value: Any) -> bool:
    return isinstance(value, list) and all(_is_scalar(item) for item in value)
