"""A stand-in for `kustomize build`, so that the audit's logic can be tested on a machine with no Kustomize.

It only gathers plain manifests. For anything else, such as a patch, a chart or a faulty file, it writes the reason to
$UNSUPPORTED_BUILD_FILE and fails, and the test is skipped. CI always uses the real programs.
"""

import os
import sys
from pathlib import Path

import yaml

FIELDS = {"apiVersion", "kind", "resources", "buildMetadata", "namespace", "nameSuffix", "labels"}
# Kustomize never renames these.
FIXED_NAMES = {"APIService", "CustomResourceDefinition", "Namespace"}


class Unsupported(Exception):
    pass


def build(folder, top):
    kustomization = yaml.load((folder / "kustomization.yaml").read_bytes(), yaml.CSafeLoader)
    if unknown := set(kustomization) - FIELDS:
        raise Unsupported(", ".join(sorted(unknown)))
    objects = []
    for entry in kustomization["resources"]:
        path = folder / entry
        objects += build(path, top) if path.is_dir() else read(path, top)
    for item in objects:
        transform(item, kustomization)
    if len({identity(item) for item in objects}) < len(objects):
        raise Unsupported("an object that is listed twice")
    return objects


def transform(item, kustomization):
    metadata = item["metadata"]
    if "namespace" in kustomization and item["kind"] == "Namespace":
        metadata["name"] = kustomization["namespace"]
    elif "namespace" in kustomization and item["kind"] != "CustomResourceDefinition":
        if item["kind"].endswith(("APIService", "Class", "ClusterRole", "Binding", "Configuration")):
            raise Unsupported(f"a namespace for a {item['kind']}")
        metadata["namespace"] = kustomization["namespace"]
    if item["kind"] not in FIXED_NAMES:
        metadata["name"] += kustomization.get("nameSuffix", "")
    for labels in kustomization.get("labels", []):
        metadata.setdefault("labels", {}).update(labels["pairs"])


def read(file, top):
    objects = [item for item in yaml.load_all(file.read_bytes(), yaml.CSafeLoader) if item]
    for item in objects:
        annotations = item["metadata"].setdefault("annotations", {})
        annotations["config.kubernetes.io/origin"] = f"path: {os.path.relpath(file, top)}\n"
    return objects


def identity(item):
    return item["apiVersion"], item["kind"], item["metadata"].get("namespace", "default"), item["metadata"]["name"]


def main(command, folder, *options):
    if command != "build":
        raise Unsupported("a chart")
    print(yaml.dump_all(build(Path(folder), Path(folder)), Dumper=yaml.CSafeDumper))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Exception as error:
        Path(os.environ["UNSUPPORTED_BUILD_FILE"]).write_text(str(error))
        sys.exit(2)
