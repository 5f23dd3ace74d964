"""Tell from a key's words, in any spelling, whether its value is a secret."""

import re
from enum import Enum, auto
from functools import lru_cache

from gitops_gen.diagnostics.wording import closest


class Meaning(Enum):
    """What a key says about its value."""

    SECRET = auto()  # `password`, `api_key`, `clientSecret`
    SECRET_OR_NAME = auto()  # `tlsSecret` names a Secret in one chart, and holds the secret in another
    NAME = auto()  # `existingSecret`, `passwordKey`, `tokenFile`
    OTHER = auto()


_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+")
# Words that say how a value is written: `passwordBase64` is still a password.
_ENCODINGS = {"value", "b", "base", "encoded", "plain", "plaintext", "text", "string", "data", "json", "pem", "hash"}
_REFERENCES = {
    *("name", "names", "namespace", "ref", "refs", "reference", "selector", "from", "store", "arn", "id"),
    *("file", "files", "filename", "path", "dir", "url", "uri", "endpoint", "env", "var", "field", "property"),
    *("type", "mode", "method", "policy", "prefix", "suffix", "header", "regex", "pattern", "template", "length"),
}
# These are matched against the key's words with nothing between them, so that PGPASSWORD and pg_password are alike.
_KINDS_OF_KEY = (
    "api|app|application|access|account|admin|auth|client|consumer|crypto|deploy|encryption|hmac|integration|"
    "jwt|licen[cs]e|master|priv|private|routing|secret|session|shared|sign|signing|ssh|subscription|unseal"
)
_KINDS_OF_SECRET = "api|app|application|client|consumer|cookie|hmac|jwt|accesskey|session|shared|signing"
_PASSWORD = "pass(?:word|wd|phrase|code)|pwd"
_SECRET_ENDING = re.compile(
    rf"(?:(?:{_PASSWORD}|token|(?:{_KINDS_OF_KEY})key)s?|(?:{_KINDS_OF_SECRET})secret|secretkeybase|(?:bind|root)pw)$"
)
_SECRET_LAST_WORDS = {"pass", "pw", "psk", "pat"}
_NAME_OF_KEY = re.compile(rf"(?:{_PASSWORD}|token|key|.secret|credentials?)keys?$")
_AMBIGUOUS = re.compile(rf"{_PASSWORD}|token|apikey|(?:secrets?|credentials?|creds|auth|authorization|sig|signature)$")

_PLACEHOLDER = re.compile(
    r"""
      (?: \$?\$\{[A-Za-z_][\w.]*\} | \$?\$\(\w+\) )+    # variables of Flux, a shell or Kubernetes
    | \$[A-Z][A-Z_0-9]* | \$[a-z][\w-]*[.:][\w.:-]+     # a shell's variable, or a reference to a Secret in Argo CD
    | \$?\$(?:__\w+)?\{(?:env:|file:|/)[^{}]*\} | \$__\w+\{[^{}]*\} | %\w+% | %[sv]
    | \{\{.*\}\} | <[^<>]+> | \*+                       # a template, or a blank to fill in
    | ENC\[.*\] | \$ANSIBLE_VAULT;.* | (?:ref\+\w+://|vault:|op://).*   # ciphertext, or a pointer into a vault
    | (?i: true | false | yes | no | on | off | null | none | enabled | disabled ) | ~
    """,
    re.VERBOSE | re.DOTALL,
)
_DURATION = re.compile(r"(?:[0-9.]+(?:ms|[smhd]))+")
_URL = re.compile(r"[a-z][a-z0-9+]*://\S*")
# One part of a name: `route53`, `k8s`, `TOKEN`, `clientSecret`, `2024`.
_NAME_PART = re.compile(
    r"[a-z]{0,24}(?:[0-9]{1,4}[a-z]{0,12})?|[A-Z]{1,24}[0-9]{0,3}|[A-Za-z][a-z]+(?:[A-Z][a-z]{2,})*"
)
_SHORTEST_GENERATED = 8
_SHORTEST_NUMERIC_TOKEN = 6


def is_secret(key: str, value: object) -> bool:
    """Whether the value under this key is plainly a secret."""
    meaning = meaning_of(key)
    if meaning in (Meaning.NAME, Meaning.OTHER) or isinstance(value, bool) or not isinstance(value, str | int | float):
        return False
    text = str(value).strip()
    if is_placeholder(text) or _is_location(text):
        return False
    if meaning is Meaning.SECRET_OR_NAME:
        return looks_generated(text)
    if text.isdigit() and words_of(key)[-1].endswith(("token", "tokens")):
        return len(text) >= _SHORTEST_NUMERIC_TOKEN  # `maxTokens: 500` is a count
    return not (words_of(key)[-1] == "key" and _is_name_of_key(text))


@lru_cache(maxsize=1 << 12)
def is_secret_key(key: str) -> bool:
    """Whether the value under this key may be a secret, and so must stay out of messages.

    A misspelt `password` counts, as its line is the very one that a message shows.
    """
    meaning = meaning_of(key)
    if meaning is Meaning.OTHER:
        return closest(key, ["password"]) is not None
    return meaning is not Meaning.NAME


@lru_cache(maxsize=1 << 12)
def meaning_of(key: str) -> Meaning:
    words = words_of(key)
    if not words:
        return Meaning.OTHER
    joined = "".join(words)
    if _is_reference(words) or (_NAME_OF_KEY.search(joined) and not _is_variable_name(key)):
        return _meaning_of_reference(words)
    if _SECRET_ENDING.search(joined) or words[-1] in _SECRET_LAST_WORDS:
        return Meaning.SECRET
    if words[-1].endswith("secret") and _is_variable_name(key):
        return Meaning.SECRET
    return Meaning.SECRET_OR_NAME if _AMBIGUOUS.search(joined) else Meaning.OTHER


@lru_cache(maxsize=1 << 12)
def words_of(key: str) -> tuple[str, ...]:
    """`apiKey`, `API_KEY`, `--api-key` and `apiKeyBase64` all give ("api", "key")."""
    words = [word.lower() for word in _WORD.findall(key[-253:])]
    while len(words) > 1 and words[-1] in _ENCODINGS:
        words.pop()
    return tuple(words)


def is_placeholder(text: str) -> bool:
    """Whether the text gives nothing away. A variable's default, or text beside a variable, could be the secret."""
    return not text or _PLACEHOLDER.fullmatch(text) is not None


def looks_generated(text: str) -> bool:
    """Whether the text reads as a password or token, and not as a name that someone chose."""
    if len(text) < _SHORTEST_GENERATED or re.search(r"\s|\{\{|\$[{(]", text):
        return False
    if _DURATION.fullmatch(text) or text.isdigit() or is_placeholder(text):
        return False
    return not _is_name(text)


def _is_reference(words: tuple[str, ...]) -> bool:
    if words == ("secret", "keys"):
        return True
    return words[-1] in _REFERENCES or "existing" in words or words[0] == "checksum"


def _meaning_of_reference(words: tuple[str, ...]) -> Meaning:
    # `adminSecretKey` names a key of a Secret in one chart, and `awsSecretKey` is the secret in another.
    if words[-2:] == ("secret", "key") and "existing" not in words:
        return Meaning.SECRET if words[0] in ("aws", "s", "minio", "api", "app", "jwt") else Meaning.SECRET_OR_NAME
    return Meaning.NAME


def _is_variable_name(key: str) -> bool:
    """Whether the key looks like an environment variable, which holds a secret itself and not a Secret's name."""
    return key.isupper()


def _is_name(text: str) -> bool:
    return all(_NAME_PART.fullmatch(part) for part in re.split(r"[-_./:]", text))


def _is_name_of_key(text: str) -> bool:
    """Whether the text names a key of a Secret, as in `secretKey: password` or `accessKey: access-key-id`."""
    if re.fullmatch(r"[A-Z0-9_]+_KEY", text):
        return True
    if not _is_name(text) or re.search("[0-9]", text):
        return False
    return set(words_of(text)) <= {"aws", "access", "secret", "api", "private", "key", "id", "password", "token", "tls"}


def _is_location(text: str) -> bool:
    """Whether the text is a file's path or a URL. Credentials inside a URL are found by urls.py."""
    return (text.startswith(("/", "./")) and _is_name(text)) or _URL.fullmatch(text) is not None
