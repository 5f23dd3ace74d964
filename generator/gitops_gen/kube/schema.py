"""Validate parsed YAML against a JSON Schema, and report each error at the line where it was written.

A schema may use three keywords of ours:
- `x-code`: the diagnostic code for a value that is out of range.
- `x-expected`: plain words for what a pattern or a type stands for.
- `x-absent`: fields that do not exist here, each with the advice to give.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jsonschema_rs

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import CODES, Code, Diagnostic, Span
from gitops_gen.diagnostics.wording import did_you_mean
from gitops_gen.kube import schema_messages as messages
from gitops_gen.kube.resource import UNKNOWN
from gitops_gen.yamlio.limits import LIMIT
from gitops_gen.yamlio.tree import KeyPath, dig, dotted, locate, replaced, scalars

UNKNOWN_FIELD = Code("schema-unknown-field", "error", "A field does not exist. Names are case-sensitive.")
WRONG_TYPE = Code("schema-type", "error", "A value has the wrong type, such as a number where a string belongs.")
REQUIRED = Code("schema-required", "error", "A required field is missing.")
WRONG_VALUE = Code("schema-value", "error", "A value has the right type, but is not one that the field takes.")

_MAX_VALUES_EXPLAINED = 200_000  # a site of 30,000 objects has about 150,000

# These keywords look at everything inside a value, so they cannot be decided if a part of it is UNKNOWN.
_WHOLE_VALUE_KEYWORDS = ("anyOf", "oneOf", "not", "enum", "uniqueItems")

# The path of an invalid value, and its diagnostic, or None if another diagnostic already covers the value.
_InvalidValue = tuple[KeyPath, Diagnostic | None]


class _Violation(NamedTuple):
    """One error of the validator, with what is needed to explain it."""

    keyword: str  # the schema keyword that failed
    details: dict[str, Any]
    rule: dict[str, Any]  # the part of the schema that has the keyword
    tree: Any
    path: KeyPath
    subject: str

    @property
    def value(self) -> Any:
        return dig(self.tree, *self.path)

    @property
    def span(self) -> Span | None:
        return locate(self.tree, *self.path)


class Schema:
    def __init__(self, schema: dict[str, Any]) -> None:
        self.schema = schema
        self._validator = jsonschema_rs.Draft7Validator(schema, validate_formats=False)

    def accepts(self, tree: Any) -> bool:
        try:
            return self._validator.is_valid(tree)
        except ValueError:  # the tree holds UNKNOWN, which is not JSON
            return False

    def check(self, tree: Any, subject: str, span: Span | None) -> tuple[Any, list[Diagnostic]]:
        """The tree with UNKNOWN in place of each invalid, missing or misspelt value, and the diagnostics.

        `span` is used for a diagnostic that has no position of its own.
        """
        checked, diagnostics = self.errors_by_path(tree, subject, span)
        return checked, list(diagnostics.values())

    def errors_by_path(self, tree: Any, subject: str, span: Span | None) -> tuple[Any, dict[KeyPath, Diagnostic]]:
        """Like `check`, but key the diagnostics by the path of the invalid value. Each value gets at most one."""
        if self.accepts(tree):
            return tree, {}
        if _count_values(tree) > _MAX_VALUES_EXPLAINED:
            self._reject_at_first_error(tree, subject, span)
        invalid_paths: dict[KeyPath, Any] = {}
        diagnostics = {}
        for violation in self._violations(tree, subject):
            explain = _EXPLAINERS.get(violation.keyword, _explain_wrong_value)
            for path, diagnostic in explain(violation):
                if diagnostic and path not in invalid_paths:
                    diagnostics[path] = diagnostic._replace(span=diagnostic.span or span)
                invalid_paths[path] = UNKNOWN
        return replaced(tree, invalid_paths), diagnostics

    def _reject_at_first_error(self, tree: Any, subject: str, span: Span | None) -> None:
        """Raise Refused with only the first error. A huge tree may have more errors than fit in memory."""
        try:
            self._validator.validate(tree)
        except jsonschema_rs.ValidationError as error:
            path = _path_in(tree, error.instance_path)
            message = f"`{dotted(path) or subject}` breaks the schema's `{error.kind.name}` rule"
            hint = f"fix it and rerun: among over {_MAX_VALUES_EXPLAINED:,} values, only the first error is reported"
            raise Refused(LIMIT.at(locate(tree, *path) or span, subject, message, hint)) from None
        except ValueError:  # the tree holds UNKNOWN, which is not JSON
            message = f"this holds over {_MAX_VALUES_EXPLAINED:,} values, and a variable or an invalid value among them"
            raise Refused(LIMIT.at(span, subject, message, "split it into several objects")) from None

    def _violations(self, tree: Any, subject: str) -> Iterator[_Violation]:
        """The validator's errors, except those that an UNKNOWN value causes."""
        unknown_paths = {path for path, value in scalars(tree) if value is UNKNOWN}
        parents_of_unknown = _parent_paths(unknown_paths)
        as_json = replaced(tree, dict.fromkeys(unknown_paths, None))

        # Unknown fields go first, so that a misspelt field is not also reported as missing.
        errors = list(self._validator.iter_errors(as_json))
        errors.sort(key=lambda error: error.kind.name != "additionalProperties")
        for error in errors:
            keyword = error.kind.name
            path = _path_in(tree, error.instance_path)
            if path in unknown_paths or (path in parents_of_unknown and keyword in _WHOLE_VALUE_KEYWORDS):
                continue
            rule_path = error.schema_path[:-1]  # without the keyword itself
            rule = dig(self.schema, *rule_path) or {}
            yield _Violation(keyword, error.kind.as_dict(), rule, as_json, path, subject)


def _count_values(tree: Any) -> int:
    if isinstance(tree, dict):
        return 1 + sum(map(_count_values, tree.values()))
    if isinstance(tree, list):
        return 1 + sum(map(_count_values, tree))
    return 1


def _parent_paths(paths: set[KeyPath]) -> set[KeyPath]:
    return {path[:length] for path in paths for length in range(len(path))}


def _path_in(tree: Any, steps: list[str | int]) -> KeyPath:
    """Convert the validator's path to a KeyPath. The validator may give a map key such as "100" as a number."""
    path: KeyPath = ()
    for step in steps:
        in_map = isinstance(dig(tree, *path), dict)
        path = (*path, str(step) if in_map else step)
    return path


def _code_for(rule: dict[str, Any]) -> Code:
    return CODES[rule["x-code"]] if "x-code" in rule else WRONG_VALUE


def _explain_unknown_fields(violation: _Violation) -> Iterator[_InvalidValue]:
    known_fields = tuple(violation.rule.get("properties", {}))
    for field in violation.details["unexpected"]:
        advice = messages.unknown_field_advice(field, known_fields)
        if hint := violation.rule.get("x-absent", {}).get(field):
            advice = advice._replace(intended=None, hint=hint)

        path = (*violation.path, field)
        span = locate(violation.tree, *path, key=True)
        yield path, UNKNOWN_FIELD.at(span, violation.subject, f"unknown field `{advice.display_name}`", advice.hint)
        if advice.intended and advice.intended not in violation.value:
            yield (*violation.path, advice.intended), None


def _explain_missing_field(violation: _Violation) -> Iterator[_InvalidValue]:
    field = violation.details["property"]
    hint = messages.missing_field_hint(field, violation.rule)
    yield (*violation.path, field), REQUIRED.at(violation.span, violation.subject, f"`{field}` is missing", hint)


def _explain_invalid_key(violation: _Violation) -> Iterator[_InvalidValue]:
    key = violation.details["error"].instance
    rule = violation.rule.get("propertyNames", violation.rule)
    path = (*violation.path, key)
    span = locate(violation.tree, *path, key=True)
    hint = f"use {rule.get('x-expected', 'another name')}"
    yield path, _code_for(rule).at(span, violation.subject, f"`{key}` is not a valid name here", hint)


def _explain_wrong_type(violation: _Violation) -> Iterator[_InvalidValue]:
    # Null is named only if nothing else is allowed.
    types = [name for name in violation.details["types"] if name != "null"] or ["null"]
    message = messages.wrong_type_message(violation.path, violation.value, types)
    hint = messages.wrong_type_hint(violation.path, violation.value, violation.span, types, violation.rule)
    yield violation.path, WRONG_TYPE.at(violation.span, violation.subject, message, hint)


def _explain_wrong_value(violation: _Violation) -> Iterator[_InvalidValue]:
    expected = messages.expected_value(violation.keyword, violation.rule)
    message = f"{messages.field_name(violation.path)} must be {expected}"
    hint = f"use {expected}"
    if violation.keyword == "enum" and isinstance(violation.value, str):
        options = [option for option in violation.rule["enum"] if isinstance(option, str)]
        hint = did_you_mean(violation.value, options, hint)
    yield violation.path, _code_for(violation.rule).at(violation.span, violation.subject, message, hint)


_EXPLAINERS = {
    "additionalProperties": _explain_unknown_fields,
    "required": _explain_missing_field,
    "propertyNames": _explain_invalid_key,
    "type": _explain_wrong_type,
}
