"""`check` with no site: on files, on standard input, and on folders."""

from collections.abc import Sequence
from typing import NamedTuple

from gitops_gen.audit.metallb.installs import find_install
from gitops_gen.audit.metallb.manifests import ManifestFiles
from gitops_gen.audit.metallb.model import Contents, Setup
from gitops_gen.audit.metallb.rules import Checked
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


class Stated(NamedTuple):
    """What the command line says. It wins over the files."""

    version: Version | None = None
    backend: Backend | None = None


def check_manifests(files: Sequence[tuple[str, bytes]], stated: Stated) -> list[Diagnostic]:
    """The files form one configuration. Each is given by its name for messages, and its content."""
    contents = Contents(ManifestFiles(files).by_file.values())
    cluster = Checked(as_stated(Setup("these manifests", contents, find_install(contents)), stated))
    require_version([cluster.setup])
    diagnostics = [*cluster.diagnostics, *check_pod_security(cluster.setup, None)]
    return diagnostics + check_examined([cluster], diagnostics)


def as_stated(setup: Setup, stated: Stated) -> Setup:
    install = setup.install._replace(backend=stated.backend or setup.install.backend)
    if stated.version:
        _require_support(stated.version, install.backend)
        install = install._replace(version=stated.version, version_range="")
    return setup._replace(install=install)


def _require_support(version: Version, backend: Backend | None) -> None:
    """A release whose chart is broken still has manifests, so only an old one or a backend that it lacks is refused."""
    if version < (0, 14) and (unsupported := refusal(version, backend or "native", None)):
        raise Refused(unsupported)


def require_version(setups: Sequence[Setup]) -> None:
    """The operator and other charts state none that can be read, and are checked for what holds in any."""
    for setup in setups:
        if setup.install.version is None and setup.install.method in ("chart", "unknown"):
            message = f"nothing states the MetalLB version of {setup.name}"
            raise UsageFailure(message, f"add `--metallb VERSION`, such as `--metallb {LATEST}`")


def check_examined(clusters: Sequence[Checked], diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    """A run that has examined nothing must not pass."""
    if blocks(diagnostics):
        return []
    if not any(map(_has_examined_something, clusters)):
        hint = "for a template, pipe in its rendered output; `gitops-gen import` reads older formats"
        return [NOTHING_FOUND.at(None, "", "found no MetalLB objects to check", hint)]
    pools = [pool for cluster in clusters for pool in cluster.network.pools]
    if pools and not any(pool.entries for pool in pools):
        message = "no pool's addresses can be read, so none was checked"
        hint = "fill them in, and pipe the result to `gitops-gen check -`"
        return [ADDRESSES_UNREAD.at(at(pools[0], "addresses"), pools[0].name or "pools", message, hint)]
    return []


def _has_examined_something(cluster: Checked) -> bool:
    if cluster.predates_crds:
        return False
    # A file that cannot be read leaves placeholders.
    ours = filter(is_metallb, cluster.setup.contents.resources)
    return cluster.install.method == "chart" or any(item.data.get("metadata") is not UNKNOWN for item in ours)
