"""The hazards of changing a target's own objects, or a Namespace."""

from collections.abc import Iterator, Sequence
from typing import Any

from gitops_gen.diagnostics.model import Code, Diagnostic, Span
from gitops_gen.diagnostics.wording import listing
from gitops_gen.plan.base.transition import Transition
from gitops_gen.plan.diff.wiring import ObjectChange, is_comparable
from gitops_gen.plan.hazards.approval import subject_for
from gitops_gen.plan.hazards.namespaces import check_namespace_owners
from gitops_gen.plan.hazards.renamed_layers import check_renamed_layers

WIRING_CHANGED = Code(
    "wiring-changed",
    "hazard",
    "A patch or setting changes a generated Kustomization, HelmRelease, Application, Helmfile release or Namespace, in "
    "a field that is not known to be harmless. Such a field can send the release elsewhere, reinstall it or delete it.",
)
LEFT_BEHIND = Code(
    "wiring-left-behind", "hazard", "An object goes from the output, but nothing would delete it from the cluster."
)

_MOST_NAMES = 4


def check_wiring(transition: Transition, unsafe: Sequence[ObjectChange]) -> Iterator[Diagnostic]:
    if not is_comparable(transition):
        return
    yield from _changed_fields(transition, unsafe)
    yield from check_renamed_layers(transition)
    yield from check_namespace_owners(transition)
    old, new = transition.old_output, transition.new_output
    if commands := new.wiring.left_behind(old.wiring_objects, new.wiring_objects):
        message = f"{listing(commands)} would stay in the cluster, and keep applying the CRDs of the old tag"
        hint = "once this change is live, delete what stays, which removes no CRD:\n  " + "\n  ".join(commands.values())
        yield LEFT_BEHIND.at(transition.site.at("crds"), "/".join(commands), message, hint)


def _changed_fields(transition: Transition, changes: Sequence[ObjectChange]) -> Iterator[Diagnostic]:
    """One hazard for each kind and set of fields, as one patch or setting may change several objects."""
    groups: dict[tuple[str, tuple[str, ...]], list[tuple[str, list[Any]]]] = {}
    for change in changes:
        group = (change.latest.kind, tuple(field.path for field in change.fields))
        groups.setdefault(group, []).append((change.latest.name, [field.new for field in change.fields]))
    for (kind, fields), objects in groups.items():
        names = [name for name, _ in objects]
        message = (
            f"{listing(fields, most=_MOST_NAMES)} of the {kind} {listing(names, most=_MOST_NAMES)} would change, "
            "and that is not known to be harmless"
        )
        hint = (
            "keep it as it was, or check what the new value does to the running release and make it a commit of its own"
        )
        subject = subject_for(f"{kind}/{names[0]}", fields, objects)
        yield WIRING_CHANGED.at(_span(transition, kind), subject, message, hint)


def _span(transition: Transition, kind: str) -> Span:
    site = transition.site
    for index, patch in enumerate(site.get("patches", default=[])):
        if patch["target"]["kind"] == kind:
            return site.at("patches", index, "target")
    return transition.at_target_settings()
