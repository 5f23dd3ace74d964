"""Split a change into commits that each keep a working path. Each is checked as `render` will check it."""

from collections.abc import Callable
from typing import NamedTuple

from gitops_gen.diagnostics.model import has_errors
from gitops_gen.metallb.rules import check_network
from gitops_gen.plan.base.state import Key, State
from gitops_gen.plan.hazards.address_loss import address_hazards
from gitops_gen.plan.hazards.apply_simulation import ApplySimulation
from gitops_gen.plan.rollout.keep_paths import states_that_keep_paths

_MOST_COMMITS = 6
_Test = Callable[[ApplySimulation], bool]


class RolloutStep(NamedTuple):
    before: State
    after: State
    allow: list[str]  # the `allow` keys that the step needs, besides those of the finished change


def find_steps(simulation: ApplySimulation) -> list[RolloutStep]:
    """The commits that reach the new state and keep a path throughout. Empty if none are needed, or none are found."""
    if not (simulation.reachability.losses or simulation.session_interruption):
        return []
    steps = _search(simulation, _causes_no_outage)
    if steps is None and simulation.reachability.losses:
        # Some changes must reset every session, such as a new `myASN` on FRR. That is still safer than unproven paths.
        steps = _search(simulation, _keeps_paths)
    return steps or []


def _search(simulation: ApplySimulation, passes: _Test) -> list[RolloutStep] | None:
    goal = simulation.new
    already_allowed = {item.allow_key for item in check_network(goal.network)}
    visited = [_snapshot(simulation.old)]
    steps: list[RolloutStep] = []
    for _ in range(_MOST_COMMITS):
        if passes(simulation):
            return [*steps, RolloutStep(simulation.old, goal, _allow_keys(simulation))]
        step = _next_step(simulation, passes, visited, already_allowed)
        if step is None:
            return None
        steps.append(step)
        visited.append(_snapshot(step.after))
        simulation = ApplySimulation(step.after, goal, simulation.model, simulation.is_atomic)
    return None


def _next_step(
    simulation: ApplySimulation, passes: _Test, visited: list[dict[Key, object]], already_allowed: set[str]
) -> RolloutStep | None:
    for state in states_that_keep_paths(simulation):
        diagnostics = check_network(state.network)
        if has_errors(diagnostics) or _snapshot(state) in visited:
            continue
        step = ApplySimulation(simulation.old, state, simulation.model, simulation.is_atomic)
        if passes(step):
            hazards = [item.allow_key for item in diagnostics if item.severity == "hazard"]
            allow = _allow_keys(step) + [key for key in hazards if key not in already_allowed]
            return RolloutStep(simulation.old, state, list(dict.fromkeys(allow)))
    return None


def _keeps_paths(simulation: ApplySimulation) -> bool:
    return not simulation.denials() and not simulation.reachability.losses


def _causes_no_outage(simulation: ApplySimulation) -> bool:
    return _keeps_paths(simulation) and not simulation.session_interruption


def _allow_keys(simulation: ApplySimulation) -> list[str]:
    keys = [hazard.allow_key for hazard in address_hazards(simulation)]
    if simulation.session_interruption:
        keys.append(simulation.session_interruption.allow_key)
    return keys


def _snapshot(state: State) -> dict[Key, object]:
    return {key: item.spec_and_labels for key, item in state.objects.items()}
