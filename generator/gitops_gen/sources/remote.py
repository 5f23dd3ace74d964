"""The git URL of the user's own repository."""

from pathlib import Path

from gitops_gen.secrets.urls import strip_credentials
from gitops_gen.sources.pins import Pin, git_url
from gitops_gen.system.git import run_git


def committable_url(written: str, folder: Path) -> str:
    """The git URL without credentials. The name of an SSH account stays, and a path becomes a file: URL."""
    url = git_url(written, folder)
    if Pin("", url).is_local and not url.startswith("file:"):
        return Path(url).as_uri()
    return strip_credentials(url).partition("#")[0]


def remote_of(top: Path) -> str:
    """The URL of `origin`, or an empty string."""
    # `git remote get-url` would apply `insteadOf` rules, which hold this machine's mirrors and tokens.
    written = run_git(top, "config", "--get", "remote.origin.url").stdout.decode().strip()
    return committable_url(written, top) if written else ""


def reachable_remote_of(top: Path) -> str:
    """The URL of `origin`. Empty if there is none that a cluster could reach."""
    url = remote_of(top) if (top / ".git").exists() else ""
    return "" if url.startswith("file:") else url
