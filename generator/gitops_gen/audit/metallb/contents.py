"""Select the objects and charts that are relevant to MetalLB, from all that some owners apply."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from gitops_gen.audit.metallb.installs import find_install, states_install
from gitops_gen.audit.metallb.model import Applied, Chart, Contents
from gitops_gen.diagnostics.model import Diagnostic, Span
from gitops_gen.kube.resource import UNKNOWN, Resource, resources_in
from gitops_gen.kube.variables import UNDEFINED, resolve
from gitops_gen.metallb.admission import is_metallb
from gitops_gen.metallb.services.described import SERVICE_TEMPLATES
from gitops_gen.metallb.services.model import is_load_balancer
from gitops_gen.metallb.upstream import full_name, is_metallb_chart, is_upstream_manifest
from gitops_gen.repository.files import YAML_SUFFIXES, Files
from gitops_gen.repository.model import (
    BOOTSTRAP,
    KUSTOMIZATION,
    AppliedObject,
    InstalledChart,
    Owner,
    list_at,
    map_at,
)
from gitops_gen.repository.positions import copy_places, with_positions
from gitops_gen.repository.search import documents_in
from gitops_gen.yamlio.tree import KeyPath, dig, merge, replaced, scalars

# Where one of these is, MetalLB is not the only load balancer.
OTHER_LOAD_BALANCER_KINDS = ("CiliumLoadBalancerIPPool",)
OTHER_LOAD_BALANCER_CHARTS = ("kube-vip", "kube-vip-cloud-provider", "purelb")
# What the repository reader leaves where a wrapper chart calls the `fullname` helper of MetalLB's remote chart.
FULL_NAME_HELPER = "${metallb.fullname}"

_OTHER_HELPER = re.compile(r"\$\{[\w-]+\.[\w.-]+\}")
_CONTEXT_KINDS = {"Namespace", "Node", "EndpointSlice", "BGPConfiguration", *OTHER_LOAD_BALANCER_KINDS}
_SECRET_KINDS = {"Secret", "SealedSecret", "ExternalSecret", "VaultStaticSecret", "OnePasswordItem", "SopsSecret"}
_MENTIONS_ADDRESSES = re.compile(r"loadBalancerIP|LoadBalancer|metallb\.")


def is_old_config_map(resource: Resource) -> bool:
    """Whether this is the ConfigMap that configured MetalLB before 0.13."""
    return resource.kind == "ConfigMap" and "address-pools:" in str(dig(resource.data, "data", "config"))


def is_relevant(resource: Resource, with_secrets: bool = True) -> bool:
    if resource.kind == "Service":
        return is_load_balancer(resource)
    if resource.kind in SERVICE_TEMPLATES:
        return "metallb." in repr(resource.data)
    if resource.kind in _SECRET_KINDS:
        return with_secrets
    return resource.kind in _CONTEXT_KINDS or belongs_to_metallb(resource)


def belongs_to_metallb(resource: Resource) -> bool:
    return is_metallb(resource) or is_old_config_map(resource) or states_install(resource)


def has_metallb(contents: Contents) -> bool:
    return any(map(belongs_to_metallb, contents.resources)) or find_install(contents).method != "unknown"


def contents_of(owners: Sequence[Owner], files: Files) -> Contents:
    contents = Contents()
    for owner, applied in _relevant_objects(owners):
        contents.objects.append(_as_applied(applied, owner))
        contents.diagnostics += _undefined_variables(applied, owner)
    for owner in owners:
        for release in filter(_is_relevant_release, owner.releases):
            add_chart(contents, _chart(release, owner, files))
        contents.remote_manifests += [unseen.name for unseen in owner.unseen if is_upstream_manifest(unseen.name)]
        if _may_hide_objects(owner, files):
            contents.unread.append(owner.ref.qualified_name)
    return contents


def _relevant_objects(owners: Sequence[Owner]) -> Iterator[tuple[Owner, AppliedObject]]:
    has_peers = any(applied.kind == "BGPPeer" for owner in owners for applied in owner.objects)
    first_owners: dict[object, Owner] = {}
    # A script's Namespace gives way to the one that the engine applies.
    for owner in sorted(owners, key=lambda owner: owner.kind == BOOTSTRAP):
        for applied in owner.objects:
            if not is_relevant(Resource(applied.data), with_secrets=has_peers):
                continue
            # An object with two owners is reported as such, and is still one object.
            if not applied.name or first_owners.setdefault((applied.group, applied.ref), owner) is owner:
                yield owner, applied


def _undefined_variables(applied: AppliedObject, owner: Owner) -> Iterator[Diagnostic]:
    was_substituted = applied.data is not applied.built
    if owner.variable_names is None or not was_substituted or not is_metallb(Resource(applied.data)):
        return
    written = with_positions(applied.built, applied.built, applied.files.source(applied.file))
    _, diagnostics = resolve(written, dict.fromkeys(owner.variable_names), complete=True)
    for found in diagnostics:
        if found.code == UNDEFINED.name:
            message = f"nothing sets `{found.subject}` for {owner.ref}, so Flux puts nothing in its place, or fails"
            yield found._replace(message=message, hint="set it under `postBuild.substitute`, or in `substituteFrom`")


def _as_applied(applied: AppliedObject, owner: Owner) -> Applied:
    resource = applied.resource()
    # Under a Kustomization, a remaining `${...}` is literal text. Under other owners, some tool may yet substitute it.
    if owner.kind == KUSTOMIZATION or "${" not in repr(applied.data):
        return Applied(resource, applied.built, applied.file, owner)
    names: dict[KeyPath, Any] = {}
    for path, value in scalars(resource.data):
        if isinstance(value, str) and FULL_NAME_HELPER in value and owner.releases:
            names[path] = with_full_name(value, owner.releases[0])
        elif isinstance(value, str) and _OTHER_HELPER.search(value):
            names[path] = UNKNOWN
    named = resource._replace(data=replaced(resource.data, names))
    resolved, _ = resolve(named, {})
    return Applied(resolved, applied.built, applied.file, owner)


def with_full_name(text: str, wrapper: InstalledChart) -> str:
    """Fill in the call that a wrapper chart makes to the `fullname` helper of MetalLB's chart."""
    return text.replace(FULL_NAME_HELPER, full_name(wrapper.name, wrapper.chart, wrapper.values))


def add_chart(contents: Contents, chart: Chart) -> None:
    contents.charts.append(chart)
    if is_metallb_chart(chart.release.chart):
        return
    # Many charts take a list such as `extraObjects`, and apply it as it is.
    for value in chart.values.data.values():
        if not isinstance(value, list):
            continue
        for resource in filter(is_metallb, resources_in(value)):
            if "{{" in repr(resource.data):
                contents.unread.append(f"the values of {chart.release.name}")
            else:
                contents.objects.append(Applied(resource, resource.data, chart.file, chart.owner))


def _is_relevant_release(release: InstalledChart) -> bool:
    """Whether a remote chart is a load balancer, or its values mention one. A local chart is rendered instead."""
    if release.is_local:
        return False
    is_provider = is_metallb_chart(release.chart) or release.chart in OTHER_LOAD_BALANCER_CHARTS
    return is_provider or _MENTIONS_ADDRESSES.search(repr(release.values)) is not None


def _may_hide_objects(owner: Owner, files: Files) -> bool:
    """Whether something that is named for MetalLB could not be read. Upstream's own files hold no configuration."""
    hidden = [
        unseen.name
        for unseen in owner.unseen
        if unseen.kind not in ("operator", "script") and not is_upstream_manifest(unseen.name)
    ]
    if any("metallb" in name for name in hidden) or (hidden and "metallb" in owner.ref.name):
        return True
    return owner.failure is not None and _mentions_metallb(owner, files)


def _mentions_metallb(owner: Owner, files: Files) -> bool:
    return "metallb" in owner.ref.name or any(b"metallb.io/v" in files.read(path) for path in owner.inputs)


def chart_of(release: InstalledChart, declaration: Resource, file: str) -> Chart:
    """The chart of a HelmRelease or an Application that is read as it is written, with no build."""
    values = _values_with_positions(release, _inline_values(declaration))
    return Chart(release, Resource(values, declaration.span), file)


def _chart(release: InstalledChart, owner: Owner, files: Files) -> Chart:
    file, span = _declaration(release, owner, files)
    values = _values_with_positions(release, _written_values(owner, files))
    return Chart(release, Resource(values, span), file, owner)


def _values_with_positions(release: InstalledChart, trees: Iterable[dict[str, Any]]) -> Any:
    """The release's values, each pointing at the last of the trees that has it."""
    written: dict[str, Any] = {}
    for tree in trees:
        # A wrapping chart has them under the name of the chart that it wraps.
        for section in (tree, *tree.values()):
            if isinstance(section, dict) and section.keys() <= release.values.keys():
                written = merge(written, section, keep_idle_nulls=True)
    return copy_places(release.values, written)


def _written_values(owner: Owner, files: Files) -> Iterator[dict[str, Any]]:
    for path in sorted(owner.inputs):
        if path.endswith(YAML_SUFFIXES) and "values" in posixpath.basename(path):
            yield map_at(documents_in(files, path), 0)
        elif posixpath.basename(path).startswith("kustomization."):
            entries = list_at(documents_in(files, path), 0, "helmCharts")
            yield from (map_at(entry, "valuesInline") for entry in entries)
    if owner.declaration:
        yield from _inline_values(owner.declaration.resource())


def _inline_values(declaration: Resource) -> Iterator[dict[str, Any]]:
    """The values that are written in a HelmRelease or an Application."""
    spec = map_at(declaration.data, "spec")
    yield map_at(spec, "values")
    for source in (spec.get("source"), *list_at(spec, "sources")):
        yield map_at(source, "helm", "valuesObject")


def _declaration(release: InstalledChart, owner: Owner, files: Files) -> tuple[str, Span | None]:
    """The file that names the release's chart, and the place in it."""
    named = re.compile(rf"\bname: *[\"']?({re.escape(release.chart)})\b")
    for path in sorted(owner.inputs):
        if posixpath.basename(path).startswith(("Chart.", "kustomization.")):
            source = files.source(path)
            match = named.search(source.text)
            if match and release.version in source.text:
                return path, Span(source, *match.span(1))
    if owner.declaration:
        return owner.declaration.file, owner.at("metadata", "name")
    return "", None
