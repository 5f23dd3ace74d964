"""Changes that cut paths, beside their harmless twins. test_every_field.py covers the single fields."""

import json
from base64 import b64encode

import pytest

from support.plan import FRR, TOR, TOR_B, follow, pool, sections
from support.programs import commit
from support.sites import site

ROUTED = {"metallb": FRR, "pools": {"lan": pool("192.0.2.0/28", advertise="bgp")}}
NODES = {"n1": {"labels": {"rack": "r1"}}, "n2": {"labels": {"rack": "r2"}}}
SUBSTITUTING = {"flux": {"substituteFrom": [{"kind": "ConfigMap", "name": "settings"}]}}


def racks(**fields):
    objects = {("IPAddressPool", "lan"): pool("192.0.2.0/28", advertise="bgp")}
    for rack in (1, 2):
        for number, router in enumerate("ab", 1):
            where = {"peerAddress": f"10.0.{rack}.{number}", "nodeSelectors": [{"matchLabels": {"rack": f"r{rack}"}}]}
            objects["BGPPeer", f"r{rack}-{router}"] = {**TOR, **where, **fields}
    return objects


def roll_out(infra, settings, old, new):
    """Follow the only hazard's steps. Returns each commit's objects and `allow` entries."""
    infra.deploy(**settings, **sections(old))
    (hazard,) = infra.change(**settings, **sections(new)).values()
    commits = list(follow(hazard["steps"], old, new))
    metallb = {**settings["metallb"], "atomic": hazard["steps"][0]["atomic"]}
    for objects, allow in commits:
        assert infra.change(**{**settings, "metallb": metallb}, **sections(objects), allow=allow) == {}
        commit()
    return commits


@pytest.mark.parametrize("nodes", [NODES, None])
def test_new_router_settings_go_to_one_router_of_each_rack_at_a_time(infra, nodes):
    commits = roll_out(infra, {"metallb": FRR, "nodes": nodes}, racks(), racks(peerASN=65009))

    renumbered = [
        [name for (_, name), item in objects.items() if item.get("peerASN") == 65009] for objects, _ in commits
    ]
    assert renumbered == [["r1-b", "r2-b"], ["r1-a", "r1-b", "r2-a", "r2-b"]]
    assert not any(allow for _, allow in commits)


@pytest.mark.parametrize("target", ["flux", "argocd", "helmfile"])
def test_a_new_own_as_number_is_one_hazard_and_keeps_a_router_in_each_rack(infra, target):
    settings = {"target": target, "metallb": FRR, "nodes": NODES}
    commits = roll_out(infra, settings, racks(), racks(myASN=65002))

    # FRR takes one AS number for a node, so changing that at last resets every session.
    (_, first_allow), (_, last_allow) = commits
    assert first_allow == {}
    assert [key.partition("/")[0] for key in last_allow] == ["sessions-interrupted"]


@pytest.mark.parametrize(("backend", "peer_asn"), [("frr", 65001), ("frr-k8s", 65000)], ids=["ibgp", "frr-k8s"])
def test_a_new_own_as_number_has_no_safe_order_where_local_asn_does_not_work(infra, backend, peer_asn):
    settings = {"metallb": {"backend": backend, "atomic": True}, "nodes": NODES}
    infra.deploy(**settings, **sections(racks(peerASN=peer_asn)))

    (hazard,) = infra.change(**settings, **sections(racks(myASN=65002, peerASN=peer_asn))).values()

    assert hazard["code"] == "paths-lost"
    assert "steps" not in hazard


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            {("L2Advertisement", "all"): {"interfaces": ["eth0"]}},
            {("L2Advertisement", "all"): {"interfaces": ["bond0"]}},
        ),
        ({("L2Advertisement", "all"): {}}, {("BGPAdvertisement", "all"): {}, ("BGPPeer", "a"): TOR}),
        (
            {("BGPAdvertisement", "all"): {}, ("BGPPeer", "a"): TOR},
            {("BGPAdvertisement", "all"): {}, ("BGPPeer", "b"): TOR_B},
        ),
    ],
    ids=["interface", "protocol", "router"],
)
def test_a_path_is_replaced_by_adding_the_new_one_first(infra, before, after):
    pools = {("IPAddressPool", "lan"): pool("192.0.2.0/28", advertise=None)}
    commits = roll_out(infra, {"metallb": FRR}, pools | before, pools | after)

    assert [allow for _, allow in commits] == [{}, {}]


def test_the_only_router_has_no_safe_order_and_its_entry_covers_one_value(infra):
    infra.deploy(**ROUTED, peers={"a": TOR})
    ((key, hazard),) = infra.change(**ROUTED, peers={"a": {**TOR, "peerASN": 65002}}).items()
    assert "steps" not in hazard

    assert infra.stopped(**ROUTED, peers={"a": {**TOR, "peerASN": 6502}}, allow={key: "new"}) == ["paths-lost/lan"]
    assert infra.change(**ROUTED, peers={"a": {**TOR, "peerASN": 65002}}, allow={key: "new"}) == {}


def test_an_entry_for_a_denied_object_does_not_cover_a_later_change(infra):
    allow = {"apply-refused/IPAddressPool/b": "shrunk by hand"}
    infra.deploy(pools={"a": pool("192.0.2.0/27")})
    infra.deploy(pools={"a": pool("192.0.2.0/28"), "b": pool("192.0.2.16/28")}, allow=allow)

    later = {"a": pool("192.0.2.0/29"), "b": pool("192.0.2.8-192.0.2.31")}
    (key,) = infra.change(pools=later, allow=allow)
    assert key.rpartition("/")[0] == "apply-refused/IPAddressPool/b"
    assert infra.change(pools=later, allow={**allow, key: "again"}) == {}


def test_one_edit_is_one_hazard_however_many_pools_and_peers_it_touches(infra):
    def settings(asn):
        return {
            "metallb": FRR,
            "pools": {f"p{number}": pool(f"192.0.2.{number * 4}/30", advertise="bgp") for number in range(20)},
            "peers": {
                f"r{n}": {**TOR, "peerASN": asn, "peerAddress": f"10.0.0.{n}", "node": f"n{n}"} for n in range(1, 30)
            },
        }

    infra.deploy(**settings(65000))
    assert infra.stopped(**settings(65009)) == ["paths-lost/p0"]
    assert infra.plan()["summary"] == "infra may cut off 80 addresses; 29 sessions reset; blocked by 1 hazard"


def test_a_node_may_leave_the_list_together_with_its_router(infra):
    peers = {"a": {**TOR, "node": "n1"}, "b": {**TOR_B, "node": "n2"}}
    infra.deploy(**ROUTED, peers=peers, nodes=NODES)

    assert infra.stopped(**ROUTED, peers={"a": peers["a"]}, nodes=NODES) == ["node-paths-lost/lan"]
    assert infra.changes("paths") == [{"change": "nodes-cut-off", "pools": ["lan"], "count": 16, "nodes": ["n2"]}]
    assert infra.change(**ROUTED, peers={"a": peers["a"]}, nodes={"n1": NODES["n1"]}) == {}


@pytest.mark.parametrize(("length", "expected"), [(32, ["paths-lost/lan"]), (28, [])])
def test_a_second_advertisement_restricts_only_routes_of_its_own_length(infra, length, expected):
    infra.deploy(**ROUTED, peers={"a": TOR})
    quiet = {"bgp": {"quiet": {"aggregationLength": length, "communities": ["65535:65281"]}}}

    assert infra.stopped(**ROUTED, peers={"a": TOR}, advertisements=quiet) == expected


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"peers": {"a": {**TOR, "peerASN": "${ASN}"}}}, {"peers": {"a": {**TOR, "peerASN": "${OTHER}"}}}),
        ({"peers": {"a": {**TOR, "node": "${NODE}"}}}, {"peers": {"a": {**TOR, "node": "${OTHER}"}}}),
        (
            {"advertisements": {"l2": {"x": {"ipAddressPools": ["${POOL}"]}}}, "peers": {"a": TOR}},
            {"advertisements": {"l2": {"x": {"ipAddressPools": ["${OTHER}"]}}}, "peers": {"a": TOR}},
        ),
    ],
)
def test_a_variable_is_the_same_only_while_its_text_is(infra, before, after):
    infra.deploy(**ROUTED, **SUBSTITUTING, **before)

    assert len(infra.change(**ROUTED, **SUBSTITUTING, **after)) == 1
    assert infra.change(**ROUTED, **SUBSTITUTING, **before | {"peers": {**before["peers"], "b": TOR_B}}) == {}


def secret(name="auth", **body):
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name},
        "type": "kubernetes.io/basic-auth",
        **body,
    }


SEALED = {
    "apiVersion": "bitnami.com/v1alpha1",
    "kind": "SealedSecret",
    "metadata": {"name": "auth"},
    "spec": {"encryptedData": {"password": "AgA"}},
}
EXTERNAL = {
    "apiVersion": "external-secrets.io/v1",
    "kind": "ExternalSecret",
    "metadata": {"name": "from-vault"},
    "spec": {"target": {"name": "auth"}, "data": [{"secretKey": "password", "remoteRef": {"key": "bgp"}}]},
}


@pytest.fixture
def with_secret(infra, write):
    """Deploys a site whose two peers use one Secret. Returns its settings."""

    def deploy(manifest):
        write("auth.yaml", json.dumps(manifest))
        peers = {name: {**peer, "passwordSecret": {"name": "auth"}} for name, peer in (("a", TOR), ("b", TOR_B))}
        settings = {**ROUTED, "peers": peers, "resources": ["auth.yaml"]}
        settings["allow"] = dict.fromkeys(infra.hazards(site(**settings)), "a test")
        infra.deploy(**settings)
        return settings

    return deploy


@pytest.mark.parametrize(
    "manifest", [secret(stringData={"password": "one"}), SEALED, EXTERNAL], ids=lambda item: item["kind"]
)
def test_a_secret_that_peers_name_may_not_go(infra, with_secret, manifest):
    settings = with_secret(manifest)
    assert infra.stopped(**settings | {"resources": None}) == ["secret-missing/auth"]

    mistyped = {**settings["peers"], "b": {**TOR_B, "passwordSecret": {"name": "auht"}}}
    assert infra.stopped(**settings | {"peers": mistyped}) == ["secret-missing/auht"]


@pytest.mark.parametrize(("password", "expected"), [(b"one", []), (b"two", ["paths-lost/lan"])])
def test_a_shared_secret_is_compared_by_its_password(infra, write, with_secret, password, expected):
    settings = with_secret(secret(stringData={"password": "one"}))
    write("auth.yaml", json.dumps(secret(data={"password": b64encode(password).decode()})))

    assert infra.stopped(**settings) == expected


def live(**services):
    items = []
    for name, address in services.items():
        metadata = {"name": name, "namespace": "shop", "labels": {"app": name}}
        status = {"loadBalancer": {"ingress": [{"ip": address}]}}
        items.append({"kind": "Service", "metadata": metadata, "spec": {"type": "LoadBalancer"}, "status": status})
    return json.dumps({"kind": "List", "items": items})


@pytest.mark.parametrize(
    ("change", "hurt"),
    [
        ({"pools": {"lan": pool("192.0.2.0/29")}}, {"shop/db": "loses"}),
        (
            {"pools": {"lan": pool("192.0.2.0/28", advertise="none")}},
            {"shop/web": "unannounced", "shop/db": "unannounced"},
        ),
        (
            {
                "pools": {"lan": pool("192.0.2.0/28", advertise=None)},
                "advertisements": {"l2": {"lan": {"serviceSelectors": [{"matchLabels": {"app": "web"}}]}}},
            },
            {"shop/db": "unannounced"},
        ),
        (
            {"metallb": {"values": {"speaker": {"enabled": False}}}},
            {"shop/web": "unannounced", "shop/db": "unannounced"},
        ),
    ],
)
def test_a_hurt_service_is_a_hazard_even_if_the_change_is_allowed(infra, change, hurt):
    infra.deploy()
    allow = dict.fromkeys(infra.change(**change), "nobody uses these")
    site(**change, allow=allow)
    services = live(web="192.0.2.1", db="192.0.2.9")

    plan = infra.plan("--services", "-", stdin=services, status=1)
    assert {item["service"]: item["change"] for item in plan["sites"][0]["changes"] if "service" in item} == hurt
    (hazard,) = plan["diagnostics"]

    site(**change, allow=allow | {f"services-hurt/{hazard['subject']}": "retired"})
    assert infra.plan("--services", "-", stdin=services, status=0)["diagnostics"] == []
    assert infra.plan(status=0)["diagnostics"] == []


@pytest.mark.parametrize(
    ("nodes", "announce", "expected"),
    [(None, False, ["serving-changed/speaker.ignoreExcludeLB"]), (NODES, False, []), (None, True, [])],
)
def test_a_bump_to_0_14_may_silence_nodes(infra, nodes, announce, expected):
    infra.deploy(metallb={"version": "0.13.12"}, nodes=nodes)

    assert infra.stopped(metallb={"version": "0.14.9", "announceFromControlPlane": announce}, nodes=nodes) == expected


def test_a_downgrade_is_not_denied_for_a_field_that_the_older_crd_hides(infra):
    peers = {"a": TOR, "b": TOR_B}
    infra.deploy(**ROUTED, peers={name: {**peer, "dualStackAddressFamily": True} for name, peer in peers.items()})

    older = {**ROUTED, "metallb": {**FRR, "version": "0.14.9"}}
    assert infra.stopped(**older, peers=peers) == ["downgrade/metallb/0.14.9"]


@pytest.mark.parametrize("nodes", [NODES, None])
@pytest.mark.parametrize(("carriers", "expected"), [(["r1-a"], ["family-not-carried/lan"]), (["r1-a", "r2-b"], [])])
def test_each_rack_needs_a_peer_that_carries_ipv6(infra, nodes, carriers, expected):
    objects = racks()
    objects["IPAddressPool", "lan"] = pool("192.0.2.0/28", "2001:db8::/120", advertise="bgp")
    for name in carriers:
        objects["BGPPeer", name]["dualStackAddressFamily"] = True

    assert list(infra.hazards(site(metallb=FRR, nodes=nodes, **sections(objects)))) == expected


def test_a_route_of_another_length_is_unproven_until_it_has_been_announced(infra):
    def advertising(**advertisements):
        pools = {"lan": pool("192.0.2.0/28", advertise=None)}
        return {"pools": pools, "peers": {"a": TOR}, "metallb": FRR, "advertisements": {"bgp": advertisements}}

    infra.deploy(**advertising(hosts={}))
    (hazard,) = infra.change(**advertising(hosts={"aggregationLength": 28})).values()
    assert hazard["code"] == "paths-lost"
    assert "`aggregationLength` changes" in hazard["message"]

    infra.deploy(**advertising(hosts={}, whole={"aggregationLength": 28}))
    assert infra.change(**advertising(whole={"aggregationLength": 28})) == {}


def test_a_variable_may_stand_for_a_whole_selector(infra):
    infra.deploy(**ROUTED, **SUBSTITUTING, peers={"tor": {**TOR, "nodeSelectors": ["${RACK}"]}})
    assert "10.0.0.1" in infra.cli("routers", "site.yaml", status=0).out

    peers = {"tor": {**TOR, "nodeSelectors": ["${ROW}"]}}
    assert infra.stopped(**ROUTED, **SUBSTITUTING, peers=peers) == ["node-paths-lost/lan"]


def test_a_variable_may_stand_for_all_of_the_speakers_values(infra):
    settings = {**ROUTED, **SUBSTITUTING, "metallb": {**FRR, "values": {"speaker": "${SPEAKER}"}}}
    infra.deploy(**settings, peers={"tor": TOR})
    assert "10.0.0.1" in infra.cli("routers", "site.yaml", status=0).out

    assert infra.stopped(**settings, peers={"tor": TOR_B}) == ["paths-lost/lan"]


@pytest.mark.parametrize(
    "path", ["speaker", "controller", "rbac", "speaker.enabled", "speaker.affinity", "controller.serviceAccount"]
)
@pytest.mark.parametrize(("before", "after"), [(None, "${A}"), ("${A}", "${B}"), ("${A}", None), ("${A}", "${A}")])
def test_a_chart_value_that_a_variable_hides_is_stopped_when_it_changes(infra, path, before, after):
    def settings(value, unrelated):
        values = {"prometheus": {"namespace": unrelated}}
        section, _, key = path.partition(".")
        if value:
            values[section] = {key: value} if key else value
        return {**SUBSTITUTING, "metallb": {"values": values}}

    infra.deploy(**settings(before, "one"))

    assert infra.stopped(**settings(after, "two")) == ([] if before == after else [f"serving-changed/{path}"])


@pytest.mark.parametrize(
    ("field", "column", "first", "second", "on_frr_k8s"),
    [
        ("sourceAddress", "nodeAddress", "10.9.9.1", "10.9.9.2", "10.0.0.11"),
        ("localASN", "nodeASN", 65002, 65003, 65001),
    ],
)
def test_a_field_that_frr_k8s_ignores_matters_only_in_the_move_to_it(infra, field, column, first, second, on_frr_k8s):
    def settings(backend, value):
        peers = {"tor": {**TOR, field: value}}
        nodes = {"n1": {"addresses": ["10.0.0.11"]}}
        return {**ROUTED, "metallb": {"backend": backend}, "peers": peers, "nodes": nodes}

    def seen_by_the_router():
        (session,) = json.loads(infra.cli("routers", "--format", "json", status=0).out)["sessions"]
        return session[column]

    infra.deploy(**settings("frr", first))
    assert seen_by_the_router() == first
    hazards = infra.change(**settings("frr-k8s", first))
    backend_changed, paths_lost = hazards.values()
    assert (backend_changed["code"], paths_lost["code"]) == ("backend-changed", "paths-lost")
    assert f"`{field}`" in paths_lost["message"]

    infra.deploy(**settings("frr-k8s", first), allow=dict.fromkeys(hazards, "tested"))
    assert seen_by_the_router() == on_frr_k8s
    assert infra.change(**settings("frr-k8s", second)) == {}
    notes = infra.cli("check", "--format", "json", status=0).diagnostics
    assert [(note["code"], note["subject"]) for note in notes] == [("frr-k8s-ignores-field", field)]
