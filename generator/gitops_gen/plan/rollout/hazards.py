"""Report the webhook's denials, the lost paths and the interrupted sessions, each with the way to avoid it."""

from collections.abc import Iterator, Sequence

from gitops_gen.diagnostics.model import Diagnostic, Span
from gitops_gen.diagnostics.wording import count, listing
from gitops_gen.metallb.atomic import SET_ATOMIC
from gitops_gen.plan.base.change import Change
from gitops_gen.plan.base.state import BGP, PEER, POOL
from gitops_gen.plan.hazards.apply_simulation import GRACEFUL, IMMUTABLE, REFUSED, ApplySimulation, Denial
from gitops_gen.plan.hazards.approval import subject_for, subject_for_object
from gitops_gen.plan.hazards.path_loss import LossGroup, group_losses
from gitops_gen.plan.reachability.causes import REMOVED
from gitops_gen.plan.reachability.sessions import SESSION_FIELDS
from gitops_gen.plan.rollout.describe import describe_rollout, steps_as_data
from gitops_gen.plan.rollout.search import find_steps


def hazards_with_rollout(
    change: Change, simulation: ApplySimulation, denials: Sequence[Denial]
) -> Iterator[Diagnostic]:
    """Yield the hazards of denials, lost paths and session resets. One rollout avoids them all."""
    until = change.wait
    simulation = _atomic_if_it_helps(change, simulation, denials)
    steps = find_steps(simulation)
    rollout = describe_rollout(simulation, steps, until) if steps else ""
    step_records = steps_as_data(simulation, steps)
    losses = group_losses(simulation.reachability.losses)

    for group in _group_by_code_and_kind(denials):
        # An edit that is denied, and that also cuts paths, is still one hazard.
        same_cause, losses = _split_by_cause(losses, group)
        hint = _denial_hint(group[0], simulation.is_atomic, until)
        if rollout:
            hint += f"\nto keep a working path, also {rollout}"
            rollout = f"make the commits that are listed for {group[0].key}"
        yield _denial_hazard(change, group, same_cause, hint)._replace(steps=step_records)

    for loss in losses:
        hazard = loss.hazard(_span_of(change, loss), rollout or _hint_without_rollout(loss), change.hints.list_nodes)
        if drained := _drained_by_change(change, loss):
            yield _with_drain_as_cause(hazard, loss, drained)
        else:
            yield hazard._replace(steps=step_records)

    # A session does not reset for an edit that is denied.
    interruption = simulation.session_interruption
    if interruption and interruption.fields_by_peer.keys() - {denial.key for denial in denials}:
        yield interruption.hazard(change, rollout)._replace(steps=step_records)


def _drained_by_change(change: Change, loss: LossGroup) -> dict[str, Span]:
    """The peers whose `drain: true` takes them out of the advertisements that the loss is traced to."""
    drained = change.drained_peers()
    newly_drained = {}
    for cause in loss.causes:
        if cause.object.kind != BGP or cause.field not in (REMOVED, "peers"):
            return {}
        # An advertisement that lists no peers is sent to all of them.
        recipients = change.old.objects[cause.object].listed("peers") or list(drained)
        for name, span in drained.items():
            if name in recipients:
                newly_drained[name] = span
    return newly_drained


def _with_drain_as_cause(hazard: Diagnostic, loss: LossGroup, drained: dict[str, Span]) -> Diagnostic:
    message = f"{loss.effect}: `drain` is set on {listing(drained)}"
    hint = "keep another router in service. If one is coming back, commit that first, and wait until it has its routes"
    return hazard._replace(span=drained[min(drained)], message=message, hint=hint)


def _atomic_if_it_helps(change: Change, simulation: ApplySimulation, denials: Sequence[Denial]) -> ApplySimulation:
    """Simulate `atomic` if the webhook denies an object, unless an upgrade causes that: it restarts the speakers."""
    is_denied = any(denial.code is REFUSED for denial in denials)
    if is_denied and change.can_be_atomic and not simulation.denied_after_upgrade:
        return ApplySimulation(simulation.old, simulation.new, simulation.model, is_atomic=True)
    return simulation


def _split_by_cause(losses: Sequence[LossGroup], denials: Sequence[Denial]) -> tuple[list[LossGroup], list[LossGroup]]:
    """The losses that one of the denied objects causes, and the others."""
    denied = {denial.key for denial in denials}
    caused: list[LossGroup] = []
    others: list[LossGroup] = []
    for loss in losses:
        if any(cause.object in denied for cause in loss.causes):
            caused.append(loss)
        else:
            others.append(loss)
    return caused, others


def _span_of(change: Change, loss: LossGroup) -> Span | None:
    if not loss.causes:
        return change.at_pools()
    return change.at(loss.causes[0].object, loss.causes[0].field)


def _group_by_code_and_kind(denials: Sequence[Denial]) -> list[list[Denial]]:
    groups: dict[tuple[str, str], list[Denial]] = {}
    for denial in denials:
        groups.setdefault((denial.code.name, denial.key.kind), []).append(denial)
    return list(groups.values())


def _denial_hint(denial: Denial, with_atomic: bool, until: str) -> str:
    if denial.code is IMMUTABLE:
        return denial.remedy or f"remove the field, wait {until}, and set it in a second commit"
    if with_atomic:
        return f"{SET_ATOMIC}; or {denial.remedy}" if denial.remedy else SET_ATOMIC
    two_commits = (
        "make two commits: first, with the version and the backend as they were, fix or remove the old objects that "
        f"are in the way; then the rest\nin between, wait {until}; commits that arrive together count as one"
    )
    if denial.key.kind == POOL:
        two_commits += "\nuntil the second is live, Services lose the addresses that change pools, and may get others"
    return f"{denial.remedy}; or {two_commits}" if denial.remedy else two_commits


def _denial_hazard(change: Change, denials: Sequence[Denial], losses: Sequence[LossGroup], hint: str) -> Diagnostic:
    first = denials[0]
    message = first.message
    if len(denials) > 1:
        message += f" (and likewise for {count(len(denials) - 1, 'more object')})"
    for loss in losses:
        message += f"; also, {loss.effect}"

    name = first.key.name if first.code is IMMUTABLE else f"{first.key.kind}/{first.key.name}"
    approved = []
    for denial in denials:
        item = change.new.objects.get(denial.key)
        approved.append((denial.key, item.spec_and_labels if item else None))
    if losses:
        subject = subject_for(name, approved, [loss.subject for loss in losses])
    else:
        subject = subject_for_object(change, first.code, name, approved)
    span = change.at(first.key, GRACEFUL) if first.code is IMMUTABLE else change.at(first.key)
    return first.code.at(span, subject, message, hint)


def _hint_without_rollout(loss: LossGroup) -> str:
    """The hint for a loss that no order of commits avoids."""
    if any(cause.object.kind == PEER and cause.field in SESSION_FIELDS for cause in loss.causes):
        return (
            "check the new settings against the router's. No other session carries the traffic meanwhile, so first add "
            "a second router, or make this change in a maintenance window"
        )
    return "keep it as it was; or first add another path, and wait until that carries traffic"
