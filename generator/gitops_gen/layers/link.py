"""Work out what each layer waits for, and prove the order."""

from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from gitops_gen.diagnostics.model import Code, Diagnostic, Label, Span
from gitops_gen.diagnostics.wording import did_you_mean, listing
from gitops_gen.kube.crds import CRD_KIND
from gitops_gen.kube.resource import Resource
from gitops_gen.layers.addresses import order_after_pools
from gitops_gen.layers.component import Component
from gitops_gen.layers.model import Layer, Release
from gitops_gen.layers.providers import CrdIndex, Providers

CYCLE = Code("layer-cycle", "error", "Layers wait for each other, so none could ever start.")
UNKNOWN_NEED = Code("needs-unknown", "error", "`needs` names no component.")
OWNED_TWICE = Code(
    "object-in-two-layers", "error", "Two layers hold the same object, CRD, release or name, and would fight over it."
)
NO_CRD = Code(
    "crd-not-provided",
    "hazard",
    "No component provides a custom resource's CRD. Its layer fails for as long as nothing else installs it.",
)
ASSUMED_CRD = Code(
    "crd-assumed",
    "note",
    "A resource's CRD was not read. It is taken to come from referenced CRDs, a chart, or a Kustomization in "
    "`flux.dependsOn`, and the resource is not checked against it.",
)
UNRETAINED = Code(
    "resource-not-retained",
    "error",
    "A CRD or Namespace is among `resources`, where removing the file would delete it.",
)

_BUILT_IN_GROUPS = {"", "apps", "autoscaling", "batch", "policy"} | {
    f"{name}.k8s.io"
    for name in (
        *("admissionregistration", "apiextensions", "apiregistration", "certificates", "coordination", "discovery"),
        *("flowcontrol.apiserver", "networking", "node", "rbac.authorization", "resource", "scheduling", "storage"),
    )
}


class ExternalCrds(NamedTuple):
    """What the site says about CRDs that something else installs."""

    groups: Sequence[str] = ()
    dependencies: Sequence[str] = ()  # the user's own Kustomizations, which every layer waits for


def link(
    components: Sequence[Component], layers: Sequence[Layer], pools: str | None, external: ExternalCrds
) -> tuple[list[Layer], list[Diagnostic]]:
    """Add each layer's dependencies, and sort the layers so that dependencies come first.

    `pools` names the layer that provides LoadBalancer addresses, if there is one.
    """
    diagnostics = list(_check_ownership(layers))
    if diagnostics:
        return list(layers), diagnostics
    linker = _Linker(layers, external)
    for component in components:
        diagnostics.extend(linker.add_stated_needs(component))
    for layer in layers:
        diagnostics.extend(linker.add_inferred_needs(layer))
    linked = [layer._replace(needs=tuple(linker.needs[layer.name])) for layer in layers]
    if pools:
        linked = order_after_pools(linked, pools)
    by_name = {layer.name: layer for layer in linked}
    try:
        order = list(TopologicalSorter({name: layer.needs for name, layer in by_name.items()}).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        message = f"these layers wait for each other: {' -> '.join(cycle)}"
        hint = "remove a `needs`, or move the resources into a component of their own"
        return list(layers), [*diagnostics, CYCLE.at(by_name[cycle[0]].span, cycle[0], message, hint)]
    return [by_name[name] for name in order], diagnostics


class _Linker:
    def __init__(self, layers: Sequence[Layer], external: ExternalCrds) -> None:
        self.external = external
        self.stated_needs: dict[str, list[str]] = {}
        self.needs = {layer.name: dict.fromkeys(layer.needs) for layer in layers}
        self.by_component: dict[str, list[Layer]] = {}
        for layer in layers:
            self.by_component.setdefault(layer.component, []).append(layer)
        self.crds = CrdIndex(layers)
        self.namespace_layers: dict[str, Layer] = {}
        for layer in layers:
            if layer.retained:  # its only generated object is a Namespace
                for resource in layer.resources():
                    self.namespace_layers[resource.name] = layer

    def add_stated_needs(self, component: Component) -> Iterator[Diagnostic]:
        """Make the component wait for the last layer of each component in its `needs`."""
        own = self.by_component.get(component.name, [])
        self.stated_needs[component.name] = [name for name, _ in component.needs]
        # A CRD layer waits only if the component has no other, so that CRDs can be applied before any release.
        candidates = [layer for layer in own if not layer.retained] or own
        for name, span in component.needs:
            if name not in self.by_component:
                hint = did_you_mean(name, self.by_component, f"the components are {listing(self.by_component)}")
                yield UNKNOWN_NEED.at(span, name, f"there is no component `{name}`", hint)
            elif candidates:
                waiting = candidates[0]
                needed = self.by_component[name][-1]
                self.needs[waiting.name][needed.name] = None

    def add_inferred_needs(self, layer: Layer) -> Iterator[Diagnostic]:
        """Make the layer wait for the layers that provide its namespaces and the CRDs of its objects."""
        if layer.retained:
            return
        uses: dict[tuple[str, str], Span | None] = {}
        namespaces = {layer.namespace: None}
        if isinstance(layer.content, Release):
            uses.update({(group, kind): span for group, kind, span in layer.content.uses})
        for resource in layer.resources():
            uses.setdefault((resource.group, resource.kind), resource.span)
            namespaces[resource.namespace] = None
        for namespace in namespaces:
            if namespace in self.namespace_layers:
                self._add_dependency(layer, self.namespace_layers[namespace])
        for (group, kind), span in uses.items():
            if group not in _BUILT_IN_GROUPS:
                yield from self._depend_on_crd(layer, group, kind, span)

    def _depend_on_crd(self, layer: Layer, group: str, kind: str, span: Span | None) -> Iterator[Diagnostic]:
        providers = self.crds.find(group, kind, [layer.component, *self.stated_needs[layer.component]])
        if providers.evidence != "seen" and group in self.external.groups:
            return
        yield from self._check_providers(layer, group, kind, span, providers)
        for provider in providers.layers:
            self._add_dependency(layer, provider)
            # Also wait for the operator, whose webhook must answer. A release does not wait for an operator that is
            # only a guess, because two such releases would wait for each other.
            if layer.role == "config" or providers.evidence != "guessed":
                for sibling in self.by_component[provider.component]:
                    if sibling.role == "release":
                        self._add_dependency(layer, sibling)

    def _check_providers(
        self, layer: Layer, group: str, kind: str, span: Span | None, providers: Providers
    ) -> Iterator[Diagnostic]:
        subject = f"{kind}.{group}"
        if providers.evidence == "seen" or (providers.evidence == "named" and layer.role != "config"):
            return
        if providers.layers:
            names = listing((other.component for other in providers.layers), "or")
            hint = "to check it, give that component its `crds`, and use `crds: vendor`"
            yield ASSUMED_CRD.at(span, subject, f"{kind} is taken to come from {names}, unchecked", hint)
        elif self.external.dependencies and not self.crds.has_group(group):
            names = listing(self.external.dependencies, "or")
            message = f"{kind} is taken to come from the Kustomization {names}, unchecked"
            yield ASSUMED_CRD.at(span, subject, message, f"to confirm that, list {group} under `externalCrds`")
        else:
            hint = f"add a component with its CRDs; if something else installs them, list {group} under `externalCrds`"
            yield NO_CRD.at(span, subject, f"nothing here provides the CRD of {kind} ({group})", hint)

    def _add_dependency(self, layer: Layer, other: Layer) -> None:
        if other.component != layer.component:
            self.needs[layer.name][other.name] = None


class _Claim(NamedTuple):
    """Something that only one layer may hold."""

    kind: str
    name: str
    namespace: str = ""
    group: str = ""


def _check_ownership(layers: Sequence[Layer]) -> Iterator[Diagnostic]:
    # Generated objects cannot collide with each other, so objects are compared only if the site has `resources`.
    has_copies = any(layer.copies for layer in layers)
    owners: dict[_Claim, tuple[Layer, Span | None]] = {}
    for layer in layers:
        for copy in layer.copies:
            for resource in copy.resources:
                if resource.kind in (CRD_KIND, "Namespace"):
                    yield _unretained(resource)
        for claim, span in _claims(layer, with_objects=has_copies and not layer.retained):
            if claim in owners:
                yield _claimed_twice(claim, layer, span, *owners[claim])
            else:
                owners[claim] = (layer, span)


def _claims(layer: Layer, with_objects: bool) -> Iterator[tuple[_Claim, Span | None]]:
    yield _Claim("layer", layer.name), layer.span
    for crd_set in layer.crd_sets:
        for crd in crd_set.crds or ():
            yield _Claim("CRD", crd.name), crd_set.pin.span
    if isinstance(layer.content, Release):
        yield _Claim("release", layer.content.name, layer.namespace), layer.span
    if with_objects:
        for resource in layer.resources():
            namespace = resource.namespace or layer.effective_namespace
            yield _Claim(resource.kind, resource.name, namespace, resource.group), resource.span


def _claimed_twice(claim: _Claim, layer: Layer, span: Span | None, first: Layer, first_span: Span | None) -> Diagnostic:
    if claim.kind == "layer":
        message = f"two layers are named `{layer.name}`"
        hint = "rename one of them"
    else:
        message = f"the {claim.kind} `{claim.name}` is in {first.name} and again in {layer.name}"
        hint = "keep one of them"
    return OWNED_TWICE.at(span, claim.name, message, hint, Label(first_span, "first here"))


def _unretained(resource: Resource) -> Diagnostic:
    if resource.kind == CRD_KIND:
        hint = "give a component its `crds`"
    else:
        hint = "give a component that `namespace`, and patch it"
    message = f"a {resource.kind} among `resources` would be deleted, with all that it holds, when its file goes"
    return UNRETAINED.at(resource.at("kind"), resource.name, message, hint)
