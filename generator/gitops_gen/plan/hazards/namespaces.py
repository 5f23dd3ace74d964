"""The hazards of handing a live Namespace to something else, or of taking one over."""

from collections.abc import Iterator

from gitops_gen.diagnostics.model import Code, Diagnostic
from gitops_gen.plan.base.transition import Transition
from gitops_gen.plan.diff.wiring import POD_SECURITY_FIELD, POD_SECURITY_LABEL, object_changes

NAMESPACE_OWNER_CHANGED = Code(
    "namespace-owner-changed",
    "hazard",
    "The site starts or stops managing a Namespace that one of its releases runs in. The new owner's apply can remove "
    "labels and annotations that the old one set.",
)


def check_namespace_owners(transition: Transition) -> Iterator[Diagnostic]:
    for change in object_changes(transition):
        name = change.latest.name
        if change.latest.kind != "Namespace":
            continue
        component = _component_running_in(transition, name)
        if component is None:
            continue
        span = transition.at_setting(component, "createNamespace")
        if change.old is None:
            if _lacks_a_namespace_file(transition):
                continue
            message = f"the site starts to manage the Namespace `{name}`, which something else has created"
            hint = (
                "keep `createNamespace: false`; or first protect the Namespace from its present owner's pruning, "
                "and remove it from that owner's files"
            )
            yield NAMESPACE_OWNER_CHANGED.at(span, f"{name}/managed", message, hint)
        elif change.new is None and change.old.fields.get(POD_SECURITY_FIELD):
            level = change.old.fields[POD_SECURITY_FIELD]
            message = f"the site stops managing the Namespace `{name}`, which may then lose its Pod Security label"
            hint = f"nothing is deleted. Check that whatever manages it next sets `{POD_SECURITY_LABEL}: {level}`"
            yield NAMESPACE_OWNER_CHANGED.at(span, f"{name}/unmanaged", message, hint)


def _lacks_a_namespace_file(transition: Transition) -> bool:
    """Whether the old lock lists a Namespace file that is missing, as after an interrupted render outside git."""
    files = transition.old_output.files
    return any(name.endswith("/namespace.yaml") and not content for name, content in files.items())


def _component_running_in(transition: Transition, namespace: str) -> str | None:
    """A component whose release is in the namespace both before and after the change."""
    for component, release in transition.new_lock.releases.items():
        before = transition.old_lock.releases.get(component)
        if before and before["namespace"] == release["namespace"] == namespace:
            return component
    return None
