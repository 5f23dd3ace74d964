"""Read one cluster, from a Flux root or from folders that are applied by hand."""

import posixpath

from gitops_gen.repository import entries
from gitops_gen.repository.argocd import apps_chart
from gitops_gen.repository.builds.runner import Runner
from gitops_gen.repository.context import Context
from gitops_gen.repository.entries import EntryPoint
from gitops_gen.repository.files import Files, join
from gitops_gen.repository.flux import roots, sources
from gitops_gen.repository.flux.kustomizations import folder_of
from gitops_gen.repository.follow import follow, in_namespace, read_owners, take_result
from gitops_gen.repository.model import BOOTSTRAP, KUSTOMIZATION, AppliedObject, Cluster, Owner, Ref, map_at, text_at
from gitops_gen.repository.urls import repository_id


class ClusterReader:
    def __init__(self, files: Files, runner: Runner, remotes: set[str]) -> None:
        self.files = files
        self.runner = runner
        self.remotes = remotes

    def from_flux_root(self, root: roots.FluxRoot) -> Cluster:
        others = [_with_namespace(applied) for applied in root.others]
        kustomization = self._after_own_patches(_with_namespace(root.kustomization), others, root.source_folder)
        bootstrap = _bootstrap(root.folder)
        bootstrap.objects = [*others, kustomization]
        bootstrap.inputs.add(root.kustomization.file)
        context = self._context(bootstrap.objects, [kustomization], root.source_folder)
        return Cluster(root.folder, follow(bootstrap, context), True, context.own_sources, context.own_urls)

    def _after_own_patches(
        self, kustomization: AppliedObject, others: list[AppliedObject], source_folder: str | None
    ) -> AppliedObject:
        """The root Kustomization as its own folder applies it. That folder often patches in variables or patches."""
        owner = Owner(kustomization.ref, kustomization, None)
        read_owners([owner], self._context(others, [kustomization], source_folder))
        for applied in owner.objects:
            if applied.ref == owner.ref and folder_of(map_at(applied.data, "spec")) == folder_of(owner.spec):
                return applied
        return kustomization

    def from_entries(self, entry_points: list[EntryPoint], owner_files: set[str]) -> Cluster:
        root = posixpath.commonpath([entry.folder for entry in entry_points]) or "."
        bootstrap = _bootstrap(root)
        builds = [entries.entry_build(self.files, entry, owner_files) for entry in entry_points]
        self.runner.run(builds)
        for build in builds:
            take_result(bootstrap, build, self.files)
            bootstrap.objects += apps_chart.objects_of(build.releases, join(build.folder, "values.yaml"), self.files)
        bootstrap.objects = [_with_namespace(applied) for applied in bootstrap.objects]
        on_own_source = [applied for applied in bootstrap.objects if self._is_on_own_source(applied)]
        context = self._context(bootstrap.objects, on_own_source)
        context.own_sources.add(Ref("GitRepository", roots.NAMESPACE, roots.NAMESPACE))  # as `flux bootstrap` names it
        context.own_urls |= entries.likely_own_urls(bootstrap.objects, self.files)
        return Cluster(root, follow(bootstrap, context), False, context.own_sources, context.own_urls)

    def _is_on_own_source(self, applied: AppliedObject) -> bool:
        """Whether `applied` is a Flux Kustomization whose path is a subfolder of this repository."""
        if not (applied.is_owner and applied.kind == KUSTOMIZATION):
            return False
        spec = map_at(applied.data, "spec")
        is_here = folder_of(spec) != "." and self.files.is_folder(folder_of(spec))
        return is_here and text_at(spec, "sourceRef", "kind") != "ExternalArtifact"

    def _context(
        self, objects: list[AppliedObject], on_own_source: list[AppliedObject], source_folder: str | None = "."
    ) -> Context:
        context = Context(self.files, self.runner, self.remotes)
        context.source_folder = source_folder
        for applied in objects:
            context.add(applied)
        for applied in on_own_source:
            source = sources.reference(map_at(applied.data, "spec", "sourceRef"), applied.namespace)
            context.own_sources.add(source)
            context.own_urls.add(repository_id(sources.address_of(source, context)))
        return context


def _bootstrap(root: str) -> Owner:
    return Owner(Ref(BOOTSTRAP, "", root), None, None)


def _with_namespace(applied: AppliedObject) -> AppliedObject:
    """Default a Flux or Argo CD object's namespace: whoever applies it by hand gives one on the command line."""
    if applied.group.endswith("fluxcd.io"):
        return in_namespace(applied, roots.NAMESPACE)
    if applied.group == "argoproj.io":
        return in_namespace(applied, entries.ARGOCD_NAMESPACE)
    return applied
