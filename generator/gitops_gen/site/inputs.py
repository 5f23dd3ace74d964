"""The files and paths that a site depends on."""

import os
from pathlib import Path


class Inputs:
    """Every path that a site resolved and every file that it read. Together they determine its output."""

    def __init__(self) -> None:
        self.links: dict[str, str] = {}  # from each path as written to that path with symbolic links followed
        self.contents: dict[Path, bytes] = {}

    def resolve(self, folder: Path, written: str) -> Path:
        path = os.path.join(folder, written)
        self.links[path] = os.path.realpath(path)
        return Path(self.links[path])
