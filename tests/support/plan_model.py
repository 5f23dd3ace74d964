"""A small cluster that shares no code with the product: MetalLB's webhook under FRR, and three engines.

Objects are `{(kind, name): spec and labels}`. There are two nodes, one in each rack.
"""

from copy import deepcopy
from ipaddress import ip_network
from itertools import combinations

POOL, PEER, BGP, COMMUNITY, PROFILE = "IPAddressPool", "BGPPeer", "BGPAdvertisement", "Community", "BFDProfile"
RACKS = ("a", "b")
NODES = {f"node-{rack}": {"labels": {"rack": rack}} for rack in RACKS}

_FLUX_ORDER = [PROFILE, BGP, PEER, COMMUNITY, POOL]
_HOOK_ORDER = [PROFILE, COMMUNITY, POOL, PEER, BGP]
_ARGO_ATTEMPTS = 11


def of(objects, kind):
    return {name: spec for (other, name), spec in objects.items() if other == kind}


def addresses(pool):
    found = set()
    for entry in pool["addresses"]:
        if "-" in entry:
            first, last = (int(end.rpartition(".")[2]) for end in entry.split("-"))
        else:
            first, last = (int(ip_network(entry)[end]) % 256 for end in (0, -1))
        found.update(range(first, last + 1))
    return found


def _longest_block(entry):
    held = addresses({"addresses": [entry]})
    sizes = [
        size for size in (1, 2, 4, 8, 16, 32, 64) for start in held if start % size == 0 and start + size - 1 in held
    ]
    return 33 - max(sizes).bit_length()


def _racks(spec):
    return {selector["matchLabels"]["rack"] for selector in spec.get("nodeSelectors", ())} or set(RACKS)


def _covers(advertisement, name, pool):
    names, selectors = advertisement.get("ipAddressPools", ()), advertisement.get("ipAddressPoolSelectors", ())
    return (
        not (names or selectors)
        or name in names
        or any(item["matchLabels"] == pool.get("labels") for item in selectors)
    )


def _preferences_conflict(one, other):
    peers = one.get("peers"), other.get("peers")
    return (
        one.get("localPref", 0) != other.get("localPref", 0)
        and one.get("aggregationLength", 32) == other.get("aggregationLength", 32)
        and (None in peers or set(peers[0]) & set(peers[1]))
        and _racks(one) & _racks(other)
    )


def is_valid(objects, kind):
    specs = list(of(objects, kind).values())
    if kind == POOL:
        return not any(addresses(one) & addresses(other) for one, other in combinations(specs, 2))
    if kind == COMMUNITY:
        aliases = [alias for spec in specs for alias in spec]
        return len(aliases) == len(set(aliases))
    if kind == PEER:
        return not any(
            one["peerAddress"] == other["peerAddress"]
            or any(one.get(key) != other.get(key) for key in ("myASN", "routerID"))
            for one, other in combinations(specs, 2)
            if _racks(one) & _racks(other)
        )
    for name, pool in of(objects, POOL).items() if kind == BGP else ():
        covering = [spec for spec in specs if _covers(spec, name, pool)]
        needed = max(map(_longest_block, pool["addresses"]))
        if any(spec.get("aggregationLength", 32) < needed for spec in covering):
            return False
        if any(_preferences_conflict(*pair) for pair in combinations(covering, 2)):
            return False
    return True


class Cluster:
    def __init__(self, objects):
        self.live = dict(objects)
        self.held = self._held()  # the addresses that some pool has held all along

    def admits(self, key, spec):
        graceful = {self.live.get(key, {}).get("enableGracefulRestart"), spec.get("enableGracefulRestart")}
        return graceful != {True, False} and is_valid({**self.live, key: spec}, key[0])

    def write(self, key, spec):
        if admitted := self.admits(key, spec):
            self.live[key] = spec
            self.held &= self._held()
        return admitted

    def delete(self, key):
        if key[0] == PROFILE and any(peer.get("bfdProfile") == key[1] for peer in of(self.live, PEER).values()):
            return False
        del self.live[key]
        self.held &= self._held()
        return True

    def _held(self):
        return set().union(*map(addresses, of(self.live, POOL).values()))


def _in_order(keys, kinds):
    return sorted(keys, key=lambda key: (kinds.index(key[0]), key[1]))


def flux(cluster, new, rng):
    return (
        all(cluster.admits(key, spec) for key, spec in new.items())
        and all(cluster.write(key, new[key]) for key in _in_order(new, _FLUX_ORDER))
        and all(map(cluster.delete, reversed(_in_order(cluster.live.keys() - new.keys(), _FLUX_ORDER))))
    )


def helmfile(cluster, new, rng):
    """The hook's kubectl writes; Helm then deletes, by kind in the order of the alphabet."""
    return all(cluster.write(key, new[key]) for key in _in_order(new, _HOOK_ORDER)) and all(
        map(cluster.delete, sorted(cluster.live.keys() - new.keys()))
    )


def argocd(cluster, new, rng):
    for key in [key for key in cluster.live if key not in new and key[0] != PROFILE]:
        cluster.delete(key)
    for _ in range(_ARGO_ATTEMPTS):
        results = [cluster.write(key, new[key]) for key in rng.sample(sorted(new), len(new))]
        if all(results):
            return all(map(cluster.delete, sorted(cluster.live.keys() - new.keys())))
    return False


def argocd_can_jam(old, new):
    """Whether any order of writes, however unlikely, leaves objects that are all refused."""
    start = {key: spec for key, spec in old.items() if key in new}
    for kinds in ({POOL, BGP}, {PEER}, {COMMUNITY}):  # the webhook validates each of these groups on its own
        changed = frozenset(key for key in new if key[0] in kinds and new[key] != old.get(key))
        states, seen = [frozenset()], set()
        while states:
            written = states.pop()
            cluster = Cluster(start | {key: new[key] for key in written})
            following = {written | {key} for key in changed - written if cluster.admits(key, new[key])}
            if not following and written != changed:
                return True
            states += following - seen
            seen |= following
    return False


ENGINES = {"flux": flux, "argocd": argocd, "helmfile": helmfile}


def random_change(rng):
    """Two valid configurations, a few edits apart."""
    start = {(POOL, "a"): {"addresses": ["192.0.2.0/28"]}}
    old = _edited(rng, start, 14)
    return old, _edited(rng, old, rng.choice([1, 2, 4, 8]))


def _edited(rng, objects, edits):
    while edits:
        candidate = deepcopy(objects)
        for _ in range(rng.choice([1, 1, 2, 3])):
            _edit(rng, candidate)
        if _is_whole(candidate):
            objects, edits = candidate, edits - 1
    return objects


def _is_whole(objects):
    aliases = {alias for spec in of(objects, COMMUNITY).values() for alias in spec}
    return (
        of(objects, POOL)
        and all(is_valid(objects, kind) for kind in (POOL, PEER, COMMUNITY, BGP))
        and all(set(spec.get("communities", ())) <= aliases for spec in of(objects, BGP).values())
        and all((PROFILE, spec["bfdProfile"]) in objects for spec in of(objects, PEER).values() if "bfdProfile" in spec)
    )


def _edit(rng, objects):
    kind = rng.choice([POOL, POOL, PEER, PEER, BGP, BGP, BGP, COMMUNITY, PROFILE])
    key, other = ((kind, name) for name in rng.sample("abc", 2))
    action = rng.random()
    if key not in objects or action < 0.3:
        objects[key] = _random_spec(rng, kind)
    elif action < 0.45:
        del objects[key]
    elif action < 0.6:
        spec = objects.pop(key)
        objects |= {key: objects[other]} if other in objects else {}
        objects[other] = spec
    else:
        model = _random_spec(rng, kind)
        field = rng.choice(sorted({*model, *objects[key]}))
        for spec in of(objects, kind).values() if action > 0.85 else [objects[key]]:
            if field in model:
                spec[field] = deepcopy(model[field])
            elif len(spec) > 1:
                spec.pop(field, None)


def _random_spec(rng, kind):
    def some(**fields):
        return {name: value for name, value in fields.items() if rng.random() < 0.4}

    on_a_rack = [{"matchLabels": {"rack": rng.choice(RACKS)}}]
    labels = {"tier": rng.choice("xy")}
    if kind == POOL:
        length = rng.choice([27, 28, 28, 29])
        return {"addresses": [f"192.0.2.{rng.randrange(0, 64, 1 << 32 - length)}/{length}"], **some(labels=labels)}
    if kind == PEER:
        required = {
            "peerAddress": f"10.0.0.{rng.randint(1, 3)}",
            "peerASN": 65000,
            "myASN": rng.choice([65001, 65001, 65002]),
        }
        optional = some(nodeSelectors=on_a_rack, bfdProfile=rng.choice("abc"), enableGracefulRestart=rng.random() < 0.5)
        return required | optional | ({"routerID": "10.9.9.9"} if rng.random() < 0.1 else {})
    if kind == BGP:
        return {"localPref": rng.choice([100, 200])} | some(
            ipAddressPools=[rng.choice("abc")],
            ipAddressPoolSelectors=[{"matchLabels": labels}],
            aggregationLength=rng.choice([27, 28, 29]),
            peers=[rng.choice("abc")],
            nodeSelectors=on_a_rack,
            communities=[rng.choice(["red", "blue"])],
        )
    if kind == COMMUNITY:
        return {rng.choice(["red", "blue"]): f"65000:{rng.randint(1, 2)}"}
    return {"receiveInterval": rng.choice([100, 300])}
