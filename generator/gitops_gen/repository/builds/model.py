"""One run of Kustomize or Helm, described in full before it starts."""

import json
import re
from typing import Any, Literal, NamedTuple

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Span
from gitops_gen.kube.resource import Manifest
from gitops_gen.repository.files import Files
from gitops_gen.repository.model import BuildFailure, InstalledChart, Unseen, text_at
from gitops_gen.yamlio.read import parse


class BuildResult(NamedTuple):
    """A build's objects, each with the file that it came from; or the program's error."""

    objects: list[tuple[str, Manifest]]
    error: str = ""


def sorted_result(objects: list[tuple[str, Manifest]]) -> BuildResult:
    """Sort the objects, so that their order is the same whether the folder was built alone, in a batch or in parts."""

    def identity(entry: tuple[str, Manifest]) -> tuple[str, ...]:
        file, document = entry
        names = [text_at(document, "metadata", field) for field in ("namespace", "name")]
        return (file, text_at(document, "kind"), *names)

    return BuildResult(sorted(objects, key=identity))


class BuildJob:
    """The inputs and the result of one build. The program sees nothing but a copy of the files in `staged`."""

    def __init__(self, program: Literal["kustomize", "helm", "none"], tree: Files, folder: str) -> None:
        self.program = program
        self.tree = tree
        self.folder = folder
        self.arguments: list[str] = []
        self.staged: dict[str, bytes] = {}
        self.resource_files: set[str] = set()  # the staged files that a kustomization lists as manifests
        self.batch: str | None = ""  # builds with the same value can share a process; None runs alone
        self.releases: list[InstalledChart] = []  # the charts that it would download
        self.unseen: list[Unseen] = []
        self.is_exact = True  # false if the engine has inputs that this lacks, so that a failure proves nothing
        self.failure: BuildFailure | None = None  # known without running the program
        self.result = BuildResult([])

    def stage(self, path: str) -> None:
        self.staged[path] = self.tree.read(self.tree.resolve(path))

    def stage_document(self, path: str, document: Any) -> None:
        self.staged[path] = json.dumps(document, ensure_ascii=False).encode()

    def leave_out(self, unseen: Unseen) -> None:
        self.unseen.append(unseen)
        self.is_exact = False

    def fail(self, failure: BuildFailure) -> None:
        self.failure = self.failure or failure

    def as_failure(self) -> BuildFailure:
        """The program's error, located in the file that the error starts by naming."""
        file = self.result.error.partition(": ")[0]
        if not self.tree.is_file(file):
            return self._duplicate_key() or BuildFailure(self.result.error)
        source = self.tree.source(file)
        line = re.search(r"\bline ([0-9]+):", self.result.error)
        start = 0
        # Kustomize counts lines from the start of the document, so the number is right only in a file of one document.
        if line and "\n---" not in source.text:
            lines_before = source.text.splitlines(keepends=True)[: int(line[1]) - 1]
            start = sum(map(len, lines_before))
        return BuildFailure(self.result.error, Span(source, start, start), file=file)

    def _duplicate_key(self) -> BuildFailure | None:
        """Locate a duplicate key. Kustomize names the key, but not the file."""
        named = re.search(r'mapping key "(.*?)" already defined', self.result.error)
        if named is None:
            return None
        for path in sorted(self.resource_files):
            try:
                parse(self.tree.source(path))
            except Refused as refusal:
                for error in refusal.diagnostics:
                    if error.span and error.span.text.strip("\"'") == named[1]:
                        return BuildFailure(f"{path}: {error.message}", error.span, file=path)
        return None

    @property
    def needs_to_run(self) -> bool:
        return self.program != "none" and self.failure is None and bool(self.staged)
