"""Why a Service that has its address would not be announced."""

from collections.abc import Iterator, Sequence
from typing import Any

from gitops_gen.diagnostics.model import Code, Diagnostic, Label
from gitops_gen.diagnostics.wording import listing
from gitops_gen.kube.resource import UNKNOWN, Resource
from gitops_gen.kube.selectors import parse_selectors
from gitops_gen.metallb.model import Advertisement, Pool, at, title
from gitops_gen.metallb.network import Network
from gitops_gen.metallb.services.allocator import Assignment
from gitops_gen.metallb.services.model import Service
from gitops_gen.metallb.services.pools import matches
from gitops_gen.yamlio.tree import dig

NOT_SELECTED = Code(
    "service-not-announced",
    "hazard",
    "A Service gets an address, but the `serviceSelectors` of every advertisement of its pool leave it out. Or its "
    "`externalTrafficPolicy` is Local, and its pods run only on nodes that do not announce the pool.",
)
NO_ENDPOINTS = Code(
    "service-no-endpoints",
    "note",
    "A Service's EndpointSlices have no ready endpoint, so MetalLB does not announce it.",
)


def check_announcements(network: Network, assignments: Sequence[Assignment]) -> Iterator[Diagnostic]:
    """Report each Service that would not be announced. `pool-not-advertised` covers a pool with no advertisement."""
    endpoints = _endpoints_by_service(network.configuration.resources)
    positions = {id(pool): position for position, pool in enumerate(network.pools)}
    is_certain = not network.coverage.unknown and not any(item.may_cover_more for item in network.advertisements)
    for service, pool, _ in assignments:
        covering = network.coverage.advertisements_of(positions[id(pool)])
        advertisements = [network.advertisements[position] for position in covering]
        if advertisements and is_certain:
            yield from _check_service(network, service, pool, advertisements, endpoints.get(service.qualified_name))


def _check_service(
    network: Network, service: Service, pool: Pool, advertisements: list[Advertisement], endpoints: list[Any] | None
) -> Iterator[Diagnostic]:
    selecting = [item for item in advertisements if _may_select(item, service)]
    if not selecting:
        message = f"no advertisement of {title(pool)} selects {service}, so it is not announced"
        hint = "give the Service the labels that one of them selects, or add an advertisement"
        selectors = Label(at(advertisements[0], "serviceSelectors", key=True), "these selectors leave it out")
        yield NOT_SELECTED.at(service.at(), service.qualified_name, message, hint, selectors)
    elif endpoints is not None:
        yield from _check_endpoints(network, service, selecting, endpoints)


def _may_select(advertisement: Advertisement, service: Service) -> bool:
    selectors = parse_selectors(advertisement.spec.get("serviceSelectors"))
    return not selectors or service.labels is UNKNOWN or matches(selectors, service.labels)


def _endpoints_by_service(resources: Sequence[Resource]) -> dict[str, list[Any]]:
    endpoints: dict[str, list[Any]] = {}
    for resource in resources:
        if resource.kind == "EndpointSlice":
            listed = resource.data.get("endpoints")
            service = f"{resource.namespace}/{dig(resource.labels, 'kubernetes.io/service-name')}"
            endpoints.setdefault(service, []).extend(listed if isinstance(listed, list) else ())
    return endpoints


def _can_serve(endpoint: Any) -> bool:
    return dig(endpoint, "conditions", "ready") is not False or dig(endpoint, "conditions", "serving") is True


def _check_endpoints(
    network: Network, service: Service, advertisements: list[Advertisement], endpoints: list[Any]
) -> Iterator[Diagnostic]:
    nodes = sorted({str(dig(endpoint, "nodeName")) for endpoint in endpoints if _can_serve(endpoint)})
    if not nodes:
        message = f"{service} has no ready endpoint, so it is not announced"
        yield NO_ENDPOINTS.at(service.at(), service.qualified_name, message, "check its selector, and its pods")
        return
    is_local = dig(service.resource.data, "spec", "externalTrafficPolicy") == "Local"
    if is_local and not any(_may_announce(network, node, advertisements) for node in nodes):
        message = f"{service} has the policy Local, and no advertisement covers its pods' nodes, {listing(nodes)}"
        hint = "run its pods on a node that announces, widen `nodeSelectors`, or use the policy `Cluster`"
        selectors = Label(at(advertisements[0], "nodeSelectors", key=True), "the nodes that announce")
        yield NOT_SELECTED.at(service.at(), service.qualified_name, message, hint, selectors)


def _may_announce(network: Network, node: str, advertisements: list[Advertisement]) -> bool:
    labels = (network.configuration.nodes or {}).get(node)
    if not isinstance(labels, dict):
        return True
    return any(item.nodes is None or matches(item.nodes, labels) for item in advertisements)
