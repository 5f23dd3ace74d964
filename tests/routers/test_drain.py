"""`drain: true` withdraws a router's routes, and keeps its session."""

import json
import re
from pathlib import Path

import pytest

from support.plan import FRR, TOR, TOR_B, Infra, pool
from support.sites import read, site

WEB = {"web": pool("192.0.2.0/28", advertise="bgp")}


def routers(*drained):
    return {name: {**peer, "drain": name in drained} for name, peer in {"a": TOR, "b": TOR_B}.items()}


def deployed(kind):
    files = read("metallb/config/kustomization.yaml")[0]["resources"]
    objects = [item for name in files for item in read(f"metallb/config/{name}")]
    return {item["metadata"]["name"]: item["spec"] for item in objects if item["kind"] == kind}


@pytest.fixture
def infra(cli, repo):
    infra = Infra(cli)
    infra.deploy(metallb=FRR, pools=WEB, peers=routers())
    return infra


def test_the_peer_stays_as_it_is_and_gets_no_routes(infra, cli):
    peers = deployed("BGPPeer")

    assert infra.stopped(metallb=FRR, pools=WEB, peers=routers("a")) == []

    assert deployed("BGPPeer") == peers
    assert deployed("BGPAdvertisement") == {"web": {"ipAddressPools": ["web"], "peers": ["b"]}}
    sessions = json.loads(cli("routers", "--format", "json", status=0).out)["sessions"]
    assert {item["router"]: len(item["routes"]) for item in sessions} == {"10.0.0.1": 0, "10.0.0.2": 1}


def test_an_advertisement_for_that_peer_alone_goes_as_an_empty_list_would_mean_all(cli):
    advertisements = {name: {"ipAddressPools": ["web"], "peers": [name]} for name in ("a", "b")}
    pools = {"web": pool("192.0.2.0/28", advertise=None)}
    site(metallb=FRR, pools=pools, peers=routers("a"), advertisements={"bgp": advertisements})

    cli("render", status=0)

    assert deployed("BGPAdvertisement") == {"b": advertisements["b"]}


def test_draining_every_router_is_stopped(infra):
    assert "paths-lost/web" in infra.stopped(metallb=FRR, pools=WEB, peers=routers("a", "b"))


@pytest.mark.parametrize(("before", "after", "newly_drained"), [("", "ab", "ab"), ("a", "ab", "b"), ("a", "b", "b")])
def test_the_hazards_name_the_drain_as_their_cause(infra, cli, before, after, newly_drained):
    infra.deploy(metallb=FRR, pools=WEB, peers=routers(*before))
    site(metallb=FRR, pools=WEB, peers=routers(*after))

    hazards = {item["code"]: item for item in cli("render", "--format", "json", status=1).diagnostics}

    assert all("drain" in hazard["message"] for hazard in hazards.values())
    assert re.findall(r"`(\w)`", hazards["paths-lost"]["message"]) == list(newly_drained)
    assert Path("site.yaml").read_text().splitlines()[hazards["paths-lost"]["line"] - 1].strip() == '"drain": true'


def test_a_drain_in_the_peer_defaults_is_named_too(infra, cli):
    site(metallb=FRR, pools=WEB, peers={"a": TOR, "b": TOR_B}, peerDefaults={"drain": True})

    hazards = cli("render", "--format", "json", status=1).diagnostics

    assert [hazard["code"] for hazard in hazards if "drain" in hazard["message"]] == [
        "pool-not-advertised",
        "paths-lost",
    ]


def test_one_router_must_be_back_before_the_other_is_drained(infra):
    infra.deploy(metallb=FRR, pools=WEB, peers=routers("a"))

    assert infra.stopped(metallb=FRR, pools=WEB, peers=routers("b")) == ["paths-lost/web"]
    assert infra.stopped(metallb=FRR, pools=WEB, peers=routers()) == []


@pytest.mark.parametrize("peers", [None, ["a", "b"]])
def test_a_patch_cannot_undo_it_unnoticed(cli, peers):
    patch = {"target": {"kind": "BGPAdvertisement"}, "patch": {"spec": {"peers": peers}}}
    site(metallb=FRR, pools=WEB, peers=routers("a"), patches=[patch])

    assert cli("check", "--format", "json").codes == ["drain-incomplete"]


def test_a_patch_on_an_advertisement_that_the_drain_withdraws_stays_valid(cli):
    advertisements = {name: {"peers": [name]} for name in ("a", "b")}
    patch = {"target": {"kind": "BGPAdvertisement", "name": "a"}, "patch": {"spec": {"communities": ["65000:1"]}}}
    pools = {"web": pool("192.0.2.0/28", advertise=None)}
    site(metallb=FRR, pools=pools, peers=routers("a"), advertisements={"bgp": advertisements}, patches=[patch])

    cli("render", status=0)

    assert list(deployed("BGPAdvertisement")) == ["b"]


def test_a_string_is_not_taken_for_true(cli):
    site(metallb=FRR, pools=WEB, peers=routers() | {"a": {**TOR, "drain": "yes"}})

    assert cli("check", "--format", "json").codes == ["schema-type"]


@pytest.mark.parametrize(("drained", "in_service"), [("a", ["b", "c"]), ("ab", ["c"])])
def test_a_peer_under_resources_keeps_its_routes(cli, drained, in_service):
    spec = {**TOR, "peerAddress": "10.0.0.3"}
    peer = {"apiVersion": "metallb.io/v1beta2", "kind": "BGPPeer", "metadata": {"name": "c"}, "spec": spec}
    Path("peer.yaml").write_text(json.dumps(peer))
    site(metallb=FRR, pools=WEB, peers=routers(*drained), resources=["peer.yaml"])

    cli("render", status=0)

    assert deployed("BGPAdvertisement") == {"web": {"ipAddressPools": ["web"], "peers": in_service}}
