"""Arrange the objects as a site's sections. A shorthand is used wherever it expands to the very same object."""

from typing import Any

from gitops_gen.diagnostics.model import Label
from gitops_gen.importer.draft import CONFLICT, DraftObject, SiteDraft
from gitops_gen.importer.located import Located, at, list_of, map_of, with_value_at
from gitops_gen.importer.names import natural_order
from gitops_gen.kube.metadata import HOSTNAME_LABEL
from gitops_gen.metallb.from_site import (
    ADVERTISEMENTS,
    GATHERED_COMMUNITIES,
    METADATA_KEYS,
    SECTIONS,
    hostname_selectors,
)
from gitops_gen.metallb.schema import spec_defaults, spec_schema
from gitops_gen.yamlio.tree import Map, canonical, dig, on_key, scalars

_PEER_IDENTITY = ("peerAddress", "interface")


def sections(draft: SiteDraft) -> Map:
    entries = _by_name(draft)
    advertised = _take_advertisements(entries)
    result = Map()
    for kind, path in SECTIONS.items():
        section = Map()
        for name in sorted(entries[kind], key=natural_order):
            section.put(name, _fields(entries[kind][name]), entries[kind][name].place)
        if kind == "IPAddressPool":
            _add_advertise(section, advertised)
        elif kind == "BGPPeer":
            if defaults := _take_defaults(list(section.values())):
                result["peerDefaults"] = defaults
        elif kind == "Community":
            section = _communities(section)
        if section:
            result = with_value_at(result, path, Located(section))
    if draft.nodes:
        result["nodes"] = _nodes(draft)
    return result


def _add_advertise(pools: Map, advertised: dict[str, dict[str, DraftObject]]) -> None:
    for name, by_protocol in advertised.items():
        protocols = [Located(protocol, on_key(entry.place)) for protocol, entry in by_protocol.items()]
        advertise = protocols[0] if len(protocols) == 1 else Located(list_of(protocols))
        pools[name].put("advertise", *advertise)


def _by_name(draft: SiteDraft) -> dict[str, dict[str, DraftObject]]:
    """The objects by kind and name. Of two with the same name the later wins, as it would in a cluster."""
    entries: dict[str, dict[str, DraftObject]] = {kind: {} for kind in SECTIONS}
    for entry in draft.entries:
        if earlier := entries[entry.kind].get(entry.name):
            same = _meaning(earlier) == _meaning(entry)
            message = f"the {entry.kind} `{entry.name}` is declared twice, {'alike' if same else 'differently'}"
            hint = ""
            if not same:
                hint = "the site has the later one; if they are for different clusters, import each on its own"
            other = Label(earlier.span, "left out")
            draft.report(CONFLICT, entry.span, message, hint, other, severity="note" if same else "error")
        entries[entry.kind][entry.name] = entry
    return entries


def _meaning(entry: DraftObject) -> str:
    return canonical([spec_defaults(entry.kind) | entry.spec, entry.metadata])


def _take_advertisements(entries: dict[str, dict[str, DraftObject]]) -> dict[str, dict[str, DraftObject]]:
    """Remove the advertisements that `advertise` can stand for. Returns them by pool and protocol."""
    taken: dict[str, dict[str, DraftObject]] = {}
    for pool in entries["IPAddressPool"]:
        for protocol, kind in ADVERTISEMENTS.items():
            entry = entries[kind].get(pool)
            if entry and not entry.metadata and entry.spec == {"ipAddressPools": [pool]}:
                taken.setdefault(pool, {})[protocol] = entries[kind].pop(pool)
    return taken


def _fields(entry: DraftObject) -> Map:
    """An object's entry in the site. Its fields are in the schema's order, whatever their order in the input."""
    known = spec_schema(entry.kind)["properties"]
    keys = [key for key in known if key in entry.spec]
    keys += sorted(entry.spec.keys() - known.keys())
    fields = {key: at(entry.spec, key) for key in keys}
    if node := _node_shorthand(entry):
        del fields["nodeSelectors"]
        fields["node"] = node
    for key in METADATA_KEYS:
        if pairs := entry.metadata.get(key):
            fields[key] = at(entry.metadata, key).with_value(map_of({name: at(pairs, name) for name in sorted(pairs)}))
    return map_of(fields)


def _node_shorthand(entry: DraftObject) -> Located | None:
    hosts = dig(entry.spec, "nodeSelectors", 0, "matchExpressions", 0, "values")
    if entry.kind != "BGPPeer" or not isinstance(hosts, list) or not hosts:
        return None
    if not all(host and isinstance(host, str) for host in hosts):
        return None
    if entry.spec["nodeSelectors"] != hostname_selectors(hosts):
        return None
    return at(hosts, 0) if len(hosts) == 1 else at(hosts, 0).with_value(hosts)


def _take_defaults(peers: list[Map]) -> Map:
    """Remove from the peers the values that they share, and return those as `peerDefaults`."""
    defaults = Map()
    if len(peers) < 2:
        return defaults
    for key in list(peers[0]):
        sharing = _peers_sharing(key, peers)
        if sharing:
            defaults.put(key, *at(sharing[0], key))
        for peer in sharing:
            del peer[key]
    return defaults


def _peers_sharing(key: str, peers: list[Map]) -> list[Map]:
    """The peers with the commonest value of a field, if that value should become the default."""
    if key in _PEER_IDENTITY or not all(key in peer for peer in peers):
        return []
    by_value: dict[str, list[Map]] = {}
    for peer in peers:
        by_value.setdefault(canonical(peer[key]), []).append(peer)
    sharing = max(by_value.values(), key=len)
    if len(sharing) == len(peers):
        return sharing
    # A peer's own map would be merged with the default, and not replace it.
    has_maps = any(isinstance(peer[key], dict) for peer in peers)
    is_majority = len(sharing) >= 3 and len(sharing) > len(peers) / 2
    return sharing if is_majority and not has_maps else []


def _communities(objects: Map) -> Map:
    section = Map()
    for name, fields in objects.items():
        aliases = _aliases(fields.get("communities", []))
        if aliases is None or not aliases.keys().isdisjoint(METADATA_KEYS):
            section.put(name, *at(objects, name))
        elif name == GATHERED_COMMUNITIES and aliases and len(fields) == 1 and aliases.keys().isdisjoint(objects):
            section.update(aliases)
            section.places.update(aliases.places)
        else:
            metadata = {key: at(fields, key) for key in fields if key != "communities"}
            entry = map_of({key: at(aliases, key) for key in aliases} | metadata)
            section.put(name, *at(objects, name).with_value(entry))
    return section


def _aliases(listed: Any) -> Map | None:
    """A Community's list of aliases as a map, or None if that would lose something."""
    aliases = Map()
    if not isinstance(listed, list):
        return None
    for item in listed:
        name, value = at(item, "name"), at(item, "value")
        if not (isinstance(name.value, str) and isinstance(value.value, str)) or len(item) > 2 or name.value in aliases:
            return None
        aliases.put(name.value, *value)
    return aliases


def _nodes(draft: SiteDraft) -> Map:
    used = _selected_labels(draft.entries)
    nodes = Map()
    for name in sorted(draft.nodes, key=natural_order):
        labels, place = draft.nodes[name]
        kept = [key for key in sorted(labels) if key in used and (key, labels[key]) != (HOSTNAME_LABEL, name)]
        nodes.put(name, {"labels": map_of({key: at(labels, key) for key in kept})} if kept else {}, place)
    return nodes


def _selected_labels(entries: list[DraftObject]) -> set[str]:
    """The node labels that some selector reads."""
    labels = set()
    for entry in entries:
        for path, value in scalars(entry.spec.get("nodeSelectors", [])):
            match path:
                case (*_, "matchLabels", label):
                    labels.add(str(label))
                case (*_, "key"):
                    labels.add(str(value))
    return labels
