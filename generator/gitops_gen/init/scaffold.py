"""`init`: work out every file, write those that are missing, and print what to merge into those that exist."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gitops_gen.diagnostics.errors import UsageFailure
from gitops_gen.init import renovate
from gitops_gen.init.origin import find_origin
from gitops_gen.init.repo_paths import find_layout, load_sites
from gitops_gen.init.setup import SetupFile, ci_file, pre_commit_files, renovate_file
from gitops_gen.init.starter import site_path, starter_files
from gitops_gen.output.changes import FileChange, refuse_overwrites
from gitops_gen.output.write import write
from gitops_gen.report.console import one_line, say, show
from gitops_gen.site.discover import SUFFIX, fleet_around, sites_below
from gitops_gen.site.extends import belongs_to_another_tool
from gitops_gen.yamlio.read import display_name


class Request(NamedTuple):
    place: Path | None
    target: str
    pre_commit: bool
    renovate: str | None  # self-hosted or hosted
    ci: Sequence[str]
    source: str | None
    revision: str | None

    @property
    def hosted(self) -> bool:
        return self.renovate == "hosted"


def initialise(request: Request) -> None:
    if request.hosted and not request.ci:
        raise UsageFailure("hosted Renovate cannot run gitops-gen, so CI must", "add `--ci github` or `--ci gitlab`")
    path = site_path(request.place or Path())
    top = fleet_around(path)
    sites = _existing_sites(top, path)
    starter = path if _needs_starter(request, path, sites) else None
    files = starter_files(top, starter, request.target) if starter else []
    files += _set_up_files(request, top, sites, starter)
    written = _write_missing(top, files)

    if not starter and (request.place or not files):
        _report_no_starter(path, sites)
    _report_files(top, files, written)
    _report_next_steps(request, starter)


def _existing_sites(top: Path, named: Path) -> list[Path]:
    """The tracked sites, and the one that the command line names. Other tools have a site.yaml too."""
    paths = set(sites_below(top)) if top.is_dir() else set()
    if os.path.lexists(named):
        paths.add(named)
    return sorted(path for path in paths if not belongs_to_another_tool(path))


def _needs_starter(request: Request, path: Path, sites: Sequence[Path]) -> bool:
    if path in sites or (sites and not request.place):
        return False
    if os.path.lexists(path):
        hint = f"name another folder, or a file such as NAME{SUFFIX}"
        raise UsageFailure(f"{display_name(path)} exists, and is another tool's file", hint)
    return True


def _set_up_files(request: Request, top: Path, paths: Sequence[Path], starter: Path | None) -> list[SetupFile]:
    sites = load_sites(paths) if request.pre_commit or request.renovate else []
    layout = find_layout(top, sites, starter)
    files = []
    if request.pre_commit or request.ci:
        origin = find_origin(request.source, request.revision, for_ci=bool(request.ci))
        if origin.is_local:
            say(f"note: only this machine can reach {origin.url}; `--source` names a git URL that others can")
        if request.pre_commit:
            files += pre_commit_files(top, origin, layout)
        for host in dict.fromkeys(request.ci):
            files.append(ci_file(host, origin, regenerating=request.hosted))
    if request.renovate:
        inherited, notes = renovate.inherited_sources(sites)
        show([*notes, *renovate.skipped_files(top, sites)])
        files.append(renovate_file(renovate.settings(request.hosted, layout, inherited)))
    return files


def _write_missing(top: Path, files: Sequence[SetupFile]) -> list[SetupFile]:
    missing = [file for file in files if file.find_in(top) is None]
    changes = [FileChange(file.names[0], None, file.content.encode()) for file in missing]
    refuse_overwrites(top, changes, owned=(), span=None)
    write(top, changes)
    return missing


def _report_no_starter(path: Path, sites: Sequence[Path]) -> None:
    reason = f"{_name(path)} exists, and is unchanged" if path in sites else "This repository has sites already"
    print(f"{reason}. `gitops-gen init DIR` starts another site.")


def _report_files(top: Path, files: Sequence[SetupFile], written: Sequence[SetupFile]) -> None:
    for file in written:
        print(f"Wrote {_name(top / file.names[0])}")
    for file in files:
        path = file.find_in(top)
        if file in written or path is None or not file.addition:
            continue
        if _is_set_up(path, file):
            print(f"{_name(path)} is set up already")
        else:
            print(f"\n{_name(path)} exists, and is unchanged. Merge this into it:\n\n{file.addition}")


def _is_set_up(path: Path, file: SetupFile) -> bool:
    """Whether the user's file has every word of ours, either as we would write it or as we would add to theirs."""
    if not path.is_file():
        return False
    words = _words(path.read_text("utf-8", "replace"))
    return _words(file.addition) <= words or _words(file.content) <= words


def _words(configuration: str) -> set[str]:
    """The words of a file, without comments, quotes and brackets, which differ once it has been merged by hand."""
    without_comments = re.sub(r"(?m)^\s*#.*", "", configuration)
    return set(re.findall(r"""[^\s"',\[\]{}]+""", without_comments))


def _report_next_steps(request: Request, starter: Path | None) -> None:
    steps = []
    if starter:
        name = _name(starter)
        steps.append(f"Put your own addresses in {name}, then run: gitops-gen render {shlex.quote(name)}")
    if request.pre_commit:
        steps.append("Turn the hook on: pre-commit install")
    if request.renovate == "self-hosted":
        steps.append(
            f'Put gitops-gen on Renovate\'s PATH, and set "allowedCommands": ["^{renovate.COMMAND}$"] globally'
        )
    if request.hosted:
        steps.append("Give CI a secret named GITOPS_GEN_TOKEN that may push to Renovate's branches")
    if request.ci:
        steps.append("Require the gitops-gen check to pass before a merge")
    if steps:
        print("\n  ".join(["\nNext:", *steps]))


def _name(path: Path) -> str:
    return one_line(display_name(path))
