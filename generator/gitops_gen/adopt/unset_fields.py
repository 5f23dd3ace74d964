"""Make sure that a field which is set in the cluster, but not in the site, does not outlive the first sync.

Flux, Argo CD and Helm remove only the fields that they set themselves. Left alone, a peer would keep its old
`password` beside the site's `passwordSecret`, and MetalLB would reject the whole configuration.

So before the sync, an object's spec is recorded as the engine's own, which changes no value. Helm 3 ignores such a
record, but Helmfile's hook applies the objects server-side as Helm first, and that removes the fields. Where the record
cannot be made, a field that is still there after the sync is removed by the next run of `adopt`.
"""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from gitops_gen.adopt.desired import DesiredState, key_of
from gitops_gen.adopt.differences import EMPTY_VALUES
from gitops_gen.adopt.live import LiveState
from gitops_gen.adopt.ownership import is_site_owner, owners
from gitops_gen.adopt.workloads import annotations
from gitops_gen.kube.resource import Manifest, Resource
from gitops_gen.metallb.releases import API_VERSIONS
from gitops_gen.yamlio.tree import KeyPath, copy_map, dig, dotted, merge, replaced

# Lists the fields that were found before the sync. Only these are ever removed after it, so that an edit of the site
# which has not been committed yet cannot reach the cluster through `adopt`.
_FOUND_BEFORE_SYNC = "gitops-gen/unset-fields"
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


class ObjectPatch(NamedTuple):
    resource: Resource
    merge_patch: Manifest


def patches_before_sync(live: LiveState, desired: DesiredState) -> Iterator[ObjectPatch]:
    """The patches for the objects that the site has yet to take over. They change only metadata."""
    ownership = desired.target.ownership
    for resource in _declared_objects(live, desired):
        fields = " ".join(dotted(path) for path in _unset_paths(resource, live, desired))
        is_done = annotations(resource).get(_FOUND_BEFORE_SYNC) == fields
        if not fields or is_done or _is_synced(resource, desired):
            continue
        metadata: Manifest = {"annotations": {_FOUND_BEFORE_SYNC: fields}}
        # A previous owner that uses the same field manager would remove the fields at once, ahead of the sync.
        if not any(owner.kind == ownership.reconciler for owner in owners(resource)):
            metadata["managedFields"] = _with_spec_managed_by(ownership.field_manager, resource)
            if ownership.is_client_side:
                metadata["annotations"][_LAST_APPLIED] = _last_applied_with_live_spec(resource)
        yield ObjectPatch(resource, {"metadata": metadata})


def patches_after_sync(live: LiveState, desired: DesiredState) -> Iterator[ObjectPatch]:
    """The patches that remove leftover fields, and the annotation that lists them, once the site owns an object."""
    for resource in _declared_objects(live, desired):
        found_before_sync = annotations(resource).get(_FOUND_BEFORE_SYNC, "").split()
        if not found_before_sync or not _is_synced(resource, desired):
            continue
        removals: dict[KeyPath, Any] = {("metadata", "annotations", _FOUND_BEFORE_SYNC): None}
        for path in _unset_paths(resource, live, desired):
            if dotted(path) in found_before_sync and not _is_set_by_outside_patch(resource, path, desired):
                removals[("spec", *path)] = None
        yield ObjectPatch(resource, replaced({}, removals))


def has_unset_fields(live: LiveState, desired: DesiredState) -> bool:
    """Whether an object that the site has yet to take over has a field that the site leaves unset."""
    waiting = [resource for resource in _declared_objects(live, desired) if not _is_synced(resource, desired)]
    return any(_unset_paths(resource, live, desired) for resource in waiting)


def _declared_objects(live: LiveState, desired: DesiredState) -> list[Resource]:
    return [
        item for item in live.config_objects if item.kind in API_VERSIONS and key_of(item) in desired.config_objects
    ]


def _is_synced(resource: Resource, desired: DesiredState) -> bool:
    return any(is_site_owner(owner, resource, desired) for owner in owners(resource))


def _unset_paths(resource: Resource, live: LiveState, desired: DesiredState) -> list[KeyPath]:
    """The paths below `spec` that the site leaves unset, and whose live value is neither empty nor the default."""
    defaults = live.spec_defaults(resource.kind)
    live_spec = resource.data.get("spec") or {}
    not_default = {name: value for name, value in live_spec.items() if value != defaults.get(name)}
    desired_spec = desired.config_objects[key_of(resource)].data.get("spec") or {}
    return list(_paths_only_in(not_default, desired_spec))


def _paths_only_in(live_map: dict[str, Any], desired_map: dict[str, Any]) -> Iterator[KeyPath]:
    """Lists are not entered, because every engine replaces a list as a whole."""
    for name, value in sorted(live_map.items()):
        desired_value = desired_map.get(name)
        if desired_value is None and value not in EMPTY_VALUES:
            yield (name,)
        elif isinstance(value, dict) and isinstance(desired_value, dict):
            for path in _paths_only_in(value, desired_value):
                yield (name, *path)


def _with_spec_managed_by(manager: str, resource: Resource) -> list[Manifest]:
    """The object's managedFields, with the whole spec moved to the entry of `manager`'s server-side apply."""
    entries = []
    fields: Manifest = {"f:spec": _as_field_set(resource.data["spec"])}
    for entry in _managed_fields(resource):
        other_fields = copy_map(entry["fieldsV1"], "f:spec")
        if _is_apply_by(manager, entry):
            fields = merge(other_fields, fields)
        elif other_fields:
            entries.append({**entry, "fieldsV1": other_fields})
    applied = {"manager": manager, "operation": "Apply", "apiVersion": resource.api_version}
    return [*entries, {**applied, "fieldsType": "FieldsV1", "fieldsV1": fields}]


def _as_field_set(value: Any) -> Manifest:
    """The fields of a value, in the notation of managedFields."""
    if not isinstance(value, dict):
        return {}
    return {f"f:{name}": _as_field_set(item) for name, item in value.items()}


def _last_applied_with_live_spec(resource: Resource) -> str:
    """The last-applied annotation with the live spec in it, so that a client-side apply removes unset fields."""
    metadata = {"name": resource.name, "namespace": resource.namespace}
    manifest = {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata}
    if last_applied := annotations(resource).get(_LAST_APPLIED):
        manifest = json.loads(last_applied)
    return json.dumps({**manifest, "spec": resource.data["spec"]})


def _is_set_by_outside_patch(resource: Resource, path: KeyPath, desired: DesiredState) -> bool:
    """Whether the engine still applies the field after its sync, which means that a patch outside the site sets it."""
    ownership = desired.target.ownership
    if not ownership.records_outside_patches:
        return False
    field_path = [f"f:{name}" for name in ("spec", *path)]
    entries = [entry for entry in _managed_fields(resource) if _is_apply_by(ownership.field_manager, entry)]
    return any(dig(entry, "fieldsV1", *field_path) is not None for entry in entries)


def _managed_fields(resource: Resource) -> list[Manifest]:
    return dig(resource.data, "metadata", "managedFields") or []


def _is_apply_by(manager: str, entry: Manifest) -> bool:
    return bool(entry["manager"] == manager and entry["operation"] == "Apply" and not entry.get("subresource"))
