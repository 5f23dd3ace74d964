"""The hazards of leaving live addresses without a path that is known to work."""

from collections.abc import Iterable, Sequence
from itertools import chain

from gitops_gen.diagnostics.model import Code, Diagnostic, Span
from gitops_gen.diagnostics.wording import listing
from gitops_gen.plan.hazards.approval import subject_for
from gitops_gen.plan.reachability.causes import Cause, describe_causes
from gitops_gen.plan.reachability.losses import Extent, PathLoss

PATHS_LOST = Code(
    "paths-lost",
    "hazard",
    "Live addresses keep no path that is known to work: their advertisements or peers go, all of their sessions change "
    "at once, or their routes get a community such as no-advertise.",
)
NODE_PATHS_LOST = Code(
    "node-paths-lost",
    "hazard",
    "A node that announced a pool keeps no path that is known to work. Without `nodes`, a selector that is not "
    "provably as wide as before counts as narrower.",
)
SERVICE_PATHS_LOST = Code(
    "service-paths-lost", "hazard", "`serviceSelectors` narrow, so Services that were announced no longer are."
)

_CODES = {Extent.EVERYTHING: PATHS_LOST, Extent.NODES: NODE_PATHS_LOST, Extent.SERVICES: SERVICE_PATHS_LOST}
_MAX_NAMES = 4


class LossGroup:
    """The losses that the same kind of edit causes. They make one hazard, however many pools and peers they touch."""

    def __init__(self, losses: Sequence[PathLoss]) -> None:
        self.losses = losses
        self.extent = max(loss.verdict.extent for loss in losses)
        self.causes: list[Cause] = sorted(set(chain.from_iterable(loss.causes for loss in losses)))
        self.pools = list(dict.fromkeys(loss.pool for loss in losses))

    @property
    def subject(self) -> str:
        replacements = sorted(set(chain.from_iterable(loss.verdict.replacements for loss in self.losses)))
        return subject_for(self.name, sorted(self.pools), self.causes, replacements)

    @property
    def name(self) -> str:
        """The pool name that starts the subject, or the word `pools` if a variable hides which are meant."""
        return min((loss.pool for loss in self.losses if loss.addresses), default="pools")

    @property
    def allow_key(self) -> str:
        return f"{_CODES[self.extent].name}/{self.subject}"

    @property
    def effect(self) -> str:
        worst = [loss for loss in self.losses if loss.verdict.extent == self.extent]
        pools = named("pool", (loss.pool for loss in worst))
        if self.extent == Extent.EVERYTHING:
            return f"no path that is known to work is left for {pools}"
        if self.extent == Extent.SERVICES:
            return f"some Services in {pools} may no longer be announced"
        nodes = list(chain.from_iterable(loss.verdict.nodes for loss in worst))
        if nodes:
            return f"no path that is known to work is left on {named('node', nodes)} for {pools}"
        return f"some nodes may be left with no path that is known to work for {pools}"

    def hazard(self, span: Span | None, hint: str, list_nodes_hint: str) -> Diagnostic:
        message = f"{self.effect}: {describe_causes(self.causes)}" if self.causes else self.effect
        has_unlisted_nodes = self.extent == Extent.NODES and not any(loss.verdict.nodes for loss in self.losses)
        if has_unlisted_nodes:
            hint += f"\n{list_nodes_hint}"
        return _CODES[self.extent].at(span, self.subject, message, hint)


def group_losses(losses: Iterable[PathLoss]) -> list[LossGroup]:
    groups: dict[frozenset[tuple[str, str]], list[PathLoss]] = {}
    for loss in losses:
        edits = frozenset((cause.object.kind, cause.field) for cause in loss.causes)
        groups.setdefault(edits, []).append(loss)
    return [LossGroup(group) for group in groups.values()]


def named(noun: str, names: Iterable[str]) -> str:
    """For example "pools `a` and `b`", with each name once."""
    unique = list(dict.fromkeys(names))
    if len(unique) != 1:
        noun += "s"
    return f"{noun} {listing(unique, most=_MAX_NAMES)}"
