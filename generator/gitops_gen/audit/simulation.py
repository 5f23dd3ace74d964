"""Play a cluster's first install, and find what stops it."""

from typing import NamedTuple, Protocol

from gitops_gen.audit import owner_errors
from gitops_gen.audit.argocd_install import ArgoInstall
from gitops_gen.audit.codes import BUILD_FAILED
from gitops_gen.audit.engines import POD_NETWORK_CHARTS
from gitops_gen.audit.flux_install import FluxInstall
from gitops_gen.audit.graph import Need, Prerequisite, Progress, Step, fail, require
from gitops_gen.audit.inventory import Inventory, namespace_ref
from gitops_gen.repository.model import APPLICATION, APPLICATION_SET, THIS_CLUSTER, Owner


class OwnerInstall(Protocol):
    """The steps of one owner."""

    owner: Owner
    steps: list[Step]
    started: Step
    applied: Step
    ready: Step

    def provide(self) -> None:
        """Tell the inventory what each step brings."""

    def require(self) -> None:
        """Give each step its needs."""


class RootCause(NamedTuple):
    """A need that nothing meets, or a cycle of needs of which each waits for the next."""

    needs: list[Need]
    is_cycle: bool
    blocked: list[Owner]  # the others that are never ready because of it


class Outcome(NamedTuple):
    never_ready: list[Owner]
    causes: list[RootCause]
    order: list[Step]  # the steps that happen
    met_by: dict[Prerequisite, Step]
    unproven: list[Prerequisite]  # met only if something that cannot be read meets them


def simulate(inventory: Inventory) -> Outcome:
    steps = _steps(inventory)
    conditions = list(dict.fromkeys(need.condition for step in steps for need in step.needs))
    progress = _play(steps, conditions)
    order, met_by = list(progress.reached), dict(progress.met)
    never_ready = [owner for owner, step in inventory.ready.items() if step not in progress.reached]
    causes = _causes(steps, conditions, progress, inventory)
    return Outcome(never_ready, causes, order, met_by, _unproven(met_by, bool(causes)))


def _play(steps: list[Step], conditions: list[Prerequisite]) -> Progress:
    progress = Progress(steps)
    # First where nothing else could help, so that the unseen gets no credit for what only takes longer.
    progress.trust_unseen([condition for condition in conditions if not condition.providers])
    progress.trust_unseen([condition for condition in conditions if condition.providers])
    return progress


def _unproven(met_by: dict[Prerequisite, Step], has_errors: bool) -> list[Prerequisite]:
    unproven = [condition for condition, step in met_by.items() if step not in condition.providers]
    # A provider that an error holds back says nothing about the order.
    return [condition for condition in unproven if not (has_errors and condition.providers)]


def _steps(inventory: Inventory) -> list[Step]:
    steps = _bootstrap_steps(inventory)
    installs: list[OwnerInstall] = []
    for owner in inventory.cluster.declared_owners:
        is_argocd = owner.kind in (APPLICATION, APPLICATION_SET)
        install: OwnerInstall = ArgoInstall(owner, inventory) if is_argocd else FluxInstall(owner, inventory)
        inventory.steps[owner] = install.steps
        inventory.applied[owner] = install.applied
        inventory.ready[owner] = install.ready
        install.provide()
        installs.append(install)
        steps += install.steps
    for install in installs:
        owner = install.owner
        # A hook that a first sync does not run has no provider, and holds nothing back.
        parents = inventory.providers.get((owner.location, owner.ref), steps[:1])
        require(install.started, "parent", Prerequisite(owner.ref, parents))
        if _is_suspended(owner):
            continue
        install.require()
        if owner.failure:
            fail(install.started, owner_errors.failed_build(owner, owner.failure, inventory.files))
    return steps


def _is_suspended(owner: Owner) -> bool:
    """Someone has stopped it on purpose, and may know that it is broken. It counts as working."""
    return owner.spec.get("suspend") is True


def _bootstrap_steps(inventory: Inventory) -> list[Step]:
    bootstrap = inventory.cluster.bootstrap
    step = inventory.applied[bootstrap] = inventory.ready[bootstrap] = Step(bootstrap)
    for applied in bootstrap.objects:
        inventory.add_object(applied, step)
        inventory.add(namespace_ref(applied.namespace), step)
    for release in bootstrap.releases:
        inventory.add_release(release, step, step)
        inventory.add(namespace_ref(release.namespace), step)
    for owner, release in inventory.cluster.releases():
        if release.chart in POD_NETWORK_CHARTS and owner.destination == THIS_CLUSTER:
            inventory.add_release(release, step, step)
    return [step]


def _causes(
    steps: list[Step], conditions: list[Prerequisite], progress: Progress, inventory: Inventory
) -> list[RootCause]:
    """Takes each cause as fixed once it is found, so that nothing that only follows from it is reported."""
    met = set(progress.met)
    causes = []
    for needs in _needs_that_nothing_meets(conditions):
        causes.append(_cause(needs, False, met, inventory))
        progress.waive(needs)
    for step in steps:
        while step not in progress.reached:
            cycle = _cycle_from(step, progress)
            # Only something unseen could have helped, and that waits too: so the object is simply missing.
            missing = next((need.condition for need in cycle if not need.condition.providers), None)
            causes.append(_cause(missing.needs if missing else cycle, missing is None, met, inventory))
            progress.waive(missing.needs if missing else _same_mistake(cycle[0], progress, inventory))
    return causes


def _needs_that_nothing_meets(conditions: list[Prerequisite]) -> list[list[Need]]:
    """By cause."""
    by_cause: dict[object, list[Need]] = {}
    for condition in conditions:
        if not condition.providers and not condition.unseen_providers:
            by_cause.setdefault(_cause_of(condition), []).extend(condition.needs)
    return list(by_cause.values())


def _cause_of(condition: Prerequisite) -> object:
    """The CRDs of one API group are missing for one reason, and one shared file can fail many builds."""
    need, error = condition.needs[0], condition.error
    if need.reason == "crd":
        return need.owner.destination, condition.subject.name
    if error and error.code == BUILD_FAILED.name and need.owner.failure:
        return error.subject, need.owner.failure.message
    return condition


def _same_mistake(need: Need, progress: Progress, inventory: Inventory) -> list[Need]:
    """An owner often has several kinds of resource that wait for one release."""
    providers = {step.owner for step in need.condition.providers}
    same = [need]
    for step in inventory.steps[need.owner]:
        for other in progress.unmet[step]:
            if other.reason == need.reason and providers == {provider.owner for provider in other.condition.providers}:
                same.append(other)
    return same


def _cycle_from(step: Step, progress: Progress) -> list[Need]:
    """Every step that has not happened waits for another such step, so following them ends in a cycle."""
    path: dict[Step, Need] = {}
    while step not in path:
        need = path[step] = next(iter(progress.unmet[step]))
        step = (need.condition.providers or need.condition.unseen_providers)[0]
    cycle = list(path.values())[list(path).index(step) :]
    start = cycle.index(weakest_link(cycle))
    return cycle[start:] + cycle[:start]


def weakest_link(cycle: list[Need]) -> Need:
    """The need that is the likeliest mistake. The choice does not depend on where the cycle was entered."""
    reasons = ["crd", "namespace", "source", "project", "dependsOn", "wait", "parent", "sequence"]
    return min(cycle, key=lambda need: (reasons.index(need.reason), need.owner.ref))


def _cause(needs: list[Need], is_cycle: bool, met: set[Prerequisite], inventory: Inventory) -> RootCause:
    stopped = _all_behind([need.step for need in needs], met)
    blocked = [step.owner for step in stopped if step is inventory.ready[step.owner]]
    return RootCause(needs, is_cycle, [owner for owner in blocked if owner is not needs[0].owner])


def _all_behind(steps: list[Step], met: set[Prerequisite]) -> list[Step]:
    """These steps, and every step that waits for one of them."""
    found = list(dict.fromkeys(steps))
    seen = set(found)
    for step in found:  # it grows
        waiting = [need.step for condition in step.meets if condition not in met for need in condition.needs]
        for dependent in waiting:
            if dependent not in seen:
                seen.add(dependent)
                found.append(dependent)
    return found
