"""Turn a component into its CRD, release and config layers. MetalLB is a component like any other here."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from gitops_gen.diagnostics.model import Span
from gitops_gen.kube.crds import CRD_API_VERSION, CRD_KIND, Crd
from gitops_gen.kube.resource import Manifest, Resource
from gitops_gen.layers.model import CrdSet, Hold, Layer, Manifests, Patch, Release, Role

# The cluster or an engine creates these. A layer holds one only if it has to label it.
_SYSTEM_NAMESPACES = ("default", "kube-system", "kube-public", "flux-system", "argocd")


class Component(NamedTuple):
    name: str
    version: str
    namespace: str
    span: Span
    crd_sets: tuple[CrdSet, ...] = ()
    release: Release | None = None
    config: Manifests | None = None
    namespace_labels: Mapping[str, str] = {}
    needs: tuple[tuple[str, Span], ...] = ()  # other components
    creates_namespace: bool = True
    layer_names: Mapping[str, str] = {}  # by role, where the site does not use the default
    hold: Hold | None = None


def chart_folder(repo: str, chart: str) -> str:
    """The repository URL, without the chart's name that OCI URLs often end in. Every target takes the two apart."""
    repo = repo.rstrip("/")
    return repo.removesuffix(f"/{chart}") if repo.startswith("oci://") and repo.count("/") > 3 else repo


def crd_patch(name: str | None, body: dict[str, Any]) -> Patch:
    """Build a merge patch for the named CRD, or for all CRDs if `name` is None.

    Kustomize requires a name in the patch's body, although it ignores that name when the patch has a `target`.
    """
    metadata = {"name": name or "all", **(body.get("metadata") or {})}
    rest = {key: value for key, value in body.items() if key != "metadata"}
    manifest = {"apiVersion": CRD_API_VERSION, "kind": CRD_KIND, "metadata": metadata, **rest}
    target = {"kind": CRD_KIND, "name": name} if name else {"kind": CRD_KIND}
    return Patch(target, manifest)


def conversion_patches(crds: Iterable[Crd], service: dict[str, str] | None = None) -> tuple[Patch, ...]:
    """Patches that remove `caBundle` from each CRD's conversion webhook, and point the webhook at `service` if given.

    Upstream's placeholder caBundle would overwrite the injected one on every apply (metallb/metallb#2571).
    """
    client: dict[str, Any] = {"caBundle": None}
    if service:
        client["service"] = service
    body = {"spec": {"conversion": {"webhook": {"clientConfig": client}}}}
    return tuple(crd_patch(crd.name, body) for crd in crds if crd.converts)


def lower(components: Sequence[Component]) -> list[Layer]:
    """Build the layers of all components. Within a component, each layer depends on the one before it."""
    layers: list[Layer] = []
    external = _external_namespaces(components)
    taken = set(external)
    for component in components:
        files = {}
        if _needs_namespace(component) and component.namespace not in taken:
            files["namespace.yaml"] = [_namespace(component)]
            taken.add(component.namespace)  # a shared one belongs to the first component that uses it
        contents: dict[Role, Manifests | Release | None] = {
            "crds": Manifests(files, crd_sets=component.crd_sets) if files or component.crd_sets else None,
            "release": component.release,
            "config": component.config,
        }
        layers += _chained_layers(component, contents, creates_namespace=component.namespace not in external)
    return layers


def _chained_layers(
    component: Component, contents: Mapping[Role, Manifests | Release | None], creates_namespace: bool
) -> list[Layer]:
    layers: list[Layer] = []
    for role, content in contents.items():
        if content is not None:
            layer = Layer(
                component=component.name,
                role=role,
                namespace=component.namespace,
                version=component.version,
                content=content,
                span=component.span,
                needs=(layers[-1].name,) if layers else (),
                custom_name=component.layer_names.get(role, ""),
                creates_namespace=creates_namespace,
                hold=component.hold,
            )
            layers.append(layer)
    return layers


def _external_namespaces(components: Sequence[Component]) -> set[str]:
    """The namespaces that no layer creates: a component leaves them to something else, and none has to label them."""
    not_created = {component.namespace for component in components if not component.creates_namespace}
    labelled = {item.namespace for item in components if item.creates_namespace and item.namespace_labels}
    return not_created - labelled


def _needs_namespace(component: Component) -> bool:
    if component.namespace in _SYSTEM_NAMESPACES:
        return bool(component.namespace_labels)
    return bool(component.namespace)


def _namespace(component: Component) -> Resource:
    metadata: Manifest = {"name": component.namespace}
    if component.namespace_labels:
        metadata["labels"] = dict(component.namespace_labels)
    return Resource({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}, component.span)
