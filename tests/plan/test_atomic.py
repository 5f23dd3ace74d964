"""`metallb.atomic`: what the gate makes of it, and the hold that each target writes. tests/e2e runs the holds."""

import json

import pytest

from support.plan import FRR, TOR, TOR_B, pool
from support.programs import by_name, commit, kustomize
from support.sites import TARGETS, read, site, tree

ATOMIC = {"atomic": True}
BEFORE = {"a": pool("192.0.2.0/28"), "b": pool("192.0.2.16/28")}
MOVES = {
    "rename": {"c": BEFORE["a"], "b": BEFORE["b"]},
    "split": {**BEFORE, "a": pool("192.0.2.0/29"), "c": pool("192.0.2.8/29")},
    "merge": {"a": pool("192.0.2.0/27")},
    "swap": {"a": BEFORE["b"], "b": BEFORE["a"]},
    "move": {"a": pool("192.0.2.0/29"), "b": pool("192.0.2.8-192.0.2.31")},
}


def codes(cli, status):
    return [item["code"] for item in cli("render", "site.yaml", "--format", "json", status=status).diagnostics]


@pytest.mark.parametrize("target", TARGETS)
def test_each_move_is_told_to_set_atomic_and_then_passes(infra, target):
    infra.deploy(target=target, pools=BEFORE)
    for pools in MOVES.values():
        hazards = infra.change(target=target, pools=pools)
        assert hazards
        assert all(hazard["hint"].startswith("set `metallb.atomic: true`") for hazard in hazards.values())
        assert infra.change(target=target, pools=pools, metallb=ATOMIC) == {}


@pytest.mark.parametrize("target", TARGETS)
def test_a_note_says_when_it_can_go_and_removing_it_restores_the_output(infra, cli, target):
    infra.deploy(target=target, pools=MOVES["rename"])
    without = tree()
    infra.deploy(target=target, pools=BEFORE, metallb=ATOMIC)

    site(target=target, pools=MOVES["rename"], metallb=ATOMIC)
    assert codes(cli, 0) == codes(cli, 0) == ["atomic-needed"]
    commit()
    assert codes(cli, 0) == codes(cli, 0) == ["atomic-unused"]
    site(target=target, pools=MOVES["rename"])
    assert codes(cli, 0) == []
    assert tree() == without


@pytest.mark.parametrize(
    ("pools", "hazard"),
    [
        ({"c": pool("192.0.2.0/29"), "b": BEFORE["b"]}, "addresses-removed/192.0.2.8/29"),
        ({"c": pool("192.0.2.0/28", advertise="none"), "b": BEFORE["b"]}, "paths-lost/"),
        ({"a": pool("192.0.2.0/27", serviceAllocation={"namespaces": ["shop"]})}, "allocation-narrowed/"),
        ({"b": pool("192.0.2.0/27", avoidBuggyIPs=True)}, "buggy-addresses-removed/b"),
    ],
)
def test_the_other_hazards_still_apply(infra, pools, hazard):
    infra.deploy(pools=BEFORE)
    (key,) = infra.change(pools=pools, metallb=ATOMIC)
    assert key.startswith(hazard)


def test_dividing_a_dual_stack_pool_is_a_hazard_but_renaming_it_is_not(infra):
    infra.deploy(pools={"a": pool("192.0.2.0/28", "2001:db8::/120")})

    assert infra.change(pools={"b": pool("192.0.2.0/28", "2001:db8::/120")}, metallb=ATOMIC) == {}
    divided = {"a": pool("192.0.2.0/28"), "b": pool("2001:db8::/120")}
    assert infra.stopped(pools=divided, metallb=ATOMIC) == ["address-families-separated/a"]


def test_only_a_service_that_names_the_pool_is_hurt(infra, write):
    def service(name, address, **annotations):
        return {
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"name": name, "namespace": "shop", "annotations": annotations},
            "spec": {"type": "LoadBalancer"},
            "status": {"loadBalancer": {"ingress": [{"ip": address}]}},
        }

    services = [service("plain", "192.0.2.1"), service("named", "192.0.2.2", **{"metallb.io/address-pool": "a"})]
    write("services.json", json.dumps({"apiVersion": "v1", "kind": "List", "items": services}))
    infra.deploy(pools=BEFORE)
    site(pools=MOVES["rename"], metallb=ATOMIC)

    hurt = infra.changes("services", "--services", "services.json", status=1)
    assert [(entry["service"], entry["change"]) for entry in hurt] == [("shop/named", "dangling")]


def test_addresses_that_move_with_a_variable_are_not_protected(infra, write):
    variables = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: lb}\ndata: {A: %s, B: %s}\n"
    flux = {"substituteFrom": [{"kind": "ConfigMap", "name": "lb"}], "variablesFile": "variables.yaml"}
    settings = {"flux": flux, "metallb": ATOMIC}
    write("variables.yaml", variables % ("192.0.2.0/28", "192.0.2.16/28"))
    infra.deploy(**settings, pools={"a": pool("${A}"), "b": pool("${B}")})

    assert infra.change(**settings, pools={"a": pool("${B}"), "b": pool("${A}")}) == {}
    write("variables.yaml", variables % ("192.0.2.16/28", "192.0.2.0/28"))
    assert set(infra.change(**settings, pools={"a": pool("${A}"), "b": pool("${B}")})) == {
        "addresses-interrupted/192.0.2.0/28",
        "addresses-interrupted/192.0.2.16/28",
    }


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("change", "restarts"),
    [
        ({"version": "0.16.1"}, True),
        ({"announceFromControlPlane": True}, True),
        ({"values": {"speaker": {"logLevel": "debug"}}}, True),
        ({"values": {"controller": {"logLevel": "debug"}}}, False),
    ],
)
def test_it_is_refused_with_a_change_that_restarts_the_speakers(infra, cli, target, change, restarts):
    infra.deploy(target=target, metallb={"version": "0.15.3"})
    before = tree()
    site(target=target, metallb={"version": "0.15.3", **ATOMIC, **change})

    assert ("atomic-restarts-speakers" in codes(cli, int(restarts))) == restarts
    assert (tree() == before) == restarts


def test_a_new_backend_is_named_as_what_restarts_the_speakers(infra, cli):
    infra.deploy(metallb={"backend": "native"})
    site(metallb={"backend": "frr", **ATOMIC})

    assert "a change of `backend` restarts the speakers" in cli("render", status=1).err


@pytest.mark.parametrize(
    "settings",
    [
        {"metallb": {**ATOMIC, "install": False}},
        {"metallb": {**ATOMIC, "values": {"controller": {"webhookMode": "enabled"}}}},
        {
            "metallb": ATOMIC,
            "patches": [
                {
                    "target": {"kind": "HelmRelease"},
                    "patch": {"spec": {"values": {"crds": {"validationFailurePolicy": "Fail"}}}},
                }
            ],
        },
    ],
    ids=["no release", "a value", "a patch"],
)
def test_it_is_refused_where_the_webhook_would_stay_on(cli, repo, settings):
    site(**settings)
    assert "atomic-conflict" in codes(cli, 1)


def test_a_site_without_a_release_is_not_told_to_set_it(infra):
    infra.deploy(metallb={"install": False}, pools=BEFORE)
    (hazard,) = infra.change(metallb={"install": False}, pools=MOVES["rename"]).values()
    assert hazard["hint"].startswith("keep the name `a`; or make two commits")


def test_a_denied_change_that_also_cuts_paths_gets_commits_that_use_it(infra):
    settings = {"pools": {"lan": pool("192.0.2.0/28", advertise="bgp")}}
    infra.deploy(**settings, metallb=FRR, peers={"a": TOR, "b": TOR_B})
    peers = {"a": {**TOR, "myASN": 65002}, "b": {**TOR_B, "myASN": 65002}}

    (hazard,) = infra.change(**settings, metallb=FRR, peers=peers).values()

    assert hazard["hint"].startswith("set `metallb.atomic: true`")
    assert [step["atomic"] for step in hazard["steps"]] == [True, True]


def test_on_flux_each_change_of_the_configuration_gets_a_hold_of_its_own(cli, repo):
    def change_of(**settings):
        site(metallb=ATOMIC, **settings)
        cli("render", "site.yaml", status=0)
        (holder,) = read("metallb/release/hold.yaml")
        return holder["spec"]["postBuild"]["substitute"]["change"]

    assert change_of(pools=BEFORE) == change_of(pools=BEFORE, flux={"interval": "5m"})
    assert change_of(pools=BEFORE) != change_of(pools=MOVES["swap"])


def test_on_argo_cd_the_hold_has_a_wave_between_the_release_and_the_configuration(cli, repo):
    site(target="argocd", metallb=ATOMIC)
    cli("render", "site.yaml", status=0)

    waves = {}
    for (_, name), item in by_name(kustomize("generated/metallb/config")).items():
        waves[name] = item["metadata"]["annotations"]["argocd.argoproj.io/sync-wave"]
    assert waves == {"gitops-gen-hold": "1", "gitops-gen-hold-active": "1", "lan": "2"}


@pytest.mark.parametrize("target", TARGETS)
def test_the_standalone_chart_holds_nothing(cli, repo, target):
    site(target=target, metallb=ATOMIC)
    cli("render", "site.yaml", status=0)

    chart = tree("generated/charts")
    assert chart
    assert [name for name, content in chart.items() if b"gitops-gen-hold" in content] == []


def test_adopt_refuses_it_before_it_looks_at_a_cluster(cli, repo, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", "absent")
    site(metallb=ATOMIC)
    assert "`metallb.atomic` does not allow" in cli("adopt", "site.yaml", status=2).err
