"""Where CRDs come from, and what was found there."""

import posixpath
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Code, Span
from gitops_gen.kube.crds import Crd
from gitops_gen.yamlio.limits import MAX_BYTES

MAX_SOURCE_BYTES = MAX_BYTES
MAX_SOURCE_FILES = 1000

BAD_SOURCE = Code(
    "source-invalid",
    "error",
    "A source's tag, path or URL does not exist, holds something other than CRDs, or is over "
    f"{MAX_SOURCE_BYTES >> 20} MiB or {MAX_SOURCE_FILES} files.",
)

# A URL other than file:, or SSH's short forms user@host:path and host:path.
_REMOTE = re.compile(r"(?!file:)[a-z+]+://|[\w.-]+@[\w.-]+:|[\w.-]{2,}:(?!/)")


class Pin(NamedTuple):
    """A folder or file at a git tag, or a plain URL."""

    name: str  # its key in the lock, and the name of the folder that it is vendored into
    url: str
    tag: str = ""  # empty for a plain URL
    path: str = ""
    span: Span | None = None
    setting: str = ""  # the site's key that would name a mirror

    @property
    def is_local(self) -> bool:
        return not _REMOTE.match(self.url)

    @property
    def folder(self) -> str:
        """The path, or the folder around it if it names one file."""
        if self.path.endswith((".yaml", ".yml")):
            return posixpath.dirname(self.path) or "."
        return self.path

    @property
    def record(self) -> dict[str, str]:
        """The pin as the lock states it. A clone's path is left out, as it differs between machines."""
        record = {"url": "" if self.is_local else self.url, "tag": self.tag, "path": self.path}
        return {key: value for key, value in record.items() if value}

    def __str__(self) -> str:
        return f"{self.url} at {self.tag}" if self.tag else self.url

    def refusal(self, message: str, hint: str) -> Refused:
        return Refused(BAD_SOURCE.at(self.span, self.name, message, hint))


def git_url(written: str, folder: Path) -> str:
    """A remote URL as it is, or a clone's path made absolute. `folder` is that of the file which names the clone."""
    if _REMOTE.match(written) or written.startswith("file:"):
        return written
    return str((folder / written).resolve())


class Snapshot(NamedTuple):
    """The files that a pin led to."""

    commit: str  # empty for a plain URL
    files: Mapping[str, bytes]
    digests: Mapping[str, Mapping[str, str]]  # by file: "sha256" of its bytes as fetched, "parsed" of its meaning
    crds: tuple[Crd, ...]

    @property
    def record(self) -> dict[str, Any]:
        """The snapshot as the lock states it."""
        commit = {"commit": self.commit} if self.commit else {}
        crds = {}
        for crd in self.crds:
            fields = crd._asdict()
            del fields["name"]
            crds[crd.name] = fields
        return {**commit, "files": self.digests, "crds": crds}


def from_record(record: Mapping[str, Any], files: Mapping[str, bytes]) -> Snapshot:
    crds = tuple(Crd(name, **fields) for name, fields in record["crds"].items())
    return Snapshot(record.get("commit", ""), files, record["files"], crds)
