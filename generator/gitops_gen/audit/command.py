"""The `audit` command, once its options are parsed."""

import json
import sys
import time
from pathlib import Path

from gitops_gen.audit import summary
from gitops_gen.audit.run import Audit, audit_path
from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import blocks
from gitops_gen.report.console import Format, one_line, say, show
from gitops_gen.repository.builds.runner import Runner
from gitops_gen.system.git import work_tree

MERMAID = "mermaid"

_QUIET_SECONDS = 1.0  # a run that ends sooner shows no progress line


def run_audit(path: Path | None, base: str | None, only_tracked: bool, style: str = Format.TEXT) -> int:
    progress = _ProgressLine()
    runner = Runner(progress.update if sys.stderr.isatty() else None)
    try:
        audit = audit_path(path or work_tree(Path.cwd()) or Path(), base, runner, only_tracked)
    except Refused as refusal:
        show(refusal.diagnostics, Format.TEXT if style == MERMAID else Format(style))
        return 1
    finally:
        progress.clear()
    _print_audit(audit, style)
    return int(blocks(audit.diagnostics))


def _print_audit(audit: Audit, style: str) -> None:
    if style == Format.JSON:
        from gitops_gen.report.formats import as_records

        report = {"diagnostics": as_records(audit.diagnostics), "clusters": summary.as_records(audit)}
        report["metallb"] = audit.metallb.as_records() if audit.metallb else []
        report["plan"] = _plan_as_records(audit)
        print(json.dumps(report, indent=2, default=list))
        return
    if style == MERMAID:
        from gitops_gen.audit.mermaid import as_mermaid

        sys.stdout.write(as_mermaid(audit))
    elif style == Format.TEXT:
        print_plan(audit)
    show(audit.diagnostics, Format.TEXT if style == MERMAID else Format(style))
    for line in summary.as_lines(audit):
        say(one_line(line))


def print_plan(audit: Audit) -> None:
    if audit.plans:
        from gitops_gen.plan.formats import Plan, plan_as_text

        print(plan_as_text(Plan(audit.plans, audit.diagnostics)), end="\n\n", flush=True)


def _plan_as_records(audit: Audit) -> list[dict[str, object]]:
    if not audit.plans:
        return []
    from gitops_gen.plan.formats import site_as_json

    return [site_as_json(plan) for plan in audit.plans]


class _ProgressLine:
    def __init__(self) -> None:
        self.start = time.monotonic()
        self.is_shown = False

    def update(self, done: int, known: int) -> None:
        if time.monotonic() - self.start >= _QUIET_SECONDS:
            self.is_shown = True
            print(f"\rBuilt {done} of {known} folders so far\x1b[K", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self.is_shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
