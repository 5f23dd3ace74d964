"""What `plan` says of a BGP session, beside what the router sees, for a change of each field of a peer."""

from itertools import product

import pytest

from e2e.lab.network import NODE_ADDRESSES
from e2e.sites import PEER, atomic, site

# The speakers decide this, not the engine, and Flux is the quickest.
pytestmark = pytest.mark.parametrize("lab", ["flux"], indirect=True)

WATCHED_NODE = "worker-1"  # No change below takes the peer away from it.
BFD_PROFILES = {"fast": {"receiveInterval": 300, "transmitInterval": 300}}

# For each field, what the peer has before and after, beside PEER. None removes a key.
ON_EVERY_BACKEND = {
    "labels": ({}, {"labels": {"rack": "a"}}),
    "annotations": ({}, {"annotations": {"owner": "network"}}),
    "holdTime": ({"holdTime": "90s"}, {"holdTime": "30s"}),
    "holdTime-respelled": ({"holdTime": "90s"}, {"holdTime": "1m30s"}),
    "nodeSelectors": ({}, {"nodeSelectors": [{"matchLabels": {"kubernetes.io/os": "linux"}}]}),
    "node": ({}, {"node": WATCHED_NODE}),
    "myASN": ({}, {"myASN": 65002}),
    "routerID": ({}, {"routerID": "10.0.0.99"}),
    "ebgpMultiHop": ({}, {"ebgpMultiHop": True}),
    "sourceAddress": ({"node": WATCHED_NODE}, {"node": WATCHED_NODE, "sourceAddress": NODE_ADDRESSES[WATCHED_NODE]}),
    "peerAddress": ({}, {"peerAddress": "10.0.0.3"}),
    "peerPort": ({}, {"peerPort": 1179}),
    "peerASN": ({}, {"peerASN": 65009}),
    "password": ({}, {"password": "example"}),
    "passwordSecret": ({}, {"passwordSecret": {"name": "bgp-password"}}),
}
ON_FRR_ONLY = {
    "keepaliveTime": ({"holdTime": "90s", "keepaliveTime": "30s"}, {"holdTime": "90s", "keepaliveTime": "10s"}),
    "connectTime": ({}, {"connectTime": "5s"}),
    "bfdProfile": ({}, {"bfdProfile": "fast"}),
    "dynamicASN": ({}, {"peerASN": None, "dynamicASN": "external"}),
    "localASN": ({}, {"localASN": 65003}),
    "enableGracefulRestart": ({}, {"enableGracefulRestart": True}),
    "disableMP": ({}, {"disableMP": True}),
    "dualStackAddressFamily": ({}, {"dualStackAddressFamily": True}),
    "interface": ({}, {"peerAddress": None, "interface": "eth0"}),
    "vrf": ({}, {"vrf": "red"}),
}
CHANGES = {**ON_EVERY_BACKEND, **ON_FRR_ONLY}


def site_with(backend, settings, name="router"):
    if backend == "native":
        return site(peers={name: {**PEER, **settings}})
    # By default FRR waits two minutes after a failed attempt to connect.
    peer = {**PEER, "connectTime": "2s", **settings}
    peer = {key: value for key, value in peer.items() if value is not None}
    return site(backend=backend, peers={name: peer}, bfdProfiles=BFD_PROFILES)


def start_with(lab, before):
    lab.configure_routers(before)
    lab.deploy(before, allow_hazards=True)
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "type": "kubernetes.io/basic-auth",
        "metadata": {"name": "bgp-password", "namespace": "metallb-system"},
        "stringData": {"password": "example"},
    }
    lab.cluster.apply([secret])
    lab.wait_for_sessions()
    if not lab.addresses():
        lab.fill_pools()
    lab.wait_until_reachable()


def check_plan_against_router(lab, before, after):
    start_with(lab, before)
    plan = lab.plan(after)
    (planned,) = plan["sites"]
    is_blocked = any(diagnostic["severity"] == "hazard" for diagnostic in plan["diagnostics"])
    claims = {change["change"] for change in planned["changes"] if change["topic"] == "sessions"}

    with lab.measure() as traffic:
        lab.deploy(after, allow_hazards=True)

    plan_says_it_drops = bool(claims & {"reset", "dropped"})
    it_dropped = WATCHED_NODE in traffic.session_resets
    assert it_dropped == plan_says_it_drops
    if it_dropped:
        assert is_blocked  # the site has only this router
    else:
        assert traffic.lost == 0


@pytest.mark.parametrize("field", ON_EVERY_BACKEND)
def test_on_native(lab, field):
    before, after = CHANGES[field]
    check_plan_against_router(lab, site_with("native", before), site_with("native", after))


def test_on_native_a_renamed_peer(lab):
    check_plan_against_router(lab, site_with("native", {}), site_with("native", {}, name="renamed"))
    # The next test changes the backend, and the webhook for FRR would deny a rename.
    lab.deploy(site_with("native", {}), allow_hazards=True)


@pytest.mark.parametrize(("backend", "field"), list(product(["frr", "frr-k8s"], [*CHANGES, "name"])))
def test_on_frr(lab, backend, field):
    if field == "name":
        # Without `atomic`, the webhook denies a second peer for the same router.
        renamed = atomic(site_with(backend, {}, name="renamed"))
        check_plan_against_router(lab, site_with(backend, {}), renamed)
        lab.deploy(atomic(site_with(backend, {})))
    else:
        before, after = CHANGES[field]
        check_plan_against_router(lab, site_with(backend, before), site_with(backend, after))
