"""Build the kustomizations and charts of folders that no engine of the repository applies."""

import posixpath

from gitops_gen.importer.deployed.model import Deployment
from gitops_gen.importer.deployed.scope import INDEX_FILES, Scope
from gitops_gen.metallb.layers import NAME
from gitops_gen.metallb.releases import DEFAULT_NAMESPACE
from gitops_gen.repository.argocd.applications import kustomize_source
from gitops_gen.repository.builds.helm_inputs import helm_build, is_chart
from gitops_gen.repository.builds.runner import Runner
from gitops_gen.repository.entries import entries_for
from gitops_gen.repository.files import Files, is_within, parent_of
from gitops_gen.repository.follow import take_result
from gitops_gen.repository.model import BOOTSTRAP, InstalledChart, Owner, Ref
from gitops_gen.repository.read import site_outputs


def applied_by_hand(files: Files, scope: Scope, runner: Runner) -> list[Deployment]:
    """Build the named folders as one deployment, or as one for each overlay outside them that uses them.

    Each such overlay stands for another cluster.
    """
    outermost = sorted(_outermost_folders(files, scope))
    inside = [_build_folder(files, folder, runner) for folder in outermost if scope.holds(folder)]
    overlays = [_build_folder(files, folder, runner) for folder in outermost if not scope.holds(folder)]
    if inside and not overlays:
        return [Deployment(inside[0].ref.name, inside, files)]
    return [Deployment(overlay.ref.name, [*inside, overlay], files) for overlay in overlays]


def _outermost_folders(files: Files, scope: Scope) -> set[str]:
    """The kustomizations and charts that lead to something in the scope, and that no kustomization lists."""
    generated = Scope(scope.top, site_outputs(files))
    paths = [path for path in files.paths if scope.holds(path) and not generated.holds(path)]
    with_index = {parent_of(path) for path in paths if posixpath.basename(path) in INDEX_FILES}
    buildable = {folder for folder in with_index if not _is_part_of_a_chart(files, folder, with_index)}
    outermost: set[str] = set()
    for entry in entries_for(files, [*buildable, *paths]):
        if entry.loose_files:
            outermost.update(buildable.intersection(entry.loose_files))
        else:
            outermost.add(entry.folder)
    return outermost


def _is_part_of_a_chart(files: Files, folder: str, folders: set[str]) -> bool:
    return any(other != folder and is_within(folder, other) and is_chart(files, other) for other in folders)


def _build_folder(files: Files, folder: str, runner: Runner) -> Owner:
    owner = Owner(Ref(BOOTSTRAP, "", folder), None, None)
    if is_chart(files, folder):
        owner.releases.append(InstalledChart(NAME, DEFAULT_NAMESPACE, NAME, "", folder, {}, True, is_local=True))
        build = helm_build(files, folder, owner.releases[0])
    else:
        build = kustomize_source(files, folder, {})
    runner.run([build])
    take_result(owner, build, files)
    return owner
