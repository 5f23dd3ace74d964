"""Which of a cluster's Services a change would hurt, by the rules of MetalLB's controller."""

from collections.abc import Iterable
from typing import NamedTuple

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Code, Source, Span
from gitops_gen.kube.resource import Resource, resources_in
from gitops_gen.metallb.ip_ranges import Address
from gitops_gen.metallb.model import Pool
from gitops_gen.metallb.services.model import POOL, Service, services_in
from gitops_gen.metallb.services.pools import Namespaces, Pools, namespaces_in
from gitops_gen.plan.base.state import key_of
from gitops_gen.plan.model import PlanEntry, plan_entry
from gitops_gen.plan.reachability.losses import Reachability
from gitops_gen.yamlio.read import parse_bytes
from gitops_gen.yamlio.tree import dig

NOT_SERVICES = Code("services-invalid", "error", "The file of `plan --services` is not a list of Services.")


class LiveServices(NamedTuple):
    services: list[Service]
    namespaces: Namespaces

    def hurt_by(self, reachability: Reachability, is_atomic: bool = False) -> list[PlanEntry]:
        before = Pools(reachability.old.network, self.namespaces)
        after = Pools(reachability.new.network, self.namespaces)
        entries = []
        for service in self.services:
            entry = _effect_on(service, before, after, reachability)
            if entry is None or (is_atomic and entry.change == "interrupted"):
                continue
            entries.append(entry)
        return entries


class _Move(NamedTuple):
    """The pools that hold one address before and after the change."""

    old: Pool
    new: Pool


def read_services(files: Iterable[tuple[str, bytes]]) -> LiveServices:
    """Parse the files of `plan --services`. The wrong file is an error, so that it cannot pass for no harm done."""
    resources: list[Resource] = []
    for name, content in files:
        documents = parse_bytes(content, name)
        found = list(resources_in(documents))
        if not any(item.kind == "Service" for item in found) and dig(documents, 0, "items") != []:
            hint = "write it with `kubectl get services,namespaces --all-namespaces --output yaml`"
            raise Refused(NOT_SERVICES.at(Span(Source(name, ""), 0, 0), name, "this file holds no Service", hint))
        resources += found
    return LiveServices(services_in(resources, "default"), namespaces_in(resources))


def _effect_on(service: Service, before: Pools, after: Pools, reachability: Reachability) -> PlanEntry | None:
    # An address outside the old pools is another controller's, or another cluster's.
    held = [address for address in service.held if before.containing(address)]
    requested_pool = service.annotation(POOL, after.version).text
    is_pool_removed = requested_pool in before.by_name and requested_pool not in after.by_name
    if requested_pool and is_pool_removed and (held or not service.held):
        effect = "loses {addresses} and gets no other" if held else "can get no address"
        sentence = "{service} asks for the pool {pool}, which is removed, so it " + effect
        return _entry("dangling", sentence, service, held, pool=requested_pool)

    return _effect_on_addresses(service, held, before, after, reachability)


def _effect_on_addresses(
    service: Service, held: list[Address], before: Pools, after: Pools, reachability: Reachability
) -> PlanEntry | None:
    moves = {}
    for address in held:
        old, new = before.containing(address), after.containing(address)
        if old and new:
            moves[address] = _Move(old, new)
    if gone := [address for address in held if address not in moves]:
        sentence = (
            "{service} may lose {addresses}" if reachability.pool_diff.maybe_lost else "{service} loses {addresses}"
        )
        if service.pin(after.version).is_set:
            sentence += ", which it asks for by number"
        return _entry("loses", sentence, service, gone)
    return _effect_of_moves(service, moves, after, reachability) if moves else None


def _effect_of_moves(
    service: Service, moves: dict[Address, _Move], after: Pools, reachability: Reachability
) -> PlanEntry | None:
    """The entry for a Service whose addresses are all still in some pool. None if it is not affected."""
    if sentence := _eviction(service, list(moves.values()), after):
        return _entry("loses", sentence, service, moves)
    labels = service.labels if isinstance(service.labels, dict) else {}
    unannounced = [
        address
        for address, (old, new) in moves.items()
        if reachability.cuts_off(key_of(old), key_of(new), address.family, labels)
    ]
    if unannounced:
        sentence = "{service} keeps {addresses}, but no path to it that is known to work"
        return _entry("unannounced", sentence, service, unannounced)
    if any(key_of(old) != key_of(new) for old, new in moves.values()):
        sentence = "{service} is without {addresses} while that changes pools"
        if not service.pin(after.version).is_set:
            sentence += ", and may get another"
        return _entry("interrupted", sentence, service, moves)
    return None


def _eviction(service: Service, moves: list[_Move], after: Pools) -> str:
    """The sentence for a Service that cannot keep its addresses. Empty if it can."""
    old, new = moves[0]
    if new is not moves[-1].new:
        return "{service} loses {addresses}: its two addresses end up in different pools"
    if service.annotation(POOL, after.version).text not in ("", new.name):
        return "{service} loses {addresses}: that leaves the pool which it asks for"
    is_admitted = after.admits(new, service)
    if is_admitted is False:
        return "{service} loses {addresses}: the pool's `serviceAllocation` no longer admits it"
    if is_admitted or _admission_rules(old) == _admission_rules(new):
        return ""
    if after.admits_namespace(new, service.namespace) is None:
        return "{service} may lose {addresses} to `namespaceSelectors`: its Namespace's labels are not known"
    return "{service} may lose {addresses} to `serviceSelectors`: its labels are not known"


def _admission_rules(pool: Pool) -> list[object]:
    fields = ("namespaces", "namespaceSelectors", "serviceSelectors")
    return [dig(pool.spec, "serviceAllocation", field) for field in fields]


def _entry(change: str, sentence: str, service: Service, addresses: Iterable[Address], **facts: str) -> PlanEntry:
    listed = [str(address) for address in addresses]
    return plan_entry("services", change, sentence, service=service.qualified_name, addresses=listed, **facts)
