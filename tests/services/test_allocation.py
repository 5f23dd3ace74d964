import json

import pytest

from gitops_gen.kube.resource import UNKNOWN, Resource
from gitops_gen.metallb.configuration import Configuration
from gitops_gen.metallb.network import Network
from gitops_gen.metallb.services.checks import check_services
from gitops_gen.metallb.services.described import services_in_values
from gitops_gen.metallb.services.model import of_class, services_in
from gitops_gen.versions import parse_version
from support.metallb import l2, labelled, pool
from support.services import service
from support.sites import site

LAN = pool("192.0.2.0/30")
ONE = pool("192.0.2.1/32")
DUAL = pool("192.0.2.0/30", "2001:db8::/126")
OLD = "metallb.universe.tf"


def found(*objects, version="0.16.1", releases=None, load_balancer_class="", nodes=None):
    """Each code, without `service-`."""
    resources = [Resource(item) for item in objects]
    services = services_in(resources)
    for name, values in (releases or {}).items():
        services += services_in_values(Resource(values), "shop", name)
    network = Network(Configuration(resources, parse_version(version), "frr", nodes=nodes))
    diagnostics = check_services(network, of_class(services, load_balancer_class))
    return [item.code.removeprefix("service-") for item in diagnostics]


def namespace(name, **labels):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"pin": "192.0.2.1/32"}, ["address-invalid"]),
        ({"pin": "192.0.2.1,192.0.2.2"}, ["address-invalid"]),
        ({"loadBalancerIP": " 192.0.2.1"}, ["address-invalid"]),
        ({"pin": "192.0.2.1, 2001:db8::1"}, ["address-invalid"]),
        ({"pin": "192.0.2.1, 2001:db8::1", "ipFamilyPolicy": "PreferDualStack"}, []),
        ({"pin": "192.0.2.1", "ipFamilyPolicy": "RequireDualStack"}, ["address-invalid"]),
        ({"pin": "192.0.2.1", "ipFamilies": ["IPv6"]}, ["address-invalid"]),
        ({"pin": "2001:db8::1"}, []),  # the cluster's first family may be IPv6
        ({"pin": "2001:db8::1", "clusterIPs": ["10.96.0.9"]}, ["address-invalid"]),
        ({"pin": "", "loadBalancerIP": "192.0.2.1"}, []),
        ({"pin": UNKNOWN}, []),
        ({"pin": "${ADDRESS}", "pool": "wan"}, ["pool-unknown"]),
        ({"pin": "203.0.113.1", "type": "ClusterIP"}, []),
        ({"pin": "203.0.113.1", "loadBalancerClass": "tailscale"}, []),
    ],
)
def test_a_pin_must_fit_the_service(settings, expected):
    assert found(DUAL, service(**settings)) == expected


def test_a_dual_stack_service_needs_one_pool_with_both_families():
    apart = [LAN, pool("2001:db8::/126", name="six")]
    live = {"clusterIPs": ["10.96.0.9", "fd00::9"], "ipFamilyPolicy": "PreferDualStack"}
    assert found(*apart, service(ipFamilyPolicy="RequireDualStack")) == ["no-free-address"]
    assert found(*apart, service(pin="192.0.2.1,2001:db8::1", **live)) == ["address-outside-pools"]
    assert found(*apart, service(**live)) == []
    assert found(*apart, service(**live), version="0.14.8") == ["no-free-address"]


def test_metallb_with_a_class_serves_only_that_class():
    assert found(LAN, service(pin="203.0.113.1"), load_balancer_class="metallb") == []
    classed = service(pin="203.0.113.1", loadBalancerClass="metallb")
    assert found(LAN, classed, load_balancer_class="metallb") == ["address-outside-pools"]


def test_an_annotation_that_the_release_does_not_read_is_reported_once():
    manual = pool("192.0.2.0/30", autoAssign=False)
    assert found(manual, service(pin="192.0.2.1"), version="0.14.8") == ["annotation-ignored"]
    assert found(manual, service(pin="192.0.2.1", prefix=OLD), version="0.14.8") == []
    misspelt = service()
    misspelt["metadata"]["annotations"] = {"metallb.io/loadBalancerIP": "192.0.2.1"}
    assert found(LAN, misspelt) == ["annotation-ignored"]
    misspelt["spec"]["loadBalancerIP"] = "192.0.2.1"
    assert found(LAN, misspelt) == []


def test_the_annotation_that_metallb_writes_is_no_misspelling():
    live = service(holds=["192.0.2.1"])
    live["metadata"]["annotations"] = {"metallb.io/ip-allocated-from-pool": "lan"}
    assert found(LAN, live) == []


def test_a_service_that_holds_an_address_keeps_it():
    waiting, holder = service("dns", pin="192.0.2.1"), service("web", holds=["192.0.2.1"])
    assert found(LAN, waiting, holder) == ["sharing-refused"]


def test_services_with_no_pin_share_an_address_by_their_key():
    assert found(ONE, service("a", key="k"), service("b", key="k", port=81)) == []
    assert found(ONE, service("a", key="k"), service("b", key="k")) == ["no-free-address"]


def test_the_policy_local_shares_only_with_the_same_pods():
    shared = {"pin": "192.0.2.1", "key": "k", "externalTrafficPolicy": "Local"}
    assert found(ONE, service("a", **shared), service("b", port=81, **shared)) == ["sharing-refused"]
    assert found(ONE, service("a", **shared), service("b", port=81, selector={"app": "a"}, **shared)) == []


def test_a_pool_with_only_a_priority_serves_everyone_from_0_15():
    ranked = pool("192.0.2.0/30", serviceAllocation={"priority": 1})
    assert found(ranked, service(), version="0.14.9") == ["no-free-address"]
    assert found(ranked, service(), version="0.15.0") == []


def test_namespace_selectors_are_checked_only_with_the_namespace_at_hand():
    reserved = pool("192.0.2.0/30", serviceAllocation={"namespaceSelectors": labelled(team="bank")})
    bank = namespace("bank", team="bank")
    assert found(reserved, bank, service(pool="lan")) == []
    assert found(reserved, bank, namespace("shop"), service(pool="lan")) == ["not-admitted"]
    assert found(reserved, namespace("shop"), service()) == ["no-free-address"]


def test_a_pool_that_cannot_be_read_may_hold_anything():
    hidden = pool(UNKNOWN)
    assert found(hidden, service(pin="203.0.113.1"), service("other")) == []
    assert found(hidden, service(pin="203.0.113.1"), service("other", pin="203.0.113.1")) == ["sharing-refused"]


@pytest.mark.parametrize(("pin", "expected"), [("192.0.2.0", ["address-can-be-taken"]), ("192.0.2.1", [])])
def test_only_the_lowest_addresses_can_be_taken_first(pin, expected):
    assert found(LAN, service("dns", pin=pin), service()) == expected


def test_an_advertisement_must_select_the_service():
    public = l2(serviceSelectors=labelled(tier="public"))
    assert found(LAN, public, service(labels={"tier": "public"})) == []
    assert found(LAN, public, service()) == ["not-announced"]


@pytest.mark.parametrize(
    ("endpoint", "expected"),
    [
        ({"nodeName": "edge"}, []),
        ({"nodeName": "inner"}, ["not-announced"]),
        ({"nodeName": "edge", "conditions": {"ready": False}}, ["no-endpoints"]),
    ],
)
def test_a_dump_shows_whether_the_pods_are_on_a_node_that_announces(endpoint, expected):
    metadata = {"name": "web-1", "namespace": "shop", "labels": {"kubernetes.io/service-name": "web"}}
    endpoints = {"kind": "EndpointSlice", "metadata": metadata, "endpoints": [endpoint]}
    objects = [LAN, l2(nodeSelectors=labelled(role="edge")), service(externalTrafficPolicy="Local"), endpoints]
    assert found(*objects, nodes={"edge": {"role": "edge"}, "inner": {}}) == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"service": {"loadBalancerIP": "203.0.113.1"}}, ["address-outside-pools"]),
        ({"service": {"type": "LoadBalancer", "spec": {"loadBalancerIP": "203.0.113.1"}}}, ["address-outside-pools"]),
        ({"controller": {"service": {"annotations": {f"{OLD}/address-pool": "wan"}}}}, ["pool-unknown"]),
        (
            {"service": {"loadBalancerIP": "192.0.2.1", "annotations": {f"{OLD}/loadBalancerIPs": "192.0.2.1"}}},
            ["pinned-twice"],
        ),
        ({"service": {"type": "ClusterIP", "loadBalancerIP": "203.0.113.1"}}, []),
        ({"ui": {"enabled": False, "service": {"loadBalancerIP": "203.0.113.1"}}}, []),
        ({"service": {"loadBalancerIP": "{{ .Values.address }}"}}, []),
        ({"service": {"loadBalancerIP": ""}}, []),
    ],
)
def test_addresses_in_chart_values_are_checked(values, expected):
    assert found(LAN, releases={"app": values}) == expected


def test_two_releases_need_a_key_to_share_an_address():
    alone = {"service": {"loadBalancerIP": "192.0.2.1"}}
    sharing = {"service": {"loadBalancerIP": "192.0.2.1", "annotations": {"metallb.io/allow-shared-ip": "k"}}}
    assert found(LAN, releases={"a": alone, "b": sharing}) == ["sharing-refused"]
    assert found(LAN, releases={"a": sharing, "b": dict(sharing)}) == []


def test_a_site_checks_its_resources_and_its_components(cli, write):
    write("web.yaml", json.dumps(service(pin="203.0.113.1")))
    chart = {"repo": "https://charts.example.com", "name": "dns", "version": "1.0.0"}
    components = {"dns": {"chart": chart, "values": {"service": {"loadBalancerIP": "203.0.113.2"}}}}
    site(resources=["web.yaml"], components=components)

    result = cli("check", "site.yaml", "--format", "json", status=1)
    assert sorted((item["subject"], item["file"]) for item in result.diagnostics) == [
        ("dns/dns:service", "site.yaml"),
        ("shop/web", "web.yaml"),
    ]
    allow = {f"{item['code']}/{item['subject']}": "served by kube-vip" for item in result.diagnostics}
    site(resources=["web.yaml"], components=components, allow=allow)
    cli("render", "site.yaml", status=0)
