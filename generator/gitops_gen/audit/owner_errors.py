"""The errors of a single owner, which need no other owner to explain them."""

import posixpath

from gitops_gen.audit import codes
from gitops_gen.diagnostics.model import Diagnostic, Label, Span
from gitops_gen.diagnostics.wording import closest, listing
from gitops_gen.repository.files import Files, join, parent_of
from gitops_gen.repository.model import APPLICATION, KUSTOMIZATION, AppliedObject, BuildFailure, Owner, Repository
from gitops_gen.repository.search import in_inactive_folder
from gitops_gen.site.discover import is_site_name
from gitops_gen.yamlio.lenient import parse_keeping_last


def subject_of(owner: Owner) -> str:
    return f"{owner.kind}/{owner.ref.qualified_name}"


def failed_build(owner: Owner, failure: BuildFailure, files: Files) -> Diagnostic:
    declared = owner.at("metadata", "name")
    if failure.missing_path:
        hint = _path_hint(failure.missing_path, files)
        return codes.PATH_MISSING.at(failure.span, subject_of(owner), f"{owner.ref}: {failure.message}", hint)
    if site_file := _scanned_site_file(owner, failure, files):
        message = f"{owner.ref} does not build, as Flux takes the site file {site_file} for a manifest"
        hint = "move the site file out of that folder, or add a kustomization.yaml that lists what to apply"
        return codes.SITE_FILE_SCANNED.at(Span(files.source(site_file), 0, 0), site_file, message, hint)
    message = f"{owner.ref} does not build: {failure.message}"
    hint = "fix the folder; to see the whole message, run `kustomize build` or `helm template` on it"
    if failure.span is None:
        if "expected kind != 'Component'" in failure.message:
            hint = "list a Component under `components`, not under `resources`"
        return codes.BUILD_FAILED.at(declared, subject_of(owner), message, hint)
    hint = "correct this file, or commit what it needs"
    file = failure.span.source.name
    return codes.BUILD_FAILED.at(failure.span, file, message, hint, Label(declared, "built for this"))


def _path_hint(path: str, files: Files) -> str:
    if files.is_folder(path) or files.is_file(path):
        return "name a folder that has what is to be applied, and that `ignore` and .sourceignore keep"
    siblings = [posixpath.basename(other) for other in files.children(parent_of(path)) if files.is_folder(other)]
    if match := closest(posixpath.basename(path), siblings):
        return f"did you mean `{join(parent_of(path), match)}`?"
    return "correct the path, or commit the folder; git does not keep an empty one"


def _scanned_site_file(owner: Owner, failure: BuildFailure, files: Files) -> str | None:
    if owner.kind != KUSTOMIZATION:
        return None
    path = failure.file
    is_site = path in owner.inputs and is_site_name(files.top / path)
    return path if is_site and b"apiVersion:" not in files.read(path) else None


def refuse_unreadable_roots(repository: Repository, scope: str) -> None:
    """Raise Refused for a root file that is not valid YAML, as its cluster would otherwise be skipped silently."""
    for path in repository.unapplied:
        may_be_a_root = not repository.clusters or posixpath.basename(path) == "gotk-sync.yaml"
        is_template = b"{{" in repository.files.read(path)
        if may_be_a_root and not is_template and not in_inactive_folder(path, scope):
            parse_keeping_last(repository.files.source(path))


def lacks_namespace(applied: AppliedObject) -> bool:
    """Whether the object states no namespace. One that depends on an unreadable variable counts as stated."""
    metadata = applied.data.get("metadata")
    return isinstance(metadata, dict) and not metadata.get("namespace")


def namespace_unset(owner: Owner, objects: list[AppliedObject]) -> Diagnostic:
    first, *others = objects
    setting = "destination.namespace" if owner.kind == APPLICATION else "targetNamespace"
    message = f"{first.ref} has no namespace, so {owner.ref} cannot apply it"
    hint = f"set `metadata.namespace`, or `{setting}` on {owner.ref}"
    related = [Label(applied.at(), "nor has this") for applied in others[:3]]
    return codes.NAMESPACE_UNSET.at(first.at(), subject_of(owner), message, hint, *related)


def version_not_served(owner: Owner, applied: AppliedObject, served: set[str]) -> Diagnostic:
    message = f"{owner.ref} applies {applied.ref} in a version that its CRD does not serve"
    hint = f"use {listing(sorted(served), 'or')}, or apply a CRD that serves this version"
    return codes.CRD_MISSING.at(applied.at("apiVersion"), f"{subject_of(owner)}/{applied.kind}", message, hint)
