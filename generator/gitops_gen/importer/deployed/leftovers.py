"""Report what the named folders hold besides MetalLB's deployed objects, so that nothing is dropped silently."""

import posixpath
import re
from collections.abc import Sequence
from pathlib import Path

from gitops_gen.diagnostics.model import Label, Source, Span
from gitops_gen.diagnostics.wording import listing
from gitops_gen.importer.deployed.model import SOURCE_KINDS, Deployment
from gitops_gen.importer.deployed.scope import INDEX_FILES, Scope
from gitops_gen.importer.draft import LEFT_OUT, SiteDraft
from gitops_gen.importer.inputs import File
from gitops_gen.kube.resource import Resource
from gitops_gen.metallb.workloads import speaker_container
from gitops_gen.repository.model import AppliedObject, Ref

_DECLARES_METALLB = re.compile(r"\bapiVersion\W+metallb\.io/\w+|\bchart\W+metallb(?![\w/-])")
_COPY_OF_CHART = re.compile(r"(?:^|/)charts/metallb[^/]*/")


def loose_files(
    deployment: Deployment, scope: Scope, named: Sequence[Path], files: list[File], draft: SiteDraft
) -> list[File]:
    """The files that no build has read, which the readers get as they are written."""
    built, failed = deployment.files_read()
    built |= {path for path in failed if posixpath.basename(path) in INDEX_FILES}
    as_written = {*failed, *map(scope.from_top, named), scope.from_top(Path("<stdin>"))}
    evaluated = _evaluated_folders(deployment, scope)
    loose = []
    for file in files:
        name, _ = file
        path = scope.from_top(Path(name))
        if path in built:
            continue
        if path and path not in as_written and evaluated.holds(path):
            is_metallb_file = _report_undeployed(file, path, deployment, draft)
            if is_metallb_file or deployment.starts_in(scope):
                continue
        loose.append(file)
    return loose


def _evaluated_folders(deployment: Deployment, scope: Scope) -> Scope:
    """The folders in which a file that no build reads is not deployed.

    For a cluster, that is every named folder. A build that is applied by hand speaks only for its own folder.
    """
    return scope if deployment.is_cluster else Scope(scope.top, [owner.ref.name for owner in deployment.owners])


def _report_undeployed(file: File, path: str, deployment: Deployment, draft: SiteDraft) -> bool:
    """Report a file of MetalLB's that nothing deploys. Returns whether it is one, and so stays out of the site."""
    name, content = file
    if _COPY_OF_CHART.search(path) and not deployment.files.is_file(path):
        if re.search(r"/metallb[^/]*/Chart\.yaml$", path):
            message = f"the copy of MetalLB's chart in {posixpath.dirname(path)} is left out: the site downloads it"
            draft.report(LEFT_OUT, None, message, "if you have changed the copy, use `metallb.values` for that")
        return True
    source = Source(name, content.decode(errors="replace"))
    if declaration := _DECLARES_METALLB.search(source.text):
        message = "this file is left out: nothing applies it, so it is not deployed today"
        hint = "to import it all the same, name the file itself too"
        draft.report(LEFT_OUT, Span(source, *declaration.span()), message, hint, severity="hazard")
    return declaration is not None


def report_companions(deployment: Deployment, own_files: set[str], draft: SiteDraft) -> None:
    """Report the other objects that are deployed with MetalLB's, and that deleting the old files would remove."""
    companions = _companions(deployment, own_files)
    if not companions:
        return
    kinds = listing(dict.fromkeys(applied.kind for applied in companions))
    message = f"the site has no place for what is deployed along with MetalLB: {kinds}"
    first, *others = {applied.file: applied.at("kind") for applied in companions}.values()
    labels = [Label(span, "") for span in others]
    if draft.keeps_owners:
        draft.report(LEFT_OUT, first, message, "keep those files where they are", *labels)
    else:
        hint = "list those files under `resources` in the site, or keep deploying them yourself"
        draft.report(LEFT_OUT, first, message, hint, *labels, severity="hazard")


def _companions(deployment: Deployment, own_files: set[str]) -> list[AppliedObject]:
    imported = _imported(deployment)
    # The chart takes the place of all that is in upstream's manifest.
    manifests = {applied.file for _, applied in deployment.objects if speaker_container(Resource(applied.built))}
    companions = []
    for _, applied in deployment.all_objects():
        if applied.file in own_files - manifests and applied.ref not in imported and applied.kind not in SOURCE_KINDS:
            companions.append(applied)
    return companions


def _imported(deployment: Deployment) -> set[Ref]:
    imported = {owner.ref for owner in deployment.appliers}
    for _, applied in (*deployment.objects, *deployment.referenced):
        if applied.kind != "MetalLB":  # the operator's object only tells the site what runs
            imported.add(applied.ref)
    return imported
