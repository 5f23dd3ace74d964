"""The entry point."""

import sys
from pathlib import Path

from gitops_gen.report.console import exit_status


def main(arguments: list[str] | None = None) -> None:
    given = sys.argv[1:] if arguments is None else arguments
    sys.exit(exit_status(lambda: _run(given)))


def _run(arguments: list[str]) -> int:
    # Loading Typer takes as long as compiling a site, so the most common forms of a command do without it.
    command, *words = arguments or [""]
    status = _run_without_typer(command, words)
    if status is not None:
        return status
    from gitops_gen.cli.commands import dispatch

    dispatch(arguments)  # exits by itself
    return 0


def _run_without_typer(command: str, words: list[str]) -> int | None:
    """Run a command that has no unusual options, and return its exit status. None if it needs Typer."""
    options = {word for word in words if word.startswith("-")}
    sites = [Path(word) for word in words if word not in options]
    if command == "render" and options <= {"--check"}:
        from gitops_gen.fleet.model import RunOptions
        from gitops_gen.fleet.render import render

        return render(sites, RunOptions(checking="--check" in options))
    if command == "plan" and not options:
        from gitops_gen.fleet.plan import plan

        return plan(sites)
    if command == "check" and not options:
        from gitops_gen.cli.check_paths import check_paths

        return check_paths(sites)
    if command == "audit":
        return _audit_without_typer(words)
    return None


def _audit_without_typer(words: list[str]) -> int | None:
    """Run `audit [--tracked] [--base REV] [PATH]`, which is the hook's form. None for any other form."""
    tracked = words[:1] == ["--tracked"]
    if tracked:
        words = words[1:]
    base = None
    if len(words) >= 2 and words[0] == "--base":
        base, words = words[1], words[2:]
    if len(words) > 1 or any(word.startswith("-") for word in words):
        return None
    from gitops_gen.audit.command import run_audit

    path = Path(words[0]) if words else None
    return run_audit(path, base, tracked)
