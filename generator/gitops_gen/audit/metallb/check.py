"""`check` with no site: on files, on standard input, and on folders."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from gitops_gen.audit.metallb.installs import find_install
from gitops_gen.audit.metallb.manifests import ManifestFiles
from gitops_gen.audit.metallb.model import Contents, Setup
from gitops_gen.audit.metallb.rules import CheckedCluster
from gitops_gen.audit.metallb.wiring import check_pod_security
from gitops_gen.diagnostics.errors import Refused, UsageFailure
from gitops_gen.diagnostics.model import Code, Diagnostic, blocks
from gitops_gen.kube.resource import UNKNOWN
from gitops_gen.metallb.admission import is_metallb
from gitops_gen.metallb.model import at
from gitops_gen.metallb.releases import LATEST, Backend, refusal
from gitops_gen.versions import Version

NOTHING_FOUND = Code(
    "no-metallb-objects", "error", "The input holds nothing of MetalLB's that can be read, so nothing was checked."
)
ADDRESSES_UNREAD = Code(
    "addresses-unchecked",
    "hazard",
    "Every pool's addresses are variables or in templates, so `check` has examined none.",
)


class Overrides(NamedTuple):
    """The version and backend given on the command line, which override those in the files."""

    version: Version | None = None
    backend: Backend | None = None


def check_manifests(files: Sequence[tuple[str, bytes]], overrides: Overrides) -> list[Diagnostic]:
    """Check the files as one configuration. Each is given as its name for messages, and its content."""
    contents = Contents(ManifestFiles(files).by_file.values())
    cluster = CheckedCluster(with_overrides(Setup("these manifests", contents, find_install(contents)), overrides))
    require_version([cluster.setup])
    diagnostics = [*cluster.diagnostics, *check_pod_security(cluster.setup, None)]
    return diagnostics + check_examined([cluster], diagnostics)


def with_overrides(setup: Setup, overrides: Overrides) -> Setup:
    install = setup.install._replace(backend=overrides.backend or setup.install.backend)
    if overrides.version:
        _require_support(overrides.version, install.backend)
        install = install._replace(version=overrides.version, version_range="")
    return setup._replace(install=install)


def _require_support(version: Version, backend: Backend | None) -> None:
    """Reject a release that is too old, or lacks the backend. One whose chart is broken still has manifests."""
    if version >= (0, 14):
        return
    if unsupported := refusal(version, backend or "native", None):
        raise Refused(unsupported)


def require_version(setups: Sequence[Setup]) -> None:
    """Raise if the version is unknown. The operator and third-party charts state none, and so are exempt."""
    for setup in setups:
        if setup.install.version is None and setup.install.method in ("chart", "unknown"):
            message = f"nothing states the MetalLB version of {setup.name}"
            raise UsageFailure(message, f"add `--metallb VERSION`, such as `--metallb {LATEST}`")


def check_examined(clusters: Sequence[CheckedCluster], diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    """Report a run that found no MetalLB object, or no readable address, so that it does not pass."""
    if blocks(diagnostics):
        return []
    if not any(map(_has_examined_something, clusters)):
        hint = "for a template, pipe in its rendered output; `gitops-gen import` reads older formats"
        return [NOTHING_FOUND.at(None, "", "found no MetalLB objects to check", hint)]
    pools = list(chain.from_iterable(cluster.network.pools for cluster in clusters))
    if pools and not any(pool.entries for pool in pools):
        message = "no pool's addresses can be read, so none was checked"
        hint = "fill them in, and pipe the result to `gitops-gen check -`"
        return [ADDRESSES_UNREAD.at(at(pools[0], "addresses"), pools[0].name or "pools", message, hint)]
    return []


def _has_examined_something(cluster: CheckedCluster) -> bool:
    if cluster.predates_crds:
        return False
    # A file that cannot be read leaves placeholders.
    ours = filter(is_metallb, cluster.setup.contents.resources)
    return cluster.install.method == "chart" or any(item.data.get("metadata") is not UNKNOWN for item in ours)
