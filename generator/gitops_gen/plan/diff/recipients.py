"""The pools that start or stop being announced, and to whom: to which peers, or over L2."""

from collections.abc import Iterator, Mapping
from typing import Any

from gitops_gen.kube.bitsets import EMPTY, BitSet, flat_mapper
from gitops_gen.plan.base.state import PEER, Key, State, key_of
from gitops_gen.plan.diff.ranges import PoolDiff
from gitops_gen.plan.diff.sessions import pair_peers
from gitops_gen.plan.model import Names, PlanEntry, plan_entry

# A set of recipients is a BitSet. On both sides, bit 0 is L2, and then come the new state's peers and the removed ones.
_L2 = BitSet([0])
_MAX_PEERS_NAMED = 8

# The recipients of each address family of each pool.
_Recipients = dict[Key, dict[int, BitSet]]


def recipient_entries(old: State, new: State, pool_diff: PoolDiff) -> Iterator[PlanEntry]:
    """Pools that gain or lose the same recipients share an entry. A renamed pool or peer counts as the same one."""
    new_positions = {key: position for position, key in enumerate(new.of(PEER), start=1)}
    names = ["", *(key.name for key in new_positions)]
    successors = pair_peers(old, new)
    old_positions = {}
    for key in old.of(PEER):
        if key in successors:
            old_positions[key] = new_positions[successors[key]]
        else:
            old_positions[key] = len(names)
            names.append(key.name)

    before = {pool_diff.renamed.get(key, key): value for key, value in _recipients(old, old_positions).items()}
    after = _recipients(new, new_positions)
    for change, one, other, peers in (
        ("stops", before, after, old_positions),
        ("starts", after, before, new_positions),
    ):
        every_peer = BitSet(peers.values())
        for (recipients, family), pools in _group_differences(one, other).items():
            yield _entry(change, pools, family, recipients, every_peer, names)


def _recipients(state: State, positions: Mapping[Key, int]) -> _Recipients:
    network = state.network

    def peer_as_recipient(peer: int) -> BitSet:
        key = key_of(network.peers[peer])
        return BitSet([positions[key]]) if key in positions else EMPTY

    peers_as_recipients = flat_mapper(peer_as_recipient)

    def recipients_of(position: int) -> BitSet:
        advertisement = network.advertisements[position]
        if not advertisement.is_bgp:
            return _L2
        on_its_nodes = network.peer_placement.may_share(advertisement.nodes)
        return peers_as_recipients(network.peers_of(advertisement) & on_its_nodes)

    recipients_of_any = flat_mapper(recipients_of)
    carrying = {family: peers_as_recipients(peers) | _L2 for family, peers in network.peers_carrying.items()}
    by_pool = {}
    for position, pool in enumerate(network.pools):
        recipients = recipients_of_any(network.coverage.advertisements_of(position))
        families = [family for family in (4, 6) if pool.has(family)] or [4]
        by_pool[key_of(pool)] = {family: recipients & carrying[family] for family in families}
    return by_pool


def _group_differences(one: _Recipients, other: _Recipients) -> dict[tuple[BitSet, int | None], list[str]]:
    """Group pool names by the recipients that they have in `one` but not in `other`, and by family (None for all)."""
    groups: dict[tuple[BitSet, int | None], list[str]] = {}
    for pool, by_family in one.items():
        differences: dict[int | None, BitSet] = {}
        for family, recipients in by_family.items():
            differences[family] = recipients - other.get(pool, {}).get(family, EMPTY)
        distinct = set(differences.values())
        if len(distinct) == 1:
            differences = {None: distinct.pop()}
        for family_or_all, recipients in differences.items():
            for by_one_protocol in (recipients & _L2, recipients - _L2):
                if by_one_protocol:
                    groups.setdefault((by_one_protocol, family_or_all), []).append(pool.name)
    return groups


def _entry(
    change: str, pools: list[str], family: int | None, recipients: BitSet, every_peer: BitSet, names: list[str]
) -> PlanEntry:
    what = "pools {pools}" if len(pools) > 1 else "pool {pools}"
    if family:
        what = f"the IPv{family} addresses of {what}"
    facts: dict[str, Any] = {"pools": pools, "family": family, "protocol": "l2" if recipients == _L2 else "bgp"}
    other_peers = every_peer - recipients
    if recipients == _L2:
        whom = "over L2"
    elif len(recipients) > max(_MAX_PEERS_NAMED, len(other_peers)):
        # Naming nearly every peer for each pool would take quadratic space.
        whom = "to every peer but {allPeersExcept}" if other_peers else "to every peer"
        facts["allPeersExcept"] = Names(names, other_peers)
    else:
        whom = "to {peers}"
        facts["peers"] = Names(names, recipients)
    return plan_entry("announcements", change, f"{change} announcing {what} {whom}", **facts)
