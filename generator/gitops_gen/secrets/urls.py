"""Credentials in URLs."""

import re
from collections.abc import Iterator

from gitops_gen.secrets.keys import is_placeholder, looks_generated

# A password may hold a slash or an at sign. Digits and then a slash are a port.
_WITH_PASSWORD = re.compile(
    r"""
    (?<=://) [^/\s:@\[]*+ : (?![0-9]++[/,"'])
    (?P<password>
        (?: (?!//|://) [^\s@] | (?<!:)// )*+    # it ends where another URL starts, so no text is scanned twice
        (?: @ [^\s@/"',]*+ (?=@) )*+
    ) (?=@)
    """,
    re.VERBOSE,
)
_WITH_USER = re.compile(r"(?:(?<=http://)|(?<=https://)|(?<=oci://))[^/\s@]*+(?=@)", re.IGNORECASE)
_SECRET_QUERY = re.compile(r"[?&][\w-]*(?:token|key|sig|pass|secret)", re.IGNORECASE)
_ANY_USER = re.compile(r"(?<=://)(?!git@)[^/\s]+(?=@)")
_ANY_QUERY_VALUE = re.compile(r"(?<=[?&])(?!ref=)[\w.-]{1,64}=([^&\s\"'`]+)")


def has_credentials(url: str) -> bool:
    """Whether a repository's URL has credentials. A user name alone counts, as it is usually a token, except in SSH."""
    return any(pattern.search(url) for pattern in (_WITH_PASSWORD, _WITH_USER, _SECRET_QUERY))


def strip_credentials(url: str) -> str:
    """The URL of a repository in a form that may be committed."""
    if url.startswith("ssh://"):
        url = re.sub(r"(?<=://)([^/:@]*):(?![0-9]+/).*@", r"\1@", url)
    elif has_credentials(url.partition("?")[0]):
        url = re.sub(r"(?<=://).*@", "", url)
    return url.partition("?")[0]


def credential_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where a URL in the text plainly has a password or a token before its host."""
    for match in _WITH_PASSWORD.finditer(text):
        if not is_placeholder(match["password"]):
            yield match.span()
    for match in _WITH_USER.finditer(text):
        if ":" not in match[0] and looks_generated(match[0]):
            yield match.span()


def possible_credential_spans(text: str) -> Iterator[tuple[int, int]]:
    """The user information and the query values of every URL in the text."""
    for pattern in (_ANY_USER, _WITH_PASSWORD):
        for match in pattern.finditer(text):
            yield match.span()
    for match in _ANY_QUERY_VALUE.finditer(text):
        yield match.span(1)
