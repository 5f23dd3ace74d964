"""Read-only git commands on the repository that the user works in."""

import os
import subprocess
from pathlib import Path

from gitops_gen.diagnostics.errors import EnvironmentFailure


def work_tree(folder: Path) -> Path | None:
    """The top of the work tree around an absolute `folder`. Asking git would cost a process for each site."""
    # Strings, as this runs for every site and `Path.parents` is slow.
    candidate = str(folder)
    while not os.path.exists(f"{candidate}/.git"):
        parent = os.path.dirname(candidate)
        if parent == candidate:
            return None
        candidate = parent
    return Path(candidate)


def git_folder(top: Path) -> Path:
    """Where git keeps the state of this work tree. In a linked work tree or a submodule, `.git` is only a file."""
    if (top / ".git").is_dir():
        return top / ".git"
    return Path(os.fsdecode(git_output(top, "rev-parse", "--absolute-git-dir")).removesuffix("\n"))


def run_git(top: Path, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    """Run git, whatever its exit status. A hook's GIT_INDEX_FILE stays set: `git commit -a` uses a temporary index."""
    environment = {**os.environ, "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
    try:
        return subprocess.run(["git", *arguments], cwd=top, input=stdin, env=environment, capture_output=True)
    except FileNotFoundError:
        raise EnvironmentFailure("git is not installed", "install git, and put it on PATH") from None


def git_output(top: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    """The output of a git command that must succeed."""
    result = run_git(top, *arguments, stdin=stdin)
    if result.returncode:
        raise EnvironmentFailure(f"git {arguments[0]} failed: {result.stderr.decode(errors='replace').strip()}")
    return result.stdout


def split_entries(output: bytes) -> list[str]:
    """The entries that a git command printed with `-z`."""
    return [entry for entry in os.fsdecode(output).split("\0") if entry]


def commit_id(top: Path, revision: str) -> str | None:
    """The id of the commit that `revision` names, or None if this clone has no such commit."""
    result = run_git(top, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    return result.stdout.decode().strip() or None


def tracked(top: Path, *patterns: str) -> list[Path]:
    """The files in the index that match git's pathspecs, whether or not they are still on disk."""
    names = split_entries(git_output(top, "ls-files", "-z", "--", *patterns))
    # A file with a merge conflict is listed once for each side.
    return [top / name for name in dict.fromkeys(names)]
