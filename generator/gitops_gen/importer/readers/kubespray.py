"""Kubespray's variables, as the objects that its templates make of them."""

import re
from typing import Any

from gitops_gen.diagnostics.model import Code
from gitops_gen.importer.draft import LEFT_OUT, SiteDraft
from gitops_gen.importer.inputs import ImportInputs
from gitops_gen.importer.located import NOTHING, Located, at, key_at, list_of, map_of
from gitops_gen.importer.readers import ansible, kubespray_settings, legacy
from gitops_gen.yamlio.scalars import resolve
from gitops_gen.yamlio.tree import Map

DIFFERS = Code(
    "import-kubespray",
    "note",
    "Kubespray deploys something other than its variables appear to say. The site has what Kubespray deploys. A hazard "
    "where Kubernetes rejects that.",
)

_WELL_KNOWN = {"no-export": 65281, "no-advertise": 65282, "local-as": 65283, "nopeer": 65284}
_PEER_FIELDS = {"my_asn": "myASN", "peer_asn": "peerASN", "peer_address": "peerAddress", "multihop": "ebgpMultiHop"}
_PEER_OTHERS = ("peer_port", "hold_time", "password", "router_id", "address_pool", "communities", "aggregation_length")
# Up to Kubespray 2.21 these made the ConfigMap of MetalLB 0.12.
_FLAT_POOL = {"protocol": "protocol", "ip_range": "addresses", "auto_assign": "auto-assign"}
_FLAT_POOL |= {"avoid_buggy_ips": "avoid-buggy-ips"}
_FLAT_PEER = ("peer_address", "peer_asn", "my_asn", "password", "source_address", "node_selectors")
_FLAT = [f"metallb_{key}" for key in (*_FLAT_POOL, "pool_name", "peers", "additional_address_pools")]
_IGNORED = "Kubespray's templates do not read that"


def read(inputs: ImportInputs, draft: SiteDraft) -> None:
    variables = ansible.variables(inputs, draft)
    is_flat = "metallb_config" not in variables
    if is_flat and "metallb_ip_range" not in variables:
        draft.leave_out(variables, variables, "without `metallb_config` or `metallb_ip_range` there is no pool")
        return
    if not _unquoted(at(variables, "metallb_enabled")).value:
        span = at(variables, "metallb_enabled").span or key_at(variables, next(iter(variables))).span
        message = "`metallb_enabled` is not true here, so Kubespray deploys none of this unless it is set elsewhere"
        draft.report(DIFFERS, span, message, "the site has what it deploys once that is true")
    read_elsewhere = kubespray_settings.add_settings(variables, draft, is_flat)
    known = ["metallb_config", "metallb_enabled", *read_elsewhere]
    if is_flat:
        known += _FLAT
    draft.leave_out_others(variables, known, _IGNORED)
    if is_flat:
        legacy.convert(key_at(variables, "metallb_ip_range").with_value(_flat_config(variables, draft)), draft)
        return
    config = draft.map_at(variables, "metallb_config")
    draft.leave_out_others(config, ("address_pools", "layer2", "layer3", "speaker", "controller"), _IGNORED)
    _add_pools(draft.map_at(config, "address_pools"), draft)
    for item in draft.items_at(config, "layer2"):
        draft.add("L2Advertisement", item.with_value(item.text), map_of({"ipAddressPools": _string_list([item])}))
    if "layer3" in config:
        _add_layer3(key_at(config, "layer3"), draft.map_at(config, "layer3"), draft)


def _unquoted(item: Located) -> Located:
    """Read a string as YAML again. Kubespray's templates print values unquoted, so "64512" becomes a number."""
    return item.with_value(resolve(item.value)) if isinstance(item.value, str) else item


def _unless_default(item: Located, default: Any) -> Located:
    return NOTHING if _unquoted(item).value == default else _unquoted(item)


def _string_list(items: list[Located]) -> Located:
    return items[0].with_value(list_of([item.as_written() for item in items])) if items else NOTHING


def _add_pools(pools: Map, draft: SiteDraft) -> None:
    for name in pools:
        pool = draft.map_at(pools, name)
        draft.leave_out_others(pool, ("ip_range", "auto_assign", "avoid_buggy_ips"), _IGNORED)
        fields = {
            "addresses": at(pool, "ip_range"),
            "autoAssign": _unless_default(at(pool, "auto_assign"), True),
            "avoidBuggyIPs": _unless_default(at(pool, "avoid_buggy_ips"), False),
        }
        draft.add("IPAddressPool", key_at(pools, name), map_of(fields))
    if unset := [name for name in pools if at(pools, name, "avoid_buggy_ips").value is None]:
        message = "pools without `avoid_buggy_ips` hand out .0 and .255, as from Kubespray 2.24"
        hint = "Kubespray 2.22 and 2.23 always avoided them: for those, set `avoidBuggyIPs: true`"
        draft.report(DIFFERS, key_at(pools, unset[0]).span, message, hint)


def _add_layer3(start: Located, layer3: Map, draft: SiteDraft) -> None:
    draft.leave_out_others(layer3, ("defaults", "communities", "metallb_peers"), _IGNORED)
    defaults, peers = draft.map_at(layer3, "defaults"), draft.map_at(layer3, "metallb_peers")
    draft.leave_out_others(defaults, ("peer_port", "hold_time"), _IGNORED)
    aliases = draft.map_at(layer3, "communities")
    for name in aliases:
        key = key_at(aliases, name)
        legacy.add_community(draft, key, [(key, _community(at(aliases, name), draft))])
    well_known = [(start.with_value(name), start.with_value(f"65535:{value}")) for name, value in _WELL_KNOWN.items()]
    legacy.add_community(draft, start.with_value("well-known"), well_known)
    draft.report(DIFFERS, start.span, "Kubespray also deploys the Community `well-known`, so the site has it")
    for name in peers:
        peer = draft.map_at(peers, name)
        _add_peer(key_at(peers, name), peer, defaults, draft)
        _add_advertisements(key_at(peers, name), peer, draft, is_only_peer=len(peers) == 1)


def _community(item: Located, draft: SiteDraft) -> Located:
    if item.span and re.fullmatch(r"[1-9][0-9]*:[0-5]?[0-9]", item.span.text):
        message = f"Ansible reads the unquoted `{item.text}` as a number in base 60, which MetalLB rejects"
        draft.report(DIFFERS, item.span, message, "the site has it as written, so it is new", severity="hazard")
    return item.as_written()


def _add_peer(name: Located, peer: Map, defaults: Map, draft: SiteDraft) -> None:
    draft.leave_out_others(peer, (*_PEER_FIELDS, *_PEER_OTHERS), _IGNORED)
    fields = {new: _unquoted(at(peer, old)) for old, new in _PEER_FIELDS.items()}
    fields |= {
        "peerPort": _unless_default(at(peer, "peer_port").otherwise(at(defaults, "peer_port")), 179),
        "holdTime": at(peer, "hold_time").otherwise(at(defaults, "hold_time")),
        "routerID": at(peer, "router_id").as_written(),
        "password": at(peer, "password"),
    }
    draft.add("BGPPeer", name, map_of(fields))


def _add_advertisements(name: Located, peer: Map, draft: SiteDraft, is_only_peer: bool) -> None:
    if "address_pool" not in peer:
        message = f"the peer `{name.value}` gets no advertisement: Kubespray's template fails without `address_pool`"
        draft.report(LEFT_OUT, name.span, message, severity="error")
        return
    pools, communities = _string_list(draft.items_at(peer, "address_pool")), draft.items_at(peer, "communities")
    if not is_only_peer:
        message = f"Kubespray announces these pools to every peer, not only to `{name.value}`"
        hint = f"to limit them, add `peers: [{name.value}]` to the advertisement `{name.value}-external`"
        draft.report(DIFFERS, key_at(peer, "address_pool").span, message, hint)
    for item in communities[:-1]:
        draft.report(DIFFERS, item.span, f"`{item.text}` is left out: Kubespray deploys only a peer's last community")
    last = _string_list([_community(item, draft) for item in communities[-1:]])
    fields = {"ipAddressPools": pools, "communities": last}
    length = _unquoted(at(peer, "aggregation_length"))
    if isinstance(length.value, int) and length.value <= 30:
        fields["aggregationLength"] = length
        local = map_of({"ipAddressPools": pools, "communities": _string_list([length.with_value("no-advertise")])})
        draft.add("BGPAdvertisement", name.with_value(f"{name.value}-local"), local)
        message = f"Kubespray adds the advertisement `{name.value}-local`, with `localPref` misspelt as `localpref`"
        hint = "the site has it without that field; a cluster that validates strictly rejected it, so there it is new"
        draft.report(DIFFERS, length.span, message, hint, severity="hazard")
    else:
        draft.leave_out(peer, ["aggregation_length"], "Kubespray reads only a length of 30 or less")
    draft.add("BGPAdvertisement", name.with_value(f"{name.value}-external"), map_of(fields))


def _flat_config(variables: Map, draft: SiteDraft) -> Map:
    """The configuration that Kubespray 2.21 and older wrote into MetalLB's ConfigMap."""
    start = key_at(variables, "metallb_ip_range")
    first = {new: _unquoted(at(variables, f"metallb_{old}")) for old, new in _FLAT_POOL.items()}
    first["protocol"] = first["protocol"].otherwise(start.with_value("layer2"))
    first["name"] = at(variables, "metallb_pool_name").otherwise(start.with_value("loadbalanced"))
    pools = [start.with_value(map_of(first))]
    additional = draft.map_at(variables, "metallb_additional_address_pools")
    for name in additional:
        pool, key = draft.map_at(additional, name), key_at(additional, name)
        draft.leave_out_others(pool, _FLAT_POOL, _IGNORED)
        fields = {new: _unquoted(at(pool, old)) for old, new in _FLAT_POOL.items()}
        pools.append(key.with_value(map_of({"name": key} | fields)))
    peers = []
    for item in draft.maps_at(variables, "metallb_peers"):
        draft.leave_out_others(item.value, _FLAT_PEER, _IGNORED)
        fields = {key: at(item.value, key) for key in _FLAT_PEER}
        fields |= {key: _unquoted(fields[key]) for key in ("peer_asn", "my_asn")}
        peers.append(item.with_value(map_of({key.replace("_", "-"): value for key, value in fields.items()})))
    return map_of({"address-pools": start.with_value(list_of(pools)), "peers": start.with_value(list_of(peers))})
