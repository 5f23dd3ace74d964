"""Write YAML that every reader takes the same way.

libyaml's emitter cannot indent lists, which yamllint and prettier demand. PyYAML's own emitter can be made to, but it
is many times slower than this one.
"""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

# A string needs no quotes if it starts like a word, a path, an option or a number, and is not one of _RETYPED.
_PLAIN = re.compile(r"(?:[A-Za-z_/0-9$]|\.{1,2}/|--[a-z])(?:[\w./@=+,()${}-]|:(?=[\w/=-])| (?=[\w(]))*", re.ASCII)
# What some reader would take for a boolean, null, number or date.
_RETYPED = re.compile(
    r"y|n|yes|no|on|off|true|false|null|[0-9_]+(?:\.[0-9_]*)?(?:e[-+]?[0-9_]+)?|0_*[xob][-+0-9a-f_]*"
    r"|[0-9][0-9_]*(?::[0-9_]+)+(?:\.[0-9_]*)?|[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}(?:[t ].*)?",
    re.IGNORECASE,
)
# JSON leaves these bare; YAML forbids them, or reads them as line breaks.
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
# Whole lines of ASCII, none with a trailing space, that start with a visible character and end with one newline.
_LITERAL_BLOCK = re.compile(r"(?=[!-~])(?:(?:[ -~]*[!-~])?\n)*[ -~]*[!-~]\n")
_LONGEST_SIMPLE_KEY = 250


def dump(document: Any) -> str:
    """One document, with no `---`."""
    lines: list[str] = []
    if document and isinstance(document, dict):
        _write_map(document, "", "", lines)
    elif document and isinstance(document, list):
        _write_list(document, "", "", lines)
    else:
        lines.append(flow(document))
    return "\n".join(lines) + "\n"


def dump_all(documents: Iterable[Any], comment: str = "") -> str:
    header = f"# {comment}\n" if comment else ""
    return header + "".join(f"---\n{dump(document)}" for document in documents)


def flow(value: Any) -> str:
    """A value on one line."""
    if isinstance(value, str):
        return _quoted(value) if any(sign in value for sign in ",{}:") else text(value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flow(key)}: {flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(flow, value)) + "]"
    if isinstance(value, float) and "." not in repr(value):
        return repr(value).replace("e", ".0e")  # YAML 1.1 reads 1e+30 as a string
    return str(value) if type(value) is int else json.dumps(value)


@lru_cache(maxsize=1 << 14)
def text(value: str) -> str:
    """A string as a key or a value in block style."""
    return value if _PLAIN.fullmatch(value) and not _RETYPED.fullmatch(value) else _quoted(value)


def _quoted(value: str) -> str:
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False))


def _write_map(mapping: dict[str, Any], lead: str, indent: str, lines: list[str]) -> None:
    """Append a map's lines. `lead` starts the first one: it is the indentation, or ends in a list's dash."""
    inner = indent + "  "
    for key, value in mapping.items():
        key = text(key)
        head = f"{lead}{key}:" if len(key) <= _LONGEST_SIMPLE_KEY else f"{lead}? {key}\n{indent}:"
        lead = indent
        if value and isinstance(value, dict):
            lines.append(head)
            _write_map(value, inner, inner, lines)
        elif value and isinstance(value, list):
            lines.append(head)
            _write_list(value, inner, inner, lines)
        else:
            lines.append(f"{head} {_leaf(value, inner)}")


def _write_list(items: list[Any], lead: str, indent: str, lines: list[str]) -> None:
    inner = indent + "  "
    for value in items:
        head = f"{lead}- "
        lead = indent
        if value and isinstance(value, dict):
            _write_map(value, head, inner, lines)
        elif value and isinstance(value, list):
            _write_list(value, head, inner, lines)
        else:
            lines.append(head + _leaf(value, inner))


def _leaf(value: Any, indent: str) -> str:
    """A scalar, or an empty map or list. A string of whole lines becomes a literal block at `indent`."""
    if not isinstance(value, str):
        return flow(value)
    if value.endswith("\n") and _LITERAL_BLOCK.fullmatch(value):
        lines = [indent + line if line else "" for line in value.splitlines()]
        return "\n".join(["|", *lines])
    return text(value)
