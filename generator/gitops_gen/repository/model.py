"""A repository as the engines see it: clusters, the owners in each, and the objects that each owner applies."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from gitops_gen.diagnostics.model import Span
from gitops_gen.kube.resource import Manifest, Resource, is_encrypted
from gitops_gen.repository.files import Files
from gitops_gen.repository.positions import with_positions
from gitops_gen.yamlio.tree import PathStep, dig

KUSTOMIZATION = "Kustomization"
HELM_RELEASE = "HelmRelease"
APPLICATION = "Application"
APPLICATION_SET = "ApplicationSet"
BOOTSTRAP = "Bootstrap"  # what a person or a script applies before the engine takes over

OWNER_GROUPS = {
    KUSTOMIZATION: "kustomize.toolkit.fluxcd.io",
    HELM_RELEASE: "helm.toolkit.fluxcd.io",
    APPLICATION: "argoproj.io",
    APPLICATION_SET: "argoproj.io",
}
THIS_CLUSTER = ""  # the destination of whatever is applied where the engine runs


def text_at(tree: Any, *path: PathStep) -> str:
    """The string at `path`. It is empty where there is none, or where only the cluster knows it."""
    value = dig(tree, *path)
    if not isinstance(value, str) or "${" in value or is_encrypted(value):
        return ""
    return value


def list_at(tree: Any, *path: PathStep) -> list[Any]:
    value = dig(tree, *path)
    return value if isinstance(value, list) else []


def map_at(tree: Any, *path: PathStep) -> dict[str, Any]:
    value = dig(tree, *path)
    return value if isinstance(value, dict) else {}


class Ref(NamedTuple):
    kind: str
    namespace: str
    name: str

    @property
    def qualified_name(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    def __str__(self) -> str:
        return f"{self.kind} `{self.qualified_name}`"


class AppliedObject:
    """An object as it reaches the API server. A value that depends on an unreadable variable is UNKNOWN."""

    __slots__ = ("built", "data", "file", "files", "group", "kind", "name", "namespace")

    def __init__(self, data: Manifest, file: str, files: Files, built: Manifest | None = None) -> None:
        self.data = data
        self.built = built or data  # before Flux substituted variables
        self.file = file  # where it is written, from the top of the repository
        self.files = files
        self.group = text_at(data, "apiVersion").rpartition("/")[0]
        self.kind = text_at(data, "kind")
        self.name = text_at(data, "metadata", "name")
        self.namespace = text_at(data, "metadata", "namespace")

    @property
    def ref(self) -> Ref:
        return Ref(self.kind, self.namespace, self.name)

    @property
    def is_owner(self) -> bool:
        return OWNER_GROUPS.get(self.kind) == self.group

    def annotation(self, name: str) -> str:
        return text_at(self.data, "metadata", "annotations", name)

    def resource(self) -> Resource:
        """The object with the position of each value in its file. This parses the file, so it is done on demand."""
        return with_positions(self.data, self.built, self.files.source(self.file))

    def at(self, *path: PathStep) -> Span | None:
        return self.resource().at(*path)


class InstalledChart(NamedTuple):
    """A Helm chart that is installed. The objects of a local chart are among those of its owner."""

    name: str
    namespace: str
    chart: str  # empty if unknown
    version: str  # as written, so perhaps a range
    url: str  # of the chart's repository, or the chart's folder if it is local
    values: Manifest
    values_complete: bool  # false if some values come from a Secret, or from a file that cannot be read
    skips_crds_folder: bool = False
    is_local: bool = False


UnseenKind = Literal[
    "operator", "other source", "remote base", "plugin", "variable", "generator", "template", "file", "script"
]


class Unseen(NamedTuple):
    """Objects that are applied, and that cannot be read from the repository alone."""

    kind: UnseenKind
    name: str  # a URL, a path, or whatever else tells the user what is meant


class BuildFailure(NamedTuple):
    message: str
    span: Span | None = None
    missing_path: str = ""  # set if the folder itself does not exist
    file: str = ""  # set if the program names the file that it cannot read


class Owner:
    """What applies and prunes a set of objects: a Kustomization, HelmRelease, Application or ApplicationSet."""

    def __init__(self, ref: Ref, declaration: AppliedObject | None, parent: "Owner | None") -> None:
        self.ref = ref
        self.declaration = declaration  # None for the bootstrap
        self.parent = parent
        self.destination = THIS_CLUSTER  # the cluster that it applies to
        self.objects: list[AppliedObject] = []
        self.releases: list[InstalledChart] = []
        self.unseen: list[Unseen] = []
        self.unread_variables: list[Ref] = []  # the Secrets and ConfigMaps whose values are not filled in
        self.variable_names: set[str] | None = None  # the variables that Flux substitutes; None if unknown
        self.failure: BuildFailure | None = None
        self.inputs: set[str] = set()  # every file that its builds read

    @property
    def kind(self) -> str:
        return self.ref.kind

    @property
    def spec(self) -> Manifest:
        return map_at(self.declaration.data, "spec") if self.declaration else {}

    @property
    def location(self) -> str:
        """The cluster that holds the Kustomization or Application itself."""
        return self.parent.destination if self.parent else THIS_CLUSTER

    @property
    def prunes(self) -> bool:
        """Whether the owner deletes an object that leaves its folder or chart, unless an annotation protects it."""
        if self.kind == KUSTOMIZATION:
            return self.spec.get("prune") is True
        if self.kind == APPLICATION:
            return dig(self.spec, "syncPolicy", "automated", "prune") is True
        return self.kind != BOOTSTRAP

    def at(self, *path: PathStep) -> Span | None:
        return self.declaration.at(*path) if self.declaration else None

    def __repr__(self) -> str:
        return str(self.ref)


class Cluster(NamedTuple):
    """All owners that are reached from one root."""

    root: str  # a folder, from the top of the repository
    owners: list[Owner]  # parents before their children; the first is the bootstrap
    root_is_declared: bool  # false if it is only a folder that nothing else applies
    own_sources: set[Ref]  # the Flux sources that point at this repository, and exist from the start
    own_urls: set[str]  # this repository's addresses, as `urls.repository_id` gives them

    @property
    def bootstrap(self) -> Owner:
        return self.owners[0]

    @property
    def declared_owners(self) -> list[Owner]:
        """The owners that Flux or Argo CD reconciles: all but the bootstrap."""
        return self.owners[1:]

    def objects(self) -> Iterator[tuple[Owner, AppliedObject]]:
        for owner in self.owners:
            for applied in owner.objects:
                yield owner, applied

    def releases(self) -> Iterator[tuple[Owner, InstalledChart]]:
        for owner in self.owners:
            for release in owner.releases:
                yield owner, release

    def inputs(self) -> set[str]:
        """The files that the engine reads."""
        return set().union(*(owner.inputs for owner in self.declared_owners))


class Repository(NamedTuple):
    files: Files
    clusters: list[Cluster]
    unapplied: list[str]  # files with a Kustomization or an Application that no cluster applies
