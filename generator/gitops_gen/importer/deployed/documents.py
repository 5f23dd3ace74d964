"""Turn an applied object into a document for the readers, which points at the lines that it came from."""

from typing import Any

from gitops_gen.audit.metallb.contents import FULL_NAME_HELPER, with_full_name
from gitops_gen.importer.draft import CONVERTED, LEFT_OUT, SiteDraft
from gitops_gen.importer.located import Located, at, key_at, map_of, map_scalars, with_value_at
from gitops_gen.kube.resource import UNKNOWN, Resource
from gitops_gen.kube.variables import variables_in
from gitops_gen.repository.model import AppliedObject, Owner, list_at, map_at
from gitops_gen.repository.positions import with_positions
from gitops_gen.yamlio.tree import KeyPath, dig


def as_document(owner: Owner, applied: AppliedObject, draft: SiteDraft) -> Resource:
    written = with_positions(applied.built, applied.built, applied.files.source(applied.file))

    def substitute(item: Located, path: KeyPath) -> Located:
        if not isinstance(item.value, str) or "${" not in item.value:
            return item
        if FULL_NAME_HELPER in item.value and owner.releases:
            return item.with_value(with_full_name(item.value, owner.releases[0]))
        value = dig(applied.data, *path)
        if _may_be_a_variable(applied, path):
            return _without_inline_variables(item, value, owner, draft)
        return item if value is UNKNOWN else item.with_value(value)

    data = (map_scalars(Located(written.data), substitute) or Located(written.data)).value
    if applied.namespace and not written.namespace:  # Argo CD and Helm set the namespace after the build
        data = with_value_at(data, ("metadata", "namespace"), Located(applied.namespace))
    return written._replace(data=_in_written_order(data))


def _may_be_a_variable(applied: AppliedObject, path: KeyPath) -> bool:
    """Whether a site may keep a `${VAR}` at this path: in an object's spec or in chart values, not in a setting."""
    if applied.group == "metallb.io":
        return path[0] == "spec"
    return path[:2] == ("spec", "values") or path[0] == "data"


def _without_inline_variables(item: Located, substituted: Any, owner: Owner, draft: SiteDraft) -> Located:
    """Fill in the variables that `postBuild.substitute` sets, because a site has only `substituteFrom`."""
    used = {name for _, name in variables_in(item.value)}
    inline = used & map_at(owner.spec, "postBuild", "substitute").keys()
    if not inline:
        return item
    if substituted is UNKNOWN or (inline != used and list_at(owner.spec, "postBuild", "substituteFrom")):
        message = f"`{min(inline)}` has no value in the site, as it comes from `postBuild.substitute`"
        draft.report(LEFT_OUT, item.span, message, "write its value in the site", severity="hazard")
        return item
    draft.report(CONVERTED, item.span, f"the site has the value that `postBuild.substitute` gives `{min(inline)}`")
    return item.with_value(substituted)


def _in_written_order(tree: Any) -> Any:
    """A copy with its keys in the order of the source file, as Kustomize has sorted them by name."""
    if not isinstance(tree, dict):
        return tree

    def position(key: str) -> float:
        span = key_at(tree, key).span
        return span.start if span else float("inf")

    ordered = map_of({})
    for key in sorted(tree, key=position):
        ordered.put(key, _in_written_order(tree[key]), at(tree, key).place)
    return ordered
