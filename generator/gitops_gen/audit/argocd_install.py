"""The steps of an Argo CD Application and of an ApplicationSet on an empty cluster."""

import json
import re

from gitops_gen.audit import codes, owner_errors, projects
from gitops_gen.audit.engines import ARGOCD, POD_NETWORK_CHARTS
from gitops_gen.audit.graph import Prerequisite, Step, fail, require, step_after
from gitops_gen.audit.inventory import Inventory, crd_ref, defined_by, namespace_ref
from gitops_gen.audit.needs import require_crds, require_namespaces, require_served_versions
from gitops_gen.diagnostics.model import Span
from gitops_gen.diagnostics.wording import listing
from gitops_gen.kube.crds import CRD_KIND
from gitops_gen.repository.model import APPLICATION, APPLICATION_SET, AppliedObject, Owner, Ref, list_at, text_at

Wave = tuple[int, int]  # the phase, and the wave within it

_CHART_WAVE: Wave = (ARGOCD.phases.index("Sync"), 0)
_HELM_HOOKS = {"pre-install": "PreSync", "pre-upgrade": "PreSync", "post-install": "PostSync"}
_HELM_HOOKS |= {"post-upgrade": "PostSync", "crd-install": "Sync"}


class ArgoInstall:
    """A sync starts with a dry run of everything. Then each wave is applied, and must succeed before the next."""

    def __init__(self, owner: Owner, inventory: Inventory) -> None:
        self.owner = owner
        self.inventory = inventory
        self.waves = _in_waves(owner)
        self.started = Step(owner)
        self.steps = [self.started]
        self.begun: dict[Wave, Step] = {}  # by this step, every object of the wave that can be applied exists
        self.finished: dict[Wave, Step] = {}
        for wave in self.waves:
            self.begun[wave] = step_after(self.steps[-1])
            self.finished[wave] = step_after(self.begun[wave])
            self.steps += [self.begun[wave], self.finished[wave]]
        self.applied = self.begun[_CHART_WAVE]
        self.ready = self.steps[-1]
        filled = [wave for wave, objects in self.waves.items() if objects or owner.releases or owner.unseen]
        self.first_wave = min(filled, default=_CHART_WAVE)
        self.last_wave = max(filled, default=_CHART_WAVE)
        self.has_objects = step_after(self.begun[self.first_wave])
        self.steps.append(self.has_objects)

    def provide(self) -> None:
        self.inventory.has_objects[self.owner] = self.has_objects
        for wave, objects in self.waves.items():
            for applied in objects:
                self.inventory.add_object(applied, self.begun[wave])
        for release in self.owner.releases:
            self.inventory.add_release(release, self.begun[_CHART_WAVE], self.finished[_CHART_WAVE])
        if has_option(self.owner, "CreateNamespace=true"):
            self.inventory.add(namespace_ref(text_at(self.owner.spec, "destination", "namespace")), self.started)

    def require(self) -> None:
        if self.owner.kind == APPLICATION_SET:
            return
        self._require_project()
        in_this_sync = self._crds_in_this_sync()
        for wave, objects in self.waves.items():
            from_elsewhere = [applied for applied in objects if not self._brings_crd(applied, in_this_sync)]
            skipping = [applied for applied in from_elsewhere if self._skips_dry_run(applied)]
            checked = [applied for applied in from_elsewhere if not self._skips_dry_run(applied)]
            require_crds(self.started, checked, self.inventory)
            require_crds(self.finished[wave], skipping, self.inventory)
            require_served_versions(self.finished[wave], objects, self.inventory)
            require_namespaces(self.finished[wave], objects, self.inventory)
            self._require_children(wave, objects)
            self._fail_on_large_crds(wave, objects)
        self._require_chart_namespace()
        self._require_first_namespace()

    def _require_first_namespace(self) -> None:
        """If the whole first wave is in one Namespace, the Application has no object at all until that exists."""
        objects = self.waves[self.first_wave]
        if not objects or self.owner.releases or self.owner.unseen:
            return
        namespaces = {applied.namespace if self.inventory.is_namespaced(applied) else "" for applied in objects}
        if len(namespaces) != 1:
            return
        if prerequisite := self.inventory.namespace(namespaces.pop(), self.owner.destination):
            require(self.has_objects, "namespace", prerequisite, objects[0], ("metadata", "namespace"))

    def _require_project(self) -> None:
        owner = self.owner
        name = text_at(owner.spec, "project")
        project = self.inventory.argocd.projects.get(name)
        error = projects.violation(owner, project, self.inventory, self._creates_namespace()) if project else None
        if error:
            fail(self.started, error)
        is_applied_by_hand = owner.parent is self.inventory.cluster.bootstrap
        if name == "default" or is_applied_by_hand:
            return
        ref = self.inventory.by_kind.get(projects.KIND, {}).get(name) or Ref(projects.KIND, owner.ref.namespace, name)
        if prerequisite := self.inventory.existence(ref, owner.location):
            require(self.started, "project", prerequisite, path=("spec", "project"))

    def _creates_namespace(self) -> bool:
        """Whether `CreateNamespace` takes effect: the option is set, and nothing else can create the Namespace."""
        name = text_at(self.owner.spec, "destination", "namespace")
        prerequisite = self.inventory.namespace(name, self.owner.destination)
        return (
            prerequisite is not None and prerequisite.providers == [self.started] and not prerequisite.unseen_providers
        )

    def _crds_in_this_sync(self) -> set[Ref]:
        return {defined_by(applied) for applied in self.owner.objects if applied.kind == CRD_KIND}

    def _brings_crd(self, applied: AppliedObject, in_this_sync: set[Ref]) -> bool:
        """Whether this sync also applies the object's CRD. Argo CD then applies that first, and skips the dry run."""
        crd = crd_ref(applied.group, applied.kind)
        if crd in in_this_sync:
            return True
        for step, _, crds in self.inventory.charts_with(self.owner.destination, crd):
            if step.owner is self.owner and crds.installed is not False and crds.origin != "runtime":
                return True
        prerequisite = self.inventory.crd_of(applied, self.owner.destination)
        return prerequisite is not None and self.applied in prerequisite.unseen_providers

    def _skips_dry_run(self, applied: AppliedObject) -> bool:
        return has_option(self.owner, "SkipDryRunOnMissingResource=true", applied)

    def _require_chart_namespace(self) -> None:
        """The objects of a remote chart cannot be read, but nearly every chart has some in its release's namespace."""
        for release in self.owner.releases:
            may_have_none = release.is_local or "crd" in release.chart
            prerequisite = self.inventory.namespace(release.namespace, self.owner.destination)
            if prerequisite and not may_have_none and self.inventory.charts.is_known(release):
                path = ("spec", "destination", "namespace")
                require(self.finished[_CHART_WAVE], "namespace", prerequisite, path=path)

    def _require_children(self, wave: Wave, objects: list[AppliedObject]) -> None:
        """With a health check for Applications, a child holds later waves back until it has objects in the cluster."""
        if not self.inventory.argocd.waits_for_applications or wave == self.last_wave:
            return
        for applied in objects:
            child = self.inventory.owners.get((self.owner.destination, applied.ref))
            if child and child is not self.owner and self._starts_with_no_objects(child):
                prerequisite = Prerequisite(child.ref, [self.inventory.has_objects[child]])
                require(self.finished[wave], "wait", prerequisite, applied, ("metadata", "name"))

    def _starts_with_no_objects(self, child: Owner) -> bool:
        """False for a child that does not build, as it counts as healthy, or that takes over an earlier install."""
        early = {ARGOCD.own_chart, *POD_NETWORK_CHARTS}
        early.update(release.chart for release in self.inventory.cluster.bootstrap.releases)
        takes_over = any(release.chart in early for release in child.releases)
        return child.kind == APPLICATION and not child.failure and not takes_over

    def _fail_on_large_crds(self, wave: Wave, objects: list[AppliedObject]) -> None:
        large = [applied for applied in objects if applied.kind == CRD_KIND and self._is_too_large(applied)]
        if large:
            self._fail_as_too_large(wave, [applied.name for applied in large], large[0].at())
        elif wave == _CHART_WAVE:
            kinds = self._large_kinds_of_charts()
            if kinds:
                self._fail_as_too_large(wave, kinds, self.owner.at("spec", "syncPolicy"))

    def _large_kinds_of_charts(self) -> list[str]:
        kinds = []
        for release in self.owner.releases:
            # The values may put the sync option on the CRDs themselves.
            if not re.search("ServerSideApply=true|Replace=true", repr(release.values)):
                kinds += self.inventory.charts.too_large_kinds(release)
        if not kinds or _avoids_client_side_apply(self.owner) or self._mentions_server_side_apply():
            return []
        return kinds

    def _mentions_server_side_apply(self) -> bool:
        """A kustomization may patch the option into the CRDs of a chart that it inflates."""
        files = self.inventory.files
        return any(b"ServerSideApply=true" in files.read(path) for path in self.owner.inputs if files.is_file(path))

    def _is_too_large(self, crd: AppliedObject) -> bool:
        size = len(json.dumps(crd.built, separators=(",", ":"), ensure_ascii=False).encode())
        return size > ARGOCD.client_side_apply_bytes and not _avoids_client_side_apply(self.owner, crd)

    def _fail_as_too_large(self, wave: Wave, names: list[str], span: Span | None) -> None:
        message = f"{self.owner.ref} applies CRDs that are too large for client-side apply: {listing(names, most=4)}"
        hint = "add `ServerSideApply=true` to its `syncOptions`"
        fail(self.finished[wave], codes.CRD_TOO_LARGE.at(span, owner_errors.subject_of(self.owner), message, hint))


def has_option(owner: Owner, option: str, applied: AppliedObject | None = None) -> bool:
    """Whether a sync option is set on the Application, or on the object."""
    own = applied.annotation("argocd.argoproj.io/sync-options").replace(" ", "").split(",") if applied else []
    return option in own or option in list_at(owner.spec, "syncPolicy", "syncOptions")


def _avoids_client_side_apply(owner: Owner, applied: AppliedObject | None = None) -> bool:
    return has_option(owner, "ServerSideApply=true", applied) or has_option(owner, "Replace=true", applied)


def is_hook(applied: AppliedObject) -> bool:
    return bool(applied.annotation("argocd.argoproj.io/hook") or applied.annotation("helm.sh/hook"))


def _wave_of(applied: AppliedObject) -> Wave | None:
    """The phase and wave in which an object is applied. None for a hook that a first sync does not run."""
    argocd_hooks = applied.annotation("argocd.argoproj.io/hook").replace(" ", "")
    helm_hooks = applied.annotation("helm.sh/hook").replace(" ", "")
    if argocd_hooks:
        phases = argocd_hooks.split(",")
    elif helm_hooks:
        phases = [_HELM_HOOKS.get(hook, "") for hook in helm_hooks.split(",")]
    else:
        phases = ["Sync"]
    positions = [ARGOCD.phases.index(phase) for phase in phases if phase in ARGOCD.phases]
    if not positions:
        return None
    text = applied.annotation("argocd.argoproj.io/sync-wave") or applied.annotation("helm.sh/hook-weight")
    wave = int(text) if re.fullmatch(r"[-+]?[0-9]{1,9}", text) else 0
    return min(positions), wave


def _in_waves(owner: Owner) -> dict[Wave, list[AppliedObject]]:
    """The owner's objects by wave, in order. An ApplicationSet creates all of its Applications in one wave."""
    if owner.kind == APPLICATION_SET:
        return {_CHART_WAVE: owner.objects}
    placed = []
    for applied in owner.objects:
        if wave := _wave_of(applied):
            placed.append((wave, applied))
    first_needed: dict[Ref, Wave] = {}  # for each CRD and Namespace, the earliest wave that needs it
    for wave, applied in placed:
        for ref in (crd_ref(applied.group, applied.kind), namespace_ref(applied.namespace)):
            first_needed[ref] = min(first_needed.get(ref, wave), wave)
    for release in owner.releases:
        ref = namespace_ref(release.namespace)
        first_needed[ref] = min(first_needed.get(ref, _CHART_WAVE), _CHART_WAVE)
    waves: dict[Wave, list[AppliedObject]] = {_CHART_WAVE: []}
    for wave, applied in placed:
        provides = defined_by(applied) if applied.kind == CRD_KIND else Ref(applied.kind, "", applied.name)
        needed = first_needed.get(provides, wave) if applied.kind in ARGOCD.applied_when_needed else wave
        waves.setdefault(min(wave, needed), []).append(applied)
    return dict(sorted(waves.items()))
