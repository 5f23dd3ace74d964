"""The state that the site asks for."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gitops_gen.compiler.build import Build
from gitops_gen.kube.resource import Resource
from gitops_gen.layers.model import Layer, Release, Role
from gitops_gen.metallb.configuration import Configuration
from gitops_gen.metallb.layers import NAME
from gitops_gen.metallb.upstream import full_name
from gitops_gen.site.model import Site
from gitops_gen.targets import OutputFiles, Target, find_target
from gitops_gen.targets.common.ownership import LiveOwner
from gitops_gen.yamlio.read import parse_bytes
from gitops_gen.yamlio.tree import dig


class ObjectKey(NamedTuple):
    kind: str
    namespace: str
    name: str


class DesiredState(NamedTuple):
    site: Site
    configuration: Configuration
    crd_layer: Layer
    release: Release  # as the engine will deploy it, after patches
    config_objects: dict[ObjectKey, Resource]  # the objects of the config layer
    target: Target
    owners: Mapping[Role, Sequence[LiveOwner]]  # the owners through which the site deploys each layer

    @property
    def namespace(self) -> str:
        return self.release.namespace

    @property
    def chart_name(self) -> str:
        return str(self.release.values.get("nameOverride") or NAME)

    @property
    def full_name(self) -> str:
        """What the chart puts before `-controller` and `-speaker`."""
        return full_name(self.release.name, NAME, self.release.values)

    @property
    def external_password_secrets(self) -> set[str]:
        """The names of the Secrets that the site's peers use, but that the site does not deploy."""
        names = set()
        for resource in self.config_objects.values():
            name = dig(resource.data, "spec", "passwordSecret", "name")
            if name and isinstance(name, str) and ObjectKey("Secret", self.namespace, name) not in self.config_objects:
                names.add(name)
        return names

    def chart_value(self, path: str) -> object:
        return dig(self.release.values, *path.split("."))


def key_of(resource: Resource) -> ObjectKey:
    return ObjectKey(resource.kind, resource.namespace, resource.name)


def desired_state(build: Build) -> DesiredState:
    site = build.site
    target = find_target(site.target)
    layers = {layer.role: layer for layer in build.layers if layer.component == NAME}
    release_layer = layers["release"]
    assert isinstance(release_layer.content, Release)

    # Patches may have changed the chart's values, so they are read back from the generated files.
    files = _parse_release_files(build, target.folder(release_layer))
    release = target.deployed(files, site, release_layer, release_layer.content)

    configuration = build.network.configuration
    config_objects = {}
    for resource in configuration.resources:
        config_objects[ObjectKey(resource.kind, resource.namespace or release.namespace, resource.name)] = resource

    owners = {role: list(target.ownership.layer_owners(site, layer)) for role, layer in layers.items()}
    return DesiredState(site, configuration, layers["crds"], release, config_objects, target, owners)


def _parse_release_files(build: Build, release_folder: str) -> OutputFiles:
    """The YAML files that can describe the release: those in its folder, and those at the top of the output."""
    assert build.files
    files: OutputFiles = {}
    for path, content in build.files.items():
        is_top_level = "/" not in path
        if path.endswith(".yaml") and (is_top_level or path.startswith(f"{release_folder}/")):
            files[path] = parse_bytes(content, path)
    return files
