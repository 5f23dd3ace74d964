"""`audit --base` on changes of MetalLB's objects and release."""

import json
from pathlib import Path

import pytest

from support import metallb, programs
from support.audit import application, argocd_cluster, config_map, kustomization, manifest, write_files
from support.in_place import NAMESPACE, flux_repository, helm_release, lan, placed
from support.services import service
from support.sites import site

pytestmark = pytest.mark.usefixtures("build_tools", "repo")

SMALL = lan("192.0.2.0/29")
BGP = placed(metallb.pool("192.0.2.0/28"), metallb.peer(), metallb.bgp())


def commit(files):
    write_files(files)
    programs.git("add", "--all")
    programs.git("commit", "--quiet", "--message", "base")


def change(cli, before, after, *, command="audit"):
    commit(before)
    for name in before.keys() - after.keys():
        Path(name).unlink()
    write_files(after)
    return cli(command, "--base", "HEAD", "--format", "json")


def planned(result, topic):
    return [
        item["summary"] for plan in json.loads(result.out)["plan"] for item in plan["changes"] if item["topic"] == topic
    ]


def with_peer(**spec):
    return [BGP[0], *placed(metallb.peer(**spec)), BGP[2]]


def with_secret(*secrets):
    return [*with_peer(passwordSecret={"name": "bgp"}), *secrets]


SECRET = manifest("bitnami.com/v1alpha1", "SealedSecret", "bgp", NAMESPACE, spec={"encryptedData": {"password": "x"}})
HARMFUL = {
    "addresses-removed": ({}, {"config": SMALL}),
    "apply-refused": ({}, {"config": lan(name="office")}),
    "paths-lost": ({"config": BGP}, {"config": with_peer(peerASN=65009)}),
    "node-paths-lost": ({}, {"config": placed(lan()[0], metallb.l2("lan", nodeSelectors=metallb.labelled(a="b")))}),
    "allocation-narrowed": (
        {},
        {"config": [*placed(metallb.pool("192.0.2.0/28", serviceAllocation={"namespaces": ["a"]})), lan()[1]]},
    ),
    "secret-missing": ({"config": with_secret(SECRET)}, {"config": with_secret()}),
    "backend-changed": ({}, {"release": helm_release("0.16.1")}),
    "downgrade": ({}, {"release": helm_release("0.15.2")}),
    "serving-changed": ({"release": helm_release("0.13.12")}, {"release": helm_release("0.14.9")}),
}


@pytest.mark.parametrize("code", HARMFUL)
def test_a_harmful_change_blocks_until_it_is_allowed(cli, code):
    before, after = (flux_repository(**side) for side in HARMFUL[code])
    result = change(cli, before, after)

    assert (result.status, result.codes) == (1, [code])
    (hazard,) = [item for item in result.diagnostics if item["code"] == code]
    words = f"{hazard['message']} {hazard['hint']}"
    assert not [word for word in ("site", "metallb.a", "flux.v", "`resources`", "--services") if word in words]
    assert hazard["file"] in after

    write_files({".gitops-gen.yaml": {"allow": {f"{code}/{hazard['subject']}": "meant"}}})
    assert "allow-unused" not in cli("audit", "--base", "HEAD", status=0).err


@pytest.mark.parametrize(
    "after",
    [
        {},
        {"config": lan("192.0.2.0/27")},
        {"config": lan() + lan("198.51.100.0/28", "wan")},
        {"release": helm_release(values={"controller": {"logLevel": "debug"}})},
    ],
)
def test_a_safe_change_passes_and_is_planned(cli, after):
    result = change(cli, flux_repository(), flux_repository(**after))
    assert (result.status, len(json.loads(result.out)["plan"])) == (0, len(after))


def test_the_plan_names_the_services_that_are_hurt(cli):
    apps = [service("dns", pin="192.0.2.9"), service("safe", pin="192.0.2.5"), service("any")]
    result = change(cli, flux_repository(apps=apps), flux_repository(SMALL, apps=apps))

    assert sorted(result.codes) == ["addresses-removed", "services-hurt"]
    assert sorted(planned(result, "services")) == [
        "shop/any may hold an address of lan that is lost or no longer announced",
        "shop/dns loses 192.0.2.9, which it asks for by number",
    ]
    text = cli("audit", "--base", "HEAD", status=1).out
    assert text.splitlines()[0] == "cluster loses 8 addresses; 2 Services affected; blocked by 2 hazards"


def test_a_service_that_moves_in_the_same_commit_is_not_hurt(cli):
    before = flux_repository(apps=[service(pin="192.0.2.9")])
    assert change(cli, before, flux_repository(SMALL, apps=[service(pin="192.0.2.5")])).codes == ["addresses-removed"]


def test_a_change_of_a_variable_is_a_change(cli):
    def with_range(addresses):
        settings = {"substituteFrom": [{"kind": "ConfigMap", "name": "settings"}]}
        return flux_repository(lan("${RANGE}"), postBuild=settings) | {
            "cluster/settings.yaml": config_map("settings", "flux-system", RANGE=addresses)
        }

    assert change(cli, with_range("192.0.2.0/28"), with_range("192.0.2.0/29")).codes == ["addresses-removed"]


def test_a_variable_that_cannot_be_read_is_no_change(cli):
    secret = {"substituteFrom": [{"kind": "Secret", "name": "settings"}]}
    before = flux_repository(lan("${RANGE}"), postBuild=secret)
    assert change(cli, before, before | {"notes.txt": "x"}).codes == []
    write_files(flux_repository(lan("${OTHER}"), postBuild=secret))
    assert cli("audit", "--base", "HEAD", "--format", "json").codes == ["addresses-unverified"]


def test_a_pool_that_nothing_prunes_is_not_lost(cli):
    both = lan() + lan("198.51.100.0/28", "wan")
    result = change(cli, flux_repository(both, prune=False), flux_repository(prune=False))
    assert (result.status, [item["code"] for item in result.diagnostics]) == (0, ["objects-left-behind"])


def test_removing_the_kustomization_of_the_pools_loses_them(cli):
    before = flux_repository()
    after = before | {"cluster/apps.yaml": [kustomization("metallb"), kustomization("apps")]}
    assert "addresses-removed" in change(cli, before, after).codes


def test_removing_the_release_blocks_even_if_it_owns_no_crds(cli):
    before = flux_repository(release=helm_release(values={"crds": {"enabled": False}}))
    after = before | {"metallb/release.yaml": before["metallb/release.yaml"][:1]}
    assert change(cli, before, after).codes == ["release-removed"]


def test_a_folder_that_stops_building_is_one_finding(cli):
    before = flux_repository()
    assert change(cli, before, before | {"config/pools.yaml": "a: ["}).codes == ["build-failed"]


def test_fixing_a_pool_that_was_never_accepted_loses_nothing(cli):
    misplaced = [*placed(*lan("198.51.100.0/28"), namespace="shop")]
    assert change(cli, flux_repository(misplaced), flux_repository()).codes == []


def test_an_old_finding_about_a_service_is_new_again_with_another_address(cli):
    before = flux_repository(apps=[service(pin="203.0.113.1")])
    assert change(cli, before, before).codes == []
    write_files(flux_repository(apps=[service(pin="203.0.113.2")]))
    assert cli("audit", "--base", "HEAD", "--format", "json").codes == ["service-address-outside-pools"]


@pytest.mark.parametrize(("prune", "code"), [(True, "addresses-interrupted"), (False, "apply-refused")])
def test_argo_cd_renames_a_pool_only_if_it_prunes(cli, prune, code):
    def repository(name):
        destination = {"server": "https://kubernetes.default.svc", "namespace": NAMESPACE}
        policy = {"automated": {"prune": prune}, "syncOptions": ["CreateNamespace=true"]}
        pools = placed(metallb.pool("192.0.2.0/28", name=name), metallb.l2())
        return argocd_cluster(application("lb", destination=destination, syncPolicy=policy)) | {"lb/pools.yaml": pools}

    assert change(cli, repository("lan"), repository("office")).codes == [code]


@pytest.mark.parametrize("command", ["audit", "check"])
def test_a_folder_that_is_applied_by_hand_has_the_gate_too(cli, command):
    before = {"lb/release.yaml": helm_release(), "lb/pools.yaml": lan()}
    assert change(cli, before, before | {"lb/pools.yaml": SMALL}, command=command).codes == ["addresses-removed"]


def test_a_folder_is_still_checked_when_a_second_cluster_joins_it(cli):
    before = {"east/release.yaml": helm_release(), "east/pools.yaml": lan() + lan("198.51.100.0/28", "wan")}
    after = before | {
        "east/pools.yaml": lan(),
        "west/release.yaml": helm_release(),
        "west/pools.yaml": lan("203.0.113.0/28"),
    }
    assert change(cli, before, after).codes == ["addresses-removed"]


def test_a_change_that_cannot_be_read_is_said_to_be_unchecked(cli):
    before = flux_repository()
    remote = {"config/kustomization.yaml": {"resources": ["https://git.example.com/lb.git//metallb?ref=main"]}}
    result = change(cli, before, before | remote)
    assert (result.codes, "change-unchecked" in [item["code"] for item in result.diagnostics]) == ([], True)


@pytest.mark.parametrize(
    ("speaker", "expected"), [({"nodeSelector": {"role": "${ROLE}"}}, ["serving-changed"]), ("${SPEAKER}", [])]
)
def test_chart_values_may_hold_variables_that_cannot_be_read(cli, speaker, expected):
    def repository(values):
        return {
            "lb/release.yaml": helm_release(values=values),
            "lb/pools.yaml": lan(),
            "lb/web.yaml": service(pin="192.0.2.1"),
        }

    codes = change(cli, repository({}), repository({"speaker": speaker})).codes
    assert [code for code in codes if code != "services-hurt"] == expected


def test_a_variable_may_stand_for_a_whole_selector(cli):
    before = {"lb/release.yaml": helm_release(), "lb/pools.yaml": lan()}
    narrowed = placed(lan()[0], metallb.l2("lan", nodeSelectors=[{"matchLabels": "${EDGE}"}]))
    assert change(cli, before, before | {"lb/pools.yaml": narrowed}).codes == ["node-paths-lost"]


@pytest.mark.parametrize(("addresses", "is_lost"), [("192.0.2.0/28", False), ("192.0.2.0/29", True)])
def test_the_commit_that_moves_to_a_site_is_checked(cli, addresses, is_lost):
    commit(flux_repository())
    pools = {"lan": {"addresses": [addresses], "advertise": "l2"}}
    site(metallb={"version": "0.15.3", "backend": "frr"}, pools=pools, output="cluster/lb")
    cli("render", "site.yaml", status=0)
    write_files({"cluster/apps.yaml": [kustomization("apps")]})

    codes = set(cli("audit", "--base", "HEAD", "--format", "json").codes) - {"crds-deleted"}
    assert codes == ({"addresses-removed"} if is_lost else set())


@pytest.mark.parametrize("command", ["audit", "check"])
def test_a_commit_can_fix_a_folder_that_has_no_kustomization_and_does_not_build(cli, command):
    after = flux_repository()
    before = after | {"apps/stray.yaml": "not: a manifest\n"}
    result = change(cli, before, after, command=command)
    assert result.status == 0, result.err
