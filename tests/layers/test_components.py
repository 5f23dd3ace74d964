"""Other operators: the same layers as MetalLB's, in an order that is worked out."""

from pathlib import Path

import pytest

from support.hosts import publish
from support.programs import by_name, kustomize
from support.sites import PROMETHEUS, TARGETS, crd, lock, read, site

CHART = {"repo": "https://charts.example.com", "name": "widgets"}
WIDGET = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {size: 1}}"
MONITORED = {"values": {"prometheus": {"rbacPrometheus": False, "serviceMonitor": {"enabled": True}}}}


@pytest.fixture
def widgets(tmp_path, write):
    """An operator whose CRD has a conversion webhook with a placeholder certificate."""
    client = {"caBundle": "Cg==", "service": {"name": "hook", "namespace": "widgets"}}
    conversion = {"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": client}}
    publish(tmp_path / "widgets", "v1.2.3", {"deploy/crds/widget.yaml": crd("Widget", conversion=conversion)})
    write("widget.yaml", WIDGET)
    return {
        "version": "1.2.3",
        "crds": {"git": "../widgets", "tag": "v{version}", "path": "deploy/crds/"},
        "chart": CHART,
    }


def order():
    return {
        item["metadata"]["name"]: {need["name"] for need in item["spec"].get("dependsOn", [])}
        for item in read("flux.yaml")
    }


def test_each_layer_waits_for_what_it_uses_and_for_nothing_else(cli, small_upstream, widgets):
    components = {
        "prometheus": PROMETHEUS,
        "widgets": widgets,
        "shop": {"namespace": "widgets", "resources": ["widget.yaml"]},
        "dns": {"version": "1.0.0", "chart": CHART, "needs": ["metallb"]},
    }
    site(crds="vendor", metallb=MONITORED, components=components)
    cli("render", status=0)

    assert order() == {
        "prometheus-crds": set(),
        "metallb-crds": set(),
        "metallb": {"metallb-crds", "prometheus-crds"},
        "metallb-config": {"metallb"},
        "shop-crds": set(),
        "widgets-crds": set(),
        "widgets": {"widgets-crds", "shop-crds", "metallb-config"},
        "shop-config": {"shop-crds", "widgets-crds", "widgets"},
        "dns-crds": set(),
        "dns": {"dns-crds", "metallb-config"},
    }


@pytest.mark.parametrize("target", TARGETS)
def test_a_components_crds_are_protected_on_every_target(cli, small_upstream, widgets, target):
    site(target=target, crds="vendor", components={"widgets": {**widgets, "resources": ["widget.yaml"]}})
    cli("render", status=0)

    (index,) = Path("generated/widgets/crds").rglob("kustomization.yaml")
    definition = by_name(kustomize(index.parent))["CustomResourceDefinition", "widgets.example.com"]
    assert definition["metadata"]["annotations"]["helm.sh/resource-policy"] == "keep"
    assert definition["spec"]["conversion"]["webhook"]["clientConfig"] == {
        "service": {"name": "hook", "namespace": "widgets"}
    }
    assert kustomize("generated/widgets/config")[0]["metadata"]["namespace"] == "widgets"
    assert (lock()["sources"]["widgets"]["tag"], lock()["releases"]["widgets"]["version"]) == ("v1.2.3", "1.2.3")


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("size: 1", "size: big", "schema-type"),
        ("size", "sise", "schema-unknown-field"),
        ("Widget", "Wadget", "crd-not-provided"),
    ],
)
def test_resources_are_held_against_the_crds(cli, small_upstream, widgets, write, old, new, code):
    write("widget.yaml", WIDGET.replace(old, new))
    site(crds="vendor", components={"widgets": {**widgets, "resources": ["widget.yaml"]}})

    (fault,) = cli("check", "--format", "json", status=1).diagnostics
    assert (fault["code"], fault["file"]) == (code, "widget.yaml")


def test_a_service_monitor_with_no_prometheus_crds_is_a_hazard(cli):
    site(metallb=MONITORED)

    assert cli("render", "--format", "json", status=1).codes == ["crd-not-provided"]


@pytest.mark.parametrize("crds", [PROMETHEUS["crds"], {"url": "https://example.com/crds.yaml"}])
def test_referenced_crds_are_waited_for_on_trust(cli, crds):
    site(metallb=MONITORED, components={"prometheus": {"crds": crds}, "other": {"crds": {"url": "https://a.example"}}})
    assert cli("render", "--format", "json", status=0).diagnostics == []

    assert order()["metallb"] == {"metallb-crds", "prometheus-crds"}


def test_on_argo_cd_a_dependent_application_retries_until_the_other_is_there(cli):
    site(target="argocd", metallb=MONITORED, components={"prometheus": PROMETHEUS})
    cli("render", status=0)

    policies = {name: item["spec"]["syncPolicy"] for (_, name), item in by_name(read("argocd.yaml")).items()}
    assert {name: policy["retry"]["limit"] for name, policy in policies.items()} == {
        "prometheus-crds": 10,
        "metallb": -1,
    }
    assert policies["metallb"]["retry"]["refresh"]
    assert "SkipDryRunOnMissingResource=true" in policies["metallb"]["syncOptions"]
    assert policies["prometheus-crds"]["syncOptions"] == ["ServerSideApply=true", "RespectIgnoreDifferences=true"]
    assert "prune" not in policies["prometheus-crds"]["automated"]


CRDS = {"url": "https://example.com/{version}/crds.yaml"}
BASE = {"version": "1.0.0", "chart": CHART}


@pytest.mark.parametrize(
    ("components", "code"),
    [
        ({"a": {}}, "component-invalid"),
        ({"a": {"crds": CRDS}}, "component-invalid"),
        ({"a": {"chart": CHART}}, "component-invalid"),
        ({"a": {"crds": {"git": "https://git.example.com/a", "tag": "v1"}}}, "component-invalid"),
        ({"a": {**BASE, "crds": {"url": "https://example.com/{verison}"}}}, "component-invalid"),
        ({"a": {**BASE, "needs": ["b"]}}, "needs-unknown"),
        ({"a": {**BASE, "needs": ["b"]}, "b": {**BASE, "needs": ["a"]}}, "layer-cycle"),
        ({"metallb-config": BASE}, "object-in-two-layers"),
        ({"a": {**BASE, "namespace": "metallb-system", "releaseName": "metallb"}}, "object-in-two-layers"),
        ({"metallb": BASE}, "schema-value"),
        ({"a": {**BASE, "crds": CRDS, "values": {"installCRDs": True}}}, "chart-installs-crds"),
        ({"a": {**BASE, "crds": CRDS, "chart": {**CHART, "name": "keda"}}}, "chart-installs-crds"),
        ({"a": {**BASE, "crds": CRDS, "chart": {**CHART, "name": "volsync"}}}, "chart-installs-crds"),
    ],
)
def test_a_faulty_component_is_named(cli, components, code):
    site(components=components)

    assert cli("render", "--format", "json", status=1).codes == [code]


def test_two_components_may_not_hold_the_same_crd(cli, small_upstream, widgets):
    site(crds="vendor", components={"a": {"crds": widgets["crds"], "version": "1.2.3"}, "b": widgets})

    assert cli("render", "--format", "json", status=1).codes == ["object-in-two-layers"]
