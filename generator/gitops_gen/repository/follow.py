"""Follow owners from a cluster's bootstrap down through the repository, one level of builds at a time."""

from itertools import chain
from typing import Protocol

from gitops_gen.kube.resource import is_encrypted
from gitops_gen.repository.argocd import application_sets, applications, apps_chart
from gitops_gen.repository.builds.model import BuildJob
from gitops_gen.repository.context import Context
from gitops_gen.repository.files import Files
from gitops_gen.repository.flux import helm_releases, kustomizations
from gitops_gen.repository.installers import installed_by_others
from gitops_gen.repository.model import (
    APPLICATION,
    APPLICATION_SET,
    HELM_RELEASE,
    KUSTOMIZATION,
    AppliedObject,
    Owner,
    Ref,
    Unseen,
    map_at,
    text_at,
)
from gitops_gen.repository.scopes import is_namespaced_builtin


class Reader(Protocol):
    """The module that reads one kind of owner."""

    def can_be_read(self, owner: Owner, context: Context) -> bool:
        """Whether the source and the ConfigMaps that the owner needs have been read."""

    def plan(self, owner: Owner, context: Context) -> list[BuildJob]:
        """The builds that produce the owner's objects."""

    def finish(self, owner: Owner, context: Context) -> None:
        """Do what the engine does after the builds, such as substituting variables."""


_READERS: dict[str, Reader] = {
    KUSTOMIZATION: kustomizations,
    HELM_RELEASE: helm_releases,
    APPLICATION: applications,
    APPLICATION_SET: application_sets,
}


def follow(bootstrap: Owner, context: Context) -> list[Owner]:
    """Read every owner below the bootstrap. If two have the same name, the one nearer to the root wins."""
    owners = {("", bootstrap.ref): bootstrap}
    waiting = _register(bootstrap, owners, context)
    while waiting:
        readable = [owner for owner in waiting if _READERS[owner.kind].can_be_read(owner, context)]
        level = readable or _kustomizations_first(waiting)
        chosen = set(level)
        waiting = [owner for owner in waiting if owner not in chosen]
        read_owners(level, context)
        for owner in level:
            waiting += _register(owner, owners, context)
    return list(owners.values())


def _kustomizations_first(waiting: list[Owner]) -> list[Owner]:
    """Choose what to read when every owner lacks an input. Kustomizations may hold what the releases lack."""
    return [owner for owner in waiting if owner.kind == KUSTOMIZATION] or waiting


def read_owners(level: list[Owner], context: Context) -> None:
    builds_by_owner = {owner: _READERS[owner.kind].plan(owner, context) for owner in level}
    context.runner.run(list(chain.from_iterable(builds_by_owner.values())))
    for owner, builds in builds_by_owner.items():
        for build in builds:
            take_result(owner, build, context.files)
        if owner.declaration:
            owner.objects += apps_chart.objects_of(owner.releases, owner.declaration.file, context.files)
        if namespace := _default_namespace(owner):
            owner.objects = [in_namespace(applied, namespace) for applied in owner.objects]
        _READERS[owner.kind].finish(owner, context)
        owner.unseen += installed_by_others(owner)


def take_result(owner: Owner, build: BuildJob, files: Files) -> None:
    """Add a finished build's inputs, objects and failure to its owner."""
    owner.inputs.update(map(build.tree.original, build.staged))
    owner.releases += build.releases
    owner.unseen += build.unseen
    if build.failure:
        owner.failure = owner.failure or build.failure
    elif build.result.error and build.is_exact:
        owner.failure = owner.failure or build.as_failure()
    elif build.result.error:
        owner.unseen.append(Unseen("template", f"{build.folder} ({build.result.error})"))
    for file, data in build.result.objects:
        if is_encrypted(data.get("kind")):
            owner.unseen.append(Unseen("file", f"{file} (encrypted)"))
        else:
            owner.objects.append(AppliedObject(data, build.tree.original(file), files))


def _default_namespace(owner: Owner) -> str:
    """Helm and Argo CD give a namespace to each object that has none. Flux's Kustomizations do not."""
    if owner.kind == HELM_RELEASE:
        return helm_releases.target_namespace(owner)
    return text_at(owner.spec, "destination", "namespace") if owner.kind == APPLICATION else ""


def in_namespace(applied: AppliedObject, namespace: str) -> AppliedObject:
    """Give the object `namespace` if it has none. The API server ignores it on a cluster-scoped custom resource."""
    metadata = map_at(applied.data, "metadata")
    if metadata.get("namespace") or is_namespaced_builtin(applied.group, applied.kind) is False:
        return applied
    data = {**applied.data, "metadata": {**metadata, "namespace": namespace}}
    return AppliedObject(data, applied.file, applied.files, applied.built)


def _register(parent: Owner, owners: dict[tuple[str, Ref], Owner], context: Context) -> list[Owner]:
    """Add the parent's objects to `context`, and the owners among them to `owners`. Returns the new owners."""
    children = []
    for applied in parent.objects:
        context.add(applied)
        if not applied.is_owner or (parent.destination, applied.ref) in owners:
            continue
        if not applied.name or not applied.namespace:
            parent.unseen.append(Unseen("variable", f"the name or namespace of a {applied.kind} in {applied.file}"))
            continue
        child = Owner(applied.ref, applied, parent)
        child.destination = parent.destination
        owners[parent.destination, applied.ref] = child
        children.append(child)
    return children
