"""Check that the repository applies each site's output, and does not patch away its protections."""

from collections.abc import Iterator

from gitops_gen.audit import codes
from gitops_gen.diagnostics.model import Diagnostic, Label, Span
from gitops_gen.diagnostics.wording import listing
from gitops_gen.repository.files import Files, is_within, join
from gitops_gen.repository.model import AppliedObject, Cluster, Owner
from gitops_gen.repository.positions import as_written
from gitops_gen.targets import Target, all_targets


def check_output(folder: str, files: Files, clusters: list[Cluster], outputs: list[str]) -> Iterator[Diagnostic]:
    for target in all_targets():
        if target.entry_file is None:
            continue
        entry = join(folder, target.entry_file.name)
        if not files.is_file(entry):
            continue
        candidates = _clusters_with(target.entry_file.applied_by, clusters, outputs)
        if candidates and not any(_applies(cluster, entry) for cluster in candidates):
            yield _not_applied(folder, Span(files.source(entry), 0, 0), candidates)
        for cluster in candidates:
            yield from _lost_protections(folder, cluster, target)


def _clusters_with(kind: str, clusters: list[Cluster], outputs: list[str]) -> list[Cluster]:
    """The clusters that have an owner of this kind, except those whose root is a site's output."""
    return [cluster for cluster in clusters if cluster.root not in outputs and _has_owner_of_kind(cluster, kind)]


def _not_applied(folder: str, span: Span, clusters: list[Cluster]) -> Diagnostic:
    hint = f"list that folder in a kustomization that {listing([cluster.root for cluster in clusters], 'or')} applies"
    return codes.OUTPUT_NOT_APPLIED.at(span, folder, f"nothing applies the output in {folder}", hint)


def _has_owner_of_kind(cluster: Cluster, kind: str) -> bool:
    return any(owner.kind == kind for owner in cluster.owners)


def _applies(cluster: Cluster, file: str) -> bool:
    """Whether the cluster reads `file`. An owner that does not build counts, so that no second error follows."""
    return any(file in owner.inputs for owner in cluster.owners)


def _lost_protections(folder: str, cluster: Cluster, target: Target) -> Iterator[Diagnostic]:
    """One diagnostic for each owner outside the output whose patches change a protective setting in it."""
    changes: dict[Owner, dict[str, AppliedObject]] = {}
    for owner, applied in cluster.objects():
        if is_within(applied.file, folder):
            for setting in _changed_protections(applied, target):
                parent = _nearest_owner_outside(owner, folder)
                changes.setdefault(parent, {}).setdefault(setting, applied)
    for parent, settings in changes.items():
        message = f"{parent.ref} patches {listing(settings)} in the output in {folder}"
        hint = "keep the patch off the site's objects, as with a `labelSelector` or a `name` in its `target`"
        first = next(iter(settings.values()))
        label = Label(first.at(), "one of the objects that it changes")
        yield codes.OUTPUT_UNPROTECTED.at(parent.at("spec", "patches") or first.at(), folder, message, hint, label)


def _nearest_owner_outside(owner: Owner, folder: str) -> Owner:
    while owner.parent and owner.declaration and is_within(owner.declaration.file, folder):
        owner = owner.parent
    return owner


def _changed_protections(applied: AppliedObject, target: Target) -> list[str]:
    written = as_written(applied.built, applied.files.source(applied.file))
    if written is None:
        return []
    before, after = target.protections(written.data), target.protections(applied.built)
    return [setting for setting, value in before.items() if after.get(setting) != value]
