"""Expand a site's sections into MetalLB's objects, each field still pointing at the line that set it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from gitops_gen.diagnostics.model import Code, Diagnostic, Label
from gitops_gen.diagnostics.wording import closest
from gitops_gen.kube.metadata import HOSTNAME_LABEL
from gitops_gen.kube.resource import UNKNOWN, Resource, is_settled
from gitops_gen.kube.schema import UNKNOWN_FIELD
from gitops_gen.metallb.drain import without_drained_peers
from gitops_gen.metallb.releases import API_VERSIONS
from gitops_gen.metallb.schema import spec_schema
from gitops_gen.site.model import Site
from gitops_gen.yamlio.tree import Map, Place, Seq, copy_map, dig, locate, merge, on_key, place_of

# The name of the Community that holds a site's single aliases.
GATHERED_COMMUNITIES = "communities"
# Where each kind is written in a site, and in the chart's values.
SECTIONS = {
    "IPAddressPool": ("pools",),
    "BGPPeer": ("peers",),
    "BGPAdvertisement": ("advertisements", "bgp"),
    "L2Advertisement": ("advertisements", "l2"),
    "BFDProfile": ("bfdProfiles",),
    "Community": ("communities",),
}
METADATA_KEYS = ("labels", "annotations")

SHORTHAND_CONFLICT = Code("shorthand-conflict", "error", "A peer sets both `node` and `nodeSelectors`, or no node.")

_SHORTHANDS = {"IPAddressPool": ("advertise",), "BGPPeer": ("node", "drain")}
ADVERTISEMENTS = {"l2": "L2Advertisement", "bgp": "BGPAdvertisement"}


class Declared(NamedTuple):
    resources: list[Resource]
    unadvertised: frozenset[str]  # pools with `advertise: none`
    undecided: frozenset[str]  # pools whose `advertise` is invalid
    drained: frozenset[str]  # peers with `drain: true`
    withdrawn: list[Resource]  # advertisements that are left out of `resources`, as all of their peers are drained
    complete: bool  # every section could be read, so an object that is not here does not exist
    diagnostics: list[Diagnostic]


def expand(site: Site, namespace: str, copied: Sequence[Resource]) -> Declared:
    """Build the site's MetalLB objects. `copied` holds the objects under its `resources`, which are only read."""
    expansion = _Expansion(site, namespace)
    for kind, path in SECTIONS.items():
        section = site.get(*path, default={})
        if kind == "Community":
            expansion.add_communities(section)
        else:
            for name, entry in section.items():
                expansion.add_entry(kind, name, entry, place_of(section, name))
    resources = expansion.resources
    withdrawn: list[Resource] = []
    if expansion.drained:
        resources, withdrawn = without_drained_peers(resources, expansion.drained, copied)
    return Declared(
        resources=resources,
        unadvertised=frozenset(expansion.unadvertised),
        undecided=frozenset(expansion.undecided),
        drained=frozenset(expansion.drained),
        withdrawn=withdrawn,
        complete=_are_sections_readable(site),
        diagnostics=expansion.diagnostics,
    )


def node_labels(site: Site) -> dict[str, dict[str, str]] | None:
    """The labels of each node that the site lists, or None if the nodes are not known."""
    nodes = site.get("nodes", default={})
    if not nodes or not is_settled(nodes):
        return None
    labels = {}
    for name, node in nodes.items():
        labels[name] = {HOSTNAME_LABEL: name, **(dig(node, "labels") or {})}
    return labels


def hostname_selectors(nodes: Any, place: Place | None = None) -> list[Any]:
    """The `nodeSelectors` that a peer's `node` shorthand stands for."""
    expression = Map()
    expression.update(key=HOSTNAME_LABEL, operator="In")
    expression.put("values", [nodes] if isinstance(nodes, str) else nodes, place)
    return [{"matchExpressions": [expression]}]


def _are_sections_readable(site: Site) -> bool:
    paths = [*SECTIONS.values(), ("advertisements",), ("peerDefaults",)]
    return all(dig(site.data, *path) is not UNKNOWN for path in paths)


class _Expansion:
    """Collects the objects as the entries of a site are added."""

    def __init__(self, site: Site, namespace: str) -> None:
        self.namespace = namespace
        self.peer_defaults = dig(site.data, "peerDefaults") or {}
        if self.peer_defaults is not UNKNOWN:
            self.peer_defaults = _without_nulls(self.peer_defaults)
        self.resources: list[Resource] = []
        self.unadvertised: set[str] = set()
        self.undecided: set[str] = set()
        self.drained: set[str] = set()
        self.diagnostics: list[Diagnostic] = []

    def add_entry(self, kind: str, name: str, entry: Any, place: Place | None) -> None:
        if entry is UNKNOWN or (kind == "BGPPeer" and self.peer_defaults is UNKNOWN):
            self.undecided.add(name)
            self._add_object(kind, name, UNKNOWN, place)
            return
        if kind == "BGPPeer":
            entry = self._with_peer_defaults(name, entry)
        fields = _without_nulls(entry)
        self._remove_misspelt_shorthands(kind, name, fields)
        if kind == "IPAddressPool" and "advertise" in fields:
            self._add_advertisements(name, fields["advertise"], place_of(fields, "advertise"))
        elif kind == "BGPPeer":
            self._apply_peer_shorthands(name, fields)
        self._add_object(kind, name, copy_map(fields, *_SHORTHANDS.get(kind, ())), place)

    def add_communities(self, section: dict[str, Any]) -> None:
        """An entry that is a map becomes a Community of its own. The single aliases are gathered into one more."""
        aliases = Map()
        for name, entry in section.items():
            if isinstance(entry, dict):
                self._add_object("Community", name, _community_fields(entry), place_of(section, name))
            else:
                aliases.put(name, entry, place_of(section, name))
        if aliases:
            first_place = place_of(aliases, next(iter(aliases)))
            self._add_object("Community", GATHERED_COMMUNITIES, _community_fields(aliases), first_place)

    def _apply_peer_shorthands(self, name: str, fields: Map) -> None:
        if "node" in fields:
            _expand_node_shorthand(fields)
        if fields.get("drain") is True:
            self.drained.add(name)

    def _with_peer_defaults(self, name: str, entry: dict[str, Any]) -> Any:
        defaults = self.peer_defaults
        if entry.get("node") is not None or entry.get("nodeSelectors") is not None:
            # A peer's own choice of nodes replaces that of the defaults, whichever of the two keys each uses.
            defaults = copy_map(defaults, "node", "nodeSelectors")
        fields = merge(defaults, entry)

        span = locate(fields, "node", key=True)
        if "node" in fields and "nodeSelectors" in fields:
            other = Label(locate(fields, "nodeSelectors", key=True), "and here")
            message = f"peer `{name}` chooses its nodes twice"
            self.diagnostics.append(SHORTHAND_CONFLICT.at(span, name, message, "keep one of the two", other))
        elif fields.get("node") in ("", []):
            self.diagnostics.append(SHORTHAND_CONFLICT.at(span, name, "`node` is empty", "name a node, or remove it"))
            fields["node"] = UNKNOWN
        return fields

    def _remove_misspelt_shorthands(self, kind: str, name: str, fields: Map) -> None:
        """Report and remove misspellings of the site's own keys, such as `advertise`.

        The schema check knows only MetalLB's fields, so it could not suggest the right name.
        """
        site_keys = (*METADATA_KEYS, *_SHORTHANDS.get(kind, ()))
        known_keys = [*spec_schema(kind)["properties"], *site_keys]
        unknown_keys = [key for key in fields if key not in known_keys]
        for key in unknown_keys:
            intended = closest(key, known_keys)
            if intended is None or intended not in site_keys:
                continue
            span = locate(fields, key, key=True)
            self.diagnostics.append(
                UNKNOWN_FIELD.at(span, name, f"unknown field `{key}`", f"did you mean `{intended}`?")
            )
            del fields[key]
            fields.setdefault(intended, UNKNOWN)

    def _add_advertisements(self, pool: str, advertise: Any, place: Place | None) -> None:
        if advertise is UNKNOWN:
            self.undecided.add(pool)
        elif advertise == "none":
            self.unadvertised.add(pool)
        else:
            protocols = [advertise] if isinstance(advertise, str) else advertise
            for protocol in protocols:
                fields = Map()
                fields.put("ipAddressPools", [pool], place)
                self._add_object(ADVERTISEMENTS[protocol], pool, fields, place)

    def _add_object(self, kind: str, name: str, fields: Any, place: Place | None) -> None:
        """Add an object. Labels and annotations move from `fields` to the metadata, and the rest is the spec."""
        metadata = Map()
        metadata.put("name", name, on_key(place))
        metadata["namespace"] = self.namespace
        if fields is not UNKNOWN:
            for key in METADATA_KEYS:
                value = fields.pop(key, {})
                if value != {}:
                    metadata.put(key, value, place_of(fields, key))

        data = Map()
        data.update(apiVersion=API_VERSIONS[kind], kind=kind, metadata=metadata)
        # These two kinds have required fields, which are reported as missing from an empty spec.
        if fields or kind in ("IPAddressPool", "BGPPeer"):
            data["spec"] = fields
        self.resources.append(Resource(data, locate(metadata, "name")))


def _without_nulls(entry: dict[str, Any]) -> Map:
    """A copy of the entry without its null fields, which the caller may change."""
    fields: Map = merge({}, entry)
    return fields


def _expand_node_shorthand(fields: Map) -> None:
    place = place_of(fields, "node")
    selectors = UNKNOWN if fields["node"] is UNKNOWN else hostname_selectors(fields["node"], place)
    fields.put("nodeSelectors", selectors, place)


def _community_fields(entry: dict[str, Any]) -> Map:
    """Each `NAME: VALUE` is an alias. Labels, annotations and MetalLB's own `communities` list are kept as they are."""
    fields = Map()
    aliases = Seq()
    for key, value in entry.items():
        place = place_of(entry, key)
        if key in METADATA_KEYS and isinstance(value, dict):
            fields.put(key, value, place)
        elif key == "communities" and isinstance(value, list):
            for index, item in enumerate(value):
                aliases.add(item, place_of(value, index))
        elif value is not None:
            alias = Map()
            alias.put("name", key, on_key(place))
            alias.put("value", value, place)
            aliases.add(alias, place)
    if aliases:
        fields["communities"] = aliases
    return fields
