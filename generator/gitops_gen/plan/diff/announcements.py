"""What a change does to the advertisements, and to what they announce."""

from collections.abc import Iterator, Mapping
from typing import Any

from gitops_gen.metallb.schema import spec_defaults
from gitops_gen.plan.base.state import BGP, L2, Item, Key, State
from gitops_gen.plan.diff.recipients import recipient_entries
from gitops_gen.plan.model import PlanEntry, plan_entry
from gitops_gen.plan.reachability.losses import Reachability
from gitops_gen.yamlio.tree import canonical

# The fields with which an advertisement limits itself to some pools or peers.
_LIMITING_FIELDS = {"pool": ("ipAddressPools", "ipAddressPoolSelectors"), "peer": ("peers",)}


def announcement_entries(reachability: Reachability) -> Iterator[PlanEntry]:
    old, new, pool_diff = reachability.old, reachability.new, reachability.pool_diff
    yield from _widenings(old, new)
    if pool_diff.lost or pool_diff.gained or pool_diff.maybe_lost or reachability.may_differ:
        yield from recipient_entries(old, new, pool_diff)
    for kind in (BGP, L2):
        yield from _attribute_changes(old, new, kind)


def _widenings(old: State, new: State) -> Iterator[PlanEntry]:
    for key, item in (new.of(BGP) | new.of(L2)).items():
        if key not in old.objects:
            continue
        for noun, fields in _LIMITING_FIELDS.items():
            was_limited = any(old.objects[key].spec.get(field) for field in fields)
            is_limited = any(item.spec.get(field) for field in fields)
            if was_limited and not is_limited:
                sentence = f"{key.kind} {{advertisement}} widens to all {noun}s, future ones too"
                yield _entry(key, "widens", sentence, to=f"{noun}s")


def _attribute_changes(old: State, new: State, kind: str) -> Iterator[PlanEntry]:
    """The entries for changes to an advertisement's fields, other than its choice of pools and peers."""
    before = _attributes_by_advertisement(old, kind)
    after = _attributes_by_advertisement(new, kind)
    for key in before | after:
        if key not in after:
            yield from _added_or_removed(key, "removed", before[key])
        elif key not in before:
            yield from _added_or_removed(key, "added", after[key])
        else:
            yield from _changed_fields(key, before[key], after[key])


def _added_or_removed(key: Key, change: str, attributes: Mapping[str, str]) -> Iterator[PlanEntry]:
    if attributes:
        settings = [f"{field}: {value}" for field, value in attributes.items()]
        yield _entry(key, change, f"{key.kind} {{advertisement}} is {change}, with {{settings}}", settings=settings)


def _changed_fields(key: Key, before: Mapping[str, str], after: Mapping[str, str]) -> Iterator[PlanEntry]:
    for field in sorted({*before, *after}):
        old_value = before.get(field, "unset")
        new_value = after.get(field, "unset")
        if old_value != new_value:
            sentence = f"{key.kind} {{advertisement}} changes {{field}} from {{old}} to {{new}}"
            yield _entry(key, "changed", sentence, field=field, old=old_value, new=new_value)


def _entry(key: Key, change: str, sentence: str, **facts: Any) -> PlanEntry:
    return plan_entry("announcements", change, sentence, kind=key.kind, advertisement=key.name, **facts)


def _attributes_by_advertisement(state: State, kind: str) -> dict[Key, dict[str, str]]:
    aliases = state.aliases()
    defaults = spec_defaults(kind)
    return {key: _attributes(item, defaults, aliases) for key, item in state.of(kind).items()}


def _attributes(item: Item, defaults: Mapping[str, Any], aliases: Mapping[str, Any]) -> dict[str, str]:
    """The fields that are not at their default, as strings, with values in place of community aliases."""
    communities = sorted({str(aliases.get(str(name), name)) for name in item.listed("communities")})
    attributes = {}
    for field, value in {**item.spec, "communities": communities}.items():
        is_default = value == defaults[field] if field in defaults else not value
        if not is_default and not _is_shown_as_recipients(field, value):
            attributes[field] = value if isinstance(value, str) else canonical(value)
    return attributes


def _is_shown_as_recipients(field: str, value: Any) -> bool:
    """Whether `recipient_entries` covers the field. It shows the pools and peers, unless a variable hides them."""
    return any(field in fields for fields in _LIMITING_FIELDS.values()) and "${" not in canonical(value)
