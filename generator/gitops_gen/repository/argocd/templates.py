"""Fill an ApplicationSet's template with parameters.

Plain references are replaced here. Any other Go template goes to Helm, which has the same language and functions.
"""

import json
import re
from typing import Any

from gitops_gen.repository.builds.helm_inputs import CHART_FILE, helm_build
from gitops_gen.repository.context import Context
from gitops_gen.repository.files import Files
from gitops_gen.repository.model import InstalledChart
from gitops_gen.yamlio.tree import KeyPath, dig, replaced, scalars

_OLD_REFERENCE = re.compile(r"\{\{\s*(.*?)\s*\}\}")
_GO_REFERENCE = re.compile(r"\{\{\s*((?:\.\w+)+)\s*\}\}")
# Helm lacks Argo CD's `normalize` function, so calls to it are rewritten to use the helper below.
_NORMALIZE = re.compile(r"\bnormalize\b(?=[^{}]*\}\})")
_HELPERS = """\
{{- define "normalize" }}{{ regexReplaceAll "[^a-z0-9.-]" (lower .) "-" | trimAll "-." }}{{ end -}}
"""
_RESULTS = """\
{{- $results := list }}
{{- range $parameters := .Values.parameters | fromJsonArray }}
{{- $texts := list }}
{{- range $index := until (int $.Values.count) }}
{{- $texts = append $texts (include (printf "text-%d" $index) $parameters) }}
{{- end }}
{{- $results = append $results $texts }}
{{- end }}
{{ dict "apiVersion" "v1" "kind" "Results" "results" $results | toJson }}
"""


class CannotExpand(Exception):
    """The Applications cannot be worked out from the repository. The argument names the reason."""


def flattened(parameters: dict[str, Any]) -> dict[str, str]:
    return {".".join(map(str, path)): _as_text(value) for path, value in scalars(parameters)}


def _as_text(value: Any) -> str:
    return json.dumps(value) if isinstance(value, bool) else str(value)


def render_each(template: Any, parameter_sets: list[dict[str, Any]], go_template: bool, context: Context) -> list[Any]:
    """One copy of the template for each set of parameters. Argo CD renders each string on its own."""
    texts = _templated_texts(template)
    fill = _fill_go_references if go_template else _fill_old_references
    rows = []
    for parameters in parameter_sets:
        rows.append([fill(text, parameters) for text in texts.values()])
    if go_template and any("{{" in "".join(row) for row in rows):
        rows = _render_with_helm(list(texts.values()), parameter_sets, context)
    return [replaced(template, dict(zip(texts, row, strict=True))) for row in rows]


def _templated_texts(template: Any) -> dict[KeyPath, str]:
    return {path: value for path, value in scalars(template) if isinstance(value, str) and "{{" in value}


def _fill_old_references(text: str, parameters: dict[str, Any]) -> str:
    return _OLD_REFERENCE.sub(lambda match: parameters.get(match[1], match[0]), text)


def _fill_go_references(text: str, parameters: dict[str, Any]) -> str:
    def value_of(match: re.Match[str]) -> str:
        value = dig(parameters, *match[1].split(".")[1:])
        return _as_text(value) if isinstance(value, str | int) else match[0]

    return _GO_REFERENCE.sub(value_of, text)


def _render_with_helm(texts: list[str], parameter_sets: list[dict[str, Any]], context: Context) -> list[list[str]]:
    definitions = _HELPERS
    for index, text in enumerate(texts):
        body = _NORMALIZE.sub('include "normalize"', text)
        definitions += f'{{{{ define "text-{index}" }}}}{body}{{{{ end }}}}'
    contents = {
        CHART_FILE: b"{apiVersion: v2, name: template, version: 0.1.0}",
        "templates/_texts.tpl": definitions.encode(),
        "templates/results.yaml": _RESULTS.encode(),
    }
    # As text, the parameters reach the template without Helm's merging, which would drop each null.
    values = {"parameters": json.dumps(parameter_sets, default=str), "count": len(texts)}
    release = InstalledChart("template", "default", "template", "", "", values, values_complete=True)
    build = helm_build(Files(context.files.top, contents, contents.get), ".", release)
    context.runner.run([build])
    if not build.result.objects:
        raise CannotExpand(f"its template ({build.result.error})")
    _, document = build.result.objects[0]
    rows: list[list[str]] = document["results"]
    return rows
