"""Renovate's configuration: the presets that this repository ships, and what `init` writes."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gitops_gen.assets import plain_file
from gitops_gen.diagnostics.model import Code, Diagnostic
from gitops_gen.init.ignore_patterns import as_glob
from gitops_gen.init.repo_paths import GENERATED, SETTINGS_NAMES, Layout
from gitops_gen.metallb.layers import DEFAULT_CHART_REPO
from gitops_gen.metallb.releases import FRR_K8S_PINS, refusal
from gitops_gen.site.model import Site
from gitops_gen.yamlio.tree import canonical

COMMAND = "gitops-gen render"
CI_AUTHOR = "gitops-gen@noreply.invalid"
PRESETS = {"default.json": False, ".renovate/hosted.json": True}  # each file, and whether it is for the hosted app

MISSED = Code(
    "renovate-misses-pin",
    "note",
    "From `init`: Renovate skips the file's folder, or cannot tell which source a version in it belongs to.",
)

_SCHEMA = {"$schema": "https://docs.renovatebot.com/renovate-schema.json"}
_DEP_TYPE = "gitops-gen"
# A tag's prefix must stay the same, as one repository may tag several products.
_VERSIONING = (
    r"regex:^(?<compatibility>.*?)(?<major>\d+)\.(?<minor>\d+)(?:\.(?<patch>\d+))?(?:-(?<prerelease>[^+]+))?(?:\+.+)?$"
)
_SKIPPED_FOLDERS = {
    "node_modules",
    "bower_components",
    "vendor",
    "examples",
    "__tests__",
    "test",
    "tests",
    "__fixtures__",
}
_SOURCE_KEYS = (("chart", "repo"), ("chart", "name"), ("crds", "git"))
_PIN_KEYS = (("chart", "version"), ("crds", "tag"), ("crds", "url"))

PinSource = dict[str, Any]  # where a chart and its CRDs come from, in the shape that a site states it


class _Dependency(NamedTuple):
    """MetalLB or a component, as one site pins it."""

    name: str
    key: tuple[str, ...]  # the path of its section in the site
    source: PinSource  # without its versions
    spans_files: bool  # its version and its source are not all in one file


def preset(hosted: bool) -> dict[str, Any]:
    afterwards = "leave the output to a CI job" if hosted else f"regenerate the output with `{COMMAND}`"
    description = f"Update the versions in gitops-gen sites, and {afterwards}."
    return {**_SCHEMA, "description": description, **settings(hosted, Layout(), {})}


def whole_file(additions: Mapping[str, Any]) -> dict[str, Any]:
    return {**_SCHEMA, "extends": ["config:recommended"], **additions}


def settings(hosted: bool, layout: Layout, inherited: Mapping[str, PinSource]) -> dict[str, list[Any]]:
    manager = {
        "description": "gitops-gen: the versions of MetalLB and of components",
        "customType": "jsonata",
        "fileFormat": "yaml",
        "managerFilePatterns": [*(f"**/{name}" for name in SETTINGS_NAMES), *map(as_glob, layout.extended)],
        "matchStrings": [_query(inherited)],
        "depTypeTemplate": _DEP_TYPE,
        "versioningTemplate": _VERSIONING,
    }
    configuration: dict[str, list[Any]] = {}
    if hosted:
        # Renovate stops updating a branch that holds another author's commit.
        configuration["gitIgnoredAuthors"] = [CI_AUTHOR]
    configuration["customManagers"] = [manager]
    configuration["packageRules"] = [_grouping_rule(hosted), _broken_releases_rule(), _output_rule(layout)]
    return configuration


def _grouping_rule(hosted: bool) -> dict[str, Any]:
    rule: dict[str, Any] = {
        "description": "gitops-gen: one pull request for a chart and its CRDs, merged by a person",
        "matchDepTypes": [_DEP_TYPE],
        "groupName": "{{depName}}",
        "separateMajorMinor": False,
        "pinDigests": False,
        "automerge": False,
    }
    if not hosted:
        # In `branch` mode the command silently does not run once a user's group puts another dependency first.
        rule["postUpgradeTasks"] = {"commands": [COMMAND], "fileFilters": ["**/*"], "executionMode": "update"}
    return rule


def _broken_releases_rule() -> dict[str, Any]:
    broken = [re.escape(str(version)) for version in FRR_K8S_PINS if refusal(version, "native", None)]
    return {
        "description": "gitops-gen: these releases have no working chart",
        "matchDepTypes": [_DEP_TYPE],
        "matchDepNames": ["metallb"],
        "allowedVersions": f"!/^({'|'.join(broken)})$/",
    }


def _output_rule(layout: Layout) -> dict[str, Any]:
    return {
        "description": "gitops-gen: no manager edits the output. Keep this rule last",
        "matchFileNames": [f"**/{GENERATED}/**", *map(as_glob, layout.outputs)],
        "enabled": False,
    }


def inherited_sources(sites: Sequence[Site]) -> tuple[dict[str, PinSource], list[Diagnostic]]:
    """Renovate reads each file alone, so it must be told the source of a version when that is in another file.

    Returns those sources by name, and a note for each name that has several.
    """
    sources: dict[str, dict[str, PinSource]] = {}
    first_to_span_files: dict[str, tuple[Site, _Dependency]] = {}
    for site in sites:
        for dependency in _dependencies(site):
            sources.setdefault(dependency.name, {})[canonical(dependency.source)] = dependency.source
            if dependency.spans_files:
                first_to_span_files.setdefault(dependency.name, (site, dependency))

    inherited = {}
    notes = []
    for name in sorted(first_to_span_files):
        site, dependency = first_to_span_files[name]
        if len(sources[name]) == 1:
            inherited[name] = dependency.source
            continue
        message = f"the version of {name} is not in the file that names its source, and the sites use several sources"
        hint = "state the source beside the version"
        if "install" in dependency.source:
            message = "the version of MetalLB is not in the file that sets `install: false`, so Renovate would bump it"
            hint = "state both in one file"
        notes.append(MISSED.at(site.at(*dependency.key, "version"), name, message, hint))
    return inherited, notes


def skipped_files(top: Path, sites: Sequence[Site]) -> Iterator[Diagnostic]:
    """A note for each site whose MetalLB version, or else its own file, is in a folder that Renovate does not read."""
    for site in sites:
        span = site.at("metallb", "version")
        path = site.files[span.source]
        if not path.is_relative_to(top):
            continue
        skipped = _SKIPPED_FOLDERS.intersection(path.relative_to(top).parts)
        if skipped:
            message = f"`config:recommended` makes Renovate skip every folder named {min(skipped)}"
            yield MISSED.at(span, site.name, message, "set your own `ignorePaths`")


def _dependencies(site: Site) -> Iterator[_Dependency]:
    if site.get("metallb"):
        yield from _metallb_dependency(site)
    for name in site.get("components", default={}):
        key = ("components", name)
        spans_files = _spans_files(site, key, [*_SOURCE_KEYS, *_PIN_KEYS])
        yield _Dependency(name, key, _component_source(site, name), spans_files)


def _metallb_dependency(site: Site) -> Iterator[_Dependency]:
    key = ("metallb",)
    if site.get(*key, "install", default=True):
        chart_repo = site.get(*key, "chartRepo", default=DEFAULT_CHART_REPO)
        yield _Dependency("metallb", key, {"chartRepo": chart_repo}, _spans_files(site, key, [("chartRepo",)]))
    elif _spans_files(site, key, [("install",)]):
        # Renovate leaves the version alone only if it learns that the site does not install it.
        yield _Dependency("metallb", key, {"install": False}, spans_files=True)


def _component_source(site: Site, name: str) -> PinSource:
    source: PinSource = {}
    for section, key in (*_SOURCE_KEYS, *_PIN_KEYS):
        value = site.get("components", name, section, key)
        if value:
            is_version = (section, key) in _PIN_KEYS and "{version}" not in value
            source.setdefault(section, {})[key] = "" if is_version else value
    return source


def _spans_files(site: Site, key: tuple[str, ...], fields: Sequence[tuple[str, ...]]) -> bool:
    """Whether `version` and these fields below `key` come from more than one file."""
    files = set()
    for field in [("version",), *fields]:
        if site.get(*key, *field) is not None:
            files.add(site.at(*key, *field).source)
    return len(files) > 1


def _query(inherited: Mapping[str, PinSource]) -> str:
    """pins.jsonata on one line and without its comments, after the constants that it needs."""
    body = re.sub(r"(?ms)^/\*.*?\*/", "", plain_file("init/pins.jsonata").decode())
    constants = f"$upstream := '{DEFAULT_CHART_REPO}'; $inherited := {json.dumps(inherited)};"
    return f"({constants} {' '.join(body.split())})"
