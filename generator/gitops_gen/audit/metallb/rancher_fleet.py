"""MetalLB in Rancher Fleet's bundles. Each entry of `targetCustomizations` that gets pools stands for a cluster."""

import posixpath
from collections.abc import Iterator
from typing import Any

from gitops_gen.audit.metallb.contents import add_chart, has_metallb
from gitops_gen.audit.metallb.folders import Group, Part, built_contents, group_by_cluster, read_loose, run_by_hand
from gitops_gen.audit.metallb.model import Chart, Contents
from gitops_gen.kube.resource import Resource
from gitops_gen.repository.argocd.applications import kustomize_source
from gitops_gen.repository.builds.helm_inputs import helm_build, is_chart, overlay_values, read_map
from gitops_gen.repository.builds.kustomize_inputs import kustomization_in
from gitops_gen.repository.builds.runner import Runner
from gitops_gen.repository.files import Files, join, parent_of
from gitops_gen.repository.model import InstalledChart, list_at, map_at, text_at
from gitops_gen.repository.rancher_fleet import OVERLAYS, manifests_in, patched_by
from gitops_gen.repository.urls import last_part
from gitops_gen.yamlio.tree import locate, merge


class Bundle:
    def __init__(self, files: Files, file: str, runner: Runner) -> None:
        self.files = files
        self.file = file
        self.folder = parent_of(file)
        self.runner = runner
        self.options = read_map(files, file) or {}
        self.targets: dict[str, Any] = {}
        for index, target in enumerate(list_at(self.options, "targetCustomizations")):
            self.targets.setdefault(text_at(target, "name") or f"target{index:03}", map_at(target))
        self._by_target: dict[str, Contents] = {}

    def contents_for(self, target: str) -> Contents:
        """A cluster that none of its targets names gets the bundle as it is."""
        target = target if target in self.targets else ""
        if target not in self._by_target:
            self._by_target[target] = self._read(merge(self.options, self.targets.get(target, {})))
        return self._by_target[target]

    def _read(self, options: dict[str, Any]) -> Contents:
        if options.get("doNotDeploy") is True:
            return Contents()
        chart_folder = join(self.folder, text_at(options, "helm", "chart"))
        kustomize_folder = join(self.folder, text_at(options, "kustomize", "dir"))
        if is_chart(self.files, chart_folder):
            build = helm_build(self.files, chart_folder, self._release(options)._replace(values_complete=False))
        elif text_at(options, "helm", "chart") or text_at(options, "helm", "repo"):
            return self._remote_chart(options)
        elif kustomization_in(self.files, kustomize_folder):
            build = kustomize_source(self.files, kustomize_folder, {})
        else:
            return self._plain_files(list_at(options, "yaml", "overlays"))
        return built_contents(run_by_hand([build], self.runner)[0], self.files)

    def _release(self, options: dict[str, Any]) -> InstalledChart:
        helm = map_at(options, "helm")
        layers = [read_map(self.files, join(self.folder, str(name))) for name in list_at(helm, "valuesFiles")]
        values = map_at(helm, "values")
        for layer in layers:
            values = overlay_values(values, layer or {})
        url = text_at(helm, "repo") or text_at(helm, "chart")
        return InstalledChart(
            name=text_at(helm, "releaseName") or posixpath.basename(self.folder),
            namespace=text_at(options, "namespace") or text_at(options, "defaultNamespace"),
            chart=last_part(text_at(helm, "chart") or url),
            version=text_at(helm, "version"),
            url=url,
            values=values,
            values_complete=None not in layers and not helm.get("valuesFrom"),
        )

    def _remote_chart(self, options: dict[str, Any]) -> Contents:
        contents = Contents()
        release = self._release(options)
        values = Resource(release.values, locate(options, "helm", "chart"))
        add_chart(contents, Chart(release, values, self.file))
        return contents

    def _plain_files(self, overlays: list[Any]) -> Contents:
        """An overlay's file is added, or replaces the one with its name."""
        chosen = dict(manifests_in(self.files, self.folder))
        patches = []
        for overlay in overlays:
            for name, path in manifests_in(self.files, join(self.folder, f"{OVERLAYS}/{overlay}")):
                if patched := patched_by(name):
                    chosen.pop(patched, None)
                    patches.append(path)
                else:
                    chosen[name] = path
        contents = Contents(part.contents for part in read_loose(self.files, list(chosen.values())))
        contents.unread += patches
        return contents


def fleet_clusters(bundles: list[Bundle]) -> Iterator[Group]:
    for target in _targets_with_pools(bundles):
        parts = [Part(bundle.folder, bundle.contents_for(target)) for bundle in bundles]
        # Nothing here says which clusters get a bundle, so the Services of the other bundles are left out.
        parts = [part for part in parts if has_metallb(part.contents) or part.contents.unread]
        for group in group_by_cluster(parts, "."):
            folder = _folder_of_pools(group) or bundles[0].folder
            yield Group(f"{folder} ({target})" if target else folder, group.parts)


def _targets_with_pools(bundles: list[Bundle]) -> list[str]:
    """The empty name stands for the clusters that get a bundle as it is."""
    targets: dict[str, None] = {}
    for bundle in bundles:
        for name in bundle.targets or [""]:
            if bundle.contents_for(name).has_pools:
                targets[name] = None
    return list(targets) or [""]


def _folder_of_pools(group: Group) -> str | None:
    return next((part.folder for part in reversed(group.parts) if part.contents.has_pools), None)
