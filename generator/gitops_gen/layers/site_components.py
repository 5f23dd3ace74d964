"""The site's `components`: other operators, of which the compiler knows only what the site says."""

import posixpath
import re
from collections.abc import Callable, Iterator
from typing import Any

from gitops_gen.diagnostics.model import Code, Diagnostic, Span
from gitops_gen.kube.resource import is_settled
from gitops_gen.layers.component import Component, chart_folder, conversion_patches
from gitops_gen.layers.known_charts import toggle_for_templated_crds
from gitops_gen.layers.model import Copy, CrdSet, Manifests, Release, Role, default_layer_name
from gitops_gen.layers.providers import MONITORING_GROUP, monitor_toggles
from gitops_gen.site.model import Site
from gitops_gen.site.sections import component_sections
from gitops_gen.sources.pins import Pin, Snapshot, git_url
from gitops_gen.yamlio.tree import KeyPath, dig, dotted

BAD_COMPONENT = Code("component-invalid", "error", "A component's settings are incomplete, or contradict each other.")
CHART_INSTALLS_CRDS = Code(
    "chart-installs-crds",
    "hazard",
    "A component has a CRD layer, and its chart would install CRDs too. Helm then owns them, and deletes them with the "
    "release. This is seen for the usual settings among `values`, and for well-known charts that default to on.",
)

_CRD_TOGGLES = (
    *("installCRDs", "installCrds", "includeCRDs", "createCRDs"),
    *("crds.enabled", "crds.create", "crds.install"),
    *("crd.enabled", "crd.create", "crd.install"),
)

Fetch = Callable[[Pin], Snapshot | None]  # None with `crds: reference`
_Problem = tuple[KeyPath, str]  # a path within a component, and what is wrong there


def monitoring_kinds(site: Site, *key: str) -> tuple[tuple[str, str, Span], ...]:
    """The Prometheus objects that the chart values at `key` enable."""
    toggles = monitor_toggles(site.get(*key))
    return tuple((MONITORING_GROUP, kind, site.at(*key, *path)) for path, kind in toggles.items())


def stated_needs(site: Site, *key: str) -> tuple[tuple[str, Span], ...]:
    """The components that the section at `key` lists under `needs`."""
    names = site.get(*key, "needs", default=[])
    return tuple((name, site.at(*key, "needs", index)) for index, name in enumerate(names))


def with_secret(crd_set: CrdSet, site: Site, *key: str) -> CrdSet:
    """Give the CRD set the repository Secret that the setting at `key` names, if it names one."""
    return crd_set._replace(secret=site.get(*key, "name", default=""), secret_setting=dotted(key))


def layer_name(site: Site, component: str, role: Role) -> str:
    return custom_layer_names(site, component).get(role) or default_layer_name(component, role)


def custom_layer_names(site: Site, component: str) -> dict[str, str]:
    """The component's `layerNames`, by role."""
    section = component_sections(site).get(component, ("components", component))
    return dict(site.get(*section, "layerNames", default={}))


def check_component(site: Site, name: str) -> Iterator[Diagnostic]:
    key = ("components", name)
    entry = dig(site.data, *key)
    if not is_settled(entry):
        return
    for path, problem in (*_missing_settings(entry), *_bad_crd_source(entry), *_bad_placeholders(entry)):
        yield BAD_COMPONENT.at(site.at(*key, *path), name, f"`{dotted((name, *path))}` {problem}", "")
    if entry.get("crds") and entry.get("chart"):
        yield from _check_chart_crds(site, name)


def _missing_settings(entry: dict[str, Any]) -> Iterator[_Problem]:
    chart = entry.get("chart")
    if not (entry.get("crds") or chart or entry.get("resources")):
        yield (), "has nothing to deploy: add `crds`, `chart` or `resources`"
    if chart and not (chart.get("version") or entry.get("version")):
        yield ("chart",), "needs a `version`"
    if entry.get("values") and not chart:
        yield ("values",), "has no `chart` to go to"


def _bad_crd_source(entry: dict[str, Any]) -> Iterator[_Problem]:
    crds = entry.get("crds")
    if not crds:
        return
    is_url = set(crds) == {"url"}
    is_git = set(crds) - {"kustomize", "secretRef"} == {"git", "tag", "path"}
    if not (is_url or is_git):
        yield ("crds",), "needs either `url` alone, or all of `git`, `tag` and `path`"
    if ".." in crds.get("path", "").split("/"):
        yield ("crds", "path"), "may not hold `..`"


def _bad_placeholders(entry: dict[str, Any]) -> Iterator[_Problem]:
    for path in (("crds", "tag"), ("crds", "url"), ("chart", "version")):
        text = dig(entry, *path) or ""
        if "{version}" in text and not entry.get("version"):
            yield path, "holds {version}, but the component has no `version`"
        elif re.search("[{}]", text.replace("{version}", "")):
            yield path, "may hold no placeholder but {version}"


def _check_chart_crds(site: Site, name: str) -> Iterator[Diagnostic]:
    """Report values that make the chart install CRDs from its templates. Every target skips its crds/ folder."""
    key = ("components", name, "values")
    chart = site.get("components", name, "chart")
    toggles = [toggle for toggle in _CRD_TOGGLES if site.get(*key, *toggle.split(".")) is True]
    if not toggles:
        on_by_default = toggle_for_templated_crds(chart["name"], chart["repo"], site.get(*key))
        if on_by_default:
            toggles = [on_by_default]
    for toggle in toggles:
        message = f"the chart of {name} would install the CRDs that its CRD layer holds"
        hint = f"set `{toggle}: false` under `values`"
        yield CHART_INSTALLS_CRDS.at(site.at(*key, *toggle.split(".")), name, message, hint)


def component(site: Site, name: str, copies: tuple[Copy, ...], fetch: Fetch) -> Component:
    """Build the named component, and fetch its CRDs. It must have passed `check_component`."""
    key = ("components", name)
    has_chart = bool(site.get(*key, "chart"))
    namespace = site.get(*key, "namespace", default=name if has_chart else "")
    version = site.get(*key, "version", default="")
    crd_sets: tuple[CrdSet, ...] = ()
    if site.get(*key, "crds"):
        crd_set = _crd_set(site, _pin(site, name, version), fetch)
        crd_sets = (crd_set,)
        version = version or crd_set.pin.tag
    release = None
    if has_chart:
        version = site.get(*key, "chart", "version", default="{version}").replace("{version}", version)
        release = _release(site, name, namespace, version)
    return Component(
        name=name,
        version=version,
        namespace=namespace,
        span=site.at(*key),
        crd_sets=crd_sets,
        release=release,
        config=Manifests({}, copies) if copies else None,
        needs=stated_needs(site, *key),
        creates_namespace=site.get(*key, "createNamespace", default=True),
        layer_names=custom_layer_names(site, name),
    )


def _crd_set(site: Site, pin: Pin, fetch: Fetch) -> CrdSet:
    key = ("components", pin.name, "crds")
    snapshot = fetch(pin)
    crds = snapshot.crds if snapshot and snapshot.files else None
    crd_set = CrdSet(pin, snapshot, crds, conversion_patches(crds or ()), builds_itself=site.get(*key, "kustomize"))
    return with_secret(crd_set, site, *key, "secretRef")


def _release(site: Site, name: str, namespace: str, version: str) -> Release:
    key = ("components", name)
    chart = site.get(*key, "chart")
    return Release(
        name=site.get(*key, "releaseName", default=name),
        namespace=namespace,
        repo=chart_folder(chart["repo"], chart["name"]),
        chart=chart["name"],
        version=version,
        values=site.get(*key, "values", default={}),
        skip_crds=bool(site.get(*key, "crds")),
        uses=monitoring_kinds(site, *key, "values"),
        secret=site.get(*key, "chart", "secretRef", "name", default=""),
    )


def _pin(site: Site, name: str, version: str) -> Pin:
    key = ("components", name, "crds")
    crds = site.get(*key)
    if "url" in crds:
        url = crds["url"].replace("{version}", version)
        return Pin(name, url, span=site.at(*key, "url"), setting=dotted((*key, "url")))
    url = git_url(crds["git"], site.folder_of(*key, "git"))
    tag = crds["tag"].replace("{version}", version)
    path = posixpath.normpath(crds["path"]).strip("/")
    return Pin(name, url, tag, path, span=site.at(*key, "tag"), setting=dotted((*key, "git")))
