"""The chart's release, as Flux, Argo CD, Helmfile, k3s, Kustomize and Helm describe it."""

import json
from pathlib import Path

import pytest

from support.importing import LAN, POOL, SMALLEST, rendered
from support.programs import objects

FRR_OFF = {"speaker": {"frr": {"enabled": False}}}


def helm_release(version="0.15.3", api="helm.toolkit.fluxcd.io/v2", name="metallb", home="metallb-system", **spec):
    chart = {"spec": {"chart": "metallb", "version": version, "sourceRef": {"kind": "HelmRepository", "name": "lb"}}}
    metadata = {"name": name, "namespace": home}
    return json.dumps(
        {"apiVersion": api, "kind": "HelmRelease", "metadata": metadata, "spec": {"chart": chart, **spec}}
    )


@pytest.mark.parametrize(
    ("version", "values", "backend"),
    [
        ("0.13.9", {}, "native"),
        ("0.13.12", {}, "frr"),
        ("0.13.12", FRR_OFF | {"frrk8s": {"enabled": True}}, "native"),
        ("0.15.3", FRR_OFF, "native"),
        ("0.15.3", FRR_OFF | {"frrk8s": {"enabled": True}}, "frr-k8s"),
        ("0.15.3", FRR_OFF | {"frrk8s": {"external": True, "namespace": "frr"}}, "frr-k8s"),
        ("0.14.x", {}, "frr"),
        ("0.16.1", FRR_OFF, "frr-k8s"),
        ("0.16.1", {"frrk8s": {"enabled": False}}, "native"),
    ],
)
def test_the_backend_is_the_one_that_runs_even_across_an_upgrade(run_import, version, values, backend):
    result = run_import("--metallb", "0.16.1", text=helm_release(version, values=values), status=0)
    assert result.site["metallb"]["backend"] == backend


@pytest.mark.parametrize(
    ("text", "option"),
    [
        (helm_release(">=0.14"), "--metallb"),
        (helm_release("${VERSION}"), "--metallb"),
        (helm_release("6.4.3"), "--metallb"),
        (helm_release("0.16.1", values={"speaker": {"frr": {"enabled": True}}}), "--backend"),
        (helm_release(valuesFrom=[{"kind": "Secret", "name": "values"}]), "--backend"),
    ],
)
def test_a_setting_in_doubt_stops_the_import_at_its_line(run_import, text, option):
    result = run_import(text=text, status=2)
    assert [(item.code, item.line) for item in result.messages] == [("import-needs-option", 1)]
    assert result.err.endswith(f"`{option}`\n")


def test_values_that_the_site_sets_itself_are_taken_out(run_import):
    speaker = {"frr": {"enabled": True}, "ignoreExcludeLB": True, "image": {"tag": "v0.15.3"}, "logLevel": "warn"}
    result = run_import(text=helm_release(values={"crds": {"enabled": True}, "speaker": speaker}), status=0)
    assert result.site["metallb"] == {
        "version": "0.15.3",
        "backend": "frr",
        "announceFromControlPlane": True,
        "values": {"speaker": {"logLevel": "warn"}},
    }
    assert len(result.about("is taken out of the values")) == 3


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"name": "lb"}, "lb"),
        ({"targetNamespace": "net"}, "net-metallb"),
        ({"targetNamespace": "net", "releaseName": "x"}, "x"),
        ({"targetNamespace": "n" * 50}, "n" * 40 + "-2d4ed73c8e44"),
        ({"api": "helm.fluxcd.io/v1", "chart": {"name": "metallb", "version": "0.15.3"}}, "metallb-system-metallb"),
    ],
)
def test_the_release_keeps_the_name_that_flux_gave_it(run_import, settings, name):
    assert run_import(text=helm_release(**settings)).site["metallb"]["releaseName"] == name


def test_a_release_stays_where_helm_stores_it(cli, run_import):
    result = run_import(text=helm_release(home="flux-system", targetNamespace="metallb-system") + f"\n---\n{POOL}")
    assert result.about("this HelmRelease is left out") == [("hazard", 1)]
    rendered(cli, result.text)
    spec = objects(Path("generated/metallb/release/release.yaml").read_text())[-1]["spec"]
    identity = [spec[key] for key in ("releaseName", "targetNamespace", "storageNamespace")]
    assert identity == ["metallb-system-metallb", "metallb-system", "flux-system"]


def test_a_values_file_is_read_against_the_release_that_runs(run_import, write):
    pod = {"spec": {"containers": [{"image": "quay.io/metallb/speaker:v0.15.3"}]}}
    write("in/speaker.json", json.dumps({"kind": "DaemonSet", "spec": {"template": pod}}))
    write("in/values.yaml", "USER-SUPPLIED VALUES:\nspeaker: {frr: {enabled: false}}")
    write("in/metallb.yaml", "controller: {logLevel: warn}")
    write("in/ingress.yaml", "controller: {replicaCount: 2}")
    assert run_import("in", "--target", "flux", status=0).site["metallb"] == {
        "version": "0.15.3",
        "backend": "native",
        "values": {"controller": {"logLevel": "warn"}},
    }


@pytest.mark.parametrize(("inline", "hazards"), [({}, []), ({"logLevel": "warn"}, [("hazard", 1)])])
def test_a_target_path_overrides_inline_values_and_says_so(run_import, inline, hazards):
    reference = {"kind": "ConfigMap", "name": "v", "valuesKey": "level", "targetPath": "speaker.logLevel"}
    release = helm_release(valuesFrom=[reference], values={"speaker": {"priorityClassName": "high", **inline}})
    source = "{apiVersion: v1, kind: ConfigMap, metadata: {name: v, namespace: metallb-system}, data: {level: debug}}"

    result = run_import(text=f"{release}\n---\n{source}")
    assert result.site["metallb"]["values"] == {"speaker": {"priorityClassName": "high", "logLevel": "debug"}}
    assert result.about("is also set by a `targetPath`") == hazards


def test_two_releases_are_refused(run_import):
    result = run_import(text=f"{helm_release()}\n---\n{helm_release('0.14.9')}", status=1)
    assert (result.text, result.about("twice")) == ("", [("error", 3)])


FLUX = {
    "lb/ks.yaml": """\
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: metallb, namespace: ops}
spec:
  path: ./lb/app
  targetNamespace: net
  interval: 5m
  sourceRef: {kind: GitRepository, name: infra}
  dependsOn: [{name: cni}]
  decryption: {provider: sops, secretRef: {name: age}}
  postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}
""",
    "lb/app/kustomization.yaml": """\
resources: [release.yaml, ../../pools]
configMapGenerator: [{name: base, files: [values.yaml=helm-values.yaml]}]
generatorOptions: {disableNameSuffixHash: true}
""",
    "lb/app/helm-values.yaml": "speaker: {logLevel: warn, frr: {enabled: false}}\ncontroller: {logLevel: warn}",
    "lb/app/release.yaml": """\
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: chart}
spec: {url: "oci://quay.io/metallb/chart/metallb", ref: {tag: 0.15.3}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: port}
data: {port: "7000"}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: metallb}
spec:
  chartRef: {kind: OCIRepository, name: chart}
  valuesFrom:
    - {kind: ConfigMap, name: base}
    - {kind: ConfigMap, name: port, valuesKey: port, targetPath: prometheus.metricsPort}
  values: {controller: {logLevel: debug}}
""",
    "pools/kustomization.yaml": "namespace: net\nresources: [pool.yaml]",
    "pools/pool.yaml": POOL,
}
ARGO = {
    "lb/app.yaml": """\
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: edge-lb, namespace: ops}
spec:
  project: infra
  destination: {name: edge, namespace: metallb-system}
  sources:
    - repoURL: quay.io/metallb/chart
      chart: metallb
      targetRevision: v0.15.3
      helm:
        valueFiles: [$git/values/lb.yaml]
        values: "loadBalancerClass: ignored"
        valuesObject: {controller: {logLevel: debug}}
        parameters:
          - {name: speaker.frr.enabled, value: "false"}
          - {name: 'speaker.labels.a\\.b/c', value: "1", forceString: true}
          - {name: "speaker.tolerations[0].operator", value: Exists}
    - {repoURL: "https://git.example.com/infra.git", targetRevision: main, ref: git}
""",
    "values/lb.yaml": "controller: {logLevel: warn, priorityClassName: high}",
    "lb/pool.yaml": POOL,
}
HELMFILE = {
    "lb/helmfile.yaml": """\
helmDefaults: {kubeContext: edge}
repositories: [{name: mirror, url: registry.example.com/charts, oci: true}]
---
releases:
  - {name: old, chart: mirror/metallb, installed: false}
  - name: lb
    namespace: metallb-system
    chart: mirror/metallb
    version: 0.14.9
    values: [../values.yaml, {speaker: {logLevel: debug}}]
    set: [{name: speaker.frr.enabled, value: false}]
  - name: pools
    chart: bedag/raw
    values:
      - templates:
"""
    + "".join(f"          - {json.dumps(part)}\n" for part in POOL.split("---\n")),
    "values.yaml": "speaker: {logLevel: warn, priorityClassName: high}",
}
K3S = {
    "lb/chart.yaml": """\
apiVersion: helm.cattle.io/v1
kind: HelmChart
metadata: {name: lb, namespace: kube-system}
spec:
  chart: metallb
  repo: https://metallb.github.io/metallb
  version: 0.14.9
  targetNamespace: metallb-system
  valuesContent: |-
    speaker: {logLevel: warn}
  set: {speaker.frr.enabled: "false"}
""",
    "lb/pool.yaml": POOL,
}
MANIFEST = {
    "lb/kustomization.yaml": "resources: [pool.yaml, 'github.com/metallb/metallb/config/frr?ref=v0.14.9']",
    "lb/pool.yaml": POOL,
}
INFLATED = {
    "lb/kustomization.yaml": """\
resources: [pool.yaml]
helmCharts: [{name: metallb, version: 0.14.9, releaseName: lb, valuesInline: {loadBalancerClass: a}}]
""",
    "lb/pool.yaml": POOL,
}
WRAPPER = {
    "lb/Chart.yaml": "apiVersion: v2\nname: lb\nversion: 1.0.0\ndependencies: [{name: metallb, version: 0.14.9}]",
    "lb/values.yaml": "metallb: {loadBalancerClass: a}",
    "lb/templates/pool.yaml": POOL,
}
QUAY = {"version": "0.15.3", "backend": "native", "chartRepo": "oci://quay.io/metallb/chart"}
OLDER = {"version": "0.14.9", "backend": "frr"}
CASES = {
    "flux": (
        FLUX,
        {
            "flux": {
                "namespace": "ops",
                "sourceRef": {"kind": "GitRepository", "name": "infra"},
                "interval": "5m",
                "decryption": {"provider": "sops", "secretRef": {"name": "age"}},
                "dependsOn": [{"name": "cni"}],
                "substituteFrom": [{"kind": "ConfigMap", "name": "vars"}],
            },
            "metallb": QUAY
            | {
                "namespace": "net",
                "values": {
                    "speaker": {"logLevel": "warn"},
                    "controller": {"logLevel": "debug"},
                    "prometheus": {"metricsPort": 7000},
                },
            },
        },
    ),
    "argocd": (
        ARGO,
        {
            "target": "argocd",
            "repo": {"url": "https://git.example.com/infra.git", "revision": "main"},
            "argocd": {
                "project": "infra",
                "namespace": "ops",
                "destination": {"name": "edge"},
                "application": "edge-lb",
            },
            "metallb": QUAY
            | {
                "releaseName": "edge-lb",
                "values": {
                    "controller": {"logLevel": "debug", "priorityClassName": "high"},
                    "speaker": {"labels": {"a.b/c": "1"}, "tolerations": [{"operator": "Exists"}]},
                },
            },
        },
    ),
    "helmfile": (
        HELMFILE,
        {
            "target": "helmfile",
            "helmfile": {"kubeContext": "edge"},
            "metallb": OLDER
            | {
                "backend": "native",
                "releaseName": "lb",
                "chartRepo": "oci://registry.example.com/charts",
                "values": {"speaker": {"logLevel": "debug", "priorityClassName": "high"}},
            },
        },
    ),
    "k3s": (
        K3S,
        {"metallb": OLDER | {"backend": "native", "releaseName": "lb", "values": {"speaker": {"logLevel": "warn"}}}},
    ),
    "manifest": (MANIFEST, {"metallb": OLDER}),
    "inflated": (INFLATED, {"metallb": OLDER | {"releaseName": "lb", "values": {"loadBalancerClass": "a"}}}),
    "wrapper": (WRAPPER, {"metallb": OLDER | {"values": {"loadBalancerClass": "a"}}}),
}


@pytest.mark.usefixtures("build_tools")
@pytest.mark.parametrize("name", CASES)
def test_a_folder_gives_the_whole_site(run_import, write, name):
    files, expected = CASES[name]
    for path, text in files.items():
        write(path, text)
    result = run_import("lb", *(["--target", "flux"] if "target" not in expected and name != "flux" else []))
    assert result.site == {"target": "flux", **SMALLEST, **expected, "pools": LAN}
    assert result.blocking == ["import-left-out"] * (name == "k3s")


@pytest.mark.needs("helm")
def test_a_wrapping_chart_takes_its_release_name_from_its_application(run_import, write):
    for path, text in WRAPPER.items():
        write(path, text)
    spec = {"source": {"repoURL": "https://git.example.com/a.git", "path": "lb"}}
    application = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": "metallb-prod"}}
    site = run_import("lb", text=json.dumps(application | {"spec": spec}), status=0).site
    assert (site["metallb"]["releaseName"], site["argocd"]) == ("metallb-prod", {"application": "metallb-prod"})
