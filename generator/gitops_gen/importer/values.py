"""Chart values in layers, as Helm merges them."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gitops_gen.importer.draft import SiteDraft
from gitops_gen.importer.inputs import ImportInputs, embedded
from gitops_gen.importer.located import Located, list_of, map_of, with_value_at
from gitops_gen.kube.resource import Resource
from gitops_gen.yamlio.limits import MAX_DEPTH
from gitops_gen.yamlio.tree import KeyPath, Map, merge

_STEP = re.compile(r"((?:\\.|[^.\[\\])+)|\[([0-9]{1,6})\]")
_LIST = re.compile(r"\{((?:\\.|[^\\}])*+)\}", re.S)
_ITEM = re.compile(r"(?:^|(?<=,))((?:\\.|[^\\,])*+),", re.S)


class Values:
    def __init__(self, inputs: ImportInputs, draft: SiteDraft) -> None:
        self.inputs, self.draft = inputs, draft
        self.tree = Map()
        self.unread: list[Located] = []

    def add(self, layer: Located) -> None:
        """Merge a layer of values over the earlier ones. It is a map, or YAML in a string."""
        parsed = self.draft.map_at(map_of({"values": embedded(layer)}), "values")
        self.tree = merge(self.tree, parsed, keep_idle_nulls=True)

    def add_file(self, named: Located, *candidates: Path) -> None:
        """Merge the first of the candidates that exists. A missing, templated or encrypted file counts as unread."""
        documents = None if named.text.endswith(".gotmpl") else self._open_first(candidates)
        self.inputs.claim(documents or [])
        if documents is None or any("sops" in document.data for document in documents):
            self.unread.append(named)
            return
        for document in documents:
            self.add(named.with_value(document.data))

    def _open_first(self, paths: Iterable[Path]) -> list[Resource] | None:
        for path in paths:
            documents = self.inputs.open(path)
            if documents is not None:
                return documents
        return None

    def set(self, name: Located, value: Located, argument: str, as_text: bool = False) -> None:
        """Do what `--set NAME=ARGUMENT` or `--set-string` does. `argument` is `value`, escaped for Helm."""
        path = set_path(name.text)
        braces = _LIST.fullmatch(argument)
        listed = braces[1] if braces else argument
        items = [value.with_value(_typed(item, as_text)) for item in _ITEM.findall(f"{listed},")]
        is_valid_path = path and isinstance(path[0], str) and len(path) <= MAX_DEPTH // 2
        is_one_assignment = braces or len(items) == 1  # outside braces, a comma starts another
        if not (is_valid_path and is_one_assignment):
            self.unread.append(name.otherwise(value))
            return
        self.tree = with_value_at(self.tree, path, value.with_value(list_of(items)) if braces else items[0])


def set_path(name: str) -> KeyPath:
    """The keys and indexes in the name of a `--set`, such as `a.b[0]`."""
    return tuple(_unescaped(key) or int(index) for key, index in _STEP.findall(name))


def escape_commas(text: str) -> str:
    """Escape the commas that are not escaped yet, as Argo CD and k3s do."""
    return re.sub(r"\\.|,", lambda match: "\\," if match[0] == "," else match[0], text)


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text, flags=re.S)


def _typed(item: str, as_text: bool) -> Any:
    text = _unescaped(item)
    if as_text:
        return text
    if re.fullmatch(r"0|(?!0)[+-]?[0-9]{1,19}", text) and -(1 << 63) <= int(text) < 1 << 63:
        return int(text)
    return {"true": True, "false": False, "null": None}.get(text.lower(), text)
