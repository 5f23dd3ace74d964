"""`target: kustomize`: the output is a plain base."""

import pytest

from support.plan import TOR, pool
from support.programs import by_name, kustomize
from support.shapes import EXTERNAL, PLAIN_BASE, WIDGET, WIDGETS, components_only, publish_widgets
from support.sites import TARGETS, site

SETTINGS = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}"
PUBLIC = {"name": "lan", "namespace": "metallb-system", "labels": {"tier": "public"}}


def errors(cli):
    found = cli("render", "--offline", "--format", "json", status=1).diagnostics
    return [(item["code"], item["subject"]) for item in found if item["severity"] != "note"]


def test_the_folder_builds_to_the_sites_objects_and_nothing_else(cli, write):
    write("settings.yaml", SETTINGS)
    site(
        resources=["settings.yaml"],
        components={"shop": {"namespace": "shop", "resources": ["shop/settings.yaml"]}},
        patches=[{"target": {"kind": "IPAddressPool"}, "patch": {"metadata": {"labels": {"tier": "public"}}}}],
        configChart=True,
        **PLAIN_BASE,
    )
    write("shop/settings.yaml", SETTINGS)
    cli("render", status=0)

    built = kustomize("generated")

    assert sorted((item["kind"], item["metadata"].get("namespace", "")) for item in built) == [
        ("ConfigMap", "metallb-system"),
        ("ConfigMap", "shop"),
        ("IPAddressPool", "metallb-system"),
        ("L2Advertisement", "metallb-system"),
        ("Namespace", ""),
    ]
    assert by_name(built)["IPAddressPool", "lan"]["metadata"] == PUBLIC
    assert by_name(built)["Namespace", "shop"]["metadata"]["annotations"]["helm.sh/resource-policy"] == "keep"


@pytest.mark.parametrize("pools", [None, {"lan": pool("192.0.2.0/28")}])
def test_the_users_own_kustomization_can_list_it(cli, write, pools):
    site(pools=pools, **PLAIN_BASE)
    cli("render", status=0)
    write("kustomization.yaml", "resources: [generated, settings.yaml]")
    write("settings.yaml", SETTINGS)

    assert len(kustomize(".")) == (3 if pools else 1)


def test_a_base_may_hold_crds_that_nothing_in_it_needs(cli, tmp_path):
    crds = publish_widgets(tmp_path / "widgets.git")
    site(target="kustomize", crds="vendor", **components_only(crds=crds, chart=None))
    cli("render", status=0)

    (built,) = kustomize("generated")

    assert built["metadata"]["name"] == "widgets.example.com"
    assert built["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/prune"] == "disabled"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"crds": "vendor"}, ("target-cannot-order", "metallb")),
        ({"metallb": {"install": "no"}}, ("schema-type", "infra")),
        ({"metallb": EXTERNAL, "components": {"widgets": WIDGETS}}, ("target-cannot-order", "widgets")),
        ({"metallb": {**EXTERNAL, "needs": ["x"]}}, ("target-cannot-order", "metallb")),
        (components_only(chart=None), ("target-setting", "widgets")),
        ({"metallb": EXTERNAL, "pools": {"lan": pool("${RANGE}")}}, ("variable-unsupported", "pools.lan.addresses[0]")),
    ],
)
def test_what_a_base_cannot_do_is_one_error(cli, settings, expected):
    site(target="kustomize", **settings)

    assert errors(cli) == [expected]


def test_resources_cannot_wait_for_crds_in_the_same_base(cli, write, tmp_path):
    write("widget.yaml", WIDGET)
    crds = publish_widgets(tmp_path / "widgets.git")
    site(target="kustomize", crds="vendor", **components_only(crds=crds, chart=None, resources=["widget.yaml"]))

    assert cli("render", "--format", "json", status=1).codes == ["target-cannot-order"]


LOW, HIGH, BOTH = "10.1.0.0/25", "10.1.0.128/25", "10.1.0.0/24"
BFD = {"bfdProfiles": {"fast": {}}, "peers": {"tor": {**TOR, "bfdProfile": "fast"}}}


@pytest.mark.parametrize(
    ("old", "new", "passes_on"),
    [
        pytest.param({"pools": {"a": pool(LOW)}}, {"pools": {"b": pool(LOW)}}, "argocd", id="renamed-pool"),
        pytest.param(
            {"pools": {"a": pool(BOTH)}}, {"pools": {"a": pool(LOW), "b": pool(HIGH)}}, "helmfile", id="split-pool"
        ),
        pytest.param(BFD, {}, "flux", id="peer-and-its-profile-go"),
    ],
)
def test_a_change_that_only_some_orders_can_apply_is_stopped(infra, old, new, passes_on):
    metallb = {**EXTERNAL, "backend": "frr"}
    denied = {}
    for target in ("kustomize", passes_on):
        path = f"{target}/site.yaml"
        infra.deploy(path, target=target, metallb=metallb, **old)
        site(path, target=target, metallb=metallb, **new)
        denied[target] = any(key.startswith("apply-refused/") for key in infra.hazards(path))

    assert denied == {"kustomize": True, passes_on: False}


@pytest.mark.parametrize("other", TARGETS)
@pytest.mark.parametrize("to_kustomize", [True, False])
def test_switching_to_or_from_it_is_stopped(infra, other, to_kustomize):
    old, new = (other, "kustomize") if to_kustomize else ("kustomize", other)
    infra.deploy(target=old, metallb=EXTERNAL)

    hazards = infra.change(target=new, metallb=EXTERNAL)

    assert list(hazards) == [f"target-changed/{new}"]
    assert "adopt" not in hazards[f"target-changed/{new}"]["hint"]
    assert infra.stopped(target=new, metallb=EXTERNAL, allow=dict.fromkeys(hazards, "planned")) == []
