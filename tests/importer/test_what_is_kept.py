"""The site keeps what the repository has: its names, its Namespace, its sources, and whatever installs MetalLB."""

import json
from pathlib import Path

import pytest
import yaml

from support import programs
from support.importing import BARE_POOL, LAN, POOL, RELEASE, SMALLEST, application, kustomization, rendered

pytestmark = pytest.mark.usefixtures("build_tools", "repo")

NAMESPACE = "{apiVersion: v1, kind: Namespace, metadata: {name: net, labels: {team: net}}}"
OPERATOR = "{apiVersion: metallb.io/v1beta1, kind: MetalLB, metadata: {name: metallb}, spec: {bgpBackend: frr-k8s}}"
FLEET_RELEASE = """\
defaultNamespace: lb
helm:
  chart: metallb
  repo: https://metallb.github.io/metallb
  version: 0.15.3
  values: {speaker: {logLevel: warn, frr: {enabled: false}}}
  valuesFiles: [more.yaml]
"""


def kustomizations(folder):
    return {item["metadata"]["name"]: item["spec"] for item in programs.kustomize(folder)}


def test_layers_keep_their_names_so_no_dependency_dangles(cli, run_import, flux_cluster, write):
    flux_cluster()
    write("clusters/edge/app.yaml", yaml.dump(kustomization("app", "./apps/web", dependsOn=[{"name": "lb-pools"}])))
    write("apps/web/kustomization.yaml", "resources: []")
    run_import("apps/lb", "--out", "site.yaml", status=0)
    assert yaml.safe_load(Path("site.yaml").read_text()).items() >= SMALLEST.items()

    cli("render", "site.yaml", status=0)
    generated = kustomizations("generated")
    assert set(generated) == {"metallb-crds", "lb", "lb-pools"}
    assert generated["lb-pools"]["dependsOn"] == [{"name": "lb"}]


def test_a_dependency_on_a_name_that_cannot_stay_is_a_hazard(run_import, flux_cluster, write):
    flux_cluster()
    more = kustomization("more-pools", "./apps/lb/more", targetNamespace="net")
    app = kustomization("app", "./apps/web", dependsOn=[{"name": "more-pools"}])
    write("clusters/edge/more.yaml", yaml.dump_all([more, app]))
    write("apps/lb/more/pools.yaml", BARE_POOL.replace("lan", "wan").replace("0/28", "16/28"))
    write("apps/web/kustomization.yaml", "resources: []")
    result = run_import("apps/lb", status=1)
    assert list(result.site["pools"]) == ["lan", "wan"]
    assert [severity for severity, _ in result.about("depends on `more-pools`")] == ["hazard"]


def test_a_kustomization_that_applies_other_things_too_keeps_its_name_to_itself(run_import, flux_cluster, write):
    flux_cluster()
    write("apps/lb/pools/issuer.yaml", "{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: ca}}")
    assert run_import("clusters/edge", status=0).site["metallb"]["layerNames"] == {"release": "lb"}


@pytest.mark.parametrize(("file", "creates"), [("clusters/edge/net.yaml", False), ("apps/lb/release/net.yaml", True)])
def test_a_namespace_stays_with_whoever_creates_it(cli, run_import, flux_cluster, write, file, creates):
    flux_cluster()
    write(file, NAMESPACE)
    rendered(cli, run_import("apps/lb", status=0).text)
    objects = [item for path in Path("generated").rglob("*.yaml") for item in programs.objects(path.read_text())]
    assert [item["metadata"]["labels"]["team"] for item in objects if item["kind"] == "Namespace"] == ["net"] * creates


def test_the_checks_get_the_file_with_the_variables(run_import, flux_cluster):
    flux_cluster()
    run_import("apps/lb", "--out", "lb/site.yaml", status=0)
    assert yaml.safe_load(Path("lb/site.yaml").read_text())["flux"]["variablesFile"] == "../clusters/edge/settings.yaml"


@pytest.mark.parametrize(("stated", "version"), [("2.6.4", "2.6"), ("2.8.x", "2.8"), ("2.x", None)])
def test_the_site_is_for_the_flux_that_the_cluster_runs(run_import, flux_cluster, write, stated, version):
    flux_cluster()
    instance = {"apiVersion": "fluxcd.controlplane.io/v1", "kind": "FluxInstance", "metadata": {"name": "flux"}}
    write("clusters/edge/flux.yaml", yaml.dump(instance | {"spec": {"distribution": {"version": stated}}}))
    assert run_import("apps/lb", status=0).site["flux"].get("version") == version


def test_the_site_is_for_the_argo_cd_that_the_cluster_runs(run_import, write):
    write("apps/all.yaml", application("lb", "lb", "metallb-system") + "---\n" + application("argocd", "argocd"))
    write("argocd/kustomization.yaml", "resources: ['github.com/argoproj/argo-cd//manifests/ha?ref=v2.14.3']")
    write("lb/kustomization.yaml", "{resources: [pools.yaml], helmCharts: [{name: metallb, version: 0.15.3}]}")
    write("lb/pools.yaml", POOL)
    assert run_import("lb", status=0).site["argocd"] == {"version": "2.14", "application": "lb"}


def test_a_private_oci_repository_stays_what_it_is(run_import):
    spec = {"type": "oci", "url": "oci://registry.example.com/charts", "secretRef": {"name": "login"}}
    source = {"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": "HelmRepository", "metadata": {"name": "lb"}}
    release = RELEASE.replace("${METALLB}", "0.15.3").replace("${LEVEL}", "info")
    site = run_import(text=f"{release}---\n{json.dumps(source | {'spec': spec})}", status=0).site
    assert site["flux"] == {"ociRepository": False}
    assert (site["metallb"]["chartRepo"], site["metallb"]["chartSecretRef"]) == (spec["url"], spec["secretRef"])


def test_argo_cd_gets_the_url_of_origin_without_its_token(run_import):
    programs.git("remote", "add", "origin", "https://user:hunter2@git.example.com/infra.git")
    result = run_import("--target", "argocd", "--metallb", "0.15.3", text=POOL, status=0)
    assert result.site["repo"] == {"url": "https://git.example.com/infra.git"}
    assert "hunter2" not in result.err


def test_with_no_release_the_site_is_a_plain_base_unless_it_is_told_to_install(cli, run_import, write):
    result = run_import("--metallb", "0.15.3", text=POOL, status=0)
    metallb = {"version": "0.15.3", "backend": "native"}
    assert result.site == {"target": "kustomize", "metallb": {"install": False, **metallb}, "pools": LAN}
    cli("render", write("site.yaml", result.text), status=0)
    assert programs.kustomize("generated") == programs.objects(POOL)

    site = run_import("--metallb", "0.15.3", "--install", "--target", "flux", text=POOL, status=0).site
    assert site == {"target": "flux", **SMALLEST, "metallb": metallb, "pools": LAN}


def test_no_install_leaves_the_release_and_its_kustomization_alone(run_import, flux_cluster):
    flux_cluster()
    result = run_import("apps/lb", "--no-install", "--target", "flux", status=0)
    site = result.site
    assert "gitops-gen adopt" not in result.err  # it has nothing to take over
    assert site["flux"]["dependsOn"] == [{"name": "lb"}]
    expected = {"version": "0.15.3", "backend": "native", "namespace": "net", "layerNames": {"config": "lb-pools"}}
    assert site["metallb"] == {"install": False, **expected}


def test_the_operator_goes_on_installing_metallb(run_import, write):
    write("apps/all.yaml", application("pools", "pools") + "---\n" + application("operator", "operator"))
    write("pools/pools.yaml", BARE_POOL)
    write("operator/metallb.yaml", OPERATOR)
    site = run_import("pools", "--metallb", "0.15.3", status=0).site
    metallb = {"install": False, "version": "0.15.3", "backend": "frr-k8s", "namespace": "lb"}
    assert site == {"target": "kustomize", "metallb": metallb, "pools": LAN}
    assert "`metallb.version` is a guess" in run_import("pools", status=1).text


def test_the_operators_object_is_not_left_to_be_pruned(run_import, flux_cluster, write):
    flux_cluster()
    Path("apps/lb/release/release.yaml").write_text(NAMESPACE)
    write("apps/lb/pools/metallb.yaml", OPERATOR)
    result = run_import("apps/lb", "--target", "flux", "--metallb", "0.15.3", status=1)
    assert result.about("deployed along with MetalLB: `MetalLB`") == [("hazard", 1)]


@pytest.fixture
def bundles(write):
    write("fleet/metallb/fleet.yaml", FLEET_RELEASE)
    write("fleet/metallb/more.yaml", "speaker: {logLevel: debug}")
    write("fleet/pools/fleet.yaml", "defaultNamespace: lb")
    write("fleet/pools/overlays/edge/pools.yaml", BARE_POOL)
    write("fleet/pools/overlays/core/pools.yaml", BARE_POOL.replace("0/28", "16/28"))


@pytest.mark.usefixtures("bundles")
def test_rancher_fleet_goes_on_installing_metallb(run_import):
    metallb = {"install": False, "version": "0.15.3", "backend": "native", "namespace": "lb"}
    site = run_import("fleet/pools/overlays/edge", status=0).site
    assert site == {"target": "kustomize", "metallb": metallb, "pools": LAN}


@pytest.mark.usefixtures("bundles")
@pytest.mark.parametrize("content", ["[truck, van]", "trucks", "3"])
def test_a_fleet_yaml_elsewhere_that_is_not_a_map_is_ignored(run_import, write, content):
    write("inventory/fleet.yaml", content)
    assert run_import("fleet/pools/overlays/edge", status=0).site["metallb"]["version"] == "0.15.3"


def test_a_manifest_named_fleet_yaml_is_not_a_bundle(run_import, write):
    write("lb/pools.yaml", BARE_POOL)
    write("lb/fleet.yaml", BARE_POOL.replace("lan", "fleet").replace("0/28", "64/28"))
    result = run_import("lb", "--target", "kustomize", "--metallb", "0.15.3", "--backend", "native")
    assert sorted(result.site["pools"]) == ["fleet", "lan"]
    assert result.about("Fleet takes each YAML file") == []


@pytest.mark.usefixtures("bundles")
def test_a_move_away_from_rancher_fleet_takes_the_values_along(run_import):
    result = run_import("fleet/pools/overlays/edge", "--target", "flux", status=1)
    assert result.site["metallb"]["values"] == {"speaker": {"logLevel": "debug"}}
    assert result.about("the bundle itself is left out") == [("hazard", 3)]


@pytest.mark.usefixtures("bundles")
def test_what_a_bundle_gives_every_cluster_is_imported_too_and_the_site_says_so(run_import, write):
    write("fleet/pools/shared.yaml", BARE_POOL.replace("lan", "wan").replace("0/28", "64/28"))
    write("fleet/pools/pools.yaml", BARE_POOL.replace("lan", "replaced"))
    result = run_import("fleet/pools/overlays/edge", status=1)
    assert list(result.site["pools"]) == ["lan", "wan"]
    assert result.about("for every cluster of the bundle") == [("hazard", 3)]
