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
        self.customizations: dict[str, Any] = {}
        for index, customization in enumerate(list_at(self.options, "targetCustomizations")):
            self.customizations.setdefault(text_at(customization, "name") or f"target{index:03}", map_at(customization))
        self._by_customization: dict[str, Contents] = {}

    def contents_for(self, customization: str) -> Contents:
        """What the bundle deploys for an entry of `targetCustomizations`. Any other name gets it uncustomised."""
        customization = customization if customization in self.customizations else ""
        if customization not in self._by_customization:
            self._by_customization[customization] = self._read(
                merge(self.options, self.customizations.get(customization, {}))
            )
        return self._by_customization[customization]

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
        (owner,) = run_by_hand([build], self.runner)
        return built_contents(owner, self.files)

    def _release(self, options: dict[str, Any]) -> InstalledChart:
        helm = map_at(options, "helm")
        layers = [read_map(self.files, join(self.folder, str(name))) for name in list_at(helm, "valuesFiles")]
        values = overlay_values(map_at(helm, "values"), *layers)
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
        """Read the bundle's manifests. An overlay adds or replaces files; a file that it patches counts as unread."""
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
    for customization in _customizations_with_pools(bundles):
        parts = [Part(bundle.folder, bundle.contents_for(customization)) for bundle in bundles]
        # Nothing here says which clusters get a bundle, so the Services of the other bundles are left out.
        parts = [part for part in parts if has_metallb(part.contents) or part.contents.unread]
        for group in group_by_cluster(parts, "."):
            folder = _folder_of_pools(group) or bundles[0].folder
            yield Group(f"{folder} ({customization})" if customization else folder, group.parts)


def _customizations_with_pools(bundles: list[Bundle]) -> list[str]:
    """The customisations that get pools. The empty name stands for the clusters that get a bundle as it is."""
    customizations: dict[str, None] = {}
    for bundle in bundles:
        for name in bundle.customizations or [""]:
            if bundle.contents_for(name).has_pools:
                customizations[name] = None
    return list(customizations) or [""]


def _folder_of_pools(group: Group) -> str | None:
    return next((part.folder for part in reversed(group.parts) if part.contents.has_pools), None)
