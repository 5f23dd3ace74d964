"""Values that keep their position in the input while they move into the site."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from gitops_gen.diagnostics.model import Span
from gitops_gen.yamlio.scalars import resolve
from gitops_gen.yamlio.tree import KeyPath, Map, PathStep, Place, Seq, copy_map, dig, on_key, place_of


class Located(NamedTuple):
    value: Any
    place: Place | None = None

    @property
    def span(self) -> Span | None:
        """Where a scalar is written. For a map, a list or an empty value, where its key is."""
        if not self.place:
            return None
        source, key_start, key_end, start, end = self.place
        whole = isinstance(self.value, dict | list) or start == end
        return Span(source, key_start, key_end) if whole else Span(source, start, end)

    @property
    def text(self) -> str:
        """A scalar as it is written, whatever YAML makes of it: the version 0.10 is not 0.1."""
        if self.value is None or isinstance(self.value, dict | list):
            return ""
        span = None if isinstance(self.value, str) else self.span
        written = span.text.split()[-1] if span and span.text else ""
        # A patch may have put another value in the place of what is written there.
        return written if resolve(written) == self.value else str(self.value)

    def with_value(self, value: Any) -> "Located":
        return Located(value, self.place)

    def as_written(self) -> "Located":
        """Turn a number back into the string that was written."""
        return self.with_value(self.text) if isinstance(self.value, int | float) else self

    def otherwise(self, other: "Located") -> "Located":
        return other if self.value in (None, "") else self


NOTHING = Located(None)


def at(tree: Any, *path: PathStep) -> Located:
    parent = dig(tree, *path[:-1])
    return Located(dig(parent, path[-1]), place_of(parent, path[-1]))


def key_at(tree: Any, key: str) -> Located:
    return Located(key, on_key(place_of(tree, key)))


def keys_of(container: dict[str, Any] | list[Any]) -> list[PathStep]:
    """A map's keys, or a list's indexes."""
    return list(container) if isinstance(container, dict) else list(range(len(container)))


def map_of(fields: Mapping[str, Located]) -> Map:
    """A map of the fields that have a value."""
    result = Map()
    for key, (value, place) in fields.items():
        if value is not None:
            result.put(key, value, place)
    return result


def list_of(items: list[Located]) -> Seq:
    result = Seq()
    for value, place in items:
        result.add(value, place)
    return result


def with_value_at(tree: Any, path: KeyPath, new: Located) -> Any:
    """A copy that has `new` at `path`. An index may be one past the end of its list."""
    if not path:
        return new.value
    step, rest = path[0], path[1:]
    old = at(tree, step)
    place = old.place if rest and old.place else new.place
    inner = Located(with_value_at(old.value, rest, new), place)
    if isinstance(step, int):
        items = [at(tree, index) for index in range(len(tree) if isinstance(tree, list) else 0)]
        return list_of([*items[:step], inner, *items[step + 1 :]])
    result = copy_map(tree) if isinstance(tree, dict) else Map()
    result.put(step, *inner)
    return result


def without(tree: Any, *path: str) -> Any:
    """A copy without the value at `path`, and without any map that this leaves empty."""
    key, *rest = path
    if not isinstance(tree, dict) or key not in tree:
        return tree
    inner = without(tree[key], *rest) if rest else {}
    if inner == {}:
        return copy_map(tree, key)
    return with_value_at(tree, (key,), at(tree, key).with_value(inner))


def map_scalars(
    item: Located, change: Callable[[Located, KeyPath], Located | None], path: KeyPath = ()
) -> Located | None:
    """A copy with `change` applied to each scalar. Where it returns None, the scalar is removed."""
    if isinstance(item.value, dict):
        result = Map()
        for key in item.value:
            if kept := map_scalars(at(item.value, key), change, (*path, key)):
                result.put(key, *kept)
        return item.with_value(result)
    if isinstance(item.value, list):
        items = []
        for index in range(len(item.value)):
            if kept := map_scalars(at(item.value, index), change, (*path, index)):
                items.append(kept)
        return item.with_value(list_of(items))
    return change(item, path)
