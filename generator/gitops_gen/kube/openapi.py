"""Translate the OpenAPI schema of a CustomResourceDefinition into JSON Schema.

Only keywords that are known and well formed are copied, so a `$ref` in a definition is never followed.
"""

import re
from functools import lru_cache
from typing import Any

from gitops_gen.kube.schema import Schema
from gitops_gen.yamlio.tree import dig

JsonSchema = dict[str, Any]

_TYPES = ("object", "array", "string", "integer", "number", "boolean")
_SIZE_LIMITS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_EXCLUSIVE_BOUNDS = {"minimum": "exclusiveMinimum", "maximum": "exclusiveMaximum"}
# A definition's patterns are in Go's syntax (RE2), and the validator's are in ECMAScript's.
_RE2_TO_ECMASCRIPT = {
    r"\A": "^",
    r"\z": "$",
    "(?P<": "(?<",
    "[:alnum:]": "0-9A-Za-z",
    "[:alpha:]": "A-Za-z",
    "[:digit:]": "0-9",
    "[:lower:]": "a-z",
    "[:upper:]": "A-Z",
    "[:xdigit:]": "0-9A-Fa-f",
}
_RE2_TOKEN = re.compile(r"\\.|\(\?P<|\[:\^?[a-z]+:\]")
_IGNORE_CASE_FLAG = re.compile(r"\^?\(\?i\)")


def to_json_schema(source: Any, structural: bool = True) -> JsonSchema:
    """Translate an OpenAPI schema.

    `structural` is false inside allOf, anyOf, oneOf and not, which constrain values but allow unknown fields.
    """
    if not isinstance(source, dict):
        return {}
    schema = _size_rules(source) | _type_rules(source) | _number_rules(source) | _pattern_rules(source)
    if isinstance(source.get("items"), dict):
        schema["items"] = to_json_schema(source["items"], structural)
        if source.get("x-kubernetes-list-type") == "set":
            schema["uniqueItems"] = True
    if source.get("type") == "object" or "properties" in source or "required" in source:
        schema |= _field_rules(source, structural)
    return schema | _branch_rules(source)


def _size_rules(source: JsonSchema) -> JsonSchema:
    schema = {}
    for keyword in _SIZE_LIMITS:
        limit = source.get(keyword)
        if type(limit) is int and limit >= 0:
            schema[keyword] = limit
    return schema


def _type_rules(source: JsonSchema) -> JsonSchema:
    schema: JsonSchema = {}
    if source.get("x-kubernetes-int-or-string"):
        schema["type"] = ["integer", "string"]
    elif source.get("type") in _TYPES:
        schema["type"] = [source["type"]]
    if isinstance(source.get("enum"), list) and source["enum"]:
        schema["enum"] = list(source["enum"])

    if source.get("nullable"):
        if "type" in schema:
            schema["type"].append("null")
        if "enum" in schema:
            schema["enum"].append(None)
    return schema


def _number_rules(source: JsonSchema) -> JsonSchema:
    schema = {}
    for bound, exclusive_bound in _EXCLUSIVE_BOUNDS.items():
        if _is_number(source.get(bound)):
            # In OpenAPI, `exclusiveMinimum` is a boolean beside `minimum`. In JSON Schema it holds the number.
            keyword = exclusive_bound if source.get(exclusive_bound) else bound
            schema[keyword] = source[bound]
    if _is_number(source.get("multipleOf")) and source["multipleOf"] > 0:
        schema["multipleOf"] = source["multipleOf"]
    return schema


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _pattern_rules(source: JsonSchema) -> JsonSchema:
    if not isinstance(source.get("pattern"), str):
        return {}
    pattern = _translate_pattern(source["pattern"])
    return {"pattern": pattern} if pattern else {}


def _field_rules(source: JsonSchema, structural: bool) -> JsonSchema:
    fields = {}
    if isinstance(source.get("properties"), dict):
        fields = {name: to_json_schema(field, structural) for name, field in source["properties"].items()}
    if source.get("x-kubernetes-embedded-resource"):
        fields |= {"apiVersion": {}, "kind": {}, "metadata": {}}
    return {
        "properties": fields,
        "required": _required_fields(source),
        "additionalProperties": _other_fields_rule(source, structural),
    }


def _required_fields(source: JsonSchema) -> list[str]:
    """The required fields, except those with a default, which the API server fills in before it validates."""
    if not isinstance(source.get("required"), list):
        return []
    names = dict.fromkeys(name for name in source["required"] if isinstance(name, str))
    return [name for name in names if dig(source, "properties", name, "default") is None]


def _other_fields_rule(source: JsonSchema, structural: bool) -> JsonSchema | bool:
    rule = source.get("additionalProperties")
    if isinstance(rule, dict):
        return to_json_schema(rule, structural)
    return not structural or rule is True or bool(source.get("x-kubernetes-preserve-unknown-fields"))


def _branch_rules(source: JsonSchema) -> JsonSchema:
    schema: JsonSchema = {}
    # The branches of an int-or-string field only repeat its two types.
    if "x-kubernetes-int-or-string" not in source:
        for keyword in ("allOf", "anyOf", "oneOf"):
            branches = source.get(keyword)
            if isinstance(branches, list) and branches:
                schema[keyword] = [to_json_schema(branch, structural=False) for branch in branches]
    if isinstance(source.get("not"), dict):
        schema["not"] = to_json_schema(source["not"], structural=False)
    return schema


@lru_cache(maxsize=1024)
def _translate_pattern(re2: str) -> str | None:
    """Translate a Go pattern to ECMAScript. Return None if the validator cannot compile it; it is then not checked."""
    pattern = _RE2_TOKEN.sub(lambda match: _RE2_TO_ECMASCRIPT.get(match[0], match[0]), re2)
    if _IGNORE_CASE_FLAG.match(pattern):
        pattern = f"(?i:{pattern.replace('(?i)', '', 1)})"
    has_untranslated_class = any(token.startswith("[:") for token in _RE2_TOKEN.findall(pattern))
    if has_untranslated_class:
        return None
    try:
        Schema({"pattern": pattern})
    except ValueError:
        return None
    return pattern
