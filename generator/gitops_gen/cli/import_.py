from pathlib import Path
from typing import Annotated

import typer

from gitops_gen.cli.options import BackendName, TargetName


def command(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH", help="Files, folders, or - for standard input.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the site to this new file. Default: standard output.")
    ] = None,
    target: Annotated[TargetName | None, typer.Option(help="What will deploy the site.")] = None,
    metallb: Annotated[str | None, typer.Option(metavar="VERSION", help="The MetalLB release for the site.")] = None,
    backend: Annotated[BackendName | None, typer.Option(help="The BGP backend that runs.")] = None,
    install: Annotated[
        bool | None,
        typer.Option("--install/--no-install", help="Whether the site installs MetalLB. Default: if the input does."),
    ] = None,
) -> None:
    """Turn existing MetalLB configuration into a site.

    Reads manifests and kubectl dumps, the ConfigMap from before 0.13, Kubespray's variables, chart values, and the
    chart's release in Flux, Argo CD, Helmfile, Rancher Fleet or k3s. A folder is read as the repository deploys it,
    with whatever its parents set. The options supply or override what the input says. Exit status 1 with a site means
    that it was imported with errors or hazards.

    \b
    Example:
      gitops-gen import infra/metallb --out site.yaml
      gitops-gen import pools.yaml --metallb 0.15.3 --backend frr
    """
    from gitops_gen.cli.inputs import read_inputs, version_option
    from gitops_gen.importer.deliver import deliver, refuse_existing
    from gitops_gen.importer.draft import Options
    from gitops_gen.importer.run import import_site

    version = version_option(metallb) if metallb else None
    options = Options(target.value if target else None, version, backend.value if backend else None, install)
    refuse_existing(out)
    site = (out or Path("site.yaml")).resolve()
    imported = import_site(paths, read_inputs(paths), options, site, str(out or "<stdout>"))
    raise typer.Exit(deliver(imported, out))
