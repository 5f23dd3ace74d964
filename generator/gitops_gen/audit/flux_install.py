"""The steps of a Flux Kustomization and of a HelmRelease on an empty cluster."""

from gitops_gen.audit.engines import FLUX
from gitops_gen.audit.graph import Step, require, step_after
from gitops_gen.audit.inventory import Inventory, namespace_ref
from gitops_gen.audit.needs import require_crds, require_namespaces, require_served_versions
from gitops_gen.repository.flux import sources
from gitops_gen.repository.flux.helm_releases import target_namespace
from gitops_gen.repository.model import HELM_RELEASE, KUSTOMIZATION, Owner, Ref, list_at, text_at
from gitops_gen.yamlio.tree import KeyPath, dig


class FluxInstall:
    """An owner starts once its source and dependencies are ready, applies its objects, and then may wait for them."""

    def __init__(self, owner: Owner, inventory: Inventory) -> None:
        self.owner = owner
        self.inventory = inventory
        self.started = Step(owner)
        self.applied = step_after(self.started)
        self.ready = step_after(self.applied)
        self.steps = [self.started, self.applied, self.ready]

    def provide(self) -> None:
        if self.owner.kind == KUSTOMIZATION:
            self.inventory.applied_first[self.owner] = self.started
        for applied in self.owner.objects:
            is_first = applied.kind in FLUX.applied_first
            self.inventory.add_object(applied, self.started if is_first else self.applied)
        for release in self.owner.releases:
            self.inventory.add_release(release, self.applied, self.applied)
        if dig(self.owner.spec, "install", "createNamespace") is True:
            self.inventory.add(namespace_ref(target_namespace(self.owner)), self.started)

    def require(self) -> None:
        owner = self.owner
        self._require_source()
        for index, entry in enumerate(list_at(owner.spec, "dependsOn")):
            dependency = sources.reference(entry, owner.ref.namespace, owner.kind)
            if prerequisite := self.inventory.readiness(dependency, owner.location):
                require(self.started, "dependsOn", prerequisite, path=("spec", "dependsOn", index, "name"))
        self._require_crds_and_namespaces()
        if owner.kind == HELM_RELEASE:
            self._require_release_namespaces()
        else:
            self._require_health()

    def _require_source(self) -> None:
        owner = self.owner
        path: KeyPath = ("spec", "chart", "spec", "sourceRef", "name")
        for field in ("sourceRef", "chartRef"):
            if field in owner.spec:
                path = ("spec", field, "name")
        prerequisite = self.inventory.existence(sources.source_of(owner), owner.location)
        # Whoever applies an undeclared root by hand may well create its sources by hand too.
        is_made_by_hand = not self.inventory.cluster.root_is_declared and owner.kind == KUSTOMIZATION
        if prerequisite and (prerequisite.providers or not is_made_by_hand):
            require(self.started, "source", prerequisite, path=path)

    def _require_crds_and_namespaces(self) -> None:
        policy = FLUX.apply_policy_annotation
        objects = [applied for applied in self.owner.objects if applied.annotation(policy).lower() != "ignore"]
        require_crds(self.applied, objects, self.inventory)
        require_served_versions(self.applied, objects, self.inventory)
        require_namespaces(self.applied, objects, self.inventory)

    def _require_release_namespaces(self) -> None:
        for field in ("targetNamespace", "storageNamespace"):
            if prerequisite := self.inventory.namespace(text_at(self.owner.spec, field), self.owner.destination):
                require(self.applied, "namespace", prerequisite, path=("spec", field))

    def _require_health(self) -> None:
        for ref, path in self._awaited().items():
            # A Kustomization that applies itself does not wait for itself.
            if ref.kind not in (KUSTOMIZATION, HELM_RELEASE) or not ref.namespace or ref == self.owner.ref:
                continue
            if prerequisite := self.inventory.readiness(ref, self.owner.destination):
                require(self.ready, "wait", prerequisite, path=path)

    def _awaited(self) -> dict[Ref, KeyPath]:
        """The objects that the owner waits for, each with the setting that says so. `wait` overrides `healthChecks`."""
        if self.owner.spec.get("wait") is True:
            return {applied.ref: ("spec", "wait") for applied in self.owner.objects if applied.is_owner}
        checks = enumerate(list_at(self.owner.spec, "healthChecks"))
        return {sources.reference(check, ""): ("spec", "healthChecks", index, "name") for index, check in checks}
