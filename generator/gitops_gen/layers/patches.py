"""The site's `patches`: JSON merge patches on generated objects."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from gitops_gen.diagnostics.model import Code, Diagnostic, Span
from gitops_gen.diagnostics.suggestions import Suggestions
from gitops_gen.diagnostics.wording import listing
from gitops_gen.kube.crds import CRD_KIND
from gitops_gen.kube.resource import UNKNOWN, Manifest, Resource, is_settled
from gitops_gen.layers.component import crd_patch
from gitops_gen.layers.model import CrdSet
from gitops_gen.site.model import Site
from gitops_gen.yamlio.tree import copy_map, dig, merge

UNMATCHED = Code(
    "patch-unmatched", "error", "A patch matches no generated object. Files under `resources` are not patched."
)
BAD_PATCH = Code("patch-invalid", "error", "A patch changes an object's kind or name, or replaces its metadata.")


class SitePatch(NamedTuple):
    target: dict[str, str]
    body: Manifest
    span: Span


class Patcher:
    """Applies the site's patches, and records which of them matched an object."""

    def __init__(self, site: Site) -> None:
        self.patches: list[SitePatch] = []
        self.diagnostics: list[Diagnostic] = []
        # Positions in `patches`, by the target's kind and name. The name is None for a patch on a whole kind.
        self._by_target: dict[tuple[str, str | None], list[int]] = {}
        self._matched: set[int] = set()
        self._names_by_kind: dict[str, set[str]] = {}  # of the objects that were seen
        for index, entry in enumerate(site.get("patches", default=[])):
            if is_settled(entry):
                patch = SitePatch(entry["target"], entry["patch"], site.at("patches", index, "target"))
                self._add(patch, site.at("patches", index, "patch"))

    def matching(self, manifest: Manifest) -> list[SitePatch]:
        """The patches for one object, in the site's order."""
        return [self.patches[position] for position in self._match(manifest)]

    def resource(self, resource: Resource) -> Resource:
        for patch in self.matching(resource.data):
            # A field that has been reported stays UNKNOWN, so that the patch causes no second error about it.
            unknown = [key for key, value in resource.data.items() if value is UNKNOWN]
            resource = resource._replace(data=merge(resource.data, copy_map(patch.body, *unknown)))
        return resource

    def crd_set(self, crd_set: CrdSet) -> CrdSet:
        """Add the matching patches to a CRD set. Kustomize applies them, so upstream's files stay unchanged."""
        names = [crd.name for crd in crd_set.crds or ()]
        if not names:  # CRDs that were not fetched may have any name
            names = [name or "all" for kind, name in self._by_target if kind == CRD_KIND]
        positions: set[int] = set()
        for name in names:
            positions.update(self._match({"kind": CRD_KIND, "metadata": {"name": name}}))
        patches = [self.patches[position] for position in sorted(positions)]
        added = [crd_patch(patch.target.get("name"), patch.body) for patch in patches]
        return crd_set._replace(patches=(*crd_set.patches, *added))

    def unmatched(self) -> Iterator[Diagnostic]:
        kinds = Suggestions(sorted(self._names_by_kind))
        names_by_kind = {kind: Suggestions(sorted(names)) for kind, names in self._names_by_kind.items()}
        for position, patch in enumerate(self.patches):
            if position in self._matched:
                continue
            kind, name = patch.target["kind"], patch.target.get("name", "")
            if kind not in names_by_kind:
                hint = _hint(kind, kinds)
            elif name in names_by_kind[kind].names:
                hint = "check the namespace"
            else:
                hint = _hint(name, names_by_kind[kind])
            subject = f"{kind}/{name}" if name else kind
            yield UNMATCHED.at(patch.span, subject, "this patch matches no generated object", hint)

    def _add(self, patch: SitePatch, body_span: Span) -> None:
        if not _keeps_identity(patch):
            message = "a patch may not change what an object is, or its name"
            hint = "other objects refer to it by name: use the site's own setting for the name"
            self.diagnostics.append(BAD_PATCH.at(body_span, patch.target["kind"], message, hint))
            return
        target = (patch.target["kind"], patch.target.get("name"))
        self._by_target.setdefault(target, []).append(len(self.patches))
        self.patches.append(patch)

    def _match(self, manifest: Manifest) -> list[int]:
        """Return the positions of the patches for one object, and record those patches as matched."""
        if not self.patches:
            return []
        name = dig(manifest, "metadata", "name")
        if not name:  # a file such as kustomization.yaml is no object
            return []
        kind = str(manifest.get("kind"))
        name = str(name)
        self._names_by_kind.setdefault(kind, set()).add(name)
        namespace = dig(manifest, "metadata", "namespace")
        for_this_name = self._by_target.get((kind, name), [])
        for_whole_kind = self._by_target.get((kind, None), [])
        positions = []
        for position in sorted(for_this_name + for_whole_kind):
            if self.patches[position].target.get("namespace", namespace) == namespace:
                positions.append(position)
        self._matched.update(positions)
        return positions


def _hint(word: str, known: Suggestions) -> str:
    if meant := known.closest(word):
        return f"did you mean `{meant}`?"
    return f"the output has {listing(known.names)}"


def _keeps_identity(patch: SitePatch) -> bool:
    metadata: Any = patch.body.get("metadata", {})
    if not isinstance(metadata, dict):
        return False
    kind, name = patch.target["kind"], patch.target.get("name", "")
    return bool(patch.body.get("kind", kind) == kind and metadata.get("name", name) == name)
