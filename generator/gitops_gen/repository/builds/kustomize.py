"""Build folders with Kustomize, many in one process.

Starting Kustomize costs more than building a small folder. So each folder gets a wrapper that adds a marker to its
objects' names and labels, and one kustomization lists the wrappers. The markers keep equal names apart, tell which
folder an object belongs to, and show if Kustomize resolved a reference across folders. Such a folder is built again
on its own, and so is one that fails. Each folder's result is therefore the one that it has alone.
"""

import json
import re
import tempfile
from os.path import realpath
from pathlib import Path

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.kube.resource import Manifest
from gitops_gen.repository.builds import programs
from gitops_gen.repository.builds.errors import cause_of
from gitops_gen.repository.builds.model import BuildJob, BuildResult, sorted_result
from gitops_gen.repository.files import join
from gitops_gen.repository.model import map_at
from gitops_gen.yamlio.read import parse_bytes

_ORIGIN = "config.kubernetes.io/origin"
_ORIGIN_FILE = re.compile(r"^(?:path|configuredIn): (?:'(.*)'|\"(.*)\"|(.*))$", re.MULTILINE)
_MARKER = "gitopsgenbatch"
_OPTIONS = ["--load-restrictor=LoadRestrictionsNone"]  # as in Flux; only staged files are named
_HELM_WRAPPER = '#!/bin/sh\n[ "$1" = template ] && set -- "$@" --skip-schema-validation\nexec helm "$@"\n'


def build_together(kustomize: programs.Program, builds: list[BuildJob]) -> None:
    """Run Kustomize for the builds, in as few processes as possible, and set each one's result."""
    with tempfile.TemporaryDirectory(prefix="gitops-gen-") as scratch:
        batch = _Batch(kustomize, builds, realpath(scratch))
        batch.run(list(range(len(builds))))


class _Batch:
    def __init__(self, kustomize: programs.Program, builds: list[BuildJob], scratch: str) -> None:
        self.kustomize = kustomize
        self.builds = builds
        self.scratch = scratch
        for number, build in enumerate(builds):
            programs.write_files(self.staged_in(number), build.staged)
            wrapper = {
                "resources": [f"tree/{build.folder}"],
                "nameSuffix": _suffix(number),
                "labels": [{"pairs": {_MARKER: f"n{number}"}}],
            }
            self.write_kustomization(f"{scratch}/{_MARKER}{number}", wrapper)

    def staged_in(self, number: int) -> str:
        return f"{self.scratch}/{_MARKER}{number}/tree"

    def write_kustomization(self, folder: str, kustomization: Manifest) -> None:
        programs.write_files(folder, {"kustomization.yaml": json.dumps(kustomization, ensure_ascii=False).encode()})

    def run(self, numbers: list[int]) -> None:
        if len(numbers) <= 1:
            for number in numbers:
                self.run_alone(number)
            return
        wrappers = [f"{_MARKER}{number}" for number in numbers]
        self.write_kustomization(self.scratch, {"resources": wrappers, "buildMetadata": ["originAnnotations"]})
        finished = programs.run(self.kustomize, [self.scratch, *_OPTIONS], self.scratch)
        if finished.error or not self.distribute(finished.output, numbers):
            self.retry_in_parts(numbers, finished.error)

    def retry_in_parts(self, numbers: list[int], error: str) -> None:
        """Rerun a failed batch in parts. Kustomize stops at the first folder that fails, and usually names it."""
        named = re.search(rf"{_MARKER}([0-9]+)", error)
        if named and int(named[1]) in numbers:
            position = numbers.index(int(named[1]))
            parts = [numbers[:position], [numbers[position]], numbers[position + 1 :]]
        else:
            middle = len(numbers) // 2
            parts = [numbers[:middle], numbers[middle:]]
        for part in parts:
            self.run(part)

    def distribute(self, output: bytes, numbers: list[int]) -> bool:
        """Give each build its own objects. False if the output cannot be read."""
        try:
            documents = parse_bytes(output, "")
        except Refused:
            return False
        objects: dict[int, list[tuple[str, Manifest]]] = {number: [] for number in numbers}
        for document in documents:
            number = int(_pop_metadata(document, "labels", _MARKER).removeprefix("n"))
            file = _pop_origin(document).removeprefix(f"{_MARKER}{number}/tree/")
            objects[number].append((file, document))
        for number in numbers:
            text = json.dumps(objects[number]).replace(_suffix(number), "")
            if _MARKER in text:
                self.run_alone(number)
            else:
                self.builds[number].result = sorted_result([(file, document) for file, document in json.loads(text)])
        return True

    def run_alone(self, number: int) -> None:
        build = self.builds[number]
        arguments = [f"{self.staged_in(number)}/{build.folder}", *_OPTIONS, *build.arguments]
        if build.arguments:
            arguments += self.helm_option()
        finished = programs.run(self.kustomize, arguments, self.scratch)
        if finished.error:
            build.result = BuildResult([], cause_of(finished.error, build, self.staged_in(number)))
            return
        try:
            documents = parse_bytes(finished.output, "")
        except Refused as refusal:
            build.result = BuildResult([], f"its output cannot be read: {refusal.diagnostics[0].message}")
            return
        objects = []
        for document in documents:
            file = join(build.folder, _pop_origin(document))
            objects.append((file, document))
        build.result = sorted_result(objects)

    def helm_option(self) -> list[str]:
        """Run Helm through a wrapper, as no Kustomize setting stops Helm from downloading remote JSON schemas."""
        wrapper = Path(self.scratch, "helm-without-schemas")
        wrapper.write_text(_HELM_WRAPPER)
        wrapper.chmod(0o700)
        return [f"--helm-command={wrapper}"]


def _suffix(number: int) -> str:
    return f"-{_MARKER}{number}x"


def _pop_metadata(document: Manifest, section: str, key: str) -> str:
    """Remove a label or an annotation that was added only for this build, and return its value."""
    entries = map_at(document, "metadata", section)
    value = str(entries.pop(key, ""))
    if not entries:
        map_at(document, "metadata").pop(section, None)
    return value


def _pop_origin(document: Manifest) -> str:
    match = _ORIGIN_FILE.search(_pop_metadata(document, "annotations", _ORIGIN))
    return (match[1] or match[2] or match[3]) if match else "kustomization.yaml"
