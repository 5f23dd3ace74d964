"""The configuration of MetalLB before 0.13, read as strictly as 0.12.1 read it."""

from collections.abc import Mapping
from typing import Any

from gitops_gen.diagnostics.wording import did_you_mean
from gitops_gen.importer.draft import BACKEND, CONVERTED, LEFT_OUT, SiteDraft
from gitops_gen.importer.inputs import ImportInputs, embedded
from gitops_gen.importer.located import NOTHING, Located, at, key_at, list_of, map_of, map_scalars
from gitops_gen.importer.names import digest, distinct_names, is_usable, object_name
from gitops_gen.kube.resource import Resource
from gitops_gen.metallb.from_site import GATHERED_COMMUNITIES
from gitops_gen.yamlio.tree import Map, copy_map, dig, scalars

_SECTIONS = ("address-pools", "peers", "bgp-communities", "bfd-profiles")
_PEER = {
    "my-asn": "myASN",
    "peer-asn": "peerASN",
    "peer-address": "peerAddress",
    "peer-port": "peerPort",
    "source-address": "sourceAddress",
    "router-id": "routerID",
    "hold-time": "holdTime",
    "keepalive-time": "keepaliveTime",
    "password": "password",
    "bfd-profile": "bfdProfile",
    "ebgp-multihop": "ebgpMultiHop",
    "node-selectors": "nodeSelectors",
}
_SELECTOR = {"match-labels": "matchLabels", "match-expressions": "matchExpressions"}
_POOL = {"addresses": "addresses", "auto-assign": "autoAssign", "avoid-buggy-ips": "avoidBuggyIPs"}
_ADVERTISEMENT = {
    "aggregation-length": "aggregationLength",
    "aggregation-length-v6": "aggregationLengthV6",
    "localpref": "localPref",
    "communities": "communities",
}
_BFD = {
    "receive-interval": "receiveInterval",
    "transmit-interval": "transmitInterval",
    "detect-multiplier": "detectMultiplier",
    "echo-interval": "echoInterval",
    "echo-mode": "echoMode",
    "passive-mode": "passiveMode",
    "minimum-ttl": "minimumTtl",
}
# Go read any scalar into these as a string, so `rack: 1` was a fine label.
_STRING_FIELDS = {"hold-time", "keepalive-time", "bfd-profile", "match-labels", "match-expressions", "communities"}
_STRICT = "MetalLB rejected a configuration with an unknown key"


def read(inputs: ImportInputs, draft: SiteDraft) -> None:
    for document in inputs.take(_is_config_map):
        draft.leave_out_others(document.data["data"], ["config"], "MetalLB read only `config`")
        draft.leave_out(document.data.get("metadata"), ["labels", "annotations"], "no ConfigMap is deployed any more")
        convert(embedded(at(document.data, "data", "config")), draft, at(document.data, "metadata", "namespace"))
    for document in inputs.take(lambda item: not item.kind and _is_config(item.data)):
        first_key = next(iter(document.data))  # messages about the whole document point here
        convert(at(document.data, first_key).with_value(document.data), draft)


def convert(config: Located, draft: SiteDraft, namespace: Located = NOTHING) -> None:
    tree = draft.map_at(map_of({"config": config}), "config")
    if not tree:
        return
    draft.before_0_14 = True
    draft.leave_out_others(tree, _SECTIONS, _STRICT, "error")
    message = "the configuration from before MetalLB 0.13 is now pools, peers and advertisements"
    draft.report(
        CONVERTED, config.span, message, "peers are named after their address, advertisements after their pool"
    )
    profiles = _named(draft, draft.maps_at(tree, "bfd-profiles"), "BFD profile")
    for name, profile in profiles:
        draft.add("BFDProfile", name, _fields(draft, profile, _BFD, "name"), namespace)
    _add_pools(draft, tree, namespace)
    _add_peers(draft, tree, {at(profile, "name").text: name.value for name, profile in profiles}, namespace)
    _add_communities(draft, tree, namespace)
    needs_frr = profiles or _needs_frr(tree)
    reason = "only FRR took BFD, keepalives or IPv6 routes" if needs_frr else "that was the default before MetalLB 0.13"
    draft.infer(BACKEND, config.with_value("frr" if needs_frr else "native"), reason)


def _add_pools(draft: SiteDraft, tree: Map, namespace: Located) -> None:
    for name, pool in _named(draft, draft.maps_at(tree, "address-pools"), "pool"):
        spec = _fields(draft, pool, _POOL, "name", "protocol", "bgp-advertisements")
        draft.add("IPAddressPool", name, spec, namespace)
        listed = draft.maps_at(pool, "bgp-advertisements")
        specs = [item.with_value(_fields(draft, item.value, _ADVERTISEMENT)) for item in listed]
        advertise(draft, name, at(pool, "protocol"), specs, namespace)


def _add_communities(draft: SiteDraft, tree: Map, namespace: Located) -> None:
    if aliases := draft.map_at(tree, "bgp-communities"):
        pairs = [(key_at(aliases, key), at(aliases, key).as_written()) for key in sorted(aliases)]
        add_community(draft, key_at(tree, "bgp-communities").with_value(GATHERED_COMMUNITIES), pairs, namespace)


def _needs_frr(tree: Map) -> bool:
    for path, value in scalars(tree):
        match path:
            case (*_, "keepalive-time"):
                return True
            case (section, index, "addresses", *_):
                if "::" in str(value) and dig(tree, section, index, "protocol") == "bgp":
                    return True
    return False


def add_community(
    draft: SiteDraft, name: Located, aliases: list[tuple[Located, Located]], namespace: Located = NOTHING
) -> None:
    """Add a Community object, given the name and the value of each of its aliases."""
    items = [alias.with_value(map_of({"name": alias, "value": value})) for alias, value in aliases]
    draft.add("Community", name, map_of({"communities": name.with_value(list_of(items))}), namespace)


def advertise(draft: SiteDraft, pool: Located, protocol: Located, specs: list[Located], namespace: Located) -> None:
    """Add the advertisements that the old formats kept inside a pool."""
    pools = map_of({"ipAddressPools": pool.with_value(list_of([pool]))})
    if protocol.value == "layer2":
        draft.add("L2Advertisement", pool, pools, namespace)
        for spec in specs:
            message = f"this BGP advertisement is left out: MetalLB rejected one on the layer2 pool `{pool.value}`"
            draft.report(
                LEFT_OUT, spec.span, message, "if both are meant, write `advertise: [l2, bgp]`", severity="error"
            )
    elif protocol.value == "bgp":
        specs = specs or [pool.with_value(Map())]
        names = distinct_names([_advertisement_names(pool.value, spec.value) for spec in specs])
        for name, spec in zip(names, specs, strict=True):
            fields = copy_map(spec.value)
            fields.put("ipAddressPools", *at(pools, "ipAddressPools"))
            draft.add("BGPAdvertisement", spec.with_value(name), fields, namespace)
    else:
        cause = f"MetalLB rejected the protocol `{protocol.text}`" if protocol.text else "it has no protocol"
        message = f"the pool `{pool.value}` gets no advertisement: {cause}"
        hint = did_you_mean(protocol.text, ["layer2", "bgp"], "the protocols are `layer2` and `bgp`.")
        hint += " In the site, give the pool `advertise: l2` or `advertise: bgp`"
        draft.report(LEFT_OUT, protocol.span or pool.span, message, hint, severity="error")
        for spec in specs:
            draft.report(LEFT_OUT, spec.span, "this BGP advertisement is left out with its pool's protocol")


def _advertisement_names(pool: str, spec: Map) -> list[str]:
    length = object_name(str(spec.get("aggregationLength", 32)))
    return [pool, f"{pool[:240]}-{length}", f"{pool[:240]}-{digest(spec)}"]


def _is_config_map(document: Resource) -> bool:
    text = dig(document.data, "data", "config")
    signs = ("address-pools", "peer-address", "bgp-communities")
    return document.kind == "ConfigMap" and isinstance(text, str) and any(sign in text for sign in signs)


def _is_config(data: Mapping[str, Any]) -> bool:
    return "address-pools" in data or "bgp-communities" in data or bool(dig(data, "peers", 0, "peer-address"))


def _fields(draft: SiteDraft, old: Map, names: Mapping[str, str], *others: str) -> Map:
    """Rename the old fields by `names`. A key that is neither in `names` nor in `others` is an error."""
    draft.leave_out_others(old, [*names, *others], _STRICT, "error")
    fields = {key: at(old, key) for key in names if old.get(key) not in (None, "")}
    for key in _STRING_FIELDS.intersection(fields):
        fields[key] = map_scalars(fields[key], lambda item, _: item.as_written()) or NOTHING
    return map_of({names[key]: value for key, value in fields.items()})


def _named(draft: SiteDraft, items: list[Located], noun: str) -> list[tuple[Located, Map]]:
    """Pair each item with its new name. A name that Kubernetes accepts stays as it is."""
    old_names = [at(item.value, "name").as_written().otherwise(item.with_value("")) for item in items]
    candidates = [_candidate_names(old.text, item.value) for old, item in zip(old_names, items, strict=True)]
    named = []
    for old, new, item in zip(old_names, distinct_names(candidates), items, strict=True):
        if old.text != new:
            _report_renaming(draft, old, new, noun)
        named.append((old.with_value(new), item.value))
    return named


def _candidate_names(old: str, content: Map) -> list[str]:
    if is_usable(old):
        return [old]
    return [object_name(old), f"{object_name(old)}-{digest(old or content)}"]


def _report_renaming(draft: SiteDraft, old: Located, new: str, noun: str) -> None:
    if not old.text:
        message = f"this {noun} has no name, which MetalLB rejected; it is now `{new}`"
        draft.report(CONVERTED, old.span, message, severity="error")
        return
    message = f"the {noun} `{old.text}` is now `{new}`, as Kubernetes rejects the old name"
    if noun == "pool":
        hint = "change the `metallb.universe.tf/address-pool` annotation of each Service that asks for it"
        draft.report(CONVERTED, old.span, message, hint, severity="hazard")
    else:
        draft.report(CONVERTED, old.span, message)


def _add_peers(draft: SiteDraft, tree: Map, profiles: Mapping[str, str], namespace: Located) -> None:
    peers = [item.with_value(_peer(draft, item.value, profiles)) for item in draft.maps_at(tree, "peers")]
    for name, peer in zip(distinct_names([_peer_names(peer.value) for peer in peers]), peers, strict=True):
        draft.add("BGPPeer", at(peer.value, "peerAddress").otherwise(peer).with_value(name), peer.value, namespace)


def _peer(draft: SiteDraft, old: Map, profiles: Mapping[str, str]) -> Map:
    spec = _fields(draft, old, _PEER)
    if spec.get("peerPort") == 0:  # which meant 179
        del spec["peerPort"]
    if "nodeSelectors" in spec:
        selectors = [
            item.with_value(_fields(draft, item.value, _SELECTOR)) for item in draft.maps_at(old, "node-selectors")
        ]
        spec["nodeSelectors"] = list_of(selectors)
    profile = at(spec, "bfdProfile").text
    if profile in profiles:
        spec["bfdProfile"] = profiles[profile]
    if "keepaliveTime" in spec and "holdTime" not in spec:
        spec["holdTime"] = "90s"
        message = "this peer gets `holdTime: 90s`, its old default; today's would be three times the keepalive"
        draft.report(CONVERTED, at(spec, "keepaliveTime").span, message)
    return spec


def _peer_names(spec: Map) -> list[str]:
    """Candidate names for a peer. One router is often listed once per node or rack, so later ones add the selector."""
    name = object_name(f"peer-{at(spec, 'peerAddress').text}")
    selected = []
    for path, value in scalars(spec.get("nodeSelectors", [])):
        if "values" in path or "matchLabels" in path:
            selected.append(str(value))
    return [name, object_name("-".join([name, *selected])), f"{name}-{digest(copy_map(spec, 'password'))}"]
