"""Simulate how an engine applies a commit, to find the objects that MetalLB's webhook would deny.

Flux dry-runs every object against the live ones before it writes any, and prunes last. Helmfile writes one object at a
time, once, and prunes last. Argo CD prunes first, then writes in no fixed order, and retries.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from gitops_gen.diagnostics.model import Code
from gitops_gen.kube.bitsets import EMPTY, BitSet
from gitops_gen.metallb.releases import freezes_communities
from gitops_gen.plan.base.state import BGP, COMMUNITY, PEER, POOL, PROFILE, Item, Key, State
from gitops_gen.plan.diff.ranges import PoolDiff
from gitops_gen.plan.hazards.webhook_conflicts import (
    Conflicts,
    alias_conflicts,
    denied_among,
    peer_conflicts,
    pool_conflicts,
    preference_conflicts,
)
from gitops_gen.plan.reachability.losses import Reachability
from gitops_gen.targets.apply_model import ApplyModel

if TYPE_CHECKING:
    from gitops_gen.plan.hazards.session_resets import SessionInterruption

REFUSED = Code(
    "apply-refused",
    "hazard",
    "The old and the new configuration are both valid, but MetalLB's webhook validates each new object together with "
    "the live ones, and would deny this one in the order in which the site's target applies them.",
)
IMMUTABLE = Code(
    "graceful-restart-immutable",
    "hazard",
    "The API server rejects a change of a peer's `enableGracefulRestart` from one value to the other. Adding or "
    "removing the field passes.",
)

GRACEFUL = "enableGracefulRestart"


class Denial(NamedTuple):
    key: Key
    message: str
    code: Code = REFUSED
    remedy: str = ""  # a way to avoid the denial that needs no second commit


class ApplySimulation:
    """One commit, from `old` to `new`, as an engine would apply it."""

    def __init__(self, old: State, new: State, model: ApplyModel, is_atomic: bool = False) -> None:
        self.old, self.new, self.model = old, new, model
        self.is_atomic = is_atomic  # the webhook is off, and MetalLB sees no state in between
        self.pool_diff = PoolDiff(old, new)
        self.reachability = Reachability(old, new, self.pool_diff)

    def denials(self) -> list[Denial]:
        return list(self.immutable_field_changes if self.is_atomic else self._denials_with_webhook)

    @cached_property
    def session_interruption(self) -> "SessionInterruption | None":
        if not self.new.differing(self.old, PEER):
            return None
        # Most changes touch no peer, and need not load this.
        from gitops_gen.plan.hazards.session_resets import find_interruption

        return find_interruption(self.reachability, self.is_atomic)

    @cached_property
    def needs_atomic(self) -> bool:
        return bool(self.pool_diff.moved) or any(denial.code is REFUSED for denial in self._denials_with_webhook)

    @cached_property
    def _denials_with_webhook(self) -> list[Denial]:
        if self.old.settings.namespace != self.new.settings.namespace:
            return []  # the webhook sees only its own namespace
        found: list[Denial] = []
        for conflicts in self.conflicts:
            found += self._deadlocks(conflicts)
        found += self.denied_after_upgrade
        found += self.denied_by_live_pools
        found += self.frozen_communities
        found += self._profiles_in_use()
        # Each object keeps its first denial, at the position of its last. The order decides the hazard's `allow` key.
        by_object: dict[Key, Denial] = {}
        for denial in found:
            by_object[denial.key] = by_object.pop(denial.key, denial)
        return [*by_object.values(), *self.immutable_field_changes]

    @cached_property
    def conflicts(self) -> list[Conflicts]:
        old, new = self.old, self.new
        advertisements = self._advertisement_conflicts(self._pool_sets[-1])
        earlier = [preference_conflicts(old, new, pools) for pools in self._pool_sets[:-1]]
        return [
            pool_conflicts(self.pool_diff),
            alias_conflicts(old, new),
            peer_conflicts(old, new),
            advertisements,
            *earlier,
        ]

    @cached_property
    def denied_by_live_pools(self) -> list[Denial]:
        """The denials of new advertisements that are invalid with the pools that are live when they are applied."""
        if not self._pools_change:
            return []
        changed = self.new.differing(self.old, BGP)
        unchanged = [item for key, item in self.new.of(BGP).items() if key not in changed]
        found = []
        for pools in self._pool_sets:
            if pools == self.new.of(POOL):
                continue
            for key, reason in denied_among(BGP, changed, [*unchanged, *pools.values()], self.new).items():
                found.append(
                    Denial(key, f"the webhook would validate {key} against pools that are still live: {reason}")
                )
        return found

    @cached_property
    def invalidated(self) -> dict[Key, str]:
        """The live advertisements that the new pools make invalid, with the reason. They get every other one denied."""
        if self.model.dry_runs_all_first or not self._pools_change:
            return {}
        outdated = self.old.differing(self.new, BGP)
        others = [item for key, item in self.old.of(BGP).items() if key not in outdated]
        return denied_among(BGP, self._after_pruning(outdated), [*others, *self._pool_sets[-1].values()], self.new)

    @cached_property
    def denied_after_upgrade(self) -> list[Denial]:
        """The denials of a new release, which is installed first. One invalid live object blocks its whole kind."""
        old, new = self.old, self.new
        if (old.settings.version, old.settings.backend) == (new.settings.version, new.settings.backend):
            return []
        found = []
        release = f"MetalLB {new.settings.version} with the {new.settings.backend} backend"
        for kind in (COMMUNITY, PEER, BGP):
            live = self._after_pruning(old.of(kind))
            # An update of the only object of its kind replaces the invalid version.
            if not new.of(kind) or len(live | new.of(kind)) == 1:
                continue
            outdated = self._after_pruning(old.differing(new, kind))
            visible = live | self._after_pruning(old.of(POOL))
            others = [item for key, item in visible.items() if key not in outdated]
            for key, reason in denied_among(kind, outdated, others, new).items():
                message = f"{release} is installed first, and denies every {kind} while the old {key} is live: {reason}"
                found.append(Denial(key, message))
        return found

    @cached_property
    def frozen_communities(self) -> list[Denial]:
        version = self.new.settings.version
        if not freezes_communities(version):
            return []
        message = f"the webhook of MetalLB {version} denies every update of a Community (metallb/metallb#2608)"
        updated = [key for key in self.new.differing(self.old, COMMUNITY) if key in self.old.objects]
        remedy = "upgrade to 0.14.9 or later, which may be in this commit"
        return [Denial(key, message, remedy=remedy) for key in updated]

    def _profiles_in_use(self) -> Iterator[Denial]:
        """The denials of BFD profiles that Helm would delete before the peers that use them."""
        # Helm deletes in the order in which it installs. Helm 4 then fails, and Helm 3 leaves the profile behind.
        if not self.model.prunes_in_install_order:
            return
        users = {}
        for key, item in self.old.of(PEER).items():
            if key not in self.new.objects:
                users[Key(PROFILE, str(item.spec.get("bfdProfile")))] = key
        for profile, peer in users.items():
            if profile in self.old.objects and profile not in self.new.objects:
                message = f"Helm would delete {profile} before {peer}, which uses it, and the webhook denies that"
                yield Denial(profile, message)

    @cached_property
    def immutable_field_changes(self) -> list[Denial]:
        found = []
        for key, item in self.new.of(PEER).items():
            before = self.old.objects[key].spec.get(GRACEFUL) if key in self.old.objects else None
            after = item.spec.get(GRACEFUL)
            if None not in (before, after) and before != after:
                remedy = "remove the field, which also turns it off" if after is False else ""
                found.append(Denial(key, f"`{GRACEFUL}` of {key} cannot change its value", IMMUTABLE, remedy))
        return found

    @cached_property
    def _pools_change(self) -> bool:
        return bool(self.old.differing(self.new, POOL) or self.new.differing(self.old, POOL))

    @cached_property
    def _pool_sets(self) -> list[dict[Key, Item]]:
        """The pools that the webhook may see while the BGP advertisements are written."""
        before, after = self.old.of(POOL), self.new.of(POOL)
        if self.model.dry_runs_all_first or not self._pools_change:
            return [before]
        if self.model.prunes_first:
            return [after]
        if not self.model.ordered:
            return [before, before | after]
        kinds = [key.kind for key in self.new.objects]
        has_pool_after_an_advertisement = BGP in kinds and POOL in kinds[kinds.index(BGP) :]
        return [before, before | after] if has_pool_after_an_advertisement else [before | after]

    def _advertisement_conflicts(self, pools: dict[Key, Item]) -> Conflicts:
        conflicts = preference_conflicts(self.old, self.new, pools)
        invalidated = {**self._admitted_before_their_pools(conflicts), **self.invalidated}
        if not invalidated:
            return conflicts
        positions = {key: position for position, key in enumerate(dict.fromkeys([*conflicts.live, *invalidated]))}
        invalid = BitSet.where(key in invalidated for key in positions)
        blockers = {}
        for key in self.new.of(BGP):
            itself = BitSet([positions[key]]) if key in invalidated else EMPTY
            blockers[key] = conflicts.blockers.get(key, EMPTY) | (invalid - itself)

        def cause(new: Key, old: Key) -> str:
            return f"with the new pools, {invalidated[old]}" if old in invalidated else conflicts.cause(new, old)

        return Conflicts(list(positions), {key: found for key, found in blockers.items() if found}, cause)

    def _admitted_before_their_pools(self, conflicts: Conflicts) -> dict[Key, str]:
        """The live advertisements that a new one conflicts with only on a changed pool.

        Argo CD may write the new advertisement before that pool, and the webhook then admits it.
        """
        if not self.model.prunes_first or not (self._pools_change and conflicts.blockers):
            return {}
        changed = self.new.differing(self.old, POOL)
        unchanged = {key: pool for key, pool in self.new.of(POOL).items() if key not in changed}
        on_unchanged_pools = preference_conflicts(self.old, self.new, unchanged).blockers
        on_changed_pools = EMPTY
        for key, blockers in conflicts.blockers.items():
            on_changed_pools |= blockers - on_unchanged_pools.get(key, EMPTY)
        keys = [conflicts.live[position] for position in on_changed_pools]
        return {key: "its `localPref` conflicts" for key in keys if key in self.new.objects}

    def _after_pruning(self, live: dict[Key, Item]) -> dict[Key, Item]:
        """The objects of `live` that are still there when the engine starts to write."""
        return {key: item for key, item in live.items() if key in self.new.objects or not self.model.prunes_first}

    def _deadlocks(self, conflicts: Conflicts) -> Iterator[Denial]:
        for key, blockers in self._never_applied(conflicts).items():
            blocker = conflicts.live[blockers.first()]
            message = f"the webhook would deny {key} while the old {blocker} is live: {conflicts.cause(key, blocker)}"
            is_rename = blocker not in self.new.objects and key not in self.old.objects
            yield Denial(key, message, remedy=f"keep the name `{blocker.name}`" if is_rename else "")

    def _never_applied(self, conflicts: Conflicts) -> dict[Key, BitSet]:
        """The objects that the engine gives up on, each with the live ones that still block it."""
        if self.model.dry_runs_all_first or not conflicts.blockers:
            return conflicts.blockers
        if self.model.ordered:
            return self._denied_in_one_pass(conflicts)
        return self._denied_after_retries(conflicts)

    def _denied_in_one_pass(self, conflicts: Conflicts) -> dict[Key, BitSet]:
        positions = {key: position for position, key in enumerate(conflicts.live)}
        still_live = BitSet.range(len(conflicts.live))
        denied = {}
        for key in self.new.objects:
            if blockers := conflicts.blockers.get(key, EMPTY) & still_live:
                denied[key] = blockers
            elif key in positions:  # the update replaces its old version
                still_live -= BitSet([positions[key]])
        return denied

    def _denied_after_retries(self, conflicts: Conflicts) -> dict[Key, BitSet]:
        denied = conflicts.blockers
        still_live = BitSet.where(key in self.new.objects or not self.model.prunes_first for key in conflicts.live)
        for _ in range(self.model.attempts):
            denied = {key: blockers & still_live for key, blockers in denied.items() if blockers & still_live}
            still_live = BitSet.where(key in denied for key in conflicts.live)
        return denied
