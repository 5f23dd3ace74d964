"""Where Kustomize is missing, tests rely on a stand-in. So it has to build what Kustomize builds."""

import pytest
import yaml

from support import PROJECT, kustomize_stand_in, programs

pytestmark = pytest.mark.needs("kustomize")


def assert_same_build(folder):
    built = programs.by_name(kustomize_stand_in.build(folder))
    assert built == programs.by_name(programs.kustomize(folder)), folder


def test_it_builds_the_example_repository_as_kustomize_does():
    files = (PROJECT / "example-repo").rglob("kustomization.yaml")
    local_folders = [file.parent for file in files if "- https://" not in file.read_text()]

    assert len(local_folders) > 10
    for folder in local_folders:
        assert_same_build(folder)


def test_it_transforms_objects_as_kustomize_does(write):
    def pool(name, **spec):
        return {"apiVersion": "metallb.io/v1beta1", "kind": "IPAddressPool", "metadata": {"name": name}, "spec": spec}

    operations = [
        {"op": "add", "path": "/spec/addresses/-", "value": "192.0.2.64/28"},
        {"op": "replace", "path": "/spec/addresses/0", "value": "192.0.2.32/28"},
        {"op": "remove", "path": "/spec/autoAssign"},
    ]
    files = {
        "base/a.yaml": pool("a", addresses=["192.0.2.0/28"], autoAssign=False),
        "base/ab.yaml": pool("ab", addresses=["192.0.2.16/28"], autoAssign=False),
        "base/kustomization.yaml": {"resources": ["a.yaml", "ab.yaml"]},
        "component/patch.yaml": pool("ab", addresses=["198.51.100.0/28"], autoAssign=None),
        "component/kustomization.yaml": {
            "apiVersion": "kustomize.config.k8s.io/v1alpha1",
            "kind": "Component",
            "patches": [{"path": "patch.yaml"}],
        },
        "overlay/kustomization.yaml": {
            "resources": ["../base"],
            "components": ["../component"],
            "patches": [{"target": {"group": "metallb.io", "name": "a"}, "patch": yaml.dump(operations)}],
            "namespace": "lb",
            "namePrefix": "edge-",
            "nameSuffix": "-1",
            "labels": [{"pairs": {"tier": "gold"}}],
            "commonAnnotations": {"owner": "network"},
            "buildMetadata": ["originAnnotations"],
        },
    }
    for path, content in files.items():
        write(path, yaml.dump(content))

    assert_same_build("overlay")
