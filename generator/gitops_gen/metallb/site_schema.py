"""One schema for editors, which joins the site's own keys with MetalLB's fields.

The compiler checks the two separately, because MetalLB's fields depend on the release.
"""

from copy import deepcopy
from typing import Any

from gitops_gen.assets import load_schema
from gitops_gen.metallb.schema import spec_schema

_KIND_BY_DEFINITION = {
    "pool": "IPAddressPool",
    "peer": "BGPPeer",
    "bgpAdvertisement": "BGPAdvertisement",
    "l2Advertisement": "L2Advertisement",
    "bfdProfile": "BFDProfile",
}
_VARIABLE = r"\$\{"


def editor_schema() -> dict[str, Any]:
    """The site schema for an editor, which sees one file without the files that it extends.

    So nothing is required that another file could supply, and any entry may be null, which deletes an inherited one.
    """
    schema = deepcopy(load_schema("site"))
    del schema["required"]
    del schema["properties"]["metallb"]["required"]

    for name, kind in _KIND_BY_DEFINITION.items():
        entry = schema["definitions"][name]
        fields = {field: _relaxed(rule) for field, rule in spec_schema(kind)["properties"].items()}
        entry.update(type=["object", "null"], additionalProperties=False, properties=fields | entry["properties"])

    schema["definitions"]["component"]["type"] = ["object", "null"]
    schema["properties"]["communities"]["additionalProperties"]["type"].append("null")
    schema["properties"]["peerDefaults"].update(schema["definitions"]["peer"])
    return schema


def _relaxed(rule: dict[str, Any]) -> dict[str, Any]:
    """The rule, also allowing null, and Flux's ${VAR} in place of a number or a boolean."""
    if rule["type"] in ("integer", "boolean"):
        return {**rule, "type": [rule["type"], "string", "null"], "pattern": _VARIABLE}
    relaxed = {**rule, "type": [rule["type"], "null"]}
    if "enum" in rule:
        relaxed["enum"] = [*rule["enum"], None]
    return relaxed
