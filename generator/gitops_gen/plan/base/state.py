"""MetalLB's objects on one side of a change."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from gitops_gen.kube.resource import UNKNOWN, Manifest, Resource
from gitops_gen.kube.variables import resolve
from gitops_gen.metallb.configuration import Configuration
from gitops_gen.metallb.model import MetalLBObject, noun_for
from gitops_gen.metallb.network import Network
from gitops_gen.yamlio.tree import dig

POOL = "IPAddressPool"
PEER = "BGPPeer"
BGP = "BGPAdvertisement"
L2 = "L2Advertisement"
COMMUNITY = "Community"
PROFILE = "BFDProfile"
SECRET = "Secret"  # its Item's `spec` holds only `password`


class Key(NamedTuple):
    kind: str
    name: str

    def __str__(self) -> str:
        return f"{noun_for(self.kind)} `{self.name}`"


class Item(NamedTuple):
    resource: Resource  # for the rules: UNKNOWN where a variable's value is not known
    spec: dict[str, Any]  # for comparing two sides: the `${VAR}` text in place of each UNKNOWN
    labels: Any

    @property
    def spec_and_labels(self) -> tuple[Any, Any]:
        return self.spec, self.labels

    def listed(self, field: str) -> list[Any]:
        value = self.spec.get(field)
        if isinstance(value, list):
            return value
        return [value] if value else []

    def edited(self, field: str, value: Any) -> "Item":
        """A copy with one field of `spec` set, or removed if `value` is None."""
        spec = {key: item for key, item in {**self.spec, field: value}.items() if item is not None}
        return item_of(Resource({**self.resource.data, "spec": spec}), {})._replace(labels=self.labels)


class State:
    def __init__(
        self, objects: Mapping[Key, Item], settings: Configuration, read_values: Callable[[], dict[str, Any]] = dict
    ) -> None:
        self.objects = objects
        self.settings = settings  # its `resources` are not used
        self._read_values = read_values

    @cached_property
    def network(self) -> Network:
        return Network(self.configuration(self.objects.values()))

    @cached_property
    def values(self) -> dict[str, Any]:
        """The values of MetalLB's chart."""
        return self._read_values()

    def configuration(self, items: Iterable[Item]) -> Configuration:
        """A Configuration of `items`, with this state's MetalLB version, backend and nodes."""
        return self.settings._replace(resources=[item.resource for item in items])

    def of(self, kind: str) -> dict[Key, Item]:
        return dict(self._by_kind.get(kind, {}))

    def with_objects(self, objects: Mapping[Key, Item]) -> "State":
        """A state with the same settings and chart values, and other objects."""
        return State(objects, self.settings, self._read_values)

    def differing(self, other: "State", kind: str) -> dict[Key, Item]:
        """This state's objects of one kind that `other` lacks, or has with another spec or other labels."""
        different = {}
        for key, item in self._by_kind.get(kind, {}).items():
            theirs = other.objects.get(key)
            if theirs is not item and (theirs is None or theirs.spec_and_labels != item.spec_and_labels):
                different[key] = item
        return different

    def aliases(self) -> dict[str, Any]:
        """Each community alias's value."""
        values = {}
        for community in self.of(COMMUNITY).values():
            for entry in community.listed("communities"):
                values[str(dig(entry, "name"))] = dig(entry, "value")
        return values

    @cached_property
    def _by_kind(self) -> dict[str, dict[Key, Item]]:
        by_kind: dict[str, dict[Key, Item]] = {}
        for key, item in self.objects.items():
            by_kind.setdefault(POOL if key.kind == "AddressPool" else key.kind, {})[key] = item
        return by_kind


def key_of(record: MetalLBObject | Resource) -> Key:
    return Key(record.kind if isinstance(record, Resource) else record.resource.kind, record.name)


def item_of(written: Resource, variables: Mapping[str, str] | None) -> Item:
    """Make an Item, with its variables substituted. `variables` is None if the object uses none."""
    if variables is None:
        return _item(written, written.data)
    return resolved_item(resolve(written, variables)[0], written.data)


def resolved_item(resource: Resource, written: Manifest) -> Item:
    """Make an Item from an object whose variables are substituted. `written` is the object before substitution."""
    return _item(resource, _restore_unknown_variables(resource.data, written))


def _item(resource: Resource, data: Manifest) -> Item:
    spec = data.get("spec")
    return Item(resource, spec if isinstance(spec, dict) else {}, dig(data, "metadata", "labels") or {})


def _restore_unknown_variables(resolved: Any, written: Any) -> Any:
    """Replace each UNKNOWN in `resolved` by the text that `written` has in the same place."""
    if isinstance(written, dict):
        return {key: _restore_unknown_variables(resolved[key], value) for key, value in written.items()}
    if isinstance(written, list):
        return list(map(_restore_unknown_variables, resolved, written))
    return written if resolved is UNKNOWN else resolved
