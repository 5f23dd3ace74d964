import pytest

from gitops_gen.kube.resource import UNKNOWN
from gitops_gen.metallb.helm_values.rules import check_values
from gitops_gen.metallb.releases import BACKENDS
from gitops_gen.versions import parse_version
from gitops_gen.yamlio.read import parse_bytes
from gitops_gen.yamlio.tree import merge
from support.metallb import RELEASES, at_tag
from support.reading import read_file


def switches(backend):
    off = {"crds": {"enabled": False}}
    return {
        **off,
        "frr-k8s": off,
        "speaker": {"frr": {"enabled": backend == "frr"}},
        "frrk8s": {"enabled": backend == "frr-k8s"},
    }


def overlay(base, patch):
    if not (isinstance(base, dict) and isinstance(patch, dict)):
        return patch
    return {**base, **{key: overlay(base.get(key), value) for key, value in patch.items()}}


def findings(values, release="0.16.1", backend="frr-k8s"):
    if isinstance(values, str):
        [values] = parse_bytes(f"{{{values}}}".encode(), "values")
    found = check_values(overlay(switches(backend), values), parse_version(release), backend, None)
    return [f"{item.severity} {item.allow_key}" for item in found]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("release", RELEASES[1:])
def test_our_own_values_pass(release, backend):
    assert findings("controller: {extraContainers: [{name: gate}]}", release, backend) == []


@pytest.mark.needs("shared")
@pytest.mark.parametrize("release", RELEASES)
def test_the_real_defaults_pass(release):
    [defaults] = read_file(at_tag(release) / "charts/metallb/values.yaml")
    assert findings(overlay(defaults, switches("frr")), release, "frr") == []


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ("frr-k8s: {enabled: true}", "hazard chart-value-ignored/frr-k8s.enabled"),
        ("crds: {create: false}", "hazard chart-value-ignored/crds.create"),
        ("fullNameOverride: x", "hazard chart-value-ignored/fullNameOverride"),
        ("controller: {tlsMinVersion: x}", "hazard chart-value-ignored/controller.tlsMinVersion"),
        ("speaker: {secretName: x, resources: {limits: {cpu: 1}}}, global: {a: b}", None),
        ("controller: {securityContext: null}", None),
        ("speaker: {image: {tag: v0.15.3}}", "hazard chart-value-image/speaker.image.tag/0.15.3"),
        ("controller: {image: {tag: 'v0.16.2@sha256:00'}}", "hazard chart-value-image/controller.image.tag/0.16.2"),
        ("controller: {image: {tag: v0.16.1-fips}}, speaker: {image: {tag: main}}", None),
        ("controller: null", "error schema-type/controller"),
        ("speaker: {logLevel: verbose}", "error schema-value/speaker.logLevel"),
        ("crds: {enabled: true}", "error chart-value-crds/crds.enabled"),
        ("crds: {enabled: null}", "error chart-value-crds/crds.enabled"),
        ("frr-k8s: {crds: {enabled: 'false'}}", "error chart-value-crds/frr-k8s.crds.enabled"),
        ("speaker: {frr: {enabled: true}}", "error chart-value-backend/speaker.frr.enabled"),
        ("frrk8s: {enabled: false}", "error chart-value-backend/frrk8s.enabled"),
        ("frrk8s: {external: true, namespace: frr}", "error chart-value-backend/frrk8s.enabled"),
        ("frrk8s: {enabled: false, external: true, namespace: frr}", None),
        ("frrk8s: {enabled: false, external: true}", "error chart-value-refused/frrk8s.external"),
        ("configInline: {peers: []}", "error chart-value-refused/configInline"),
        ("speaker: {memberlist: {enabled: false}, nodeSelector: {a: b}}",
         "error chart-value-refused/speaker.nodeSelector"),
        ("prometheus: {podMonitor: {enabled: true}, namespace: a}",
         "error chart-value-refused/prometheus.podMonitor.enabled"),
        ("prometheus: {serviceMonitor: {enabled: true}}",
         "error chart-value-refused/prometheus.serviceMonitor.enabled"),
        ("prometheus: {serviceMonitor: {enabled: true}, rbacPrometheus: false}", None),
        ("prometheus: {serviceMonitor: {enabled: true}, serviceAccount: a, namespace: b}", None),
        ("prometheus: {serviceMonitor: {enabled: true}, podMonitor: {enabled: true}, rbacPrometheus: false}",
         "error chart-value-refused/prometheus.podMonitor.enabled"),
        ("frr-k8s: {prometheus: {serviceMonitor: {enabled: true}}}", None),
        ("frr-k8s: {prometheus: {serviceMonitor: {enabled: true}, rbacPrometheus: true}}",
         "error chart-value-refused/frr-k8s.prometheus.serviceMonitor.enabled"),
        ({"prometheus": {"serviceMonitor": {"enabled": True}, "serviceAccount": UNKNOWN, "namespace": UNKNOWN}}, None),
        ({"speaker": UNKNOWN, "crds": UNKNOWN}, None),
    ],
)  # fmt: skip
def test_what_the_chart_would_refuse_or_ignore(values, expected):
    assert findings(values) == ([expected] if expected else [])


def test_a_newer_chart_may_have_new_keys_but_a_near_miss_still_blocks():
    assert findings("gatewayApi: true", "0.17.0") == ["note chart-value-ignored/gatewayApi"]
    assert findings("speeker: {}", "0.17.0") == ["hazard chart-value-ignored/speeker"]


def test_a_key_that_came_later_is_shown_where_it_is_written_with_its_release():
    [values] = parse_bytes(b"speaker: {ignoreExcludeLB: true}", "values")
    [fault] = check_values(merge(switches("frr"), values), parse_version("0.13.12"), "frr", None)
    assert (fault.span.text, "0.14.4" in fault.hint) == ("ignoreExcludeLB", True)
