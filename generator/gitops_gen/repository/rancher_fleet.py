"""Which files make up a bundle of Rancher Fleet."""

import posixpath
from collections.abc import Iterator

from gitops_gen.repository.builds.helm_inputs import read_map
from gitops_gen.repository.files import YAML_SUFFIXES, Files, is_within, join, parent_of

BUNDLE_FILES = ("fleet.yaml", "fleet.yml")  # in the order that Fleet tries them
OVERLAYS = "overlays"


def bundle_file_in(files: Files, folder: str) -> str | None:
    for name in BUNDLE_FILES:
        path = join(folder, name)
        options = read_map(files, path)
        # A Kubernetes manifest may happen to have that name.
        if options is not None and "apiVersion" not in options:
            return path
    return None


def bundle_file_around(files: Files, path: str) -> str | None:
    """The fleet.yaml of the innermost bundle that holds `path`."""
    folder = parent_of(path)
    while True:
        bundle_file = bundle_file_in(files, folder)
        if bundle_file or folder == ".":
            return bundle_file
        folder = parent_of(folder)


def manifests_in(files: Files, folder: str) -> Iterator[tuple[str, str]]:
    """The plain manifests of a bundle or of an overlay: each one's name in that folder, and its path.

    A subfolder with a fleet.yaml is a bundle of its own.
    """
    paths = list(files.below(folder))
    excluded = [join(folder, OVERLAYS)]
    for path in paths:
        if posixpath.basename(path) in BUNDLE_FILES and parent_of(path) != folder:
            excluded.append(parent_of(path))
    for path in paths:
        is_manifest = path.endswith((*YAML_SUFFIXES, ".json")) and posixpath.basename(path) not in BUNDLE_FILES
        if is_manifest and not any(is_within(path, other) for other in excluded):
            yield path.removeprefix(f"{folder}/"), path


def patched_by(name: str) -> str | None:
    """The name of the file that an overlay's file patches. None if it is a whole manifest."""
    return name.replace("_patch.", ".", 1) if "_patch." in name else None
