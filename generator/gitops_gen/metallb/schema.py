"""Which fields each MetalLB release has. Results are shared between callers, so none may change them."""

from copy import deepcopy
from functools import cache
from typing import Any

from gitops_gen.assets import load_schema
from gitops_gen.diagnostics.model import Code
from gitops_gen.metallb.releases import API_VERSIONS, LATEST, OLDEST
from gitops_gen.versions import Version, parse_version

# The schema names these in `x-code`.
ASN_RANGE = Code("asn-range", "error", "An AS number does not fit in 32 bits, or `localASN` is 0.")
PORT_RANGE = Code("peer-port-range", "error", "`peerPort` is above 16384, or is 0 (allowed before 0.15.0).")
DYNAMIC_ASN = Code("dynamic-asn-enum", "error", "`dynamicASN` is neither `internal` nor `external`.")
BFD_RANGE = Code("bfd-range", "error", "A BFD interval, `detectMultiplier` or `minimumTtl` is out of range.")
AGGREGATION_RANGE = Code("aggregation-range", "error", "An aggregation length is out of range for its address family.")
LOCALPREF_RANGE = Code("localpref-range", "error", "`localPref` is negative, or does not fit in 32 bits.")

_HISTORY_KEYWORDS = (
    "x-since",  # the release that added the field
    "x-removed",  # the release that removed it
    "x-before",  # by release: the keywords that were different before it
    "x-required-before",  # the release that made the field optional
)


@cache
def spec_schema(kind: str, version: Version | None = None) -> dict[str, Any]:
    """A self-contained draft-07 schema of the kind's `spec`. With no version or a newer one, the latest known."""
    return as_of(load_schema("metallb")["definitions"][kind], version or LATEST)


def old_peer_schema(version: Version) -> dict[str, Any]:
    """The `spec` of BGPPeer v1beta1, which gets no new fields."""
    schema = deepcopy(spec_schema("BGPPeer", OLDEST))
    fields = schema["properties"]
    del fields["passwordSecret"]
    del fields["vrf"]
    del fields["peerPort"]["default"]

    expression = fields["nodeSelectors"]["items"]["properties"]["matchExpressions"]["items"]
    expression["required"].append("values")
    expression["properties"]["values"]["minItems"] = 1

    current = spec_schema("BGPPeer", version)
    advice = dict(current.get("x-absent", {}))
    for name in current["properties"]:
        if name not in fields:
            advice[name] = f"`{name}` needs `apiVersion: {API_VERSIONS['BGPPeer']}`"
    schema["x-absent"] = advice
    return schema


def spec_defaults(kind: str) -> dict[str, Any]:
    """The values that the API server gives to fields that are left out."""
    return {name: field["default"] for name, field in spec_schema(kind)["properties"].items() if "default" in field}


def fields_between(old: Version, new: Version) -> tuple[list[str], list[str]]:
    """The `Kind.field` names that going from `old` to `new` adds, and those that it removes."""
    before = _field_names(old)
    after = _field_names(new)
    return sorted(after - before), sorted(before - after)


def as_of(schema: dict[str, Any], version: Version) -> dict[str, Any]:
    """Resolve a schema's history keywords, such as `x-since`, into the schema of one release."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        schema = load_schema("metallb")["definitions"][name]
    result = {key: value for key, value in schema.items() if key not in _HISTORY_KEYWORDS}
    for release, older_keywords in schema.get("x-before", {}).items():
        if _is_before(version, release):
            result.update(older_keywords)
    if "items" in schema:
        result["items"] = as_of(schema["items"], version)
    if "properties" in schema:
        _set_fields(result, schema["properties"], version)
    return result


def _set_fields(result: dict[str, Any], fields: dict[str, Any], version: Version) -> None:
    """Give `result` the fields that the release has, and advice about those that it lacks."""
    result["properties"] = {}
    for name, field in fields.items():
        if advice := _why_absent(name, field, version):
            result["x-absent"] = {**result.get("x-absent", {}), name: advice}
            continue
        result["properties"][name] = as_of(field, version)
        if _is_before(version, field.get("x-required-before")):
            result["required"] = [*result.get("required", []), name]


def _field_names(version: Version) -> set[str]:
    return {f"{kind}.{name}" for kind in API_VERSIONS for name in spec_schema(kind, version)["properties"]}


def _why_absent(name: str, field: dict[str, Any], version: Version) -> str | None:
    if _is_before(version, field.get("x-since")):
        return f"`{name}` was added in MetalLB {field['x-since']}, and this is {version}: upgrade, or remove it"
    if "x-removed" in field and not _is_before(version, field["x-removed"]):
        return f"`{name}` was removed in MetalLB {field['x-removed']}, and this is {version}"
    return None


def _is_before(version: Version, release: str | None) -> bool:
    limit = parse_version(release) if release else None
    return limit is not None and version < limit
