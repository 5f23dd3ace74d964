"""What a plan says, as data. It knows nothing of how it is shown."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from gitops_gen.kube.bitsets import BitSet

Topic = Literal["services", "paths", "addresses", "announcements", "sessions", "release", "other"]
Status = Literal["changed", "new", "removed", "unchanged", "failed"]


class PlanEntry(NamedTuple):
    topic: Topic
    change: str
    sentence: str  # our own words, with a {field} wherever one of `facts` belongs
    facts: dict[str, Any]  # strings, numbers, and lists or Names of strings


class SitePlan(NamedTuple):
    name: str
    file: str
    status: Status
    entries: Sequence[PlanEntry] = ()
    noun: str = "site"  # or "cluster", in a repository that has no site


class Names:
    """A subset of a list of names, looked up only when shown. A plan may hold thousands of very long subsets."""

    def __init__(self, names: Sequence[str], positions: BitSet) -> None:
        self._names = names
        self._positions = positions

    def __len__(self) -> int:
        return len(self._positions)

    def __iter__(self) -> Iterator[str]:
        return (self._names[position] for position in self._positions)


def plan_entry(topic: Topic, change: str, sentence: str, **facts: Any) -> PlanEntry:
    return PlanEntry(topic, change, sentence, facts)
