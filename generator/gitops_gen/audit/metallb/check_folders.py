"""`check FOLDER` with no site: the audit of MetalLB, for what the folder holds."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from gitops_gen.audit import codes
from gitops_gen.audit.metallb import find
from gitops_gen.audit.metallb.check import Overrides, check_examined, require_version, with_overrides
from gitops_gen.audit.metallb.folders import NOT_BUILT
from gitops_gen.audit.metallb.model import Setup
from gitops_gen.audit.metallb.review import review
from gitops_gen.audit.run import Audit, apply_base_and_allow, audit_clusters, settings_at_base, with_metallb
from gitops_gen.audit.settings import FILE_NAME, AuditSettings, read_settings
from gitops_gen.diagnostics.errors import EnvironmentFailure, UsageFailure
from gitops_gen.diagnostics.model import Diagnostic
from gitops_gen.kube.crds import KUSTOMIZATION_FILES
from gitops_gen.repository.builds.runner import Runner
from gitops_gen.repository.files import YAML_SUFFIXES, Files, at_revision, on_disk
from gitops_gen.repository.flux.roots import files_with_kustomizations
from gitops_gen.repository.model import Repository
from gitops_gen.repository.top import locate_top
from gitops_gen.system.git import work_tree
from gitops_gen.yamlio.read import display_name

# The audit's findings that say that MetalLB's own objects would never be applied.
_WIRING_CODES = {
    code.name
    for code in (
        codes.CRD_DEADLOCK,
        codes.CRD_SWITCHED_OFF,
        codes.CRD_MISSING,
        codes.NAMESPACE_UNSET,
        codes.BUILD_FAILED,
    )
}


def check_folders(folders: Sequence[Path], manifests: Sequence[Path], overrides: Overrides, base: str | None) -> Audit:
    """Audit MetalLB in the folders. `manifests` are their files, even those that git ignores, such as build output."""
    top = _top_of([folder.resolve() for folder in folders])
    scopes = [folder.resolve().relative_to(top).as_posix() for folder in folders]
    paths = [path.relative_to(top).as_posix() for path in manifests]
    listed = on_disk(top)
    files = Files(top, [*listed.paths, *paths], listed.read, listed.links, listed.submodules)
    settings = read_settings(files)
    check = _FolderCheck(scopes, overrides, settings)
    manifest_paths = set(paths)

    audit = check.run(files, lambda path: path in manifest_paths)
    assert audit.metallb
    unexamined = check_examined(audit.metallb.clusters, audit.diagnostics)
    audit = audit._replace(diagnostics=audit.diagnostics + unexamined)
    before = None
    if base:
        base_files = at_revision(top, base)
        check = _FolderCheck(scopes, overrides, settings_at_base(base_files, settings))
        # Where the base states no version, it is compared as if it had today's.
        before = check.run(base_files, lambda path: path.endswith(YAML_SUFFIXES), needs_version=False)
    return apply_base_and_allow(audit, before, settings, base, is_whole_repository=False)


def _top_of(folders: list[Path]) -> Path:
    tops = {_top_around(folder) for folder in folders}
    if len(tops) == 1:
        return tops.pop()
    if any(work_tree(folder) for folder in folders):
        raise UsageFailure("these folders are not in one repository", "check each on its own, or name their files")
    return Path(os.path.commonpath(folders))


def _top_around(folder: Path) -> Path:
    """The top of the repository around a folder.

    Outside git it is the current folder, if that has the settings file or a kustomization may point out of `folder`.
    """
    if work_tree(folder) or not folder.is_relative_to(Path.cwd()):
        return locate_top(folder, FILE_NAME)[0]
    files = on_disk(folder)
    has_kustomization = any(Path(path).name in KUSTOMIZATION_FILES for path in files.paths)
    if has_kustomization or files_with_kustomizations(files) or Path(FILE_NAME).is_file():
        return Path.cwd()
    return folder


class _FolderCheck:
    def __init__(self, scopes: list[str], overrides: Overrides, settings: AuditSettings) -> None:
        self.scopes = scopes
        self.overrides = overrides
        self.settings = settings
        self.runner = Runner()

    def run(self, files: Files, is_manifest: Callable[[str], bool], needs_version: bool = True) -> Audit:
        audit = self._read_clusters(files)
        repository = audit.repository
        found = self._find(repository, is_manifest)
        setups = [with_overrides(setup, self.overrides)._replace(is_site_output=False) for setup in found.setups]
        if needs_version:
            require_version(setups)
        wiring = [item for item in audit.diagnostics if _concerns_metallb(item, setups, files)]
        metallb = review(found._replace(setups=setups), repository, self.settings)
        return with_metallb(Audit(repository, [], wiring), metallb)

    def _find(self, repository: Repository, is_manifest: Callable[[str], bool]) -> find.Found:
        files = repository.files
        setups = list(filter(self._is_in_scope, find.cluster_setups(repository)))
        paths = list(filter(is_manifest, find.unapplied(repository, self.scopes)))
        fleet, paths = find.fleet_setups(files, paths, self.runner)
        if fleet:
            # The release is usually in another bundle than the pools, and a folder may be one cluster's overlay.
            everywhere, _ = find.fleet_setups(files, find.unapplied_metallb_files(repository, "."), self.runner)
            setups += list(filter(self._is_in_scope, everywhere)) or fleet
        if setups:
            return find.with_pools_applied_by_hand(setups, paths, repository, self.runner)
        name = display_name(files.top / self.scopes[0])
        return find.Found(find.folder_setups(files, paths, self.runner, name), [])

    def _read_clusters(self, files: Files) -> Audit:
        try:
            return audit_clusters(files, ".", self.settings, self.runner)
        except EnvironmentFailure as failure:
            message = f"what Flux or Argo CD would change in these files is not checked: {failure.message}"
            return Audit(Repository(files, [], []), [], [NOT_BUILT.at(None, self.scopes[0], message, failure.hint)])

    def _is_in_scope(self, setup: Setup) -> bool:
        """Whether the folders hold the cluster's root, a part of its MetalLB, or one of its Services."""
        contents = setup.contents
        paths = [setup.root or "", *find.metallb_files(contents), *(chart.file for chart in contents.charts)]
        paths += [applied.file for applied in contents.objects if applied.resource.kind == "Service"]
        return any(find.is_within_any(path, self.scopes) for path in paths)


def _concerns_metallb(diagnostic: Diagnostic, setups: list[Setup], files: Files) -> bool:
    if diagnostic.code == NOT_BUILT.name:
        return True
    if diagnostic.code not in _WIRING_CODES or diagnostic.span is None:
        return False
    for setup in setups:
        file_names = {display_name(files.top / path) for path in find.metallb_files(setup.contents)}
        is_unread = any(diagnostic.subject.endswith(f"/{name}") for name in setup.contents.unread)
        if is_unread or diagnostic.span.source.name in file_names:
            return True
    return False
