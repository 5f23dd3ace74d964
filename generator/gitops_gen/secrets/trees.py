"""Find the secrets in parsed YAML, where a value's meaning may come from its neighbours."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from gitops_gen.secrets.keys import (
    Meaning,
    is_placeholder,
    is_secret,
    is_secret_key,
    looks_generated,
    meaning_of,
    words_of,
)
from gitops_gen.secrets.text import holds_secret

KeyPath = tuple[str | int, ...]

# The keys in these are the user's own words, and the values are public.
_PUBLIC = re.compile(r"(?:[Ll]abels|[Ss]elector|^tolerations|^matchExpressions|^communities|^nodes)$")
# Maps that are not searched: what SOPS and Sealed Secrets write, and the reasons in a site's `allow`.
_NEVER_SECRET = ("sops", "encryptedData", "allow")
_FLAG = re.compile(r"--?[A-Za-z][\w.-]*")
_PAIR_NAMES = ("name", "key", "path")
_MAX_DEPTH = 200


class FoundSecret(NamedTuple):
    path: KeyPath
    value: Any
    name: str  # the key, variable or flag that the value belongs to
    is_whole: bool = True  # false if the secret is only a part of the string


class _Context(NamedTuple):
    """What a value's surroundings say about it."""

    name: str = ""
    all_secret: bool = False  # in the data of a Secret
    holds_names: bool = False  # in a reference to a Secret, whose values name its keys
    public: bool = False


def find_secrets(tree: Any, path: KeyPath = ()) -> Iterator[FoundSecret]:
    """The values that plainly are a secret, or hold one. `path` is put before each one's own path."""
    for found, context in _scalars(tree, path, _Context(), include_possible=False):
        if _is_plainly_secret(found.value, context):
            yield found
        elif isinstance(found.value, str) and string_holds_secret(found.value):
            yield found._replace(is_whole=False)


def find_possible_secrets(tree: Any) -> Iterator[FoundSecret]:
    """The values whose place says that they may be secret. This does not look inside strings."""
    for found, context in _scalars(tree, (), _Context(), include_possible=True):
        if found.path[-2:] == ("data", "config") and "\n" in str(found.value):
            continue  # MetalLB's configuration from before 0.13, which is searched as YAML of its own
        if context.all_secret or (is_secret_key(context.name) and not context.public):
            yield found


def string_holds_secret(text: str) -> bool:
    """Whether the string holds a secret. JSON, such as kubectl's last-applied annotation, is searched as a tree."""
    if text.lstrip().startswith(("{", "[")):
        try:
            parsed = json.loads(text)
        except (ValueError, RecursionError):
            return holds_secret(text)
        return any(find_secrets(parsed))
    return holds_secret(text)


def _is_plainly_secret(value: Any, context: _Context) -> bool:
    if context.all_secret:
        return value is not None and context.name != "username" and not is_placeholder(str(value).strip())
    if context.public or not is_secret(context.name, value):
        return False
    return not context.holds_names or looks_generated(str(value))


def _scalars(
    tree: Any, path: KeyPath, context: _Context, include_possible: bool
) -> Iterator[tuple[FoundSecret, _Context]]:
    """Each scalar with its context. With `include_possible`, the context also marks what only may be secret."""
    if len(path) > _MAX_DEPTH:
        return
    if isinstance(tree, dict):
        for key, value in tree.items():
            if key not in _NEVER_SECRET or not isinstance(value, dict):
                inner = _entry_context(tree, key, context, include_possible)
                yield from _scalars(value, (*path, key), inner, include_possible)
    elif isinstance(tree, list):
        for index, item in enumerate(tree):
            yield from _scalars(item, (*path, index), _item_context(tree, index, context), include_possible)
    else:
        yield FoundSecret(path, tree, context.name), context


def _entry_context(mapping: dict[str, Any], key: str, outer: _Context, include_possible: bool) -> _Context:
    value = mapping[key]
    if isinstance(value, dict):
        all_secret = outer.all_secret or _is_secret_data(mapping, key, outer.name, include_possible)
    else:
        all_secret = outer.all_secret or (include_possible and key == "stringData")
    return _Context(
        name=_name_of_entry(mapping, key, outer.name),
        all_secret=all_secret,
        holds_names=_is_reference(outer.name) or (key == "secretKey" and _names_a_secret(mapping)),
        public=outer.public or (isinstance(value, dict | list) and _PUBLIC.search(key) is not None),
    )


def _item_context(items: list[Any], index: int, outer: _Context) -> _Context:
    """In `args: [--password, x]`, an item belongs to the flag before it."""
    previous = items[index - 1] if index else None
    if isinstance(previous, str) and _FLAG.fullmatch(previous) and not str(items[index]).startswith("-"):
        return outer._replace(name=previous)
    return outer


def _name_of_entry(mapping: dict[str, Any], key: str, outer_name: str) -> str:
    """A `value` belongs to the name beside it, as in a container's `env`, or else to the key above it."""
    if key.strip() == "value":
        for label in _PAIR_NAMES:
            name = mapping.get(label)
            if isinstance(name, str) and is_secret_key(name):
                return name
        return outer_name
    is_collection_of_secrets = outer_name.endswith(("s", "S")) and meaning_of(outer_name) is Meaning.SECRET
    if is_collection_of_secrets and meaning_of(key) is Meaning.OTHER and not isinstance(mapping[key], dict | list):
        return outer_name if looks_generated(str(mapping[key])) else key
    return key


def _is_secret_data(mapping: dict[str, Any], key: str, outer_name: str, include_possible: bool) -> bool:
    if key == "stringData":
        return True
    if key == "data":
        return include_possible or mapping.get("kind") == "Secret" or outer_name == "secret"
    return include_possible and key == "password"


def _is_reference(name: str) -> bool:
    words = words_of(name)
    return bool(words) and (words[-1] in ("ref", "mapping") or "existing" in words or words[-2:] == ("secret", "keys"))


def _names_a_secret(mapping: dict[str, Any]) -> bool:
    """Beside a Secret's name, `secretKey` is a key of that Secret. Beside `accessKey`, it is the secret itself."""
    if mapping.get("accessKey"):
        return False
    return any(mapping.get(key) for key in ("name", "secret", "secretName", "existingSecret", "remoteRef"))
