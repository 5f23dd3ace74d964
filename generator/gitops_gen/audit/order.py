"""Report an install order that works only through retries, or only if something unreadable provides an object."""

from collections.abc import Iterator

from gitops_gen.audit import codes, owner_errors
from gitops_gen.audit.engines import ARGOCD
from gitops_gen.audit.explain import describe_need, holder_of
from gitops_gen.audit.graph import Need, Step
from gitops_gen.audit.inventory import Inventory
from gitops_gen.audit.simulation import Outcome
from gitops_gen.diagnostics.model import Diagnostic
from gitops_gen.diagnostics.wording import count, listing
from gitops_gen.metallb.durations import parse_duration
from gitops_gen.repository.model import APPLICATION, KUSTOMIZATION, Owner, list_at, map_at

_ORDERING = ("sequence", "parent", "dependsOn", "wait")
_MOST_LINES = 5
# A sync that gives up sooner than this loses the race against another Application's first sync as often as not.
_SHORTEST_SAFE_RETRYING = 30  # seconds


def check_order(outcome: Outcome, inventory: Inventory) -> Iterator[Diagnostic]:
    precedence = _Precedence(outcome)
    retried: dict[tuple[Owner, Owner], Need] = {}
    for step in outcome.order:
        for need in step.needs:
            provider = outcome.met_by[need.prerequisite]
            if _is_unordered(need, provider, precedence):
                retried.setdefault((need.owner, provider.owner), need)
    giving_up = {}
    for (owner, provider_owner), need in retried.items():
        if _gives_up_early(owner):
            giving_up[owner] = _runs_out_of_retries(need, provider_owner)
    yield from giving_up.values()
    slow = {(owner, provider): need for (owner, provider), need in retried.items() if owner not in giving_up}
    if slow:
        yield _retry_note(slow, precedence, inventory)
    yield from _unproven_note(outcome, inventory)


class _Precedence:
    """For each step, the steps that the engine is sure to finish before it, as the bits of a number."""

    def __init__(self, outcome: Outcome) -> None:
        self.bit = {step: index for index, step in enumerate(outcome.order)}
        self.before: dict[Step, int] = {}
        for step in outcome.order:
            bits = 1 << self.bit[step]
            for need in step.needs:
                provider = outcome.met_by[need.prerequisite]
                if need.reason in _ORDERING:
                    bits |= self.before[provider]
            self.before[step] = bits

    def is_before(self, first: Step, second: Step) -> bool:
        return first in self.bit and second in self.bit and bool(self.before[second] >> self.bit[first] & 1)


def _is_unordered(need: Need, provider: Step, precedence: _Precedence) -> bool:
    providers = need.prerequisite.providers
    if need.reason not in ("crd", "namespace") or provider not in providers:
        return False
    return not any(precedence.is_before(step, need.step) for step in providers)


def _gives_up_early(owner: Owner) -> bool:
    policy = map_at(owner.spec, "syncPolicy")
    if owner.kind != APPLICATION or not isinstance(policy.get("automated"), dict):
        return False  # Flux retries for ever, and whoever syncs by hand tries again
    return _seconds_of_retrying(policy) < _SHORTEST_SAFE_RETRYING


def _seconds_of_retrying(policy: dict[str, object]) -> float:
    if not isinstance(policy.get("retry"), dict):
        limit, backoff = ARGOCD.default_retries, {}
    else:
        limit, backoff = map_at(policy, "retry").get("limit", 0), map_at(policy, "retry", "backoff")
    if not isinstance(limit, int) or not 0 <= limit <= 1000:
        return float("inf")
    pause = _seconds(backoff.get("duration"), ARGOCD.first_pause_seconds)
    longest = _seconds(backoff.get("maxDuration"), ARGOCD.longest_pause_seconds)
    factor = backoff["factor"] if isinstance(backoff.get("factor"), int) else 2
    total = 0.0
    for _ in range(limit):
        total += min(pause, longest)
        pause *= factor
    return total


def _seconds(duration: object, default: float) -> float:
    """Parse a backoff duration. Argo CD takes a bare number as seconds."""
    if str(duration).isdecimal():
        return float(str(duration))
    nanoseconds = parse_duration(duration) if isinstance(duration, str) else None
    return default if nanoseconds is None else nanoseconds / 1e9


def _runs_out_of_retries(need: Need, provider: Owner) -> Diagnostic:
    seconds = _seconds_of_retrying(map_at(need.owner.spec, "syncPolicy"))
    patience = f"gives up after {seconds:.0f} seconds" if seconds else "is never retried"
    message = f"{need.owner.ref} needs {describe_need(need)} from {provider.ref}"
    message += f". Nothing orders them, and its sync {patience}"
    hint = "raise `syncPolicy.retry.limit`; -1 retries without end"
    span = need.owner.at("spec", "syncPolicy", "retry")
    return codes.RETRIES_RUN_OUT.at(span, owner_errors.subject_of(need.owner), message, hint)


def _retry_note(retried: dict[tuple[Owner, Owner], Need], precedence: _Precedence, inventory: Inventory) -> Diagnostic:
    consumers: dict[Owner, list[Owner]] = {}
    for owner, provider in retried:
        consumers.setdefault(provider, []).append(owner)
    ranked = sorted(consumers, key=lambda provider: -len(consumers[provider]))
    lines = [_retry_line(provider, consumers[provider], precedence, inventory) for provider in ranked[:_MOST_LINES]]
    if len(ranked) > _MOST_LINES:
        lines.append(f"and {len(ranked) - _MOST_LINES} more")
    owners = {owner for owner, _ in retried}
    kinds = {owner.kind for owner in owners}
    noun = kinds.pop() if len(kinds) == 1 else "owner"
    root = inventory.cluster.root
    message = f"in {root}, {count(len(owners), noun)} may fail at first, until a CRD or a Namespace is there"
    most_needed = ranked[0]
    first_need = retried[consumers[most_needed][0], most_needed]
    return codes.ORDER_BY_RETRY.at(first_need.span, root, message, "\n".join(lines))


def _retry_line(provider: Owner, owners: list[Owner], precedence: _Precedence, inventory: Inventory) -> str:
    names = listing([owner.ref.name for owner in owners], most=3)
    if owners[0].kind == APPLICATION:
        return f"{names}: raise `retry.limit` if {provider.ref} may take over two minutes"
    holder = holder_of(provider)
    holder_waits = any(precedence.is_before(inventory.applied[owner], inventory.ready[holder]) for owner in owners)
    if holder.kind != KUSTOMIZATION or holder_waits:
        return f"{names}: only retrying orders this after {provider.ref}, as no `dependsOn` can"
    line = f"{names}: add `dependsOn: [{_dependency_entry(holder, owners)}]`"
    if holder is not provider and not _waits(holder):
        line += f", and `wait: true` to `{holder.ref.name}`"
    return line


def _dependency_entry(dependency: Owner, owners: list[Owner]) -> str:
    if all(owner.ref.namespace == dependency.ref.namespace for owner in owners):
        return f"{{name: {dependency.ref.name}}}"
    return f"{{name: {dependency.ref.name}, namespace: {dependency.ref.namespace}}}"


def _waits(owner: Owner) -> bool:
    return owner.spec.get("wait") is True or bool(list_at(owner.spec, "healthChecks"))


def _unproven_note(outcome: Outcome, inventory: Inventory) -> Iterator[Diagnostic]:
    lines = []
    for prerequisite in outcome.unproven:
        step = outcome.met_by[prerequisite]
        if part := inventory.unread_by_step.get((prerequisite, step)):
            need = prerequisite.needs[0]
            lines.append(f"{need.owner.ref} needs {describe_need(need)}: perhaps from {part.name}")
    if lines:
        root = inventory.cluster.root
        message = f"{root} converges only if what cannot be read brings {count(len(lines), 'missing object')}"
        yield codes.ORDER_UNPROVEN.at(outcome.unproven[0].needs[0].span, root, message, "\n".join(lines[:_MOST_LINES]))
