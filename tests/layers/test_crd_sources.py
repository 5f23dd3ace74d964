"""What a component's CRD folder may hold, and how each target reads a referenced one."""

from pathlib import Path

import pytest
import yaml

from support.hosts import publish
from support.programs import by_name, kustomize
from support.sites import crd, lock, read, site

POLICY = """
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: safe}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: safe}}
"""
REMOTE = {"git": "https://git.example.com/widgets", "tag": "v1", "path": "crds"}
CA_BUNDLE = "/spec/conversion/webhook/clientConfig/caBundle"


@pytest.fixture
def vendor(cli, tmp_path):
    def render(files):
        publish(tmp_path / "metallb", "v0.16.1", {"config/crd/pool.yaml": crd("Pool", group="metallb.io")})
        publish(tmp_path / "widgets", "v1", files)
        components = {"widgets": {"crds": {**REMOTE, "git": "../widgets"}}}
        site(crds="vendor", metallb={"gitRepo": "../metallb"}, pools=None, components=components)
        return cli("render", "--format=json").codes

    return render


def test_the_admission_policies_of_crds_are_vendored_with_them(vendor):
    assert vendor({"crds/widget.yaml": crd("Widget"), "crds/policy.yaml": POLICY}) == []

    assert list(lock()["sources"]["widgets"]["crds"]) == ["widgets.example.com"]
    assert {item["kind"] for item in kustomize("generated/widgets/crds")} == {
        "CustomResourceDefinition",
        "ValidatingAdmissionPolicy",
        "ValidatingAdmissionPolicyBinding",
    }


def with_metadata(**fields):
    definition = yaml.safe_load(crd("Widget"))
    definition["metadata"] |= fields
    return yaml.safe_dump(definition)


@pytest.mark.parametrize(
    "content",
    [
        POLICY,
        crd("Widget") + "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}}",
        with_metadata(labels={"app": '{{ template "widgets.name" . }}'}),
        with_metadata(annotations={"inject-from": "{{ .Release.Namespace }}/ca"}),
        crd("Widget", conversion={"webhook": {"clientConfig": {"service": {"name": "{{ .Values.service }}"}}}}),
    ],
    ids=["no-crd", "workload", "label", "annotation", "service"],
)
def test_templates_and_other_objects_are_refused(vendor, content):
    assert vendor({"crds/widget.yaml": content}) == ["source-invalid"]
    assert not Path("generated").exists()


def test_a_description_may_quote_a_template(vendor):
    spec = {"type": "object", "description": "Such as {{ .Release.Name }}"}

    assert vendor({"crds/widget.yaml": crd("Widget", spec=spec)}) == []


def application(name):
    return by_name(read("argocd.yaml"))["Application", name]["spec"]


@pytest.mark.parametrize(
    ("crds", "includes"),
    [
        ({}, ["{*/*.yaml,*/*.yml}", None]),
        ({"kustomize": False}, ["{*.yaml,*.yml}"]),
        ({"path": "config/crd"}, [None]),
        ({"path": "crds/all.yaml"}, ["all.yaml"]),
    ],
)
def test_argo_cd_reads_subfolders_without_turning_kustomize_off(cli, crds, includes):
    site(target="argocd", components={"widgets": {"crds": {**REMOTE, **crds}}})
    cli("render", status=0)

    spec = application("widgets-crds")
    assert [source.get("directory", {}).get("include") for source in spec["sources"]] == includes
    assert spec["sources"][0].get("directory", {}).get("recurse", False) == ("*" in str(includes))
    assert spec["ignoreDifferences"] == [
        {"group": "apiextensions.k8s.io", "kind": "CustomResourceDefinition", "jsonPointers": [CA_BUNDLE]}
    ]


def test_argo_cd_protects_a_folder_that_has_a_kustomization(cli):
    site(target="argocd", components={"widgets": {"crds": {**REMOTE, "kustomize": True}}})
    cli("render", status=0)

    (source,) = application("widgets")["sources"]
    annotations = yaml.safe_load(source["kustomize"]["patches"][0]["patch"])["metadata"]["annotations"]
    assert annotations["helm.sh/resource-policy"] == "keep"
    assert annotations["argocd.argoproj.io/sync-options"] == "Prune=false,Delete=false,ServerSideApply=true"


@pytest.mark.parametrize(("version", "ignored"), [("2.8", []), ("2.9", [[CA_BUNDLE]])])
def test_flux_leaves_an_injected_certificate_alone_where_it_can(cli, version, ignored):
    site(flux={"version": version}, components={"a": {"crds": REMOTE}, "b": {"crds": {"url": "https://b.example"}}})
    cli("render", status=0)

    for item in (read("a/crds/upstream.yaml")[1], by_name(read("flux.yaml"))["Kustomization", "b-crds"]):
        assert [rule["paths"] for rule in item["spec"].get("ignore", [])] == ignored
