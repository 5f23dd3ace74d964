"""Render a local chart with Helm."""

import re
import tempfile
from os.path import realpath

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Source
from gitops_gen.kube.resource import resources_in
from gitops_gen.repository.builds import programs
from gitops_gen.repository.builds.errors import cause_of
from gitops_gen.repository.builds.helm_inputs import CHART_FILE, VALUES_FILE
from gitops_gen.repository.builds.model import BuildJob, BuildResult
from gitops_gen.repository.files import join
from gitops_gen.yamlio.lenient import parse_keeping_last

# Helm starts each document with its template's path, whose first part is the chart's name.
_SOURCE_COMMENT = re.compile(r"^---\n# Source: [^/\n]*/(.*)\n", re.MULTILINE)


def render(helm: programs.Program, builds: list[BuildJob]) -> None:
    """Run `helm template` for each build, and set its result."""
    for build in builds:
        with tempfile.TemporaryDirectory(prefix="gitops-gen-") as scratch:
            staged_in = f"{realpath(scratch)}/tree"
            programs.write_files(staged_in, build.staged)
            chart = f"{staged_in}/{build.folder}"
            name, *options = build.arguments
            arguments = [name, chart, *options, f"--values={chart}/{VALUES_FILE}", "--skip-tests"]
            finished = programs.run(helm, arguments, scratch)
        if finished.error:
            build.result = BuildResult([], cause_of(finished.error, build, staged_in))
        else:
            build.result = _objects(finished.output.decode(errors="replace"), build.folder)


def _objects(output: str, folder: str) -> BuildResult:
    # Paths and texts alternate. Whatever precedes the first path is attributed to Chart.yaml.
    parts = [CHART_FILE, *_SOURCE_COMMENT.split(output)]
    objects = []
    for template, text in zip(parts[::2], parts[1::2], strict=True):
        try:
            documents = parse_keeping_last(Source(template, text))
        except Refused as refusal:
            return BuildResult([], f"{template} does not give valid YAML: {refusal.diagnostics[0].message}")
        objects += [(join(folder, template), resource.data) for resource in resources_in(documents)]
    return BuildResult(objects)
