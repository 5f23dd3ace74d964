"""Find a built object in the file that it came from. Kustomize and Helm name the file, but not the line."""

import re
from functools import lru_cache
from typing import Any

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Source, Span
from gitops_gen.kube.resource import Manifest, Resource, resources_in
from gitops_gen.yamlio.read import parse
from gitops_gen.yamlio.tree import Map, Seq, dig, place_of


def with_positions(data: Manifest, built: Manifest, source: Source) -> Resource:
    """A copy of `data` in which each value that also appears in `source` carries its position there."""
    written = as_written(built, source)
    if written is None:
        return Resource(copy_places(data, None), _search_text(built, source))
    return Resource(copy_places(data, written.data), written.span)


def as_written(built: Manifest, source: Source) -> Resource | None:
    """The document that became `built`. The build may have changed its name and its namespace."""
    resource = Resource(built)
    by_name = _documents(source).get(resource.kind, {})
    if resource.name in by_name:
        candidates = by_name[resource.name]
    else:
        # With a prefix or a suffix, the longest name that is still part of it fits best.
        name = max(by_name, key=lambda name: (name in resource.name, len(name)), default="")
        candidates = by_name.get(name, [])
    return max(candidates, key=lambda candidate: candidate.namespace == resource.namespace, default=None)


@lru_cache(maxsize=256)
def _documents(source: Source) -> dict[str, dict[str, list[Resource]]]:
    by_kind: dict[str, dict[str, list[Resource]]] = {}
    try:
        documents = parse(source)
    except Refused:
        return {}  # such as a chart's template
    for resource in resources_in(documents):
        by_kind.setdefault(resource.kind, {}).setdefault(resource.name, []).append(resource)
    return by_kind


def _search_text(built: Manifest, source: Source) -> Span:
    """Locate an object in a template or a generator, by searching the text for its name or kind."""
    resource = Resource(built)
    fields = [("name", resource.name), ("kind", resource.kind)]
    path = dig(built, "spec", "path")
    if resource.kind == "Kustomization" and isinstance(path, str):
        fields.insert(0, ("path", path))  # a FluxInstance states only the path of the Kustomization that it creates
    for key, value in fields:
        if match := re.search(rf"\b{key}: *[\"']?({re.escape(value)})(?![\w.-])", source.text):
            return Span(source, *match.span(1))
    return Span(source, 0, 0)


def copy_places(value: Any, written: Any) -> Any:
    """A copy of `value` in which each entry has the position of the same entry in `written`."""
    if isinstance(value, dict):
        mapping = Map()
        for key, item in value.items():
            mapping.put(key, copy_places(item, dig(written, key)), place_of(written, key))
        return mapping
    if isinstance(value, list):
        sequence = Seq()
        for index, item in enumerate(value):
            sequence.add(copy_places(item, dig(written, index)), place_of(written, index))
        return sequence
    return value
