"""Compare the compiled files with those on disk, and refuse to change a file that gitops-gen did not write."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Span
from gitops_gen.output.created import was_created
from gitops_gen.output.lock import LOCK_NAME, Lock
from gitops_gen.system.files import NOT_OURS, read_if_present
from gitops_gen.yamlio.compare import same_meaning
from gitops_gen.yamlio.read import display_name


class FileChange(NamedTuple):
    path: str
    old: bytes | None  # None: created
    new: bytes | None  # None: deleted


def compare(
    folder: Path, files: Mapping[str, bytes], lock: Lock, previous: Lock | None, span: Span
) -> list[FileChange]:
    """The changes that make `folder` hold `files`. The lock's own change comes last."""
    owned: set[str] = set()
    recopied: set[str] = set()
    if previous:
        owned = {*previous.files, LOCK_NAME}
        recopied = {path for path, digest in lock.copies.items() if previous.copies.get(path) != digest}
    # Every owned file is deleted, unless it is among the new files.
    desired: dict[str, bytes | None] = dict.fromkeys(sorted(owned - {LOCK_NAME}))
    desired.update(files)
    changes = differences(folder, desired, exactly=recopied)
    if lock != previous:
        changes.append(FileChange(LOCK_NAME, read_if_present(f"{folder}/{LOCK_NAME}"), lock.encode()))
    refuse_overwrites(folder, changes, owned, span)
    return changes


def differences(folder: Path, desired: Mapping[str, bytes | None], exactly: Collection[str] = ()) -> list[FileChange]:
    """Compare `desired` with the disk. A file that differs only in style is no change, unless it is in `exactly`."""
    folder_exists = folder.exists()
    changes = []
    for path, new in desired.items():
        old = read_if_present(f"{folder}/{path}") if folder_exists else None
        if old == new:
            continue
        if old is None or new is None or path in exactly or not _differs_only_in_style(path, old, new):
            changes.append(FileChange(path, old, new))
    return changes


def _differs_only_in_style(path: str, old: bytes, new: bytes) -> bool:
    """Whether a formatter could have made one version from the other. That does not make a file stale."""
    if path.endswith(".md"):
        return _words(old) == _words(new)
    if path.endswith((".yaml", ".yml", ".json")) and "/templates/" not in path:
        return same_meaning(old, new)
    if path.endswith(".sh"):  # line ends matter to a shell
        return old == new
    return old.rstrip().splitlines() == new.rstrip().splitlines()


def refuse_overwrites(folder: Path, changes: list[FileChange], owned: Collection[str], span: Span | None) -> None:
    """Raises Refused if a change would overwrite a file that is not in `owned`, or follow a symbolic link."""
    if not changes or not os.path.lexists(folder):
        return
    diagnostics = []
    for path, problem in _paths_in_the_way(folder, changes, owned):
        name = display_name(folder / path)
        hint = "move it away, or choose another output folder"
        diagnostics.append(NOT_OURS.at(span, name, f"{name} {problem}", hint))
    if diagnostics:
        raise Refused(*diagnostics)


def _paths_in_the_way(folder: Path, changes: list[FileChange], owned: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each path that blocks a change, with the reason."""
    for parent in _parent_folders(changes):
        if parent != "." and (folder / parent).is_symlink():
            yield parent, "is a symbolic link, which may lead out of the output folder"
            return
        if os.path.lexists(folder / parent) and not (folder / parent).is_dir():
            yield parent, "is not a folder"
    for change in changes:
        if _is_special(folder / change.path):
            yield change.path, "is not a plain file"
        elif change.path not in owned and _is_users_file(folder, change):
            yield change.path, "exists, and gitops-gen did not write it"


def _parent_folders(changes: list[FileChange]) -> list[str]:
    parents: set[str] = set()
    for change in changes:
        parents.update(map(str, PurePosixPath(change.path).parents))
    return sorted(parents)


def _is_users_file(folder: Path, change: FileChange) -> bool:
    return change.old is not None and not was_created(folder / change.path, change.old)


def _is_special(path: Path) -> bool:
    """Whether something other than a regular file is at `path`."""
    return path.is_symlink() or (path.exists() and not path.is_file())


def _words(markdown: bytes) -> list[bytes]:
    """The text without what formatters change: wrapping, padding, the length of rules, bullets and quotes."""
    markdown = re.sub(rb"(?m)^[ \t]*[*+] ", b"- ", markdown)
    markdown = markdown.replace(b"'", b'"').replace(b"|", b" | ")
    return re.sub(rb"-{2,}", b"-", markdown).split()
