"""The hook that runs before a push.

git runs no commit hook for a revert, a cherry-pick, a rebase or a fast-forward, so this is their only check. The commit
that is pushed need not be the one that is checked out.
"""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import NamedTuple

from gitops_gen.diagnostics.errors import UsageFailure
from gitops_gen.fleet.model import RunOptions
from gitops_gen.fleet.render import finish
from gitops_gen.fleet.run import compile_sites
from gitops_gen.hook.commit import check_commit
from gitops_gen.plan.base.published import History
from gitops_gen.report.console import say
from gitops_gen.site.discover import sites_below
from gitops_gen.system.git import commit_id, git_folder, git_output, run_git, split_entries

_BRANCH_PREFIX = "refs/heads/"
_SUBMODULE_MODE = "160000"


class Update(NamedTuple):
    """One ref that a push changes. A commit that does not exist is all zeros, or empty."""

    remote_ref: str
    old_commit: str
    new_commit: str


def read_updates(lines: Iterable[bytes]) -> list[Update]:
    """Parse what git writes to a pre-push hook: LOCAL-REF LOCAL-COMMIT REMOTE-REF REMOTE-COMMIT on each line."""
    updates = []
    for line in lines:
        try:
            # The local ref is as the user typed it, so it may hold spaces.
            _local_ref, new_commit, remote_ref, old_commit = os.fsdecode(line).rsplit(maxsplit=3)
        except ValueError:
            raise UsageFailure("standard input does not describe a push", "run this from git's pre-push hook") from None
        updates.append(Update(remote_ref, old_commit, new_commit))
    return updates


def update_from_pre_commit() -> Update:
    """The push as pre-commit describes it: only its first ref, and no commits if the whole history is new."""
    return Update(
        remote_ref=os.environ["PRE_COMMIT_REMOTE_BRANCH"],
        old_commit=os.environ.get("PRE_COMMIT_FROM_REF", ""),
        new_commit=os.environ.get("PRE_COMMIT_TO_REF") or os.environ["PRE_COMMIT_LOCAL_BRANCH"],
    )


def check_push(top: Path, updates: Iterable[Update]) -> int:
    """Check each pushed branch against what the clusters run. Returns the exit status."""
    history = History(top)
    for update in updates:
        commit = commit_id(top, update.new_commit)
        if commit is None or not update.remote_ref.startswith(_BRANCH_PREFIX):
            continue  # a deletion, or a tag
        branch = update.remote_ref.removeprefix(_BRANCH_PREFIX)
        base = history.base_of_push(commit, branch, replaced=commit_id(top, update.old_commit))
        status = _check_pushed_commit(top, commit, base)
        if status:
            say(f"\nCommit {commit[:12]} was not pushed to {branch}. It was compared with {base[:12]}.")
            say(f"Push the steps of a rollout one at a time, and let each go live: git push REMOTE COMMIT:{branch}")
            return status
    return 0


def _check_pushed_commit(top: Path, commit: str, base: str) -> int:
    # Usually the work tree is that commit, and then the build cache saves compiling every site.
    is_in_index = run_git(top, "diff-index", "--quiet", "--cached", commit, "--").returncode == 0
    if is_in_index and run_git(top, "diff-files", "--quiet").returncode == 0:
        return check_commit(top, checking=True, base=base)
    with _checkout(top, commit) as folder:
        run = compile_sites(sites_below(folder), RunOptions(offline=True, checking=True, scope=[folder], base=base))
        return finish(run, checking=True) if run.outcomes or run.diagnostics else 0


@contextmanager
def _checkout(top: Path, commit: str) -> Iterator[Path]:
    """Work in a temporary copy of `commit`, with an index of its own. Untracked files and edits are not in it."""
    with tempfile.TemporaryDirectory(prefix="gitops-gen-") as temporary:
        scratch = Path(temporary).resolve()
        # A site at the top of the repository may take its name from the folder.
        folder = scratch / "tree" / top.name
        folder.mkdir(parents=True)
        (folder / ".git").touch()  # marks the top for `work_tree`; git itself goes by GIT_DIR
        variables = {
            "GIT_DIR": str(git_folder(top)),
            "GIT_WORK_TREE": str(folder),
            "GIT_INDEX_FILE": str(scratch / "index"),
            "GIT_LFS_SKIP_SMUDGE": "1",
            "GITOPS_GEN_CACHE_DIR": str(scratch / "cache"),
        }
        with _environment(variables), chdir(folder):
            git_output(folder, "read-tree", commit)
            git_output(folder, "checkout-index", "--all")
            _link_submodules(top, folder)
            yield folder


def _link_submodules(top: Path, folder: Path) -> None:
    """Link each submodule into the copy. A site may extend a file in one, and `checkout-index` leaves it empty."""
    for entry in split_entries(git_output(folder, "ls-files", "-z", "--stage")):
        if entry.startswith(_SUBMODULE_MODE):
            name = entry.partition("\t")[2]
            (folder / name).rmdir()
            (folder / name).symlink_to(top / name)


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    original = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(original)
