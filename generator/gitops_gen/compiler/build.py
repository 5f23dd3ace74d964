"""Compile one site. Each stage goes on as far as the errors before it allow, so that one run reports them all."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from gitops_gen.compiler.assemble import assemble
from gitops_gen.compiler.custom_resources import check_custom_resources
from gitops_gen.compiler.emit import Emitted, emit
from gitops_gen.compiler.read import Declarations, read_declarations
from gitops_gen.compiler.services import check_site_services
from gitops_gen.diagnostics.errors import EnvironmentFailure, Refused
from gitops_gen.diagnostics.model import Diagnostic, has_errors
from gitops_gen.layers.component import Component, lower
from gitops_gen.layers.link import ExternalCrds, link
from gitops_gen.layers.model import Layer, Release
from gitops_gen.metallb.network import Network
from gitops_gen.output.changes import FileChange, compare
from gitops_gen.output.lock import Lock, read_lock
from gitops_gen.site.lint import without_duplicate_type_errors
from gitops_gen.site.load import load_site
from gitops_gen.site.model import Site
from gitops_gen.sources.store import Sources, Store


class Build(NamedTuple):
    site: Site
    diagnostics: list[Diagnostic]  # before `allow`
    network: Network  # MetalLB's objects: patched, and with variables resolved. Empty in a site without it
    # The rest is empty after an error.
    layers: Sequence[Layer] = ()
    files: dict[str, bytes] | None = None
    lock: Lock | None = None
    previous: Lock | None = None  # the lock on disk
    changes: Sequence[FileChange] = ()  # against the disk


def build_site(path: Path) -> Build:
    """Compile one site on its own, with no overrides."""
    return build(*load_site(path), Store())


def read_without_checks(site: Site, load_diagnostics: list[Diagnostic]) -> Build:
    """A Build with only the site's own objects: nothing is fetched, and no rule is run."""
    declared, diagnostics = read_declarations(site)
    return Build(site, [*load_diagnostics, *diagnostics], declared.network)


def build(site: Site, load_diagnostics: list[Diagnostic], store: Store, writing: bool = True) -> Build:
    """Run the stages in order. Each adds to `diagnostics`, and raises Refused if the next one could not run."""
    declared, found = read_declarations(site)
    diagnostics = [*load_diagnostics, *found]
    try:
        _check_objects(declared, diagnostics)
        previous = read_lock(site.output)
        components = _fetch(declared, _sources(site, store, previous, writing), diagnostics)
        layers = _link(declared, components, store, diagnostics)
        emitted = emit(declared, layers, diagnostics)
        diagnostics += check_site_services(declared, emitted)
    except Refused as refusal:
        return _with_values_checked(declared, [*diagnostics, *refusal.diagnostics], releases={})
    except EnvironmentFailure:
        # The user's own errors come first: fixing them may make the download needless.
        result = _with_values_checked(declared, diagnostics, releases={})
        if has_errors(result.diagnostics):
            return result
        raise

    result = _with_values_checked(declared, diagnostics, emitted.releases)
    if has_errors(result.diagnostics):
        return result
    return _with_output(result, declared, emitted, previous, writing)


def _check_objects(declared: Declarations, diagnostics: list[Diagnostic]) -> None:
    """Check each component's objects. Raises Refused after an invalid setting, but not after an invalid object."""
    will_fetch = declared.target is not None and not has_errors(diagnostics)
    for component in declared.components:
        diagnostics += component.check_objects(will_fetch)
    if not will_fetch:
        raise Refused


def _sources(site: Site, store: Store, previous: Lock | None, writing: bool) -> Sources:
    vendoring = site.get("crds") != "reference"
    locked = previous.sources if previous else {}
    return Sources(store, vendoring, locked, site.output, writing)


def _fetch(declared: Declarations, sources: Sources, diagnostics: list[Diagnostic]) -> list[Component]:
    components = []
    for declaration in declared.components:
        diagnostics += declaration.check_against_crds(sources)
        component = declaration.fetch(sources)
        if declared.patcher.patches:
            component = component._replace(crd_sets=tuple(map(declared.patcher.crd_set, component.crd_sets)))
        components.append(component)
    return components


def _link(
    declared: Declarations, components: list[Component], store: Store, diagnostics: list[Diagnostic]
) -> list[Layer]:
    assert declared.target
    external_groups = list(declared.site.get("externalCrds", default=[]))
    for declaration in declared.components:
        external_groups += declaration.external_groups()
    external = ExternalCrds(external_groups, declared.target.prerequisites(declared.site))
    pools_layer = declared.metallb.pools_layer if declared.metallb else None
    layers, found = link(components, lower(components), pools_layer, external)
    diagnostics += check_custom_resources(declared, layers, store)
    diagnostics += found
    if has_errors(found):
        raise Refused
    return layers


def _with_values_checked(
    declared: Declarations, diagnostics: list[Diagnostic], releases: Mapping[str, Release]
) -> Build:
    """Run the last check, of the charts' values. `releases` has the patched values, if the compile got that far."""
    for component in declared.components:
        release = releases.get(component.name)
        diagnostics += component.check_values(release.values if release else None)
    return Build(declared.site, without_duplicate_type_errors(diagnostics), declared.network)


def _with_output(
    result: Build, declared: Declarations, emitted: Emitted, previous: Lock | None, writing: bool
) -> Build:
    site = declared.site
    try:
        files, lock = assemble(declared, emitted, deployed_only=not writing)
        changes = compare(site.output, files, lock, previous, site.at("output")) if writing else []
    except Refused as refusal:
        return result._replace(diagnostics=[*result.diagnostics, *refusal.diagnostics])
    return result._replace(layers=emitted.layers, files=files, lock=lock, previous=previous, changes=changes)
