"""A first install as a graph: a step happens once all of its needs are met, and any one provider meets a need."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from gitops_gen.diagnostics.model import Diagnostic, Span
from gitops_gen.repository.model import AppliedObject, Owner, Ref
from gitops_gen.yamlio.tree import KeyPath

NeedReason = Literal[
    "sequence",  # the owner's own previous step
    "parent",
    "dependsOn",
    "wait",
    "source",
    "project",
    "crd",
    "namespace",
    "fault",  # can never be met
]


class Step:
    """A point in an owner's first install, such as "its Namespaces exist" or "it is ready"."""

    __slots__ = ("meets", "needs", "owner")

    def __init__(self, owner: Owner) -> None:
        self.owner = owner
        self.needs: list[Need] = []
        self.meets: list[Prerequisite] = []


class Prerequisite:
    """Something that steps wait for, such as a Namespace or another step."""

    __slots__ = ("error", "needs", "providers", "subject", "unseen_providers")

    def __init__(self, subject: Ref, providers: Iterable[Step] = (), error: Diagnostic | None = None) -> None:
        self.subject = subject  # for a CRD: its kind, and its API group as the name
        self.providers = list(providers)
        self.unseen_providers: list[Step] = []  # steps that apply something unreadable, which may meet it too
        self.error = error
        self.needs: list[Need] = []
        for provider in self.providers:
            provider.meets.append(self)


class Need(NamedTuple):
    step: Step
    reason: NeedReason
    prerequisite: Prerequisite
    applied: AppliedObject | None  # where the need is written
    path: KeyPath

    @property
    def owner(self) -> Owner:
        return self.step.owner

    @property
    def span(self) -> Span | None:
        return self.applied.at(*self.path) if self.applied else None


def require(
    step: Step, reason: NeedReason, prerequisite: Prerequisite, applied: AppliedObject | None = None, path: KeyPath = ()
) -> None:
    need = Need(step, reason, prerequisite, applied or step.owner.declaration, path)
    step.needs.append(need)
    prerequisite.needs.append(need)


def step_after(previous: Step) -> Step:
    step = Step(previous.owner)
    require(step, "sequence", Prerequisite(previous.owner.ref, [previous]))
    return step


def fail(step: Step, error: Diagnostic) -> None:
    require(step, "fault", Prerequisite(step.owner.ref, error=error))


class Progress:
    """Which steps happen. Each need is visited once, so the time is linear in the size of the graph."""

    def __init__(self, steps: list[Step]) -> None:
        self.unmet = {step: dict.fromkeys(step.needs) for step in steps}
        self.reached: dict[Step, None] = {}  # in the order in which they happen
        self.met: dict[Prerequisite, Step] = {}  # with the step that met each
        self.may_meet: dict[Step, list[Prerequisite]] = {}
        self._advance([step for step in steps if not step.needs])

    def trust_unseen(self, prerequisites: list[Prerequisite]) -> None:
        """From now on, let the unseen providers of these prerequisites meet them too."""
        for prerequisite in prerequisites:
            for provider in prerequisite.unseen_providers:
                self.may_meet.setdefault(provider, []).append(prerequisite)
        for prerequisite in prerequisites:
            if reached := [step for step in prerequisite.unseen_providers if step in self.reached]:
                self._advance(self._meet(prerequisite, reached[0]))

    def waive(self, needs: list[Need]) -> None:
        """Drop these needs as if their error were fixed, so that the next error can be found."""
        self._advance(self._drop(needs))

    def _advance(self, waiting: list[Step]) -> None:
        for step in waiting:  # the list grows during the loop
            self.reached[step] = None
            for prerequisite in (*step.meets, *self.may_meet.get(step, ())):
                waiting += self._meet(prerequisite, step)

    def _meet(self, prerequisite: Prerequisite, provider: Step) -> list[Step]:
        """Mark a prerequisite as met, and return the steps that no longer wait for anything."""
        if prerequisite in self.met:
            return []
        self.met[prerequisite] = provider
        return self._drop(prerequisite.needs)

    def _drop(self, needs: list[Need]) -> list[Step]:
        unblocked = []
        for need in needs:
            unmet = self.unmet[need.step]
            if need in unmet:
                del unmet[need]
                if not unmet:
                    unblocked.append(need.step)
        return unblocked
