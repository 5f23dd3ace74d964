"""Which commit the clusters run, when the user has not said. Every command and every hook gets its answer here.

Clusters follow a branch on the remote, and commits that are pushed together reach them as one change. So a deployed
branch is compared with what it last published, and a feature branch with the newest deployed commit that it contains.
"""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from gitops_gen.system.files import read_if_present
from gitops_gen.system.git import git_folder, git_output, run_git

BASE_VARIABLE = "GITOPS_GEN_BASE"
DEPLOYED_SETTING = "gitops-gen.deployedBranch"

_MAIN_BRANCHES = ("main", "master")
# git does not record which branches clusters follow. These names say that none does; any other branch may be deployed.
_FEATURE_NAME = r"""(?x)
    (feat|feature|features|fix|bugfix|hotfix|chore|docs|refactor|topic|wip|renovate|dependabot|revert) ($|[/_-])
    | [0-9]+-[a-z]      # started from an issue on GitHub or GitLab
    | .+-patch-[0-9]+$  # started in GitHub's editor
"""


class _Branch(NamedTuple):
    ref: str
    name: str  # without refs/heads/, or refs/remotes/REMOTE/
    commit: str
    upstream: str  # the ref that a local branch tracks, if any
    is_checked_out: bool

    @property
    def is_remote(self) -> bool:
        return self.ref.startswith("refs/remotes/")


class History:
    """The branches of one repository, as of its last fetch. Nothing here contacts a remote."""

    def __init__(self, top: Path) -> None:
        self.top = top
        self._branches = _list_branches(top)
        self._remote_branches = [branch for branch in self._branches.values() if branch.is_remote]

    def base_of_work_tree(self) -> str:
        """The base for the next commit: `HEAD`, a remote-tracking ref or a commit's ID."""
        branch = self._current_branch()
        if branch is None:
            return "HEAD"
        published = self._published(branch)
        if published and self._is_deployed(branch.name):
            base = self._base_of_deployed_branch(branch, published)
            candidates = [published]
        else:
            candidates = self._merge_targets(branch)
            base = self._newest_shared_with(candidates)
        if base is None or (branch.is_checked_out and base == branch.commit):
            return "HEAD"
        for candidate in candidates:
            if candidate.commit == base:
                return candidate.ref
        return base

    def base_of_push(self, commit: str, name: str, replaced: str | None) -> str:
        """The base for pushing `commit` to the branch `name`, whose tip on the remote is `replaced`, if known."""
        if replaced and self._is_deployed(name):
            return replaced
        return self._merge_base(commit, self._deployed_on_remotes()) or commit

    def has_no_remote_branches(self) -> bool:
        return not self._remote_branches

    def _current_branch(self) -> _Branch | None:
        """The branch that is checked out or being rebased. None on any other detached HEAD, or with no commit yet."""
        for branch in self._branches.values():
            if branch.is_checked_out:
                return branch
        for backend in ("rebase-merge", "rebase-apply"):
            if ref := read_if_present(f"{git_folder(self.top)}/{backend}/head-name"):
                return self._branches.get(os.fsdecode(ref).strip())
        return None

    def _published(self, branch: _Branch) -> _Branch | None:
        """The branch of the same name on a remote. A push without --set-upstream publishes too."""
        same_name = {remote.ref: remote for remote in self._remote_branches if remote.name == branch.name}
        for ref in (branch.upstream, f"refs/remotes/origin/{branch.name}", *same_name):
            if ref in same_name:
                return same_name[ref]
        return None

    def _base_of_deployed_branch(self, branch: _Branch, published: _Branch) -> str | None:
        if branch.is_checked_out:
            if published.commit == branch.commit:
                return published.commit
            # A branch that once had the published commit as its tip builds on it, or will replace it by a forced push.
            former_tips = run_git(self.top, "rev-list", "--walk-reflogs", branch.ref, "--").stdout.decode().split()
            if published.commit in former_tips:
                return published.commit
        # What others have pushed and this branch has not pulled yet must not look like a removal.
        return self._newest_shared_with([published])

    def _merge_targets(self, branch: _Branch) -> list[_Branch]:
        """The deployed branches that a feature branch, or one that was never pushed, may end up in."""
        if self._remote_branches:
            upstream = self._branches.get(branch.upstream)
            if upstream and upstream.is_remote and self._is_deployed(upstream.name):
                return [upstream]
            return self._deployed_on_remotes()
        # With nothing published, every commit may be live. Only a merge into a feature branch says otherwise.
        if self._is_deployed(branch.name) or not _commits_being_merged(self.top):
            return []
        return [other for other in self._branches.values() if self._is_deployed(other.name)]

    def _deployed_on_remotes(self) -> list[_Branch]:
        return [branch for branch in self._remote_branches if self._is_deployed(branch.name)]

    def _is_deployed(self, name: str) -> bool:
        if name in _MAIN_BRANCHES:
            return True
        if self._deployed_patterns:
            return any(fnmatchcase(name, pattern) for pattern in self._deployed_patterns)
        return not re.match(_FEATURE_NAME, name)

    @cached_property
    def _deployed_patterns(self) -> list[str]:
        return os.fsdecode(run_git(self.top, "config", "--get-all", DEPLOYED_SETTING).stdout).split()

    def _newest_shared_with(self, branches: Sequence[_Branch]) -> str | None:
        """The newest commit of `branches` that the next commit will contain, counting a merge that is under way."""
        newest = self._merge_base("HEAD", branches)
        for incoming in _commits_being_merged(self.top):
            shared = self._merge_base(incoming, branches)
            if shared and not (newest and self._is_ancestor(shared, newest)):
                newest = shared
        return newest

    def _merge_base(self, commit: str, branches: Sequence[_Branch]) -> str | None:
        """The newest commit that `commit` shares with `branches`. None if there is none in this clone."""
        if not branches:
            return None
        tips = {branch.commit for branch in branches}
        return run_git(self.top, "merge-base", commit, *sorted(tips)).stdout.decode().strip() or None

    def _is_ancestor(self, older: str, newer: str) -> bool:
        return run_git(self.top, "merge-base", "--is-ancestor", older, newer).returncode == 0


def _list_branches(top: Path) -> dict[str, _Branch]:
    fields = "%(refname)%09%(objectname)%09%(upstream)%09%(HEAD)"
    listed = git_output(top, "for-each-ref", f"--format={fields}", "refs/heads", "refs/remotes")
    branches = {}
    for line in listed.splitlines():
        ref, commit, upstream, marker = os.fsdecode(line).split("\t")
        name = re.sub(r"^refs/(heads|remotes/[^/]+)/", "", ref)
        if name != "HEAD":
            branches[ref] = _Branch(ref, name, commit, upstream, is_checked_out=marker == "*")
    return branches


def _commits_being_merged(top: Path) -> list[str]:
    if merge_heads := read_if_present(f"{git_folder(top)}/MERGE_HEAD"):
        return merge_heads.decode().split()
    # git runs the pre-merge-commit hook before it writes MERGE_HEAD, with a variable named after each commit.
    return [name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_")]
