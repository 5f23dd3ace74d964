"""What the readers find in the input, before it is arranged as a site."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from gitops_gen.diagnostics.model import Code, Diagnostic, Label, Severity, Span
from gitops_gen.diagnostics.wording import closest, listing
from gitops_gen.importer.located import NOTHING, Located, at, key_at
from gitops_gen.targets import find_target
from gitops_gen.versions import Version
from gitops_gen.yamlio.tree import Map, Place

LEFT_OUT = Code(
    "import-left-out",
    "note",
    "Something in the input has no place in the site. A hazard if the cluster may then differ, and an error if the "
    "input was faulty.",
)
CONVERTED = Code(
    "import-converted",
    "note",
    "Something is in the site under another name or in another form. A hazard if other objects must follow.",
)
ASSUMED = Code(
    "import-assumed", "note", "The input only implies a setting. The message gives the value that was assumed."
)
CONFLICT = Code(
    "import-conflict",
    "hazard",
    "Two parts of the input disagree, and a site can hold only one. A note where an option overrides the input.",
)

SettingPath = tuple[str, ...]
TARGET: SettingPath = ("target",)
VERSION: SettingPath = ("metallb", "version")
BACKEND: SettingPath = ("metallb", "backend")
NAMESPACE: SettingPath = ("metallb", "namespace")
RELEASE_NAME: SettingPath = ("metallb", "releaseName")
FROM_CONTROL_PLANE: SettingPath = ("metallb", "announceFromControlPlane")
INSTALL: SettingPath = ("metallb", "install")
LAYER_NAMES: SettingPath = ("metallb", "layerNames")
CREATE_NAMESPACE: SettingPath = ("metallb", "createNamespace")
APPLICATION_NAME: SettingPath = ("argocd", "application")
VALUES: SettingPath = ("metallb", "values")


class Options(NamedTuple):
    target: str | None = None
    version: Version | None = None
    backend: str | None = None
    install: bool | None = None


class DraftObject(NamedTuple):
    """One MetalLB object, in the current API."""

    kind: str
    name: str
    place: Place | None
    spec: Map
    metadata: Map  # labels and annotations
    namespace: Located = NOTHING

    @property
    def span(self) -> Span | None:
        return Located(self.name, self.place).span


def is_plain_base(target: str | None) -> bool:
    """Whether the target has no releases, and leaves its output to whatever the user applies it with."""
    return bool(target and not find_target(target).orders_layers)


class SiteDraft:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.entries: list[DraftObject] = []
        self.nodes: dict[str, Located] = {}  # labels, by node
        self.namespaces: dict[str, Map] = {}  # labels and annotations, by namespace
        self.settings: dict[SettingPath, Located] = {}  # by their path in the site
        self.inferred: dict[SettingPath, tuple[Located, str]] = {}  # values to fall back on, each with its reason
        self.unresolved: dict[SettingPath, tuple[Span | None, str]] = {}  # why the input leaves a setting open
        self.patches: list[dict[str, Any]] = []
        self.release: Span | None = None  # where the chart is installed
        self.has_workloads = False  # the input installs MetalLB without the chart, or shows it running
        self.operator: Span | None = None  # where the operator is told to install MetalLB
        # The site only configures MetalLB, and whatever installs it today goes on doing so.
        self.leaves_installer = options.install is False or is_plain_base(options.target)
        self.keeps_owners = False  # the user's own Kustomizations or Applications will apply the output
        self.before_0_14 = False  # the input's format implies a MetalLB older than 0.14
        self.diagnostics: list[Diagnostic] = []

    def add(
        self, kind: str, name: Located, spec: Map, namespace: Located = NOTHING, metadata: Map | None = None
    ) -> None:
        self.entries.append(DraftObject(kind, name.value, name.place, spec, metadata or Map(), namespace))

    def set(self, setting: SettingPath, stated: Located) -> None:
        """Record a setting that the input states. The first value wins, and a different one is reported."""
        if stated.value in (None, "", [], {}):
            return
        first = self.settings.setdefault(setting, stated)
        if first.value != stated.value:
            message = f"the input gives `{'.'.join(setting)}` a second value"
            hint = "check the site's; if the input covers several clusters, import each on its own"
            self.report(CONFLICT, stated.span, message, hint, Label(first.span, "the site has this one"))

    def leave_installer(self) -> None:
        """Leave the installation to an operator or to Rancher Fleet, unless --install was given."""
        self.leaves_installer = not self.options.install

    def infer(self, setting: SettingPath, stated: Located, reason: str) -> None:
        """Record a value to fall back on if neither the input nor an option states the setting."""
        self.inferred.setdefault(setting, (stated, reason))

    def report(
        self,
        code: Code,
        span: Span | None,
        message: str,
        hint: str = "",
        *related: Label,
        severity: Severity | None = None,
    ) -> None:
        self.diagnostics.append(code.at(span, "import", message, hint, *related, severity=severity))

    def leave_out(self, tree: Any, keys: Iterable[str], why: str, hint: str = "", severity: Severity = "note") -> None:
        """Report in one message those of `keys` that `tree` has, with the position of each."""
        present = [key for key in keys if at(tree, key).value not in (None, [], {})]
        if not present:
            return
        first, *others = [key_at(tree, key).span for key in present]
        message = f"{listing(present)} {'are' if others else 'is'} left out: {why}"
        self.report(LEFT_OUT, first, message, hint, *(Label(span, "") for span in others), severity=severity)

    def leave_out_others(self, tree: Any, known: Iterable[str], why: str, severity: Severity = "note") -> None:
        """Report the keys of `tree` that are not among `known`."""
        known = list(known)
        others = [key for key in tree if key not in known] if isinstance(tree, dict) else []
        meant = closest(others[0], known) if len(others) == 1 and severity != "note" else None
        self.leave_out(tree, others, why, f"did you mean `{meant}`?" if meant else "", severity)

    def map_at(self, tree: Any, *path: str | int) -> Map:
        """The map at `path`, or an empty one. A value of another type is reported."""
        value = at(tree, *path)
        return value.value if self._check_type(value, dict, path, "a map") else Map()

    def items_at(self, tree: Any, *path: str | int) -> list[Located]:
        value = at(tree, *path)
        size = len(value.value) if self._check_type(value, list, path, "a list") else 0
        return [at(value.value, index) for index in range(size)]

    def maps_at(self, tree: Any, *path: str | int) -> list[Located]:
        return [item for item in self.items_at(tree, *path) if self._check_type(item, dict, (*path, 0), "a map")]

    def _check_type(self, item: Located, shape: type, path: tuple[str | int, ...], noun: str) -> bool:
        if item.value is not None and not isinstance(item.value, shape):
            what = f"`{path[-1]}`" if isinstance(path[-1], str) else "this entry"
            self.report(LEFT_OUT, item.span, f"{what} is left out: it must be {noun}", severity="error")
        return isinstance(item.value, shape)
