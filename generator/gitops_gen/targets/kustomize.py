"""Kustomize: the output folder is one plain base, for `kubectl apply -k` or whatever else the user applies it with."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from gitops_gen.diagnostics.model import Diagnostic
from gitops_gen.kube.resource import Resource
from gitops_gen.layers.model import Copy, Layer
from gitops_gen.site.model import Site
from gitops_gen.targets.apply_model import ApplyModel
from gitops_gen.targets.common import kustomize
from gitops_gen.targets.common.ownership import RETAINED
from gitops_gen.targets.common.settings import BAD_SETTING, CANNOT_ORDER
from gitops_gen.targets.model import Advice, OutputFiles, Target


def _emit(site: Site, layers: Sequence[Layer], substituting: bool) -> OutputFiles:
    files: OutputFiles = {"kustomization.yaml": kustomize.kustomization(layer.folder for layer in layers)}
    for layer in layers:
        files |= kustomize.manifests_folder(layer.folder, layer, layers, partial(_annotations, layer), RETAINED)
    return files


def _annotations(layer: Layer, resource: Resource, copy: Copy | None) -> Mapping[str, str]:
    return RETAINED if layer.retained else {}


def _check(site: Site, layers: Sequence[Layer]) -> Iterator[Diagnostic]:
    layers_with_crds = {layer.name: layer for layer in layers if layer.crd_sets}
    for layer in layers:
        for crd_set in kustomize.referenced_in_git(layer):
            message = f"a Kustomize base cannot refer to the CRDs of {crd_set.pin.name} in git"
            yield BAD_SETTING.at(crd_set.pin.span, crd_set.pin.name, message, "use `crds: vendor`")
        for name in layer.needs:
            if provider := layers_with_crds.get(name):
                message = (
                    f"Kustomize applies everything at once, so the resources of `{layer.component}` cannot wait for "
                    f"the CRDs of `{provider.component}`"
                )
                hint = "apply the CRDs first, from a site of their own, and list their group under `externalCrds`"
                yield CANNOT_ORDER.at(layer.span, layer.component, message, hint)


TARGET = Target(
    title="Kustomize",
    advice=Advice(
        wait="until it is applied, and the objects that it drops are deleted (`kubectl apply` deletes none)",
        retire=(
            "stop whatever applies the folder from pruning: turn `prune` off in Flux or Argo CD, and for Rancher Fleet "
            "annotate each live object with `helm.sh/resource-policy=keep`"
        ),
    ),
    emit=_emit,
    check=_check,
    orders_layers=False,
    # Any engine may apply the base, so the model's defaults hold: they assume the worst order.
    apply_model=ApplyModel(),
)
