"""Read a site file together with the files that it extends."""

from pathlib import Path
from typing import Any, NamedTuple

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Code, Source, Span
from gitops_gen.site.inputs import Inputs
from gitops_gen.yamlio.read import decode, display_name, parse, read_bytes
from gitops_gen.yamlio.tree import copy_map, locate, merge

MAX_CHAIN = 50
_SITE_KEYS = {"target", "metallb", "extends", "pools", "peers"}  # any one of them marks a file as a site

NOT_A_SITE = Code("not-a-site", "error", "A site file is one YAML document that holds a map of settings.")
BAD_EXTENDS = Code(
    "extends-invalid", "error", f"`extends` is not a list of paths, forms a cycle, or goes over {MAX_CHAIN} files deep."
)


class Document(NamedTuple):
    content: bytes
    source: Source
    settings: dict[str, Any]


class SiteFiles:
    """Reads each extended file once for all the sites of a run."""

    def __init__(self) -> None:
        self._shared: dict[Path, Document] = {}

    def merged(self, path: Path, inputs: Inputs) -> tuple[dict[str, Any], dict[Source, Path]]:
        """Merge a site file over the files that it extends. Return the settings, and the path of each source."""
        order: dict[Path, Document] = {}
        self._visit([path], read_document(path), order, inputs)
        settings: dict[str, Any] = {}
        for file, document in order.items():
            settings = merge(settings, document.settings, keep_idle_nulls=True)
            inputs.contents[file] = document.content
        sources = {document.source: file for file, document in order.items()}
        return copy_map(settings, "extends"), sources

    def _visit(self, chain: list[Path], document: Document, order: dict[Path, Document], inputs: Inputs) -> None:
        """Add `document`, which is the last file of `chain`, to `order`, after the files that it extends.

        A file that two others extend applies once, before both, so that it undoes neither.
        """
        for name, span in _parents(document.settings):
            parent = inputs.resolve(chain[-1].parent, name)
            if parent in chain or len(chain) > MAX_CHAIN:
                message = "`extends` goes too deep"
                if parent in chain:
                    message = "`extends` forms a cycle: " + " -> ".join(map(display_name, [*chain, parent]))
                hint = "move what the files share into one that extends none"
                raise Refused(BAD_EXTENDS.at(span, name, message, hint))
            if parent not in order:
                if parent not in self._shared:
                    self._shared[parent] = read_document(parent, span)
                self._visit([*chain, parent], self._shared[parent], order, inputs)
        order[chain[-1]] = document


def read_document(path: Path, named_at: Span | None = None) -> Document:
    content = read_bytes(path, named_at)
    source = decode(content, display_name(path))
    documents = parse(source)
    if not documents:
        return Document(content, source, {})
    settings = documents[0]
    if isinstance(settings, dict) and "apiVersion" in settings and "kind" in settings:
        span = locate(settings, "kind")
        message = "this is a Kubernetes manifest, not a site"
        hint = "`gitops-gen check --metallb VERSION` checks manifests, and `gitops-gen import` makes a site of them"
    elif not isinstance(settings, dict):
        span = locate(documents, 0)
        message = "a site is a map of settings"
        hint = "`gitops-gen init` writes a starter site"
    elif len(documents) > 1:
        span = locate(documents, 1)
        message = "a site is one YAML document, and a second starts here"
        hint = "remove the `---` above this line"
    else:
        return Document(content, source, settings)
    raise Refused(NOT_A_SITE.at(span, source.name, message, hint))


def belongs_to_another_tool(path: Path) -> bool:
    """Whether a site.yaml has none of a site's keys, like an Ansible playbook.

    A file that is empty or does not parse may still be a site.
    """
    try:
        documents = parse(decode(read_bytes(path), ""))
    except Refused:
        return False
    if not documents:
        return False
    return not any(isinstance(document, dict) and _SITE_KEYS & document.keys() for document in documents)


def _parents(document: dict[str, Any]) -> list[tuple[str, Span | None]]:
    """The paths under `extends`, each with its position."""
    names = document.get("extends") or []
    if not isinstance(names, list):
        parents = [(names, locate(document, "extends"))]
    else:
        parents = [(name, locate(document, "extends", index)) for index, name in enumerate(names)]
    for name, span in parents:
        if not isinstance(name, str) or not name.isprintable():
            hint = "write `extends: [../defaults.yaml]`"
            raise Refused(BAD_EXTENDS.at(span, "extends", "`extends` takes paths", hint))
    return parents
