"""A site, once its files are read and merged."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from gitops_gen.diagnostics.model import Source, Span
from gitops_gen.kube.resource import UNKNOWN
from gitops_gen.site.inputs import Inputs
from gitops_gen.yamlio.read import decode, display_name, read_bytes
from gitops_gen.yamlio.tree import PathStep, dig, locate, place_of


class Site(NamedTuple):
    path: Path
    data: dict[str, Any]  # holds UNKNOWN in place of each value that loading reported as invalid
    source: Source  # of the site file itself
    files: Mapping[Source, Path]  # the site file, and those that it extends
    inputs: Inputs
    name: str
    target: str
    root: Path  # of the repository
    output: Path  # where the files go
    stated_output: Path  # the folder that generated files refer to: `output`, unless --out leaves the repository
    preview: bool = False  # --out redirects the output, which does not count as moving it

    def get(self, *path: PathStep, default: Any = None) -> Any:
        """The value at `path`, or `default` if it is absent, null or UNKNOWN."""
        value = dig(self.data, *path)
        return default if value is None or value is UNKNOWN else value

    def at(self, *path: PathStep, key: bool = False) -> Span:
        """Where a value was written, or else the start of the site file."""
        return locate(self.data, *path, key=key) or Span(self.source, 0, 0)

    def folder_of(self, *path: PathStep) -> Path:
        """The folder of the file that set the value at `path`. A relative path in that value starts there."""
        place = place_of(dig(self.data, *path[:-1]), path[-1])
        if place is None:
            return self.path.parent
        source, *_ = place
        return self.files[source].parent

    def path_at(self, *path: PathStep) -> Path:
        """Resolve the file path that the value at `path` holds."""
        return self.inputs.resolve(self.folder_of(*path), self.get(*path).replace("{name}", self.name))

    def read(self, *path: PathStep) -> tuple[Path, Source]:
        """Read the file that the value at `path` names, and record its content in `inputs`."""
        file = self.path_at(*path)
        content = read_bytes(file, self.at(*path))
        self.inputs.contents[file] = content
        return file, decode(content, display_name(file))

    @property
    def repo_path(self) -> str:
        """The output folder, relative to the root of the repository."""
        return Path(os.path.relpath(self.stated_output, self.root)).as_posix()
