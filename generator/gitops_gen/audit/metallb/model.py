"""One cluster's MetalLB, as its files describe it."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from gitops_gen.diagnostics.model import Diagnostic, Span
from gitops_gen.kube.resource import Manifest, Resource
from gitops_gen.metallb.releases import Backend
from gitops_gen.repository.model import InstalledChart, Owner
from gitops_gen.versions import Version


class Applied(NamedTuple):
    resource: Resource  # as the cluster gets it, with UNKNOWN where a variable cannot be read
    written: Manifest  # with the variables still in it
    file: str
    owner: Owner | None = None  # None if no engine applies it


class Chart(NamedTuple):
    """A release of a chart that is not in the repository."""

    release: InstalledChart
    values: Resource  # the release's values, with their positions
    file: str
    owner: Owner | None = None


class Contents:
    """What a cluster, a folder or a file holds that matters to MetalLB."""

    def __init__(self, parts: Iterable["Contents"] = ()) -> None:
        self.objects: list[Applied] = []
        self.charts: list[Chart] = []
        self.remote_manifests: list[str] = []  # the URLs of MetalLB's upstream manifests
        self.unread: list[str] = []  # the names of unreadable parts that may hold more of MetalLB's objects
        self.diagnostics: list[Diagnostic] = []  # found while reading the files
        for part in parts:
            self.objects += part.objects
            self.charts += part.charts
            self.remote_manifests += part.remote_manifests
            self.unread += part.unread
            self.diagnostics += part.diagnostics

    @property
    def resources(self) -> list[Resource]:
        return [applied.resource for applied in self.objects]

    @property
    def has_pools(self) -> bool:
        return any(applied.resource.kind in ("IPAddressPool", "AddressPool") for applied in self.objects)


class Install(NamedTuple):
    """How MetalLB itself is installed. A field is None or empty if the files do not state it."""

    method: Literal["chart", "other chart", "manifest", "operator", "unknown"]
    span: Span | None = None
    namespace: str = ""
    version: Version | None = None
    version_range: str = ""  # set if `version` is only the newest known release in this range
    backend: Backend | None = None
    load_balancer_class: Any = ""
    chart: Chart | None = None

    @property
    def values(self) -> Manifest:
        """The chart values, if upstream's chart installs MetalLB."""
        return self.chart.values.data if self.chart and self.method == "chart" else {}


class Setup(NamedTuple):
    name: str  # the cluster's root or folder
    contents: Contents
    install: Install
    root: str | None = None  # the root of the Flux or Argo CD cluster, if there is one
    is_site_output: bool = False  # a site generates its objects, and checks them under its own `allow`
    by_hand: Sequence[Applied] = ()  # the objects in `contents` that the cluster's engine does not apply
