"""Turn a site's files into a Site, and check everything in it but its Kubernetes objects."""

import os
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from gitops_gen.assets import load_schema
from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Code, Diagnostic, Source, Span
from gitops_gen.kube.schema import Schema
from gitops_gen.site.discover import SUFFIX, default_name
from gitops_gen.site.extends import NOT_A_SITE, SiteFiles
from gitops_gen.site.inputs import Inputs
from gitops_gen.site.lint import lint
from gitops_gen.site.model import Site
from gitops_gen.system.files import NOT_OURS, first_link
from gitops_gen.system.git import work_tree
from gitops_gen.yamlio.read import display_name

PATH_NOT_UTF8 = Code("path-not-utf8", "error", "The path of a site or its output is not UTF-8, which YAML cannot hold.")


@cache
def _schema() -> Schema:
    return Schema(load_schema("site"))


def load_site(
    path: Path, files: SiteFiles | None = None, target: str | None = None, out: Path | None = None
) -> tuple[Site, list[Diagnostic]]:
    """Load the site file at the absolute `path`. Raise Refused if its files cannot be read, or hold no settings."""
    inputs = Inputs()
    settings, sources = (files or SiteFiles()).merged(path, inputs)
    source = next(source for source, file in sources.items() if file == path)
    if not settings:
        hint = "`gitops-gen init` writes a starter"
        raise Refused(NOT_A_SITE.at(Span(source, 0, 0), source.name, "the site is empty", hint))
    if target:
        settings["target"] = target
    return site_from(path, source, settings, sources, inputs, out)


def site_from(
    path: Path,
    source: Source,
    settings: dict[str, Any],
    sources: Mapping[Source, Path],
    inputs: Inputs | None = None,
    out: Path | None = None,
) -> tuple[Site, list[Diagnostic]]:
    """Build a site from settings that are already parsed. `sources` maps their sources to file paths."""
    start = Span(source, 0, 0)
    name = _as_utf8(default_name(path))
    data, diagnostics = _schema().check(settings, name, start)

    folder = path.parent
    inputs = inputs or Inputs()
    site = Site(path, data, source, sources, inputs, name, target="", root=folder, output=folder, stated_output=folder)
    site = site._replace(name=site.get("name", default=name), target=site.get("target", default=""))
    root = _repository_root(site)
    written = _output_as_written(site)
    own_output = site.inputs.resolve(folder, str(written))
    output = Path(os.path.realpath(out)) if out else own_output
    stated_output = output if output.is_relative_to(root) else own_output
    site = site._replace(root=root, output=output, stated_output=stated_output, preview=output != own_output)

    diagnostics += _check_no_link(site, out.absolute() if out else written)
    diagnostics += _check_utf8_paths(site)
    return site, [*diagnostics, *lint(site)]


def _repository_root(site: Site) -> Path:
    if site.get("repo", "root"):
        return site.path_at("repo", "root")
    return work_tree(site.path.parent) or site.path.parent


def _output_as_written(site: Site) -> Path:
    """The site's own output folder, with no symbolic link followed."""
    if site.get("output"):
        return site.folder_of("output") / str(site.get("output")).replace("{name}", site.name)
    if site.path.name.endswith(SUFFIX):
        return site.path.parent / "generated" / default_name(site.path)
    return site.path.parent / "generated"


def _check_no_link(site: Site, output: Path) -> Iterator[Diagnostic]:
    """Reject a symbolic link in the output path, as a commit could point one anywhere.

    Links above the repository are allowed, because no commit controls them.
    """
    if link := first_link(output, below=site.root):
        name = display_name(link)
        message = f"{name} is a symbolic link, and the output is never written through one"
        yield NOT_OURS.at(site.at("output"), name, message, "remove the link, or name the real folder in `output`")


def _check_utf8_paths(site: Site) -> Iterator[Diagnostic]:
    """Check the two paths that the output records: its own in the repository, and the site's relative to it."""
    for path in (site.repo_path, os.path.relpath(site.path, site.stated_output)):
        shown = _as_utf8(path)
        if shown != path:
            message = f"the path {shown} is not valid UTF-8, so the output cannot name it"
            yield PATH_NOT_UTF8.at(site.at("output"), site.name, message, "rename the file or folder")
            return


def _as_utf8(name: str) -> str:
    """A file's name, with the bytes that are not UTF-8 escaped."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
