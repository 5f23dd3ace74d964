"""What Flux will make of the ${VAR}s in one site's objects."""

from collections.abc import Sequence
from typing import NamedTuple

from gitops_gen.diagnostics.model import Diagnostic
from gitops_gen.kube.resource import Resource
from gitops_gen.kube.variables import Variables, is_secret_path, resolve, variables_in


class Substitution(NamedTuple):
    active: bool  # Flux will rewrite the release and config layers
    has_dollars: bool
    variables: Variables
    complete: bool  # the site has a variables file, so a variable that it lacks is not set

    def resolve(self, resources: Sequence[Resource]) -> tuple[list[Resource], list[Diagnostic]]:
        """Substitute the variables in the objects. Diagnostics are returned only if Flux's substitution is on."""
        if not self.has_dollars:
            return list(resources), []
        resolved = []
        diagnostics = []
        for written in resources:
            resource, found = resolve(written, self.variables, self.complete)
            resolved.append(resource)
            if self.active:
                diagnostics += found
        return resolved, diagnostics

    def public_values(self, resources: Sequence[Resource]) -> dict[str, str]:
        """The known values of the variables that these objects use, except any that a secret field uses."""
        if not self.variables:
            return {}
        public: set[str] = set()
        secret: set[str] = set()
        for resource in resources:
            for path, name in variables_in(resource.data):
                if is_secret_path(path):
                    secret.add(name)
                elif "annotations" not in path:  # no check reads annotations, and one may hold a password
                    public.add(name)
        values = {}
        for name in sorted(public - secret):
            value = self.variables.get(name)
            if value is not None:
                values[name] = value
        return values
