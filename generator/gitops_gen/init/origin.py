"""Where a user's hooks and CI get gitops-gen from. It is on no registry, so that is a git URL and a revision."""

import json
import re
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from gitops_gen.diagnostics.errors import UsageFailure
from gitops_gen.sources.remote import committable_url, remote_of
from gitops_gen.system.git import commit_id

# The URL and the revision go into YAML, shell lines and workflow expressions, where these characters are not special.
_URL = re.compile(r"\w[\w.:/@~+%-]*", re.ASCII)
_REVISION = re.compile(r"\w[\w./+-]*", re.ASCII)
_RELEASE_TAG = re.compile(r"v?\d+\.\d+\.\d+")
_ON_GITHUB = re.compile(r"(?:https://|ssh://git@|git@)github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?")
_SOURCE_HINT = "pass `--source URL --rev COMMIT`, naming the git repository that holds gitops-gen"


class Origin(NamedTuple):
    url: str
    revision: str

    @property
    def is_complete(self) -> bool:
        return bool(self.url and self.revision)

    @property
    def is_local(self) -> bool:
        return self.url.startswith("file:")

    @property
    def action(self) -> str:
        """The `uses` value for a GitHub workflow. Empty if the repository is not on GitHub."""
        match = _ON_GITHUB.fullmatch(self.url)
        return f"{match[1]}@{self.revision}" if match else ""


def find_origin(url: str | None, revision: str | None, for_ci: bool) -> Origin:
    """The URL and revision from the options. What they leave out comes from how this copy was installed."""
    origin = Origin(committable_url(url, Path.cwd()) if url else "", revision or "")
    if not origin.is_complete:
        installed = _installed()
        origin = Origin(origin.url or installed.url, origin.revision or installed.revision)
    if not origin.is_complete:
        raise UsageFailure("this copy of gitops-gen does not know its git URL and revision", _SOURCE_HINT)
    if for_ci and origin.is_local and not url:
        message = "gitops-gen was installed from a folder on this machine, which CI cannot reach"
        raise UsageFailure(message, _SOURCE_HINT)
    _require_plain(origin)
    return origin


def _require_plain(origin: Origin) -> None:
    if not _URL.fullmatch(origin.url):
        raise UsageFailure("the source is not a plain git URL", _SOURCE_HINT)
    if not _REVISION.fullmatch(origin.revision):
        raise UsageFailure(f"{origin.revision!r} is not a tag or a commit", _SOURCE_HINT)


def _installed() -> Origin:
    """Where this copy was installed from, as installers record it in direct_url.json (PEP 610)."""
    record = json.loads(distribution("gitops-gen").read_text("direct_url.json") or "{}")
    if vcs := record.get("vcs_info"):
        # A branch moves, and pre-commit never looks at it again.
        asked = vcs.get("requested_revision", "")
        revision = asked if _RELEASE_TAG.fullmatch(asked) else vcs["commit_id"]
        return Origin(committable_url(record["url"], Path.cwd()), revision)
    if "dir_info" in record:
        clone = Path(url2pathname(urlsplit(record["url"]).path))
        if (clone / ".git").exists():
            return Origin(remote_of(clone) or clone.as_uri(), commit_id(clone, "HEAD") or "")
    return Origin("", "")
