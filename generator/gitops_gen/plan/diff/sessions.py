"""Which BGP sessions a change adds, drops or resets. A session here is one peer, on all of its nodes.

The speaker closes a peer's session on any change, and opens a new one. FRR gets only the net result, three
seconds later, and keeps the session through some changes.
"""

from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from gitops_gen.metallb.durations import parse_duration
from gitops_gen.metallb.ip_ranges import parse_ip
from gitops_gen.metallb.releases import IGNORED_BY_FRR_K8S
from gitops_gen.metallb.schema import spec_defaults, spec_schema
from gitops_gen.plan.base.state import PEER, PROFILE, SECRET, Item, Key, State
from gitops_gen.plan.model import PlanEntry, plan_entry
from gitops_gen.plan.reachability.sessions import BGP_PORT
from gitops_gen.yamlio.tree import dig

_NAME = "name"
_KEPT_BY_FRR = {
    "holdTime": "new timers apply from its next start",
    "keepaliveTime": "new timers apply from its next start",
    "connectTime": "new timers apply from its next start",
    "bfdProfile": "its BFD settings change",
    "nodeSelectors": "it starts or stops on the nodes that join or leave",
}


class _Router(NamedTuple):
    address: str  # or the interface that faces it
    vrf: str


def session_entries(old: State, new: State, restarting: bool, is_atomic: bool = False) -> Iterator[PlanEntry]:
    """An entry for each session that is dropped, changed or added. `restarting`: the sessions' pods are replaced."""
    successors = pair_peers(old, new)
    for key in old.of(PEER):
        if key not in successors:
            yield _entry(old, key, "dropped", "is dropped")
    for old_key, new_key in successors.items():
        harmless = _harmless_changes(old.objects[old_key], new, is_atomic)
        yield from _continued_session(new, new_key, _changed_fields(old, old_key, new, new_key), harmless, restarting)
    continued = set(successors.values())
    for key in new.of(PEER):
        if key not in continued:
            yield _entry(new, key, "added", "is added")


def restarting_peers(old: State, new: State, is_atomic: bool) -> dict[Key, list[str]]:
    """The new and changed peers whose sessions start afresh, each with the fields that cause it."""
    predecessors = {new_key: old_key for old_key, new_key in pair_peers(old, new).items()}
    old_routers = set(_routers(old).values())
    restarting = {}
    for key, peer in new.differing(old, PEER).items():
        if key in predecessors:
            before = old.objects[predecessors[key]]
            changed = _changed_fields(old, predecessors[key], new, key)
        elif _router(peer) in old_routers:
            before = peer
            changed = [_NAME]  # it may take over some of another peer's nodes
        else:
            continue
        harmless = _harmless_changes(before, new, is_atomic)
        if resetting := [field for field in changed if field not in harmless]:
            restarting[key] = resetting
    return restarting


def pair_peers(old: State, new: State) -> dict[Key, Key]:
    """Map each old peer to a new peer for the same router, if there is one. One of the same name is preferred."""
    before = _routers(old)
    after = _routers(new)
    successors = {key: key for key in before if after.get(key) == before[key]}
    unpaired: dict[_Router, deque[Key]] = {}
    for key, router in after.items():
        if key not in successors:
            unpaired.setdefault(router, deque()).append(key)
    for key, router in before.items():
        if key not in successors and unpaired.get(router):
            successors[key] = unpaired[router].popleft()
    return successors


def _continued_session(
    new: State, key: Key, changed: list[str], harmless: dict[str, str], restarting: bool
) -> Iterator[PlanEntry]:
    resetting = [field for field in changed if field not in harmless]
    if resetting:
        yield _entry(new, key, "reset", "resets, for a change of {fields}", fields=resetting)
    elif restarting:
        yield _entry(new, key, "reset", "resets on one node after another, as its pods restart", fields=[])
    elif changed:
        effects = "; ".join(dict.fromkeys(harmless[field] for field in changed))
        yield _entry(new, key, "changed", f"stays up through a change of {{fields}}: {effects}", fields=changed)


def _harmless_changes(old_peer: Item, state: State, is_atomic: bool) -> dict[str, str]:
    """The fields that can change while the session stays up, each with the effect of that change."""
    if state.settings.backend == "native":
        return {}
    harmless = dict(_KEPT_BY_FRR)
    if state.settings.backend == "frr-k8s":
        for field in IGNORED_BY_FRR_K8S:
            harmless[field] = f"frr-k8s ignores `{field}`"
    elif old_peer.spec.get("peerPort", BGP_PORT) == BGP_PORT:
        # FRR resets a session when its `port` line is added or removed. Only here is the line replaced in one step.
        harmless["peerPort"] = "the new port applies from its next start"
    if is_atomic:
        harmless[_NAME] = "FRR gets the same configuration"
    if state.settings.version >= (0, 15):
        harmless["disableMP"] = "MetalLB ignores `disableMP` since 0.15"
    # FRR resets the session for this since 10.2, and MetalLB went from FRR 9.1 to 10.4 in 0.15.3.
    if state.settings.version < (0, 15, 3):
        harmless["enableGracefulRestart"] = "graceful restart is negotiated at its next start"
    return harmless


def _changed_fields(old: State, old_key: Key, new: State, new_key: Key) -> list[str]:
    before = _settings(old, old_key)
    after = _settings(new, new_key)
    # After a downgrade, the speakers never see a field that their release lacks.
    known_fields = spec_schema(PEER, new.settings.version)["properties"]
    changed = sorted(field for field in known_fields if before.get(field) != after.get(field))
    return changed if old_key == new_key else [_NAME, *changed]


def _entry(state: State, key: Key, change: str, effect: str, **facts: Any) -> PlanEntry:
    sentence = f"the session with {{peer}} ({{router}}) {effect}"
    return plan_entry("sessions", change, sentence, peer=key.name, router=_router(state.objects[key]).address, **facts)


def _routers(state: State) -> dict[Key, _Router]:
    return {key: _router(peer) for key, peer in state.of(PEER).items()}


def _router(peer: Item) -> _Router:
    written = str(peer.spec.get("peerAddress") or peer.spec.get("interface"))
    return _Router(str(parse_ip(written) or written), str(peer.spec.get("vrf") or ""))


def _normalised(field: str, value: Any) -> Any:
    """Parse a duration or an address, so that two spellings of it are equal."""
    if not isinstance(value, str):
        return value
    if field in ("holdTime", "keepaliveTime", "connectTime"):
        duration = parse_duration(value)
        return value if duration is None else f"{duration}ns"
    if field in ("peerAddress", "sourceAddress", "routerID"):
        return parse_ip(value) or value
    return value


def _settings(state: State, key: Key) -> dict[str, Any]:
    """A peer's settings as the speaker reads them. They hold passwords, so only field names may leave this module."""
    written = spec_defaults(PEER) | state.objects[key].spec
    settings = {field: _normalised(field, value) for field, value in written.items()}
    if secret := state.objects.get(Key(SECRET, str(dig(settings, "passwordSecret", "name")))):
        settings["passwordSecret"] = [settings["passwordSecret"], secret.spec]
    if profile := state.objects.get(Key(PROFILE, str(settings.get("bfdProfile")))):
        settings["bfdProfile"] = [settings["bfdProfile"], profile.spec]
    return {field: value for field, value in settings.items() if value}
