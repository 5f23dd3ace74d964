"""A change of one cluster's MetalLB, as the gate needs it: a site's, or that of a repository with no site."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from gitops_gen.diagnostics.model import Span
from gitops_gen.plan.base.state import Key, State
from gitops_gen.targets.apply_model import ApplyModel
from gitops_gen.targets.model import Advice


class Hints(NamedTuple):
    """The hints whose wording depends on whether the objects come from a site."""

    find_services: str
    reveal_variable: str
    list_nodes: str
    announce_from_control_plane: str
    provide_secret: str


SITE_HINTS = Hints(
    find_services="`gitops-gen plan --services FILE` names the Services that hold them",
    reveal_variable=(
        "name a file with its value in `flux.variablesFile`, and commit that first if the old entry needs it"
    ),
    list_nodes="if no such node exists, list the cluster's `nodes` in the site, which makes this check exact",
    announce_from_control_plane=(
        "set `metallb.announceFromControlPlane: true`; or, if no node has that label, list the site's `nodes`"
    ),
    provide_secret=(
        "list its file under `resources`, or first have something else create it and keep it from being pruned"
    ),
)


class Change(ABC):
    old: State
    new: State
    hints: Hints
    apply_model: ApplyModel
    advice: Advice  # for the engine that applies the change
    wait: str  # completes "after each commit, wait ..."
    reinstalls_renamed_chart = False
    is_atomic = False
    can_be_atomic = False

    @property
    @abstractmethod
    def may_change_values(self) -> bool:
        """Whether both sides have chart values that can be compared, and that may differ."""

    @abstractmethod
    def at(self, key: Key, *field: str) -> Span | None:
        """Where an object is declared, or would have been."""

    @abstractmethod
    def at_pools(self) -> Span | None:
        """Where to report a hazard that concerns no single object."""

    @abstractmethod
    def at_setting(self, component: str, setting: str) -> Span | None:
        """Where a release's `version`, `namespace`, `releaseName` or `backend` is set."""

    @abstractmethod
    def at_value(self, path: str) -> Span | None:
        """Where a value of MetalLB's chart is set."""

    def drained_peers(self) -> dict[str, Span]:
        """Where each peer has `drain: true`. Only a site has that setting."""
        return {}

    @abstractmethod
    def was_allowed(self, allow_key: str) -> bool:
        """Whether the base commit already had this `allow` entry, which then approved an earlier change."""
