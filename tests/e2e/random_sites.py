"""Random edits of a site, harmless and harmful alike. The gate decides which of them reach the lab."""

from copy import deepcopy

from e2e.lab.network import NODE_ADDRESSES, ROUTER_ADDRESS, SECOND_ROUTER_ADDRESS
from e2e.sites import PEER, site

ROUTERS = (ROUTER_ADDRESS, SECOND_ROUTER_ADDRESS)
# On the routers' own segment, so that both protocols can announce them.
BLOCKS = [f"10.0.0.{start}/30" for start in range(192, 224, 4)]
_NAMES = ("a", "b", "c", "d")
_ON_ONE_NODE = [[{"matchLabels": {"kubernetes.io/hostname": node}}] for node in NODE_ADDRESSES]
_TIERS = [{"tier": "gold"}, {"tier": "silver"}]
_SOME_NAMES = [["a"], ["b"], ["a", "b"], ["b", "c"], ["a", "b", "c", "d"]]
_NO_SERVICE = [{"matchLabels": {"app": "absent"}}]

# The values that an edit may give each field. It may also remove the field.
_POOL_FIELDS = {
    "labels": _TIERS,
    "autoAssign": [False],
    "avoidBuggyIPs": [True],
    "serviceAllocation": [{"namespaces": ["default"]}, {"namespaces": ["other"]}, {"priority": 5}],
}
_ADVERTISEMENT_FIELDS = {
    "ipAddressPools": _SOME_NAMES,
    "ipAddressPoolSelectors": [[{"matchLabels": tier}] for tier in _TIERS],
    "nodeSelectors": _ON_ONE_NODE,
    "serviceSelectors": [_NO_SERVICE],
}
_FIELDS = {
    "pools": _POOL_FIELDS,
    "l2": {**_ADVERTISEMENT_FIELDS, "interfaces": [["eth0"], ["eth9"], ["eth0", "eth9"]]},
    "bgp": {
        **_ADVERTISEMENT_FIELDS,
        "peers": _SOME_NAMES,
        "communities": [["65000:1"], ["65000:1", "65000:2"], ["65535:65281"]],
        "localPref": [100, 200],
        "aggregationLength": [30, 31],
    },
    "peers": {
        "peerAddress": [*ROUTERS, "10.0.0.3"],
        "peerASN": [65000, 65009],
        "myASN": [65001, 65002],
        "peerPort": [1179],
        "password": ["example"],
        "passwordSecret": [{"name": "absent"}],
        "holdTime": ["30s", "60s"],
        "routerID": ["10.0.0.99"],
        "ebgpMultiHop": [True],
        "nodeSelectors": _ON_ONE_NODE,
    },
}


def first_site(backend):
    pools = {"a": {"addresses": BLOCKS[:2]}, "b": {"addresses": BLOCKS[2:4]}, "c": {"addresses": BLOCKS[4:5]}}
    # By default FRR waits two minutes after a failed attempt to connect.
    defaults = {"connectTime": "2s"} if backend != "native" else {}
    return site(
        backend=backend,
        pools=pools,
        peers={"a": dict(PEER), "b": {**PEER, "peerAddress": SECOND_ROUTER_ADDRESS}},
        peerDefaults=defaults,
        advertisements={"bgp": {"a": {"ipAddressPools": ["a", "b"]}}, "l2": {"a": {"ipAddressPools": ["c"]}}},
    )


def edited(settings, rng):
    result = deepcopy(settings)
    result["metallb"]["atomic"] = rng.random() < 0.35
    for _ in range(rng.choice([1, 1, 2, 3])):
        edit = rng.choice([_set_field, _set_field, _set_field, _move_block, _move_block, _add, _remove, _rename])
        edit(result, rng)
    return result


def can_be_made_to_work(settings):
    """Whether every path of the site carries traffic once the routers are configured for it."""
    for peer in settings["peers"].values():
        if peer["peerAddress"] not in ROUTERS or peer.keys() & {"peerPort", "password", "passwordSecret"}:
            return False
    for advertisement in [*settings["advertisements"]["bgp"].values(), *settings["advertisements"]["l2"].values()]:
        if "serviceSelectors" in advertisement or "eth9" in advertisement.get("interfaces", ()):
            return False
    return all(pool.get("serviceAllocation") != {"namespaces": ["other"]} for pool in settings["pools"].values())


def _section(settings, kind):
    return settings["advertisements"][kind] if kind in ("bgp", "l2") else settings[kind]


def _choose(settings, rng):
    """The kind and the name of an object."""
    return rng.choice([(kind, name) for kind in _FIELDS for name in _section(settings, kind)])


def _set_field(settings, rng):
    kind, name = _choose(settings, rng)
    entry = _section(settings, kind)[name]
    field = rng.choice(list(_FIELDS[kind]))
    if field in entry and rng.random() < 0.6:
        del entry[field]
    else:
        entry[field] = deepcopy(rng.choice(_FIELDS[kind][field]))


def _move_block(settings, rng):
    """To another pool, to a new one, or out of the site."""
    block, pools = rng.choice(BLOCKS), settings["pools"]
    for name, pool in list(pools.items()):
        pool["addresses"] = [entry for entry in pool["addresses"] if entry != block]
        if not pool["addresses"]:
            del pools[name]
    if rng.random() < 0.9:
        pools.setdefault(rng.choice(_NAMES), {"addresses": []})["addresses"].append(block)


def _add(settings, rng):
    kind = rng.choice(["bgp", "l2", "peers"])
    entry = {**PEER, "peerAddress": rng.choice(ROUTERS)} if kind == "peers" else {}
    _section(settings, kind)[rng.choice(_NAMES)] = entry


def _remove(settings, rng):
    kind, name = _choose(settings, rng)
    del _section(settings, kind)[name]


def _rename(settings, rng):
    """An object of the new name takes the old one. Advertisements usually follow, and are sometimes forgotten."""
    kind, name = _choose(settings, rng)
    swap = {name: rng.choice(_NAMES)}
    swap[swap[name]] = name
    section = _section(settings, kind)
    entries = {swap.get(key, key): entry for key, entry in section.items()}
    section.clear()
    section.update(entries)
    field = {"pools": "ipAddressPools", "peers": "peers"}.get(kind)
    if field and rng.random() < 0.8:
        for advertisement in [*_section(settings, "bgp").values(), *_section(settings, "l2").values()]:
            if field in advertisement:
                advertisement[field] = [swap.get(key, key) for key in advertisement[field]]
