"""Check that the site's Flux has every field that the output uses."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gitops_gen.diagnostics.model import Code, Diagnostic
from gitops_gen.site.model import Site
from gitops_gen.targets.common.settings import BAD_SETTING, check_oldest_version
from gitops_gen.targets.flux.chart_sources import OCI_REPOSITORY_SINCE
from gitops_gen.targets.flux.settings import DEFAULT_VERSION, FluxSettings
from gitops_gen.versions import minor_version

OLD_FLUX = Code(
    "flux-deletes-on-removal",
    "note",
    "Before Flux 2.5, deleting or renaming a Kustomization deletes its release and pools. The CRDs stay protected.",
)
FLUX_TOO_OLD = Code(
    "flux-version-unstated",
    "hazard",
    "The site has no `flux.version`, and the repository installs a Flux older than 2.7, which would reject the output.",
)

# `flux bootstrap` commits this file, and names the release in its header.
_BOOTSTRAP_FILE = "flux-system/gotk-components.yaml"
_BOOTSTRAP_HEADER = re.compile(rb"^# Flux Version: v([0-9]+)\.([0-9]+)", re.MULTILINE)


class InstalledFlux(NamedTuple):
    major: int
    minor: int
    file: Path

    @property
    def text(self) -> str:
        return f"{self.major}.{self.minor}"


def check_version(site: Site, settings: FluxSettings) -> Iterator[Diagnostic]:
    yield from check_oldest_version(site, "Flux", settings.version, oldest="2.3")
    if not settings.is_at_least("2.5"):
        message = "this Flux has no `deletionPolicy`, so removing a Kustomization removes what it applied"
        yield OLD_FLUX.at(site.at("flux", "version"), site.name, message, "suspend one before you delete or rename it")
    if not settings.is_at_least("2.6") and settings.decryption.get("serviceAccountName"):
        yield _too_new(site, "`decryption.serviceAccountName` needs Flux 2.6", "decryption", "serviceAccountName")
    if not settings.is_at_least("2.7") and settings.source_ref["kind"] == "ExternalArtifact":
        yield _too_new(site, "an ExternalArtifact source needs Flux 2.7", "sourceRef", "kind")
    if not settings.is_at_least(OCI_REPOSITORY_SINCE) and settings.oci_repository:
        yield _too_new(site, f"`ociRepository` needs Flux {OCI_REPOSITORY_SINCE}", "ociRepository")
    if not settings.version:
        yield from _check_bootstrapped_version(site)


def starter_version(root: Path, output: Path) -> str:
    """The Flux release that the repository installs, if it says. Otherwise the one that the output assumes."""
    installed = _bootstrapped_version(root, output)
    return installed.text if installed else DEFAULT_VERSION


def _too_new(site: Site, message: str, *key: str) -> Diagnostic:
    hint = "remove the setting, or upgrade Flux and raise `flux.version`"
    return BAD_SETTING.at(site.at("flux", *key), site.name, message, hint)


def _check_bootstrapped_version(site: Site) -> Iterator[Diagnostic]:
    """Block output that is too new for the Flux in gotk-components.yaml.

    That file never chooses the output's version: a stale copy would silently remove protections.
    """
    installed = _bootstrapped_version(site.root, site.stated_output)
    if installed and (installed.major, installed.minor) < minor_version(DEFAULT_VERSION):
        name = installed.file.relative_to(site.root).as_posix()
        message = f"{name} installs Flux {installed.text}, and the output is for Flux {DEFAULT_VERSION} by default"
        hint = f'set `flux.version` to the release that the cluster runs, such as "{installed.text}"'
        yield FLUX_TOO_OLD.at(site.at("target"), site.name, message, hint)


def _bootstrapped_version(root: Path, output: Path) -> InstalledFlux | None:
    """The Flux that the repository installs. Of several clusters any may be the site's, so this is the newest."""
    found = []
    for path in _bootstrap_files(root, output):
        with path.open("rb") as file:
            header = _BOOTSTRAP_HEADER.search(file.read(1024))
        if header:
            found.append(InstalledFlux(int(header[1]), int(header[2]), path))
    return max(found, default=None)


def _bootstrap_files(root: Path, output: Path) -> list[Path]:
    """The gotk-components.yaml of the cluster whose folder holds the output, or else of every clusters/* folder."""
    for folder in output.parents:
        if folder.is_relative_to(root) and (folder / _BOOTSTRAP_FILE).is_file():
            return [folder / _BOOTSTRAP_FILE]
    return [path for path in root.glob(f"clusters/*/{_BOOTSTRAP_FILE}") if path.is_file()]
