"""Find the live ranges that a change leaves without a proven path: everywhere, on some nodes, or for some Services."""

from collections.abc import Iterator, Mapping
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from gitops_gen.kube.label_sets import ALL, NONE, LabelSet, union
from gitops_gen.metallb.ip_ranges import Range
from gitops_gen.plan.base.state import BGP, COMMUNITY, L2, PEER, SECRET, Key, State
from gitops_gen.plan.diff.ranges import Addresses, PoolDiff
from gitops_gen.plan.reachability.causes import (
    Cause,
    advertisement_causes,
    community_causes,
    peer_causes,
    without_consequences,
)
from gitops_gen.plan.reachability.compare import Comparison, compare_paths
from gitops_gen.plan.reachability.paths import Announcement, Path, Paths
from gitops_gen.plan.reachability.placement import announcing_nodes
from gitops_gen.plan.reachability.scope import SERVICE, Nodes, for_any_service, for_service, selected
from gitops_gen.plan.reachability.sessions import secret_name
from gitops_gen.yamlio.tree import dig

Advertisements = Mapping[Key, Announcement]


class Extent(IntEnum):
    """How much of a range's traffic is at risk. A larger value is worse."""

    SERVICES = 1
    NODES = 2
    EVERYTHING = 3


class Verdict(NamedTuple):
    """What a change takes from one pool's paths. Pools that are announced alike share a Verdict."""

    extent: Extent
    nodes: list[str]  # the nodes that keep no proven path, if the site lists its nodes
    lost: LabelSet  # the nodes and Services that lose a path
    paths: list[Path]  # the old paths that served `lost`
    replacements: list[str]  # the new links, as text for a digest
    peer_causes: list[Cause]


class PathLoss(NamedTuple):
    pool: str
    addresses: list[Addresses]  # empty if a variable hides which pools are meant
    verdict: Verdict
    causes: list[Cause]


class _VerdictInputs(NamedTuple):
    """All that a Verdict depends on, and so its cache key."""

    old: tuple[Announcement, ...]
    new: tuple[Announcement, ...]
    family: int | None
    services: LabelSet  # the Services that may hold the addresses on both sides


class Reachability:
    def __init__(self, old: State, new: State, pool_diff: PoolDiff) -> None:
        self.old, self.new, self.pool_diff = old, new, pool_diff
        self._verdicts: dict[_VerdictInputs, Verdict | None] = {}

    @cached_property
    def losses(self) -> list[PathLoss]:
        if not self.may_differ:
            return []
        return [*self._pool_losses(), *self._unresolved_losses()]

    @cached_property
    def nodes(self) -> Nodes:
        return Nodes(self.new.settings.nodes)

    @cached_property
    def old_paths(self) -> Paths:
        return Paths(self.old, self._hidden_secrets)

    @cached_property
    def new_paths(self) -> Paths:
        return Paths(self.new, self._hidden_secrets)

    @cached_property
    def nodes_with_a_path(self) -> LabelSet:
        """The nodes that announce any pool before the change."""
        announcements: dict[tuple[Announcement, int | None], None] = {}
        for pool, _, family in self._live_ranges:
            for announcement in self.old_paths.advertisements_of(pool).values():
                announcements[announcement, family] = None
        for group in self.old_paths.unresolved_advertisements().values():
            announcements |= dict.fromkeys((announcement, None) for announcement in group.values())
        scopes = []
        for announcement, family in announcements:
            scopes += [path.scope for path in self.old_paths.of(announcement, family)]
        return for_any_service(union(scopes)) & announcing_nodes(self.old)

    def cuts_off(self, old_pool: Key, new_pool: Key, family: int, labels: Mapping[str, str]) -> bool:
        """Whether a Service with these labels was announced, and keeps no proven path."""
        if not self.may_differ and announcing_nodes(self.old) == announcing_nodes(self.new):
            return False
        old = self.old_paths.of_all(self.old_paths.advertisements_of(old_pool).values(), family)
        new = self.new_paths.of_all(self.new_paths.advertisements_of(new_pool).values(), family)
        old_speakers = announcing_nodes(self.old)
        for comparison in compare_paths(old, new):
            before = for_service(comparison.before, labels) & old_speakers
            proven = for_service(comparison.proven, labels) & self._speakers
            if self.nodes.any_in(before) and not self.nodes.any_in(proven):
                return True
        return False

    @cached_property
    def may_differ(self) -> bool:
        """Whether anything that paths depend on has changed. Most edits change none of it, and skip the comparison."""
        old, new = self.old, self.new
        if (old.settings.version, old.settings.backend) != (new.settings.version, new.settings.backend):
            return True
        if any(old.differing(new, kind) or new.differing(old, kind) for kind in (PEER, BGP, L2, COMMUNITY, SECRET)):
            return True
        for pool, successor, _ in self._live_ranges:
            is_legacy = pool.kind == "AddressPool"  # it holds its own advertisements
            if pool != successor or is_legacy or old.objects[pool].labels != new.objects[successor].labels:
                return True
        return False

    @cached_property
    def _hidden_secrets(self) -> set[str]:
        """The Secrets that both sides use, and only one provides. Nothing shows that their passwords change."""
        used = set(map(secret_name, self.old.of(PEER).values())) & set(map(secret_name, self.new.of(PEER).values()))
        on_one_side = self.old.of(SECRET).keys() ^ self.new.of(SECRET).keys()
        return used & {key.name for key in on_one_side}

    @cached_property
    def _speakers(self) -> LabelSet:
        """The nodes that may announce on both sides. One that loses its speaker has a hazard of its own."""
        return announcing_nodes(self.old) & announcing_nodes(self.new)

    @cached_property
    def _live_ranges(self) -> dict[tuple[Key, Key, int | None], list[Addresses]]:
        """The addresses that stay, by their old pool, new pool and family."""
        ranges: dict[tuple[Key, Key, int | None], list[Addresses]] = {}
        for addresses, old, new in self.pool_diff.staying:
            if old and new:
                family = addresses.family if isinstance(addresses, Range) else None
                ranges.setdefault((old, new, family), []).append(addresses)
        return ranges

    def _pool_losses(self) -> Iterator[PathLoss]:
        for (old_pool, new_pool, family), addresses in self._live_ranges.items():
            old = self.old_paths.advertisements_of(old_pool)
            new = self.new_paths.advertisements_of(new_pool)
            services = _admitted_services(self.old, old_pool) & _admitted_services(self.new, new_pool)
            if verdict := self._verdict(old, new, family, services):
                yield PathLoss(new_pool.name, addresses, verdict, self._causes(verdict, old, new))

    def _unresolved_losses(self) -> Iterator[PathLoss]:
        """The losses of advertisements whose pools depend on a variable, paired by the text that chooses the pools."""
        successors = self.new_paths.unresolved_advertisements()
        for choice, old in self.old_paths.unresolved_advertisements().items():
            new = successors.get(choice) or self._unedited_advertisements(old)
            if verdict := self._verdict(old, new, None, ALL):
                yield PathLoss(choice, [], verdict, self._causes(verdict, old, new))

    def _unedited_advertisements(self, old: Advertisements) -> Advertisements:
        """The advertisements of `old` that are not edited, although their variable may have become known."""
        edited = self.old.differing(self.new, BGP) | self.old.differing(self.new, L2)
        return {key: announcement for key, announcement in old.items() if key not in edited}

    def _verdict(
        self, old: Advertisements, new: Advertisements, family: int | None, services: LabelSet
    ) -> Verdict | None:
        inputs = _VerdictInputs(
            tuple(dict.fromkeys(old.values())), tuple(dict.fromkeys(new.values())), family, services
        )
        if inputs not in self._verdicts:
            self._verdicts[inputs] = self._compute_verdict(inputs)
        return self._verdicts[inputs]

    def _compute_verdict(self, inputs: _VerdictInputs) -> Verdict | None:
        old = self.old_paths.of_all(inputs.old, inputs.family)
        new = self.new_paths.of_all(inputs.new, inputs.family)
        if old == new:
            return None
        worst, worst_lost, all_lost = self._compare(old, new, self._speakers & inputs.services)
        if worst is None:
            return None
        serving = [path for path in old if path.scope & all_lost]
        causes: list[Cause] = []
        for peer in dict.fromkeys(path.peer for path in serving if path.peer):
            causes += peer_causes(peer, inputs.family, self.old_paths, self.new_paths)
        replacements = sorted(map(repr, {path.link for path in new} - {path.link for path in old}))
        nodes = self.nodes.names_in(worst_lost)
        return Verdict(worst, nodes, all_lost, serving, replacements, causes)

    def _compare(
        self, old: list[Path], new: list[Path], relevant: LabelSet
    ) -> tuple[Extent | None, LabelSet, LabelSet]:
        """The worst loss, the nodes and Services that suffer it, and those that suffer any loss."""
        worst = None
        worst_lost = all_lost = NONE
        for comparison in compare_paths(old, new):
            extent, lost = self._extent(Comparison(comparison.before & relevant, comparison.proven & relevant))
            all_lost |= lost
            if extent and (worst is None or extent > worst):
                worst, worst_lost = extent, lost
        return worst, worst_lost, all_lost

    def _extent(self, comparison: Comparison) -> tuple[Extent | None, LabelSet]:
        """The extent of the worst loss, and the nodes and Services that suffer it."""
        before, proven = comparison
        # If no listed node had a path, the list was edited along with the selectors, and says nothing of the old ones.
        nodes = self.nodes if self.nodes.any_in(before) else Nodes()
        lost = before - proven
        if not nodes.any_in(lost):
            return None, NONE
        if not nodes.any_in(proven):
            return Extent.EVERYTHING, lost
        lost_nodes = for_any_service(before) - for_any_service(proven)
        if nodes.any_in(lost_nodes):
            return Extent.NODES, lost & lost_nodes
        return Extent.SERVICES, lost

    def _causes(self, verdict: Verdict, old: Advertisements, new: Advertisements) -> list[Cause]:
        causes = [*verdict.peer_causes, *community_causes(old, new)]
        affected = {path.announcement for path in verdict.paths}
        for key, announcement in old.items():
            # A renamed advertisement is no cause.
            if announcement in affected and announcement not in new.values():
                causes += advertisement_causes(key, key in new, self.old_paths, self.new_paths)
        return without_consequences(causes)


def _admitted_services(state: State, pool: Key) -> LabelSet:
    return selected(SERVICE, dig(state.objects[pool].spec, "serviceAllocation", "serviceSelectors"))
