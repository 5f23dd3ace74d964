"""Give the readers what a cluster gets from the named folders, in place of the files as they are written."""

from collections.abc import Sequence
from pathlib import Path

from gitops_gen.importer.deployed.documents import as_document
from gitops_gen.importer.deployed.find import find_deployment
from gitops_gen.importer.deployed.leftovers import loose_files, report_companions
from gitops_gen.importer.deployed.model import Deployment
from gitops_gen.importer.deployed.remote import add_remote_parts
from gitops_gen.importer.deployed.scope import Scope, scope_of
from gitops_gen.importer.deployed.surroundings import (
    add_engine_version,
    add_layer_names,
    add_shared_namespace,
    add_variables_file,
)
from gitops_gen.importer.draft import SiteDraft, is_plain_base
from gitops_gen.importer.inputs import File, ImportInputs
from gitops_gen.importer.readers.argocd import is_chart
from gitops_gen.kube.variables import variables_in
from gitops_gen.metallb.upstream import is_upstream_manifest
from gitops_gen.repository.argocd.applications import sources_of
from gitops_gen.repository.model import APPLICATION, KUSTOMIZATION, Owner
from gitops_gen.yamlio.read import display_name


def read_inputs(paths: Sequence[Path], files: list[File], site: Path, draft: SiteDraft) -> ImportInputs:
    """Collect the readers' documents. `files` are what `paths` name or hold, and `site` is where the site will be."""
    scope = scope_of(paths)
    deployment = find_deployment(scope, draft) if scope else None
    if not scope or not deployment:
        return ImportInputs(files, draft)
    inputs = ImportInputs(loose_files(deployment, scope, paths, files, draft), draft)
    inputs.followed += _also_read(deployment, scope)
    taken_over = _taken_over(deployment, draft)
    replaced = [owner for owner in taken_over if deployment.is_dedicated(owner)]
    _add_documents(deployment, taken_over, inputs, draft)
    concerned = deployment.appliers if deployment.is_cluster else deployment.owners
    for owner in concerned:
        add_remote_parts(deployment, owner, draft)
    own_files = _own_files(deployment, scope, replaced, draft)
    report_companions(deployment, own_files, draft)
    add_shared_namespace(deployment, own_files, draft)
    _add_engine_settings(deployment, taken_over, replaced, site, draft)
    return inputs


def _also_read(deployment: Deployment, scope: Scope) -> list[str]:
    paths = {applied.file for _, applied in deployment.objects}
    paths.update(owner.declaration.file for owner in deployment.appliers if owner.declaration)
    return [display_name(scope.top / path) for path in sorted(paths) if not scope.holds(path)]


def _taken_over(deployment: Deployment, draft: SiteDraft) -> list[Owner]:
    """The owners whose share of MetalLB moves to the site's own Kustomizations or Application.

    A site that only configures MetalLB needs none of its own, unless Flux must fill in its variables.
    """
    if any(applied.kind == "MetalLB" for _, applied in deployment.objects):
        draft.leave_installer()
    has_installer = any(deployment.installs(owner) for owner in deployment.appliers)
    if draft.options.install or (has_installer and not draft.leaves_installer):
        return deployment.appliers
    if draft.options.target:
        draft.keeps_owners = is_plain_base(draft.options.target)
    else:
        draft.keeps_owners = not _uses_variables(deployment)
    if draft.keeps_owners:
        return []
    return [owner for owner in deployment.appliers if deployment.configures(owner)]


def _uses_variables(deployment: Deployment) -> bool:
    specs = [applied.built.get("spec") for _, applied in deployment.objects if applied.group == "metallb.io"]
    return any(variables_in(specs))


def _own_files(deployment: Deployment, scope: Scope, replaced: list[Owner], draft: SiteDraft) -> set[str]:
    """The files that the user will think of as MetalLB's, and so may delete once there is a site."""
    files = {applied.file for owner in replaced for applied in owner.objects}
    if deployment.starts_in(scope):
        return files
    for owner, applied in deployment.all_objects():
        stays_with_installer = draft.leaves_installer and not deployment.configures(owner)
        if scope.holds(applied.file) and not stays_with_installer:
            files.add(applied.file)
    return files


def _add_engine_settings(
    deployment: Deployment, taken_over: list[Owner], replaced: list[Owner], site: Path, draft: SiteDraft
) -> None:
    kinds = {owner.kind for owner in taken_over}
    if KUSTOMIZATION in kinds:
        add_engine_version(deployment, "flux", draft)
        add_layer_names(deployment, replaced, draft)
        add_variables_file(deployment, site, draft)
    elif APPLICATION in kinds:
        add_engine_version(deployment, "argocd", draft)


def _add_documents(deployment: Deployment, taken_over: list[Owner], inputs: ImportInputs, draft: SiteDraft) -> None:
    """Give the readers MetalLB's objects, the sources and values that they name, and the owners that apply them."""
    # The bootstrap often holds the same objects as the root Kustomization or Application.
    unique = {repr(applied.built): (owner, applied) for owner, applied in deployment.objects}
    documents = [as_document(owner, applied, draft) for owner, applied in unique.values()]
    for owner in deployment.appliers:
        if not (owner.parent and owner.declaration) or repr(owner.declaration.built) in unique:
            continue
        if _has_site_settings(owner, taken_over):
            declaration = as_document(owner.parent, owner.declaration, draft)
            documents.append(declaration)
            if not deployment.is_dedicated(owner):
                inputs.shared_owners.append(declaration.data)
    inputs.add_built(documents, [as_document(owner, applied, draft) for owner, applied in deployment.referenced])


def _has_site_settings(owner: Owner, taken_over: list[Owner]) -> bool:
    """Whether the site takes settings from this Kustomization or Application."""
    if owner.kind == APPLICATION:
        return owner in taken_over or any(map(is_chart, sources_of(owner.spec).values()))
    # A Kustomization that reads upstream's repository says nothing about the source that will serve the site.
    is_upstream = any(unseen.kind == "other source" and is_upstream_manifest(unseen.name) for unseen in owner.unseen)
    return owner.kind == KUSTOMIZATION and owner in taken_over and not is_upstream
