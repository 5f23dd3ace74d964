"""The `metallb_*` variables of an Ansible inventory, with plain references to other variables filled in."""

import re
from collections.abc import Iterator
from typing import Any

from gitops_gen.diagnostics.model import Label
from gitops_gen.importer.draft import CONFLICT, LEFT_OUT, SiteDraft
from gitops_gen.importer.inputs import ImportInputs
from gitops_gen.importer.located import Located, at, key_at, map_scalars
from gitops_gen.yamlio.tree import KeyPath, Map, dig

PREFIX = "metallb_"

_REFERENCE = re.compile(r"\{\{\s*([A-Za-z_][\w.]*)\s*\}\}")
_MOST_REFERENCES = 10_000


def variables(inputs: ImportInputs, draft: SiteDraft) -> Map:
    everything = Map()
    for document in inputs.remaining():
        if document.kind:
            continue
        for scope in _scopes(document.data):
            if any(key.startswith(PREFIX) for key in scope):
                inputs.claim([document])
            _add_scope(scope, everything, draft)
    resolver = _Resolver(everything, draft)
    ours = Map()
    for key in everything:
        if key.startswith(PREFIX):
            ours.put(key, *resolver.resolve(at(everything, key), (key,)))
    return ours


def _add_scope(scope: dict[str, Any], everything: Map, draft: SiteDraft) -> None:
    for key in scope:
        if key.startswith(PREFIX) and everything.get(key, scope[key]) != scope[key]:
            message = f"`{key}` is set twice, and Ansible's order of precedence is not known here"
            other = Label(key_at(everything, key).span, "the site does not have this one")
            draft.report(CONFLICT, key_at(scope, key).span, message, "check which one applies", other)
        everything.put(key, *at(scope, key))


def _scopes(data: Any) -> Iterator[dict[str, Any]]:
    """The maps that hold variables: the file itself, and the `vars` of an inventory's groups or a playbook's plays."""
    yield data
    groups = list(data["items"]) if isinstance(data.get("items"), list) else list(data.values())
    for group in groups:
        if isinstance(dig(group, "vars"), dict):
            yield group["vars"]
        if isinstance(dig(group, "children"), dict):
            groups.extend(group["children"].values())


class _Resolver:
    def __init__(self, everything: Map, draft: SiteDraft) -> None:
        # Import what Kubespray deploys when MetalLB is enabled, even if this inventory disables it.
        self.known = {**everything, "metallb_enabled": True}
        self.draft = draft
        self.budget = _MOST_REFERENCES

    def resolve(self, item: Located, chain: tuple[str, ...]) -> Located:
        return map_scalars(item, lambda scalar, path: self._scalar(scalar, path, chain)) or item

    def _scalar(self, item: Located, path: KeyPath, chain: tuple[str, ...]) -> Located:
        if not isinstance(item.value, str) or "{{" not in item.value or "password" in path:
            return item
        result = self._expand(item, chain)
        if result.value is None and len(chain) == 1:
            hint = "import the file that sets its variables too, or put the value in the site"
            self.draft.report(LEFT_OUT, item.span, "only Ansible can work this value out", hint, severity="error")
        return item if result.value is None else Located(result.value, result.place or item.place)

    def _expand(self, item: Located, chain: tuple[str, ...]) -> Located:
        """Fill in a string's references, or give None if one is unknown. `chain` holds the variables in progress."""
        if whole := _REFERENCE.fullmatch(item.value):
            return self._look_up(whole[1], chain)
        text = _REFERENCE.sub(lambda match: self._look_up(match[1], chain).text or match[0], item.value)
        return item.with_value(None if "{{" in text else text)

    def _look_up(self, name: str, chain: tuple[str, ...]) -> Located:
        self.budget -= 1
        if name in chain or len(chain) > 20 or self.budget < 0:
            return Located(None)
        result = self.resolve(at(self.known, *name.split(".")), (*chain, name))
        return Located(None) if "{{" in result.text else result
