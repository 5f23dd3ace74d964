"""A site's `argocd` and `repo` sections."""

from collections.abc import Mapping
from typing import NamedTuple

from gitops_gen.kube.resource import is_settled
from gitops_gen.site.model import Site
from gitops_gen.targets.common.settings import read_section
from gitops_gen.versions import minor_version

DEFAULT_VERSION = "3.2"
# The two ways to name the cluster that Argo CD itself runs in.
IN_CLUSTER = ({"server": "https://kubernetes.default.svc"}, {"name": "in-cluster"})


class ArgoSettings(NamedTuple):
    """schemas/site.json describes each field."""

    version: str = ""  # empty if the site does not say, and the output is for DEFAULT_VERSION
    project: str = "default"
    namespace: str = "argocd"
    destination: Mapping[str, str] = IN_CLUSTER[0]
    application: str | None = None

    def is_at_least(self, version: str) -> bool:
        return minor_version(self.version or DEFAULT_VERSION) >= minor_version(version)

    @property
    def name_pattern(self) -> str:
        if self.application is not None:
            return self.application
        # One Argo CD that serves many clusters needs a name for each.
        return "{component}" if self.destination in IN_CLUSTER else "{name}-{component}"


class RepoSettings(NamedTuple):
    url: str = ""
    revision: str = "HEAD"


def read_settings(site: Site) -> ArgoSettings:
    settings = read_section(site, "argocd", ArgoSettings())
    return settings._replace(destination=settings.destination or IN_CLUSTER[0])


def read_repo_settings(site: Site) -> RepoSettings:
    return read_section(site, "repo", RepoSettings())


def application_name(site: Site, component: str) -> str:
    pattern = read_settings(site).name_pattern
    if "{component}" not in pattern and site.get("components", component):
        pattern += "-{component}"
    return pattern.replace("{name}", site.name).replace("{component}", component)


def cluster(site: Site) -> str:
    destination = read_settings(site).destination
    if destination in IN_CLUSTER:
        return "in-cluster"
    return destination.get("server") or destination.get("name", "")


def exclusive_names(site: Site, component: str) -> dict[str, str]:
    """The cluster and the Application's name, which no other site may use.

    A site for the cluster that Argo CD runs in reserves neither, as each cluster may have an Argo CD of its own.
    """
    if not is_settled(site.get("argocd")) or cluster(site) in ("", "in-cluster"):
        return {}
    application = f"{read_settings(site).namespace}/{application_name(site, component)}"
    return {"cluster": cluster(site), "Application": application}
