"""Read YAML as Helm and Argo CD do, which keep the last value of a key that is set twice."""

from typing import Any

import yaml

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Source
from gitops_gen.yamlio.limits import DUPLICATE_KEY
from gitops_gen.yamlio.read import parse
from gitops_gen.yamlio.scalars import resolve


def parse_keeping_last(source: Source) -> list[Any]:
    """Parse the documents. A file with a duplicate key loses its positions, and any other error raises Refused."""
    try:
        return parse(source)
    except Refused as refusal:
        if any(error.code != DUPLICATE_KEY.name for error in refusal.diagnostics):
            raise
    documents = [_plain(node) for node in yaml.compose_all(source.text, yaml.CSafeLoader)]
    return [document for document in documents if document is not None]


def _plain(node: Any) -> Any:
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item) for item in node.value]
    if not isinstance(node, yaml.MappingNode):
        return node.value if node.style else resolve(node.value)
    mapping = {key.value: _plain(value) for key, value in node.value}
    merged = mapping.pop("<<", [])
    if isinstance(merged, dict):
        merged = [merged]
    for other in merged:
        mapping = {**other, **mapping}
    return mapping
