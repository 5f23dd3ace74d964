"""Find the site files that a command line refers to."""

import os
from collections.abc import Sequence
from pathlib import Path

from gitops_gen.diagnostics.errors import UsageFailure
from gitops_gen.system.git import tracked, work_tree

SUFFIX = ".site.yaml"


class NoSites(UsageFailure):
    """A folder on the command line holds no site."""


def is_site_name(path: Path) -> bool:
    return path.name == "site.yaml" or path.name.endswith(SUFFIX)


def default_name(path: Path) -> str:
    return path.name.removesuffix(SUFFIX) if path.name.endswith(SUFFIX) else path.parent.name


def sites_below(folder: Path) -> list[Path]:
    """The site files at any depth. In git, only tracked ones count, so that a draft blocks nothing."""
    top = work_tree(folder)
    found = tracked(top, "*site.yaml") if top else folder.rglob("*site.yaml")
    return sorted(path for path in found if is_site_name(path) and path.is_relative_to(folder) and path.is_file())


def whole_fleet() -> Path:
    """The folder that a command with no SITE covers."""
    return work_tree(Path.cwd()) or Path.cwd()


def fleet_around(site: Path) -> Path:
    """The folder in which to look for the other sites of this site's fleet."""
    top = work_tree(site.parent)
    if top:
        return top
    return Path.cwd() if site.is_relative_to(Path.cwd()) else site.parent


def scope_of(arguments: Sequence[Path]) -> list[Path]:
    """The folders among the arguments, as absolute paths. With no arguments, the whole fleet's folder."""
    paths = arguments or [whole_fleet()]
    return [path.resolve() for path in paths if path.is_dir()]


def find_sites(arguments: Sequence[Path], may_be_empty: bool = False) -> list[Path]:
    """The absolute path of each site that a command line names, or that is in a folder that it names."""
    sites: list[Path] = []
    for argument in arguments or [whole_fleet()]:
        if not argument.exists():
            raise UsageFailure(f"{argument} does not exist", "`gitops-gen init` writes a starter site")
        if argument.is_dir():
            sites += sites_below(argument.resolve())
        else:
            sites.append(argument.parent.resolve() / argument.name)
    if not may_be_empty:
        require_sites(arguments, sites)
    return list(dict.fromkeys(sites))


def folders_without(folders: Sequence[Path], sites: Sequence[Path]) -> list[Path]:
    """The folders that hold none of `sites`."""
    return [folder for folder in folders if not _holds_any(folder, sites)]


def require_sites(arguments: Sequence[Path], sites: Sequence[Path], skipped: Sequence[Path] = ()) -> None:
    """Raise NoSites if a folder among the arguments holds no site.

    `skipped` are the files that are named like a site, but belong to another tool.
    """
    empty = folders_without(scope_of(arguments), sites)
    if empty:
        place = os.path.relpath(empty[0]) if arguments else "this repository"
        hint = "in git, only tracked sites are found: `git add` a new site, or name it"
        message = f"no site.yaml or *{SUFFIX} in {place}"
        if skipped:
            message += f"; {os.path.relpath(skipped[0])} has none of a site's keys, so it is taken for another tool's"
        raise NoSites(message, hint)


def _holds_any(folder: Path, sites: Sequence[Path]) -> bool:
    return any(site.is_relative_to(folder) for site in sites)
