"""Flux's ${VAR}, through real Kustomize and Flux's own substitution."""

import os

import pytest

from support.programs import by_name, kustomize, objects, run
from support.sites import PEER, lock, read, site, tree

SOURCE = {"substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]}
WITH_FILE = {**SOURCE, "variablesFile": "vars.yaml"}
TEXT = "$$ $x ${1} ${not a name} end$"


def variable_site(flux=SOURCE, **settings):
    pool = {"addresses": ["${NET}.0/28"], "advertise": "bgp", "annotations": {"text": TEXT, "kept": "$${NET}"}}
    peer = {**PEER, "myASN": "${ASN}", "ebgpMultiHop": "${HOPS:=false}", "password": "${PASSWORD}"}
    site(**{"metallb": {"backend": "frr"}, "flux": flux, "pools": {"lan": pool}, "peers": {"r": peer}, **settings})


@pytest.mark.needs("kustomize", "flux")
def test_values_get_their_types_and_other_dollars_stay_text(cli):
    variable_site()
    notes = cli("render", "--format", "json", status=0).diagnostics
    variables = {"NET": "192.0.2", "ASN": "4200000001", "PASSWORD": "pw"}
    built = run("kustomize", "build", "generated/metallb/config").stdout
    applied = by_name(objects(run("flux", "envsubst", input=built, env={**os.environ, **variables}).stdout))

    assert {(note["code"], note["subject"]) for note in notes} == {
        ("variable-unchecked", name) for name in ("NET", "ASN", "HOPS")
    }
    assert applied["BGPPeer", "r"]["spec"] == {**PEER, "myASN": 4200000001, "ebgpMultiHop": False, "password": "pw"}
    assert applied["IPAddressPool", "lan"]["spec"] == {"addresses": ["192.0.2.0/28"]}
    annotations = {"text": TEXT, "kept": "${NET}"}
    assert applied["IPAddressPool", "lan"]["metadata"]["annotations"] == annotations
    assert read("charts/metallb-config/values.yaml")[0]["pools"]["lan"]["annotations"] == annotations
    assert [item["spec"].get("postBuild") for item in read("flux.yaml")] == [None, SOURCE, SOURCE]


@pytest.mark.parametrize(
    "content",
    [
        "{NET: 192.0.2, ASN: 65001, PASSWORD: t0ps3cret}",
        "{apiVersion: v1, kind: ConfigMap, data: {NET: 192.0.2, ASN: '65001'}}\n---\n"
        "{apiVersion: v1, kind: Secret, stringData: {PASSWORD: t0ps3cret}}",
    ],
)
def test_a_variables_file_makes_the_checks_exact_and_leaks_no_password(cli, write, content):
    write("vars.yaml", content)
    variable_site(WITH_FILE)

    assert cli("render", "--format", "json", status=0).diagnostics == []
    assert lock()["variables"] == {"ASN": "65001", "NET": "192.0.2"}
    assert read("metallb/config/bgppeers.yaml")[0]["spec"]["myASN"] == "${ASN}"
    assert not any(b"t0ps3cret" in content for content in tree().values())


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ("{NET: 192.0.999, ASN: 65001}", "pool-address-syntax"),
        ("{NET: 192.0.2, ASN: AS65001}", "schema-type"),
        ("{NET: 192.0.2, ASN: 65001, HOPS: maybe}", "schema-type"),
        ("{NET: 192.0.2}", "variable-undefined"),
        ("{NET: 'a: b', ASN: 65001}", "variable-breaks-yaml"),
        ("[a]", "variables-file-invalid"),
    ],
)
def test_a_bad_value_is_found(cli, write, content, code):
    write("vars.yaml", content)
    variable_site(WITH_FILE)

    assert cli("render", "--format", "json", status=1).codes == [code]


def test_a_label_that_substitution_would_retype_is_found(cli, write):
    write("vars.yaml", "EDGE: 'on'")
    site(
        flux=WITH_FILE, pools={"lan": {"addresses": ["192.0.2.0/28"], "advertise": "l2", "labels": {"edge": "${EDGE}"}}}
    )

    (fault,) = cli("render", "--format", "json", status=1).diagnostics
    assert (fault["code"], "quotes of its own" in fault["hint"]) == ("schema-type", True)

    write("vars.yaml", """EDGE: '"on"'""")
    cli("render", status=0)


def test_variables_with_no_source_are_a_hazard(cli):
    variable_site(flux=None)

    assert cli("render", "--format", "json", status=1).codes == ["variable-without-source"]


@pytest.mark.parametrize("target", ["argocd", "helmfile"])
def test_other_targets_refuse_variables_and_keep_text(cli, target):
    variable_site(target=target)
    assert cli("render", "--format", "json", status=1).codes == ["variable-unsupported"] * 4

    variable_site(
        target=target,
        peers=None,
        pools={"a": {"addresses": ["192.0.2.0/28"], "advertise": "l2", "annotations": {"a": TEXT, "b": "$${A}"}}},
    )
    cli("render", status=0)
    annotations = read("metallb/config/ipaddresspools.yaml")[0]["metadata"]["annotations"]
    assert (annotations["a"], annotations["b"]) == (TEXT, "${A}")


def test_a_copy_with_no_variables_is_shielded_from_substitution(cli, write):
    for name, text in (("plain", "pa$$word"), ("uses", "${NET}")):
        write(f"{name}.yaml", f"{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, data: {{a: '{text}'}}}}")
    site(flux=SOURCE, resources=["plain.yaml", "uses.yaml"])
    cli("render", status=0)

    built = by_name(kustomize("generated/metallb/config"))
    assert built["ConfigMap", "plain"]["metadata"]["annotations"] == {
        "kustomize.toolkit.fluxcd.io/substitute": "disabled"
    }
    assert "annotations" not in built["ConfigMap", "uses"]["metadata"]
