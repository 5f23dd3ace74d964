"""example-repo is the golden tree. `gitops-gen render example-repo` refreshes it."""

import shutil

from support import PROJECT
from support.programs import kustomize
from support.sites import tree

EXAMPLES = PROJECT / "example-repo"


def test_the_examples_render_from_nothing_to_the_committed_bytes(cli):
    shutil.copytree(EXAMPLES, "copy", ignore=shutil.ignore_patterns("generated"))

    notes = cli("render", "copy", "--offline", "--format", "json", status=0).diagnostics

    # The ServiceMonitor of sites/monitoring cannot be checked against CRDs that are only referenced.
    assert [note["code"] for note in notes] == ["crd-assumed"]
    assert tree("copy") == tree(EXAMPLES)


def test_every_folder_of_manifests_builds():
    folders = [path.parent for path in EXAMPLES.rglob("kustomization.yaml")]

    assert len([item for folder in folders for item in kustomize(folder)]) > len(folders) > 20
