"""What the compiler asks of each component of a site."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gitops_gen.diagnostics.model import Diagnostic
from gitops_gen.kube.resource import Manifest, Resource
from gitops_gen.layers.component import Component
from gitops_gen.sources.store import Sources


class Declaration(ABC):
    """A component as the site declares it. The compiler calls the methods in this order.

    Only `fetch` is required. The others are for a component whose objects and chart this tool understands.
    """

    name: str

    def check_objects(self, will_fetch: bool) -> Iterable[Diagnostic]:
        """Check the component's objects before any download, so that mistakes are reported even when offline."""
        return ()

    def check_against_crds(self, sources: Sources) -> Iterable[Diagnostic]:
        """Run the checks that `check_objects` skipped because they need the fetched CRDs."""
        return ()

    @abstractmethod
    def fetch(self, sources: Sources) -> Component:
        """Fetch the CRDs, and return the component with its CRDs, release and configuration."""

    def external_groups(self) -> Sequence[str]:
        """The API groups that the component uses, and whose CRDs something outside the site installs."""
        return ()

    def has_rules_for(self, resource: Resource) -> bool:
        """Whether the component checks this object itself, so that the compiler need not validate it."""
        return False

    def check_values(self, patched: dict[str, Any] | None) -> Iterable[Diagnostic]:
        """Check the chart values. `patched` is the values after patching, or None if the compile stopped earlier."""
        return ()

    def extra_files(self, config_objects: Iterable[Manifest]) -> Mapping[str, bytes | Sequence[Manifest]]:
        """Output files that no engine applies. `config_objects` is the config layer, after patching."""
        return {}

    def checked_variables(self) -> Mapping[str, str]:
        """The value that the checks used for each ${VAR} in the component's objects."""
        return {}
