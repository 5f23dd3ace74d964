"""One site's change: from the output that its cluster runs now to the one that was just compiled."""

from functools import cached_property, partial
from pathlib import Path

from gitops_gen.compiler.build import Build
from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Span
from gitops_gen.kube.resource import Resource
from gitops_gen.metallb.atomic import can_be_atomic, is_atomic
from gitops_gen.metallb.from_site import SECTIONS
from gitops_gen.metallb.layers import NAME, pools_layer
from gitops_gen.output.lock import LOCK_NAME, parse_lock
from gitops_gen.plan.base.change import SITE_HINTS, Change
from gitops_gen.plan.base.commit import Baselines
from gitops_gen.plan.base.output import Output
from gitops_gen.plan.base.read_state import read_both_states
from gitops_gen.plan.base.state import Key, key_of
from gitops_gen.plan.diff.chart_values import IGNORE_EXCLUSION
from gitops_gen.site.sections import component_sections
from gitops_gen.targets import find_target
from gitops_gen.yamlio.read import parse_bytes
from gitops_gen.yamlio.tree import dig


class Transition(Change):
    """Raises Refused if the committed output cannot be read."""

    hints = SITE_HINTS

    def __init__(self, build: Build, origin: Path, old_lock: bytes, baselines: Baselines) -> None:
        assert build.lock and build.files
        self.build = build
        self.site = build.site
        self.origin = origin  # the output's folder at the base
        self.commit = baselines.commit(origin)
        self.old_lock = parse_lock(old_lock, origin / LOCK_NAME)
        self.new_lock = build.lock
        self.old_output = Output(origin, self.old_lock, partial(baselines.read, origin))
        self.new_output = Output(self.site.output, self.new_lock, build.files.get)
        self.old, self.new = read_both_states(self.old_output, self.new_output, build.network.configuration)
        target = find_target(self.new_lock.target)
        self.apply_model = target.apply_model
        self.advice = target.advice
        self.wait = target.advice.wait.format(layer=pools_layer(self.site))
        self.reinstalls_renamed_chart = target.reinstalls_renamed_chart
        self.is_atomic = is_atomic(self.site)
        self.can_be_atomic = can_be_atomic(self.site)

    @property
    def has_moved(self) -> bool:
        return self.origin != self.site.output.resolve()

    @property
    def changes_cluster(self) -> bool:
        """Whether the output names another cluster, or stops naming one. Naming one for the first time is no change."""
        old, new = self.old_lock, self.new_lock
        return old.target == new.target and bool(old.cluster) and old.cluster != new.cluster

    @property
    def keeps_metallb_release(self) -> bool:
        """Whether the site installs MetalLB both before and after."""
        return self.old_lock.installs_metallb and self.new_lock.installs_metallb

    @property
    def removes_metallb(self) -> bool:
        return bool(self.old_lock.metallb) and not self.new_lock.metallb

    @property
    def changes_wiring(self) -> bool:
        """Whether any of the target's own objects, a Namespace or a chart's values may differ."""
        return self.old_output.wiring_files != self.new_output.wiring_files

    @property
    def may_change_values(self) -> bool:
        return self.keeps_metallb_release and self.changes_wiring

    def at(self, key: Key, *field: str) -> Span:
        """Where the site declares an object, or would have."""
        resource = self._declared.get(key)
        if resource is None:
            return self.site.at(*SECTIONS.get(key.kind, ("pools",)))
        span = resource.span
        if field and dig(resource.data, "spec", *field) is not None:
            span = resource.at("spec", *field)
        return span or self.site.at()

    def at_pools(self) -> Span:
        return self.site.at("pools")

    def at_target_settings(self) -> Span:
        """The site's section for its target, such as `flux`, or else the `target` key."""
        site = self.site
        return site.at(site.target) if site.get(site.target) else site.at("target")

    def at_setting(self, component: str, setting: str) -> Span:
        return self.site.at(*component_sections(self.site)[component], setting)

    def at_value(self, path: str) -> Span:
        site = self.site
        if path == IGNORE_EXCLUSION:
            return site.at(NAME, "announceFromControlPlane")
        value = (NAME, "values", *path.split("."))
        if path.endswith(".repository") and site.get(NAME, "imageRegistry") and not site.get(*value):
            return site.at(NAME, "imageRegistry")
        return site.at(*value)

    def drained_peers(self) -> dict[str, Span]:
        drained = {}
        for name in self.site.get("peers", default={}):
            setting: tuple[str, ...] = ("peers", name, "drain")
            if self.site.get(*setting) is None:
                setting = ("peerDefaults", "drain")
            if self.site.get(*setting) is True:
                drained[name] = self.site.at(*setting)
        return drained

    def was_allowed(self, allow_key: str) -> bool:
        site = self.site
        if not (self.commit and site.get("allow", allow_key)):
            return False
        file = site.files[site.at("allow", allow_key, key=True).source]
        committed = self.commit.read(file.resolve()) or b""
        try:
            return bool(dig(parse_bytes(committed, file.name), 0, "allow", allow_key))
        except Refused:
            return False

    @cached_property
    def _declared(self) -> dict[Key, Resource]:
        return {key_of(resource): resource for resource in self.build.network.configuration.resources}
