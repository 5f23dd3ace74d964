"""The wildcard patterns of Flux and Argo CD."""

import re
from functools import lru_cache

_TOKEN = re.compile(r"\*\*/|\*\*|\[[!^]?[\w.-]+\]|\{[^{}]*\}|\\.|.", re.DOTALL)
_WITHIN_A_FOLDER = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_ACROSS_FOLDERS = {"**/": ".*/", "**": ".*", "*": ".*", "?": "."}


def matches_path(pattern: str, path: str) -> bool:
    """Match a path against a pattern in which `*` stops at a slash, and `**` does not."""
    return _compiled(pattern, crosses_folders=False).fullmatch(path) is not None


def matches_text(pattern: str, text: str) -> bool:
    """Match text against a pattern in which `*` also matches a slash."""
    return _compiled(pattern, crosses_folders=True).fullmatch(text) is not None


def to_regex(pattern: str, crosses_folders: bool = False) -> str:
    wildcards = _ACROSS_FOLDERS if crosses_folders else _WITHIN_A_FOLDER
    parts = []
    for token in _TOKEN.findall(pattern):
        if token in wildcards:
            parts.append(wildcards[token])
        elif len(token) > 1 and token.startswith("["):
            parts.append(_character_class(token))
        elif len(token) > 1 and token.startswith("{"):
            choices = [to_regex(choice, crosses_folders) for choice in token[1:-1].split(",")]
            parts.append(f"(?:{'|'.join(choices)})")
        else:
            parts.append(re.escape(token[-1]))
    return "".join(parts)


def _character_class(token: str) -> str:
    try:
        return re.compile(token.replace("[!", "[^")).pattern
    except re.error:
        return re.escape(token)


@lru_cache(maxsize=1024)
def _compiled(pattern: str, crosses_folders: bool) -> re.Pattern[str]:
    return re.compile(to_regex(pattern, crosses_folders))
