"""Flux's ${VAR} in a site: whether it may be used, and what the checks take its values to be."""

from collections.abc import Iterator, Sequence
from typing import Any

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Code, Diagnostic, Span, has_errors
from gitops_gen.kube.resource import is_encrypted
from gitops_gen.kube.substitution import Substitution
from gitops_gen.kube.variables import Variables, variables_in
from gitops_gen.layers.model import Copy
from gitops_gen.report.formats import without_excerpts
from gitops_gen.secrets.trees import find_secrets
from gitops_gen.site.model import Site
from gitops_gen.site.sections import OBJECT_SECTIONS, chart_values_sections
from gitops_gen.targets import Target
from gitops_gen.yamlio.read import parse
from gitops_gen.yamlio.tree import KeyPath, dig, dotted, locate

UNSUPPORTED = Code(
    "variable-unsupported",
    "error",
    "Only Flux substitutes `${VAR}`; any other target would deploy the text itself. In a file under `resources`, where "
    "the text may be meant, it is a hazard.",
)
NO_SOURCE = Code(
    "variable-without-source",
    "hazard",
    "The site uses `${VAR}` but has no `flux.substituteFrom`. Allow it if a parent Kustomization patches that in.",
)
BAD_FILE = Code(
    "variables-file-invalid", "error", "`flux.variablesFile` is not ConfigMaps, Secrets or a map of values."
)


def plan_substitution(
    site: Site, target: Target | None, copies: Sequence[Copy]
) -> tuple[Substitution, list[Diagnostic]]:
    has_dollars = _has_dollars(site, copies)
    uses = list(_variable_uses(site, copies)) if has_dollars else []
    if target is None:
        # The site is already invalid. Its variables are taken as unknown values, which causes no further errors.
        return Substitution(has_errors(uses), has_dollars, {}, complete=False), []
    settings = target.variables
    if settings is None:
        message = f"{target.title} does not substitute variables, and would deploy this as it is"
        return Substitution(False, has_dollars, {}, complete=False), [use._replace(message=message) for use in uses]

    diagnostics = []
    has_sources = bool(site.get(*settings.sources))
    if uses and not has_sources:
        message = f"nothing tells {target.title} where this variable's value is"
        hint = f"add `{dotted(settings.sources)}: [{{kind: ConfigMap, name: NAME}}]`; for the text itself, write `$${{`"
        diagnostics.append(NO_SOURCE.at(uses[0].span, site.target, message, hint))
    substitution = Substitution(has_sources or has_errors(uses), has_dollars, {}, complete=False)
    if site.get(*settings.file):
        try:
            substitution = substitution._replace(variables=_read_variables(site, settings.file), complete=True)
        except Refused as refusal:
            diagnostics += refusal.diagnostics
    return substitution, diagnostics


def _has_dollars(site: Site, copies: Sequence[Copy]) -> bool:
    """Whether any input holds a `$`. Most sites have none, and skip the search for variables."""
    return any("$" in source.text for source in site.files) or any(b"$" in copy.content for copy in copies)


def _variable_uses(site: Site, copies: Sequence[Copy]) -> Iterator[Diagnostic]:
    """Yield a diagnostic for each `${VAR}`. It has no message yet, and is shown only if the target has no variables."""
    starts: list[KeyPath] = [(key,) for key in (*OBJECT_SECTIONS, "patches")]
    starts += chart_values_sections(site)
    for start in starts:
        for path, _ in variables_in(site.get(*start)):
            hint = "write the value itself; for the text `${NAME}`, write `$${NAME}`"
            yield UNSUPPORTED.at(site.at(*start, *path), dotted((*start, *path)), "", hint)
    for copy in copies:
        for resource in copy.resources:
            if resource.kind == "ConfigMap":
                continue  # it often holds a script, whose variables are the shell's
            for path, _ in variables_in(resource.data):
                yield UNSUPPORTED.at(resource.at(*path), copy.name, "", "write the value itself", severity="hazard")


def _read_variables(site: Site, setting: KeyPath) -> Variables:
    _, source = site.read(*setting)
    variables: dict[str, str | None] = {}
    try:
        documents = parse(source)
        for index, document in enumerate(documents):
            variables |= _variables_of(document, locate(documents, index))
    except Refused as refusal:
        # Any value in this file may be a secret, whatever its name.
        raise Refused(*map(without_excerpts, refusal.diagnostics)) from None
    return variables


def _variables_of(document: Any, span: Span | None) -> dict[str, str | None]:
    kind = dig(document, "kind") if dig(document, "apiVersion") else None
    sections = [document]
    if kind:
        sections = [document.get("data") or {}, document.get("stringData") or {}]
    variables: dict[str, str | None] = {}
    for values in sections:
        if not isinstance(values, dict) or kind not in (None, "ConfigMap", "Secret"):
            message = "this is not a ConfigMap, a Secret or a map of values"
            raise Refused(BAD_FILE.at(span, "variablesFile", message, "write `NAME: value` lines, not `NAME=value`"))
        variables |= dict.fromkeys(values) if kind == "Secret" else _without_secrets(values)
    return variables


def _without_secrets(values: dict[str, Any]) -> dict[str, str | None]:
    """The values as strings, with None for each secret, so that no secret reaches a message or the lock."""
    secret_names = {found.path[0] for found in find_secrets(values)}
    variables = {}
    for name in values:
        text = _as_written(values, name)
        variables[name] = None if name in secret_names or is_encrypted(text) else text
    return variables


def _as_written(values: dict[str, Any], name: str) -> str:
    value, span = values[name], locate(values, name)
    if isinstance(value, str):
        return value
    return "" if value is None or span is None else span.text
