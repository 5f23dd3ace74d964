"""Resolve the site's settings: from the options, else from what the input says, else from what it implies."""

from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from gitops_gen.audit.engines import KUBERNETES_NAMESPACES
from gitops_gen.diagnostics.model import Code, Diagnostic, Label
from gitops_gen.diagnostics.wording import listing
from gitops_gen.importer.draft import (
    APPLICATION_NAME,
    ASSUMED,
    BACKEND,
    CONFLICT,
    CONVERTED,
    CREATE_NAMESPACE,
    FROM_CONTROL_PLANE,
    INSTALL,
    LAYER_NAMES,
    LEFT_OUT,
    NAMESPACE,
    RELEASE_NAME,
    TARGET,
    VERSION,
    SettingPath,
    SiteDraft,
)
from gitops_gen.importer.located import NOTHING, Located, with_value_at, without
from gitops_gen.importer.site.installer import decide_install
from gitops_gen.importer.variables import default_of, with_defaults
from gitops_gen.kube.variables import variables_in
from gitops_gen.metallb.layers import DEFAULT_CHART_REPO, NAME, POD_SECURITY
from gitops_gen.metallb.releases import DEFAULT_NAMESPACE
from gitops_gen.sources.remote import reachable_remote_of
from gitops_gen.system.git import work_tree
from gitops_gen.targets import TARGETS, all_targets, find_target
from gitops_gen.versions import parse_version
from gitops_gen.yamlio.tree import KeyPath, Map

UNSTATED = Code("import-needs-option", "error", "The input does not give the target, version or backend.")


class _Option(NamedTuple):
    flag: str
    meaning: str


_OPTIONS = {
    TARGET: _Option("--target", f"what deploys the site: {listing(TARGETS, 'or')}"),
    VERSION: _Option(
        "--metallb", "the release that runs, or the one to move to; the speaker's image has it as its tag"
    ),
    BACKEND: _Option("--backend", "native, frr or frr-k8s: the speaker's METALLB_BGP_TYPE, and native if it has none"),
}
_DEFAULTS: dict[SettingPath, Any] = {
    NAMESPACE: DEFAULT_NAMESPACE,
    RELEASE_NAME: NAME,
    FROM_CONTROL_PLANE: False,
    ("metallb", "chartRepo"): DEFAULT_CHART_REPO,
    (*LAYER_NAMES, "crds"): f"{NAME}-crds",
    (*LAYER_NAMES, "release"): NAME,
    (*LAYER_NAMES, "config"): f"{NAME}-config",
}
_ORDER = (
    *(TARGET, ("flux", "version"), ("argocd", "version"), INSTALL, VERSION, BACKEND, NAMESPACE, CREATE_NAMESPACE),
    *(RELEASE_NAME, FROM_CONTROL_PLANE, ("metallb", "chartRepo")),
)


def resolve_settings(draft: SiteDraft, site: Path) -> dict[str, Diagnostic]:
    """Complete `draft.settings`. Returns each option that is still needed, with the reason."""
    _take_namespace_of_objects(draft)
    _infer_from_objects(draft)
    decide_install(draft)
    running = parse_version(draft.settings.get(VERSION, NOTHING).text)
    options = draft.options
    for setting, value in {TARGET: options.target, VERSION: options.version, BACKEND: options.backend}.items():
        if value:
            _override(draft, setting, str(value))
    _use_inferred(draft)
    _use_origin(draft, site)
    for setting in (NAMESPACE, RELEASE_NAME):
        if setting in draft.settings:
            draft.settings[setting] = with_defaults(draft.settings[setting].as_written(), draft)
    if INSTALL not in draft.settings and draft.settings[NAMESPACE].value in KUBERNETES_NAMESPACES:
        draft.settings[CREATE_NAMESPACE] = Located(False)
    _keep_control_planes(draft, runs_before_0_14=running < (0, 14) if running else draft.before_0_14)
    _check_namespaces(draft)
    unstated = [setting for setting in _OPTIONS if setting not in draft.settings]
    return {_OPTIONS[setting].flag: _unstated(draft, setting) for setting in unstated}


def settings_tree(draft: SiteDraft) -> Map:
    """The settings as a tree, without defaults and without those of another target."""
    tree, target = Map(), draft.settings[TARGET].value
    defaults: dict[KeyPath, Any] = dict(_DEFAULTS.items())
    foreign_sections: set[str] = set()
    for known in all_targets():
        defaults |= known.defaults
        foreign_sections.update(known.sections)
    foreign_sections.difference_update(find_target(target).sections)
    if ("argocd", "destination") not in draft.settings:  # for another cluster, the default has the site's name too
        defaults[APPLICATION_NAME] = NAME
    first = [setting for setting in _ORDER if setting in draft.settings]
    for setting in dict.fromkeys([*first, *draft.settings]):
        stated = draft.settings[setting]
        if stated.value in (None, defaults.get(setting)):
            continue
        if setting[0] not in foreign_sections:
            tree = with_value_at(tree, setting, stated)
        else:
            draft.report(LEFT_OUT, stated.span, f"`{'.'.join(setting)}` is left out: the target is {target}")
    return tree


def namespace_patches(draft: SiteDraft) -> list[dict[str, Any]]:
    """A patch that keeps the input's labels and annotations on the Namespace, besides those for Pod Security."""
    if INSTALL in draft.settings or CREATE_NAMESPACE in draft.settings:
        return []
    name = draft.settings[NAMESPACE].text
    metadata = draft.namespaces.get(name, Map())
    for key, value in POD_SECURITY.items():
        if metadata.get("labels", {}).get(key) == value:
            metadata = without(metadata, "labels", key)
    return [{"target": {"kind": "Namespace", "name": name}, "patch": {"metadata": metadata}}] if metadata else []


def _use_inferred(draft: SiteDraft) -> None:
    for setting, (implied, reason) in draft.inferred.items():
        if setting not in draft.settings and setting not in draft.unresolved:
            draft.settings[setting] = implied
            hint = f"if that is wrong, use {_OPTIONS[setting].flag}" if setting in _OPTIONS else ""
            value = "false" if implied.value is False else implied.value
            draft.report(ASSUMED, implied.span, f"`{'.'.join(setting)}` is `{value}`: {reason}", hint)


def _use_origin(draft: SiteDraft, site: Path) -> None:
    target = draft.settings.get(TARGET, NOTHING).value
    needs_url = target is not None and "repo" in find_target(target).sections
    if not needs_url or ("repo", "url") in draft.settings:
        return
    nearest_folder = next(folder for folder in site.parents if folder.is_dir())
    top = work_tree(nearest_folder)
    url = reachable_remote_of(top) if top else ""
    if url:
        draft.settings["repo", "url"] = Located(url)
        hint = "if Argo CD knows the repository under another address, put that in the site"
        draft.report(ASSUMED, None, f"`repo.url` is `{url}`: that is the remote `origin`", hint)


def _take_namespace_of_objects(draft: SiteDraft) -> None:
    namespaces = [default_of(entry.namespace) for entry in draft.entries if entry.namespace.text]
    if namespaces and NAMESPACE not in draft.settings:
        counts = Counter(item.text for item in namespaces)
        commonest = max(counts, key=lambda name: (counts[name], name == DEFAULT_NAMESPACE, name))
        first = next(entry for entry in draft.entries if default_of(entry.namespace).text == commonest)
        draft.set(NAMESPACE, first.namespace)


def _infer_from_objects(draft: SiteDraft) -> None:
    draft.infer(NAMESPACE, Located(DEFAULT_NAMESPACE), "the input names none")
    with_variables = [entry for entry in draft.entries if any(variables_in(entry.spec))]
    if with_variables:
        substituting = next(name for name in TARGETS if find_target(name).variables)
        draft.infer(TARGET, Located(substituting, with_variables[0].place), "this object uses a `${VAR}`")
    if not any(entry.kind in ("BGPPeer", "BFDProfile") for entry in draft.entries):
        draft.infer(BACKEND, Located("native"), "there are no peers, so no session depends on it")


def _override(draft: SiteDraft, setting: SettingPath, value: str) -> None:
    stated = draft.settings.get(setting)
    if stated and stated.value == value:
        return
    implied, _ = draft.inferred.get(setting, (NOTHING, ""))
    other = stated or implied
    if other.place and other.value != value:
        verb = "says" if stated else "implies"
        message = f"the input {verb} `{other.value}`, and the site has `{value}` from {_OPTIONS[setting].flag}"
        draft.report(CONFLICT, other.span, message, "deploying the site will make that change", severity="note")
    draft.settings[setting] = Located(value)


def _keep_control_planes(draft: SiteDraft, runs_before_0_14: bool) -> None:
    version = parse_version(draft.settings.get(VERSION, NOTHING).text)
    if runs_before_0_14 and version and version >= (0, 14, 4) and FROM_CONTROL_PLANE not in draft.settings:
        draft.settings[FROM_CONTROL_PLANE] = Located(True)
        message = "the site has `announceFromControlPlane: true`, which is what MetalLB did before 0.14"
        draft.report(CONVERTED, None, message, "remove it if control planes should not announce")


def _check_namespaces(draft: SiteDraft) -> None:
    home = draft.settings[NAMESPACE]
    for entry in draft.entries:
        namespace = default_of(entry.namespace)
        if namespace.text not in ("", home.text):
            message = (
                f"`{entry.name}` is in `{namespace.text}`, where MetalLB ignores it; the site moves it to `{home.text}`"
            )
            hint = "it will take effect there: remove it from the site unless that is meant"
            draft.report(CONFLICT, namespace.span, message, hint, Label(home.span, "MetalLB's"), severity="error")


def _unstated(draft: SiteDraft, setting: SettingPath) -> Diagnostic:
    option, meaning = _OPTIONS[setting]
    span, cause = draft.unresolved.get(setting, (None, f"the input does not give the {setting[-1]}"))
    return UNSTATED.at(span, option, cause, f"add {option} with {meaning}")
