"""The commits of a rollout, in words and as data."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from gitops_gen.plan.base.state import BGP, L2, PEER, Item, Key, State
from gitops_gen.plan.hazards.apply_simulation import ApplySimulation
from gitops_gen.plan.rollout.search import RolloutStep
from gitops_gen.yamlio.write import text

# The only fields that a step sets by itself, so the only ones whose values are shown. No password is among them.
_EDITABLE = {
    BGP: {"peers"},
    L2: {"interfaces"},
    PEER: {"myASN", "localASN"},
}
_MOST_LINES = 20


class Edit(NamedTuple):
    """One way in which a step's site differs from the finished one."""

    action: str  # keep or set
    key: Key
    field: str = ""
    value: Any = None

    def __str__(self) -> str:
        if self.action == "keep":
            return f"keep {self.key} as it was"
        return f"set `{self.field}` of {self.key} to {json.dumps(self.value)}"

    def as_data(self) -> dict[str, object]:
        data: dict[str, object] = {"action": self.action, "kind": self.key.kind, "name": self.key.name}
        if self.action == "set":
            data |= {"field": self.field, "value": self.value}
        return data


def describe_rollout(simulation: ApplySimulation, steps: Sequence[RolloutStep], until: str) -> str:
    """The numbered commits, as the text of a hint. `until` completes "after each, wait ..."."""
    lines = [f"make {len(steps)} commits:"]
    for number, step in enumerate(steps, 1):
        edits = [str(edit) for edit in _edits(step, simulation.new)]
        lines.append(f"{number}. your change, except:" if edits else f"{number}. your change in full")
        lines += _indented(edits)
        lines += _indented([f"allow {text(key)}: REASON" for key in step.allow])
    wait = (
        f"after each, wait {until}, and check that every new or changed session or interface carries traffic; "
        "commits that arrive together count as one"
    )
    return "\n".join([*lines, wait])


def steps_as_data(simulation: ApplySimulation, steps: Sequence[RolloutStep]) -> tuple[dict[str, object], ...]:
    data: list[dict[str, object]] = []
    for step in steps:
        edits = [edit.as_data() for edit in _edits(step, simulation.new)]
        data.append({"except": edits, "allow": step.allow, "atomic": simulation.is_atomic})
    return tuple(data)


def _edits(step: RolloutStep, goal: State) -> Iterator[Edit]:
    """How to get a step's objects from those of `goal`: which to keep as they were, and which fields to set."""
    for key, item in step.after.objects.items():
        start = goal.objects.get(key)
        if start and start.spec_and_labels == item.spec_and_labels:
            continue
        previous = step.before.objects.get(key)
        is_as_before = previous is not None and previous.spec_and_labels == item.spec_and_labels
        if is_as_before or start is None or not _differs_only_in(_EDITABLE.get(key.kind, set()), start, item):
            start = step.before.objects[key]
            yield Edit("keep", key)
        for field in _differing_fields(start, item):
            yield Edit("set", key, field, item.spec[field])


def _differing_fields(one: Item, other: Item) -> list[str]:
    return [field for field in one.spec | other.spec if one.spec.get(field) != other.spec.get(field)]


def _differs_only_in(fields: set[str], one: Item, other: Item) -> bool:
    return one.labels == other.labels and fields.issuperset(_differing_fields(one, other))


def _indented(lines: list[str]) -> list[str]:
    if len(lines) > _MOST_LINES:
        lines = [*lines[:_MOST_LINES], f"and {len(lines) - _MOST_LINES:,} more: `--format json` has them all"]
    return [f"   {line}" for line in lines]
