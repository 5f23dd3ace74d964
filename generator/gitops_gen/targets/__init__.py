"""The registry of targets. A target turns linked layers into files, and says how its engine applies them."""

from collections.abc import Callable

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Code
from gitops_gen.targets.model import OutputFiles, Target

__all__ = ["DEFAULT_TARGET", "TARGETS", "OutputFiles", "Target", "all_targets", "find_target"]

UNKNOWN_TARGET = Code(
    "target-unknown", "error", "A lock names a target that this release does not have. A newer release wrote it."
)


def _flux() -> Target:
    from gitops_gen.targets.flux import TARGET

    return TARGET


def _argocd() -> Target:
    from gitops_gen.targets.argocd import TARGET

    return TARGET


def _helmfile() -> Target:
    from gitops_gen.targets.helmfile import TARGET

    return TARGET


def _kustomize() -> Target:
    from gitops_gen.targets.kustomize import TARGET

    return TARGET


# By the value of a site's `target`. Each is a function, so that a run imports only the targets that it uses.
TARGETS: dict[str, Callable[[], Target]] = {
    "flux": _flux,
    "argocd": _argocd,
    "helmfile": _helmfile,
    "kustomize": _kustomize,
}
DEFAULT_TARGET = "flux"


def find_target(name: str) -> Target:
    """Raises Refused for an unknown name. That can only come from a lock, as a site's schema lists the targets."""
    if name not in TARGETS:
        message = f"this release of gitops-gen has no target `{name}`"
        raise Refused(UNKNOWN_TARGET.at(None, name, message, "upgrade gitops-gen"))
    return TARGETS[name]()


def all_targets() -> list[Target]:
    return [load() for load in TARGETS.values()]
