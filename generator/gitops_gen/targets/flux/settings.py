"""A site's `flux` section."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gitops_gen.site.model import Site
from gitops_gen.targets.common.settings import read_section
from gitops_gen.versions import minor_version

DEFAULT_VERSION = "2.7"
_BOOTSTRAP_SOURCE = {"kind": "GitRepository", "name": "flux-system"}


class FluxSettings(NamedTuple):
    """schemas/site.json describes each field."""

    version: str = ""  # empty if the site does not say, and the output is for DEFAULT_VERSION
    namespace: str = "flux-system"
    source_ref: Mapping[str, str] = _BOOTSTRAP_SOURCE
    service_account_name: str = ""
    interval: str = "1h"
    # Flux's own default is `interval`, so one refused connection to the webhook would cost an hour.
    retry_interval: str = "30s"
    oci_repository: bool | None = None
    depends_on: Sequence[Mapping[str, str]] = ()
    decryption: Mapping[str, Any] = {}
    substitute_from: Sequence[Mapping[str, Any]] = ()

    def is_at_least(self, version: str) -> bool:
        return minor_version(self.version or DEFAULT_VERSION) >= minor_version(version)


def read_settings(site: Site) -> FluxSettings:
    settings = read_section(site, "flux", FluxSettings())
    return settings._replace(source_ref={**_BOOTSTRAP_SOURCE, **settings.source_ref})


def prerequisites(site: Site) -> list[str]:
    return [dependency["name"] for dependency in read_settings(site).depends_on]
