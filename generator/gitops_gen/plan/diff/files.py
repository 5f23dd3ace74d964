"""The deployed objects that change in ways that the rest of the plan does not describe."""

from collections.abc import Iterable, Iterator
from typing import Any

from gitops_gen.kube.resource import Manifest, resources_in
from gitops_gen.plan.base.state import Key, key_of
from gitops_gen.plan.base.transition import Transition
from gitops_gen.plan.diff.wiring import ObjectChange, object_changes
from gitops_gen.plan.model import PlanEntry, plan_entry
from gitops_gen.yamlio.tree import canonical

_MANIFESTS = (".yaml", ".yml", ".json", ".kustomization")


def wiring_entries(changes: Iterable[ObjectChange], change_type: str) -> Iterator[PlanEntry]:
    """One entry for each changed object. It names fields but no values, as a value may be a secret."""
    for change in changes:
        facts = {"kind": change.latest.kind, "name": change.latest.name}
        if change.old and change.new:
            paths = [field.path for field in change.fields]
            yield plan_entry("other", change_type, "{kind} {name} changes in {fields}", **facts, fields=paths)
        else:
            verb = "is added" if change.new else "is removed"
            yield plan_entry("other", change_type, f"{{kind}} {{name}} {verb}", **facts)


def other_entries(transition: Transition) -> Iterator[PlanEntry]:
    """The entries for a plan that would otherwise be empty. A site is unchanged only if every deployed object is."""
    changes = list(object_changes(transition)) if transition.changes_wiring else []
    if changes:
        yield from wiring_entries(changes, "object")
        return
    old, new = transition.old_output, transition.new_output
    for name in new.files | old.files:
        if old.files.get(name) != new.files.get(name):
            yield from _file_entries(transition, name)
    for name in sorted(old.lock.sources.keys() | new.lock.sources.keys()):
        if old.lock.sources.get(name) != new.lock.sources.get(name):
            yield plan_entry("other", "source", "the source of the CRDs of {source} changes", source=name)


def _file_entries(transition: Transition, name: str) -> Iterator[PlanEntry]:
    """The entries for one changed file: one for each object, if it has any. A reformatted file gets none."""
    changes = {}
    is_template = "/templates/" in name or not name.endswith(_MANIFESTS)
    if not is_template:
        before = transition.old_output.parse(name)
        after = transition.new_output.parse(name)
        if canonical(before) == canonical(after):
            return
        changes = _object_changes(_objects_in(before), _objects_in(after))
    for key, verb in changes.items():
        yield plan_entry("other", "object", f"{{kind}} {{name}} {verb}", kind=key.kind, name=key.name)
    if not changes:
        yield plan_entry("other", "file", "the file {file} changes", file=name)


def _objects_in(documents: list[Any]) -> dict[Key, Manifest]:
    return {key_of(resource): resource.data for resource in resources_in(documents) if resource.name}


def _object_changes(before: dict[Key, Manifest], after: dict[Key, Manifest]) -> dict[Key, str]:
    """What happens to each object that differs, in words."""
    changes = {}
    for key in after | before:
        if key not in before:
            changes[key] = "is added"
        elif key not in after:
            changes[key] = "is removed"
        elif before[key] != after[key]:
            changes[key] = "changes"
    return changes
