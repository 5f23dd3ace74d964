from pathlib import Path

import pytest

from support.programs import by_name, kustomize
from support.sites import PEER, PROMETHEUS, TARGETS, read, site

SOPS = """\
# kept, with its   odd spacing
apiVersion: v1
kind: Secret
metadata: {name: bgp-auth}
type: kubernetes.io/basic-auth
stringData:
    password: ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]
sops: {version: 3.9.0}
"""
MAP = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a.b}, data: {script: 'echo ${HOME} $$ {{ x }}'}}\r\n"


def with_secret(write, content, **settings):
    write("bgp-auth.yaml", content)
    peers = {"r": {**PEER, "passwordSecret": {"name": "bgp-auth"}}}
    site(metallb={"backend": "frr"}, peers=peers, resources=["bgp-auth.yaml"], **settings)


@pytest.mark.parametrize("target", TARGETS)
def test_a_file_is_copied_byte_for_byte_and_lands_in_the_namespace(cli, write, target):
    write("files/map.yaml", MAP)
    site(target=target, resources=["files/map.yaml"])
    cli("render", status=0)

    assert Path("generated/metallb/config/map.yaml").read_bytes() == MAP.encode()
    built = by_name(kustomize("generated/metallb/config"))["ConfigMap", "a.b"]
    assert (built["metadata"]["namespace"], built["data"]) == ("metallb-system", {"script": "echo ${HOME} $$ {{ x }}"})


@pytest.mark.parametrize(
    ("api_version", "kind", "namespace"),
    [
        ("monitoring.coreos.com/v1", "PrometheusRule", "metallb-system"),
        ("v1", "LimitRange", "metallb-system"),
        ("rbac.authorization.k8s.io/v1", "ClusterRole", None),
    ],
)
def test_any_kind_that_may_need_a_namespace_gets_one(cli, write, api_version, kind, namespace):
    write("a.yaml", f"{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: a}}}}")
    site(resources=["a.yaml"], components={"prometheus": PROMETHEUS})
    cli("render", status=0)

    assert by_name(kustomize("generated/metallb/config"))[kind, "a"]["metadata"].get("namespace") == namespace


def test_a_component_with_no_namespace_uses_the_default_one(cli, write):
    write("map.yaml", MAP)
    site(components={"extra": {"resources": ["map.yaml"]}})
    cli("render", status=0)

    assert [item["metadata"]["namespace"] for item in kustomize("generated/extra/config")] == ["default"]


def test_an_object_that_lands_in_the_default_namespace_is_seen_to_be_there_twice(cli, write):
    write("implied.yaml", MAP)
    write("stated.yaml", MAP.replace("name: a.b", "name: a.b, namespace: default"))
    site(resources=["stated.yaml"], components={"extra": {"resources": ["implied.yaml"]}})

    assert cli("render", "--format", "json").codes == ["object-in-two-layers"]


def test_a_change_of_only_a_comment_is_copied_too(cli, write):
    for content in (SOPS, SOPS.replace("kept", "changed")):
        with_secret(write, content)
        cli("render", status=0)
        assert Path("generated/metallb/config/bgp-auth.yaml").read_text() == content


def test_flux_decrypts_in_the_config_layer_only_and_the_chart_leaves_the_secret_out(cli, write):
    with_secret(write, SOPS, flux={"decryption": {"secretRef": {"name": "age"}}})
    assert cli("render", "--format", "json", status=0).diagnostics == []

    decryption = {"provider": "sops", "secretRef": {"name": "age"}}
    assert [item["spec"].get("decryption") for item in read("flux.yaml")] == [None, None, decryption]
    assert "ENC[" not in Path("generated/charts/metallb-config/values.yaml").read_text()


@pytest.mark.parametrize("target", ["argocd", "helmfile"])
def test_other_targets_would_apply_the_ciphertext(cli, write, target):
    with_secret(write, SOPS, target=target)

    assert cli("render", "--format", "json", status=1).codes == ["sops-not-decrypted"]


@pytest.mark.parametrize("body", ["stringData: {password: t0ps3cret}", "data:\n  password: t0ps3cret"])
def test_a_secret_in_clear_text_is_a_hazard_and_is_not_shown(cli, write, body):
    with_secret(write, SOPS.partition("stringData")[0] + body)

    result = cli("render", status=1)
    assert "hazard[secret-in-clear]" in result.err
    assert "t0ps3cret" not in result.err


def test_a_password_among_chart_values_is_a_hazard_and_is_not_shown(cli):
    chart = {"repo": "https://charts.example.com", "name": "op"}
    site(components={"op": {"version": "1.0.0", "chart": chart, "values": {"adminPassword": "t0ps3cret"}}})

    result = cli("render", status=1)
    assert "hazard[inline-secret]" in result.err
    assert "t0ps3cret" not in result.err


@pytest.mark.parametrize(("old", "new"), [("kubernetes.io/basic-auth", "Opaque"), ("password:", "pass:")])
def test_the_peers_secret_is_checked_for_its_type_and_key(cli, write, old, new):
    with_secret(write, SOPS.replace(old, new))

    assert cli("render", "--format", "json", status=1).codes == ["peer-secret"]


def test_metallbs_own_kinds_go_through_the_rules(cli, write):
    write(
        "more.yaml",
        "{apiVersion: metallb.io/v1beta1, kind: IPAddressPool, metadata: {name: b}, spec: {addresses: [192.0.2.8/29]}}",
    )
    site(resources=["more.yaml"], advertisements={"l2": {"all": {}}})

    assert cli("render", "--format", "json", status=1).codes == ["pool-overlap"]


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("kustomization.yaml", MAP, "resource-invalid"),
        ("bgppeers.yaml", MAP, "resource-invalid"),
        ("a.txt", MAP, "resource-invalid"),
        ("a.yaml", "just: values", "resource-invalid"),
        ("a.yaml", SOPS.replace("kind: Secret", "kind: ENC[AES256_GCM,data:AAAA]"), "resource-invalid"),
        ("a.yaml", "", "resource-invalid"),
        ("a.yaml", MAP.encode("utf-16"), "resource-invalid"),
        ("a.yaml", f"{MAP}---\n{MAP}", "object-in-two-layers"),
        ("a.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: a}}", "resource-not-retained"),
        ("a.yaml", "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}}", "crd-not-provided"),
    ],
)
def test_a_file_that_the_layer_cannot_take_is_named(cli, write, name, content, code):
    write(f"files/{name}", content)
    site(resources=[f"files/{name}"])

    assert cli("render", "--format", "json", status=1).codes == [code]


@pytest.mark.parametrize(("value", "codes"), [("${PASSWORD}", []), ("t0ps3cret@${HOST}", ["secret-in-clear"])])
def test_a_secret_may_hold_variables_and_nothing_beside_them(cli, write, value, codes):
    content = SOPS.partition("stringData")[0] + f"stringData:\n  password: {value}"
    with_secret(write, content, flux={"substituteFrom": [{"kind": "Secret", "name": "s"}]})

    assert cli("render", "--format", "json").codes == codes
