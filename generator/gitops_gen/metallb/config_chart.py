"""The standalone metallb-config chart. Its values have the shape of a site's sections."""

import json
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from gitops_gen.assets import plain_file
from gitops_gen.kube.metadata import STRING_MAP
from gitops_gen.kube.resource import Manifest
from gitops_gen.metallb.from_site import METADATA_KEYS, SECTIONS
from gitops_gen.metallb.releases import GROUP, LATEST, is_known
from gitops_gen.metallb.schema import spec_schema
from gitops_gen.versions import Version
from gitops_gen.yamlio.tree import dig

FOLDER = "charts/metallb-config"
_PLAIN_FILES = ("Chart.yaml", "README.md", "templates/objects.yaml", "templates/gate.yaml")
# kubectl's record of an earlier version of the object, with any password that it had then.
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def chart_files(
    objects: Iterable[Manifest] = (), namespace: str = "", version: Version = LATEST
) -> dict[str, bytes | Sequence[Manifest]]:
    values: dict[str, Any] = {"namespace": namespace, "checkCRDs": True}
    sections = {kind: _section(values, path) for kind, path in SECTIONS.items()}
    for manifest in objects:
        if manifest["apiVersion"].startswith(f"{GROUP}/") and manifest["kind"] in sections:
            sections[manifest["kind"]][manifest["metadata"]["name"]] = _entry(manifest)
    plain = {name: plain_file(f"chart/{name}") for name in _PLAIN_FILES}
    return {**plain, "values.yaml": [values], "values.schema.json": _values_schema(version)}


def _entry(manifest: Manifest) -> dict[str, Any]:
    entry = dict(manifest.get("spec") or {})
    for field in METADATA_KEYS:
        pairs = dig(manifest, "metadata", field) or {}
        kept = {key: value for key, value in pairs.items() if key != _LAST_APPLIED}
        if kept:
            entry[field] = kept
    return entry


def _section(tree: dict[str, Any], path: tuple[str, ...]) -> dict[str, Any]:
    for step in path:
        tree = tree.setdefault(step, {})
    return tree


@cache
def _values_schema(version: Version) -> bytes:
    closed = {"type": "object", "additionalProperties": False}
    properties: dict[str, Any] = {
        "global": {"type": "object"},
        "namespace": {"type": "string", "description": "MetalLB's namespace. Default: the release's."},
        "checkCRDs": {"type": "boolean", "description": "Fail early on a cluster whose CRDs are not Established."},
    }
    for kind, (*parents, key) in SECTIONS.items():
        entry = _standard_schema(spec_schema(kind, version), is_known(version))
        entry["properties"] |= dict.fromkeys(METADATA_KEYS, STRING_MAP)
        section = properties
        for parent in parents:
            section = section.setdefault(parent, {**closed, "properties": {}})["properties"]
        section[key] = {"type": "object", "description": f"{kind} objects, by name.", "additionalProperties": entry}
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", **closed, "properties": properties}
    return json.dumps(schema, indent=2).encode() + b"\n"


def _standard_schema(schema: dict[str, Any], closed: bool) -> dict[str, Any]:
    """Remove descriptions and `x-` keywords. Unless `closed`, also allow the fields that a newer release may add."""
    result = {key: value for key, value in schema.items() if not key.startswith("x-") and key != "description"}
    if not closed and result.get("additionalProperties") is False:
        del result["additionalProperties"]
    if "properties" in result:
        result["properties"] = {name: _standard_schema(field, closed) for name, field in result["properties"].items()}
    for key in ("items", "additionalProperties"):
        if isinstance(result.get(key), dict):
            result[key] = _standard_schema(result[key], closed)
    return result
