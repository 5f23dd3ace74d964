"""The input's documents. Each reader takes those that it understands, so that the rest can be listed."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Diagnostic, Source, Span
from gitops_gen.importer.draft import LEFT_OUT, SiteDraft
from gitops_gen.importer.located import Located, at
from gitops_gen.kube.resource import Resource, resources_in
from gitops_gen.report.formats import line_only
from gitops_gen.yamlio.read import decode, display_name, parse, read_bytes
from gitops_gen.yamlio.tree import Seq, dig, locate

_CONFIGURES_METALLB = re.compile(rb"metallb\.io/v|address-pools|metallb_|(?:chart|name)\W{1,4}(?:\S{1,200}/)?metallb")
_RENDER_HINT = "this is a template: pipe in what `helm template` or `helmfile build` makes of it"


File = tuple[str, bytes]  # its name for messages, and its content


class ImportInputs:
    def __init__(self, files: Iterable[File], draft: SiteDraft) -> None:
        """Raises Refused if a file that may hold a pool cannot be read: a site without it would be worse than none."""
        self.draft = draft
        self.files: dict[Path, list[Resource]] = {}
        self.followed: list[str] = []  # files that the input named
        self.built: list[Resource] = []  # as the repository applies them, and not as they are written
        self.shared_owners: list[Any] = []  # the Kustomizations and Applications that apply more than MetalLB
        self._optional: set[int] = set()  # by the identity of their data: documents that need no reader
        self._taken: dict[int, Resource] = {}  # by the identity of their data
        self._named: dict[tuple[str, str], list[tuple[Path, int]]] = {}  # where in `files`, by kind and name
        files, errors = list(files), []
        for name, content in files:
            errors += self._add(name, content, required=len(files) == 1)
        if errors:
            raise Refused(*errors)

    def take(self, wanted: Callable[[Resource], object]) -> list[Resource]:
        """Claim and return the remaining documents that `wanted` accepts."""
        taken = [item for item in self.remaining() if wanted(item)]
        self.claim(taken)
        return taken

    def claim(self, documents: Iterable[Resource]) -> None:
        self._taken.update((id(item.data), item) for item in documents)

    def remaining(self) -> list[Resource]:
        return [item for items in self.files.values() for item in items if id(item.data) not in self._taken]

    def unread(self) -> list[Resource]:
        """The documents that the user named and no reader took."""
        return [item for item in self.remaining() if id(item.data) not in self._optional]

    def add_built(self, documents: list[Resource], optional: list[Resource]) -> None:
        """Add the documents that the builds gave. The `optional` ones are there only for references to find."""
        self.built = documents
        self._optional = {id(item.data) for item in optional}
        self.register(Path("<built>"), [*documents, *optional])

    def is_built(self, document: Resource) -> bool:
        return any(item.data is document.data for item in self.built)

    def is_shared(self, owner: Resource) -> bool:
        return any(data is owner.data for data in self.shared_owners)

    def find(self, kind: str, name: Any, namespace: Any = None) -> Resource | None:
        """Take the object that a reference names."""
        document = self.peek(kind, name, namespace)
        self.claim([document] if document else [])
        return document

    def peek(self, kind: str, name: Any, namespace: Any = None) -> Resource | None:
        """Find an object without taking it. A missing namespace, in the object or the reference, matches any."""
        for path, index in self._named.get((kind, str(name)), []):
            document = self.files[path][index]
            if not namespace or document.namespace in ("", namespace):
                return document
        return None

    def register(self, path: Path, documents: list[Resource]) -> None:
        self.files[path] = documents
        for index, document in enumerate(documents):
            self._named.setdefault((document.kind, document.name), []).append((path, index))

    def open(self, path: Path) -> list[Resource] | None:
        """The documents of a file that the input names, if there is such a file."""
        path = absolute(path)
        if path not in self.files:
            if not os.path.isfile(path):
                return None
            if errors := self._add(display_name(path), read_bytes(path), required=True):
                raise Refused(*errors)
            self.followed.append(display_name(path))
        return self.files[path]

    def _add(self, name: str, content: bytes, required: bool) -> list[Diagnostic]:
        """Parse a file. Returns its errors if it is required or seems to configure MetalLB, and else leaves it out."""
        try:
            self.register(absolute(Path(name)), as_resources(parse(decode(content, name))))
        except Refused as refusal:
            # Without the zero bytes, so that a file in UTF-16 is searched too.
            configures_metallb = _CONFIGURES_METALLB.search(content.replace(b"\0", b""))
            is_template = re.search(rb"\{\{.{1,200}?\}\}", content)
            span = line_only(refusal.diagnostics[0].span)
            if required or (configures_metallb and not is_template):
                return [item._replace(hint=_RENDER_HINT) if is_template else item for item in refusal.diagnostics]
            if configures_metallb:
                message = "this file is left out: it seems to configure MetalLB, and is not YAML yet"
                self.draft.report(LEFT_OUT, span, message, _RENDER_HINT, severity="hazard")
            else:
                message = "this file is left out: it is not valid YAML, and does not seem to configure MetalLB"
                self.draft.report(LEFT_OUT, span, message)
        return []


def as_resources(documents: Seq) -> list[Resource]:
    """The Kubernetes objects in the documents. Any other document becomes a resource with no kind."""
    result = []
    for index, document in enumerate(documents):
        span = locate(documents, index)
        if isinstance(document, list):
            objects = list(resources_in(document))
            result += objects or [Resource({"items": document}, span)]
        elif isinstance(dig(document, "kind"), str):
            result += [item._replace(span=item.span or span) for item in resources_in([document])]
        else:
            result.append(Resource(document if isinstance(document, dict) else {}, span))
    return result


def absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))


def file_of(document: Resource) -> Path:
    return absolute(Path(document.span.source.name if document.span else "-"))


def embedded(item: Located) -> Located:
    """The first document of YAML that is written inside a string. Any other value is returned as it is."""
    if not isinstance(item.value, str):
        return item
    documents = embedded_documents(item)
    return at(documents, 0) if documents else item.with_value(None)


def embedded_documents(item: Located) -> Seq:
    span = item.span or Span(Source("", ""), 0, 0)
    header = re.split("[\r\n]", span.text, maxsplit=1)[0]
    body = span.text[len(header) :]
    text = re.sub(r"\A\s*---(?=\s)", lambda match: match[0].replace("-", " "), body)
    if header.startswith("|") and not re.search(r"^\s*---\s*$", text, re.M):
        # Blanking the text before a literal block lets it parse in place, so its lines keep their numbers.
        before = re.sub(r"[^\r\n]", " ", span.source.text[: span.end - len(body)])
        return parse(Source(span.source.name, before + text))
    line = span.source.text.count("\n", 0, span.start) + 1
    return parse(Source(f"{span.source.name} (text at line {line})", item.value))
