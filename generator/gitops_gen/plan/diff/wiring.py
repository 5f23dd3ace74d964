"""How the target's own objects and the Namespaces change. A field that is not known to be harmless is unsafe."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from gitops_gen.plan.base.transition import Transition
from gitops_gen.targets.common.wiring import OldOutput, WiringObject

_IDENTITY = ("metadata.name", "metadata.namespace")
_METADATA = re.compile(r"metadata\.(?:labels|annotations)\.(.*)")
POD_SECURITY_LABEL = "pod-security.kubernetes.io/enforce"
POD_SECURITY_FIELD = f"metadata.labels.{POD_SECURITY_LABEL}"
# Labels and annotations that a GitOps tool, an admission plugin or a sidecar injector acts on. All others are ordinary.
_INSTRUCTIONS = re.compile(
    r"""
    (?:(?:kustomize|helm)\.toolkit|sharding)\.fluxcd\.io/.*
    | argocd\.argoproj\.io/.* | (?:meta\.)?helm\.sh/.*
    | pod-security\.kubernetes\.io/enforce | scheduler\.alpha\.kubernetes\.io/.*
    | (?:.*\.)?openshift\.io/(?!description|display-name|cluster-monitoring).*
    | istio-injection | istio\.io/.* | linkerd\.io/inject | kuma\.io/sidecar-injection
    """,
    re.VERBOSE,
)


class FieldChange(NamedTuple):
    path: str
    old: Any  # None: not set
    new: Any


class ObjectChange(NamedTuple):
    old: WiringObject | None
    new: WiringObject | None
    fields: list[FieldChange]

    @property
    def latest(self) -> WiringObject:
        wired = self.new or self.old
        assert wired
        return wired


def is_comparable(transition: Transition) -> bool:
    """Whether the wiring differs under the same target. A change of target is a hazard of its own."""
    return transition.old_lock.target == transition.new_lock.target and transition.changes_wiring


def object_changes(transition: Transition) -> Iterator[ObjectChange]:
    before = {(wired.kind, wired.role): wired for wired in transition.old_output.wiring_objects}
    after = {(wired.kind, wired.role): wired for wired in transition.new_output.wiring_objects}
    for key in after | before:
        old, new = before.get(key), after.get(key)
        if old is None or new is None:
            yield ObjectChange(old, new, [])
        elif old.fields != new.fields:
            fields = [FieldChange(path, old.fields.get(path), new.fields.get(path)) for path in new.fields | old.fields]
            yield ObjectChange(old, new, [field for field in fields if field.old != field.new])


def unsafe_changes(transition: Transition) -> Iterator[ObjectChange]:
    """Yield each object that has an unsafe change, with its harmless field changes left out."""
    if not is_comparable(transition):
        return
    old_output = _old_output(transition)
    for change in object_changes(transition):
        patched = transition.new_output.wiring.patched_fields(transition.site, change.latest)
        if unsafe := [field for field in change.fields if _is_unsafe(transition, change, field, patched, old_output)]:
            yield change._replace(fields=unsafe)


def _is_unsafe(
    transition: Transition, change: ObjectChange, field: FieldChange, patched: Sequence[str], old_output: OldOutput
) -> bool:
    assert change.old
    wiring = transition.new_output.wiring
    if _is_harmless_metadata(field):
        return False
    if any(fnmatchcase(f"{change.old.kind}:{field.path}", pattern) for pattern in wiring.harmless):
        return False
    if any(_paths_overlap(field.path, path) for path in patched):
        return True
    # No patch sets the field now. So a patch was removed, unless gitops-gen itself could have written the old value.
    return field.old is not None and not wiring.is_generated(change.old, field.path, field.new, old_output)


def _is_harmless_metadata(field: FieldChange) -> bool:
    if field.path in _IDENTITY:  # a rename has hazards of its own
        return True
    if field.path == POD_SECURITY_FIELD and field.new == "privileged":
        return True
    label_or_annotation = _METADATA.fullmatch(field.path)
    return label_or_annotation is not None and not _INSTRUCTIONS.fullmatch(label_or_annotation[1])


def _paths_overlap(one: str, other: str) -> bool:
    """Whether two dotted paths are equal, or one lies inside the other."""
    return f"{one}.".startswith(f"{other}.") or other.startswith(f"{one}.")


def _old_output(transition: Transition) -> OldOutput:
    lock = transition.old_lock
    return OldOutput(
        cluster=lock.cluster,
        crd_urls=frozenset(str(source.get("url")) for source in lock.sources.values()),
        has_moved=transition.has_moved,
        uses_variables=any(b"${" in content for content in transition.old_output.files.values()),
    )
