"""The wording of schema errors, for someone who writes YAML. A `rule` is the part of a schema that failed."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from gitops_gen.diagnostics.model import Span
from gitops_gen.diagnostics.wording import closest, listing
from gitops_gen.secrets.keys import is_secret_key
from gitops_gen.yamlio.tree import KeyPath, dig, dotted
from gitops_gen.yamlio.write import flow

_TYPE_WORDS = {
    "object": "a map",
    "array": "a list",
    "string": "a string",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "null": "empty",
}
# What each schema keyword expects. `{}` stands for the keyword's value.
_KEYWORD_WORDS = {
    "pattern": "a string that matches {}",
    "minLength": "a string whose length is at least {}",
    "maxLength": "a string whose length is at most {}",
    "minItems": "a list whose length is at least {}",
    "maxItems": "a list whose length is at most {}",
    "uniqueItems": "a list without repeats",
    "exclusiveMinimum": "above {}",
    "exclusiveMaximum": "below {}",
}


class UnknownFieldAdvice(NamedTuple):
    display_name: str
    intended: str | None  # the field that was probably meant
    hint: str


def field_name(path: KeyPath) -> str:
    """The last key of a path. An entry of a list is named with the list's key, as in `addresses[0]`."""
    if not path:
        return "this"
    is_list_entry = isinstance(path[-1], int)
    last_steps = path[-2:] if is_list_entry else path[-1:]
    return f"`{dotted(last_steps)}`"


@lru_cache(maxsize=1024)
def unknown_field_advice(field: str, known_fields: tuple[str, ...]) -> UnknownFieldAdvice:
    # In `{password:hunter2}` the value has become part of the key, and must not be shown.
    name, *attached_value = re.split(r"[:= ]", field, maxsplit=1)
    if attached_value and (name in known_fields or is_secret_key(name)):
        return UnknownFieldAdvice(f"{name}...", closest(name, known_fields), f"put a colon and a space after `{name}`")
    if intended := closest(field, known_fields):
        return UnknownFieldAdvice(field, intended, f"did you mean `{intended}`?")
    if known_fields:
        return UnknownFieldAdvice(field, None, f"the fields here are {listing(known_fields, most=24)}")
    return UnknownFieldAdvice(field, None, "remove it")


def missing_field_hint(field: str, rule: dict[str, Any]) -> str:
    description = dig(rule, "properties", field, "description")
    if not description:
        return f"add `{field}`"
    first_sentence = description.partition(". ")[0].rstrip(".")
    return f"add `{field}`: {first_sentence[:1].lower()}{first_sentence[1:]}"


def wrong_type_message(path: KeyPath, value: Any, types: list[str]) -> str:
    expected = " or ".join(_TYPE_WORDS[name] for name in types)
    return f"{field_name(path)} must be {expected}, but YAML reads this as {_describe_type(value)}"


def wrong_type_hint(path: KeyPath, value: Any, span: Span | None, types: list[str], rule: dict[str, Any]) -> str:
    if hint := _common_mistake_hint(value, types):
        return hint
    if span and "${" in span.text and "string" in types:
        return """Flux puts the variable's value in unquoted, so give that value quotes of its own: '"12"'"""
    if expected := rule.get("x-expected"):
        return f"write {expected}"
    if isinstance(value, dict | list):
        return "put a dash before each entry" if "array" in types else f"write {_TYPE_WORDS[types[0]]}"
    is_secret = any(isinstance(step, str) and is_secret_key(step) for step in path)
    return _scalar_hint(value, span, types, rule, is_secret)


def expected_value(keyword: str, rule: dict[str, Any]) -> str:
    """Words that complete "must be ..."."""
    if keyword in ("minimum", "maximum"):
        return _expected_range(keyword, rule)
    if "x-expected" in rule:
        return str(rule["x-expected"])
    if keyword == "enum":
        options = [flow(option) for option in rule.get("enum", []) if option is not None]
        return listing(options, "or")
    limit = rule.get(keyword)
    if keyword in _KEYWORD_WORDS:
        return _KEYWORD_WORDS[keyword].format(limit)
    if isinstance(limit, int):
        return f"a value that meets the schema's `{keyword}` of {limit}"
    return f"a value that meets the schema's `{keyword}`"


def _expected_range(keyword: str, rule: dict[str, Any]) -> str:
    if "minimum" in rule and "maximum" in rule:
        return f"a number from {rule['minimum']} to {rule['maximum']}"
    bound = "at least" if keyword == "minimum" else "at most"
    return f"{bound} {rule.get(keyword)}"


def _describe_type(value: Any) -> str:
    match value:
        case dict():
            return _TYPE_WORDS["object"]
        case list():
            return _TYPE_WORDS["array"]
        case str():
            return _TYPE_WORDS["string"]
        case bool():  # before int, of which it is a subclass
            return _TYPE_WORDS["boolean"]
        case int():
            return _TYPE_WORDS["integer"]
        case float():
            return "a number with a fraction"
    return _TYPE_WORDS["null"]


def _common_mistake_hint(value: Any, types: list[str]) -> str | None:
    if value is None:
        hint = "give it a value, or remove it"
        if "object" in types:
            hint += "; `{}` is a map with no settings"
        return hint
    if isinstance(value, list) and "object" in types:
        return "write each entry as `NAME: ...`, with no dash"
    if isinstance(value, str):
        is_quoted_number = value.isdigit() and "integer" in types
        is_quoted_boolean = value in ("true", "false") and "boolean" in types
        if is_quoted_number or is_quoted_boolean:
            return "remove the quotes"
    return None


def _scalar_hint(value: Any, span: Span | None, types: list[str], rule: dict[str, Any], is_secret: bool) -> str:
    """Show how the value should be written, unless that would print a secret."""
    if "string" in types:
        if is_secret or not span or "$" in span.text:
            return "quote it"
        return f'quote it: "{span.text}"'
    if "array" in types and not is_secret:
        return f"write it as a list: [{flow(value)}]"
    hint = f"write {_TYPE_WORDS[types[0]]}"
    if fields := rule.get("properties"):
        hint += f", with {listing(fields, 'or')}"
    return hint
