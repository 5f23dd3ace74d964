"""The edits that made a path go away or change."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from gitops_gen.diagnostics.wording import listing
from gitops_gen.metallb.model import LENGTH_FIELDS, noun_for
from gitops_gen.metallb.releases import IGNORED_BY_FRR_K8S
from gitops_gen.plan.base.state import PEER, Key
from gitops_gen.plan.reachability.paths import RESTRICTING_COMMUNITIES, Announcement, Paths
from gitops_gen.plan.reachability.sessions import SESSION_FIELDS
from gitops_gen.yamlio.tree import canonical

REMOVED = "removed"
_POOLS = "pools"
_FAMILY = "family"
_PASSWORD = "password"
_BACKEND = "backend"
_COMMUNITIES = "communities"
PASSWORD_FIELDS = ("password", "passwordSecret")
_ADVERTISEMENT_FIELDS = ("peers", "interfaces", "nodeSelectors", "serviceSelectors", *LENGTH_FIELDS.values())
_MAX_NAMES = 4


class Cause(NamedTuple):
    object: Key
    field: str  # a field of its `spec`, or one of the words above
    value: str = ""  # for the `allow` key's digest. It is shown only if it is the name of a community or a field


def peer_causes(key: Key, family: int | None, old: Paths, new: Paths) -> Iterator[Cause]:
    if key not in new.sessions:
        yield Cause(key, REMOVED)
        return
    before = old.state.objects[key].spec
    after = new.state.objects[key].spec
    fields = ["nodeSelectors"]
    if not new.sessions[key].continues(old.sessions[key]):
        fields += [field for field in SESSION_FIELDS if field not in PASSWORD_FIELDS]
        password = new.sessions[key].endpoints.password
        if password != old.sessions[key].endpoints.password:
            yield Cause(key, "passwordSecret" if after.get("passwordSecret") else _PASSWORD, password)
        yield from _backend_causes(key, old, new)
    for field in fields:
        if before.get(field) != after.get(field):
            yield Cause(key, field, canonical(after.get(field)))
    if not new.carries(key, family):
        yield Cause(key, _FAMILY)


def _backend_causes(key: Key, old: Paths, new: Paths) -> Iterator[Cause]:
    """A field that stays as it is may start or stop having an effect."""
    if (old.state.settings.backend == "frr-k8s") == (new.state.settings.backend == "frr-k8s"):
        return
    for field in IGNORED_BY_FRR_K8S:
        value = new.state.objects[key].spec.get(field)
        if value and value == old.state.objects[key].spec.get(field):
            yield Cause(key, _BACKEND, field)


def advertisement_causes(key: Key, still_covers: bool, old: Paths, new: Paths) -> Iterator[Cause]:
    before = old.state.objects.get(key)
    after = new.state.objects.get(key)
    if before is None or after is None:
        if not still_covers:
            yield Cause(key, REMOVED)
        return
    if not still_covers:
        yield Cause(key, _POOLS)
        return
    for field in _ADVERTISEMENT_FIELDS:
        if before.spec.get(field) != after.spec.get(field):
            yield Cause(key, field, canonical(after.spec.get(field)))


def community_causes(old: Mapping[Key, Announcement], new: Mapping[Key, Announcement]) -> Iterator[Cause]:
    names = list(RESTRICTING_COMMUNITIES.values())
    for key, announcement in new.items():
        if announcement.restriction and announcement != old.get(key):
            yield Cause(key, _COMMUNITIES, names[announcement.restriction - 1])


def without_consequences(causes: Collection[Cause]) -> list[Cause]:
    """Drop the edits of `peers` if a peer is removed: to the user, removing it from advertisements is the same edit."""
    if any(cause.object.kind == PEER and cause.field == REMOVED for cause in causes):
        return [cause for cause in causes if cause.field != "peers"]
    return list(causes)


def describe_causes(causes: Iterable[Cause]) -> str:
    groups: dict[tuple[str, str], list[Cause]] = {}
    for cause in sorted(causes):
        groups.setdefault((cause.object.kind, cause.field), []).append(cause)
    return "; ".join(_describe(kind, field, group) for (kind, field), group in groups.items())


def _describe(kind: str, field: str, causes: list[Cause]) -> str:
    names = list(dict.fromkeys(cause.object.name for cause in causes))
    is_one = len(names) == 1
    objects = f"{noun_for(kind)}{'' if is_one else 's'} {listing(names, most=_MAX_NAMES)}"
    if field == REMOVED:
        return f"{objects} {'is' if is_one else 'are'} removed"
    if field == _POOLS:
        return f"{objects} no longer {'covers' if is_one else 'cover'} the addresses"
    if field == _FAMILY:
        return f"{objects} no longer {'carries' if is_one else 'carry'} that address family"
    if field == _BACKEND:
        return f"only one of the two backends uses the `{causes[0].value}` of {objects}, as frr-k8s ignores it"
    if field == _COMMUNITIES:
        return f"the routes get the community {causes[0].value} from {objects}"
    return f"`{field}` changes on {objects}"
