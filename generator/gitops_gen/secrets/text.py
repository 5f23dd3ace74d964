"""Find secrets inside a string: a connection string, a command line, a configuration file, a private key."""

import re
from collections.abc import Iterable, Iterator

from gitops_gen.secrets.keys import is_placeholder, is_secret, is_secret_key, looks_generated
from gitops_gen.secrets.urls import credential_spans, possible_credential_spans

TextRange = tuple[int, int]

HIDDEN = "\0"

# Values that are secret under any key. The last group that matched is the secret.
_KNOWN_FORMATS = re.compile(
    r"""
      -----BEGIN[ A-Z0-9]{0,20}PRIVATE[ ]KEY[ A-Z]{0,6}-----(?:\s|\\n)*+ ((?:(?!-----END)[\s\S]){8,}+)
    # The same header in Base64, for PKCS #8, RSA, EC and OpenSSH.
    | (LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJVkFUR|FQyBQUklWQVRF|PUEVOU1NIIFBSSVZBVEU)[\w+/=]*)
    | \b( (?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hvs\.|sk_live_|AGE-SECRET-KEY-)[\w-]{16,} )
    | (?<![\w-])( eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,} )                           # a JSON Web Token
    | (?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/ ([\w/-]{16,})
    """,
    re.VERBOSE,
)
# Here the syntax says that a secret follows, unless it is a placeholder.
_PASSWORD_SYNTAXES = re.compile(
    r"""
      \bneighbor[ \t]+\S+[ \t]+password[ \t]+(\S+)                       # FRR
    | ^[ \t]*(?:(?:enable[ ])?password|requirepass|masterauth|auth_pass)[ \t]+([^\s:=]\S*)[ \t]*$
    | (?<![^\s"'=])[\w.-]{1,64}:([^\s@]{1,256})@(?:tcp|unix)\(           # Go's MySQL driver
    | \bcurl[ ][^\r\n]{0,200}?(?<=[ ])(?:-u|--user)[ =]["']?[^\s:]{1,64}:([^\s"']+)
    """,
    re.VERBOSE | re.MULTILINE,
)
_AUTHORIZATION = re.compile(r"\b(?:Bearer|Basic) ([\w.~+/=-]+)")

_KEY = r"(?<![\w.-])(?P<key>[\w.-]{2,128}+)"
# These patterns stop before the value, since it may hold another assignment: `--set=password=x`.
_ASSIGNMENT = re.compile(rf"""{_KEY}\\*["']?[ \t]*+(?P<sign>=(?![=~>])|:(?!//))[ \t]*+""")
_FLAG = re.compile(r"(?<![\w.-])(?P<key>--?[A-Za-z][\w.-]{1,128}+)[ \t]++(?![-=:])")
_NAME_AND_VALUE = re.compile(
    r"""\bname\\*["']?:[ \t]*\\*["']?(?P<key>[\w.-]{2,128}+)\\*["']?[\s,]++\\*["']?value\\*["']?:[ \t]*+"""
)
_VALUE = re.compile(
    r"""
      \{\{[^\r\n]{0,256}?\}\} | <[^<>\r\n]*+>       # a template, or a blank to fill in
    | \\?"[^"\r\n]*+" | '[^'\r\n]*+'
    | \$+\{[^\s{}]*+\}[^\s,;&"'}]*+
    | [^\s,;&"'`{\[][^\s,;&"'`]*+
    """,
    re.VERBOSE,
)
_WORD_PASSWORD = re.compile(r"(?:^[ \t]*|#[^#\r\n]{0,200}?\b)password[ \t]+(?![:=])(?=\S)", re.MULTILINE | re.I)
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_LONGEST_VALUE = 4096  # bounds the work for each key, where one long word holds many


def holds_secret(text: str) -> bool:
    """Whether the string plainly holds a secret, whatever key it is under."""
    return any(secret_ranges(text))


def secret_ranges(text: str) -> Iterator[TextRange]:
    """Where the text plainly holds a secret."""
    yield from _ranges_by_format(text)
    for pattern in (_ASSIGNMENT, _FLAG, _NAME_AND_VALUE):
        yield from _secret_values(pattern.finditer(text), text)


def possible_secret_ranges(text: str) -> Iterator[TextRange]:
    """Where the text may hold a secret. Nothing tells where such a value ends, so it runs to the end of its line."""
    yield from _ranges_by_format(text)
    yield from possible_credential_spans(text)
    starts = [match.end() for match in _WORD_PASSWORD.finditer(text)]
    for pattern in (_ASSIGNMENT, _FLAG, _NAME_AND_VALUE):
        for match in pattern.finditer(text):
            if is_secret_key(match["key"]) and not _opens_map(text, match.end()):
                starts.append(match.end())
    end = 0
    for start in sorted(starts):
        if start >= end:  # a line is scanned once, however many secrets it has
            end = end_of_line(text, start)
            yield start, end


def without_credentials(message: str) -> str:
    """A message with its secrets hidden. `KEY: VALUE` stays, as that is how a hint shows what to write."""
    ranges = [*_ranges_by_format(message), *possible_credential_spans(message)]
    assignments = (match for match in _ASSIGNMENT.finditer(message) if match["sign"] == "=")
    ranges += _secret_values(assignments, message)
    ranges += _secret_values(_FLAG.finditer(message), message)
    return with_stars(hide(message, ranges)) if ranges else message


def hide(text: str, ranges: Iterable[TextRange]) -> str:
    """Replace each character in the ranges with HIDDEN. Line breaks stay, so that positions stay valid."""
    parts = []
    done = 0
    for start, end in sorted(ranges):
        start = max(start, done)
        if start < end:
            parts.append(text[done:start])
            parts.append(re.sub(r"[^\r\n]", HIDDEN, text[start:end]))
            done = end
    parts.append(text[done:])
    return "".join(parts)


def with_stars(text: str) -> str:
    """Show each hidden stretch as three stars, which do not give away its length."""
    return re.sub(f"{HIDDEN}+", "***", text)


def end_of_line(text: str, start: int) -> int:
    rest = _REST_OF_LINE.match(text, start)
    return rest.end() if rest else start


def _ranges_by_format(text: str) -> Iterator[TextRange]:
    yield from credential_spans(text)
    for match in _KNOWN_FORMATS.finditer(text):
        start, end = _last_group(match)
        if text[start] not in ".<{$":  # these start the body of a key that is still to be filled in
            yield start, end
    for match in _PASSWORD_SYNTAXES.finditer(text):
        start, end = _last_group(match)
        if not is_placeholder(text[start:end].strip("\"'")) and "{{" not in match[0]:
            yield start, end
    for match in _AUTHORIZATION.finditer(text):
        if looks_generated(match[1]):
            yield match.span(1)


def _last_group(match: re.Match[str]) -> TextRange:
    return match.span(match.lastindex or 0)


def _secret_values(keys: Iterable[re.Match[str]], text: str) -> Iterator[TextRange]:
    for key in keys:
        if not is_secret_key(key["key"]):
            continue
        match = _VALUE.match(text, key.end(), key.end() + _LONGEST_VALUE)
        if match is None:
            continue
        value = match[0].strip("\\\"'")
        if "{" not in value:
            value = value.rstrip("}]")
        if value.startswith(("$(", "|", ">")) or not is_secret(key["key"], value):
            continue  # a command's output, or a YAML block whose text starts on the next line
        if not _is_prose(key) or looks_generated(value):
            yield match.span()


def _is_prose(key: re.Match[str]) -> bool:
    """Whether `WORD:` is in the middle of a sentence, as in "Invalid token: ask for a new one"."""
    if key.groupdict().get("sign") != ":":
        return False
    before = key.string[max(key.start() - 80, 0) : key.start()].rstrip(" \t")
    return before != "" and before[-1] not in "\r\n-{,\"'"


def _opens_map(text: str, start: int) -> bool:
    """Whether a flow map starts here. Its keys are examined one by one, so `passwordSecret: {name: a}` stays shown."""
    return re.match(r"""\{\s*\\*["']?\w+\\*["']?:""", text[start : start + 80]) is not None
