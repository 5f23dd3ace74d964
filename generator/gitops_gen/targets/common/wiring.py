"""The objects that tell an engine what to deploy, read back from an output tree so that two trees can be compared."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from gitops_gen.kube.resource import Manifest
from gitops_gen.site.model import Site
from gitops_gen.yamlio.tree import KeyPath, dig, dotted

# Each field that is set, by its dotted path. A list is one field, as a patch replaces it whole.
Fields = dict[str, Any]
# The documents of each generated YAML file, by its path in the output.
Documents = Mapping[str, Sequence[Manifest]]


class WiringObject(NamedTuple):
    kind: str
    name: str
    namespace: str
    role: str  # what it deploys. The same on both sides of a change, even if the object is renamed
    fields: Fields
    deletes_contents: bool = False  # deleting the object also deletes what it deployed
    pruned_folder: str = ""  # the folder of the output whose removed objects it deletes
    manual_removal: str = ""  # how to remove the object, if the engine does not when it leaves the output

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.kind, self.namespace, self.name


class OldOutput(NamedTuple):
    """Facts from the base commit's lock, which explain some of the old output's fields."""

    cluster: str
    crd_urls: frozenset[str]
    has_moved: bool
    uses_variables: bool


def wiring_object(manifest: Manifest, role: str = "", deletes_contents: bool = False) -> WiringObject:
    name = str(dig(manifest, "metadata", "name"))
    namespace = str(dig(manifest, "metadata", "namespace") or "")
    fields = {field: value for field, value in fields_of(manifest).items() if value}
    return WiringObject(str(manifest.get("kind")), name, namespace, role or name, fields, deletes_contents)


def fields_of(tree: Mapping[str, Any], path: KeyPath = ()) -> Fields:
    fields: Fields = {}
    for key, value in tree.items():
        if isinstance(value, dict):
            fields |= fields_of(value, (*path, key))
        else:
            fields[dotted((*path, key))] = value
    return fields


def fields_in_patches(site: Site, wired: WiringObject) -> list[str]:
    identity = {"kind": wired.kind, "name": wired.name, "namespace": wired.namespace}
    fields: list[str] = []
    for patch in site.get("patches", default=[]):
        if all(identity[key] == value for key, value in patch["target"].items()):
            fields += fields_of(patch["patch"])
    return fields


def of_kind(documents: Documents, *kinds: str) -> Iterator[Manifest]:
    """The objects of these kinds. A kustomization.yaml has a kind too, but no name, and is skipped."""
    for manifests in documents.values():
        for manifest in manifests:
            if dig(manifest, "kind") in kinds and dig(manifest, "metadata", "name"):
                yield manifest


class Wiring(NamedTuple):
    """How one target's objects are read, and which of their fields may change freely.

    The defaults suit a target that has no objects of its own.
    """

    # The ends of the paths of the files that hold those objects and the charts' values.
    files: tuple[str, ...] = ()
    objects: Callable[[Documents], Iterable[WiringObject]] = lambda documents: ()
    # The values of a component's chart, given the component's and the chart's name.
    values: Callable[[Documents, str, str], Any] = lambda documents, component, chart: None
    # The fields that cannot take anything down, or that have a hazard of their own: `KIND:FIELD`, as for `fnmatch`.
    harmless: Sequence[str] = ()
    # Whether an old field, which no patch sets now, differs only because a setting or gitops-gen itself changed.
    is_generated: Callable[[WiringObject, str, Any, OldOutput], bool] = lambda wired, field, new_value, old: False
    # The fields of an object that the site overrides.
    patched_fields: Callable[[Site, WiringObject], list[str]] = fields_in_patches
    # Given all old and new objects: those that the engine would fail to remove, each with the command that does.
    left_behind: Callable[[Sequence[WiringObject], Sequence[WiringObject]], dict[str, str]] = lambda old, new: {}
