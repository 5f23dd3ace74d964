"""Read MetalLB's objects from output trees."""

from collections.abc import Container, Iterable, Mapping
from typing import Any

from gitops_gen.kube.resource import Resource, resources_in
from gitops_gen.metallb.admission import is_metallb
from gitops_gen.metallb.configuration import Configuration
from gitops_gen.metallb.layers import CONFIG_FILES, KINDS_IN_APPLY_ORDER
from gitops_gen.metallb.releases import BACKENDS, LATEST
from gitops_gen.output.lock import Lock
from gitops_gen.plan.base.commit import CONFIG_FOLDER
from gitops_gen.plan.base.output import Output
from gitops_gen.plan.base.secrets import secrets_from
from gitops_gen.plan.base.state import PEER, Item, Key, State, item_of, key_of
from gitops_gen.versions import parse_version

Objects = dict[Key, Item]

_SEPARATOR = b"\n---\n"


def read_state(output: Output, settings: Configuration) -> State:
    objects = _copied_objects(output, output.lock.variables, settings)
    for name in output.generated_config:
        objects |= _objects_in(output, name, output.files[name], output.lock.variables)
    return State(objects | _secrets_of_components(output, objects, settings), settings, output.metallb_values)


def read_both_states(old: Output, new: Output, compiled: Configuration) -> tuple[State, State]:
    """Read the old and the new state.

    `compiled` holds the objects that `new` was written from. An object that is the same on both sides is taken from
    there, to save parsing it.
    """
    old_settings = settings_of(old.lock, compiled)
    if not new.lock.metallb:
        compiled = old_settings
    # A variable whose value only one side knows is taken to have the same on the other.
    old_variables = {**new.lock.variables, **old.lock.variables}
    new_variables = {**old.lock.variables, **new.lock.variables}
    old_objects = _copied_objects(old, old_variables, old_settings)
    new_objects = _copied_objects(new, new_variables, compiled)

    for kind in KINDS_IN_APPLY_ORDER:
        name = CONFIG_FOLDER + CONFIG_FILES[kind]
        before = old.files.get(name, b"")
        after = new.files.get(name, b"")
        if b"$" in before or b"$" in after:
            old_objects |= _objects_in(old, name, before, old_variables)
            new_objects |= _objects_in(new, name, after, new_variables)
            continue
        edited = _objects_in(new, name, _documents_not_in(before, after), {})
        replaced = _objects_in(old, name, _documents_not_in(after, before), {})
        unchanged = _compiled_objects(compiled, kind, leave_out={*edited, *new_objects})
        old_objects.update(sorted((unchanged | replaced).items()))
        new_objects.update(sorted((unchanged | edited).items()))

    old_objects |= _secrets_of_components(old, old_objects, old_settings)
    new_objects |= _secrets_of_components(new, new_objects, compiled)
    old_values, new_values = old.metallb_values, new.metallb_values
    if old.lock.installs_metallb != new.lock.installs_metallb:
        # Another installer's values are not known, so they are taken to be the same as the site's.
        old_values = new_values = old.metallb_values if old.lock.installs_metallb else new.metallb_values
    return State(old_objects, old_settings, old_values), State(new_objects, compiled, new_values)


def _compiled_objects(compiled: Configuration, kind: str, leave_out: Container[Key]) -> Objects:
    objects = {}
    for resource in compiled.resources:
        if resource.kind == kind and is_metallb(resource) and key_of(resource) not in leave_out:
            objects[key_of(resource)] = item_of(resource, None)
    return objects


def settings_of(lock: Lock, current: Configuration) -> Configuration:
    """`current`, with the lock's version, backend and namespace. The site's present `nodes` hold for both sides."""
    settings = current._replace(resources=())
    if not lock.metallb:
        return settings
    backend = lock.metallb["backend"]
    return settings._replace(
        version=parse_version(lock.metallb["version"]) or LATEST,
        backend=backend if backend in BACKENDS else current.backend,
        namespace=lock.metallb["namespace"],
    )


def _documents_not_in(other: bytes, content: bytes) -> bytes:
    """The documents of `content` that `other` lacks. Parsing only those keeps one edit to a large site fast."""
    if content == other:
        return b""
    known = set(other.removesuffix(b"\n").split(_SEPARATOR))
    documents = content.removesuffix(b"\n").split(_SEPARATOR)
    return _SEPARATOR.join(document for document in documents if document not in known) + b"\n"


def _objects_in(output: Output, name: str, content: bytes, variables: Mapping[str, str]) -> Objects:
    resources = resources_in(output.parse(name, content)) if content else ()
    return _metallb_objects(resources, variables if b"${" in content else None)


def _metallb_objects(resources: Iterable[Resource], variables: Mapping[str, Any] | None) -> Objects:
    objects = {}
    for resource in filter(is_metallb, resources):
        item = item_of(resource, variables)
        objects[Key(resource.kind, item.resource.name or resource.name)] = item
    return objects


def _copied_objects(output: Output, variables: Mapping[str, str], settings: Configuration) -> Objects:
    objects: Objects = {}
    for name in output.copied_config:
        resources = list(resources_in(output.parse(name)))
        objects |= _metallb_objects(resources, variables if b"${" in output.files.get(name, b"") else None)
        for resource in resources:
            objects.update(secrets_from(resource, settings.namespace, is_default_namespace=True))
    return objects


def _secrets_of_components(output: Output, objects: Objects, settings: Configuration) -> Objects:
    """The Secrets that components' `resources` provide: an ExternalSecret may be listed under its own operator."""
    secrets: Objects = {}
    if any(key.kind == PEER and item.spec.get("passwordSecret") for key, item in objects.items()):
        for name in output.lock.copies.keys() - output.copied_config:
            release = output.lock.releases.get(name.partition("/")[0], {})
            is_default_namespace = release.get("namespace") == settings.namespace
            for resource in resources_in(output.parse(name)):
                secrets.update(secrets_from(resource, settings.namespace, is_default_namespace))
    return secrets
