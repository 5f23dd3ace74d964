"""Whether a change replaces MetalLB's speaker pods."""

from fnmatch import fnmatchcase

from gitops_gen.plan.base.transition import Transition
from gitops_gen.targets.common.wiring import fields_of

_SETTINGS = {"version": "version", "backend": "backend", "namespace": "namespace", "name": "releaseName"}
# The chart values that the speaker's pod template does not read.
_NOT_READ_BY_SPEAKERS = (
    "controller.*",
    "crds.*",
    "frr-k8s.*",
    "networkpolicies.*",
    "rbac.*",
    "speaker.updateStrategy.*",
    "prometheus.namespace",
    "prometheus.serviceAccount",
    "prometheus.rbacPrometheus",
    "prometheus.podMonitor.*",
    "prometheus.prometheusRule.*",
    "prometheus.serviceMonitor.*",
)


def speaker_restart_causes(transition: Transition) -> list[str]:
    """The settings under `metallb` whose change restarts the speakers."""
    old = transition.old_lock.metallb_release
    new = transition.new_lock.metallb_release
    if settings := [setting for key, setting in _SETTINGS.items() if old.get(key) != new.get(key)]:
        return settings
    if old.get("values") == new.get("values"):
        return []
    before, after = fields_of(transition.old.values), fields_of(transition.new.values)
    changed = [path for path in after | before if before.get(path) != after.get(path)]
    return [f"values.{path}" for path in changed if _reaches_speakers(path)]


def _reaches_speakers(path: str) -> bool:
    return not any(fnmatchcase(path, pattern) for pattern in _NOT_READ_BY_SPEAKERS)
