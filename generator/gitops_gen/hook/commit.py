"""The hook that runs before a commit or a merge."""

import os
import sys
from pathlib import Path

from gitops_gen.diagnostics.model import blocks
from gitops_gen.fleet.model import RunOptions
from gitops_gen.fleet.render import finish
from gitops_gen.fleet.run import compile_sites
from gitops_gen.hook.staging import find_unstaged
from gitops_gen.output.folder_lock import locked
from gitops_gen.plan.base.published import BASE_VARIABLE, History
from gitops_gen.site.discover import sites_below
from gitops_gen.system.git import commit_id


def check_commit(top: Path, checking: bool, base: str | None = None) -> int:
    """Render every site, or only check it, and compare the result with the index. Returns the exit status."""
    options = RunOptions(offline=checking, checking=checking, scope=[top], base=base or _base_of_amend(top))
    with locked([top]):
        run = compile_sites(sites_below(top), options)
        status = finish(run, checking) if run.outcomes or run.diagnostics else 0
    if blocks(run.diagnostics):
        return status
    unstaged = find_unstaged(top, run.outcomes)
    if unstaged.is_empty:
        return status

    from gitops_gen.hook.advice import advise  # a commit that passes does not load it

    sys.stdout.flush()  # pre-commit joins both streams, and the commands must come last
    advise(top, unstaged, is_stale=bool(status))
    return 1


def _base_of_amend(top: Path) -> str | None:
    """During `git commit --amend`, the parent of the commit that is replaced. None to use the default base.

    This matters only in a repository that has published nothing. Otherwise the default base already skips the commit.
    """
    if os.environ.get(BASE_VARIABLE) or not _is_amending():
        return None
    history = History(top)
    if history.has_no_remote_branches() and history.base_of_work_tree() == "HEAD":
        return commit_id(top, "HEAD^")
    return None


def _is_amending() -> bool:
    """git does not tell a hook about --amend, so read the command line of the git that runs it. Needs Linux's /proc."""
    process = str(os.getppid())
    try:
        while True:
            program, *arguments = Path(f"/proc/{process}/cmdline").read_bytes().split(b"\0")
            if os.path.basename(program) == b"git":
                return b"commit" in arguments and b"--amend" in arguments
            fields_after_name = Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2]
            _state, parent, *_ = fields_after_name.split()
            process = parent.decode()
    except OSError:
        return False
