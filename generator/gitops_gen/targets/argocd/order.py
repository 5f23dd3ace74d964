"""What one component's Application needs from the others."""

from collections.abc import Mapping, Sequence

from gitops_gen.layers.model import Layer, Release
from gitops_gen.targets.argocd.sources import unpatchable_crds


def application_waves(layers: Sequence[Layer]) -> dict[str, int]:
    """The sync-wave of each component's Application.

    The waves matter only to a parent Application that checks the health of its children.
    """
    depths: dict[str, int] = {}
    for layer in layers:
        depths[layer.name] = 1 + max((depths[name] for name in layer.needs), default=0)
    waves = {layer.component: 0 for layer in layers}
    for layer in layers:
        for needed in _in_other_applications(layer.component, layer.needs, layers):
            waves[layer.component] = max(waves[layer.component], depths[needed.name])

    if _could_deadlock(waves, layers):
        return dict.fromkeys(waves, 0)
    return waves


def _could_deadlock(waves: Mapping[str, int], layers: Sequence[Layer]) -> bool:
    """Whether an Application may not become healthy in its wave: it needs a later one, or has an unawaited layer."""
    components = {layer.name: layer.component for layer in layers}
    for layer in layers:
        needs_later_wave = any(waves[components[name]] > waves[layer.component] for name in layer.needs)
        if needs_later_wave or not layer.awaited:
            return True
    return False


def needs_another_application(layer: Layer, layers: Sequence[Layer]) -> bool:
    """Whether the layer cannot be applied until another Application has synced."""
    required = [name for name in layer.needs if name not in layer.order_only]
    return bool(_in_other_applications(layer.component, required, layers))


def may_lack_kinds(layer: Layer, layers: Sequence[Layer]) -> bool:
    """Whether the layer's kinds may be missing when Argo CD does its dry run, which comes before the first wave.

    That is so if a chart or its operator creates the CRDs, or if the layer needs another Application.
    """
    own_layers = [other for other in layers if other.component == layer.component]
    return chart_brings_crds(own_layers) or needs_another_application(layer, layers)


def chart_brings_crds(own_layers: Sequence[Layer]) -> bool:
    return any(isinstance(layer.content, Release) and not layer.content.skip_crds for layer in own_layers)


def _in_other_applications(component: str, needs: Sequence[str], layers: Sequence[Layer]) -> list[Layer]:
    """The needed layers of other components, and the component's own CRDs if they have a separate Application."""
    found = []
    for layer in layers:
        if layer.component != component:
            if layer.name in needs:
                found.append(layer)
        elif unpatchable_crds(layer):
            found.append(layer)
    return found
