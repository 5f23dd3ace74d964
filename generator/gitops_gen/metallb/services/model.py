"""A LoadBalancer Service, reduced to what MetalLB reads of it."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from gitops_gen.diagnostics.model import Span
from gitops_gen.kube.resource import UNKNOWN, Resource, is_settled
from gitops_gen.metallb.ip_ranges import Address, parse_ip
from gitops_gen.versions import Version
from gitops_gen.yamlio.tree import KeyPath, canonical, dig

NEW_PREFIX = "metallb.io"
OLD_PREFIX = "metallb.universe.tf"
ADDRESSES = "loadBalancerIPs"
POOL = "address-pool"
SHARING_KEY = "allow-shared-ip"

# What something else fills in later: Flux, a chart's `tpl`, argocd-vault-plugin or SOPS.
_PLACEHOLDER = re.compile(r"\$\{|\{\{|<[\w:/#.-]+>|^ENC\[")
_FAMILIES = {"IPv4": 4, "IPv6": 6}


class Setting(NamedTuple):
    """An annotation or a field. An empty one counts as not set."""

    name: str = ""
    text: str = ""
    path: KeyPath = ()
    is_known: bool = True

    @property
    def is_set(self) -> bool:
        return bool(self.text) or not self.is_known


class Service(NamedTuple):
    resource: Resource  # the Service, or the object whose chart values describe it
    path: KeyPath  # from there to the part that describes it
    namespace: str
    name: str
    labels: Any  # UNKNOWN if a chart decides them
    load_balancer_class: Any
    annotations: Mapping[str, Setting]  # those with one of MetalLB's prefixes
    address_field: Setting  # spec.loadBalancerIP
    ports: frozenset[str] = frozenset()  # such as TCP/80
    backends: Any = ""  # which pods it selects, if its `externalTrafficPolicy` is Local
    families: tuple[int, ...] = ()  # empty if the cluster's defaults decide
    family_policy: Any = UNKNOWN
    held: tuple[Address, ...] = ()  # the addresses in its status
    origin: str = ""  # how messages name it, if it is inferred from a chart's values or from a Gateway

    @property
    def qualified_name(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    def __str__(self) -> str:
        return self.origin or f"Service `{self.qualified_name}`"

    def annotation(self, name: str, version: Version) -> Setting:
        """The annotation that this MetalLB version reads. The new prefix wins, even with an empty value."""
        for prefix in prefixes_of(version):
            key = f"{prefix}/{name}"
            if key in self.annotations:
                return self.annotations[key]
        return Setting()

    def pin(self, version: Version) -> Setting:
        """The setting that asks for specific addresses: the `loadBalancerIPs` annotation, or else `loadBalancerIP`."""
        annotation = self.annotation(ADDRESSES, version)
        return annotation if annotation.is_set else self.address_field

    def pinned_addresses(self, version: Version) -> tuple[Address, ...]:
        """The addresses that the Service asks for. Empty if there are none, or if any is invalid or unknown."""
        pin = self.pin(version)
        texts = [pin.text] if pin is self.address_field else [text.strip() for text in pin.text.split(",")]
        addresses = tuple(filter(None, map(parse_ip, texts)))
        return addresses if len(addresses) == len(texts) else ()

    def at(self, setting: Setting | None = None, key: bool = False) -> Span | None:
        if setting and setting.path:
            return self.resource.at(*setting.path, key=key)
        return self.resource.at(*self.path, key=True) if self.path else self.resource.span


def prefixes_of(version: Version) -> tuple[str, ...]:
    return (NEW_PREFIX, OLD_PREFIX) if version >= (0, 14, 9) else (OLD_PREFIX,)


def is_load_balancer(resource: Resource) -> bool:
    """Whether the resource is a core Service of type LoadBalancer. Knative has a Service kind too."""
    is_service = resource.kind == "Service" and not resource.group
    return is_service and dig(resource.data, "spec", "type") == "LoadBalancer"


def services_in(resources: Iterable[Resource], default_namespace: str = "") -> list[Service]:
    """The LoadBalancer Services among the resources. Of two with one name the later wins, as in a cluster."""
    services = {}
    for resource in filter(is_load_balancer, resources):
        service = _service(resource, default_namespace)
        services[service.qualified_name if service.name else id(resource)] = service
    return list(services.values())


def of_class(services: Iterable[Service], load_balancer_class: Any) -> list[Service]:
    """The Services of exactly this `loadBalancerClass`. By default, MetalLB serves those that have none."""
    return [service for service in services if service.load_balancer_class == (load_balancer_class or "")]


def setting_at(resource: Resource, *path: str | int) -> Setting:
    value = dig(resource.data, *path)
    if value is UNKNOWN or (isinstance(value, str) and _PLACEHOLDER.search(value)):
        return Setting(str(path[-1]), "", path, is_known=False)
    return Setting(str(path[-1]), "" if value is None else str(value), path)


def annotations_at(resource: Resource, *path: str | int) -> dict[str, Setting]:
    written = dig(resource.data, *path)
    if not isinstance(written, dict):
        return {}
    return {key: setting_at(resource, *path, key) for key in written if str(key).startswith("metallb.")}


def _service(resource: Resource, default_namespace: str) -> Service:
    spec = resource.data["spec"]
    ingress = _items(dig(resource.data, "status", "loadBalancer", "ingress"))
    ingress_ips = [parse_ip(str(dig(item, "ip"))) for item in ingress]
    has_namespace = dig(resource.data, "metadata", "namespace") is not None
    return Service(
        resource=resource,
        path=(),
        namespace=resource.namespace if has_namespace else default_namespace,
        name=resource.name,
        labels=resource.labels if isinstance(resource.labels, dict) and is_settled(resource.labels) else UNKNOWN,
        load_balancer_class=spec.get("loadBalancerClass") or "",
        annotations=annotations_at(resource, "metadata", "annotations"),
        address_field=setting_at(resource, "spec", "loadBalancerIP"),
        ports=_ports(spec),
        backends=_backends(spec),
        families=_families(spec),
        family_policy=spec.get("ipFamilyPolicy") or "SingleStack",
        held=tuple(address for address in ingress_ips if address),
    )


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _ports(spec: dict[str, Any]) -> frozenset[str]:
    known = [item for item in _items(spec.get("ports")) if isinstance(dig(item, "port"), int) and is_settled(item)]
    return frozenset(f"{item.get('protocol') or 'TCP'}/{item['port']}" for item in known)


def _backends(spec: dict[str, Any]) -> Any:
    policy = spec.get("externalTrafficPolicy")
    selector = spec.get("selector")
    if policy is UNKNOWN or (policy == "Local" and not is_settled(selector)):
        return UNKNOWN
    return canonical(selector) if policy == "Local" and selector else ""


def _families(spec: dict[str, Any]) -> tuple[int, ...]:
    """The Service's address families. MetalLB takes them from the cluster IPs, which only a live Service has."""
    written = _items(spec.get("clusterIPs")) or [spec.get("clusterIP")]
    cluster_ips = [parse_ip(str(text)) for text in written]
    if all(cluster_ips):
        return tuple(address.family for address in cluster_ips if address)
    return _stated_families(spec)


def _stated_families(spec: dict[str, Any]) -> tuple[int, ...]:
    stated = tuple(_FAMILIES[name] for name in map(str, _items(spec.get("ipFamilies"))) if name in _FAMILIES)
    policy = spec.get("ipFamilyPolicy")
    if policy == "RequireDualStack":
        return (4, 6)
    # With PreferDualStack, the API server adds the other family if the cluster has one.
    return stated if policy in (None, "SingleStack") or len(stated) == 2 else ()
