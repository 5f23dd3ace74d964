"""Rules for a BGP session's timers."""

import re
from collections.abc import Iterator

from gitops_gen.diagnostics.model import Code, Diagnostic, Label
from gitops_gen.kube.resource import UNKNOWN
from gitops_gen.metallb.admission import OLD_PEER
from gitops_gen.metallb.durations import SECOND, divide_toward_zero, parse_duration
from gitops_gen.metallb.model import Peer, at
from gitops_gen.metallb.network import Network

SYNTAX = Code("duration-syntax", "error", "`holdTime` or `keepaliveTime` is not a Go duration, such as `90s`.")
HOLD_MINIMUM = Code(
    "hold-time-minimum",
    "error",
    "The hold time is neither 0 nor at least 3 s. Since 0.14.9 a lone `keepaliveTime` sets it to three times itself.",
)
KEEPALIVE_OVER_HOLD = Code("keepalive-over-hold", "error", "`keepaliveTime` is longer than the hold time.")
CONNECT_TIME = Code("connect-time", "error", "`connectTime` is not a whole number of seconds from 1 to 65535.")
UNUSABLE = Code(
    "timer-unusable",
    "hazard",
    "A hold time under 1 s becomes 0, one over 65535 s overflows BGP's field, and a keepalive cannot be negative.",
)

_MAX_SECONDS = 65535
_MILLISECOND = SECOND // 1000


def session_timers(network: Network) -> Iterator[Diagnostic]:
    for peer in network.peers:
        timers: dict[str, int | None] = {}  # None for one that is invalid or UNKNOWN
        for field in ("holdTime", "keepaliveTime"):
            text = peer.spec.get(field)
            if text is UNKNOWN:
                timers[field] = None
            elif text is not None:
                timers[field] = parse_duration(text)
                if timers[field] is None:
                    yield SYNTAX.at(at(peer, field), peer.name, f"`{text}` is not a duration", _duration_hint(text))
        if timers and None not in timers.values():
            hold, keepalive = _effective_timers(network, peer, timers)
            yield from _check_timers(peer, hold, keepalive)


def connect_time(network: Network) -> Iterator[Diagnostic]:
    if network.is_native:
        return
    for peer in network.peers:
        text = peer.spec.get("connectTime")
        if not isinstance(text, str):
            continue
        span = at(peer, "connectTime")
        duration = parse_duration(text)
        if duration is None:
            yield CONNECT_TIME.at(span, peer.name, f"`{text}` is not a duration", _duration_hint(text))
            continue
        seconds, remainder = divmod(duration, SECOND)
        if not 1 <= seconds <= _MAX_SECONDS or remainder >= _MILLISECOND:
            message = "`connectTime` must be whole seconds, from 1s to 65535s"
            yield CONNECT_TIME.at(span, peer.name, message, "write a time such as `10s`")


def _effective_timers(network: Network, peer: Peer, timers: dict[str, int | None]) -> tuple[int, int]:
    """The hold time and the keepalive time, once MetalLB has filled in the absent ones."""
    hold = timers.get("holdTime")
    keepalive = timers.get("keepaliveTime")
    if network.is_native and keepalive:  # `native-keepalive` reports it
        keepalive = None
    if network.version < (0, 14, 9):
        hold = hold or 90 * SECOND
        return hold, keepalive or divide_toward_zero(hold, 3)
    if peer.resource.api_version == OLD_PEER:  # the conversion turns an absent timer into 0
        return hold or 0, keepalive or 0
    return _derived_from_each_other(hold, keepalive)


def _derived_from_each_other(hold: int | None, keepalive: int | None) -> tuple[int, int]:
    if hold is None:
        hold = _as_int64(3 * keepalive) if keepalive else 0
    if keepalive is None:
        keepalive = divide_toward_zero(hold, 3)
    return hold, keepalive


def _as_int64(number: int) -> int:
    """Wrap the number around as Go's int64 does."""
    return (number + 2**63) % 2**64 - 2**63


def _check_timers(peer: Peer, hold: int, keepalive: int) -> Iterator[Diagnostic]:
    has_hold_time = "holdTime" in peer.spec
    span = at(peer, "holdTime" if has_hold_time else "keepaliveTime")
    stated = f"the hold time is {_in_seconds(hold)}"
    if not has_hold_time:
        stated += " (three times `keepaliveTime`)"
    seconds = divide_toward_zero(hold, SECOND)
    is_too_short = seconds != 0 and seconds < 3
    if is_too_short or hold < min(0, keepalive):
        hint = "use at least `3s`" if has_hold_time else "use at least `1s`, or set `holdTime`"
        yield HOLD_MINIMUM.at(span, peer.name, f"{stated}, but must be 0 or at least 3s", hint)
    elif keepalive > hold:
        yield _keepalive_over_hold(peer, hold, keepalive)
    elif hold != 0 and seconds == 0:
        message = f"{stated}, which becomes 0: a dead session would never time out"
        yield UNUSABLE.at(span, peer.name, message, "use a hold time of at least `3s`; BFD detects failures faster")
    elif seconds > _MAX_SECONDS:
        message = f"{stated}, more than the 65535s that BGP can express"
        yield UNUSABLE.at(span, peer.name, message, "use a shorter time, or `holdTime: 0s` for no limit")
    elif keepalive < 0:
        yield UNUSABLE.at(at(peer, "keepaliveTime"), peer.name, "`keepaliveTime` is negative", "remove the sign")


def _keepalive_over_hold(peer: Peer, hold: int, keepalive: int) -> Diagnostic:
    message = f"`keepaliveTime` is {_in_seconds(keepalive)}, longer than the hold time of {_in_seconds(hold)}"
    hint = "make `holdTime` about three times `keepaliveTime`"
    related = [Label(at(peer, "holdTime"), "the hold time")] if "holdTime" in peer.spec else []
    return KEEPALIVE_OVER_HOLD.at(at(peer, "keepaliveTime"), peer.name, message, hint, *related)


def _in_seconds(duration: int) -> str:
    return f"{duration / SECOND:.12g}s"


def _duration_hint(text: str) -> str:
    tidied = re.sub(r"\s", "", text).lower()
    for guess in (tidied, f"{tidied}s"):
        if parse_duration(guess) is not None:
            return f"did you mean `{guess}`?"
    return "write a number and a unit (`ms`, `s`, `m` or `h`), such as `90s` or `1m30s`"
