"""The commands, by name. Each imports its machinery only when it runs, to keep start-up short."""

from importlib import import_module
from typing import Annotated

import typer

COMMANDS = {
    "render": "render",
    "check": "check",
    "plan": "plan",
    "audit": "audit",
    "addresses": "addresses",
    "routers": "routers",
    "explain": "explain",
    "init": "init",
    "import": "import_",
    "adopt": "adopt",
    "chart": "chart",
    "schema": "schema",
}


def _show_version(requested: bool) -> None:
    if requested:
        from importlib.metadata import version

        print(f"gitops-gen {version('gitops-gen')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """Find the commit that would take your load balancers down, before it merges."""


def dispatch(arguments: list[str]) -> None:
    app = typer.Typer(callback=_root, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
    # Only --help and a wrong command need every command loaded.
    names = [arguments[0]] if arguments and arguments[0] in COMMANDS else list(COMMANDS)
    for name in names:
        app.command(name)(import_module(f"gitops_gen.cli.{COMMANDS[name]}").command)
    app(arguments, prog_name="gitops-gen")
