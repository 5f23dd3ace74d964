"""The annotations that tell Argo CD when to apply an object, and not to delete it."""

import re
from collections.abc import Mapping

from gitops_gen.kube.resource import Manifest, Resource
from gitops_gen.layers.model import Layer, Manifests
from gitops_gen.targets.common import ownership
from gitops_gen.yamlio.tree import dig

SYNC_WAVE = "argocd.argoproj.io/sync-wave"
SYNC_OPTIONS = ownership.ARGOCD_SYNC_OPTIONS
COMPARE_OPTIONS = "argocd.argoproj.io/compare-options"
RETAINED = {**ownership.RETAINED, SYNC_WAVE: "-2", COMPARE_OPTIONS: "IgnoreExtraneous"}

RELEASE_WAVE = 0
# The whole config layer is one wave. Argo CD prunes first within a wave, which lets an object be renamed.
CONFIG_WAVE = 1
# With a hold, the hold takes wave 1 and the config layer moves to wave 2.
HOLD_WAVE = 1


def crd_annotations(layer: Layer) -> Mapping[str, str]:
    if any(crd_set.large for crd_set in layer.crd_sets):
        return {**RETAINED, SYNC_OPTIONS: f"{RETAINED[SYNC_OPTIONS]},ServerSideApply=true"}
    return RETAINED


def object_annotations(layer: Layer, resource: Resource, may_lack_kind: bool) -> Mapping[str, str]:
    if layer.retained:
        return RETAINED
    assert isinstance(layer.content, Manifests)
    # A cascading delete of the Application must not take the addresses with it.
    options = ["Delete=false"]
    if resource.kind in layer.content.pruned_last:
        options.append("PruneLast=true")
    if may_lack_kind:
        options.append("SkipDryRunOnMissingResource=true")
    own_options = dig(resource.data, "metadata", "annotations", SYNC_OPTIONS)
    if isinstance(own_options, str):
        options += own_options.split(",")

    # Secrets and ConfigMaps go with the release, whose pods may mount them.
    config_wave = HOLD_WAVE + 1 if layer.hold else CONFIG_WAVE
    earliest = RELEASE_WAVE if resource.kind in ("Secret", "ConfigMap") else config_wave
    wave = max(wave_of(resource.data), earliest)
    return {SYNC_WAVE: str(wave), SYNC_OPTIONS: ",".join(dict.fromkeys(options))}


def wave_of(manifest: Manifest) -> int:
    wave = str(dig(manifest, "metadata", "annotations", SYNC_WAVE))
    return int(wave) if re.fullmatch("-?[0-9]{1,9}", wave) else 0
