"""Services that a chart or a controller will create. Neither is run, so they are inferred from the usual keys."""

from collections.abc import Iterable, Iterator
from typing import Any

from gitops_gen.kube.resource import UNKNOWN, Resource
from gitops_gen.metallb.services.model import OLD_PREFIX, SHARING_KEY, Service, Setting, annotations_at, setting_at
from gitops_gen.yamlio.tree import KeyPath, dig, dotted

# By kind: the part of its `spec` that describes the Service which its controller makes.
SERVICE_TEMPLATES: dict[str, KeyPath] = {
    "Gateway": ("infrastructure",),
    "EnvoyProxy": ("provider", "kubernetes", "envoyService"),
}

_ANNOTATION_KEYS = ("annotations", "serviceAnnotations")
_TYPE_KEYS = ("type", "serviceType")


def services_in_values(values: Resource, namespace: str, release: str) -> list[Service]:
    """The LoadBalancer Services that a release's chart values describe. `values.data` holds the values."""
    services = []
    for path in _enabled_sections(values.data, ()):
        service = _service(values, path, namespace, release)
        service_type = _service_type(dig(values.data, *path))
        has_settings = bool(service.annotations) or service.address_field.is_set
        if service_type == "LoadBalancer" or (service_type is None and has_settings):
            services.append(service)
    return services


def services_of_gateways(resources: Iterable[Resource]) -> Iterator[Service]:
    # Several of these objects may describe one Service, so they are taken to have a sharing key in common.
    shared = {f"{OLD_PREFIX}/{SHARING_KEY}": Setting(is_known=False)}
    for resource in resources:
        path = ("spec", *SERVICE_TEMPLATES.get(resource.kind, ()))
        if resource.kind in SERVICE_TEMPLATES and isinstance(dig(resource.data, *path), dict):
            service = _service(resource, path, resource.namespace, resource.name)
            yield service._replace(
                namespace="",  # that of the Gateway or of its controller
                name=f"{resource.kind}/{resource.name}",
                annotations={**shared, **service.annotations},
                backends=UNKNOWN,
                origin=f"{resource.kind} `{resource.name}`",
            )


def _enabled_sections(tree: Any, path: KeyPath) -> Iterator[KeyPath]:
    if isinstance(tree, list):
        for index, item in enumerate(tree):
            yield from _enabled_sections(item, (*path, index))
    elif isinstance(tree, dict) and tree.get("enabled") is not False and tree.get("create") is not False:
        yield path
        for key, value in tree.items():
            # A `spec` is read with the section that holds it.
            if not (key == "spec" and _is_service_spec(value)):
                yield from _enabled_sections(value, (*path, key))


def _is_service_spec(spec: Any) -> bool:
    return isinstance(spec, dict) and ("loadBalancerIP" in spec or spec.get("type") == "LoadBalancer")


def _field(section: Any, name: str) -> Any:
    """A field of the section, or of its `spec`, which some charts, such as Traefik's, pass through to the Service."""
    return dig(section, "spec", name) or dig(section, name)


def _service_type(section: Any) -> Any:
    for key in _TYPE_KEYS:
        if service_type := _field(section, key):
            return service_type
    return None


def _service(values: Resource, path: KeyPath, namespace: str, release: str) -> Service:
    section = dig(values.data, *path)
    annotations: dict[str, Setting] = {}
    for key in _ANNOTATION_KEYS:
        annotations |= annotations_at(values, *path, key)
    if section.get("kind") == "Service":
        annotations |= annotations_at(values, *path, "metadata", "annotations")
    spec_path = (*path, "spec") if dig(section, "spec", "loadBalancerIP") else path
    return Service(
        resource=values,
        path=path,
        namespace=namespace,
        name=f"{release}:{dotted(path) or 'values'}",
        labels=UNKNOWN,
        load_balancer_class=_field(section, "loadBalancerClass") or "",
        annotations=annotations,
        address_field=setting_at(values, *spec_path, "loadBalancerIP"),
        # Two releases select different pods.
        backends=f"{namespace}/{release}" if _field(section, "externalTrafficPolicy") == "Local" else "",
        origin=f"`{dotted(path) or 'values'}` of the release `{release}`",
    )
