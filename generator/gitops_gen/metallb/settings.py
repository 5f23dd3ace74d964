"""The site's `metallb` section."""

from collections.abc import Iterator
from typing import NamedTuple

from gitops_gen.diagnostics.model import Code, Diagnostic, Label
from gitops_gen.kube.resource import UNKNOWN
from gitops_gen.metallb.releases import (
    DEFAULT_NAMESPACE,
    LATEST,
    UNSUPPORTED_VERSION,
    Backend,
    default_backend,
    is_known,
    refusal,
)
from gitops_gen.site.model import Site
from gitops_gen.versions import Version, parse_version
from gitops_gen.yamlio.tree import dig

BACKEND_UNSTATED = Code(
    "backend-unstated",
    "error",
    "A site with peers must name its backend. The chart's default changed in 0.16, and a change resets every session.",
)
UNKNOWN_RELEASE = Code(
    "release-unverified",
    "note",
    "The MetalLB release is not one that this tool knows, and nothing is fetched that shows that it exists.",
)
CHART_NOT_PUBLISHED = Code(
    "chart-not-published", "error", "Upstream's OCI registry has no chart of MetalLB 0.15.0 or earlier."
)
NOT_INSTALLED = Code(
    "setting-needs-install", "error", "A setting of MetalLB's release or CRDs is set, but `metallb.install` is false."
)

# These describe how MetalLB is installed, and mean nothing where something else does that.
INSTALL_SETTINGS = (
    "releaseName",
    "values",
    "imageRegistry",
    "createNamespace",
    "chartRepo",
    "chartSecretRef",
    "gitRepo",
    "gitSecretRef",
    "frrK8sGitRepo",
    "frrK8sGitSecretRef",
    "frrK8sVersion",
)
UPSTREAM_REGISTRY = ("oci://quay.io/metallb/chart", "oci://quay.io/metallb/chart/metallb")
# The last release whose chart is not in that registry. Its new push step did not run (metallb/metallb#2782).
LAST_UNPUSHED = (0, 15, 0)


class Settings(NamedTuple):
    version: Version
    backend: Backend
    namespace: str
    release_name: str
    install: bool  # false: something else installs MetalLB, and the other settings say what runs


def read_settings(site: Site) -> tuple[Settings, list[Diagnostic]]:
    """Read the `metallb` section. An invalid setting gets the default that causes the fewest follow-on errors."""
    version = parse_version(site.get("metallb", "version", default="")) or LATEST
    stated = dig(site.data, "metallb", "backend")
    backend = site.get("metallb", "backend")
    if backend is None:
        backend = default_backend(version) if site.get("peers") or stated is UNKNOWN else "native"
    namespace = site.get("metallb", "namespace", default=DEFAULT_NAMESPACE)
    release_name = site.get("metallb", "releaseName", default="metallb")
    settings = Settings(version, backend, namespace, release_name, site.get("metallb", "install", default=True))
    diagnostics = [*_check_backend_stated(site), *_check_version(site, settings)]
    if settings.install:
        diagnostics += _check_chart_repo(site, version)
    else:
        diagnostics += _check_no_install_settings(site)
    return settings, diagnostics


def _check_no_install_settings(site: Site) -> Iterator[Diagnostic]:
    hint = "remove it, and set it in whatever installs MetalLB; if it is inherited, set it to null"
    for key in INSTALL_SETTINGS:
        if site.get("metallb", key):
            message = f"`metallb.{key}` would have no effect, as the site does not install MetalLB"
            label = Label(site.at("metallb", "install"), "turned off here")
            yield NOT_INSTALLED.at(site.at("metallb", key, key=True), key, message, hint, label)


def _check_chart_repo(site: Site, version: Version) -> Iterator[Diagnostic]:
    repo = site.get("metallb", "chartRepo", default="").rstrip("/")
    if repo in UPSTREAM_REGISTRY and version <= LAST_UNPUSHED:
        message = f"the chart of MetalLB {version} was never pushed to {repo}"
        hint = "remove `chartRepo` to use upstream's Helm repository, or use 0.15.3 or later"
        yield CHART_NOT_PUBLISHED.at(site.at("metallb", "chartRepo"), str(version), message, hint)


def _check_backend_stated(site: Site) -> Iterator[Diagnostic]:
    if site.get("peers") and site.get("metallb") and dig(site.data, "metallb", "backend") is None:
        hint = "set `backend` to `frr-k8s`, `frr` or `native`; for a running MetalLB, to the one that it runs"
        yield BACKEND_UNSTATED.at(site.at("metallb"), site.name, "this site has peers, but no `metallb.backend`", hint)


def _check_version(site: Site, settings: Settings) -> Iterator[Diagnostic]:
    unsupported = refusal(settings.version, settings.backend, site.at("metallb", "version"))
    # From 0.14 on, only a release's chart can be broken, and another installer may not use it.
    if unsupported and (settings.install or settings.version < (0, 14)):
        yield unsupported
    elif site.get("metallb", "announceFromControlPlane") and (0, 14) <= settings.version < (0, 14, 4):
        span = site.at("metallb", "announceFromControlPlane")
        message = f"MetalLB {settings.version} always leaves out nodes that carry the exclusion label"
        yield UNSUPPORTED_VERSION.at(span, str(settings.version), message, "use 0.14.9 or later")
    elif not is_known(settings.version) and not settings.install:
        message = f"MetalLB {settings.version} is not a known release, so fields that {LATEST} lacks are unchecked"
        yield UNKNOWN_RELEASE.at(site.at("metallb", "version"), str(settings.version), message, "check the number")
    elif not is_known(settings.version) and site.get("crds") == "reference":
        message = f"MetalLB {settings.version} is not a known release (the latest is {LATEST}), and may not exist"
        hint = "check the number; `crds: vendor` would fetch its tag"
        yield UNKNOWN_RELEASE.at(site.at("metallb", "version"), str(settings.version), message, hint)
