"""What `plan` says."""

import json
import shutil

import pytest

from support.plan import FRR, TOR, TOR_B, pool
from support.programs import commit
from support.sites import site, tree

ROUTED = {"metallb": FRR, "pools": {"lan": pool("192.0.2.0/28", advertise="bgp")}}
FORMATS = ["text", "json", "markdown"]


def test_a_fleet_leads_with_one_line_and_prints_its_plan_despite_hazards(infra, cli):
    peers = {"a": TOR, "b": TOR_B}
    paths = [site(f"{name}/site.yaml", **ROUTED, peers=peers) for name in ("ams1", "fra1", "lon1")]
    cli("render", *paths, status=0)
    commit()
    peers = {name: {**peer, "ebgpMultiHop": True} for name, peer in peers.items()}
    site("ams1/site.yaml", metallb=FRR, pools={"lan": pool("192.0.2.0/29", advertise="bgp")}, peers=peers)
    before = tree("ams1")
    result = cli("plan", status=1)
    assert result.out.splitlines() == [
        "ams1 loses 8 addresses; 2 sessions reset; 2 sites unchanged; blocked by 2 hazards",
        "",
        "ams1 (ams1/site.yaml)",
        "  Addresses",
        "    - pool lan loses 192.0.2.8/29 (8 addresses)",
        "  BGP sessions",
        "    - the session with a (10.0.0.1) resets, for a change of ebgpMultiHop",
        "    - the session with b (10.0.0.2) resets, for a change of ebgpMultiHop",
    ]
    assert "hazard[addresses-removed]" in result.err
    assert "hazard[sessions-interrupted]" in result.err
    assert tree("ams1") == before


def test_a_site_that_does_not_compile_fails_the_plan_and_the_others_are_still_told(infra):
    infra.deploy("a/site.yaml")
    infra.deploy("b/site.yaml")
    site("a/site.yaml", pools={"lan": pool("nonsense")})
    site("b/site.yaml", pools={"lan": pool("192.0.2.0/27")})
    assert infra.plan(status=1)["summary"] == "a does not compile; b gains 16 addresses"


def test_addresses_are_lost_moved_and_gained_as_ranges_with_counts(infra):
    infra.deploy(pools={"a": pool("192.0.2.0/27"), "b": pool("2001:db8::/64")})
    site(pools={"a": pool("192.0.2.3-192.0.2.15"), "b": pool("192.0.2.16/28", "2001:db8::/63")})
    assert infra.changes("addresses") == [
        {"change": "lost", "pool": "a", "range": "192.0.2.0-192.0.2.2", "count": 3},
        {"change": "moved", "pool": "b", "source": "a", "range": "192.0.2.16/28", "count": 16},
        {"change": "gained", "pool": "b", "range": "2001:db8:0:1::/64", "count": 2**64},
    ]


def test_announcements_say_who_starts_and_stops_hearing_which_pools(infra):
    pools = {"a": pool("192.0.2.0/28", advertise=None), "b": pool("192.0.2.16/28")}
    settings = {"metallb": FRR, "peers": {"x": TOR, "y": TOR_B}}
    limited = {"ipAddressPools": ["a"], "communities": ["red"]}
    infra.deploy(**settings, pools=pools, advertisements={"bgp": {"out": limited}}, communities={"red": "65000:1"})
    pools["b"] = pool("192.0.2.16/28", advertise=None)
    widened = {"peers": ["x"], "communities": ["red"]}
    site(**settings, pools=pools, advertisements={"bgp": {"out": widened}}, communities={"red": "65000:2"})
    plan = infra.plan(status=1)
    assert plan["summary"] == "infra may cut off 16 addresses; infra widens an advertisement; blocked by 1 hazard"
    assert [item["summary"] for item in plan["sites"][0]["changes"]] == [
        "no path that is known to work is left for pool b",
        "BGPAdvertisement out widens to all pools, future ones too",
        "stops announcing pool a to y",
        "stops announcing pool b over L2",
        "starts announcing pool b to x",
        'BGPAdvertisement out changes communities from ["65000:1"] to ["65000:2"]',
    ]


def test_a_rename_announces_nothing_new(infra):
    infra.deploy(**ROUTED, peers={"a": TOR})
    site(metallb=FRR, pools={"office": ROUTED["pools"]["lan"]}, peers={"b": TOR})
    assert infra.changes("announcements") == []
    assert infra.changes("sessions") == [{"change": "reset", "peer": "b", "router": "10.0.0.1", "fields": ["name"]}]


@pytest.mark.parametrize(
    ("backend", "edit", "changes"),
    [
        ("native", {"holdTime": "30s"}, ["reset"]),
        ("frr", {"holdTime": "30s"}, ["changed"]),
        ("frr-k8s", {"ebgpMultiHop": True}, ["reset"]),
        ("frr", {"peerPort": 1179}, ["changed"]),
        ("frr-k8s", {"peerPort": 1179}, ["reset"]),
        ("frr", {"sourceAddress": "10.0.0.11"}, ["reset"]),
        ("frr-k8s", {"sourceAddress": "10.0.0.11"}, ["changed"]),
        ("frr", {"localASN": 65002}, ["reset"]),
        ("frr-k8s", {"localASN": 65002}, ["changed"]),
        ("frr", {"peerAddress": "10.0.0.9"}, ["dropped", "added"]),
        ("native", {"holdTime": "1m30s", "peerPort": 179, "ebgpMultiHop": False, "labels": {"a": "b"}}, []),
    ],
)
def test_what_resets_a_session_depends_on_the_backend(infra, backend, edit, changes):
    settings, peer = {**ROUTED, "metallb": {"backend": backend}}, {**TOR, "holdTime": "90s"}
    infra.deploy(**settings, peers={"a": peer})
    site(**settings, peers={"a": peer | edit})
    assert [item["change"] for item in infra.changes("sessions")] == changes


@pytest.mark.parametrize("backend", ["frr", "frr-k8s"])
@pytest.mark.parametrize(
    ("field", "version", "change"),
    [
        ("disableMP", "0.14.9", "reset"),
        ("disableMP", "0.15.0", "changed"),
        ("enableGracefulRestart", "0.15.2", "changed"),
        ("enableGracefulRestart", "0.15.3", "reset"),
    ],
)
def test_what_resets_a_session_depends_on_the_release(infra, backend, field, version, change):
    settings = {**ROUTED, "metallb": {"backend": backend, "version": version}}
    infra.deploy(**settings, peers={"a": TOR})
    site(**settings, peers={"a": {**TOR, field: True}})
    assert [item["change"] for item in infra.changes("sessions")] == [change]


def test_a_changed_password_is_a_reset_and_appears_in_no_format(infra, cli, write):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "auth"}, "type": "kubernetes.io/basic-auth"}

    def settings(word):
        write("auth.yaml", json.dumps({**secret, "stringData": {"password": f"hunter-{word}"}}))
        peers = {"a": {**TOR, "password": f"hunter-{word}"}, "b": {**TOR_B, "passwordSecret": {"name": "auth"}}}
        return {**ROUTED, "peers": peers, "resources": ["auth.yaml"]}

    allow = dict.fromkeys(infra.hazards(site(**settings("one"))), "a test")
    infra.deploy(**settings("one"), allow=allow)
    site(**settings("two"))
    assert [item["fields"] for item in infra.changes("sessions")] == [["password"], ["passwordSecret"]]
    assert not any("hunter" in "".join(cli("plan", "--format", style)[1:]) for style in FORMATS)


def test_a_bump_tells_of_restarts_crds_fields_and_behaviour_under_an_unchanged_site(infra):
    settings = {"pools": {"lan": pool("192.0.2.0/28", "2001:db8::/64", advertise="bgp")}, "peers": {"a": TOR}}
    infra.deploy(metallb={**FRR, "version": "0.14.9"}, **settings)
    site(metallb={**FRR, "version": "0.15.2"}, **settings)
    assert [item["summary"] for item in infra.plan()["sites"][0]["changes"]] == [
        "no path that is known to work is left for pool lan",
        "stops announcing the IPv6 addresses of pool lan to a",
        "the session with a (10.0.0.1) resets on one node after another, as its pods restart",
        "metallb goes from 0.14.9 to 0.15.2",
        "the pods controller, speaker restart",
        "new CRDs: servicebgpstatuses.metallb.io",
        "new fields: BGPPeer.dualStackAddressFamily, BGPPeer.interface",
        "no longer true: a cordoned node withdraws its BGP routes",
        "from now on: a BGP session carries only its own address family, unless the peer sets `dualStackAddressFamily`",
    ]


@pytest.mark.parametrize(("version", "resets"), [("0.15.2", 0), ("0.15.3", 1)])
def test_under_frr_k8s_sessions_reset_only_when_its_own_pin_moves(infra, version, resets):
    infra.deploy(metallb={"backend": "frr-k8s", "version": "0.15.1"}, pools=ROUTED["pools"], peers={"a": TOR})
    site(metallb={"backend": "frr-k8s", "version": version}, pools=ROUTED["pools"], peers={"a": TOR})
    assert len(infra.changes("sessions")) == resets


@pytest.mark.parametrize(
    ("version", "expected"), [("0.16.1", ["crds-added", "fields-added"]), ("0.17.0", ["crds-unknown", "unknown"])]
)
def test_a_vendored_bump_is_explained_with_no_cache_and_no_network(
    infra, small_upstream, monkeypatch, tmp_path, version, expected
):
    infra.deploy(crds="vendor", metallb={"version": "0.14.9"})
    shutil.rmtree(tmp_path / "cache")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.file://{tmp_path}/nowhere/.insteadOf")
    site(crds="vendor", metallb={"version": version})
    assert set(expected) <= {item["change"] for item in infra.changes("release", status=0)}


def service(name, *addresses, kind="LoadBalancer", **annotations):
    metadata = {"name": name, "namespace": "shop", "labels": {"app": name}, "annotations": annotations}
    status = {"loadBalancer": {"ingress": [{"ip": address} for address in addresses]}}
    return {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"type": kind}, "status": status}


def test_services_that_would_be_hurt_are_named(infra):
    infra.deploy(pools={"a": pool("192.0.2.0/27"), "b": pool("192.0.2.32/28"), "c": pool("192.0.2.48/28")})
    only = {"serviceSelectors": [{"matchLabels": {"app": "chosen"}}]}
    site(
        pools={
            "a": pool("192.0.2.0/28"),
            "z": pool("192.0.2.32/28"),
            "c": pool("192.0.2.48/28", serviceAllocation=only),
        }
    )
    items = [
        service("safe", "192.0.2.1"),
        service("cut", "192.0.2.17"),
        service("internal", "192.0.2.18", kind="ClusterIP"),
        service("foreign", "203.0.113.1"),
        service("asks", "192.0.2.33", **{"metallb.universe.tf/address-pool": "b"}),
        service("pending", **{"metallb.io/address-pool": "b"}),
        service("along", "192.0.2.34"),
        service("chosen", "192.0.2.49"),
        service("evicted", "192.0.2.50"),
    ]
    found = infra.changes("services", "--services", "-", stdin=json.dumps({"kind": "List", "items": items}))
    assert [(item["service"], item["change"], item["addresses"]) for item in found] == [
        ("shop/cut", "loses", ["192.0.2.17"]),
        ("shop/asks", "dangling", ["192.0.2.33"]),
        ("shop/pending", "dangling", []),
        ("shop/along", "interrupted", ["192.0.2.34"]),
        ("shop/evicted", "loses", ["192.0.2.50"]),
    ]


def by_team(team):
    return {"namespaceSelectors": [{"matchLabels": {"team": team}}]}


@pytest.mark.parametrize(
    ("before", "after", "with_namespaces", "verb"),
    [
        ({}, by_team("shop"), True, None),
        ({}, by_team("bank"), True, "loses"),
        ({}, by_team("bank") | {"namespaces": ["shop"]}, True, None),
        ({}, by_team("nobody"), True, None),  # to MetalLB, no namespace means every one
        ({}, by_team("nobody") | {"namespaces": ["bank"]}, True, "loses"),
        ({}, {"namespaces": ["bank"]}, False, "loses"),
        ({}, by_team("bank"), False, "may lose"),
        (by_team("shop"), by_team("shop") | {"priority": 1}, False, None),
    ],
)
def test_a_pool_admits_services_by_their_namespaces_labels(infra, before, after, with_namespaces, verb):
    infra.deploy(pools={"a": pool("192.0.2.0/28", serviceAllocation=before)})
    site(pools={"a": pool("192.0.2.0/28", serviceAllocation=after)})
    namespaces = [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"team": name}}}
        for name in ("bank", "shop")
    ]
    live = json.dumps({"kind": "List", "items": [service("web", "192.0.2.1"), *namespaces * with_namespaces]})

    (plan,) = infra.plan("--services", "-", stdin=live)["sites"]
    said = [item["summary"].partition(" 192.0.2.1")[0] for item in plan["changes"] if item["topic"] == "services"]
    assert said == ([f"shop/web {verb}"] if verb else [])


@pytest.mark.parametrize("namespaces", [["${TEAM}"], ["bank", "${TEAM}"]])
def test_a_namespace_that_only_flux_knows_evicts_nobody(infra, namespaces):
    flux = {"substituteFrom": [{"kind": "ConfigMap", "name": "settings"}]}
    infra.deploy(flux=flux, pools={"a": pool("192.0.2.0/28")})
    site(flux=flux, pools={"a": pool("192.0.2.0/28", serviceAllocation={"namespaces": namespaces})})

    assert infra.changes("services", "--services", "-", stdin=json.dumps(service("web", "192.0.2.1"))) == []


def test_a_null_in_a_copied_pools_selector_is_dropped_as_the_api_server_does(infra, write):
    def settings(selector):
        spec = {"addresses": ["192.0.2.0/28"], "serviceAllocation": {"serviceSelectors": [selector]}}
        manifest = {"apiVersion": "metallb.io/v1beta1", "kind": "IPAddressPool", "metadata": {"name": "a"}}
        write("pool.yaml", json.dumps({**manifest, "spec": spec}))
        return {"pools": None, "resources": ["pool.yaml"], "advertisements": {"l2": {"all": {}}}}

    infra.deploy(**settings({}))
    site(**settings({"matchLabels": None, "matchExpressions": [{"key": "tier", "operator": "Exists"}]}))

    (hurt,) = infra.changes("services", "--services", "-", stdin=json.dumps(service("web", "192.0.2.1")))
    assert (hurt["service"], hurt["change"]) == ("shop/web", "loses")


@pytest.mark.parametrize(
    ("content", "status"), [("", 1), ("NAME TYPE\nweb LoadBalancer\n", 1), ("kind: List\nitems: []\n", 0)]
)
def test_the_wrong_services_file_does_not_read_as_nobody_hurt(infra, cli, write, content, status):
    infra.deploy()
    assert ("services-invalid" in cli("plan", "--services", write("svc.yaml", content), status=status).err) == status


def test_markdown_keeps_users_text_as_text(infra, cli):
    infra.deploy("@team <b>/site.yaml", name="lab")
    site("@team <b>/site.yaml", name="lab", advertisements={"l2": {"x": {"interfaces": ["`a`|{b}\n# c"]}}})
    assert cli("plan", "--format", "markdown", status=0).out.splitlines() == [
        "**gitops-gen plan:** `lab` has other changes",
        "",
        "### `lab` (`@team <b>/site.yaml`)",
        "",
        "**Announcements**",
        "",
        '- L2Advertisement `x` is added, with `` interfaces: ["`a`\\|{b}\\n# c"] ``',
    ]


def test_a_huge_change_is_cut_to_fit_a_comment_and_json_is_complete():
    from gitops_gen.plan.formats import Plan, plan_as_json, plan_as_markdown
    from gitops_gen.plan.model import SitePlan, plan_entry

    def entries(number):
        return [plan_entry("announcements", "stops", "stops {pools}", pools=[f"{number:p<253}"] * 20)] * 30

    plan = Plan([SitePlan(f"site-{number}", "site.yaml", "changed", entries(number)) for number in range(25)], [])
    page = plan_as_markdown(plan)
    assert len(page) < 65_536
    assert "more like that" in page and "Sites not shown" in page
    assert [len(item["changes"]) for item in json.loads(plan_as_json(plan))["sites"]] == [30] * 25


def test_a_value_that_stops_service_is_in_the_plan_even_when_allowed(infra):
    infra.deploy()
    site(metallb={"values": {"speaker": {"enabled": False}}}, allow={"serving-changed/speaker.enabled": "retired"})

    assert [(item["change"], item.get("value")) for item in infra.changes("release")] == [
        ("values", None),
        ("serving", "speaker.enabled"),
    ]


def test_another_cluster_is_in_the_plan_even_when_allowed(infra):
    infra.deploy(target="helmfile", helmfile={"kubeContext": "a"})
    site(target="helmfile", helmfile={"kubeContext": "b"}, allow={"cluster-changed/b": "rebuilt"})

    assert infra.changes("release") == [{"change": "cluster", "old": "a", "new": "b"}]
