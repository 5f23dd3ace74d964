"""Helpers for the rules that compare two objects, or two entries of a list."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

from gitops_gen.diagnostics.model import Code, Diagnostic, Label
from gitops_gen.kube.bitsets import BitSet
from gitops_gen.metallb.model import Advertisement, MetalLBObject, Peer, at
from gitops_gen.metallb.relations import Sharing
from gitops_gen.yamlio.tree import KeyPath

T = TypeVar("T")
OnNodes = TypeVar("OnNodes", bound=Peer | Advertisement)

# Each uncertain pair needs its own `allow` entry, so all are listed. Past this number, each object gets only one.
_MAX_UNCERTAIN_PAIRS = 1000


class Pair(NamedTuple, Generic[OnNodes]):
    """Two objects that conflict if they share a node, in the order in which they were declared."""

    first: OnNodes
    second: OnNodes
    is_certain: bool  # false if they may or may not share one

    @property
    def subject(self) -> str:
        return pair_subject(self.first, self.second)

    def with_certainty(self, diagnostic: Diagnostic) -> Diagnostic:
        """The pair's diagnostic, lowered to a hazard if the two may be on separate nodes."""
        if self.is_certain:
            return diagnostic
        advice = "or select on one label with different values, or list the nodes so that this is exact"
        return diagnostic._replace(
            severity="hazard",
            message=f"{diagnostic.message}; their selectors do not rule out a shared node",
            hint=f"{diagnostic.hint}\n{advice}",
        )


def pair_subject(one: MetalLBObject, other: MetalLBObject) -> str:
    return "/".join(sorted({one.name, other.name}))


def find_duplicates(items: Iterable[tuple[T, Hashable]]) -> Iterator[tuple[T, T]]:
    """Given items with their keys, pair each item whose key came before with the first item that has that key."""
    first_by_key: dict[Hashable, T] = {}
    for item, key in items:
        if key in first_by_key:
            yield first_by_key[key], item
        else:
            first_by_key[key] = item


def repeated_items(
    code: Code, owner: MetalLBObject, path: KeyPath, items: Iterable[tuple[int, Hashable]], noun: str = ""
) -> Iterator[Diagnostic]:
    """A diagnostic for each duplicate in the list at `path`. Without a `noun`, the message quotes the duplicate."""
    keys = dict(items)
    for first, second in find_duplicates(keys.items()):
        duplicate = f"the same {noun}" if noun else f"`{keys[second]}`"
        message = f"`{path[-1]}` has {duplicate} twice"
        label = Label(at(owner, *path, first), "first here")
        yield code.at(at(owner, *path, second), owner.name, message, "remove one of them", label)


def pairs_on_one_node(
    objects: Sequence[OnNodes], candidates_for: Callable[[int], BitSet], sharing: Callable[[OnNodes], Sharing]
) -> Iterator[Pair[OnNodes]]:
    """Pair each object with the earlier candidates that may share a node with it.

    If a candidate certainly shares one, the object gets only that pair.
    """
    uncertain_pairs = 0
    for position, second in enumerate(objects):
        candidates = candidates_for(position) & BitSet.range(position)
        if not candidates:
            continue
        on_same_node = sharing(second)
        certain = candidates & on_same_node.certainly
        if certain:
            partners = [certain.first()]
        else:
            limit = max(_MAX_UNCERTAIN_PAIRS - uncertain_pairs, 1)
            partners = list(islice(candidates & on_same_node.possibly, limit))
            uncertain_pairs += len(partners)
        for partner in partners:
            first = objects[partner]
            if second.name and second.name == first.name:
                continue  # another rule reports the duplicate name
            yield Pair(first, second, bool(certain))
