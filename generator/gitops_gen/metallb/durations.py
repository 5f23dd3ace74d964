"""Go's durations, in nanoseconds."""

import re

SECOND = 10**9

_UNITS = {
    "ns": 1,
    "us": 10**3,
    "\N{MICRO SIGN}s": 10**3,
    "\N{GREEK SMALL LETTER MU}s": 10**3,
    "ms": 10**6,
    "s": SECOND,
    "m": 60 * SECOND,
    "h": 3600 * SECOND,
}
# A number with its unit, such as `1.5h`. The groups are the whole part, the fraction and the unit.
_TERM = re.compile(rf"(?=\.?[0-9])([0-9]*+)(?:\.([0-9]*+))?({'|'.join(_UNITS)})")
_DURATION = re.compile(rf"[-+]?(?:0|(?:{_TERM.pattern})++)")
# Twenty digits already overflow 64 bits, and Go ignores more decimals than these.
_MAX_WHOLE_DIGITS = 20
_MAX_DECIMALS = 18


def parse_duration(text: str) -> int | None:
    """Parse a duration into nanoseconds. Return None if Go's time.ParseDuration would reject it."""
    if not _DURATION.fullmatch(text):
        return None
    total = 0
    for whole, fraction, unit in _TERM.findall(text):
        digits = whole.lstrip("0")[:_MAX_WHOLE_DIGITS]
        total += int(digits or "0") * _UNITS[unit]
        # In floating point, as in Go, so that the rounding is the same.
        decimals = fraction[:_MAX_DECIMALS]
        last_decimal_place = _UNITS[unit] / 10 ** len(decimals)
        total += int(int(decimals or "0") * last_decimal_place)
    if text.startswith("-"):
        total = -total
    return total if -(2**63) <= total < 2**63 else None


def divide_toward_zero(duration: int, unit: int) -> int:
    """Integer division as in Go. Python's `//` rounds down."""
    return duration // unit if duration >= 0 else -(-duration // unit)
