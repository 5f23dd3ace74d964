"""Validate a custom resource as an API server with strict field validation would. CEL rules are not run."""

from functools import lru_cache
from typing import Any

from gitops_gen.diagnostics.model import Code, Diagnostic
from gitops_gen.diagnostics.wording import listing
from gitops_gen.kube.metadata import METADATA_SCHEMA, check_metadata
from gitops_gen.kube.openapi import JsonSchema, to_json_schema
from gitops_gen.kube.resource import UNKNOWN, Manifest, Resource, is_encrypted
from gitops_gen.kube.schema import Schema
from gitops_gen.yamlio.tree import KeyPath, Map, Seq, dig, place_of, replaced, scalars

NOT_SERVED = Code("api-version", "error", "The cluster would not serve this kind, or not under this `apiVersion`.")

# Every object may have these. The API server ignores `status` in a manifest, and Flux removes `sops`.
_STANDARD_FIELDS: JsonSchema = {"apiVersion": {}, "kind": {}, "metadata": METADATA_SCHEMA, "status": {}, "sops": {}}


def check_custom_resource(resource: Resource, definition: Manifest) -> list[Diagnostic]:
    _, diagnostics = admit_by_definition(resource, definition)
    return diagnostics


def admit_by_definition(resource: Resource, definition: Manifest) -> tuple[Resource, list[Diagnostic]]:
    """Like `admit`, with the schema that a CustomResourceDefinition gives for the resource's version."""
    schemas = _served_schemas(definition)
    if resource.api_version in schemas:
        return admit(resource, _compile(_ByIdentity(schemas[resource.api_version])))
    unchecked = with_unknown_spec(resource)
    if resource.data.get("apiVersion") is UNKNOWN:
        return unchecked, []
    return unchecked, [not_served(resource, list(schemas))]


def admit(resource: Resource, schema: Schema) -> tuple[Resource, list[Diagnostic]]:
    """Validate a resource. Return it as it would be stored, with UNKNOWN for each invalid or encrypted value."""
    data = resource.data
    if "sops" in data:
        data = _with_encrypted_values_unknown(data)
    diagnostics: list[Diagnostic] = []
    if not schema.accepts(data):
        data, diagnostics = schema.check(_without_nulls(data, schema.schema), resource.name, resource.span)
    admitted = resource._replace(data=data) if isinstance(data, dict) else resource
    return admitted, [*diagnostics, *check_metadata(admitted)]


def not_served(resource: Resource, served: list[str]) -> Diagnostic:
    if resource.api_version:
        message = f"{resource.kind} is not served as `{resource.api_version}`"
    else:
        message = f"this {resource.kind} has no `apiVersion`"
    hint = f"use {listing(served, 'or')}" if served else "its CustomResourceDefinition serves no version"
    return NOT_SERVED.at(resource.at("apiVersion"), resource.name, message, hint)


def object_schema(body: JsonSchema) -> Schema:
    """The schema of a whole object: `body`, which describes fields such as `spec`, plus the standard fields."""
    fields = body.get("properties", {}) | _STANDARD_FIELDS
    own_required = [name for name in body.get("required", ()) if name not in ("metadata", "status")]
    return Schema({**body, "properties": fields, "required": ["metadata", *own_required]})


def with_unknown_spec(resource: Resource) -> Resource:
    return resource._replace(data=replaced(resource.data, {("spec",): UNKNOWN}))


def _served_schemas(definition: Manifest) -> dict[str, Any]:
    """The OpenAPI schema for each `apiVersion` that the definition serves."""
    group = dig(definition, "spec", "group")
    versions = dig(definition, "spec", "versions")
    if not isinstance(versions, list):
        return {}
    schemas = {}
    for version in versions:
        if dig(version, "served"):
            schemas[f"{group}/{dig(version, 'name')}"] = dig(version, "schema", "openAPIV3Schema")
    return schemas


def _with_encrypted_values_unknown(data: Manifest) -> Any:
    encrypted: dict[KeyPath, Any] = {path: UNKNOWN for path, value in scalars(data) if is_encrypted(value)}
    return replaced(data, encrypted)


def _without_nulls(value: Any, schema: Any) -> Any:
    """Drop the null fields that the schema knows, as the API server does. It rejects an unknown field even if null."""
    if isinstance(value, list) and "items" in schema:
        items = Seq()
        for index, item in enumerate(value):
            items.add(_without_nulls(item, schema["items"]), place_of(value, index))
        return items
    if not isinstance(value, dict):
        return value
    fields = Map()
    for key, item in value.items():
        field_schema = schema.get("properties", {}).get(key, schema.get("additionalProperties"))
        if not isinstance(field_schema, dict):
            fields.put(key, item, place_of(value, key))
        elif item is not None or "null" in field_schema.get("type", ()):
            fields.put(key, _without_nulls(item, field_schema), place_of(value, key))
    return fields


class _ByIdentity:
    """A cache key that compares by identity, because a definition can be a megabyte in size."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByIdentity) and self.value is other.value


@lru_cache(maxsize=256)
def _compile(open_api: _ByIdentity) -> Schema:
    return object_schema(to_json_schema(open_api.value))
