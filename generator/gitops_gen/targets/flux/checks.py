"""What a site must give Flux, and which settings of Flux's objects a patch must leave alone."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gitops_gen.diagnostics.model import Code, Diagnostic
from gitops_gen.kube.resource import Manifest
from gitops_gen.layers.model import Copy, Layer
from gitops_gen.site.model import Site
from gitops_gen.site.sections import component_sections
from gitops_gen.sources.pins import Pin
from gitops_gen.targets.common import kustomize
from gitops_gen.targets.common.settings import BAD_SETTING, check_output_in_repository
from gitops_gen.targets.flux.git_repositories import source_name, source_url
from gitops_gen.targets.flux.kustomizations import UPSTREAM_SUFFIX
from gitops_gen.targets.flux.objects import layer_of
from gitops_gen.targets.flux.settings import FluxSettings, read_settings
from gitops_gen.targets.flux.version import check_version
from gitops_gen.yamlio.tree import dig

NO_DECRYPTION_KEY = Code("flux-decryption-default", "note", "A SOPS file is among `resources`, and no key is named.")

# The fields below `spec` that keep order and safety, by kind.
_PROTECTED_FIELDS = {
    "Kustomization": ["force", "deletionPolicy", "wait", "sourceRef", "path", "targetNamespace"],
    "HelmRelease": [
        *("install.remediation", "install.force", "install.crds"),
        *("upgrade.remediation", "upgrade.force", "upgrade.crds"),
        *("install.strategy.name", "upgrade.strategy.name"),
    ],
}
# A Kustomization that applies CRDs has these protected fields too.
_PROTECTED_CRD_FIELDS = ["prune", "patches", "commonMetadata.annotations"]


def check(site: Site, layers: Sequence[Layer]) -> Iterator[Diagnostic]:
    settings = read_settings(site)
    yield from check_output_in_repository(site)
    yield from check_version(site, settings)
    for layer in layers:
        yield from _check_layer_name(site, settings, layer)
        yield from _check_ssh_keys(site, layer)
    encrypted: list[Copy] = []
    for layer in layers:
        encrypted += [copy for copy in layer.copies if copy.encrypted]
    if encrypted and not settings.decryption:
        message = "Flux will decrypt this with the controller's own key or cloud identity"
        hint = "for a key in a Secret, set `flux.decryption: {secretRef: {name: NAME}}`"
        yield NO_DECRYPTION_KEY.at(encrypted[0].span, encrypted[0].name, message, hint)


def protections(manifest: Manifest) -> Mapping[str, Any]:
    protected = {}
    # A list is replaced whole, so a patch that adds a dependency easily drops ours.
    dependencies = dig(manifest, "spec", "dependsOn")
    if isinstance(dependencies, list):
        protected = {f"dependsOn {dig(dependency, 'name')}": dependency for dependency in dependencies}

    fields = _PROTECTED_FIELDS.get(manifest.get("kind", ""), [])
    if _applies_crds(manifest):
        fields = [*fields, *_PROTECTED_CRD_FIELDS]
    for field in fields:
        protected[f"spec.{field}"] = dig(manifest, "spec", *field.split(".")) or None
    return protected


def _applies_crds(manifest: Manifest) -> bool:
    return manifest.get("kind") == "Kustomization" and layer_of(manifest).endswith(("-crds", UPSTREAM_SUFFIX))


def _check_layer_name(site: Site, settings: FluxSettings, layer: Layer) -> Iterator[Diagnostic]:
    """Two Kustomizations of one name are one object, which would prune what the other applied."""
    taken = {"flux-system": "the Kustomization that `flux bootstrap` creates"}
    for dependency in settings.depends_on:
        if dependency.get("namespace", settings.namespace) == settings.namespace:
            taken[dependency["name"]] = "a Kustomization in `flux.dependsOn`"
    if layer.name.endswith(UPSTREAM_SUFFIX):
        taken[layer.name] = "the Kustomizations that apply referenced CRDs"
    if layer.custom_name in taken:
        span = site.at(*component_sections(site)[layer.component], "layerNames", layer.role)
        message = f"the name `{layer.name}` belongs to {taken[layer.name]}"
        yield BAD_SETTING.at(span, layer.name, message, "choose another name for the layer")


def _check_ssh_keys(site: Site, layer: Layer) -> Iterator[Diagnostic]:
    """Flux takes the key and the known hosts from a Secret, and has no default for either."""
    for crd_set in kustomize.referenced_in_git(layer):
        pin = crd_set.pin
        uses_ssh = not pin.is_local and source_url(pin).startswith("ssh://")
        if uses_ssh and not crd_set.secret and not _is_secret_patched_in(site, pin):
            message = f"Flux needs a key to fetch the CRDs of {pin.name} over SSH"
            hint = f"set `{crd_set.secret_setting}: {{name: SECRET}}`, use an https URL, or use `crds: vendor`"
            yield BAD_SETTING.at(site.at(*pin.setting.split(".")), pin.name, message, hint)


def _is_secret_patched_in(site: Site, pin: Pin) -> bool:
    for entry in site.get("patches", default=[]):
        target = entry["target"]
        matches = target["kind"] == "GitRepository" and target.get("name") in (None, source_name(pin))
        if matches and dig(entry, "patch", "spec", "secretRef"):
            return True
    return False
