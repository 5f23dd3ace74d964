"""Make renders of the same sites take turns.

A render reads the output, decides what to change, and writes. Another must not write in between, so the lock spans
the whole run. It is an flock on folders: that leaves no file behind, and ends with the process.
"""

import fcntl
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from gitops_gen.report.console import say
from gitops_gen.system.git import work_tree


@contextmanager
def locked(paths: Sequence[Path]) -> Iterator[None]:
    """Wait until no other render is at work on `paths`, which are site files or folders of sites.

    The folder that holds them all is locked exclusively, and the folders above it are locked shared. So a render of
    one site waits for a render of the whole fleet, but not for that of another site. Every run locks from the top
    down, which rules out a deadlock.
    """
    folder = Path(os.path.commonpath([_folder_of(path) for path in paths]))
    with ExitStack() as open_folders:
        for parent in _parents_from_the_top(folder):
            _lock(parent, fcntl.LOCK_SH, open_folders)
        _lock(folder, fcntl.LOCK_EX, open_folders)
        yield


def _folder_of(path: Path) -> str:
    return os.path.realpath(path if os.path.isdir(path) else path.parent)


def _parents_from_the_top(folder: Path) -> list[Path]:
    """The folder's parents, outermost first. In git they start at the top of the repository."""
    top = work_tree(folder) or Path(folder.anchor)
    return [parent for parent in reversed(folder.parents) if parent.is_relative_to(top)]


def _lock(folder: Path, mode: int, open_folders: ExitStack) -> None:
    # A folder may be unreadable, and NFS cannot lock one. Neither should stop a render.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        open_folders.callback(os.close, descriptor)
        try:
            fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"Waiting for another process to release its lock on {str(folder)!r}.")
            fcntl.flock(descriptor, mode)
