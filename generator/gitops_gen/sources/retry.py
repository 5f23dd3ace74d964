"""The time limit and the bounded retry that every download shares."""

import os
import time
from collections.abc import Callable
from typing import TypeVar

from gitops_gen.diagnostics.errors import EnvironmentFailure, UsageFailure
from gitops_gen.sources.pins import Pin

PAUSES = (0.5, 2.0)
LONGEST_PAUSE = 10.0
_LONGEST_TIMEOUT = 24 * 60 * 60  # far larger values overflow the system's timers

T = TypeVar("T")


class Unreachable(Exception):
    """One attempt at a download failed. Only a transient failure is tried again."""

    def __init__(self, cause: str, *, transient: bool = False, retry_after: float = 0, hint: str = "") -> None:
        super().__init__(cause)
        self.transient = transient
        self.retry_after = retry_after
        self.hint = hint


def timeout() -> float:
    """The time limit for one attempt, in seconds."""
    setting = os.environ.get("GITOPS_GEN_TIMEOUT") or "60"
    if not setting.replace(".", "", 1).isdecimal() or float(setting) == 0:
        raise UsageFailure("GITOPS_GEN_TIMEOUT must be a number of seconds, above 0")
    return min(float(setting), _LONGEST_TIMEOUT)


def timed_out(seconds: float) -> Unreachable:
    return Unreachable(f"no answer within {seconds:g} s (GITOPS_GEN_TIMEOUT)", transient=True)


def with_retries(pin: Pin, attempt: Callable[[], T]) -> T:
    pauses = list(PAUSES)
    while True:
        try:
            return attempt()
        except Unreachable as failure:
            if not failure.transient or not pauses:
                usual_hint = f"point `{pin.setting}` at a mirror, or set `crds: reference` to render with no network"
                raise EnvironmentFailure(f"cannot fetch {pin}: {failure}", failure.hint or usual_hint) from None
            pause = max(pauses.pop(0), failure.retry_after)
            time.sleep(min(pause, LONGEST_PAUSE))
