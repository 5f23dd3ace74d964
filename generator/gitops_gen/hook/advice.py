"""Tell the committer what is missing from the commit, and which commands add it."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from gitops_gen.diagnostics.model import Code, Diagnostic
from gitops_gen.diagnostics.wording import listing
from gitops_gen.hook.staging import Unstaged
from gitops_gen.report.console import say, show
from gitops_gen.system.git import run_git, split_entries

NOT_STAGED = Code(
    "not-staged", "error", "In a hook: a file that a site reads, or a change to its output, is not in the commit."
)
IGNORED = Code(
    "file-ignored", "error", "In a hook: git ignores a file that a site reads or writes, so no other checkout has it."
)


class _Missing(NamedTuple):
    """The unstaged paths, sorted by what the committer has to do about them."""

    inputs: list[str]
    ignored_inputs: list[str]
    outputs: list[str]
    ignored_outputs: list[str]
    leftovers: list[str]


def advise(top: Path, unstaged: Unstaged, is_stale: bool) -> None:
    """Print what the commit lacks, and the commands that add it. `is_stale`: stale output is already reported."""
    missing = _sort_by_remedy(top, unstaged)
    show(list(_diagnostics(missing, is_stale)))

    commands = ["gitops-gen render"] if is_stale else []
    # An ignored input may be a secret, so no ready-made command adds it.
    paths_by_command = {
        "git add": missing.inputs + missing.outputs,
        "git add --force": missing.ignored_outputs,
        "git rm": missing.leftovers,
    }
    for command, paths in paths_by_command.items():
        if paths:
            commands.append(f"{command} -- {_pathspecs(top, paths)}")
    if commands:
        say("\n  ".join(["\nRun this, then commit again:", *commands]))


def _sort_by_remedy(top: Path, unstaged: Unstaged) -> _Missing:
    output_files = list(chain.from_iterable(unstaged.outputs.values()))
    ignored = _ignored_by_git(top, unstaged.inputs + output_files)
    return _Missing(
        inputs=[path for path in unstaged.inputs if path not in ignored],
        ignored_inputs=[path for path in unstaged.inputs if path in ignored],
        outputs=_outputs_to_add(unstaged, ignored),
        ignored_outputs=[path for path in output_files if path in ignored],
        leftovers=unstaged.leftovers,
    )


def _ignored_by_git(top: Path, paths: Sequence[str]) -> set[str]:
    # The ./ keeps git from reading a leading colon as pathspec magic.
    request = "".join(f"./{path}\0" for path in paths)
    answer = run_git(top, "check-ignore", "-z", "--stdin", stdin=os.fsencode(request)).stdout
    return {path.removeprefix("./") for path in split_entries(answer)}


def _outputs_to_add(unstaged: Unstaged, ignored: set[str]) -> list[str]:
    """The output paths for `git add`: a folder in place of its files, where that stages nothing of the user's."""
    whole_folders = set(unstaged.whole_folders)
    to_add = []
    for folder, paths in unstaged.outputs.items():
        files = [path for path in paths if path not in ignored]
        if files and folder in whole_folders:
            to_add.append(folder)
        else:
            to_add += files
    return to_add


def _diagnostics(missing: _Missing, is_stale: bool) -> Iterator[Diagnostic]:
    if missing.ignored_inputs:
        hint = "commit it, encrypted with SOPS if it is a secret"
        yield _about(missing.ignored_inputs, IGNORED, "git ignores {}, which a site reads", hint)
    if missing.ignored_outputs:
        hint = "remove the rule that `git check-ignore --verbose` shows"
        yield _about(missing.ignored_outputs, IGNORED, "git ignores the output {}", hint)
    if missing.inputs:
        yield _about(missing.inputs, NOT_STAGED, "the commit lacks {}, as a site reads it")
    if missing.outputs and not is_stale:
        yield _about(missing.outputs, NOT_STAGED, "the commit lacks the current output in {}")
    if missing.leftovers:
        yield _about(missing.leftovers, NOT_STAGED, "the commit keeps {}, which is no longer generated")


def _about(paths: Sequence[str], code: Code, template: str, hint: str = "") -> Diagnostic:
    return code.at(None, paths[0], template.format(listing(paths, most=4)), hint)


def _pathspecs(top: Path, paths: Iterable[str]) -> str:
    """The paths as shell arguments, from the folder where `git commit` was typed. git starts hooks at the top."""
    prefix = os.environ.get("GIT_PREFIX")
    start = top / prefix if prefix else Path.cwd()
    pathspecs = []
    for path in paths:
        relative = Path(os.path.relpath(top / path, start)).as_posix()
        has_special_characters = re.search(r"^:|[*?\[\\]", relative)
        pathspecs.append(f":(literal){relative}" if has_special_characters else relative)
    return shlex.join(pathspecs)
