"""The schemas and templates that ship with the tool."""

import json
from functools import cache
from importlib import import_module
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jinja2 import Environment


@cache
def load_schema(name: str) -> dict[str, Any]:
    """Parse schemas/NAME.json. The result is cached and shared, so callers must not change it."""
    schema: dict[str, Any] = json.loads((asset_folder("schemas") / f"{name}.json").read_bytes())
    return schema


@cache
def plain_file(name: str) -> bytes:
    # Read as text, so that a checkout with core.autocrlf does not change what we generate.
    return (asset_folder("templates") / name).read_text("utf-8").encode()


def fill_template(name: str, /, **values: str) -> str:
    """Fill in a template's `${name}` placeholders. `render` uses this, because Jinja is slow to import."""
    return Template(plain_file(name).decode()).substitute(values).rstrip("\n")


def render_template(name: str, /, **values: Any) -> str:
    """Render a Jinja template."""
    return _environment().get_template(name).render(values)


def asset_folder(name: str) -> Path:
    return Path(import_module(f"gitops_gen.{name}").__path__[0])


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FunctionLoader, StrictUndefined

    return Environment(
        loader=FunctionLoader(lambda name: plain_file(name).decode()),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
