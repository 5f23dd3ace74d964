"""What a site must give Argo CD, and which settings of an Application a patch must leave alone."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gitops_gen.diagnostics.model import Diagnostic
from gitops_gen.kube.resource import Manifest
from gitops_gen.layers.model import Layer
from gitops_gen.site.model import Site
from gitops_gen.targets.argocd.annotations import CONFIG_WAVE, SYNC_WAVE, wave_of
from gitops_gen.targets.argocd.applications import sources_of
from gitops_gen.targets.argocd.settings import application_name, read_repo_settings, read_settings
from gitops_gen.targets.argocd.sources import unpatchable_crds
from gitops_gen.targets.common.settings import BAD_SETTING, check_oldest_version, check_output_in_repository
from gitops_gen.yamlio.tree import dig

# With label tracking the name is also a label's value, so with `-crds` it must fit in 63 characters.
_APPLICATION_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,56}[a-z0-9])?")


def check(site: Site, layers: Sequence[Layer]) -> Iterator[Diagnostic]:
    yield from check_output_in_repository(site)
    yield from check_oldest_version(site, "Argo CD", read_settings(site).version, oldest="2.9")
    if not read_repo_settings(site).url:
        span = site.at("repo") if site.get("repo") else site.at("target")
        message = "Argo CD needs the URL of the repository that holds this site"
        yield BAD_SETTING.at(span, site.name, message, "add `repo: {url: https://git.example.com/infra.git}`")
    yield from _check_application_names(site, layers)
    for layer in layers:
        yield from _check_crd_patches(layer)


def protections(manifest: Manifest) -> Mapping[str, Any]:
    if manifest.get("kind") != "Application":
        # A later wave than the config layer's is harmless.
        return {SYNC_WAVE: min(wave_of(manifest), CONFIG_WAVE)}
    options = str(dig(manifest, "spec", "syncPolicy", "syncOptions"))
    patched_sources = [source for source in sources_of(manifest) if dig(source, "kustomize", "patches")]
    return {
        "metadata.finalizers": dig(manifest, "metadata", "finalizers") or None,
        "spec.syncPolicy.syncOptions": re.findall("(?:Replace|Force)=true", options),
        "spec.sources": [source["kustomize"] for source in patched_sources],
    }


def _check_application_names(site: Site, layers: Sequence[Layer]) -> Iterator[Diagnostic]:
    span = site.at("argocd", "application") if site.get("argocd") else site.at("target")
    is_named_after_clone = site.path == site.root / "site.yaml" and not site.get("name")
    if is_named_after_clone and "{name}" in read_settings(site).name_pattern:
        message = "the Application would be named after the clone's folder, which differs between machines"
        yield BAD_SETTING.at(span, site.name, message, "set `name`")
    for name in dict.fromkeys(application_name(site, layer.component) for layer in layers):
        if not _APPLICATION_NAME.fullmatch(name):
            hint = "set `argocd.application` to at most 58 lower-case letters, digits and dashes"
            yield BAD_SETTING.at(span, site.name, f"`{name}` cannot name an Application", hint)


def _check_crd_patches(layer: Layer) -> Iterator[Diagnostic]:
    for crd_set in unpatchable_crds(layer):
        if crd_set.patches:
            message = f"Argo CD cannot patch the referenced CRDs of {crd_set.pin.name}"
            hint = (
                "use `crds: vendor`; or, if the folder has a kustomization, set the component's `crds.kustomize: true`"
            )
            yield BAD_SETTING.at(crd_set.pin.span, crd_set.pin.name, message, hint)
