"""Objects and CRDs that two owners apply."""

from collections.abc import Iterator
from itertools import combinations

from gitops_gen.audit import codes, owner_errors
from gitops_gen.audit.argocd_install import is_hook
from gitops_gen.audit.deletions import is_kept
from gitops_gen.audit.engines import FLUX
from gitops_gen.audit.inventory import Inventory
from gitops_gen.diagnostics.model import Diagnostic, Label
from gitops_gen.diagnostics.wording import count, listing
from gitops_gen.kube.crds import CRD_KIND
from gitops_gen.repository.files import is_within
from gitops_gen.repository.model import APPLICATION, AppliedObject, Owner, Ref

_Copies = dict[Owner, AppliedObject]


def check_ownership(inventory: Inventory, site_outputs: list[str]) -> Iterator[Diagnostic]:
    groups: dict[tuple[Owner, ...], list[_Copies]] = {}
    for copies in _shared_objects(inventory):
        generated = next((applied for applied in copies.values() if _is_generated(applied, site_outputs)), None)
        if generated and generated.is_owner and len({applied.file for applied in copies.values()}) > 1:
            yield _name_taken(generated, copies)
        elif _does_harm(copies):
            groups.setdefault(tuple(copies), []).append(copies)
    for group in groups.values():
        yield _owned_twice(group)
    yield from _crds_installed_twice(inventory)


def _shared_objects(inventory: Inventory) -> list[_Copies]:
    found: dict[tuple[str, str, Ref], _Copies] = {}
    for owner, applied in inventory.cluster.objects():
        namespace = "" if inventory.is_namespaced(applied) is False else applied.namespace
        is_identified = applied.name and (namespace or inventory.is_namespaced(applied) is not True)
        if owner.parent and is_identified and not _is_shared_on_purpose(applied):
            key = (owner.destination, applied.group, Ref(applied.kind, namespace, applied.name))
            found.setdefault(key, {})[owner] = applied
    return [copies for copies in found.values() if len(copies) > 1]


def _is_shared_on_purpose(applied: AppliedObject) -> bool:
    return applied.annotation(FLUX.apply_policy_annotation).lower() in FLUX.sharing_policies or is_hook(applied)


def _is_generated(applied: AppliedObject, site_outputs: list[str]) -> bool:
    return any(is_within(applied.file, folder) for folder in site_outputs)


def _differ(copies: _Copies) -> bool:
    first, *others = copies.values()
    return any(applied.data != first.data for applied in others)


def _does_harm(copies: _Copies) -> bool:
    """Whether applying these copies of one object does harm.

    Equal copies are harmless unless one is pruned. On Argo CD, one copy stays out of sync unless it is a CRD.
    """
    if _differ(copies):
        return True
    if any(owner.kind == APPLICATION for owner in copies):
        return next(iter(copies.values())).kind != CRD_KIND
    return any(owner.prunes and not is_kept(owner, applied) for owner, applied in copies.items())


def _owned_twice(group: list[_Copies]) -> Diagnostic:
    copies = group[0]
    first = next(iter(copies.values()))
    more = f" and {count(len(group) - 1, 'other object')} are" if len(group) > 1 else " is"
    owners = listing([owner.ref.qualified_name for owner in copies], most=4)
    if any(map(_differ, group)):
        harm = "they overwrite each other"
    elif any(owner.kind == APPLICATION for owner in copies):
        harm = "one of them stays out of sync"
    else:
        harm = "taking it out of one can delete it for the others"
    message = f"{first.ref}{more} applied by {owners}, so {harm}"
    related = [
        Label(owner.at("metadata", "name"), f"applies it from {applied.file}") for owner, applied in copies.items()
    ]
    subject = f"{first.kind}/{first.ref.qualified_name}"
    return codes.OWNED_TWICE.at(first.at(), subject, message, "apply it from one place only", *related[:4])


def _name_taken(generated: AppliedObject, copies: _Copies) -> Diagnostic:
    other = next(applied for applied in copies.values() if applied.file != generated.file)
    message = f"the site's {generated.ref} has the name of another one, so they overwrite each other"
    hint = "rename the other one"
    if generated.kind == APPLICATION:
        hint = "give the site's another name with `argocd.application`, or remove the other one"
    return codes.NAME_TAKEN.at(
        generated.at(), generated.ref.qualified_name, message, hint, Label(other.at(), "the other")
    )


def _crds_installed_twice(inventory: Inventory) -> Iterator[Diagnostic]:
    shared: dict[tuple[Owner, Owner], dict[str, None]] = {}
    for (_, group), charts in inventory.chart_crds.items():
        # Only templates conflict: Helm skips an existing CRD from a crds folder, and an operator uses what it finds.
        certain = [chart for chart in charts if chart.crds.installed and chart.crds.origin == "templates"]
        for one, other in combinations(certain, 2):
            first, second = one.step.owner, other.step.owner
            if first is not second and first.parent and one.crds.kinds.keys() & other.crds.kinds.keys():
                shared.setdefault((first, second), {})[group] = None
    for (first, second), groups in shared.items():
        message = f"{first.ref} and {second.ref} both install the CRDs of {listing(groups)}"
        hint = "keep the CRDs with `helm.sh/resource-policy: keep`, and then disable them in one of the releases"
        label = Label(first.at("metadata", "name"), "the other release")
        yield codes.CRDS_INSTALLED_TWICE.at(
            second.at("metadata", "name"), owner_errors.subject_of(second), message, hint, label
        )
