"""MetalLB's objects, Nodes and Namespaces, as people write them and as `kubectl get` prints them."""

import re
from collections.abc import Iterator
from typing import Any

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Label, Span
from gitops_gen.diagnostics.wording import count, did_you_mean, listing
from gitops_gen.importer.draft import CONVERTED, LEFT_OUT, TARGET, SiteDraft
from gitops_gen.importer.inputs import ImportInputs, as_resources, embedded_documents
from gitops_gen.importer.located import Located, at, key_at, keys_of, map_of
from gitops_gen.importer.readers import legacy
from gitops_gen.kube.metadata import METADATA_SCHEMA
from gitops_gen.kube.resource import Resource
from gitops_gen.metallb.admission import is_metallb
from gitops_gen.metallb.from_site import METADATA_KEYS
from gitops_gen.metallb.releases import API_VERSIONS, LATEST, crd_kinds
from gitops_gen.metallb.schema import old_peer_schema, spec_defaults, spec_schema
from gitops_gen.yamlio.tree import Map, canonical, copy_map, dig, merge

_ADDED_BY_TOOLS = re.compile(
    r"kubectl\.kubernetes\.io/last-applied-configuration|kubernetes\.io/metadata\.name|meta\.helm\.sh/.*"
    r"|(?:kustomize|helm)\.toolkit\.fluxcd\.io/(?:name|namespace|checksum)"
    r"|argocd\.argoproj\.io/(?:instance|tracking-id|installation-id)"
    r"|kapp\.k14s\.io/(?:app|association|identity|original.*)|objectset\.rio\.cattle\.io/.*"
)
_TARGET_BY_LABEL = {"toolkit.fluxcd.io/": "flux", "argocd.argoproj.io/": "argocd"}
_SERVER_SET_METADATA = ("uid", "resourceVersion", "creationTimestamp", "managedFields", "generation")
_OLD_PEERS = ("metallb.io/v1beta1", "metallb.io/v1alpha1")
_SITE_ONLY_KEYS = (*METADATA_KEYS, "advertise", "node")
# An object below one of these keys of another resource is not deployed as it stands.
_NOT_OBJECTS = ("metadata", "status", "patch", "patches", "patchesStrategicMerge", "postRenderers")


def read(inputs: ImportInputs, draft: SiteDraft) -> None:
    reader = _ManifestReader(draft)
    for document in inputs.take(is_metallb):
        reader.add(document)
    for document in inputs.take(lambda item: item.api_version == "v1" and item.kind in ("Node", "Namespace")):
        if document.kind == "Node" and document.name:
            labels = draft.map_at(document.data, "metadata", "labels")
            draft.nodes[document.name] = at(document.data, "metadata", "name").with_value(labels)
        elif document.name:
            draft.namespaces[document.name] = reader.metadata(document)
    for document in inputs.remaining():
        if document.kind not in ("CustomResourceDefinition", "Secret") and add_nested(Located(document.data), draft):
            inputs.claim([document])
    reader.report_generated()


def add_nested(item: Located, draft: SiteDraft) -> bool:
    """Add the MetalLB objects inside `item`, such as the values of a generic chart. Returns whether there are any."""
    reader, nested = _ManifestReader(draft), list(_nested(item))
    for document in nested:
        reader.add(document)
    reader.report_generated()
    if nested:
        message = f"{count(len(nested), 'object')} taken from inside another resource, which is itself left out"
        hint = "removing that resource deletes what it deployed: run `gitops-gen adopt` first"
        draft.report(CONVERTED, nested[0].span, message, hint, *(Label(other.span, "") for other in nested[1:]))
    return bool(nested)


def _nested(item: Located) -> Iterator[Resource]:
    value = item.value
    if isinstance(value, dict) and is_metallb(Resource(value)) and "metadata" in value:
        yield Resource(value, at(value, "metadata", "name").span or item.span)
    elif isinstance(value, dict | list):
        for key in keys_of(value):
            if key not in _NOT_OBJECTS:
                yield from _nested(at(value, key))
    elif isinstance(value, str) and re.search(r"^apiVersion: *[\"']?metallb\.io/", value, re.M):
        yield from _objects_in_string(item)


def _objects_in_string(item: Located) -> Iterator[Resource]:
    try:
        yield from filter(is_metallb, as_resources(embedded_documents(item)))
    except Refused as refusal:
        hint = "this text holds MetalLB's objects: fix it, or import a `kubectl get -o yaml` dump instead"
        raise Refused(*(error._replace(hint=hint) for error in refusal.diagnostics)) from None


class _ManifestReader:
    def __init__(self, draft: SiteDraft) -> None:
        self.draft = draft
        self.generated: dict[str, Span | None] = {}  # each thing that was left out, and its first position

    def add(self, document: Resource) -> None:
        draft, data, kind = self.draft, document.data, document.kind
        name = at(data, "metadata", "name").as_written()
        if kind not in (*API_VERSIONS, "AddressPool"):
            self.report_other_kind(document)
            return
        if not name.text:
            draft.report(LEFT_OUT, document.span, f"this {kind} is left out: it has no name", severity="error")
            return
        draft.leave_out_others(data, ("apiVersion", "kind", "metadata", "spec", "status"), "no such field", "error")
        draft.leave_out_others(data["metadata"], METADATA_SCHEMA["properties"], "no such field", "error")
        draft.leave_out(data["metadata"], ("finalizers", "ownerReferences"), "a site cannot set that")
        spec, namespace = self.spec(document), at(data, "metadata", "namespace").as_written()
        if kind == "AddressPool":
            self.add_address_pool(document, name, spec, namespace)
            return
        if document.api_version != API_VERSIONS[kind]:
            self.report_other_version(document, spec)
        draft.add(kind, name, spec, namespace, self.metadata(document))

    def spec(self, document: Resource) -> Map:
        spec: Map = merge({}, self.draft.map_at(document.data, "spec"))
        foreign = [
            key for key in spec if key in _SITE_ONLY_KEYS or (document.kind == "Community" and key != "communities")
        ]
        why = f"{document.kind} has no such field, and in a site it would mean something else"
        self.draft.leave_out(spec, foreign, why, severity="error")
        if not _is_dump(document):
            return copy_map(spec, *foreign)
        defaults: dict[str, Any] = spec_defaults(document.kind) | {"passwordSecret": {}}
        filled = [key for key in spec if key in defaults and canonical(spec[key]) == canonical(defaults[key])]
        self.note_generated(spec, filled)
        self.note_generated(document.data, ["status"])
        return copy_map(spec, *foreign, *filled)

    def metadata(self, document: Resource) -> Map:
        self.note_generated(
            document.data["metadata"], [*_SERVER_SET_METADATA, "selfLink", "generateName", "deletionTimestamp"]
        )
        kept = {}
        for section in METADATA_KEYS:
            entries = self.draft.map_at(document.data, "metadata", section)
            added = [key for key in entries if _is_added_by_tool(document, key, entries[key])]
            self.note_generated(entries, added)
            for key in entries:
                self.infer_target(key_at(entries, key))
            kept[section] = at(document.data, "metadata", section).with_value(copy_map(entries, *added) or None)
        return map_of(kept)

    def infer_target(self, key: Located) -> None:
        for sign, target in _TARGET_BY_LABEL.items():
            if sign in key.text:
                self.draft.infer(TARGET, key.with_value(target), f"an object has `{key.text}`")

    def add_address_pool(self, document: Resource, name: Located, spec: Map, namespace: Located) -> None:
        draft = self.draft
        message = f"the AddressPool `{name.value}` is now an IPAddressPool with advertisements of its own"
        hint = "MetalLB 0.13 rejects the two side by side: delete the AddressPool as the site takes over"
        draft.report(CONVERTED, document.at("kind"), message, hint)
        draft.before_0_14 = True
        draft.leave_out_others(spec, spec_schema("AddressPool")["properties"], "AddressPool has no such field", "error")
        pool = map_of({key: at(spec, key) for key in ("addresses", "autoAssign")})
        draft.add("IPAddressPool", name, pool, namespace, self.metadata(document))
        fields = spec_schema("AddressPool")["properties"]["bgpAdvertisements"]["items"]["properties"]
        defaults = spec_defaults("BGPAdvertisement") if _is_dump(document) else {}
        specs = []
        for item in draft.maps_at(spec, "bgpAdvertisements"):
            draft.leave_out_others(item.value, fields, "AddressPool has no such field", "error")
            stated = [key for key in fields if item.value.get(key) != defaults.get(key)]
            specs.append(item.with_value(map_of({key: at(item.value, key) for key in stated})))
        legacy.advertise(draft, name, at(spec, "protocol"), specs, namespace)

    def report_other_version(self, document: Resource, spec: Map) -> None:
        kind, span = document.kind, document.at("apiVersion")
        message = f"the {kind} `{document.name}` is now `{API_VERSIONS[kind]}`"
        if kind != "BGPPeer" or document.api_version not in _OLD_PEERS:
            hint = "no cluster serves the version that it had, so the object will be new there"
            self.draft.report(CONVERTED, span, message, hint, severity="hazard")
        elif newer := [key for key in spec if key in old_peer_schema(LATEST)["x-absent"]]:
            hint = f"the old version has no {listing(newer)}, which will take effect now"
            self.draft.report(CONVERTED, span, message, hint, severity="hazard")
        else:
            self.draft.report(CONVERTED, span, message, "to the cluster it is the same object")

    def report_other_kind(self, document: Resource) -> None:
        if document.kind in crd_kinds(LATEST).values():  # MetalLB writes these itself
            self.generated.setdefault(document.kind, document.at("kind"))
        else:
            hint = did_you_mean(document.kind, API_VERSIONS, f"the kinds are {listing(API_VERSIONS)}")
            message = f"this object is left out: MetalLB has no kind `{document.kind}`"
            self.draft.report(LEFT_OUT, document.at("kind"), message, hint, severity="error")

    def note_generated(self, tree: dict[str, Any], keys: list[str]) -> None:
        for key in keys:
            if key in tree and key not in self.generated:
                self.generated[key] = key_at(tree, key).span

    def report_generated(self) -> None:
        if self.generated:
            message = f"what the server and deployment tools add is left out: {listing(self.generated, most=40)}"
            self.draft.report(LEFT_OUT, next(iter(self.generated.values())), message, "this is the first such place")


def _is_dump(document: Resource) -> bool:
    return any(dig(document.data, "metadata", key) for key in _SERVER_SET_METADATA)


def _is_added_by_tool(document: Resource, key: str, value: object) -> bool:
    if key == "app.kubernetes.io/managed-by":
        return value == "Helm"
    if key == "app.kubernetes.io/instance":
        # Argo CD tracked by this label before 3.0, but people and charts set it too.
        managers = dig(document.data, "metadata", "managedFields")
        return isinstance(managers, list) and any("argocd" in str(dig(item, "manager")) for item in managers)
    return bool(_ADDED_BY_TOOLS.fullmatch(key))
