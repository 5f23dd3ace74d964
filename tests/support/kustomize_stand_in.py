"""A stand-in for `kustomize build`, so that most tests also run on a machine with no Kustomize.

It gathers manifests and applies simple patches. It raises for anything else, such as a chart or a faulty file, and the
test is then skipped. As a program it writes that reason to $UNSUPPORTED_BUILD_FILE. CI always uses the real Kustomize,
and tests/project/test_stand_in.py compares the two.
"""

import os
import re
import sys
from pathlib import Path

import yaml

FIELDS = {
    *("apiVersion", "kind", "buildMetadata", "resources", "components"),
    *("patches", "namespace", "namePrefix", "nameSuffix", "labels", "commonAnnotations"),
}
# Kustomize never renames these.
FIXED_NAMES = {"APIService", "CustomResourceDefinition", "Namespace"}
ORIGIN = "config.kubernetes.io/origin"
_CLUSTER_SCOPED_SUFFIXES = ("APIService", "Class", "ClusterRole", "Binding", "Configuration", "AdmissionPolicy")


class Unsupported(Exception):
    pass


def build(folder):
    folder = Path(folder)
    objects = _build(folder, folder)
    if "originAnnotations" not in _kustomization(folder).get("buildMetadata", []):
        for item in objects:
            _remove_origin(item["metadata"])
    return objects


def _load(text):
    return [document for document in yaml.load_all(text, yaml.CSafeLoader) if document]


def _kustomization(folder):
    (kustomization,) = _load((folder / "kustomization.yaml").read_bytes())
    used = {field: value for field, value in kustomization.items() if value}
    if unknown := set(used) - FIELDS:
        raise Unsupported(", ".join(sorted(unknown)))
    return used


def _build(folder, top, inherited=None):
    """A component starts from the objects that it inherits."""
    kustomization = _kustomization(folder)
    if (kustomization.get("kind") == "Component") != (inherited is not None):
        raise Unsupported("a folder that is listed under the wrong field")
    objects = list(inherited or [])
    for entry in kustomization.get("resources", []):
        path = folder / entry
        objects += _build(path, top) if path.is_dir() else _read(path, top)
    for entry in kustomization.get("components", []):
        objects = _build(folder / entry, top, objects)
    for patch in kustomization.get("patches", []):
        _apply_patch(patch, folder, objects)
    for item in objects:
        _transform(item, kustomization)
    if len({_identity(item) for item in objects}) < len(objects):
        raise Unsupported("an object that is listed twice")
    return objects


def _read(file, top):
    objects = _load(file.read_bytes())
    for item in objects:
        annotations = item["metadata"].setdefault("annotations", {})
        annotations[ORIGIN] = f"path: {os.path.relpath(file, top)}\n"
    return objects


def _remove_origin(metadata):
    del metadata["annotations"][ORIGIN]
    if not metadata["annotations"]:
        del metadata["annotations"]


def _identity(item):
    return item["apiVersion"], item["kind"], item["metadata"].get("namespace", "default"), item["metadata"]["name"]


def _transform(item, kustomization):
    metadata = item["metadata"]
    if "namespace" in kustomization and item["kind"] == "Namespace":
        metadata["name"] = kustomization["namespace"]
    elif "namespace" in kustomization and item["kind"] != "CustomResourceDefinition":
        if item["kind"].endswith(_CLUSTER_SCOPED_SUFFIXES):
            raise Unsupported(f"a namespace for a {item['kind']}")
        metadata["namespace"] = kustomization["namespace"]
    if item["kind"] not in FIXED_NAMES:
        metadata["name"] = kustomization.get("namePrefix", "") + metadata["name"] + kustomization.get("nameSuffix", "")
    for labels in kustomization.get("labels", []):
        metadata.setdefault("labels", {}).update(labels["pairs"])
    metadata["annotations"].update(kustomization.get("commonAnnotations", {}))


def _apply_patch(patch, folder, objects):
    (body,) = _load(patch.get("patch") or (folder / patch["path"]).read_bytes())
    target = patch.get("target") or {"kind": body["kind"], "name": re.escape(body["metadata"]["name"])}
    targets = [item for item in objects if _is_target(item, target)]
    if not targets and "target" not in patch:
        raise Unsupported("a patch that matches nothing")
    for item in targets:
        if isinstance(body, list):
            _apply_operations(item, body)
        else:
            identity = {key: item[key] for key in ("apiVersion", "kind")}
            name = item["metadata"]["name"]
            _merge(item, body)
            item.update(identity)
            item["metadata"]["name"] = name


def _is_target(item, target):
    api_version, kind, namespace, name = _identity(item)
    group, _, version = api_version.rpartition("/")
    fields = {"group": group, "version": version, "kind": kind, "namespace": namespace, "name": name}
    if unknown := set(target) - set(fields):
        raise Unsupported(f"a patch with {', '.join(sorted(unknown))}")
    if "namespace" in target and kind.endswith(_CLUSTER_SCOPED_SUFFIXES):
        raise Unsupported(f"a patch for the namespace of a {kind}")
    return all(re.fullmatch(pattern, fields[field]) for field, pattern in target.items())


def _merge(item, patch):
    for key, value in patch.items():
        # Kustomize merges some lists of built-in kinds by a key, and replaces all others.
        if key.startswith("$") or key in ("containers", "env", "ports", "volumes"):
            raise Unsupported(f"a patch with {key}")
        if value is None:
            item.pop(key, None)
        elif isinstance(value, dict):
            _merge(item.setdefault(key, {}), value)
        else:
            item[key] = value


def _apply_operations(item, operations):
    for operation in operations:
        *parents, key = [part.replace("~1", "/").replace("~0", "~") for part in operation["path"].split("/")[1:]]
        parent = item
        for part in parents:
            parent = parent[int(part) if isinstance(parent, list) else part]
        if isinstance(parent, list) and (operation["op"], key) == ("add", "-"):
            parent.append(operation["value"])
        elif isinstance(parent, list) and operation["op"] == "replace":
            parent[int(key)] = operation["value"]
        elif isinstance(parent, dict) and operation["op"] in ("add", "replace"):
            parent[key] = operation["value"]
        elif isinstance(parent, dict) and operation["op"] == "remove":
            del parent[key]
        else:
            raise Unsupported(f"the operation {operation['op']} at {operation['path']}")


def _main(command, folder, *options):
    if command != "build":
        raise Unsupported("a chart")
    print(yaml.dump_all(build(folder), Dumper=_Dumper))


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data):
        """One patch may put the same list into several objects."""
        return True


if __name__ == "__main__":
    try:
        _main(*sys.argv[1:])
    except Exception as error:
        Path(os.environ["UNSUPPORTED_BUILD_FILE"]).write_text(str(error))
        sys.exit(2)
