"""The argocd-apps chart, whose values are Applications. Many repositories keep their root Application there."""

from typing import Any

from gitops_gen.kube.resource import Manifest
from gitops_gen.repository.files import Files
from gitops_gen.repository.model import APPLICATION, APPLICATION_SET, AppliedObject, InstalledChart, map_at, text_at

CHART = "argocd-apps"

_SECTIONS = {"applications": APPLICATION, "applicationsets": APPLICATION_SET, "projects": "AppProject"}
_METADATA_FIELDS = ("name", "namespace", "finalizers", "additionalAnnotations", "additionalLabels")


def objects_of(releases: list[InstalledChart], file: str, files: Files) -> list[AppliedObject]:
    objects = []
    for release in releases:
        if release.chart != CHART or release.is_local:
            continue
        for section, kind in _SECTIONS.items():
            entries = _by_name(release.values.get(section))
            objects += [AppliedObject(_manifest(kind, name, entry, release), file, files) for name, entry in entries]
    return objects


def _by_name(section: Any) -> list[tuple[str, Manifest]]:
    """A section's entries with their names. A section is a list before version 2 of the chart, and a map since."""
    if isinstance(section, list):
        return [(text_at(entry, "name"), map_at(entry)) for entry in section]
    return [(name, entry) for name, entry in map_at(section).items() if isinstance(entry, dict)]


def _manifest(kind: str, name: str, entry: Manifest, release: InstalledChart) -> Manifest:
    metadata = {
        "name": name,
        "namespace": text_at(entry, "namespace") or release.namespace,
        "annotations": map_at(entry, "additionalAnnotations"),
    }
    spec = {key: value for key, value in entry.items() if key not in _METADATA_FIELDS}
    return {"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}
