"""The hazard of resetting every BGP session of a range at once. Its routes can be gone until one comes back."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from gitops_gen.diagnostics.model import Code, Diagnostic
from gitops_gen.plan.base.change import Change
from gitops_gen.plan.base.state import Key
from gitops_gen.plan.diff.sessions import restarting_peers
from gitops_gen.plan.hazards.approval import subject_for
from gitops_gen.plan.hazards.path_loss import named
from gitops_gen.plan.reachability.causes import PASSWORD_FIELDS
from gitops_gen.plan.reachability.losses import Extent, PathLoss, Reachability
from gitops_gen.plan.reachability.sessions import Session

SESSIONS_INTERRUPTED = Code(
    "sessions-interrupted",
    "hazard",
    "Every BGP session that carries a pool resets at once, so its addresses can be unreachable until one is back.",
)


class SessionInterruption(NamedTuple):
    pools: list[str]
    fields_by_peer: dict[Key, list[str]]  # the fields whose change resets each session
    subject: str

    @property
    def allow_key(self) -> str:
        return f"{SESSIONS_INTERRUPTED.name}/{self.subject}"

    def hazard(self, change: Change, rollout: str) -> Diagnostic:
        fields = set().union(*self.fields_by_peer.values())
        peers = sorted(self.fields_by_peer)
        message = (
            f"every session of {named('pool', self.pools)} resets at once, which can drop its routes for a second or "
            f"more: the change is to {named('field', sorted(fields))} of {named('peer', (peer.name for peer in peers))}"
        )
        hint = (
            rollout or "no other session can carry the traffic meanwhile, so make this change in a maintenance window"
        )
        span = change.at(peers[0], self.fields_by_peer[peers[0]][0])
        return SESSIONS_INTERRUPTED.at(span, self.subject, message, hint)


def find_interruption(reachability: Reachability, is_atomic: bool) -> SessionInterruption | None:
    """Find the pools that keep no path while the changed sessions restart. One that loses paths for good is skipped."""
    restarting = restarting_peers(reachability.old, reachability.new, is_atomic)
    if not restarting:
        return None
    pools = set()
    routers = set()
    for loss in _losses_while_down(reachability, restarting):
        pools.add(loss.pool if loss.addresses else "pools")
        for path in loss.verdict.paths:
            if isinstance(path.link, Session):
                routers.add(path.link.endpoints.router)

    fields_by_peer = {}
    for key, fields in restarting.items():
        if reachability.new_paths.sessions[key].endpoints.router in routers:
            fields_by_peer[key] = fields
    if not fields_by_peer:
        return None
    return SessionInterruption(sorted(pools), fields_by_peer, _subject(reachability, sorted(pools), fields_by_peer))


def _losses_while_down(reachability: Reachability, peers: Collection[Key]) -> Iterator[PathLoss]:
    """The further pools that are unreachable while these peers have no session."""
    new = reachability.new
    without_peers = new.with_objects({key: item for key, item in new.objects.items() if key not in peers})
    already_reported = {loss.pool for loss in reachability.losses}
    for loss in Reachability(reachability.old, without_peers, reachability.pool_diff).losses:
        # If only some nodes stop announcing, the others keep the address reachable.
        if loss.verdict.extent != Extent.NODES and loss.pool not in already_reported:
            yield loss


def _subject(reachability: Reachability, pools: list[str], fields_by_peer: dict[Key, list[str]]) -> str:
    approved = []
    for key, fields in sorted(fields_by_peer.items()):
        spec = reachability.new.objects[key].spec
        for field in fields:
            approved.append((key.name, field, None if field in PASSWORD_FIELDS else spec.get(field)))
    return subject_for(pools[0], pools, approved)
