"""The hazards of giving a live layer another name, which replaces the Kustomization, Application or release."""

import posixpath
from collections.abc import Iterator, Sequence

from gitops_gen.diagnostics.model import Code, Diagnostic, Span
from gitops_gen.diagnostics.wording import listing
from gitops_gen.kube.resource import resources_in
from gitops_gen.plan.base.output import Output
from gitops_gen.plan.base.transition import Transition
from gitops_gen.plan.diff.wiring import object_changes
from gitops_gen.site.sections import component_sections
from gitops_gen.targets import find_target
from gitops_gen.targets.common.wiring import WiringObject

WIRING_REPLACED = Code(
    "wiring-replaced",
    "hazard",
    "A Kustomization or Application gets another name or namespace, and deleting the old one deletes what it deployed.",
)
NAME_REUSED = Code(
    "layer-name-reused",
    "hazard",
    "A layer takes the name that another layer has now. The object of that name then prunes all that it deployed.",
)
RENAME_ORPHANS = Code(
    "layer-rename-orphans",
    "hazard",
    "A layer is renamed, and something would stay in the cluster that nothing manages: an object that the same change "
    "removes, or the old Helm release.",
)
RENAMED = Code("layer-renamed", "note", "A layer is renamed. What it deployed stays, but others may use the old name.")

_MOST_NAMES = 4


def check_renamed_layers(transition: Transition) -> Iterator[Diagnostic]:
    renamed = []
    for old, new, _ in object_changes(transition):
        if old and new and old.identity != new.identity:
            renamed.append((old, new))
    yield from _check_reused_names(transition)
    yield from _check_cascading_deletes(transition, [(old, new) for old, new in renamed if old.deletes_contents])
    for old, new in renamed:
        if not old.deletes_contents:
            yield from _check_orphans(transition, old, new)


def _check_reused_names(transition: Transition) -> Iterator[Diagnostic]:
    live = {wired.identity: wired for wired in transition.old_output.wiring_objects}
    for new in transition.new_output.wiring_objects:
        old = live.get(new.identity)
        if old and old.role != new.role:
            message = (
                f"the {new.kind} {new.name} deploys {old.role} now. It would deploy {new.role} instead, "
                "and prune what it has deployed"
            )
            hint = f"make two commits: first free the name `{new.name}` and wait until that is live, then use it"
            yield NAME_REUSED.at(_span(transition, new), f"{new.role}/{new.name}", message, hint)


def _check_cascading_deletes(
    transition: Transition, renamed: Sequence[tuple[WiringObject, WiringObject]]
) -> Iterator[Diagnostic]:
    """Report, as one hazard, the renamed objects whose deletion also deletes what they deployed."""
    if not renamed:
        return
    first, successor = renamed[0]
    names = listing((f"{old.namespace}/{old.name}" for old, _ in renamed), most=_MOST_NAMES)
    message = f"the {first.kind} {names} would be replaced, and deleting the old one deletes what it deployed"
    hint = (
        "keep the name and namespace; or first make the deletion harmless: "
        "suspend a Kustomization, or remove an Application's finalizer"
    )
    subject = f"{successor.kind}/{successor.namespace}/{successor.name}"
    yield WIRING_REPLACED.at(_span(transition, successor), subject, message, hint)


def _check_orphans(transition: Transition, old: WiringObject, new: WiringObject) -> Iterator[Diagnostic]:
    span = _span(transition, new)
    before = _objects_in(transition.old_output, old.pruned_folder)
    after = _objects_in(transition.new_output, old.pruned_folder)
    if before - after:
        removed = listing(sorted(before - after), most=_MOST_NAMES)
        message = (
            f"this change replaces the {old.kind} {old.name} and also removes {removed}. "
            f"The new {new.kind} prunes only what it has applied itself, so that would stay in the cluster"
        )
        hint = "make the rename a commit of its own, and wait until it is live"
        yield RENAME_ORPHANS.at(span, f"{new.name}/removed-objects", message, hint)
    if old.manual_removal:
        message = f"the {old.kind} {old.name} becomes {new.name}, and nothing would remove the old one"
        hint = f"keep the name; or, once the new one is live, {old.manual_removal}"
        yield RENAME_ORPHANS.at(span, f"{old.name}/{new.name}", message, hint)
    advice = find_target(transition.new_lock.target).advice.after_rename
    if advice and old.name != new.name:
        message = f"the {old.kind} {old.name} becomes {new.name}, which takes over what it deployed"
        yield RENAMED.at(span, new.name, message, advice.format(name=old.name))


def _objects_in(output: Output, folder: str) -> set[str]:
    if not folder:
        return set()
    found: set[str] = set()
    for name in output.files:
        if posixpath.dirname(name) == folder and name.endswith((".yaml", ".yml", ".json")):
            found.update(f"{item.kind} {item.name}" for item in resources_in(output.parse(name)) if item.name)
    return found


def _span(transition: Transition, wired: WiringObject) -> Span:
    """The setting that names the layer, or else the target's section."""
    site = transition.site
    for section in component_sections(site).values():
        for role, name in site.get(*section, "layerNames", default={}).items():
            if name == wired.name:
                return site.at(*section, "layerNames", role)
    return transition.at_target_settings()
