"""A change that resets all of a pool's BGP sessions at once withdraws its routes for a moment."""

import pytest

from support.plan import TOR, TOR_B, follow, pool, sections

WEB = pool("192.0.2.0/28", advertise="bgp")
STOPPED = ["sessions-interrupted/web"]


def settings(peers, backend="native", web=WEB, **metallb):
    return {"metallb": {"backend": backend, **metallb}, "pools": {"web": web}, "peers": peers}


@pytest.mark.parametrize(
    ("backend", "edit", "hazards"),
    [
        ("native", {"holdTime": "30s"}, STOPPED),
        ("native", {"ebgpMultiHop": True}, STOPPED),
        ("native", {"labels": {"rack": "a"}}, []),
        ("frr", {"holdTime": "30s"}, []),
        ("frr", {"routerID": "10.0.0.99"}, STOPPED),
        ("frr-k8s", {"enableGracefulRestart": True}, STOPPED),
        ("frr-k8s", {"disableMP": True}, []),
        # One cause gives one hazard.
        ("native", {"holdTime": "30s", "peerASN": 65009}, ["paths-lost/web"]),
    ],
)
def test_a_reset_of_the_only_session_is_stopped(infra, backend, edit, hazards):
    infra.deploy(**settings({"a": TOR}, backend))

    assert infra.stopped(**settings({"a": TOR | edit}, backend)) == hazards


@pytest.mark.parametrize(
    ("backend", "atomic", "hazards"),
    [
        ("native", False, STOPPED),
        ("native", True, STOPPED),
        ("frr", False, ["apply-refused/BGPPeer/b"]),
        ("frr", True, []),
    ],
)
def test_renaming_the_only_peer(infra, backend, atomic, hazards):
    infra.deploy(**settings({"a": TOR}, backend))

    assert infra.stopped(**settings({"b": TOR}, backend, atomic=atomic)) == hazards


def test_dividing_a_peer_among_its_nodes_is_stopped(infra):
    nodes = {"n1": {}, "n2": {}}
    infra.deploy(**settings({"a": TOR}), nodes=nodes)

    assert infra.stopped(**settings({name: TOR | {"node": name} for name in nodes}), nodes=nodes) == STOPPED


def test_it_passes_while_another_router_carries_the_pool(infra):
    infra.deploy(**settings({"a": TOR, "b": TOR_B}))

    assert infra.stopped(**settings({"a": TOR | {"holdTime": "30s"}, "b": TOR_B})) == []


def test_a_router_that_is_added_in_the_same_commit_does_not_count(infra):
    infra.deploy(**settings({"a": TOR}))

    assert infra.stopped(**settings({"a": TOR | {"holdTime": "30s"}, "b": TOR_B})) == STOPPED


def test_it_passes_while_another_rack_carries_the_pool(infra):
    peers = {"a": TOR | {"node": "n1"}, "b": TOR_B | {"node": "n2"}}
    infra.deploy(**settings(peers))

    assert infra.stopped(**settings(peers | {"a": peers["a"] | {"holdTime": "30s"}})) == []


def test_it_passes_for_a_pool_that_is_also_announced_over_layer_2(infra):
    web = pool("192.0.2.0/28", advertise=["l2", "bgp"])
    infra.deploy(**settings({"a": TOR}, web=web))

    assert infra.stopped(**settings({"a": TOR | {"holdTime": "30s"}}, web=web)) == []


def test_the_steps_change_one_router_at_a_time_and_each_passes(infra):
    old = {("IPAddressPool", "web"): WEB, ("BGPPeer", "a"): TOR, ("BGPPeer", "b"): TOR_B}
    new = old | {("BGPPeer", "a"): TOR | {"holdTime": "30s"}, ("BGPPeer", "b"): TOR_B | {"holdTime": "30s"}}
    native = {"backend": "native"}
    infra.deploy(metallb=native, **sections(old))

    (hazard,) = infra.change(metallb=native, **sections(new)).values()

    commits = list(follow(hazard["steps"], old, new))
    assert [allow for _, allow in commits] == [{}, {}]
    for objects, _ in commits:
        infra.deploy(metallb=native, **sections(objects))


def test_an_allow_entry_approves_one_value(infra):
    infra.deploy(**settings({"a": TOR}))
    allow = dict.fromkeys(infra.change(**settings({"a": TOR | {"holdTime": "30s"}})), "maintenance window")

    assert infra.stopped(**settings({"a": TOR | {"holdTime": "60s"}}), allow=allow) == STOPPED
    assert infra.stopped(**settings({"a": TOR | {"holdTime": "30s"}}), allow=allow) == []
