"""The Applications that an ApplicationSet makes."""

from typing import Any

from gitops_gen.diagnostics.model import Source
from gitops_gen.kube.resource import Manifest
from gitops_gen.repository.argocd.generators import Generators
from gitops_gen.repository.argocd.templates import CannotExpand, render_each
from gitops_gen.repository.builds.helm_inputs import parse_map
from gitops_gen.repository.builds.model import BuildJob
from gitops_gen.repository.context import Context
from gitops_gen.repository.model import APPLICATION, AppliedObject, Owner, Unseen, list_at, map_at
from gitops_gen.yamlio.tree import merge


def can_be_read(owner: Owner, context: Context) -> bool:
    return True


def plan(owner: Owner, context: Context) -> list[BuildJob]:
    return []


def finish(owner: Owner, context: Context) -> None:
    assert owner.declaration
    generators = Generators(context, owner.spec.get("goTemplate") is True)
    for generator in list_at(owner.spec, "generators"):
        try:
            applications = _generated_applications(owner, generator, generators)
        except CannotExpand as reason:
            owner.unseen.append(Unseen("generator", f"{owner.ref.qualified_name}: {reason}"))
            continue
        owner.objects += [AppliedObject(data, owner.declaration.file, context.files) for data in applications]
    owner.inputs.update(generators.inputs)


def _generated_applications(owner: Owner, generator: Any, generators: Generators) -> list[Manifest]:
    template = map_at(owner.spec, "template")
    for settings in map_at(generator).values():
        template = merge(template, _without_empty_values(map_at(settings, "template")))
    parts = {"template": template, "patch": owner.spec.get("templatePatch") or ""}
    applications = []
    fixed = {"apiVersion": "argoproj.io/v1alpha1", "kind": APPLICATION, "metadata": {"namespace": owner.ref.namespace}}
    for rendered in render_each(parts, generators.expand(generator), generators.go_template, generators.context):
        patch = parse_map(Source("templatePatch", str(rendered["patch"])))
        if patch is None:
            raise CannotExpand("its `templatePatch`")
        patched = merge(rendered["template"], patch)
        applications.append(merge(patched, fixed))
    return applications


def _without_empty_values(template: Manifest) -> Manifest:
    """Drop empty values. A generator's template must state the required fields, but empty ones override nothing."""
    kept = {}
    for key, value in template.items():
        if value:
            kept[key] = _without_empty_values(value) if isinstance(value, dict) else value
    return kept
