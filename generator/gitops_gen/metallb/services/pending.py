"""Say why a Service would stay pending, and what to change."""

from collections.abc import Callable

from gitops_gen.diagnostics.model import Code, Diagnostic, Label
from gitops_gen.diagnostics.wording import listing
from gitops_gen.metallb.model import at, title
from gitops_gen.metallb.services.allocator import Reason, Refusal
from gitops_gen.metallb.services.model import ADDRESSES, POOL, SHARING_KEY, prefixes_of
from gitops_gen.metallb.services.pools import Pools

PINNED_TWICE = Code(
    "service-pinned-twice",
    "hazard",
    "A Service has both `spec.loadBalancerIP` and the `loadBalancerIPs` annotation. MetalLB rejects that, even if they "
    "agree.",
)
INVALID_ADDRESS = Code(
    "service-address-invalid",
    "hazard",
    "A Service pins something that is not an address, or addresses that do not match its IP families.",
)
OUTSIDE_POOLS = Code(
    "service-address-outside-pools",
    "hazard",
    "A Service pins an address that is in no pool, or not in the pool that it asks for, or two in different pools.",
)
UNKNOWN_POOL = Code("service-pool-unknown", "hazard", "A Service asks for a pool that does not exist.")
NOT_ADMITTED = Code(
    "service-not-admitted", "hazard", "A Service asks for a pool or an address that `serviceAllocation` denies it."
)
SHARING_REFUSED = Code(
    "service-sharing-refused",
    "hazard",
    "Two Services pin one address. They need the same `allow-shared-ip` key, different ports and, if either has "
    "`externalTrafficPolicy: Local`, that policy and the same selector on both.",
)
NO_FREE_ADDRESS = Code("service-no-free-address", "hazard", "No pool that a Service may use has an address left.")
PENDING_CODES = (
    PINNED_TWICE,
    INVALID_ADDRESS,
    OUTSIDE_POOLS,
    UNKNOWN_POOL,
    NOT_ADMITTED,
    SHARING_REFUSED,
    NO_FREE_ADDRESS,
)

_MOST_LISTED = 4


def explain(refusal: Refusal, pools: Pools) -> Diagnostic:
    return _EXPLANATIONS[refusal.reason](refusal, pools)


def _pinned_twice(refusal: Refusal, pools: Pools) -> Diagnostic:
    service = refusal.service
    annotation = service.annotation(ADDRESSES, pools.version)
    message = f"{service} sets both `loadBalancerIP` and `{annotation.name}`, so it gets no address"
    other = Label(service.at(annotation), "and this")
    span = service.at(service.address_field)
    return PINNED_TWICE.at(span, service.qualified_name, message, "remove `loadBalancerIP`, which is deprecated", other)


def _invalid_address(refusal: Refusal, pools: Pools) -> Diagnostic:
    service = refusal.service
    pin = service.pin(pools.version)
    message = f"MetalLB cannot use `{pin.text}` as the `{pin.name}` of {service}"
    hint = "give one address with no prefix length; the annotation also takes an IPv4 and an IPv6 one, with a comma"
    return INVALID_ADDRESS.at(service.at(pin), service.qualified_name, message, hint)


def _wrong_family(refusal: Refusal, pools: Pools) -> Diagnostic:
    service = refusal.service
    pin = service.pin(pools.version)
    stack = " and ".join(f"IPv{family}" for family in service.families) or "one IP family"
    message = f"{service} pins `{pin.text}`, but it uses {stack}"
    hint = "pin one address for each of its families, or change its `ipFamilyPolicy` and `ipFamilies`"
    return INVALID_ADDRESS.at(service.at(pin), service.qualified_name, message, hint)


def _in_no_pool(refusal: Refusal, pools: Pools) -> Diagnostic:
    service, address = refusal.service, refusal.address
    span = service.at(service.pin(pools.version))
    pool = pools.with_range_around(address) if address else None
    if pool:
        message = f"{service} pins {address}, which {title(pool)} leaves out"
        hint = "pin an address that does not end in .0 or .255"
        return OUTSIDE_POOLS.at(span, service.qualified_name, message, hint, Label(at(pool, "avoidBuggyIPs"), "here"))
    hint = f"add it to a pool, or pin an address in {listing(pools.entries, 'or', _MOST_LISTED)}"
    return OUTSIDE_POOLS.at(span, service.qualified_name, f"{service} pins {address}, which is in no pool", hint)


def _in_two_pools(refusal: Refusal, pools: Pools) -> Diagnostic:
    service = refusal.service
    message = f"{service} pins addresses in two pools, {listing([pool.name for pool in refusal.pools])}"
    hint = "put its IPv4 and its IPv6 address in one pool"
    return OUTSIDE_POOLS.at(service.at(service.pin(pools.version)), service.qualified_name, message, hint)


def _in_other_pool(refusal: Refusal, pools: Pools) -> Diagnostic:
    service = refusal.service
    wanted = service.annotation(POOL, pools.version)
    message = f"{service} asks for pool `{wanted.text}`, but pins {refusal.address} of {title(refusal.pools[0])}"
    hint = f"remove `{wanted.name}`, or pin an address of that pool"
    pin = Label(service.at(service.pin(pools.version)), "the address")
    return OUTSIDE_POOLS.at(service.at(wanted), service.qualified_name, message, hint, pin)


def _unknown_pool(refusal: Refusal, pools: Pools) -> Diagnostic:
    service = refusal.service
    wanted = service.annotation(POOL, pools.version)
    message = f"{service} asks for pool `{wanted.text}`, which does not exist"
    hint = pools.suggestions.hint(wanted.text, "define it")
    return UNKNOWN_POOL.at(service.at(wanted), service.qualified_name, message, hint)


def _not_admitted(refusal: Refusal, pools: Pools) -> Diagnostic:
    service, pool = refusal.service, refusal.pools[0]
    pin = service.pin(pools.version)
    span = service.at(pin if pin.is_set else service.annotation(POOL, pools.version))
    if pools.admits_namespace(pool, service.namespace) is False:
        hint = f"admit the namespace `{service.namespace}` to that pool, or use another pool"
    else:
        hint = "give the Service the labels that the pool's `serviceSelectors` ask for, or use another pool"
    rule = Label(at(pool, "serviceAllocation", key=True), "its `serviceAllocation`")
    return NOT_ADMITTED.at(span, service.qualified_name, f"{title(pool)} does not admit {service}", hint, rule)


def _sharing_refused(refusal: Refusal, pools: Pools) -> Diagnostic:
    service, competitor = refusal.service, refusal.competitor
    assert competitor
    if refusal.reason is Reason.SHARING_KEYS_DIFFER:
        cause = "they have no sharing key in common"
        fix = f"give both the same `{prefixes_of(pools.version)[0]}/{SHARING_KEY}` annotation"
    elif refusal.reason is Reason.BACKENDS_DIFFER:
        cause = "with `externalTrafficPolicy: Local`, both need that policy and the same selector"
        fix = "use the policy `Cluster` on both"
    else:
        cause = f"both use the port {min(service.ports & competitor.ports)}"
        fix = "change the port"
    message = f"{service} cannot share {refusal.address} with {competitor}: {cause}"
    other = Label(competitor.at(competitor.pin(pools.version)), "the other")
    span = service.at(service.pin(pools.version))
    return SHARING_REFUSED.at(span, service.qualified_name, message, f"give one another address, or {fix}", other)


def _no_free_address(refusal: Refusal, pools: Pools) -> Diagnostic:
    service = refusal.service
    span = service.at(service.annotation(POOL, pools.version))
    if not refusal.pools:
        message = f"no pool assigns an address to {service} by itself"
        hint = "have it ask for a pool or an address, or check the pools' `autoAssign` and `serviceAllocation`"
        return NO_FREE_ADDRESS.at(span, service.qualified_name, message, hint)
    families = " and ".join(f"IPv{family}" for family in service.families)
    wanted = f"{families} address" if families else "address"
    names = listing([pool.name for pool in refusal.pools], "or", _MOST_LISTED)
    message = f"no {wanted} is left for {service} in pool {names}"
    return NO_FREE_ADDRESS.at(span, service.qualified_name, message, "add addresses, or let Services share one")


_EXPLANATIONS: dict[Reason, Callable[[Refusal, Pools], Diagnostic]] = {
    Reason.PINNED_TWICE: _pinned_twice,
    Reason.INVALID_ADDRESS: _invalid_address,
    Reason.WRONG_FAMILY: _wrong_family,
    Reason.IN_NO_POOL: _in_no_pool,
    Reason.IN_TWO_POOLS: _in_two_pools,
    Reason.IN_OTHER_POOL: _in_other_pool,
    Reason.UNKNOWN_POOL: _unknown_pool,
    Reason.NOT_ADMITTED: _not_admitted,
    Reason.SHARING_KEYS_DIFFER: _sharing_refused,
    Reason.BACKENDS_DIFFER: _sharing_refused,
    Reason.PORT_IN_USE: _sharing_refused,
    Reason.NO_FREE_ADDRESS: _no_free_address,
}
