"""Where a repository keeps its settings and its output, as far as the usual names do not say."""

import glob
import os
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.output.lock import LOCK_NAME, read_lock
from gitops_gen.site.discover import SUFFIX
from gitops_gen.site.extends import SiteFiles
from gitops_gen.site.load import load_site
from gitops_gen.site.model import Site
from gitops_gen.system.git import tracked, work_tree

GENERATED = "generated"
SETTINGS_NAMES = ("site.yaml", f"*{SUFFIX}", "defaults.yaml", "*.defaults.yaml")
ANY_NAME = "{name}"


class Layout(NamedTuple):
    """Paths from the top of the repository. The default layout is the usual names alone."""

    extended: Sequence[str] = ()  # files that sites extend, and that have none of SETTINGS_NAMES
    outputs: Sequence[str] = ()  # what `owns_generated` does not cover; a folder ends in /, and ANY_NAME is a wildcard
    owns_generated: bool = True  # every folder named GENERATED holds only our output


def load_sites(paths: Sequence[Path]) -> list[Site]:
    """Load the sites, and reject any error: a set-up from such a site could be incomplete, or copy a credential."""
    files = SiteFiles()
    sites = []
    errors = []
    for path in paths:
        site, diagnostics = load_site(path, files)
        sites.append(site)
        errors += [diagnostic for diagnostic in diagnostics if diagnostic.severity == "error"]
    if errors:
        raise Refused(*errors)
    return sites


def find_layout(top: Path, sites: Sequence[Site], starter: Path | None) -> Layout:
    """Find where the sites' settings and output are. `starter` is a site that is about to be written."""
    settings_files: set[Path] = set()
    for site in sites:
        settings_files.update(site.files.values())
    owns_generated = _owns_generated(top, {site.output for site in sites})
    settings_folders: set[Path] = set()
    for path in settings_files:
        settings_folders.update(path.parents)
    outputs: set[str] = set()
    for pattern, folders in _outputs_by_pattern(top, sites, owns_generated).items():
        outputs.update(_paths_to_ignore(top, pattern, folders, settings_folders))
    if starter and not owns_generated:
        outputs.add(f"{_relative(top, starter.parent / GENERATED)}/")
    return Layout(_unusually_named(top, settings_files), sorted(outputs), owns_generated)


def _unusually_named(top: Path, settings_files: Collection[Path]) -> list[str]:
    paths = []
    for path in settings_files:
        has_usual_name = any(fnmatchcase(path.name, name) for name in SETTINGS_NAMES)
        if path.is_relative_to(top) and not has_usual_name:
            paths.append(_relative(top, path))
    return sorted(paths)


def _owns_generated(top: Path, outputs: set[Path]) -> bool:
    """Whether every tracked folder named GENERATED holds only our output.

    If one holds another tool's files, ignoring that name would turn off the user's checks on them.
    """
    if work_tree(top) is None:
        return True
    in_generated = tracked(top, f":(glob)**/{GENERATED}/**")
    return all(outputs.intersection(path.parents) for path in in_generated)


def _outputs_by_pattern(top: Path, sites: Sequence[Site], owns_generated: bool) -> dict[str, set[Path]]:
    """Group the output folders by the `output` setting as it is written, with ANY_NAME still in it."""
    by_pattern: dict[str, set[Path]] = {}
    for site in sites:
        if not site.output.is_relative_to(top):
            continue
        if owns_generated and GENERATED in site.output.relative_to(top).parts:
            continue
        written = site.folder_of("output") / site.get("output") if site.get("output") else site.output
        by_pattern.setdefault(_relative(top, written.resolve()), set()).add(site.output)
    return by_pattern


def _paths_to_ignore(top: Path, pattern: str, folders: set[Path], settings_folders: Collection[Path]) -> Iterator[str]:
    """One pattern for all these folders and for those to come, unless it would also hide something of the user's."""
    matches = glob.glob(f"{glob.escape(pattern).replace(ANY_NAME, '*')}/", root_dir=top)
    if folders.isdisjoint(settings_folders) and folders.issuperset(top / match for match in matches):
        yield f"{pattern}/"
        return
    for folder in folders:
        prefix = "" if folder == top else f"{_relative(top, folder)}/"
        if folder in settings_folders:
            yield from (prefix + name for name in _our_entries(folder))
        else:
            yield prefix


def _our_entries(folder: Path) -> Iterator[str]:
    """What to ignore in an output folder that also holds the user's files: our top-level files and our subfolders."""
    lock = read_lock(folder)
    if lock is None:
        return
    yield LOCK_NAME
    for name in lock.files:
        parent = os.path.dirname(name)
        yield f"{parent}/" if parent else name


def _relative(top: Path, path: Path) -> str:
    return Path(os.path.relpath(path, top)).as_posix()
