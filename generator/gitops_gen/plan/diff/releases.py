"""What a change does to the releases: their versions, pods, CRDs and fields."""

from collections.abc import Iterator, Mapping, Sequence

from gitops_gen.metallb.layers import NAME
from gitops_gen.metallb.releases import LATEST, crd_kinds, frr_k8s_crd_kinds, is_known
from gitops_gen.metallb.schema import fields_between
from gitops_gen.output.lock import Lock
from gitops_gen.plan.base.change import Change
from gitops_gen.plan.base.transition import Transition
from gitops_gen.plan.diff.chart_values import Disruption
from gitops_gen.plan.diff.release_notes import behaviour_entries
from gitops_gen.plan.hazards.release_changes import CURRENT_CONTEXT, changed_versions
from gitops_gen.plan.model import PlanEntry, plan_entry
from gitops_gen.versions import Version
from gitops_gen.yamlio.read import display_name
from gitops_gen.yamlio.tree import dig

_FRR_K8S = "frr-k8s"
_BUILT_IN = {NAME: crd_kinds, _FRR_K8S: frr_k8s_crd_kinds}
# The fields of a release's record whose change replaces its pods, apart from the version.
_SETTINGS = {"name": "release name", "namespace": "namespace"}


def release_entries(transition: Transition, disruptions: Sequence[Disruption]) -> Iterator[PlanEntry]:
    old, new = transition.old_lock, transition.new_lock
    yield from _destination_entries(transition)
    for name, (before, after) in changed_versions(transition).items():
        sentence = "{component} goes from {old} to {new}"
        yield plan_entry("release", "version", sentence, component=name, old=before, new=after)
    yield from component_entries(old, new)
    yield from _metallb_settings(transition)
    for name in new.releases:
        if name in old.releases:
            yield from _release_settings(transition, name)
    yield from _restart_entries(transition)
    yield from _crd_entries(transition)
    yield from consequence_entries(transition, disruptions)
    yield from _copied_file_entries(old, new)


def consequence_entries(change: Change, disruptions: Sequence[Disruption]) -> Iterator[PlanEntry]:
    """The entries for risky chart values, and for the fields and behaviour that differ in MetalLB's new version."""
    for disruption in disruptions:
        sentence = "the chart value {value} may stop pods from running, or from serving what they serve now"
        yield plan_entry("release", "serving", sentence, value=disruption.path)
    yield from _field_entries(change.old.settings.version, change.new.settings.version)
    yield from behaviour_entries(change.old, change.new)


def sessions_restart(transition: Transition) -> bool:
    """Whether the pods that hold the BGP sessions restart. Under frr-k8s those are not the speakers."""
    if not transition.keeps_metallb_release:
        return False
    changed = _changed_settings(transition)
    if transition.new.settings.backend != _FRR_K8S or "backend" in changed:
        return bool(changed)
    before = dig(transition.old_lock.sources, _FRR_K8S, "tag")
    after = dig(transition.new_lock.sources, _FRR_K8S, "tag")
    if before != after:
        return True
    # The same frr-k8s restarts only if it is part of the release, and that gets another name or namespace.
    return after is not None and bool(changed - {"version"})


def _changed_settings(transition: Transition) -> set[str]:
    """The changed settings that restart MetalLB's pods. Empty unless the site installs MetalLB on both sides."""
    if not transition.keeps_metallb_release:
        return set()
    before = transition.old_lock.metallb_release
    after = transition.new_lock.metallb_release
    return {setting for setting in (*_SETTINGS, "backend", "version") if before[setting] != after[setting]}


def _destination_entries(transition: Transition) -> Iterator[PlanEntry]:
    old, new = transition.old_lock, transition.new_lock
    if old.target != new.target:
        yield plan_entry("release", "target", "the target changes from {old} to {new}", old=old.target, new=new.target)
    if transition.changes_cluster:
        sentence = "the cluster changes from {old} to {new}"
        yield plan_entry("release", "cluster", sentence, old=old.cluster, new=new.cluster or CURRENT_CONTEXT)
    if transition.has_moved:
        before, after = display_name(transition.origin), display_name(transition.site.output)
        yield plan_entry("release", "output", "the output moves from {old} to {new}", old=before, new=after)


def component_entries(old: Lock | None, new: Lock | None) -> Iterator[PlanEntry]:
    """The entries for added and removed components and releases. A new or a removed site has only one lock."""
    before = _component_names(old) if old else set()
    after = _component_names(new) if new else set()
    for name in sorted(before ^ after):
        if name in after:
            yield plan_entry("release", "added", "{component} is added", component=name)
        else:
            sentence = "{component} is no longer managed; its CRDs stay in the cluster"
            yield plan_entry("release", "removed", sentence, component=name)
    if old and new:
        for name in sorted(before & after):
            yield from _installer_entry(name, old, new)


def _installer_entry(name: str, old: Lock, new: Lock) -> Iterator[PlanEntry]:
    if name in new.releases and name not in old.releases:
        yield plan_entry("release", "release-added", "the site starts to install {component}", component=name)
    elif name in old.releases and name not in new.releases:
        yield plan_entry("release", "release-removed", "the site stops installing {component}", component=name)


def _component_names(lock: Lock) -> set[str]:
    """The components that have a release, CRDs or MetalLB's objects. frr-k8s is a part of MetalLB."""
    names = {*lock.releases, *lock.sources} - {_FRR_K8S}
    if lock.metallb:
        names.add(NAME)
    return names


def _metallb_settings(transition: Transition) -> Iterator[PlanEntry]:
    old, new = transition.old_lock.metallb, transition.new_lock.metallb
    if not (old and new):
        return
    if old["namespace"] != new["namespace"] and not transition.keeps_metallb_release:
        yield _setting_entry(NAME, "namespace", "namespace", old, new)
    if transition.new_lock.installs_metallb:
        if old["backend"] != new["backend"]:
            yield _setting_entry(NAME, "backend", "backend", old, new)
        return
    for setting in ("version", "backend"):
        if old[setting] != new[setting]:
            sentence = f"MetalLB's {setting} is now stated as {{new}}, not {{old}}; the site does not install it"
            yield plan_entry("release", f"stated-{setting}", sentence, old=old[setting], new=new[setting])


def _release_settings(transition: Transition, name: str) -> Iterator[PlanEntry]:
    old, new = transition.old_lock.releases[name], transition.new_lock.releases[name]
    for setting, noun in _SETTINGS.items():
        if old[setting] != new[setting]:
            yield _setting_entry(name, setting, noun, old, new)

    sentence = "the chart values of {component} change, which may restart its pods"
    restarts_anyway = any(old[setting] != new[setting] for setting in (*_SETTINGS, "version"))
    if name == NAME:
        sentence += ", and so reset sessions"
        restarts_anyway = bool(_changed_settings(transition))
    if old["values"] != new["values"] and not restarts_anyway:
        yield plan_entry("release", "values", sentence, component=name)


def _setting_entry(
    component: str, setting: str, noun: str, old: Mapping[str, str], new: Mapping[str, str]
) -> PlanEntry:
    sentence = f"the {noun} of {{component}} changes from {{old}} to {{new}}"
    return plan_entry("release", setting, sentence, component=component, old=old[setting], new=new[setting])


def _restart_entries(transition: Transition) -> Iterator[PlanEntry]:
    pods = ["controller", "speaker"] if _changed_settings(transition) else []
    if transition.new.settings.backend == _FRR_K8S and sessions_restart(transition):
        pods.append(_FRR_K8S)
    if not pods:
        return
    sentence = "the pods {pods} restart"
    if any(not item.is_bgp for item in transition.old.network.advertisements):
        sentence += "; L2 addresses fail over as each speaker does"
    yield plan_entry("release", "restart", sentence, pods=pods)


def _copied_file_entries(old: Lock, new: Lock) -> Iterator[PlanEntry]:
    for path in sorted({*old.copies, *new.copies}):
        if path not in old.copies:
            yield plan_entry("release", "resource", "the copied file {file} is added", file=path)
        elif path not in new.copies:
            yield plan_entry("release", "resource", "the copied file {file} is removed", file=path)
        elif old.copies[path] != new.copies[path]:
            yield plan_entry("release", "resource", "the copied file {file} changes", file=path)


def _crd_entries(transition: Transition) -> Iterator[PlanEntry]:
    old, new = transition.old_lock, transition.new_lock
    for source in sorted({*old.sources, *new.sources}):
        # If something else installs MetalLB on either side, which of its CRDs exist there is not known.
        if source in _BUILT_IN and not transition.keeps_metallb_release:
            continue
        if _pin(old, source) != _pin(new, source):
            yield from _crd_entries_of_source(transition, source)


def _pin(lock: Lock, source: str) -> list[str | None]:
    return [dig(lock.sources, source, key) for key in ("url", "tag", "path")]


def _crd_entries_of_source(transition: Transition, source: str) -> Iterator[PlanEntry]:
    before = _crd_names(transition.old_lock, source, transition.old.settings.version)
    after = _crd_names(transition.new_lock, source, transition.new.settings.version)
    if before is None or after is None:
        if source in transition.new_lock.sources:
            sentence = "the CRDs of {source} come from a new source that is not available, so they are not compared"
            yield plan_entry("release", "crds-unknown", sentence, source=source)
        return
    if added := sorted(after - before):
        yield plan_entry("release", "crds-added", "new CRDs: {crds}", crds=added)
    if dropped := sorted(before - after):
        yield plan_entry("release", "crds-dropped", "CRDs no longer shipped, and left in place: {crds}", crds=dropped)


def _crd_names(lock: Lock, source: str, version: Version) -> set[str] | None:
    """The names of a source's CRDs. None if neither the lock nor the built-in tables list them."""
    if source not in lock.sources:
        return set()
    if listed := lock.sources[source].get("crds"):
        return set(listed)
    if source in _BUILT_IN and is_known(version):
        return set(_BUILT_IN[source](version))
    return None


def _field_entries(old: Version, new: Version) -> Iterator[PlanEntry]:
    added, removed = fields_between(old, new)
    if added:
        yield plan_entry("release", "fields-added", "new fields: {fields}", fields=added)
    if removed:
        yield plan_entry("release", "fields-removed", "removed fields: {fields}", fields=removed)
    if old != new and not (is_known(old) and is_known(new)):
        sentence = "changes after MetalLB {latest} are not known here: read its release notes"
        yield plan_entry("release", "unknown", sentence, latest=str(LATEST))
