"""Simulate a cluster's first install, and find what stops it."""

from itertools import chain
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
    blocked: list[Owner]  # the other owners that are never ready because of it


class Outcome(NamedTuple):
    never_ready: list[Owner]
    causes: list[RootCause]
    order: list[Step]  # the steps that happen
    met_by: dict[Prerequisite, Step]
    unproven: list[Prerequisite]  # met only if something that cannot be read meets them


def simulate(inventory: Inventory) -> Outcome:
    steps = _steps(inventory)
    needs = chain.from_iterable(step.needs for step in steps)
    prerequisites = list(dict.fromkeys(need.prerequisite for need in needs))
    progress = _run_steps(steps, prerequisites)
    order, met_by = list(progress.reached), dict(progress.met)
    never_ready = [owner for owner, step in inventory.ready.items() if step not in progress.reached]
    causes = _causes(steps, prerequisites, progress, inventory)
    return Outcome(never_ready, causes, order, met_by, _unproven(met_by, bool(causes)))


def _run_steps(steps: list[Step], prerequisites: list[Prerequisite]) -> Progress:
    progress = Progress(steps)
    # Trust unseen providers first where there is no known one, so that a known one that is only slower still counts.
    progress.trust_unseen([prerequisite for prerequisite in prerequisites if not prerequisite.providers])
    progress.trust_unseen([prerequisite for prerequisite in prerequisites if prerequisite.providers])
    return progress


def _unproven(met_by: dict[Prerequisite, Step], has_errors: bool) -> list[Prerequisite]:
    unproven = [prerequisite for prerequisite, step in met_by.items() if step not in prerequisite.providers]
    # A provider that an error holds back says nothing about the order.
    return [prerequisite for prerequisite in unproven if not (has_errors and prerequisite.providers)]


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
    """A suspended owner counts as working: someone has stopped it on purpose, and may know that it is broken."""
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
    steps: list[Step], prerequisites: list[Prerequisite], progress: Progress, inventory: Inventory
) -> list[RootCause]:
    """Find the root causes. Each is treated as fixed once found, so that its consequences are not reported."""
    met = set(progress.met)
    causes = []
    for needs in _needs_that_nothing_meets(prerequisites):
        causes.append(_cause(needs, False, met, inventory))
        progress.waive(needs)
    for step in steps:
        while step not in progress.reached:
            cycle = _cycle_from(step, progress)
            missing = next((need.prerequisite for need in cycle if not need.prerequisite.providers), None)
            if missing:
                # Its only possible providers are unseen, and they are blocked too. Report it as missing.
                causes.append(_cause(missing.needs, False, met, inventory))
                progress.waive(missing.needs)
            else:
                causes.append(_cause(cycle, True, met, inventory))
                progress.waive(_same_mistake(cycle[0], progress, inventory))
    return causes


def _needs_that_nothing_meets(prerequisites: list[Prerequisite]) -> list[list[Need]]:
    """The needs that have no provider at all, grouped by their cause."""
    by_cause: dict[object, list[Need]] = {}
    for prerequisite in prerequisites:
        if not prerequisite.providers and not prerequisite.unseen_providers:
            by_cause.setdefault(_cause_of(prerequisite), []).extend(prerequisite.needs)
    return list(by_cause.values())


def _cause_of(prerequisite: Prerequisite) -> object:
    """A key for grouping. The CRDs of one API group are missing for one reason, and one file can fail many builds."""
    need, error = prerequisite.needs[0], prerequisite.error
    if need.reason == "crd":
        return need.owner.destination, prerequisite.subject.name
    if error and error.code == BUILD_FAILED.name and need.owner.failure:
        return error.subject, need.owner.failure.message
    return prerequisite


def _same_mistake(need: Need, progress: Progress, inventory: Inventory) -> list[Need]:
    """`need`, and its owner's other unmet needs with the same reason and providers, such as one release's CRDs."""
    providers = {step.owner for step in need.prerequisite.providers}
    same = [need]
    for step in inventory.steps[need.owner]:
        for other in progress.unmet[step]:
            if other.reason == need.reason and providers == {
                provider.owner for provider in other.prerequisite.providers
            }:
                same.append(other)
    return same


def _cycle_from(step: Step, progress: Progress) -> list[Need]:
    """Follow unmet needs from a blocked step. Each leads to another blocked step, so they end in a cycle."""
    path: dict[Step, Need] = {}
    while step not in path:
        need = path[step] = next(iter(progress.unmet[step]))
        step = (need.prerequisite.providers or need.prerequisite.unseen_providers)[0]
    cycle = list(path.values())[list(path).index(step) :]
    start = cycle.index(_weakest_link(cycle))
    return cycle[start:] + cycle[:start]


def _weakest_link(cycle: list[Need]) -> Need:
    """The need that is the likeliest mistake. The choice does not depend on where the cycle was entered."""
    reasons = ["crd", "namespace", "source", "project", "dependsOn", "wait", "parent", "sequence"]
    return min(cycle, key=lambda need: (reasons.index(need.reason), need.owner.ref))


def _cause(needs: list[Need], is_cycle: bool, met: set[Prerequisite], inventory: Inventory) -> RootCause:
    stopped = _with_dependents([need.step for need in needs], met)
    blocked = [step.owner for step in stopped if step is inventory.ready[step.owner]]
    return RootCause(needs, is_cycle, [owner for owner in blocked if owner is not needs[0].owner])


def _with_dependents(steps: list[Step], met: set[Prerequisite]) -> list[Step]:
    """These steps, and every step that waits for one of them."""
    found = list(dict.fromkeys(steps))
    seen = set(found)
    for step in found:  # the list grows during the loop
        for prerequisite in step.meets:
            if prerequisite in met:
                continue
            for need in prerequisite.needs:
                if need.step not in seen:
                    seen.add(need.step)
                    found.append(need.step)
    return found
