"""What one cluster's change does. The gate and the plan both read it from here, so they cannot disagree."""

from typing import TYPE_CHECKING

from gitops_gen.plan.base.change import Change
from gitops_gen.plan.base.state import State
from gitops_gen.plan.base.transition import Transition
from gitops_gen.plan.diff.chart_values import disruptions
from gitops_gen.plan.diff.wiring import unsafe_changes
from gitops_gen.plan.hazards.apply_simulation import ApplySimulation

if TYPE_CHECKING:
    from gitops_gen.plan.diff.services import LiveServices


class NetworkAnalysis:
    """What a change does to MetalLB's addresses, paths and pods."""

    def __init__(self, change: Change, services: "LiveServices | None") -> None:
        self.change = change
        self.old: State = change.old
        self.new: State = change.new
        self.simulation = ApplySimulation(self.old, self.new, change.apply_model, change.is_atomic)
        self.pool_diff = self.simulation.pool_diff
        self.reachability = self.simulation.reachability
        self.disruptions = disruptions(self.reachability) if change.may_change_values else []
        self.hurt_services = services.hurt_by(self.reachability, change.is_atomic) if services else []


class Analysis(NetworkAnalysis):
    """Adds a site's unsafe wiring changes. Raises Refused if the committed output cannot be read."""

    def __init__(self, transition: Transition, services: "LiveServices | None") -> None:
        super().__init__(transition, services)
        self.transition = transition
        self.unsafe_wiring = list(unsafe_changes(transition))
