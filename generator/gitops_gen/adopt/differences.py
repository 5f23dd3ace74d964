"""Describe how the live configuration differs from the site, which is what the first sync will change."""

from collections.abc import Iterator
from typing import Any

from gitops_gen.adopt.desired import DesiredState, key_of
from gitops_gen.adopt.live import LiveState
from gitops_gen.adopt.ownership import owners_of_all
from gitops_gen.kube.resource import Resource, is_settled
from gitops_gen.metallb.releases import API_VERSIONS
from gitops_gen.secrets.keys import is_secret_key
from gitops_gen.yamlio.tree import dig, dotted, scalars
from gitops_gen.yamlio.write import flow

EMPTY_VALUES: tuple[Any, ...] = (None, [], {}, "")


def differences(live: LiveState, desired: DesiredState) -> list[str]:
    """One line of the report for each difference."""
    return [*_object_differences(live, desired), *_chart_value_differences(live, desired)]


def _object_differences(live: LiveState, desired: DesiredState) -> Iterator[str]:
    declared = {key: resource for key, resource in desired.config_objects.items() if key.kind in API_VERSIONS}
    existing = {key_of(resource): resource for resource in live.config_objects}
    for key in sorted({*declared, *existing}):
        name = key.name if key.namespace == desired.namespace else f"{key.namespace}/{key.name}"
        title = f"{key.kind} {name}"
        if key not in existing:
            yield f"+ {title}: only in the site"
        elif key not in declared:
            yield f"? {title}: not in the site; it stays, and nothing manages it"
        else:
            for change in _field_changes(existing[key], declared[key], live.spec_defaults(key.kind)):
                yield f"~ {title}: {change}"


def _field_changes(old: Resource, new: Resource, defaults: dict[str, Any]) -> Iterator[str]:
    old_spec = defaults | (old.data.get("spec") or {})
    new_spec = defaults | (new.data.get("spec") or {})
    for field in sorted({*old_spec, *new_spec}):
        before = old_spec.get(field)
        after = new_spec.get(field)
        if before == after or (before in EMPTY_VALUES and after in EMPTY_VALUES):
            continue
        if is_settled(after):
            yield f"{field}: {_display(field, before)} -> {_display(field, after)}"
        else:
            yield f"{field}: not compared, as the site's value is a variable"


def _display(field: str, value: Any) -> str:
    if value is None:
        return "unset"
    if is_secret_key(field) and field != "passwordSecret":  # which only names a Secret
        return "***"
    return flow(value)


def _chart_value_differences(live: LiveState, desired: DesiredState) -> Iterator[str]:
    """The chart values that the site changes or drops. Only names are shown, because any value may be a secret."""
    # Argo CD does not use Helm's release records, so once it has synced they no longer say what runs.
    synced_by_argocd = any(owner.kind == "Application" for owner in owners_of_all(live.workloads))
    if synced_by_argocd or not live.latest_revision:
        return
    for path, live_value in scalars(live.latest_revision.values):
        if not path or live_value is None:
            continue
        desired_value = dig(desired.release.values, *path)
        if desired_value is None:
            yield f"~ chart value {dotted(path)}: not in the site"
        elif desired_value != live_value:
            yield f"~ chart value {dotted(path)}: different in the site"
