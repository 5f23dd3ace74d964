import pytest

from support.programs import by_name, kustomize
from support.sites import read, site

KEEP = "helm.sh/resource-policy"


def patch(kind, body, name=None):
    return {"target": {"kind": kind, **({"name": name} if name else {})}, "patch": body}


def test_a_patch_reaches_engine_objects_config_and_the_chart(cli):
    patches = [
        patch("HelmRelease", {"spec": {"timeout": "20m", "driftDetection": None}}, "metallb"),
        patch("Kustomization", {"spec": {"serviceAccountName": "deployer"}}),
        patch("L2Advertisement", {"spec": {"interfaces": ["eth0"]}}, "lan"),
        patch("Namespace", {"metadata": {"labels": {"team": "net"}}}),
    ]
    site(patches=patches)
    cli("render", status=0)

    release = read("metallb/release/release.yaml")[1]["spec"]
    assert (release["timeout"], "driftDetection" in release) == ("20m", False)
    assert {item["spec"]["serviceAccountName"] for item in read("flux.yaml")} == {"deployer"}
    assert "spec" not in read("kustomization.yaml")[0]
    assert read("metallb/crds/namespace.yaml")[0]["metadata"]["labels"]["team"] == "net"
    spec = {"ipAddressPools": ["lan"], "interfaces": ["eth0"]}
    assert read("metallb/config/l2advertisements.yaml")[0]["spec"] == spec
    assert read("charts/metallb-config/values.yaml")[0]["advertisements"]["l2"]["lan"] == spec


def test_a_patch_on_a_crd_is_applied_by_kustomize(cli, small_upstream):
    site(
        crds="vendor",
        patches=[patch("CustomResourceDefinition", {"metadata": {"labels": {"a": "b"}}}, "bgppeers.metallb.io")],
    )
    cli("render", status=0)

    built = by_name(kustomize("generated/metallb/crds"))
    assert [name for (_, name), item in built.items() if item["metadata"].get("labels") == {"a": "b"}] == [
        "bgppeers.metallb.io"
    ]


def test_the_rules_see_the_patched_object_and_point_into_the_patch(cli, write):
    write("patches.yaml", "patches:\n  - target: {kind: IPAddressPool}\n    patch: {spec: {addresses: [nonsense]}}")
    site(extends=["patches.yaml"])

    (fault,) = cli("render", "--format", "json", status=1).diagnostics
    assert (fault["code"], fault["file"], fault["line"]) == ("pool-address-syntax", "patches.yaml", 3)


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (patch("HelmRelase", {}), "patch-unmatched"),
        (patch("HelmRelease", {}, "metalb"), "patch-unmatched"),
        (patch("CustomResourceDefinition", {}, "pools.metallb.io"), "patch-unmatched"),
        (patch("Namespace", {"metadata": {"labels": {"a": False}}}), "schema-type"),
        (patch("Application", {}), "patch-unmatched"),
        (patch("IPAddressPool", {"metadata": {"name": "other"}}, "lan"), "patch-invalid"),
        (patch("HelmRelease", {"spec": {"releaseName": "other"}}), "patch-invalid"),
        (patch("HelmRelease", {"spec": {"targetNamespace": "other"}}), "patch-invalid"),
        (patch("HelmRelease", {"spec": {"chart": {"spec": {"version": "0.15.3"}}}}), "patch-invalid"),
        (patch("HelmRelease", {"spec": None}), "patch-invalid"),
    ],
)
def test_a_patch_that_misses_or_changes_an_identity_is_an_error(cli, change, code):
    site(patches=[change])

    assert code in cli("render", "--format", "json", status=1).codes


@pytest.mark.parametrize("values", [{"crds": {"enabled": True}}, {"crds": None}, {"frr-k8s": None}, None])
def test_a_patch_cannot_turn_the_charts_crds_back_on(cli, values):
    site(metallb={"backend": "frr-k8s"}, patches=[patch("HelmRelease", {"spec": {"values": values}})])

    assert {item["severity"] for item in cli("render", "--format", "json", status=1).diagnostics} == {"error"}


@pytest.mark.parametrize(
    ("target", "change"),
    [
        ("flux", patch("CustomResourceDefinition", {"metadata": {"annotations": {KEEP: None}}})),
        ("flux", patch("CustomResourceDefinition", {"$patch": "delete"}, "bgppeers.metallb.io")),
        ("flux", patch("Namespace", {"metadata": {"annotations": None}})),
        ("flux", patch("Kustomization", {"spec": {"force": True}}, "metallb-crds")),
        ("flux", patch("Kustomization", {"spec": {"patches": []}}, "metallb-crds-upstream")),
        ("flux", patch("HelmRelease", {"spec": {"upgrade": {"remediation": {"strategy": "uninstall"}}}})),
        ("argocd", patch("Application", {"metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io"]}})),
        ("argocd", patch("Application", {"spec": {"syncPolicy": {"syncOptions": ["Replace=true"]}}})),
        ("argocd", patch("Namespace", {"metadata": {"annotations": {"argocd.argoproj.io/sync-options": None}}})),
        ("flux", patch("Kustomization", {"spec": {"dependsOn": [{"name": "cilium"}]}}, "metallb-config")),
        ("flux", patch("Kustomization", {"spec": {"targetNamespace": "other"}}, "metallb-config")),
        ("flux", patch("Kustomization", {"spec": {"deletionPolicy": "Delete"}}, "metallb-config")),
        ("argocd", patch("IPAddressPool", {"metadata": {"annotations": {"argocd.argoproj.io/sync-wave": "-5"}}})),
        ("helmfile", patch("CustomResourceDefinition", {"metadata": {"annotations": {KEEP: "delete"}}})),
    ],
)
def test_a_patch_that_removes_protection_is_a_hazard(cli, target, change):
    site(target=target, patches=[change])
    (hazard,) = cli("render", "--format", "json", status=1).diagnostics
    assert (hazard["severity"], hazard["code"]) == ("hazard", "protection-removed")

    site(target=target, patches=[change], allow={f"protection-removed/{hazard['subject']}": "meant"})
    cli("render", status=0)


def test_a_patch_may_add_a_dependency_beside_ours(cli):
    needs = [{"name": "metallb"}, {"name": "cilium"}]
    site(patches=[patch("Kustomization", {"spec": {"dependsOn": needs}}, "metallb-config")])

    cli("render", status=0)


def test_a_patch_on_a_faulty_entry_adds_no_message(cli):
    site(pools={"lan": "192.0.2.0/28"}, patches=[patch("IPAddressPool", {"spec": {"autoAssign": False}})])

    assert cli("check", "--format", "json", status=1).codes == ["schema-type"]
