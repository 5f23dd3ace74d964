"""What the rest of the cluster means for the site: names that others wait for, a shared Namespace, the engine."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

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
    """A Kustomization that keeps its name keeps its objects, and whatever has it in `dependsOn` goes on working."""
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
        if (needed := reference(entry, owner.ref.namespace, owner.kind)) in gone:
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


def add_flux_version(deployment: Deployment, draft: SiteDraft) -> None:
    for owner in deployment.cluster_owners:
        for version in _flux_versions(owner):
            draft.settings.setdefault(("flux", "version"), Located(version))


def add_argocd_version(deployment: Deployment, draft: SiteDraft) -> None:
    for owner in deployment.cluster_owners:
        for version in _argocd_versions(owner):
            draft.settings.setdefault(("argocd", "version"), Located(version))


def _flux_versions(owner: Owner) -> Iterator[str]:
    """From what `flux bootstrap` commits, or from the Flux Operator. A range such as 2.x names none."""
    stated = [text_at(release.values, "instance", "distribution", "version") for release in owner.releases]
    for applied in owner.objects:
        labels = map_at(applied.data, "metadata", "labels")
        if applied.kind == "FluxInstance":
            stated.append(text_at(applied.data, "spec", "distribution", "version"))
        elif applied.kind == "Deployment" and labels.get("app.kubernetes.io/part-of") == "flux":
            stated.append(text_at(labels, "app.kubernetes.io/version"))
    return (match[1] for text in stated if (match := _FLUX_VERSION.fullmatch(text)))


def _argocd_versions(owner: Owner) -> Iterator[str]:
    """From the URL of upstream's manifest, or from an image. The chart's own version is not Argo CD's."""
    stated = [unseen.name for unseen in owner.unseen]
    stated += [text_at(item.data, "spec", "template", "spec", "containers", 0, "image") for item in owner.objects]
    for release in owner.releases:
        if release.chart == "argo-cd":
            stated.append("argoproj/argocd:" + text_at(release.values, "global", "image", "tag"))
    return (match[1] for text in stated if (match := _ARGOCD_VERSION.search(text)))


def add_variables_file(deployment: Deployment, site: Path, draft: SiteDraft) -> None:
    """With the ConfigMap that sets every variable, the checks see the addresses."""
    used, sources = _variables_and_sources(deployment)
    holders = []
    for _, applied in deployment.all_objects():
        if applied.ref in sources and used & {*map_at(applied.data, "data"), *map_at(applied.data, "stringData")}:
            holders.append(applied)
    if len(holders) != 1 or holders[0].kind != "ConfigMap":
        return
    written = documents_in(deployment.files, holders[0].file)
    values = map_at(written, 0, "data")
    if len(written) == 1 and used <= values.keys() and values == holders[0].data["data"]:
        path = os.path.relpath(deployment.files.top / holders[0].file, site.parent)
        draft.set(("flux", "variablesFile"), Located(Path(path).as_posix()))


def _variables_and_sources(deployment: Deployment) -> tuple[set[str], set[Ref]]:
    """The variables that the site will leave to Flux, and the ConfigMaps and Secrets that Flux looks in."""
    used: set[str] = set()
    sources: set[Ref] = set()
    for owner, applied in deployment.objects:
        spec = applied.built.get("spec")
        used.update(name for _, name in variables_in(spec if applied.group == "metallb.io" else dig(spec, "values")))
        used.difference_update(map_at(owner.spec, "postBuild", "substitute"))
        entries = list_at(owner.spec, "postBuild", "substituteFrom")
        sources.update(reference(entry, owner.ref.namespace) for entry in entries)
    return used, sources
