"""What an unquoted scalar means to Kubernetes, which reads YAML with go-yaml v2."""

import math
import re

Scalar = str | int | float | bool | None

_WORDS: dict[str, Scalar] = {
    **dict.fromkeys(["y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE"], True),
    **dict.fromkeys(["n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE"], False),
    **dict.fromkeys(["", "~", "null", "Null", "NULL"], None),
    **dict.fromkeys([".nan", ".NaN", ".NAN"], math.nan),
    **{f"{sign}.{word}": float(f"{sign}inf") for sign in ("", "+", "-") for word in ("inf", "Inf", "INF")},
}
_NUMBER = re.compile(
    r"[-+]?(?:(?P<prefixed>0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+)|(?P<octal>0[0-7]*)|(?P<decimal>[1-9][0-9]*)"
    r"|(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?)"
)
_NUMBER_STARTS = "0123456789+-."
_LONGEST_NUMBER = 400  # characters
_STRAY_UNDERSCORE = re.compile(r"(?<![0-9])_|_(?![0-9])")
_SIGN_AFTER_PREFIX = re.compile(r"0b[-+][01]{1,63}")
_BASES = {"prefixed": 0, "octal": 8, "decimal": 10}


def resolve(text: str) -> Scalar:
    """The value of an unquoted scalar. Unlike PyYAML, this knows no base 60 (`65000:1`), no dates and no `=`."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in _NUMBER_STARTS or len(text) > _LONGEST_NUMBER:
        return text
    # go-yaml drops every underscore from a number, unless the number starts with a dot.
    if text[0] == "." and _STRAY_UNDERSCORE.search(text):
        return text
    number = _number(text.replace("_", ""))
    return text if number is None else number


def _number(digits: str) -> int | float | None:
    match = _NUMBER.fullmatch(digits)
    if not match:
        return int(digits.removeprefix("0b"), 2) if _SIGN_AFTER_PREFIX.fullmatch(digits) else None
    integer_form = match.lastgroup
    if integer_form:
        integer = int(digits, _BASES[integer_form])
        if -(2**63) <= integer < 2**64:
            return integer
        if integer_form == "prefixed":
            return None
    number = float(digits)
    if math.isinf(number):
        return None
    # Kubernetes passes YAML through JSON, where 1.0 and 1 are the same.
    if number.is_integer() and abs(number) < 2**63:
        return int(number)
    return number
