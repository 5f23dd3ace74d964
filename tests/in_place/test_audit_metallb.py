"""MetalLB's rules on what a repository applies."""

import pytest

from support import metallb
from support.audit import (
    application,
    argocd_cluster,
    audit,
    chart,
    config_map,
    flux_cluster,
    kustomization,
    manifest,
    notes,
    release,
    write_files,
)
from support.in_place import NAMESPACE, flux_repository, helm_release, lan, placed, summaries
from support.services import service
from support.sites import site

pytestmark = pytest.mark.usefixtures("build_tools")

ENFORCE = "pod-security.kubernetes.io/enforce"
OLD_CONFIG = config_map("config", NAMESPACE, config="address-pools:\n- {name: lan, addresses: [192.0.2.0/28]}")
BFD = placed(metallb.peer(bfdProfile="fast"), metallb.make("BFDProfile", "fast"))


def test_the_release_gives_the_version_backend_and_namespace(cli):
    result = audit(cli, flux_repository(apps=[service(pin="192.0.2.9")]))

    assert (result.status, result.diagnostics) == (0, [])
    assert summaries(result) == [
        {
            "cluster": "cluster",
            "version": "0.15.3",
            "backend": "frr",
            "namespace": NAMESPACE,
            "pools": {"lan": ["192.0.2.0/28"]},
            "services": ["shop/web"],
            "not_checked": [],
        }
    ]


@pytest.mark.parametrize(
    ("version", "values", "expected"),
    [
        ("0.14.x", {}, ("0.14.9", "frr")),
        (">=0.14.0 <0.16.0", {"speaker": {"frr": {"enabled": False}}}, ("0.15.3", "native")),
        ("0.16.1", {}, ("0.16.1", "frr-k8s")),
        ("0.16.1", {"frrk8s": {"enabled": False}}, ("0.16.1", "native")),
        ("0.13.9", {}, ("0.13.9", "native")),
        ("6.4.22", {"controller": {"replicaCount": 1}}, (None, None)),  # Bitnami's chart
    ],
)
def test_versions_and_backends_as_people_write_them(cli, version, values, expected):
    result = audit(cli, flux_repository(release=helm_release(version, values=values)))
    (found,) = summaries(result)
    assert (result.codes, (found["version"], found["backend"])) == ([], expected)


NATIVE = {"speaker": {"frr": {"enabled": False}}}
FAULTS = {
    "wrong-namespace": {"config": placed(*lan(), namespace="shop")[:1] + lan()[1:]},
    "pool-not-advertised": {"config": lan()[:1]},
    "native-bfd": {"config": lan() + BFD, "release": helm_release(values=NATIVE)},
    "metallb-version": {"release": helm_release("0.16.0")},
    "chart-value-refused": {"release": helm_release("0.16.1", values={"speaker": {"frr": {"enabled": True}}})},
    "chart-value-ignored": {"release": helm_release(values={"frr": {"enabled": False}})},
    "chart-not-published": {"release": helm_release("v0.15.3", url="oci://quay.io/metallb/chart")},
    "variable-undefined": {"config": lan("${RANGE}"), "postBuild": {"substitute": {"RNAGE": "192.0.2.0/28"}}},
    "config-ignored": {"config": [OLD_CONFIG]},
    "pod-security": {"labels": {ENFORCE: "baseline"}},
    "service-address-outside-pools": {"apps": release("dns", values={"service": {"loadBalancerIP": "203.0.113.1"}})},
}


@pytest.mark.parametrize("code", FAULTS)
def test_each_fault_has_a_position_and_needs_no_site_to_fix(cli, code):
    result = audit(cli, flux_repository(**FAULTS[code]))

    assert (result.status, {item[: len(code)] for item in result.codes}) == (1, {code})
    blocking = [item for item in result.diagnostics if item["severity"] != "note"]
    assert all(item["line"] > 1 and "the site" not in item["message"] + item["hint"] for item in blocking)


def test_the_config_map_is_right_for_an_old_release(cli):
    assert audit(cli, flux_repository([OLD_CONFIG], helm_release("0.12.1"))).codes == []
    assert audit(cli, flux_repository(lan(), helm_release("0.12.1"))).codes == ["config-ignored"]


def test_variables_are_filled_in_and_a_secret_one_is_said_to_be_unchecked(cli):
    apps = [service(pin="203.0.113.1")]
    known = flux_repository(lan("${RANGE}"), apps=apps, postBuild={"substitute": {"RANGE": "192.0.2.0/28"}})
    assert audit(cli, known).codes == ["service-address-outside-pools"]

    secret = {"substituteFrom": [{"kind": "Secret", "name": "settings"}]}
    result = audit(cli, flux_repository(lan("${RANGE}"), apps=apps, postBuild=secret))
    assert result.codes == []
    assert summaries(result)[0]["not_checked"] == ["the addresses of `lan`, which cannot all be read"]


def test_values_that_cannot_be_read_may_hold_what_is_missing(cli):
    values = {"prometheus": {"podMonitor": {"enabled": True}}}
    hidden = helm_release(values=values, valuesFrom=[{"kind": "Secret", "name": "more"}])
    assert audit(cli, flux_repository(lan() + BFD, hidden)).codes == []


def test_talos_enforces_pod_security_unless_its_settings_change_that(cli):
    talos = {"talos/talconfig.yaml": "talosVersion: v1.9.0"}
    assert audit(cli, flux_repository() | talos).codes == ["pod-security"]
    assert audit(cli, flux_repository(labels={ENFORCE: "privileged"})).codes == []
    patch = {"talos/patch.yaml": "cluster: {apiServer: {admissionControl: {$patch: delete}}}"}
    assert audit(cli, flux_repository() | patch).codes == []


def test_a_pool_that_the_kustomization_leaves_out_blocks(cli):
    files = flux_repository() | {"config/kustomization.yaml": {"resources": ["other.yaml"]}}
    assert audit(cli, files | {"config/other.yaml": config_map("other")}).codes == ["pools-not-applied"]


def test_services_with_no_pool_anywhere_block(cli):
    no_pool = [config_map("other")]
    assert audit(cli, flux_repository(no_pool)).codes == []
    assert audit(cli, flux_repository(no_pool, apps=[service()])).codes == ["pools-not-applied"]
    assert audit(cli, {"ansible/pool.yaml.j2": "kind: IPAddressPool"}).codes == []


def test_the_generated_configuration_of_talos_enforces_too(cli):
    generated = "machine: {}\ncluster: {apiServer: {admissionControl: [{defaults: {enforce: baseline}, exempt: [%s]}]}}"
    assert audit(cli, flux_repository() | {"talos/node.yaml": generated % "kube-system"}).codes == ["pod-security"]
    assert audit(cli, {"talos/node.yaml": generated % NAMESPACE}).codes == []


def test_pools_that_are_applied_by_hand_are_still_checked(cli):
    files = flux_repository([config_map("other")], apps=[service(pin="203.0.113.1")])
    assert audit(cli, files | {"manual/pools.yaml": lan()}).codes == ["service-address-outside-pools"]


def test_a_leftover_pool_is_named_and_not_checked(cli):
    write_files(flux_repository() | {"old/pools.yaml": lan("no address")})
    assert "not checked: `old/pools.yaml`" in cli("audit", status=0).err


def test_calico_may_announce_what_metallb_only_assigns(cli):
    spec = {"serviceLoadBalancerIPs": [{"cidr": "192.0.2.0/28"}]}
    calico = manifest("crd.projectcalico.org/v1", "BGPConfiguration", "default", spec=spec)
    assert audit(cli, flux_repository(lan()[:1], apps=[calico])).codes == []


def test_beside_another_load_balancer_only_annotated_services_are_metallbs(cli):
    cilium = manifest("cilium.io/v2", "CiliumLoadBalancerIPPool", "other")
    apps = [cilium, service("theirs", loadBalancerIP="203.0.113.1"), service("ours", pin="203.0.113.2")]
    result = audit(cli, flux_repository(apps=apps))
    assert [item["subject"] for item in result.diagnostics] == ["shop/ours"]


def test_a_gateway_asks_for_its_services_address(cli):
    spec = {"infrastructure": {"annotations": {"metallb.io/loadBalancerIPs": "203.0.113.1"}}}
    gateway = manifest("gateway.networking.k8s.io/v1", "Gateway", "web", "shop", spec=spec)
    assert audit(cli, flux_repository(apps=[gateway])).codes == ["service-address-outside-pools"]


def test_two_clusters_with_one_address_block_only_in_one_routing_domain(cli):
    files = flux_repository()
    files |= flux_cluster(*files["cluster/apps.yaml"], folder="other")
    result = audit(cli, files)
    assert (result.status, notes(result)["addresses-shared"]["subject"]) == (0, "192.0.2.0/28")

    settings = {"routingDomains": {"campus": ["cluster", "other"]}}
    assert audit(cli, {".gitops-gen.yaml": settings}).codes == ["addresses-shared"]
    assert (
        audit(cli, {".gitops-gen.yaml": settings | {"allow": {"addresses-shared/192.0.2.0/28": "anycast"}}}).status == 0
    )


def test_a_routing_domain_must_name_clusters_that_exist(cli):
    result = audit(cli, flux_repository() | {".gitops-gen.yaml": {"routingDomains": {"campus": ["clustre"]}}})
    assert (result.codes, result.diagnostics[0]["hint"].splitlines()[0]) == (
        ["routing-domain-unknown"],
        "did you mean `cluster`?",
    )


def test_a_wrapping_chart_gives_the_values_and_the_pools(cli):
    dependency = {"name": "metallb", "version": "0.15.3", "repository": "https://metallb.github.io/metallb"}
    template = (
        "apiVersion: metallb.io/v1beta1\nkind: IPAddressPool\n"
        'metadata:\n  name: {{ include "metallb.fullname" . }}-lan\nspec: {addresses: [192.0.2.0/28]}\n'
        "---\napiVersion: metallb.io/v1beta1\nkind: L2Advertisement\nmetadata: {name: all}\n"
    )
    files = chart("lb", {"pools.yaml": template}, {"metallb": {"frr": {"enabled": False}}}, [dependency])
    result = audit(cli, argocd_cluster(application("lb")) | files)

    assert [(item["code"], item["file"]) for item in result.diagnostics] == [("chart-value-ignored", "lb/values.yaml")]
    assert summaries(result)[0]["pools"] == {"lb-lan": ["192.0.2.0/28"]}


def test_the_helm_chart_of_k3s_states_the_release(cli):
    spec = {"chart": "metallb", "version": "0.14.9", "targetNamespace": "network", "valuesContent": "frr: {}"}
    helm_chart = manifest("helm.cattle.io/v1", "HelmChart", "metallb", "kube-system", spec=spec)
    result = audit(cli, {"manifests/metallb.yaml": [helm_chart, *lan()]})
    assert sorted(set(result.codes)) == ["chart-value-ignored", "wrong-namespace"]


def test_the_operator_states_no_version_so_only_what_holds_for_any_counts(cli):
    operator = placed(metallb.make("MetalLB", "metallb", bgpBackend="frr"))
    # Up to 0.14, an IPv4 session carried IPv6 too.
    config = placed(metallb.pool("2001:db8::/64"), metallb.peer(), metallb.bgp(ipAddressPools=["lan", "wan"]))
    files = flux_cluster(kustomization("lb")) | {
        "lb/all.yaml": [manifest("v1", "Namespace", NAMESPACE), *operator, *config]
    }
    assert audit(cli, files).codes == ["adv-unknown-pool"]


def test_a_sites_output_keeps_its_own_allow_and_its_services_are_checked(cli, repo):
    site(pools={"lan": {"addresses": ["192.0.2.0/28"], "advertise": "none"}}, output="cluster/lb")
    write_files(flux_cluster(service(namespace="default", pin="203.0.113.1")))
    cli("render", "site.yaml", status=0)
    assert audit(cli, {}).codes == ["service-address-outside-pools"]


def fleet_repository(west_addresses):
    helm = {"chart": "metallb", "repo": "https://metallb.github.io/metallb", "version": "0.15.2", "values": NATIVE}
    targets = [{"name": name, "clusterName": name, "yaml": {"overlays": [name]}} for name in ("east", "west")]
    return {
        "metallb/fleet.yaml": {"defaultNamespace": NAMESPACE, "helm": helm},
        "conf/fleet.yaml": {"defaultNamespace": NAMESPACE, "targetCustomizations": targets},
        "conf/overlays/east/lan.yaml": lan(),
        "conf/overlays/west/lan.yaml": lan(west_addresses),
    }


def test_each_target_of_a_rancher_fleet_bundle_is_a_cluster(cli):
    result = audit(cli, fleet_repository("192.0.2.1/32"))

    assert (result.status, list(notes(result))) == (0, ["addresses-shared"])
    assert [(item["cluster"], item["version"], item["backend"]) for item in summaries(result)] == [
        ("conf (east)", "0.15.2", "native"),
        ("conf (west)", "0.15.2", "native"),
    ]
    assert audit(cli, fleet_repository("192.0.2.300/32")).status == 1


def test_a_bundles_file_may_end_in_yml(cli):
    files = {
        path.replace("fleet.yaml", "fleet.yml"): content for path, content in fleet_repository("192.0.2.1/32").items()
    }

    assert [item["cluster"] for item in summaries(audit(cli, files))] == ["conf (east)", "conf (west)"]


def test_one_overlay_is_checked_with_the_release_of_another_bundle(cli, repo):
    write_files(fleet_repository("192.0.2.300/32"))
    assert cli("check", "conf/overlays/east", status=0).err.startswith("conf (east): MetalLB 0.15.2")
    cli("check", "conf/overlays/west", status=1)
