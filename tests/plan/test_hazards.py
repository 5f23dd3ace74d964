"""Each hazard on a real repository, beside its harmless twin."""

import pytest

from gitops_gen.metallb.atomic import SET_ATOMIC
from support.plan import FRR, TOR, TOR_B, pool
from support.sites import PROMETHEUS, TARGETS, site, tree

BGP_POOL = {"lan": pool("192.0.2.0/28", advertise="bgp")}
ROUTED = {"metallb": FRR, "pools": BGP_POOL}
TWO_POOLS = {"a": pool("192.0.2.0/27"), "b": pool("192.0.2.32/28")}
CHART = {"version": "1.10.0", "namespace": "certs", "chart": {"repo": "https://charts.example.com", "name": "certs"}}


@pytest.mark.parametrize("target", TARGETS)
def test_shrinking_a_pool_is_refused_by_the_lost_range_until_allowed(infra, target):
    infra.deploy(target=target, pools={"lan": pool("10.1.8.0/26")})
    before, shrunk = tree(), {"lan": pool("10.1.8.0/27")}
    (hazard,) = infra.change(target=target, pools=shrunk).values()
    assert (hazard["code"], hazard["subject"], hazard["file"]) == ("addresses-removed", "10.1.8.32/27", "site.yaml")
    assert tree() == before
    assert infra.change(target=target, pools=shrunk, allow={"addresses-removed/10.1.8.32/27": "handed back"}) == {}


@pytest.mark.parametrize("target", TARGETS)
def test_growing_respelling_adding_and_bumping_pass_without_a_word(infra, cli, target):
    infra.deploy(target=target, metallb={**FRR, "version": "0.15.3"}, pools=BGP_POOL, peers={"a": TOR})
    pools = {"lan": pool("192.0.2.0-192.0.2.9", "192.0.2.10-192.0.2.99", advertise="bgp"), "v6": pool("2001:db8::/64")}
    site(target=target, metallb=FRR, pools=pools, peers={"a": TOR, "b": TOR_B})
    assert cli("render", status=0).err == ""


def test_an_entry_whose_change_is_committed_becomes_a_note(infra, cli):
    infra.deploy()
    infra.deploy(pools={"lan": pool("192.0.2.0/29")}, allow={"addresses-removed/192.0.2.8/29": "unused"})
    notes = cli("render", "--format", "json", status=0).diagnostics
    assert [(note["code"], note["subject"]) for note in notes] == [("allow-unused", "addresses-removed/192.0.2.8/29")]


def test_rendering_twice_does_not_launder_a_hazard(infra):
    infra.deploy()
    shrunk = {"lan": pool("192.0.2.0/29")}
    assert infra.change(pools=shrunk, allow={"addresses-removed/192.0.2.8/29": "for a moment"}) == {}
    assert list(infra.change(pools=shrunk)) == list(infra.hazards()) == ["addresses-removed/192.0.2.8/29"]


def test_avoiding_buggy_addresses_is_a_hazard_only_where_the_pool_had_some(infra):
    infra.deploy(pools={"a": pool("192.0.2.0/24"), "b": pool("198.51.100.16/28")})
    pools = {"a": pool("192.0.2.0/24", avoidBuggyIPs=True), "b": pool("198.51.100.16/28", avoidBuggyIPs=True)}
    assert list(infra.change(pools=pools)) == ["buggy-addresses-removed/a"]
    assert infra.changes("addresses") == [{"change": "lost", "pool": "a", "range": None, "count": 2}]


@pytest.mark.parametrize(
    ("pools", "verdicts"),
    [
        pytest.param(
            {"c": TWO_POOLS["a"], "b": TWO_POOLS["b"]},
            {"flux": "c", "helmfile": "c", "argocd": "192.0.2.0/27"},
            id="renamed",
        ),
        pytest.param(
            {**TWO_POOLS, "a": pool("192.0.2.0/28"), "c": pool("192.0.2.16/28")},
            {"flux": "c", "helmfile": "192.0.2.16/28", "argocd": "192.0.2.16/28"},
            id="split",
        ),
        pytest.param(
            {"a": pool("192.0.2.0-192.0.2.39"), "b": pool("192.0.2.40/29")},
            {"flux": "a", "helmfile": "a", "argocd": "192.0.2.32/29"},
            id="moved to a pool that is written first",
        ),
        pytest.param(
            {"a": TWO_POOLS["b"], "b": TWO_POOLS["a"]}, {"flux": "b", "helmfile": "a", "argocd": "b"}, id="swapped"
        ),
    ],
)
@pytest.mark.parametrize("target", TARGETS)
def test_addresses_that_change_pools_deadlock_or_are_interrupted_by_engine(infra, target, pools, verdicts):
    infra.deploy(target=target, pools=TWO_POOLS)
    hazards = infra.change(target=target, pools=pools)
    assert set(hazards) == {
        f"addresses-interrupted/{subject}" if "/" in subject else f"apply-refused/IPAddressPool/{subject}"
        for subject in verdicts[target].split()
    }


def test_a_renamed_pool_is_told_to_set_atomic_or_keep_its_name_and_two_commits_count_as_one(infra):
    infra.deploy(pools=TWO_POOLS)
    renamed = {"b": TWO_POOLS["b"], "c": TWO_POOLS["a"]}
    hint = infra.change(pools=renamed)["apply-refused/IPAddressPool/c"]["hint"]
    assert hint.splitlines()[0] == f"{SET_ATOMIC}; or keep the name `a`"
    infra.deploy(pools={"b": TWO_POOLS["b"]}, allow={"addresses-removed/192.0.2.0/27": "renaming"})
    infra.deploy(pools=renamed)
    assert list(infra.hazards("--base", "HEAD~2")) == ["apply-refused/IPAddressPool/c"]


@pytest.mark.parametrize(
    ("target", "backend", "expected"),
    [("flux", "frr", 1), ("helmfile", "frr-k8s", 1), ("argocd", "frr", 0), ("flux", "native", 0)],
)
def test_a_renamed_peer_deadlocks_under_frr_unless_the_engine_prunes_first(infra, target, backend, expected):
    settings = {"target": target, "metallb": {"backend": backend}, "pools": BGP_POOL}
    infra.deploy(**settings, peers={"old": TOR, "other": TOR_B})
    assert (
        list(infra.change(**settings, peers={"new": TOR, "other": TOR_B})) == ["apply-refused/BGPPeer/new"] * expected
    )


@pytest.mark.parametrize(
    ("peers", "expected"), [({"a": TOR}, "paths-lost/lan"), ({"a": TOR, "b": TOR_B}, "apply-refused/BGPPeer/a")]
)
@pytest.mark.parametrize("target", TARGETS)
def test_a_new_as_number_deadlocks_once_two_peers_share_a_node(infra, target, peers, expected):
    infra.deploy(target=target, **ROUTED, peers=peers)
    renumbered = {name: {**peer, "myASN": 65002} for name, peer in peers.items()}
    assert infra.stopped(target=target, **ROUTED, peers=renumbered) == [expected]


@pytest.mark.parametrize(("version", "expected"), [("0.16.1", "paths-lost/lan"), ("0.15.3", "apply-refused/BGPPeer/a")])
def test_peers_on_separate_nodes_stand_in_each_others_way_only_before_0_16(infra, version, expected):
    settings = {"metallb": {**FRR, "version": version}, "pools": BGP_POOL}
    peers = {"a": {**TOR, "node": "one"}, "b": {**TOR_B, "node": "two"}}
    infra.deploy(**settings, peers=peers)
    renumbered = {name: {**peer, "myASN": 65002} for name, peer in peers.items()}
    assert infra.stopped(**settings, peers=renumbered) == [expected]


@pytest.mark.parametrize(("target", "expected"), [("flux", 1), ("helmfile", 1), ("argocd", 0)])
def test_a_renamed_community_object_deadlocks_but_a_renamed_alias_does_not(infra, target, expected):
    infra.deploy(target=target, **ROUTED, peers={"a": TOR}, communities={"old": {"red": "65000:1"}})
    assert infra.change(target=target, **ROUTED, peers={"a": TOR}, communities={"old": {"blue": "65000:1"}}) == {}
    hazards = infra.change(target=target, **ROUTED, peers={"a": TOR}, communities={"new": {"red": "65000:1"}})
    assert list(hazards) == ["apply-refused/Community/new"] * expected


@pytest.mark.parametrize(("version", "expected"), [("0.14.8", True), ("0.14.9", False)])
def test_a_community_cannot_be_updated_before_0_14_9(infra, version, expected):
    infra.deploy(target="argocd", metallb={**FRR, "version": "0.13.12"}, communities={"red": "65000:1"})
    hazards = infra.change(target="argocd", metallb={**FRR, "version": version}, communities={"red": "65000:2"})
    assert ("apply-refused/Community/communities" in hazards) == expected


def advertised(target, addresses="192.0.2.0/24", **advertisements):
    pools = {"lan": pool(addresses, advertise=None)}
    return {
        "target": target,
        "metallb": FRR,
        "pools": pools,
        "peers": {"a": TOR},
        "advertisements": {"bgp": advertisements},
    }


@pytest.mark.parametrize(("target", "expected"), [("flux", 1), ("helmfile", 1), ("argocd", 0)])
def test_an_advertisement_with_another_preference_cannot_be_swapped_in_but_may_be_edited(infra, target, expected):
    infra.deploy(**advertised(target, old={"localPref": 100}))
    assert infra.change(**advertised(target, old={"localPref": 200})) == {}
    hazards = infra.change(**advertised(target, new={"localPref": 200}))
    assert list(hazards) == ["apply-refused/BGPAdvertisement/new"] * expected


@pytest.mark.parametrize(("target", "expected"), [("flux", 1), ("helmfile", 0), ("argocd", 0)])
def test_flux_checks_a_wider_aggregate_by_the_pool_before_it_has_grown(infra, target, expected):
    infra.deploy(**advertised(target, "192.0.2.0/25", all={"aggregationLength": 25}, hosts={}))
    hazards = infra.change(**advertised(target, all={"aggregationLength": 24}, hosts={}))
    assert list(hazards) == ["apply-refused/BGPAdvertisement/all"] * expected


@pytest.mark.parametrize(("preference", "deadlocks"), [(100, True), (200, False)])
def test_argo_cd_may_write_a_new_pool_between_two_advertisements(infra, preference, deadlocks):
    """`late` gets in before its pool. Then `all` conflicts with it and `wide` misfits, so each blocks the other."""

    def settings(pools, **advertisements):
        allow = {"adv-unknown-pool/wide": "its pool comes later"}
        return {**advertised("argocd", **advertisements), "pools": {"lan": BGP_POOL["lan"], **pools}, "allow": allow}

    on_lan = {"ipAddressPools": ["lan"]}
    wide = {"ipAddressPools": ["new"], "aggregationLength": 24}
    infra.deploy(**settings({}, all={"localPref": 200, "aggregationLength": 30}, wide=wide))
    late = {"ipAddressPools": ["new"], "localPref": preference, "aggregationLength": 30}
    hazards = infra.change(
        **settings({"new": pool("192.0.2.16/28", advertise=None)}, all=on_lan, wide=on_lan, late=late)
    )
    assert any(key.startswith("apply-refused/") for key in hazards) == deadlocks


@pytest.mark.parametrize(("target", "expected"), [("flux", 0), ("helmfile", 1), ("argocd", 0)])
def test_helm_cannot_delete_a_profile_together_with_its_peer(infra, target, expected):
    peers = {"a": TOR, "b": {**TOR_B, "bfdProfile": "fast"}}
    infra.deploy(target=target, **ROUTED, peers=peers, bfdProfiles={"fast": {}})
    assert infra.change(target=target, **ROUTED, peers={"a": TOR, "b": TOR_B}) == {}
    assert list(infra.change(target=target, **ROUTED, peers={"a": TOR})) == ["apply-refused/BFDProfile/fast"] * expected


@pytest.mark.parametrize(("before", "after"), [(True, False), (False, True), (None, True), (True, None)])
def test_graceful_restart_may_come_and_go_but_not_flip(infra, before, after):
    infra.deploy(**ROUTED, peers={"a": {**TOR, "enableGracefulRestart": before}, "b": TOR_B})
    hazards = infra.change(**ROUTED, peers={"a": {**TOR, "enableGracefulRestart": after}, "b": TOR_B})
    assert list(hazards) == ["graceful-restart-immutable/a"] * (None not in (before, after))


def test_a_backend_that_refuses_a_live_peer_has_to_wait_a_commit(infra):
    infra.deploy(**ROUTED, peers={"a": TOR, "b": {**TOR_B, "keepaliveTime": "10s"}})
    fixed = {"pools": BGP_POOL, "peers": {"a": TOR, "b": TOR_B}, "allow": {"backend-changed/native": "smaller"}}
    assert list(infra.change(metallb={"backend": "native"}, **fixed)) == ["apply-refused/BGPPeer/b"]
    infra.deploy(metallb=FRR, **fixed)
    assert infra.change(metallb={"backend": "native"}, **fixed) == {}


@pytest.mark.parametrize(
    ("harmful", "key", "harmless"),
    [
        ({"metallb": FRR}, "backend-changed/frr", {"metallb": {"backend": "native"}}),
        (
            {"metallb": {"namespace": "lb"}},
            "namespace-changed/metallb/lb",
            {"metallb": {"namespace": "metallb-system"}},
        ),
        ({"metallb": {"releaseName": "lb"}}, "release-renamed/metallb/lb", {"metallb": {"releaseName": "metallb"}}),
        ({"metallb": {"version": "0.15.3"}}, "downgrade/metallb/0.15.3", {"metallb": {"version": "v0.16.1"}}),
        ({"target": "argocd"}, "target-changed/argocd", {"flux": {"interval": "5m"}}),
    ],
)
def test_changing_what_deploys_metallb_needs_an_entry(infra, harmful, key, harmless):
    infra.deploy()
    assert infra.change(**harmless) == {}
    assert list(infra.change(**harmful)) == [key]
    assert infra.change(**harmful, allow={key: "planned"}) == {}


@pytest.mark.parametrize(
    ("change", "keys"),
    [
        ({"version": "1.9.0"}, ["downgrade/certs/1.9.0"]),
        ({"version": "1.10.0-rc.1"}, ["downgrade/certs/1.10.0-rc.1"]),
        ({"namespace": "pki"}, ["namespace-changed/certs/pki"]),
        ({"releaseName": "pki"}, ["release-renamed/certs/pki"]),
        ({"version": "1.11.0", "values": {"replicas": 2}}, []),
    ],
)
def test_a_components_release_is_guarded_too(infra, change, keys):
    infra.deploy(components={"certs": CHART})
    assert list(infra.change(components={"certs": CHART | change})) == keys


@pytest.mark.parametrize(("tag", "keys"), [("v0.92.0", ["downgrade/prometheus/v0.92.0"]), ("v0.100.0", [])])
def test_a_component_with_only_crds_goes_by_their_tag(infra, tag, keys):
    infra.deploy(components={"prometheus": PROMETHEUS})
    assert list(infra.change(components={"prometheus": {"crds": {**PROMETHEUS["crds"], "tag": tag}}})) == keys


def test_a_pool_among_the_copied_resources_counts(infra, write):
    copied = "apiVersion: metallb.io/v1beta1\nkind: IPAddressPool\nmetadata: {name: extra}\nspec: {addresses: [%s]}\n"
    settings = {"resources": ["extra.yaml"], "advertisements": {"l2": {"all": {}}}}
    write("extra.yaml", copied % "198.51.100.0/27")
    infra.deploy(**settings)
    assert list(infra.change()) == ["addresses-removed/198.51.100.0/27"]
    assert infra.change(pools={"lan": pool("192.0.2.0/28"), "extra": pool("198.51.100.0/27")}) == {}


@pytest.mark.parametrize(
    ("harmless", "harmful", "value"),
    [
        ({"loadBalancerClass": ""}, {"loadBalancerClass": "example.com/lb"}, "loadBalancerClass"),
        ({"speaker": {"enabled": True}}, {"speaker": {"enabled": False}}, "speaker.enabled"),
        ({"controller": {"logLevel": "debug"}}, {"controller": {"enabled": False}}, "controller.enabled"),
        ({"nameOverride": ""}, {"nameOverride": "lb"}, "nameOverride"),
        ({"speaker": {"nodeSelector": {}}}, {"speaker": {"nodeSelector": {"a": "b"}}}, "speaker.nodeSelector"),
    ],
)
def test_a_chart_value_that_stops_service_is_a_hazard(infra, harmless, harmful, value):
    infra.deploy()

    assert infra.stopped(metallb={"values": harmful}) == [f"serving-changed/{value}"]
    assert infra.change(metallb={"values": harmless}) == {}


def test_control_planes_may_start_announcing_but_not_stop_unasked(infra):
    infra.deploy()
    infra.deploy(metallb={"announceFromControlPlane": True, "values": {"speaker": {"nodeSelector": {}}}})

    assert list(infra.change()) == ["serving-changed/speaker.ignoreExcludeLB"]


@pytest.mark.parametrize(
    ("target", "old", "same", "other"),
    [
        ("argocd", {}, {"destination": {"name": "in-cluster"}}, {"destination": {"name": "b"}}),
        ("helmfile", {"kubeContext": "a"}, {"kubeContext": "a", "timeout": 9}, {"kubeContext": "b"}),
    ],
)
def test_another_cluster_is_a_hazard(infra, target, old, same, other):
    infra.deploy(name="s", target=target, **{target: old})

    assert list(infra.change(name="s", target=target, **{target: other})) == ["cluster-changed/b"]
    assert infra.change(name="s", target=target, **{target: same}) == {}


def test_renaming_a_component_renames_its_release_unless_that_is_stated(infra):
    component = {"version": "1.0.0", "namespace": "ops", "chart": {"repo": "https://charts.example.com", "name": "op"}}
    infra.deploy(components={"old": component})

    assert list(infra.change(components={"new": component})) == ["release-renamed/new/new"]
    assert infra.change(components={"new": {**component, "releaseName": "old"}}) == {}
