"""A first site, which renders as it is."""

import json
import os
import re
from pathlib import Path
from urllib.parse import quote

from gitops_gen.assets import render_template
from gitops_gen.diagnostics.errors import UsageFailure
from gitops_gen.init.repo_paths import GENERATED
from gitops_gen.init.setup import SetupFile
from gitops_gen.metallb.releases import LATEST
from gitops_gen.metallb.site_schema import editor_schema
from gitops_gen.site.discover import SUFFIX, default_name, is_site_name
from gitops_gen.sources.remote import reachable_remote_of
from gitops_gen.targets import find_target
from gitops_gen.yamlio.write import text

SCHEMA_NAME = "site.schema.json"
_LONGEST_NAME = 40


def site_path(argument: Path) -> Path:
    """The site file that a command line's folder or file name stands for."""
    is_file_name = argument.suffix in (".yaml", ".yml") or argument.exists()
    if argument.is_dir() or not is_file_name:
        return argument.resolve() / "site.yaml"
    if not is_site_name(argument):
        hint = f"name a folder, site.yaml or NAME{SUFFIX}: the hooks and Renovate look for those names"
        raise UsageFailure(f"{argument} is not a name for a site", hint)
    return argument.parent.resolve() / argument.name


def starter_files(top: Path, path: Path, target: str) -> list[SetupFile]:
    """The site, and the schema that its first line points editors to."""
    schema_path = Path(os.path.relpath(top / SCHEMA_NAME, path.parent))
    site = render_template(
        "init/site.yaml.j2",
        schema=quote(schema_path.as_posix()),
        name=_name_setting(top, path),
        target=target,
        url=_repository_url(top) if "repo" in find_target(target).sections else "",
        version=str(LATEST),
        target_version=find_target(target).starter_version(top, path.parent / GENERATED),
    )
    schema = json.dumps(editor_schema(), indent=2) + "\n"
    return [SetupFile((path.relative_to(top).as_posix(),), site), SetupFile((SCHEMA_NAME,), schema)]


def _name_setting(top: Path, path: Path) -> str:
    """The value of `name`, as YAML. Empty if the name that the path gives will do."""
    from_path = default_name(path)
    valid_name = re.sub(r"[^a-z0-9]+", "-", from_path.lower())[:_LONGEST_NAME].strip("-") or "site"
    # A clone's top folder may have any name, and the output must not depend on it.
    if valid_name == from_path and path != top / "site.yaml":
        return ""
    return text(valid_name)


def _repository_url(top: Path) -> str:
    """The URL of `origin` as YAML, or an empty string."""
    url = reachable_remote_of(top)
    return text(url) if url else ""
