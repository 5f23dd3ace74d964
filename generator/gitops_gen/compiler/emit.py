"""Hand the layers to the target, patch what it returns, and check that the patches left the CRDs safe."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from gitops_gen.compiler.read import Declarations
from gitops_gen.diagnostics.model import Code, Diagnostic
from gitops_gen.diagnostics.wording import listing
from gitops_gen.kube.crds import CRD_KIND
from gitops_gen.kube.resource import Manifest
from gitops_gen.layers.model import Layer, Release
from gitops_gen.layers.patches import BAD_PATCH, Patcher, SitePatch
from gitops_gen.site.model import Site
from gitops_gen.targets import OutputFiles, Target
from gitops_gen.targets.common.kustomize import check_references
from gitops_gen.targets.common.settings import BAD_SETTING
from gitops_gen.yamlio.tree import dig, merge

PROTECTION_REMOVED = Code(
    "protection-removed",
    "hazard",
    "A patch changes a setting that orders the layers, or that keeps CRDs and the Namespace from being deleted. "
    "Deleting a CRD deletes every pool.",
)
NOT_DECRYPTED = Code(
    "sops-not-decrypted",
    "hazard",
    "Only Flux decrypts SOPS files. Any other target would apply the ciphertext, unless a plugin of yours steps in.",
)

_FORCE = "kustomize.toolkit.fluxcd.io/force"


class Emitted(NamedTuple):
    target: Target
    layers: Sequence[Layer]
    files: OutputFiles
    releases: Mapping[str, Release]  # by component, as the files state them


def emit(declared: Declarations, layers: Sequence[Layer], diagnostics: list[Diagnostic]) -> Emitted:
    site, target = declared.site, declared.target
    assert target
    diagnostics += [*target.check(site, layers), *check_references(layers), *_check_encrypted(target, layers)]
    diagnostics += _check_holds(site, target, layers)
    files = target.emit(site, layers, declared.substitution.active)
    if declared.patcher.patches:
        files = _patched_files(target, declared.patcher, files, diagnostics)
    return Emitted(target, layers, files, _deployed_releases(site, target, layers, files, diagnostics))


def _patched_files(target: Target, patcher: Patcher, files: OutputFiles, diagnostics: list[Diagnostic]) -> OutputFiles:
    patched = dict(files)
    for path, content in files.items():
        if not isinstance(content, bytes):
            patched[path] = [_patched(target, patcher, manifest, diagnostics) for manifest in content]
    # Kustomize patches the CRDs later, so the effect is tried on a stub.
    crd = {"kind": CRD_KIND, "metadata": {"annotations": target.retained}}
    for patch in patcher.patches:
        if patch.target["kind"] == CRD_KIND:
            diagnostics += _check_protection(target, patch, crd, merge(crd, patch.body))
    diagnostics += patcher.unmatched()
    return patched


def _deployed_releases(
    site: Site, target: Target, layers: Sequence[Layer], files: OutputFiles, diagnostics: list[Diagnostic]
) -> dict[str, Release]:
    releases = {}
    for layer in layers:
        planned = layer.content
        if not isinstance(planned, Release):
            continue
        release = target.deployed(files, site, layer, planned)
        if _identity(release) != _identity(planned) or not isinstance(release.values, dict | None):
            message = (
                f"a patch changes the name, namespace or version of the release {layer.name}, or breaks its values"
            )
            hint = "use the site's own settings, which the other layers follow"
            diagnostics.append(BAD_PATCH.at(site.at("patches"), layer.name, message, hint))
            release = planned
        releases[layer.component] = release._replace(values=release.values or {})
    return releases


def _identity(release: Release) -> tuple[str, ...]:
    return release.name, release.namespace, release.repo, release.chart, release.version


def _patched(target: Target, patcher: Patcher, manifest: Manifest, diagnostics: list[Diagnostic]) -> Manifest:
    """Apply the matching patches. The layers' own objects have them already, so only the target's objects change."""
    for patch in patcher.matching(manifest):
        before, manifest = manifest, merge(manifest, patch.body)
        diagnostics += _check_protection(target, patch, before, manifest)
    return manifest


def _check_protection(target: Target, patch: SitePatch, before: Manifest, after: Manifest) -> Iterator[Diagnostic]:
    old, new = _protections(target, before), _protections(target, after)
    if changed := [name for name in old if old[name] != new.get(name)]:
        subject = "/".join(patch.target[key] for key in ("kind", "name") if key in patch.target)
        message = f"this patch changes {listing(changed)}, which the layers' order or safety rests on"
        yield PROTECTION_REMOVED.at(patch.span, subject, message, "leave that out of the patch")


def _protections(target: Target, manifest: Manifest) -> Mapping[str, Any]:
    if manifest.get("kind") not in (CRD_KIND, "Namespace"):
        return target.protections(manifest)
    annotations = {name: dig(manifest, "metadata", "annotations", name) for name in (*target.retained, _FORCE)}
    ca_bundle = dig(manifest, "spec", "conversion", "webhook", "clientConfig", "caBundle")
    return {**annotations, "$patch": manifest.get("$patch"), "caBundle": ca_bundle}


def _check_holds(site: Site, target: Target, layers: Sequence[Layer]) -> Iterator[Diagnostic]:
    """Report `atomic` on a target that writes no hold, as the gate would rely on that hold."""
    if not target.emits_holds and any(layer.hold for layer in layers):
        message = f"{target.title} cannot make a change take effect all at once"
        yield BAD_SETTING.at(site.at("metallb", "atomic"), "atomic", message, "remove `atomic`")


def _check_encrypted(target: Target, layers: Sequence[Layer]) -> Iterator[Diagnostic]:
    if target.decrypts_sops:
        return
    hint = "create the Secret outside git, or use a SealedSecret"
    for layer in layers:
        for copy in layer.copies:
            if copy.encrypted:
                yield NOT_DECRYPTED.at(copy.span, copy.name, f"{target.title} does not decrypt {copy.name}", hint)
