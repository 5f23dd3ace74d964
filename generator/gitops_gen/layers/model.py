"""The model that every target reads: CRD, release and config layers, and their dependencies."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from gitops_gen.diagnostics.model import Span
from gitops_gen.kube.crds import Crd
from gitops_gen.kube.resource import Manifest, Resource
from gitops_gen.sources.pins import Pin, Snapshot
from gitops_gen.yamlio.digests import sha256
from gitops_gen.yamlio.tree import canonical, merge

Role = Literal["crds", "release", "config"]
LONGEST_RELEASE_NAME = 53  # Helm's limit


def default_layer_name(component: str, role: str) -> str:
    return component if role == "release" else f"{component}-{role}"


class Patch(NamedTuple):
    """A Kustomize patch."""

    target: dict[str, str]
    body: Manifest | list[dict[str, Any]]  # a merge patch, or JSON Patch operations


class CrdSet(NamedTuple):
    pin: Pin
    snapshot: Snapshot | None  # None: the cluster fetches the pin itself
    crds: tuple[Crd, ...] | None  # None: not known, because the CRDs are referenced and were not fetched
    patches: tuple[Patch, ...] = ()
    builds_itself: bool | None = None  # whether the folder has a kustomization, if that is known without a fetch
    large: bool = True  # may exceed the 256 KiB that a client-side apply can record
    secret: str = ""  # the Secret with which the cluster logs in to the repository
    secret_setting: str = ""  # the site's key that names it


class Copy(NamedTuple):
    """A file under `resources`, which is copied to the output byte for byte."""

    name: str
    content: bytes
    resources: tuple[Resource, ...]
    span: Span  # where the site names it

    @property
    def encrypted(self) -> bool:
        return any("sops" in resource.data for resource in self.resources)


class Manifests(NamedTuple):
    files: Mapping[str, list[Resource]]  # generated objects, by file name
    copies: tuple[Copy, ...] = ()
    crd_sets: tuple[CrdSet, ...] = ()
    pruned_last: frozenset[str] = frozenset()  # kinds that cannot be deleted until their users have been updated

    def resources(self) -> Iterator[Resource]:
        for resources in self.files.values():
            yield from resources
        for copy in self.copies:
            yield from copy.resources

    @property
    def digest(self) -> str:
        """A short digest, which changes whenever an object does."""
        generated = []
        for resources in self.files.values():
            generated.append([resource.data for resource in resources])
        copied = b"".join(copy.content for copy in self.copies)
        return sha256(canonical(generated).encode() + copied)[:12]


class Hold(NamedTuple):
    """Two objects that, while both exist, make an operator keep its current configuration.

    The engine creates them after the release and before it changes the config layer. It ends the hold once that layer
    is applied and pruned, so the whole change takes effect at once.
    """

    anchor: Manifest
    blocker: Manifest
    lifted: Manifest  # a version of the blocker that has no effect, for an engine that cannot delete it


class Readiness(NamedTuple):
    """Two ways to make a release's readiness mean that its webhook answers. A target uses one."""

    patch: Patch  # on the rendered chart
    values: dict[str, Any]  # merged over the release's own


class Release(NamedTuple):
    name: str
    namespace: str
    repo: str  # with oci://, the folder that holds the chart
    chart: str
    version: str
    values: dict[str, Any]
    skip_crds: bool  # a CRD layer holds them, so the chart's crds/ folder is left out
    readiness: Readiness | None = None
    uses: tuple[tuple[str, str, Span], ...] = ()  # the group and kind of custom resources that the chart will render
    secret: str = ""  # the Secret with which the cluster logs in to the chart repository
    # The chart is known to render the same pods when `+BUILD` is added to its version.
    accepts_build_metadata: bool = False

    @property
    def is_oci(self) -> bool:
        return self.repo.startswith("oci://")

    @property
    def gated_values(self) -> dict[str, Any]:
        """The values with the webhook readiness check added, for an engine that cannot patch the rendered chart."""
        return merge(self.values, self.readiness.values) if self.readiness else self.values


class Layer(NamedTuple):
    component: str
    role: Role
    namespace: str  # empty for a component that has only CRDs
    version: str
    content: Manifests | Release
    span: Span
    needs: tuple[str, ...] = ()  # names of the layers that must be ready first
    order_only: tuple[str, ...] = ()  # those of `needs` without which it still applies, though it may not become ready
    awaited: bool = True  # false if it cannot become ready until a later layer is applied
    custom_name: str = ""  # from `layerNames`
    creates_namespace: bool = True  # false if the site leaves the Namespace to something else
    hold: Hold | None = None  # guards the component's config layer, but is set on all of its layers

    @property
    def name(self) -> str:
        return self.custom_name or self.default_name

    @property
    def default_name(self) -> str:
        return default_layer_name(self.component, self.role)

    @property
    def effective_namespace(self) -> str:
        """Where an object that names no namespace goes."""
        return self.namespace or "default"

    @property
    def folder(self) -> str:
        return f"{self.component}/{self.role}"

    @property
    def retained(self) -> bool:
        """Whether the layer's objects must never be deleted."""
        return self.role == "crds"

    def resources(self) -> Iterator[Resource]:
        return self.content.resources() if isinstance(self.content, Manifests) else iter(())

    @property
    def crd_sets(self) -> tuple[CrdSet, ...]:
        return self.content.crd_sets if isinstance(self.content, Manifests) else ()

    @property
    def copies(self) -> tuple[Copy, ...]:
        return self.content.copies if isinstance(self.content, Manifests) else ()
