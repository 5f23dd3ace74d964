"""Input that `check` and `import` share: manifests from files, folders and standard input."""

import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from gitops_gen.diagnostics.errors import UsageFailure
from gitops_gen.metallb.releases import LATEST
from gitops_gen.site.discover import is_site_name
from gitops_gen.versions import Version, parse_version
from gitops_gen.yamlio.limits import MAX_BYTES
from gitops_gen.yamlio.read import display_name, read_bytes

_MANIFEST = re.compile(r"\.(ya?ml|json)(\.(j2|jinja2?|gotmpl|tmpl|tpl))?$", re.IGNORECASE)
_STARTS_AN_OBJECT = re.compile(rb'^(?:\xef\xbb\xbf)?apiVersion *:|\A\s*\{\s*"(?:apiVersion|kind)"', re.MULTILINE)
_SITE_KEY = re.compile(rb'^[{ ]*"?(?:target|extends|pools)"? *:', re.MULTILINE)


def is_manifest_file(path: Path) -> bool:
    """Whether `path` holds Kubernetes objects. A site file may have any name, so the content decides."""
    if path == Path("-"):
        return True
    return path.is_file() and not is_site_name(path) and _STARTS_AN_OBJECT.search(read_bytes(path)) is not None


def holds_only_manifests(folders: Sequence[Path]) -> bool:
    """Whether the folders mention MetalLB and hold no site file, not even an untracked one."""
    if not all(folder.is_dir() for folder in folders):
        return False
    paths = manifests_in(folders)
    if any(is_site_name(path) and _SITE_KEY.search(read_bytes(path)) for path in paths):
        return False
    return any(b"metallb" in read_bytes(path) for path in paths)


def manifests_in(folders: Sequence[Path]) -> list[Path]:
    """The absolute paths of the manifests in the folders. A file that is reached twice is listed once."""
    found: dict[Path, Path] = {}
    for folder in folders:
        for path in _manifests_below(folder.resolve(), set()):
            found.setdefault(path.resolve(), path)
    return list(found.values())


def read_inputs(paths: Sequence[Path]) -> list[tuple[str, bytes]]:
    """Each file's name for messages, and its content. A file that is reached twice is read once."""
    files: dict[Path, tuple[str, bytes]] = {}
    for path in paths:
        if path == Path("-"):
            files.setdefault(path, ("<stdin>", _read_standard_input()))
        elif not path.exists():
            raise UsageFailure(f"{path} does not exist")
        else:
            found = _manifests_below(path, set()) if path.is_dir() else [path]
            for file in found:
                files.setdefault(file.resolve(), (display_name(file), read_bytes(file)))
    return list(files.values())


def version_option(text: str) -> Version:
    if version := parse_version(text):
        return version
    raise UsageFailure(f"--metallb {text} is not a release", f"give all three numbers, such as {LATEST}")


def _read_standard_input() -> bytes:
    """Read at most one byte past the size limit, which is enough for the YAML reader to reject the input."""
    if sys.stdin is None:
        raise UsageFailure("standard input is closed", "pipe the manifests in, or name a file in place of `-`")
    return sys.stdin.buffer.read(MAX_BYTES + 1)


def _manifests_below(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """The YAML and JSON files below a folder. Templates are included, so that they can be reported as skipped."""
    seen.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.is_dir() and not path.name.startswith(".") and path.resolve() not in seen:
            yield from _manifests_below(path, seen)
        elif _MANIFEST.search(path.name) and path.is_file():
            yield path
