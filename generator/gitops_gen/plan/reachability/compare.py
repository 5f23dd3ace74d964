"""Compare a range's old and new paths. The committed ones are known to work, and a new or altered one is unproven."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from gitops_gen.kube.label_sets import NONE, LabelSet, union
from gitops_gen.plan.reachability.paths import ALL_INTERFACES, RESTRICTING_COMMUNITIES, Link, Path
from gitops_gen.plan.reachability.sessions import Endpoints, Session

_ANY_RESTRICTION = len(RESTRICTING_COMMUNITIES) + 1


class Comparison(NamedTuple):
    """The nodes and Services that have a path, before and after the change."""

    before: LabelSet  # had a path
    proven: LabelSet  # keep a path that is known to work


def compare_paths(old: Sequence[Path], new: Sequence[Path]) -> Iterator[Comparison]:
    """Yield a comparison of all routes, then one for each restricting community, of the less restricted routes."""
    old_by_link = _by_link(old)
    new_by_link = _new_paths_by_old_link(old_by_link, new)
    restrictions = {path.announcement.restriction for path in new} - {0}
    for restriction in [_ANY_RESTRICTION, *sorted(restrictions, reverse=True)]:
        before = []
        proven = []
        for link, paths in old_by_link.items():
            # Routers filter by prefix length, so only a route of the same length is known to be accepted.
            for length in dict.fromkeys(path.prefix_length for path in paths):
                scope = _scope_below(restriction, paths, length)
                before.append(scope)
                proven.append(scope & _scope_below(restriction, new_by_link.get(link, []), length))
        yield Comparison(union(before), union(proven))


def _by_link(paths: Iterable[Path]) -> dict[Link, list[Path]]:
    by_link: dict[Link, list[Path]] = {}
    for path in paths:
        by_link.setdefault(path.link, []).append(path)
    return by_link


def _new_paths_by_old_link(old_links: Iterable[Link], new: Iterable[Path]) -> dict[Link, list[Path]]:
    """Map each old link to the new paths that use it."""
    old_sessions: dict[Endpoints, list[Session]] = {}
    old_interfaces: list[Link] = []
    for link in old_links:
        if isinstance(link, Session):
            old_sessions.setdefault(link.endpoints, []).append(link)
        else:
            old_interfaces.append(link)

    continuing: dict[Link, list[Path]] = {}
    for path in new:
        links: Sequence[Link]
        if isinstance(path.link, Session):
            links = [old for old in old_sessions.get(path.link.endpoints, []) if path.link.continues(old)]
        else:
            links = old_interfaces if path.link == ALL_INTERFACES else [path.link]
        for link in links:
            continuing.setdefault(link, []).append(path)
    return continuing


def _scope_below(restriction: int, paths: Sequence[Path], length: str) -> LabelSet:
    """The nodes and Services for which `paths` carry a route of this length with a rank below `restriction`.

    Advertisements with the same prefix length make one route, which has the communities of them all.
    """
    same_length = [path for path in paths if path.prefix_length == length]
    if len(same_length) == 1:
        return same_length[0].scope if same_length[0].announcement.restriction < restriction else NONE
    restricted = union(path.scope for path in same_length if path.announcement.restriction >= restriction)
    return union(path.scope for path in same_length) - restricted
