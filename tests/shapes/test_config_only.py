"""`metallb.install: false`: something else installs MetalLB."""

import pytest
import yaml

from support.plan import TOR, pool
from support.programs import by_name, kustomize
from support.shapes import CONFIG_ONLY, EXTERNAL
from support.sites import TARGETS, lock, read, site, tree

every_target = pytest.mark.parametrize("target", [*TARGETS, "kustomize"])
OPERATOR = {"chart": {"repo": "https://charts.example.com", "name": "metallb-operator", "version": "1.0.0"}}


def codes(cli):
    return cli("check", "--format", "json").codes


@every_target
def test_only_the_config_layer_is_written_and_nothing_is_fetched(cli, target):
    site(target=target, crds="vendor", metallb={**EXTERNAL, "namespace": "network", "backend": "frr"})

    cli("render", "--offline", status=0)

    assert {path.rsplit("/")[1] for path in tree() if "/" in path} == {"config"}
    assert lock()["metallb"] == {"version": "0.16.1", "backend": "frr", "namespace": "network"}
    assert (lock()["releases"], lock()["sources"]) == ({}, {})


@pytest.mark.parametrize("target", TARGETS)
def test_the_config_layer_is_that_of_a_site_which_installs_metallb(cli, target):
    site("own/site.yaml", target=target)
    site("other/site.yaml", target=target, **CONFIG_ONLY)
    cli("render", "own", "other", status=0)

    built = by_name(kustomize("other/generated/metallb/config"))

    assert built == by_name(kustomize("own/generated/metallb/config"))
    assert set(built) == {("IPAddressPool", "lan"), ("L2Advertisement", "lan")}


def test_on_flux_the_config_layer_waits_for_the_users_own_installer(cli):
    site(flux={"dependsOn": [{"name": "metallb-operator"}]}, **CONFIG_ONLY)
    cli("render", status=0)

    (only,) = read("flux.yaml")

    assert (only["metadata"]["name"], only["spec"]["dependsOn"]) == ("metallb-config", [{"name": "metallb-operator"}])


def test_the_pools_wait_for_a_component_that_installs_metallb(cli):
    site(components={"operator": OPERATOR}, **CONFIG_ONLY)
    cli("render", status=0)

    needs = {item["metadata"]["name"]: item["spec"].get("dependsOn") for item in read("flux.yaml")}

    assert needs["metallb-config"] == [{"name": "operator"}]
    assert needs["operator"] == [{"name": "operator-crds"}]


def test_the_operators_own_object_may_be_among_the_resources(cli, write):
    write(
        "instance.yaml",
        yaml.safe_dump({"apiVersion": "metallb.io/v1beta1", "kind": "MetalLB", "metadata": {"name": "metallb"}}),
    )
    site(resources=["instance.yaml"], **CONFIG_ONLY)

    assert cli("check", "--format", "json", status=0).diagnostics == []


@pytest.mark.parametrize(
    ("metallb", "settings", "code"),
    [
        ({}, {"pools": {"a": pool("10.0.0.0/24"), "b": pool("10.0.0.0/25")}}, "pool-overlap"),
        ({}, {"peers": {"tor": TOR}}, "backend-unstated"),
        ({"backend": "native"}, {"bfdProfiles": {"fast": {}}}, "native-bfd"),
        ({"version": "0.13.12", "backend": "frr-k8s"}, {}, "metallb-version"),
        ({"values": {"speaker": {"logLevel": "debug"}}}, {}, "setting-needs-install"),
        ({"releaseName": "lb"}, {}, "setting-needs-install"),
    ],
)
def test_the_rules_apply(cli, metallb, settings, code):
    site(metallb={**EXTERNAL, **metallb}, **settings)

    assert codes(cli) == [code]


def test_a_release_whose_chart_is_broken_may_run(cli):
    site(metallb={**EXTERNAL, "version": "0.16.0"})

    assert codes(cli) == []


def test_a_newer_release_is_noted_and_not_fetched(cli):
    site(crds="vendor", metallb={**EXTERNAL, "version": "0.99.0"})

    found = cli("render", "--offline", "--format", "json", status=0).diagnostics

    assert [item["code"] for item in found] == ["release-unverified"]


@every_target
def test_the_gate_applies(infra, target):
    infra.deploy(target=target, **CONFIG_ONLY)

    (key,) = infra.stopped(target=target, pools={"lan": pool("192.0.2.0/29")}, **CONFIG_ONLY)

    assert key.startswith("addresses-removed/")


def test_the_gate_takes_the_old_version_from_the_lock(infra):
    def settings(version, value):
        return {"target": "argocd", "metallb": {**EXTERNAL, "version": version}, "communities": {"lan": value}}

    infra.deploy(**settings("0.14.5", "65000:1"))

    assert infra.stopped(**settings("0.14.5", "65000:2")) == ["apply-refused/Community/communities"]
    assert infra.stopped(**settings("0.14.9", "65000:2")) == []
    stated = [item for item in infra.changes("release") if item["change"] == "stated-version"]
    assert stated == [{"change": "stated-version", "old": "0.14.5", "new": "0.14.9"}]


def test_correcting_what_runs_restarts_nothing(infra):
    bgp = {"peers": {"tor": TOR}, "pools": {"lan": pool("192.0.2.0/28", advertise="bgp")}}
    infra.deploy(metallb={**EXTERNAL, "backend": "frr-k8s"}, **bgp)

    assert infra.stopped(metallb={**EXTERNAL, "backend": "frr", "version": "0.15.3"}, **bgp) == []

    changes = {item["change"] for item in infra.changes("release")}
    assert changes >= {"stated-version", "stated-backend"}
    assert not changes & {"version", "backend", "restart", "crds-dropped"}
    assert infra.changes("sessions") == []


def test_moving_the_objects_to_another_namespace_is_stopped(infra):
    infra.deploy(**CONFIG_ONLY)

    assert infra.stopped(metallb={**EXTERNAL, "namespace": "network"}) == ["namespace-changed/metallb/network"]
