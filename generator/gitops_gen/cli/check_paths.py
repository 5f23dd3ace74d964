"""The `check` command, once its options are parsed. It checks either sites, or manifests that have no site."""

from pathlib import Path

from gitops_gen.cli.inputs import holds_only_manifests, is_manifest_file, manifests_in, read_inputs, version_option
from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Diagnostic, blocks
from gitops_gen.metallb.releases import BACKENDS
from gitops_gen.report.console import Format, one_line, say, show
from gitops_gen.site.discover import NoSites, whole_fleet


def check_paths(
    paths: list[Path],
    metallb: str | None = None,
    backend: str | None = None,
    offline: bool = False,
    base: str | None = None,
    style: Format = Format.TEXT,
) -> int:
    if metallb or backend or any(map(is_manifest_file, paths)):
        return _check_without_site(paths or [Path()], metallb, backend, base, style)
    try:
        return _check_sites(paths, offline, base, style)
    except NoSites:
        folders = paths or [whole_fleet()]
        if not holds_only_manifests(folders):
            raise
        return _check_without_site(folders, None, None, base, style)


def _check_sites(paths: list[Path], offline: bool, base: str | None, style: Format) -> int:
    from gitops_gen.fleet.model import RunOptions
    from gitops_gen.fleet.run import compile_arguments

    run = compile_arguments(paths, RunOptions(offline, writing=False, base=base))
    return _report(run.diagnostics, [], style)


def _check_without_site(
    paths: list[Path], metallb: str | None, backend: str | None, base: str | None, style: Format
) -> int:
    from gitops_gen.audit.metallb.check import Overrides, check_manifests

    version = version_option(metallb) if metallb else None
    known_backend = next((name for name in BACKENDS if name == backend), None)
    overrides = Overrides(version, known_backend)
    try:
        if not all(path.is_dir() for path in paths):
            return _report(check_manifests(read_inputs(paths), overrides), [], style)
        from gitops_gen.audit.command import print_plan
        from gitops_gen.audit.metallb.check_folders import check_folders

        audit = check_folders(paths, manifests_in(paths), overrides, base)
    except Refused as refusal:
        return _report(refusal.diagnostics, [], style)
    if style == Format.TEXT:
        print_plan(audit)
    return _report(audit.diagnostics, audit.metallb.as_lines() if audit.metallb else [], style)


def _report(diagnostics: list[Diagnostic], summary: list[str], style: Format) -> int:
    show(diagnostics, style)
    if style == Format.TEXT:
        for line in summary:
            say(one_line(line))
        if not diagnostics:
            say("No faults found.")
    return int(blocks(diagnostics))
