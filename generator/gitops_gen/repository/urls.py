"""Tell whether two addresses name the same git repository."""

import re

_ADDRESS = re.compile(r"(?:[a-z+]+://)?(?:[^/@]*@)?(?P<host>[^/:]*)(?::[0-9]+(?=/))?[:/]*(?P<path>.*?)(?:\.git)?/*")


def repository_id(url: str) -> str:
    """A URL's host and path, without credentials. A repository's SSH and HTTPS URLs give the same id."""
    match = _ADDRESS.fullmatch(url.strip().lower())
    return f"{match['host']}/{match['path']}" if match else ""


def last_part(url: str) -> str:
    """A URL's last segment, without a tag or digest. Charts often come through a mirror, so only this names one."""
    return url.rstrip("/").rpartition("/")[2].partition("@")[0].partition(":")[0]


def is_pinned(revision: str) -> bool:
    """Whether `revision` is a commit or a version tag, whose files may differ from those that are being read."""
    return re.fullmatch(r"[0-9a-f]{7,40}|refs/tags/.*|[v^~<>= ]*[0-9]+\.[0-9x*]+.*", revision) is not None
