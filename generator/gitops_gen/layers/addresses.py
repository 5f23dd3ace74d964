"""Order the layers around the one that provides LoadBalancer addresses.

Helm and Argo CD wait until a LoadBalancer Service has an address. If that wait comes before the pools, a first install
deadlocks.
"""

from collections.abc import Sequence

from gitops_gen.layers.model import Layer, Release
from gitops_gen.yamlio.tree import dig, scalars

# No pod starts before these charts are installed, the load balancer's included.
_NODE_CHARTS = {"antrea", "calico", "canal", "cilium", "flannel", "kube-ovn", "kube-router", "tigera-operator"}
# Their Service is a LoadBalancer unless the values say otherwise.
_LOAD_BALANCER_CHARTS = {"ingress-nginx", "kong", "traefik"}


def order_after_pools(layers: Sequence[Layer], pools: str) -> list[Layer]:
    """Make every layer that may need an address depend on the layer named `pools`.

    A component that has to come before the pools cannot depend on them. If one of its layers asks for an address,
    that layer's readiness is not waited for.
    """
    before_pools = _components_before_pools(layers, pools)
    ordered = []
    for layer in layers:
        if layer.name == pools or pools in layer.needs:
            ordered.append(layer)
        elif layer.component in before_pools:
            ordered.append(layer._replace(awaited=not _asks_for_address(layer)))
        elif _may_wait_for_address(layer):
            ordered.append(layer._replace(needs=(*layer.needs, pools), order_only=(pools,)))
        else:
            ordered.append(layer)
    return ordered


def _components_before_pools(layers: Sequence[Layer], pools: str) -> set[str]:
    """The component that holds the pools, the CNI and cloud controller components, and all that these depend on.

    Dependencies are followed by component, not by layer: an ExternalSecret beside the pools needs the operator's
    release, and also the SecretStore in the operator's config layer.
    """
    by_name = {layer.name: layer for layer in layers}
    needed: dict[str, set[str]] = {layer.component: set() for layer in layers}
    for layer in layers:
        for name in layer.needs:
            # A CRD layer waits for nothing, so the rest of its component can still come after the pools.
            if not by_name[name].retained:
                needed[layer.component].add(by_name[name].component)

    pending = [by_name[pools].component]
    pending += [layer.component for layer in layers if _makes_nodes_usable(layer)]
    found: set[str] = set()
    while pending:
        component = pending.pop()
        if component not in found:
            found.add(component)
            pending.extend(needed[component])
    return found


def _makes_nodes_usable(layer: Layer) -> bool:
    if not isinstance(layer.content, Release):
        return False
    chart = layer.content.chart
    return chart in _NODE_CHARTS or chart.endswith("cloud-controller-manager")


def _may_wait_for_address(layer: Layer) -> bool:
    """A chart is never rendered here, so any release may hold a LoadBalancer Service."""
    return isinstance(layer.content, Release) or _asks_for_address(layer)


def _asks_for_address(layer: Layer) -> bool:
    if isinstance(layer.content, Release):
        if layer.content.chart in _LOAD_BALANCER_CHARTS:
            return True
        return any(value == "LoadBalancer" for _, value in scalars(layer.content.values))
    services = [resource for resource in layer.resources() if resource.kind == "Service"]
    return any(dig(service.data, "spec", "type") == "LoadBalancer" for service in services)
