"""Maps and lists that remember where each entry was written.

Aliases and merges share subtrees, so trees are never changed in place: every edit here returns a copy.
All functions also take plain dicts and lists, which have no positions.
"""

import json
from collections.abc import Iterator
from typing import Any

from gitops_gen.diagnostics.model import Source, Span

PathStep = str | int
KeyPath = tuple[PathStep, ...]
# A plain tuple, as a large site has half a million: the source, then the key's and the value's start and end.
Place = tuple[Source, int, int, int, int]


class Map(dict[str, Any]):
    __slots__ = ("places",)

    def __init__(self) -> None:
        self.places: dict[PathStep, Place] = {}

    def put(self, key: str, value: Any, place: Place | None) -> None:
        self[key] = value
        if place:
            self.places[key] = place
        else:
            self.places.pop(key, None)


class Seq(list[Any]):
    __slots__ = ("places",)

    def __init__(self) -> None:
        self.places: dict[PathStep, Place] = {}

    def add(self, value: Any, place: Place | None) -> None:
        if place:
            self.places[len(self)] = place
        self.append(value)


def place_of(container: Any, key: PathStep) -> Place | None:
    return container.places.get(key) if isinstance(container, Map | Seq) else None


def on_key(place: Place | None) -> Place | None:
    """A place whose value is its key, for a value that is made from the key, such as an object's name."""
    if place is None:
        return None
    source, key_start, key_end, _, _ = place
    return source, key_start, key_end, key_start, key_end


def locate(tree: Any, *path: PathStep, key: bool = False) -> Span | None:
    """Where the value at `path` was written, or its key. A path that leads nowhere gives the last key on the way."""
    found = None
    for depth, step in enumerate(path, 1):
        place = place_of(tree, step)
        tree = dig(tree, step)
        if place:
            source, key_start, key_end, start, end = place
            wants_value = depth == len(path) and not key
            # A value that is left out has no text to point at, and a map or list has too much.
            if wants_value and start != end and not _has_entries(tree):
                found = Span(source, start, end)
            else:
                found = Span(source, key_start, key_end)
    return found


def _has_entries(value: Any) -> bool:
    return isinstance(value, dict | list) and len(value) > 0


def dig(tree: Any, *path: PathStep) -> Any:
    """The value at `path`, or None where the tree has another shape."""
    for step in path:
        if isinstance(tree, dict):
            tree = tree.get(step)
        elif isinstance(tree, list) and isinstance(step, int) and step < len(tree):
            tree = tree[step]
        else:
            return None
    return tree


def copy_map(mapping: dict[str, Any], *without: str) -> Map:
    result = Map()
    result.update(mapping)
    if isinstance(mapping, Map):
        result.places.update(mapping.places)
    for key in without:
        result.pop(key, None)
        result.places.pop(key, None)
    return result


def replaced(tree: Any, changes: dict[KeyPath, Any]) -> Any:
    """A copy with new values at the given paths, each still pointing at where the old one was written."""
    if () in changes:
        return changes[()]
    if not changes:
        return tree
    below: dict[Any, dict[KeyPath, Any]] = {}
    for path, value in changes.items():
        first, *rest = path
        below.setdefault(first, {})[tuple(rest)] = value
    result: Map | Seq
    if isinstance(tree, list):
        result = Seq()
        for index, item in enumerate(tree):
            result.add(item, place_of(tree, index))
    else:
        result = copy_map(tree or {})
    for step, inner in below.items():
        result[step] = replaced(dig(tree, step), inner)
    return result


def merge(base: Any, patch: Any, *, keep_idle_nulls: bool = False) -> Any:
    """JSON merge patch (RFC 7386): maps merge, lists replace, null deletes.

    With `keep_idle_nulls`, a null that has nothing to delete stays, for a later merge or for Helm to act on.
    """
    if not isinstance(patch, dict):
        return patch
    if not isinstance(base, dict):
        if keep_idle_nulls:
            return patch
        base = {}
    result = copy_map(base)
    for key, value in patch.items():
        if value is not None:
            result.put(key, merge(base.get(key), value, keep_idle_nulls=keep_idle_nulls), place_of(patch, key))
        elif keep_idle_nulls and base.get(key) is None:
            result.put(key, None, place_of(patch, key))
        else:
            result.pop(key, None)
            result.places.pop(key, None)
    return result


def scalars(tree: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Every scalar, with its path."""
    if isinstance(tree, dict | list):
        entries = tree.items() if isinstance(tree, dict) else enumerate(tree)
        for key, value in entries:
            yield from scalars(value, (*path, key))
    else:
        yield path, tree


def canonical(tree: Any) -> str:
    """A string that is equal for two trees exactly when they mean the same. Python's == would take true for 1."""
    return json.dumps(tree, sort_keys=True, separators=(",", ":"))


def dotted(path: KeyPath) -> str:
    """A path as messages show it, such as `spec.addresses[0]`."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")
