"""Chart values that MetalLB's chart would reject or ignore, or that undo what the layers rely on."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from gitops_gen.diagnostics.model import Code, Diagnostic, Label, Severity, Span
from gitops_gen.diagnostics.wording import listing
from gitops_gen.kube.resource import UNKNOWN
from gitops_gen.kube.schema import UNKNOWN_FIELD, Schema
from gitops_gen.kube.schema_messages import unknown_field_advice
from gitops_gen.metallb.helm_values.schema import VALUES
from gitops_gen.metallb.releases import LATEST, Backend, default_backend, is_known
from gitops_gen.metallb.schema import as_of
from gitops_gen.versions import Version, version_in_tag
from gitops_gen.yamlio.tree import KeyPath, dotted, locate

IGNORED = Code(
    "chart-value-ignored",
    "hazard",
    "No template of the pinned chart reads this value, and Helm does not say so. A note if the release is newer "
    "than the built-in schema and the key does not look like a mistake.",
)
REFUSED = Code("chart-value-refused", "error", "MetalLB's chart fails to render with these values.")
INSTALLS_CRDS = Code(
    "chart-value-crds", "error", "The values let the chart own the CRDs. Helm could then delete them, and every pool."
)
WRONG_BACKEND = Code("chart-value-backend", "error", "The values enable another backend than `metallb.backend`.")
OTHER_IMAGE = Code(
    "chart-value-image",
    "hazard",
    "The speaker is given the controller's image or the other way round, or an image tag names another release than "
    "`metallb.version`. The CRDs, the chart, every check and `plan` follow the version, while the pods would run the "
    "tag.",
)


class _Values(NamedTuple):
    """Values that have passed the schema, read by dotted path."""

    tree: Any
    span: Span | None

    def get(self, path: str, default: Any = None) -> Any:
        """The value at `path`, or `default`, the chart's own, if it is absent. A null gives None, as in Helm."""
        value = self.tree
        for key in path.split("."):
            if value is UNKNOWN:
                break
            if not isinstance(value, dict) or key not in value:
                return default
            value = value[key]
        return value

    def is_set(self, path: str) -> bool:
        return self.get(path) is not UNKNOWN and bool(self.get(path))

    def differs(self, path: str, expected: bool, default: bool) -> bool:
        value = self.get(path, default)
        return value is not expected and value is not UNKNOWN

    def at(self, path: str) -> Span | None:
        return locate(self.tree, *path.split(".")) or self.span


def check_values(values: dict[str, Any], version: Version, backend: Backend, span: Span | None) -> list[Diagnostic]:
    """Check a site's final chart values, including the generated ones. `span` is for values with no position."""
    checked, found = _check_any_release(values, version, span)
    return [*found, *_crd_settings(checked, backend), *_backend_settings(checked, version, backend)]


def check_chart_accepts(values: dict[str, Any], version: Version, span: Span | None) -> list[Diagnostic]:
    """Check the values of a release that no site generated. It may own its CRDs, and choose any one backend."""
    checked, found = _check_any_release(values, version, span)
    return [*found, *_two_backends(checked, version)]


def _check_any_release(values: dict[str, Any], version: Version, span: Span | None) -> tuple[_Values, list[Diagnostic]]:
    tree, schema_errors = _schema(version).errors_by_path(values, "values", span)
    diagnostics = []
    for path, error in schema_errors.items():
        if error.code == UNKNOWN_FIELD.name:
            diagnostics.append(_ignored_value(error, path, version))
        else:
            # A later chart may accept more than the latest known one.
            severity: Severity = "error" if is_known(version) else "hazard"
            diagnostics.append(error._replace(subject=dotted(path), severity=severity))
    checked = _Values(tree, span)
    return checked, [
        *diagnostics,
        *_rejected_values(checked, version),
        *_rejected_monitors(checked, version),
        *_image_tags(checked, version),
        *_swapped_images(checked),
    ]


@cache
def _schema(version: Version) -> Schema:
    return Schema(as_of(VALUES, version))


def _ignored_value(error: Diagnostic, path: KeyPath, version: Version) -> Diagnostic:
    key = str(path[-1])
    section = _schema(version).schema
    for step in path[:-1]:
        section = section["items"] if isinstance(step, int) else section["properties"][step]
    advice = unknown_field_advice(key, tuple(section["properties"]))
    # A key that may hold a secret is shown only in part.
    shown = dotted(path) if advice.display_name == key else advice.display_name
    if is_known(version):
        message = f"the chart of MetalLB {version} silently ignores `{shown}`"
        return IGNORED.at(error.span, shown, message, error.hint)

    message = f"the chart of MetalLB {min(version, LATEST)} ignores `{shown}`; whether {version} reads it is not known"
    is_mistake = advice.intended or advice.display_name != key or key in section["x-absent"]
    return IGNORED.at(error.span, shown, message, error.hint, severity="hazard" if is_mistake else "note")


def _crd_settings(values: _Values, backend: Backend) -> Iterator[Diagnostic]:
    has_subchart = backend == "frr-k8s" and not values.get("frrk8s.external")
    for path, default in (("crds.enabled", True), ("frr-k8s.crds.enabled", has_subchart)):
        if values.differs(path, False, default):
            message = f"`{path}` must stay false, as the CRD layer owns the CRDs"
            yield INSTALLS_CRDS.at(values.at(path), path, message, "remove this value")


def _backend_settings(values: _Values, version: Version, backend: Backend) -> Iterator[Diagnostic]:
    is_external = values.is_set("frrk8s.external")
    if is_external and backend != "frr-k8s":
        message = f"`frrk8s.external` selects the frr-k8s backend, but this site's is `{backend}`"
        yield WRONG_BACKEND.at(values.at("frrk8s.external"), "frrk8s.external", message, "set `backend: frr-k8s`")

    toggles = {"frr": "speaker.frr.enabled", "frr-k8s": "frrk8s.enabled"}
    if values.get("frrk8s.external") is UNKNOWN:
        del toggles["frr-k8s"]
    for switched_backend, path in toggles.items():
        expected = backend == switched_backend
        reason = f"the `{backend}` backend"
        hint = "remove this value, and choose with `metallb.backend`"
        if is_external and switched_backend == backend == "frr-k8s":
            expected = False
            reason = "an external frr-k8s"
            hint = "set it to false"
        if values.differs(path, expected, default=default_backend(version) == switched_backend):
            message = f"`{path}` must be {str(expected).lower()} with {reason}"
            yield WRONG_BACKEND.at(values.at(path), path, message, hint)


def _two_backends(values: _Values, version: Version) -> Iterator[Diagnostic]:
    default = default_backend(version)
    toggles = {
        "speaker.frr.enabled": default == "frr",
        "frrk8s.enabled": default == "frr-k8s",
        "frrk8s.external": False,
    }
    enabled = [path for path, is_default in toggles.items() if values.get(path, is_default) is True]
    if len(enabled) > 1 and version >= (0, 14):
        stated = next(path for path in enabled if values.is_set(path))
        other = next(path for path in enabled if path != stated)
        message = f"the chart rejects `{stated}` while `{other}` is true"
        if not values.is_set(other):
            message += f", as it is by default in {version}"
        yield REFUSED.at(values.at(stated), stated, message, "set one of them to false")


def _swapped_images(values: _Values) -> Iterator[Diagnostic]:
    """Report a speaker with the controller's image, or the reverse, unless the values also set its `command`."""
    for workload, other in (("speaker", "controller"), ("controller", "speaker")):
        path = f"{workload}.image.repository"
        name = str(values.get(path)).rpartition("/")[2]
        if name in (other, f"metallb-{other}") and not values.is_set(f"{workload}.command"):
            message = f"`{path}` gives the {workload} the {other}'s image, so no {workload} would run"
            yield OTHER_IMAGE.at(values.at(path), f"{path}/{name}", message, f"name the {workload}'s image")


def _image_tags(values: _Values, version: Version) -> Iterator[Diagnostic]:
    for path in ("controller.image.tag", "speaker.image.tag"):
        tagged = version_in_tag(str(values.get(path)))
        if tagged and tagged != version:
            message = f"`{path}` runs MetalLB {tagged} with the chart and the CRDs of {version}"
            hint = "remove the tag, so that the chart's version is the only pin; or move both together"
            yield OTHER_IMAGE.at(values.at(path), f"{path}/{tagged}", message, hint)


def _rejected_values(values: _Values, version: Version) -> Iterator[Diagnostic]:
    """Report the values on which the chart's templates call `fail` or `required`."""
    if values.is_set("configInline"):
        hint = "`gitops-gen import` turns it into pools, peers and advertisements"
        yield _refused(values, "configInline", "the chart has refused `configInline` since MetalLB 0.13", hint)

    runs_speaker = values.get("speaker.enabled", True) is True
    if runs_speaker and values.is_set("frrk8s.external") and not values.get("frrk8s.namespace"):
        message = "an external frr-k8s needs `frrk8s.namespace`"
        yield _refused(values, "frrk8s.external", message, "set it to where frr-k8s runs")

    memberlist = "speaker.memberlist.enabled"
    selector = "speaker.nodeSelector"
    if version >= (0, 15) and not values.get(memberlist, True) and values.is_set(selector):
        message = f"the chart rejects `{selector}` while memberlist is off"
        yield _refused(values, selector, message, "remove one", conflicting=memberlist)


def _rejected_monitors(values: _Values, version: Version) -> Iterator[Diagnostic]:
    service_monitor = "prometheus.serviceMonitor.enabled"
    pod_monitor = "prometheus.podMonitor.enabled"
    if version >= (0, 14, 9) and values.is_set(service_monitor) and values.is_set(pod_monitor):
        message = "the chart rejects a PodMonitor beside a ServiceMonitor"
        yield _refused(values, pod_monitor, message, "enable one", conflicting=service_monitor)

    # Either monitor needs the same values, so one message is enough.
    monitor = pod_monitor if values.is_set(pod_monitor) else service_monitor
    yield from _missing_prometheus_account(values, "prometheus", monitor, grants_by_default=True)
    if version >= (0, 14) and values.is_set("frrk8s.enabled"):
        monitor = "frr-k8s.prometheus.serviceMonitor.enabled"
        yield from _missing_prometheus_account(values, "frr-k8s.prometheus", monitor, grants_by_default=False)


def _missing_prometheus_account(
    values: _Values, section: str, monitor: str, grants_by_default: bool
) -> Iterator[Diagnostic]:
    """Report a monitor that lacks Prometheus's service account, to which `rbacPrometheus` binds a role."""
    if not values.is_set(monitor) or values.get(f"{section}.rbacPrometheus", grants_by_default) is not True:
        return
    missing = [path for path in (f"{section}.serviceAccount", f"{section}.namespace") if not values.get(path)]
    if missing:
        hint = f"name Prometheus's own service account and namespace, or set `{section}.rbacPrometheus: false`"
        yield _refused(values, monitor, f"this monitor needs {listing(missing)}", hint)


def _refused(values: _Values, path: str, message: str, hint: str, conflicting: str = "") -> Diagnostic:
    labels = [Label(values.at(conflicting), "and this")] if conflicting else []
    return REFUSED.at(values.at(path), path, message, hint, *labels)
