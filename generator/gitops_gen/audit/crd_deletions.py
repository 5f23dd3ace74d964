"""A commit that deletes CRDs, and with them every object of their kinds."""

from collections.abc import Iterator
from typing import NamedTuple

from gitops_gen.audit import codes, owned_crds, owner_errors
from gitops_gen.audit.deletions import Deletion, InventoryChange, deletes_its_objects, labels_and_annotations
from gitops_gen.audit.engines import FLUX
from gitops_gen.audit.explain import holder_of
from gitops_gen.audit.inventory import Inventory, crd_ref, defined_by
from gitops_gen.audit.owned_crds import OwnedCrds
from gitops_gen.audit.unseen import UnreadPart
from gitops_gen.diagnostics.model import Diagnostic, Label, Severity, Span
from gitops_gen.diagnostics.wording import listing
from gitops_gen.kube.crds import CRD_KIND
from gitops_gen.repository.model import HELM_RELEASE, KUSTOMIZATION, AppliedObject, Owner, Ref, text_at
from gitops_gen.repository.read import site_outputs
from gitops_gen.targets.common.ownership import HELM_RESOURCE_POLICY


class _Change(NamedTuple):
    """One change in the commit, with all the CRDs that it deletes."""

    owner: Owner  # the owner that is changed or removed
    summary: str
    crds: list[OwnedCrds]
    first_step: str  # what to commit first, so that the CRDs are kept
    span: Span | None
    related: tuple[Label, ...] = ()


def check_crd_deletions(before: Inventory, after: Inventory) -> list[Diagnostic]:
    commit = InventoryChange(before, after)
    diagnostics = []
    reported: set[OwnedCrds] = set()
    for old, new in commit.owners_in_both_commits():
        for change in _changes(old, new, commit):
            # A release with two owners is deleted by both.
            if not reported.issuperset(change.crds):
                reported.update(change.crds)
                diagnostics.append(_diagnostic(change, commit))
    return diagnostics


def _changes(old: Owner, new: Owner, commit: InventoryChange) -> Iterator[_Change]:
    if setting := _reinstalling_setting(old, new, commit):
        crds = list(_deleted_with(old, old, commit))
        summary = f"{old.ref} gets another {setting}, so Flux uninstalls it first"
        yield _Change(old, summary, crds, _how_to_keep(old, crds), new.at("metadata", "name"))
        return
    deletions = list(commit.pruned(old, new))
    for deletion in deletions:
        yield from _removed_owner(deletion, new, commit)
    dropped = [deletion for deletion in deletions if deletion.applied.kind == CRD_KIND]
    if old.kind == HELM_RELEASE:
        yield from _dropped_by_upgrade(old, new, dropped, commit)
    elif commit.may_prune(old, new):
        yield from _dropped_by_pruning(old, new, dropped, commit)


def _reinstalling_setting(old: Owner, new: Owner, commit: InventoryChange) -> str:
    """The changed setting that makes Flux uninstall a HelmRelease and install it again. Empty if there is none."""
    if old.kind != HELM_RELEASE or not old.releases or not new.releases:
        return ""
    before, after = old.releases[0], new.releases[0]
    settings = {
        "release name": (before.name, after.name),
        "target namespace": (before.namespace, after.namespace),
        "storage namespace": (_storage_namespace(old), _storage_namespace(new)),
    }
    upgrades_in_place = text_at(new.spec, "upgrade", "chartNameChangeStrategy") == "InPlaceUpdate"
    if not upgrades_in_place and commit.after.charts.surely_differ(before, after):
        settings["chart"] = (before.chart, after.chart)
    for name, (old_value, new_value) in settings.items():
        if old_value and new_value and old_value != new_value:
            return name
    return ""


def _storage_namespace(release: Owner) -> str:
    return text_at(release.spec, "storageNamespace") if release.spec.get("storageNamespace") else release.ref.namespace


def _new_unread_parts(old: Owner, new: Owner, commit: InventoryChange) -> list[UnreadPart]:
    """The unreadable parts that the owner gains in this commit. An object that has vanished may be in one now."""
    earlier = owned_crds.unread_parts_of(old, commit.before)
    return [part for part in owned_crds.unread_parts_of(new, commit.after) if not _is_among(part, earlier)]


def _is_among(part: UnreadPart, others: list[UnreadPart]) -> bool:
    """Whether `others` has the same part, in any version."""
    return any(other.words == part.words for other in others)


def _possibly_deleted(crds: list[OwnedCrds]) -> list[OwnedCrds]:
    return [entry._replace(is_certain=False) for entry in crds]


def _removed_owner(deletion: Deletion, pruner: Owner, commit: InventoryChange) -> Iterator[_Change]:
    removed = commit.owner_declared_by(deletion)
    if removed is None:
        return
    crds = list(_deleted_with(removed, deletion.owner, commit))
    if not crds:
        return
    if any(not part.is_one_project for part in _new_unread_parts(deletion.owner, pruner, commit)):
        crds = _possibly_deleted(crds)
    was_here = (Label(removed.at("metadata", "name"), "as it is in the base commit"),)
    if deletion.moved_to:
        summary = f"{removed.ref} moves to {deletion.moved_to.ref}, and {pruner.ref} can prune it before it is there"
        first_step = f"annotate {removed.ref} with {_prune_protection(pruner)}"
        yield _Change(removed, summary, crds, first_step, deletion.moved_to.at("metadata", "name"), was_here)
    else:
        summary = f"{removed.ref} is removed or renamed, so {pruner.ref} prunes it"
        yield _Change(removed, summary, crds, _how_to_keep(removed, crds), pruner.at("metadata", "name"), was_here)


def _deleted_with(owner: Owner, pruner: Owner, commit: InventoryChange) -> Iterator[OwnedCrds]:
    waiting = [owner]
    for current in waiting:  # the list grows during the loop
        if not deletes_its_objects(current):
            continue
        yield from owned_crds.in_charts(current, commit.before)
        for part in owned_crds.unread_parts_of(current, commit.before):
            yield from owned_crds.in_unread_part(part, commit.before)
        for deletion in commit.deleted_with(current, pruner):
            child = commit.owner_declared_by(deletion)
            if child and child not in waiting:
                waiting.append(child)
            elif deletion.applied.kind == CRD_KIND:
                yield _as_owned(current, deletion.applied)


def _as_owned(owner: Owner, crd: AppliedObject) -> OwnedCrds:
    return OwnedCrds(owner, defined_by(crd).name, frozenset([defined_by(crd)]))


def _dropped_by_pruning(old: Owner, new: Owner, dropped: list[Deletion], commit: InventoryChange) -> Iterator[_Change]:
    crds = list(_dropped_remote_crds(old, new, commit))
    new_parts = _new_unread_parts(old, new, commit)
    for deletion in dropped:
        owned = _as_owned(old, deletion.applied)
        if not any(part.mentions([owned.name]) for part in new_parts):
            may_have_moved = any(part.could_hold_crd([owned.name]) for part in new_parts)
            crds.append(owned._replace(is_certain=not may_have_moved))
    if crds:
        related = tuple(Label(deletion.applied.at(), "one of them, in the base commit") for deletion in dropped[:1])
        first_step = f"annotate the CRDs with {_prune_protection(old)}"
        yield _Change(old, _summary_of_dropping(old, dropped), crds, first_step, new.at("metadata", "name"), related)


def _summary_of_dropping(owner: Owner, dropped: list[Deletion]) -> str:
    for deletion in dropped:
        if deletion.moved_to:
            return f"CRDs move from {owner.ref} to {deletion.moved_to.ref}, and the first can still delete them"
    return f"{owner.ref} no longer applies CRDs that it owns"


def _dropped_by_upgrade(old: Owner, new: Owner, dropped: list[Deletion], commit: InventoryChange) -> Iterator[_Change]:
    remaining = owned_crds.templated_kinds(new, commit.after)
    crds = []
    from_local_chart = [_as_owned(old, deletion.applied) for deletion in dropped]
    for owned in (*from_local_chart, *owned_crds.in_charts(old, commit.before)):
        kinds = owned.kinds - remaining
        if kinds and not _are_kept_by_a_kustomization(owned, commit):
            crds.append(owned._replace(kinds=kinds))
    if _new_unread_parts(old, new, commit):
        crds = _possibly_deleted(crds)
    if crds:
        yield _Change(old, _summary_of_dropping(old, dropped), crds, _how_to_keep(old, crds), new.at("spec", "values"))


def _are_kept_by_a_kustomization(crds: OwnedCrds, commit: InventoryChange) -> bool:
    """Whether a Kustomization puts Helm's `keep` on the live CRDs. An upgrade honours that; an uninstall does not."""
    if any(_applies_with_keep(owner, crds, commit.before) for owner in commit.before.cluster.owners):
        return True
    return any(_applies_with_keep(owner, crds, commit.after) for owner in _applied_before_upgrade(crds.owner, commit))


def _applied_before_upgrade(release: Owner, commit: InventoryChange) -> Iterator[Owner]:
    """The Kustomization that applies the release, those that it depends on, and the children that they wait for."""
    holder = holder_of(release)
    earlier = commit.applied_before(holder)
    for owner in commit.after.cluster.owners:
        parent = owner.parent or owner
        is_awaited = parent.ref in earlier and parent.ref != holder.ref and parent.spec.get("wait") is True
        if owner.ref in earlier or is_awaited:
            yield owner


def _applies_with_keep(owner: Owner, crds: OwnedCrds, inventory: Inventory) -> bool:
    if owner.kind != KUSTOMIZATION or owner.destination != crds.owner.destination:
        return False
    for applied in owner.objects:
        if applied.kind == CRD_KIND and defined_by(applied).name == crds.name:
            return labels_and_annotations(owner, applied).get(HELM_RESOURCE_POLICY) == "keep"
    has_remote_copy = any(part.mentions([crds.name]) for part in owned_crds.unread_parts_of(owner, inventory))
    return has_remote_copy and owned_crds.sets_annotation(owner, HELM_RESOURCE_POLICY, inventory)


def _dropped_remote_crds(old: Owner, new: Owner, commit: InventoryChange) -> Iterator[OwnedCrds]:
    remaining = owned_crds.unread_parts_of(new, commit.after)
    groups = [defined_by(applied).name for applied in new.objects if applied.kind == CRD_KIND]
    for part in owned_crds.unread_parts_of(old, commit.before):
        is_replaced = part.mentions(groups) or any(other.words & part.words for other in remaining)
        if not is_replaced and not _is_among(part, remaining):
            yield from owned_crds.in_unread_part(part, commit.before)


def _prune_protection(owner: Owner) -> str:
    if owner.kind == HELM_RELEASE:
        return f"`{HELM_RESOURCE_POLICY}: keep`"
    if owner.kind == KUSTOMIZATION:
        return f"`{FLUX.prune_annotation}: disabled`"
    return "`argocd.argoproj.io/sync-options: Prune=false`"


def _how_to_keep(owner: Owner, crds: list[OwnedCrds]) -> str:
    if owner.kind == KUSTOMIZATION:
        return f"set `deletionPolicy: Orphan` on {owner.ref}"
    if owner.kind != HELM_RELEASE:
        return f"keep {owner.ref} from deleting its resources, with `Delete=false` on them"
    settings = sorted({entry.keep_setting for entry in crds})
    if settings and all(settings):
        return f"set {listing(settings)} in the release's values"
    return f"annotate the CRDs with {_prune_protection(owner)}, by a patch under the release's `postRenderers`"


def _diagnostic(change: _Change, commit: InventoryChange) -> Diagnostic:
    certain = [crds for crds in change.crds if crds.is_certain]
    crds = certain or change.crds
    verb = "deletes" if certain else "may delete"
    message = f"{change.summary}: that {verb} the CRDs of {_names(crds)}, and every object of their kinds"
    if lost := _objects_lost(crds, commit.after):
        message += f"; this commit still applies {len(lost)} of those, such as {lost[0].ref}"
    holders = dict.fromkeys(entry.owner for entry in crds if entry.owner is not change.owner)
    related = [Label(holder.at("metadata", "name"), f"{holder.ref} goes with it, and owns CRDs") for holder in holders]
    hint = _safe_order(change, commit.after)
    subject = owner_errors.subject_of(change.owner)
    severity: Severity = "hazard" if certain else "note"
    return codes.CRDS_DELETED.at(change.span, subject, message, hint, *change.related, *related[:3], severity=severity)


def _safe_order(change: _Change, after: Inventory) -> str:
    hint = f"first {change.first_step}, in a commit of its own, and wait until it is reconciled; then make this change"
    if site_outputs(after.files) and any(entry.name == "metallb.io" for entry in change.crds):
        hint += "\nif a site takes MetalLB over, run `gitops-gen adopt --apply` instead, and then allow this"
    return hint


def _names(crds: list[OwnedCrds]) -> str:
    return listing(sorted({entry.name.removeprefix("the chart ").strip("`") for entry in crds}), most=3)


def _objects_lost(crds: list[OwnedCrds], after: Inventory) -> list[AppliedObject]:
    kinds: set[tuple[str, Ref]] = set()
    for entry in crds:
        kinds.update((entry.owner.destination, kind) for kind in entry.kinds)
    lost = []
    for owner, applied in after.cluster.objects():
        keys = [(owner.destination, crd_ref(applied.group, kind)) for kind in (applied.kind, "")]
        if owner.parent and not kinds.isdisjoint(keys):
            lost.append(applied)
    return lost
