"""Version numbers, as charts, image tags and programs write them."""

import re
from typing import NamedTuple

_RELEASE = re.compile(r"v?([0-9]{1,9})\.([0-9]{1,9})\.([0-9]{1,9})")
_LEADING_NUMBERS = re.compile(r"v?([0-9]{1,9}(?:\.[0-9]{1,9})*)")
_NUMBERS_ANYWHERE = re.compile(r"(?P<numbers>[0-9]{1,9}(?:\.[0-9]{1,9})+)(?P<prerelease>-?)")


class Version(NamedTuple):
    """A release number. It compares with plain tuples, as in `version >= (0, 15)`."""

    major: int
    minor: int
    patch: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"

    @property
    def tag(self) -> str:
        return f"v{self}"


def parse_version(text: str) -> Version | None:
    """Parse a full version such as `0.14.9` or `v0.14.9`. Return None for anything else."""
    match = _RELEASE.fullmatch(text)
    return Version(*map(int, match.groups())) if match else None


def version_in_tag(tag: str) -> Version | None:
    """Parse the version in an image or chart tag, ignoring a rebuild suffix or a digest."""
    return parse_version(re.split("[-+_@]", tag)[0])


def leading_numbers(text: str) -> tuple[int, ...]:
    """Parse a version that may be partial: `v2.7` gives (2, 7), `4.x` gives (4,), and `latest` gives ()."""
    match = _LEADING_NUMBERS.match(text)
    return tuple(map(int, match[1].split("."))) if match else ()


def minor_version(text: str) -> tuple[int, ...]:
    """`v2.7.1` gives (2, 7)."""
    return leading_numbers(text)[:2]


def is_older(version: str, other: str) -> bool:
    """Whether `version` is older than `other`, ignoring a prefix such as `chart-`. False if either has no version."""
    one = _NUMBERS_ANYWHERE.search(version)
    two = _NUMBERS_ANYWHERE.search(other)
    return one is not None and two is not None and _sort_key(one) < _sort_key(two)


def _sort_key(match: re.Match[str]) -> tuple[tuple[int, ...], bool]:
    is_final = not match["prerelease"]
    return leading_numbers(match["numbers"]), is_final
