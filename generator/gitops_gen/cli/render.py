from pathlib import Path
from typing import Annotated

import typer

from gitops_gen.cli.options import Base, DiagnosticFormat, Offline, Sites, TargetName
from gitops_gen.report.console import Format


def command(
    sites: Sites = None,
    check: Annotated[bool, typer.Option("--check", help="Write nothing; show a diff and fail if stale.")] = False,
    target: Annotated[TargetName | None, typer.Option(help="Override one site's target.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Override one site's output folder.")] = None,
    offline: Offline = False,
    base: Base = None,
    style: DiagnosticFormat = Format.TEXT,
) -> None:
    """Check sites, then write their GitOps trees.

    \b
    Example:
      gitops-gen render site.yaml
      gitops-gen render --check
    """
    from gitops_gen.fleet.model import RunOptions
    from gitops_gen.fleet.render import render

    options = RunOptions(offline, checking=check, target=target.value if target else None, out=out, base=base)
    raise typer.Exit(render(sites or [], options, style))
