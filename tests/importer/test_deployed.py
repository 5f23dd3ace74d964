"""A folder is imported as the repository deploys it: after Kustomize, Helm, and whatever its parents set."""

import json

import pytest

from support import programs
from support.importing import BARE_POOL, FROM_SETTINGS, LAN, OPTIONS, POOL, application

pytestmark = pytest.mark.usefixtures("build_tools", "repo")


def narrowed(addresses):
    patch = [{"op": "replace", "path": "/spec/addresses", "value": addresses}]
    return [{"target": {"kind": "IPAddressPool"}, "patch": json.dumps(patch)}]


@pytest.mark.parametrize("folder", ["apps/lb", "apps/lb/pools", "clusters/edge", "."])
def test_a_folder_gets_what_its_parents_set(run_import, flux_cluster, folder):
    flux_cluster(patches=narrowed(["192.0.2.0/29"]))
    site = run_import(folder, status=0).site
    assert site["target"] == "flux"
    assert site["flux"]["substituteFrom"] == FROM_SETTINGS["substituteFrom"]
    assert site["pools"] == {"lan": {"addresses": ["192.0.2.0/29"], "advertise": "l2"}}
    expected = {
        "version": "0.15.3",
        "backend": "native",
        "namespace": "net",
        "chartRepo": "https://charts.example.com/mirror",
        "values": {"speaker": {"logLevel": "warn"}, "controller": {"logLevel": "${LEVEL}"}},
    }
    assert {key: site["metallb"][key] for key in expected} == expected
    assert list(site["metallb"]["values"]) == ["speaker", "controller"]


@pytest.mark.parametrize(
    ("post_build", "address"),
    [(FROM_SETTINGS, "${LAN}"), ({"substitute": {"LAN": "192.0.2.64/28"}, **FROM_SETTINGS}, "192.0.2.64/28")],
)
def test_only_a_variable_from_a_config_map_stays_one(run_import, flux_cluster, write, post_build, address):
    flux_cluster(postBuild=post_build)
    write("apps/lb/pools/pools.yaml", BARE_POOL.replace("192.0.2.0/28", '"${LAN}"'))
    assert run_import("apps/lb", status=0).site["pools"]["lan"]["addresses"] == [address]


def test_clusters_that_differ_are_not_merged(run_import, flux_cluster):
    flux_cluster("edge")
    flux_cluster("core")
    assert run_import("apps/lb", status=0).about("deploy these files alike") == [("note", 0)]

    flux_cluster("core", patches=narrowed(["198.51.100.0/29"]))
    assert "`clusters/core` and `clusters/edge`, and a site is one cluster" in run_import("apps/lb", status=2).err
    assert run_import("clusters/core", status=0).site["pools"]["lan"]["addresses"] == ["198.51.100.0/29"]


MONITOR = "{apiVersion: monitoring.coreos.com/v1, kind: PodMonitor, metadata: {name: lb}}"
OLD_POOL = BARE_POOL.replace("lan", "old").replace("0/28", "16/28")


@pytest.mark.parametrize(
    ("files", "place"),
    [
        ({"old.yaml": OLD_POOL, "kustomization.yaml": "resources: [pools.yaml]"}, "old.yaml:1"),
        ({"monitor.yaml": MONITOR}, "monitor.yaml:1"),
        ({"frr.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: bgpextras}}"}, "frr.yaml:1"),
        ({"kustomization.yaml": "resources:\n- pools.yaml\n- https://example.com/more.yaml"}, "kustomization.yaml:3"),
        ({"kustomization.yaml": "resources:\n- pools.yaml\n- gone.yaml"}, "kustomization.yaml:3"),
        ({"more.yaml.j2": "apiVersion: metallb.io/v1beta1\nname: {{ name }}"}, "more.yaml.j2:1"),
    ],
)
def test_whatever_does_not_reach_the_site_is_a_hazard_and_a_todo(run_import, flux_cluster, write, files, place):
    flux_cluster()
    for name, text in files.items():
        write(f"apps/lb/pools/{name}", text)
    result = run_import("apps/lb", status=1)
    assert (result.site["pools"], result.blocking) == (LAN, ["import-left-out"])
    assert f"#   apps/lb/pools/{place}:" in result.text


def test_an_overlay_is_built_though_no_engine_applies_it(run_import, write):
    write("base/kustomization.yaml", "resources: [pools.yaml]")
    write("base/pools.yaml", BARE_POOL)
    overlay = {"namespace": "net", "resources": ["../base"], "patches": narrowed(["192.0.2.0/29"])}
    write("edge/kustomization.yaml", json.dumps(overlay))
    for folder in ("edge", "edge/kustomization.yaml", "base"):
        site = run_import(folder, *OPTIONS, status=0).site
        assert (site["metallb"]["namespace"], site["pools"]["lan"]["addresses"]) == ("net", ["192.0.2.0/29"])


def test_a_patch_on_upstreams_manifest_is_not_lost_in_silence(run_import, write):
    patch = {"target": {"kind": "DaemonSet"}, "patch": '[{"op": "add", "path": "/spec/minReadySeconds", "value": 5}]'}
    resources = ["pools.yaml", "github.com/metallb/metallb/config/native?ref=v0.15.3"]
    write("lb/kustomization.yaml", json.dumps({"resources": resources, "patches": [patch]}))
    write("lb/pools.yaml", POOL)
    result = run_import("lb", "--target", "flux", status=1)
    assert (result.site["pools"], result.about("`patches` is left out")) == (LAN, [("hazard", 1)])


@pytest.mark.needs("helm")
def test_a_wrapping_chart_is_rendered_as_its_application_does(run_import, write):
    dependency = {"name": "metallb", "version": "0.15.3", "repository": "https://metallb.github.io/metallb"}
    write("lb/Chart.yaml", json.dumps({"apiVersion": "v2", "name": "lb", "version": "1", "dependencies": [dependency]}))
    write("lb/values.yaml", "{range: 192.0.2.0/28, metallb: {loadBalancerClass: a}}")
    write("lb/edge.yaml", "{range: 192.0.2.0/29, metallb: {speaker: {logLevel: warn}}}")
    template = BARE_POOL.replace("192.0.2.0/28", "{{ .Values.range }}")
    write("lb/templates/pools.yaml", template.replace("lan", '"{{ include "metallb.fullname" . }}-lan"'))
    write("apps/lb.yaml", application("edge", "lb", helm={"valueFiles": ["edge.yaml"]}))

    site = run_import("lb", status=0).site
    assert site["pools"] == {"edge-lb-lan": {"addresses": ["192.0.2.0/29"], "advertise": "l2"}}
    assert site["metallb"]["values"] == {"loadBalancerClass": "a", "speaker": {"logLevel": "warn"}}
    assert (site["metallb"]["releaseName"], site["metallb"]["namespace"]) == ("edge", "lb")
    assert site["argocd"]["application"] == "edge"


@pytest.fixture
def only_git(tmp_path, monkeypatch, build_tools):
    """It comes after `build_tools`, which may add a stand-in to the PATH."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(programs.find("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))


@pytest.mark.usefixtures("only_git")
def test_loose_files_and_dumps_need_no_kustomize(run_import, write):
    write("lb/pools.yaml", POOL)
    assert run_import("lb", *OPTIONS, status=0).site["pools"] == LAN
    assert run_import(*OPTIONS, text=POOL, status=0).site["pools"] == LAN


@pytest.mark.usefixtures("only_git")
def test_without_kustomize_a_folder_is_read_as_written_and_the_site_says_so(run_import, flux_cluster):
    flux_cluster(patches=narrowed(["192.0.2.0/29"]))
    result = run_import("apps/lb/pools", *OPTIONS, status=1)
    assert result.site["pools"] == LAN
    assert "neither `kustomize` nor `kubectl` is installed" in result.text
    assert run_import("apps/lb/pools/pools.yaml", *OPTIONS, status=0).site["pools"] == LAN
