from pathlib import Path
from typing import Annotated

import typer

from gitops_gen.cli.options import BackendName, Base, DiagnosticFormat, Offline
from gitops_gen.report.console import Format


def command(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="PATH",
            help="Sites, or manifests: files, folders or - for standard input.",
        ),
    ] = None,
    metallb: Annotated[
        str | None, typer.Option(metavar="VERSION", help="The MetalLB release, for manifests that do not state it.")
    ] = None,
    backend: Annotated[BackendName | None, typer.Option(help="The backend that runs the manifests.")] = None,
    offline: Offline = False,
    base: Base = None,
    style: DiagnosticFormat = Format.TEXT,
) -> None:
    """Report what MetalLB would reject, and what would do harm. Writes nothing.

    \b
    Example:
      gitops-gen check site.yaml
      gitops-gen check infra/metallb
      gitops-gen check dump.yaml --metallb 0.16.1 --backend frr-k8s
    """
    from gitops_gen.cli.check_paths import check_paths

    raise typer.Exit(check_paths(paths or [], metallb, backend, offline, base, style))
