"""Settings that follow from the rest of the cluster: layer names, a shared Namespace, the engine's version."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from gitops_gen.importer.deployed.model import Deployment
from gitops_gen.importer.draft import CONVERTED, CREATE_NAMESPACE, LAYER_NAMES, SiteDraft
from gitops_gen.importer.located import Located
from gitops_gen.kube.variables import variables_in
from gitops_gen.metallb.layers import NAME
from gitops_gen.repository.flux.sources import reference
from gitops_gen.repository.model import KUSTOMIZATION, Owner, Ref, list_at, map_at, text_at
from gitops_gen.repository.search import documents_in
from gitops_gen.yamlio.tree import dig

_FLUX_VERSION = re.compile(r"[v~]?(2\.[0-9]+)(?:\.[0-9x*]+)?")
_ARGOCD_VERSION = re.compile(r"argoproj/(?:argocd:|argo-cd\b.*?(?:/|ref=))v([0-9]\.[0-9]+)\.[0-9]")


def add_layer_names(deployment: Deployment, replaced: list[Owner], draft: SiteDraft) -> None:
    """Name the layers after the Kustomizations that they replace, which keeps their objects and each `dependsOn`."""
    kustomizations = [owner for owner in replaced if owner.kind == KUSTOMIZATION]
    layers: dict[str, Owner] = {}
    for owner in kustomizations:
        layers.setdefault(deployment.layer_of(owner, draft.leaves_installer), owner)
    names = {layer: owner.ref.name for layer, owner in layers.items()}
    if NAME in names.values():
        names.setdefault("release", f"{NAME}-release")
    for layer, name in names.items():
        draft.set((*LAYER_NAMES, layer), Located(name))
    gone = {owner.ref for owner in set(kustomizations) - set(layers.values())}
    for owner in deployment.cluster_owners:
        if owner not in replaced:
            _report_dangling(owner, gone, draft)


def _report_dangling(owner: Owner, gone: set[Ref], draft: SiteDraft) -> None:
    for index, entry in enumerate(list_at(owner.spec, "dependsOn")):
        needed = reference(entry, owner.ref.namespace, owner.kind)
        if needed in gone:
            message = f"{owner.ref} depends on `{needed.name}`, and no layer of the site has that name"
            hint = "make it depend on the config layer"
            draft.report(CONVERTED, owner.at("spec", "dependsOn", index, "name"), message, hint, severity="hazard")


def add_shared_namespace(deployment: Deployment, own_files: set[str], draft: SiteDraft) -> None:
    """The site creates the Namespace only where MetalLB's own files did, or where nothing else uses it."""
    name = deployment.namespace
    declared = [applied.file for _, applied in deployment.referenced if applied.kind == "Namespace"]
    if own_files.intersection(declared):
        return
    if declared:
        draft.infer(CREATE_NAMESPACE, Located(False), f"{declared[0]} creates `{name}`")
    for owner in deployment.owners:
        for release in owner.releases:
            if name and release.namespace == name and owner not in deployment.appliers:
                draft.infer(CREATE_NAMESPACE, Located(False), f"the release `{release.name}` is in `{name}` too")


def add_engine_version(deployment: Deployment, section: Literal["flux", "argocd"], draft: SiteDraft) -> None:
    versions_in = _flux_versions if section == "flux" else _argocd_versions
    for owner in deployment.cluster_owners:
        for version in versions_in(owner):
            draft.settings.setdefault((section, "version"), Located(version))


def _flux_versions(owner: Owner) -> Iterator[str]:
    """The Flux versions in what `flux bootstrap` commits, or in a FluxInstance. A range such as 2.x is skipped."""
    stated = [text_at(release.values, "instance", "distribution", "version") for release in owner.releases]
    for applied in owner.objects:
        labels = map_at(applied.data, "metadata", "labels")
        if applied.kind == "FluxInstance":
            stated.append(text_at(applied.data, "spec", "distribution", "version"))
        elif applied.kind == "Deployment" and labels.get("app.kubernetes.io/part-of") == "flux":
            stated.append(text_at(labels, "app.kubernetes.io/version"))
    for text in stated:
        if match := _FLUX_VERSION.fullmatch(text):
            yield match[1]


def _argocd_versions(owner: Owner) -> Iterator[str]:
    """The Argo CD versions in the URL of upstream's manifest, or in an image. A chart's version is not Argo CD's."""
    stated = [unseen.name for unseen in owner.unseen]
    stated += [text_at(item.data, "spec", "template", "spec", "containers", 0, "image") for item in owner.objects]
    for release in owner.releases:
        if release.chart == "argo-cd":
            stated.append("argoproj/argocd:" + text_at(release.values, "global", "image", "tag"))
    for text in stated:
        if match := _ARGOCD_VERSION.search(text):
            yield match[1]


def add_variables_file(deployment: Deployment, site: Path, draft: SiteDraft) -> None:
    """Set `flux.variablesFile` if one ConfigMap sets every variable, so that the checks can see the addresses."""
    used, sources = _variables_and_sources(deployment)
    holders = []
    for _, applied in deployment.all_objects():
        if applied.ref in sources and used & {*map_at(applied.data, "data"), *map_at(applied.data, "stringData")}:
            holders.append(applied)
    if len(holders) != 1 or holders[0].kind != "ConfigMap":
        return
    config_map = holders[0]
    written = documents_in(deployment.files, config_map.file)
    values = map_at(written, 0, "data")
    if len(written) == 1 and used <= values.keys() and values == config_map.data["data"]:
        path = os.path.relpath(deployment.files.top / config_map.file, site.parent)
        draft.set(("flux", "variablesFile"), Located(Path(path).as_posix()))


def _variables_and_sources(deployment: Deployment) -> tuple[set[str], set[Ref]]:
    """The variables that the site will leave to Flux, and the ConfigMaps and Secrets that Flux looks in."""
    used: set[str] = set()
    sources: set[Ref] = set()
    for owner, applied in deployment.objects:
        spec = applied.built.get("spec")
        imported = spec if applied.group == "metallb.io" else dig(spec, "values")
        used.update(name for _, name in variables_in(imported))
        used.difference_update(map_at(owner.spec, "postBuild", "substitute"))
        entries = list_at(owner.spec, "postBuild", "substituteFrom")
        sources.update(reference(entry, owner.ref.namespace) for entry in entries)
    return used, sources
