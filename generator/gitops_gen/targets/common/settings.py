"""Read a target's section of a site, and check what Flux and Argo CD both need."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar

from gitops_gen.diagnostics.model import Code, Diagnostic
from gitops_gen.kube.resource import Manifest
from gitops_gen.site.model import Site
from gitops_gen.targets.model import OutputFiles
from gitops_gen.versions import minor_version
from gitops_gen.yamlio.read import display_name
from gitops_gen.yamlio.tree import KeyPath

BAD_SETTING = Code("target-setting", "error", "The target lacks a setting that it needs, or cannot do what is asked.")
CANNOT_ORDER = Code(
    "target-cannot-order",
    "error",
    "`target: kustomize` applies everything at once. It cannot install a release, or make one layer wait for another.",
)
OUTSIDE_REPOSITORY = Code(
    "output-outside-repository",
    "error",
    "Flux and Argo CD find the layers by their path in the repository, so the output must lie below `repo.root`.",
)

SectionT = TypeVar("SectionT", bound=NamedTuple)


def read_section(site: Site, section: str, defaults: SectionT) -> SectionT:
    """`defaults`, with the values that the site sets. The key `retryInterval` sets the field `retry_interval`."""
    stated = {}
    for field in defaults._fields:
        value = site.get(section, _site_key(field))
        if value is not None:
            stated[field] = value
    return defaults._replace(**stated)


def section_defaults(section: str, defaults: NamedTuple) -> dict[KeyPath, Any]:
    return {(section, _site_key(field)): value for field, value in defaults._asdict().items()}


def _site_key(field: str) -> str:
    return re.sub("_(.)", lambda match: match[1].upper(), field)


def check_oldest_version(site: Site, title: str, stated: str, oldest: str) -> Iterator[Diagnostic]:
    if stated and minor_version(stated) < minor_version(oldest):
        message = f"the output needs {title} {oldest} or later"
        yield BAD_SETTING.at(site.at(site.target, "version"), site.name, message, f"upgrade {title} first")


def check_output_in_repository(site: Site) -> Iterator[Diagnostic]:
    if not site.stated_output.is_relative_to(site.root):
        span = site.at("repo", "root") if site.get("repo", "root") else site.at("output")
        message = f"the output folder {display_name(site.stated_output)} is not below {display_name(site.root)}"
        yield OUTSIDE_REPOSITORY.at(span, site.name, message, "set `repo.root` to the repository's top folder")


def documents(files: OutputFiles, path: str) -> list[Manifest]:
    content = files[path]
    return [] if isinstance(content, bytes) else list(content)
