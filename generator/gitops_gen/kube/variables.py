"""Flux's ${VAR}: what a value will be once Flux has substituted it, and how to protect other dollar signs from it.

In a site, `${NAME}` is a variable, `$${NAME}` is a literal `${NAME}`, and every other dollar is literal.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Code, Diagnostic, Span
from gitops_gen.kube.resource import UNKNOWN, Resource
from gitops_gen.secrets.keys import is_secret_key
from gitops_gen.yamlio.read import parse_bytes
from gitops_gen.yamlio.tree import KeyPath, dig, dotted, replaced, scalars

UNCHECKED = Code("variable-unchecked", "note", "A value holds Flux's `${VAR}`, so the checks could not see it.")
UNDEFINED = Code(
    "variable-undefined",
    "hazard",
    "Nothing sets a variable, or a site's `flux.variablesFile` lacks it. Flux puts nothing in its place or, "
    "from 2.9, fails.",
)
BREAKS_YAML = Code("variable-breaks-yaml", "error", "Flux substitutes into YAML text, and this value would break it.")

_BODY = r"\{(?P<name>#?[A-Za-z_]\w*)(?P<rest>(?:[:=/^,#%](?:[^{}]|\{[^{}]*\})*)?)\}"
_TOKEN = re.compile(rf"\$(?P<escaped>\$)?{_BODY}|\$", re.ASCII)
_DEFAULT = re.compile(r"(?::=|:-|=)([^$]*)")
# Flux serialises an object before it substitutes. This matches the strings that it has to quote.
_NEEDS_QUOTES = re.compile(r"^[\s!&*#{}\[\],|>%@`\"']|^[-?:]\s|:\s|\s#|[\s:]$|\n")

Variables = Mapping[str, str | None]  # None: declared, with a value that is secret or encrypted


def _variables(text: str) -> list[re.Match[str]]:
    if "${" not in text:
        return []
    return [match for match in _TOKEN.finditer(text) if match["name"] and not match["escaped"]]


def has_variables(text: str) -> bool:
    return bool(_variables(text))


def is_only_variables(text: str) -> bool:
    """Whether the text is only plain variables. A default, or text around a variable, could be a secret."""
    return bool(re.fullmatch(r"(\$\{[A-Za-z_]\w*\})+\n?", text))


def variables_in(tree: Any) -> Iterator[tuple[KeyPath, str]]:
    """Yield the path and the name of each variable in the tree."""
    for path, value in scalars(tree):
        if isinstance(value, str):
            for match in _variables(value):
                yield path, match["name"].lstrip("#")


def is_secret_path(path: KeyPath) -> bool:
    return path[0] in ("data", "stringData") or is_secret_key(str(path[-1]))


def resolve(resource: Resource, variables: Variables, complete: bool = False) -> tuple[Resource, list[Diagnostic]]:
    """Substitute the variables in an object as Flux would. A value whose result is not known becomes UNKNOWN.

    `complete` says that no variable exists beyond those given.
    """
    changes: dict[KeyPath, Any] = {}
    diagnostics: list[Diagnostic] = []
    for path, value in scalars(resource.data):
        if not (isinstance(value, str) and has_variables(value)):
            continue
        if not is_secret_path(path):
            changes[path], found = _resolve_string(resource, path, variables, complete)
            diagnostics += found
        elif path[-1] != "password" or is_only_variables(value):
            # A password that is more than variables is kept, so that the rule about clear-text passwords sees it.
            changes[path] = UNKNOWN
    return resource._replace(data=replaced(resource.data, changes)), diagnostics


def _resolve_string(
    resource: Resource, path: KeyPath, variables: Variables, complete: bool
) -> tuple[Any, list[Diagnostic]]:
    template = dig(resource.data, *path)
    span = resource.at(*path)
    values = {}
    diagnostics = []
    for match in _variables(template):
        value = _value(match, variables, complete)
        values[match[0]] = value
        if value is None:
            diagnostics.append(_unknown_variable(match["name"].lstrip("#"), span, variables, complete))
    if diagnostics:
        return UNKNOWN, diagnostics
    try:
        return _substituted(template, values), []
    except Refused:
        message = f"`{dotted(path[-2:])}` is no longer valid YAML once its variables are substituted"
        return UNKNOWN, [BREAKS_YAML.at(span, resource.name, message, "put quotes in the variable's value")]


def _unknown_variable(name: str, span: Span | None, variables: Variables, complete: bool) -> Diagnostic:
    if complete and name not in variables:
        message = f"the variables file does not set `{name}`"
        return UNDEFINED.at(span, name, message, "add it there, and where Flux reads it")
    hint = "" if name in variables else "name a file with its value in `flux.variablesFile`"
    return UNCHECKED.at(span, name, f"this is not checked, as it depends on `{name}`", hint)


def for_substitution(tree: Any) -> Any:
    """Double each literal dollar that Flux would otherwise read as the start of a variable or an escape."""
    return _replace_tokens(tree, _escaped)


def as_text(tree: Any) -> Any:
    """Turn `$${NAME}` back into `${NAME}`, for files that nothing substitutes."""
    return _replace_tokens(tree, _unescaped)


def _value(match: re.Match[str], variables: Variables, complete: bool) -> str | None:
    """What Flux puts in place of this variable. None if that is not known."""
    name = match["name"]
    value = variables.get(name)
    if not match["rest"]:
        return value
    default = _DEFAULT.fullmatch(match["rest"])
    is_certainly_unset = complete and name not in variables
    if default and (value is not None or is_certainly_unset):
        return value or default[1]
    return None


def _substituted(template: str, values: Mapping[str, str | None]) -> Any:
    """Substitute the values. Unless Flux quotes the string, the result is parsed as YAML, so its type may change."""

    def replacement(match: re.Match[str]) -> str:
        if match[0] in values:
            return values[match[0]] or ""
        return _unescaped(match)

    text = _TOKEN.sub(replacement, template)
    if _NEEDS_QUOTES.search(template):
        return text
    return dig(parse_bytes(f"value: {text}".encode(), ""), 0, "value")


def _escaped(match: re.Match[str]) -> str:
    is_lone_dollar = not match["name"]
    if is_lone_dollar and match.string.startswith(("$", "{"), match.end()):
        return "$$"
    return match[0]


def _unescaped(match: re.Match[str]) -> str:
    return match[0].removeprefix("$") if match["escaped"] else match[0]


def _replace_tokens(tree: Any, replace: Callable[[re.Match[str]], str]) -> Any:
    if isinstance(tree, dict):
        return {_replace_tokens(key, replace): _replace_tokens(value, replace) for key, value in tree.items()}
    if isinstance(tree, list):
        return [_replace_tokens(item, replace) for item in tree]
    if isinstance(tree, str) and "$" in tree:
        return _TOKEN.sub(replace, tree)
    return tree
