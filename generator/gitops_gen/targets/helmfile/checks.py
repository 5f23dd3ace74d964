"""What Helmfile cannot do, and which settings of a release a site must leave alone."""

import re
from collections.abc import Iterator, Sequence

from gitops_gen.diagnostics.model import Code, Diagnostic
from gitops_gen.diagnostics.wording import did_you_mean, listing
from gitops_gen.layers.model import LONGEST_RELEASE_NAME, Layer, Release
from gitops_gen.site.model import Site
from gitops_gen.targets.common.settings import BAD_SETTING
from gitops_gen.targets.helmfile.releases import release_id, release_name
from gitops_gen.targets.helmfile.settings import read_settings
from gitops_gen.yamlio.tree import dotted, locate, scalars

EVALUATED = Code(
    "helmfile-evaluates-value",
    "hazard",
    "Helmfile replaces `ref+SCHEME://...` in a chart value with what it reads there: a secret, a file or a command's "
    "output. The checks see only the text.",
)
UNSAFE_SETTING = Code(
    "helmfile-protection-removed",
    "hazard",
    "A setting under `helmfile.releases` lets Helm uninstall, roll back or replace, changes the order or the hooks, or "
    "sets chart values that no check sees. Any of these can delete a pool.",
)
CRDS_NOT_SKIPPED = Code(
    "helmfile-crds-not-skipped",
    "note",
    "Helmfile skips the charts' crds/ folders for all releases or for none, and one chart here has no CRD layer.",
)

_REFERENCE = re.compile(r"ref\+[^+:]*://")
_UNSAFE_SETTINGS = {
    # These let Helm uninstall, roll back or replace.
    *("atomic", "cleanupOnFail", "force", "installed", "installedTemplate", "rollbackOnFailure", "updateStrategy"),
    # These change the order.
    *("hooks", "needs", "wait", "waitTemplate"),
    # These set values that no check sees.
    *("reuseValues", "secrets", "set", "setString", "setTemplate"),
}
# The site has a setting of its own for each of these.
_FIXED_SETTINGS = ("name", "namespace", "kubeContext", "chart", "version", "values", "valuesTemplate")


def check(site: Site, layers: Sequence[Layer]) -> Iterator[Diagnostic]:
    for layer in layers:
        if isinstance(layer.content, Release):
            yield from _check_references(layer, layer.content)
    yield from _check_skipped_crds(site, layers)
    yield from _check_names(layers)
    for name in read_settings(site).releases:
        yield from _check_release_settings(site, name, [layer.name for layer in layers])


def _check_references(layer: Layer, release: Release) -> Iterator[Diagnostic]:
    for path, value in scalars(release.values):
        if isinstance(value, str) and _REFERENCE.search(value):
            subject = dotted((layer.name, *path))
            span = locate(release.values, *path) or layer.span
            yield EVALUATED.at(span, subject, f"Helmfile would replace the `ref+` in `{dotted(path)}`", "reword it")


def _check_skipped_crds(site: Site, layers: Sequence[Layer]) -> Iterator[Diagnostic]:
    with_crd_layer = []
    without_crd_layer = []
    for layer in layers:
        if not isinstance(layer.content, Release):
            continue
        if not layer.content.skip_crds:
            without_crd_layer.append(layer.component)
        elif site.get("components", layer.component):
            with_crd_layer.append(layer)
    if not without_crd_layer:
        return
    for layer in with_crd_layer:
        message = f"the first install of {layer.name} also applies its chart's crds/ folder, if it has one"
        yield CRDS_NOT_SKIPPED.at(layer.span, layer.name, message, f"give {listing(without_crd_layer)} its `crds`")


def _check_names(layers: Sequence[Layer]) -> Iterator[Diagnostic]:
    first_by_id: dict[str, Layer] = {}
    for layer in layers:
        first = first_by_id.setdefault(release_id(layer), layer)
        if first is not layer:
            message = f"{first.name} and {layer.name} would both be the Helm release {release_id(layer)}"
            hint = "choose another `releaseName`, or another name in `layerNames`"
            yield BAD_SETTING.at(layer.span, layer.name, message, hint)
        elif len(release_name(layer)) > LONGEST_RELEASE_NAME:
            message = f"`{layer.name}` is longer than the {LONGEST_RELEASE_NAME} characters of a Helm release's name"
            yield BAD_SETTING.at(layer.span, layer.name, message, "shorten the component's name")


def _check_release_settings(site: Site, name: str, layer_names: Sequence[str]) -> Iterator[Diagnostic]:
    section = ("helmfile", "releases", name)
    if name not in layer_names:
        hint = did_you_mean(name, layer_names, f"the layers are {listing(layer_names)}")
        yield BAD_SETTING.at(site.at(*section, key=True), name, f"there is no layer `{name}`", hint)
    for key in site.get(*section, default={}):
        span = site.at(*section, key, key=True)
        if key in _FIXED_SETTINGS:
            hint = "use the site's own setting, which the other layers follow"
            yield BAD_SETTING.at(span, name, f"`{key}` cannot be set for one release", hint)
        elif key in _UNSAFE_SETTINGS:
            message = f"`{key}` can undo what keeps the pools safe"
            yield UNSAFE_SETTING.at(span, f"{name}/{key}", message, "leave it out")
