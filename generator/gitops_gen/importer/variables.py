"""Resolve or escape Flux's `${VAR}` where the site cannot keep it."""

import re
from typing import Any

from gitops_gen.importer.draft import ASSUMED, CONVERTED, SiteDraft
from gitops_gen.importer.located import Located, map_scalars
from gitops_gen.kube.resource import UNKNOWN, Resource
from gitops_gen.kube.variables import has_variables, resolve
from gitops_gen.yamlio.tree import KeyPath

_BRACED = re.compile(r"\$\{(?:[^{}]|\{[^{}]*\})*+\}")


def default_of(item: Located) -> Located:
    """The value with each variable at its default, if all have one."""
    if not has_variables(item.text):
        return item
    resolved, *_ = resolve(Resource({"value": item.value}), {}, complete=True)
    value = resolved.data["value"]
    return item if value is UNKNOWN else item.with_value(value)


def with_defaults(item: Located, draft: SiteDraft) -> Located:
    """Like `default_of`, and reports the change. For settings that gitops-gen must know, and cannot leave to Flux."""
    result = default_of(item)
    if result.value != item.value:
        message = f"a site cannot leave this to a variable, so it has the default, `{result.value}`"
        draft.report(ASSUMED, item.span, message, "if the cluster sets the variable, put that value in the site")
    return result


def escaped(site: Any, draft: SiteDraft) -> Any:
    """Escape each `${VAR}`, for a target that never substituted it."""

    def escape(item: Located, _: KeyPath) -> Located:
        if not isinstance(item.value, str):
            return item
        text = _BRACED.sub(lambda match: f"${match[0]}" if has_variables(match[0]) else match[0], item.value)
        if text != item.value:
            message = "only Flux substitutes variables, so this is kept as text, written `$${`"
            draft.report(CONVERTED, item.span, message, "if it is a variable, put its value in the site")
        return item.with_value(text)

    return (map_scalars(Located(site), escape) or Located(site)).value
