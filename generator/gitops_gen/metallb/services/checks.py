"""Every check of a cluster's Services against its MetalLB configuration."""

from collections import Counter
from collections.abc import Iterator, Sequence

from gitops_gen.diagnostics.model import Code, Diagnostic
from gitops_gen.diagnostics.wording import closest, count
from gitops_gen.metallb.ip_ranges import Address
from gitops_gen.metallb.model import Pool, title
from gitops_gen.metallb.network import Network
from gitops_gen.metallb.services.allocator import Allocator, Assignment
from gitops_gen.metallb.services.announcements import NOT_SELECTED, check_announcements
from gitops_gen.metallb.services.model import ADDRESSES, POOL, SHARING_KEY, Service, prefixes_of
from gitops_gen.metallb.services.pending import PENDING_CODES, explain
from gitops_gen.metallb.services.pools import Pools, addresses_of, namespaces_in
from gitops_gen.versions import Version

ANNOTATION_IGNORED = Code(
    "service-annotation-ignored",
    "hazard",
    "MetalLB does not read a Service's annotation: it is misspelt, or has the prefix `metallb.io` before 0.14.9.",
)
CAN_BE_TAKEN = Code(
    "service-address-can-be-taken",
    "note",
    "A Service that pins no address could get a pinned one first, as on a rebuilt cluster.",
)
# The hazards whose subject is a Service.
SERVICE_CODES = frozenset(code.name for code in (*PENDING_CODES, NOT_SELECTED, ANNOTATION_IGNORED))


def check_services(network: Network, services: Sequence[Service]) -> list[Diagnostic]:
    """Check `services`, which must be those of MetalLB's load balancer class. With no pools, nothing is reported."""
    if not services or not network.pools:
        return []
    pools = Pools(network, namespaces_in(network.configuration.resources))
    allocator = Allocator(pools, services)
    certain = [assignment for assignment in allocator.assignments if _is_pool_certain(assignment, allocator)]
    return [
        *_unmet_requests(allocator, services),
        *check_announcements(network, certain),
        *_addresses_at_risk(allocator, services),
    ]


def _unmet_requests(allocator: Allocator, services: Sequence[Service]) -> list[Diagnostic]:
    ignored: list[Diagnostic] = []
    for service in services:
        ignored += _ignored_annotations(service, allocator.version)
    # An ignored annotation may be the only reason why a Service is pending, so its refusal is not also reported.
    explained = {diagnostic.subject for diagnostic in ignored}
    refusals = [refusal for refusal in allocator.refusals if refusal.service.qualified_name not in explained]
    return ignored + [explain(refusal, allocator.pools) for refusal in refusals]


def _is_pool_certain(assignment: Assignment, allocator: Allocator) -> bool:
    """Whether the Service would get the same pool in whichever order the Services arrive."""
    service = assignment.service
    return bool(service.held or service.pin(allocator.version).is_set) or len(allocator.choices_of(service)) == 1


def _ignored_annotations(service: Service, version: Version) -> Iterator[Diagnostic]:
    prefixes = prefixes_of(version)
    for key, setting in service.annotations.items():
        meant = closest(key.rpartition("/")[2], (ADDRESSES, POOL, SHARING_KEY))
        if meant is None or not setting.is_set:
            continue
        # An ignored annotation does no harm if the Service also has the setting in a form that MetalLB reads.
        effective = service.pin(version) if meant == ADDRESSES else service.annotation(meant, version)
        valid_keys = [f"{prefix}/{meant}" for prefix in prefixes]
        if not effective.is_set and key not in valid_keys:
            prefix = next((prefix for prefix in prefixes if key.startswith(prefix)), prefixes[0])
            message = f"MetalLB {version} does not read the annotation `{key}` of {service}"
            span = service.at(setting, key=True)
            yield ANNOTATION_IGNORED.at(span, service.qualified_name, message, f"write `{prefix}/{meant}`")


def _addresses_at_risk(allocator: Allocator, services: Sequence[Service]) -> Iterator[Diagnostic]:
    """Report pinned addresses that another Service could get first, with one note for each pool and family."""
    version = allocator.version
    pinned = _pinned_and_not_yet_held(allocator)
    if not pinned:
        return
    first_competitor: dict[tuple[str, int], Service] = {}
    competitors: Counter[tuple[str, int]] = Counter()
    for service in services:
        if not service.pin(version).is_set and not service.held:
            for key in _pools_and_families(allocator, service):
                first_competitor.setdefault(key, service)
                competitors[key] += 1
    for (name, family), number in competitors.items():
        pool = allocator.pools.by_name[name]
        if at_risk := _within_reach(pool, family, number, pinned):
            yield _can_be_taken(pool, at_risk, pinned[at_risk[0]], first_competitor[name, family], version)


def _pinned_and_not_yet_held(allocator: Allocator) -> dict[Address, Service]:
    pinned: dict[Address, Service] = {}
    for service, _, addresses in allocator.assignments:
        if service.pin(allocator.version).is_set and not service.held:
            pinned.update(dict.fromkeys(addresses, service))
    return pinned


def _pools_and_families(allocator: Allocator, service: Service) -> Iterator[tuple[str, int]]:
    for pool in allocator.choices_of(service):
        for family in allocator.families_of(service):
            yield pool.name, family


def _within_reach(pool: Pool, family: int, competitors: int, pinned: dict[Address, Service]) -> list[Address]:
    """The pinned addresses that this many competing Services could get.

    MetalLB assigns the lowest free address, so the search ends once it has passed one unpinned address per competitor.
    """
    at_risk = []
    for address in addresses_of(pool, family):
        if address in pinned:
            at_risk.append(address)
            continue
        competitors -= 1
        if competitors == 0:
            break
    return at_risk


def _can_be_taken(
    pool: Pool, at_risk: list[Address], owner: Service, competitor: Service, version: Version
) -> Diagnostic:
    message = f"{competitor} pins no address, and could take {at_risk[0]} before {owner} does"
    if len(at_risk) > 1:
        message += f" (and likewise {count(len(at_risk) - 1, 'more address', 'more addresses')} of {title(pool)})"
    hint = "keep pinned addresses in a pool with `autoAssign: false`, or pin that Service too"
    return CAN_BE_TAKEN.at(owner.at(owner.pin(version)), pool.name, message, hint)
