"""Intermediate states that change some paths while others, which are known to work, carry the traffic."""

from collections.abc import Collection, Iterator

from gitops_gen.kube.label_sets import NONE
from gitops_gen.plan.base.state import BGP, L2, PEER, PROFILE, SECRET, Item, Key, State
from gitops_gen.plan.diff.ranges import PoolDiff
from gitops_gen.plan.hazards.apply_simulation import ApplySimulation
from gitops_gen.plan.reachability.losses import Reachability
from gitops_gen.plan.reachability.sessions import secret_name

# Choosing among more peers than this would take seconds.
_MOST_PEERS = 1000


def states_that_keep_paths(simulation: ApplySimulation) -> Iterator[State]:
    if simulation.reachability.losses or simulation.session_interruption:
        carriers = _peers_to_keep(simulation, simulation.old.differing(simulation.new, PEER))
        if state := _with_new_local_asn(simulation, carriers):
            yield state
        yield _with_old_peers(simulation, carriers)
        yield _with_old_and_new_paths(simulation)


def _peers_to_keep(simulation: ApplySimulation, leaving: Collection[Key]) -> set[Key]:
    """A few of the peers that are leaving, enough to keep a path on every node: one router of each rack."""
    if len(leaving) > _MOST_PEERS:
        return set()
    old = simulation.old
    without = old.with_objects({key: item for key, item in old.objects.items() if key not in leaving})
    old_sessions = simulation.reachability.old_paths.sessions
    new_sessions = simulation.reachability.new_paths.sessions
    kept: set[Key] = set()

    def preference(peer: Key) -> tuple[bool, bool, Key]:
        """Peers that are already chosen sort first, and then those whose session does not change."""
        return peer not in kept, old_sessions[peer] != new_sessions.get(peer), peer

    for loss in Reachability(old, without, PoolDiff(old, without)).losses:
        paths = [(path.peer, path.scope) for path in loss.verdict.paths if path.peer in leaving and path.peer]
        paths.sort(key=lambda peer_and_scope: preference(peer_and_scope[0]))
        covered = NONE
        for peer, scope in paths:
            if simulation.reachability.nodes.any_in((scope & loss.verdict.lost) - covered):
                kept.add(peer)
                covered |= scope
    return kept


def _with_old_peers(simulation: ApplySimulation, peers: Collection[Key]) -> State:
    """The new state, but with `peers` as they were, and with the BFD profiles and Secrets that they refer to."""
    old = simulation.old
    objects = dict(simulation.new.objects)
    for key in sorted(peers):
        peer = objects[key] = old.objects[key]
        for reference in (Key(PROFILE, str(peer.spec.get("bfdProfile"))), Key(SECRET, secret_name(peer))):
            if reference in old.objects:
                objects.setdefault(reference, old.objects[reference])
    return simulation.new.with_objects(objects)


def _with_new_local_asn(simulation: ApplySimulation, first: Collection[Key]) -> State | None:
    """A state in which only the peers in `first` show their routers the new AS number. None if that cannot be done.

    FRR takes one `myASN` for a node, but `localASN` can differ between peers. Only the `frr` backend honours it.
    """
    old, new = simulation.old, simulation.new
    if new.settings.version < (0, 16) or new.settings.backend != "frr":
        return None
    renumbered = _renumbered_peers(old, new)
    if not renumbered or not all(_is_ebgp(old.objects[key], new.objects[key]) for key in renumbered):
        return None
    objects = dict(_with_old_peers(simulation, renumbered).objects)
    for key in set(renumbered) & set(first):
        goal = new.objects[key]
        shown = goal.spec.get("localASN") or goal.spec.get("myASN")
        objects[key] = goal.edited("myASN", old.objects[key].spec.get("myASN")).edited("localASN", shown)
    return new.with_objects(objects)


def _renumbered_peers(old: State, new: State) -> list[Key]:
    changing = [key for key in old.differing(new, PEER) if key in new.objects]
    return [key for key in changing if old.objects[key].spec.get("myASN") != new.objects[key].spec.get("myASN")]


def _is_ebgp(before: Item, after: Item) -> bool:
    own_numbers = (before.spec.get("myASN"), after.spec.get("myASN"))
    return after.spec.get("dynamicASN") != "internal" and after.spec.get("peerASN") not in own_numbers


def _with_old_and_new_paths(simulation: ApplySimulation) -> State:
    """A state with the new peers, advertisements and interfaces added, and none removed yet."""
    old, new = simulation.old, simulation.new
    objects = dict(_with_old_peers(simulation, old.of(PEER).keys() - new.objects.keys()).objects)
    for key, before in (old.differing(new, BGP) | old.differing(new, L2)).items():
        after = objects.setdefault(key, before)
        field = "peers" if key.kind == BGP else "interfaces"
        if before.listed(field) and after.listed(field) and before.listed(field) != after.listed(field):
            objects[key] = after.edited(field, list(dict.fromkeys(before.listed(field) + after.listed(field))))
    return new.with_objects(objects)
