"""Read files that may be missing, and find symbolic links."""

import errno
import os
import stat
from pathlib import Path

from gitops_gen.diagnostics.model import Code

NOT_OURS = Code(
    "file-not-ours",
    "error",
    "A file that the lock does not list, or a symbolic link, is where the output must go. Neither is ever overwritten.",
)


def read_if_present(path: str) -> bytes | None:
    """The file's content, or None unless it is a regular file: reading a device or a named pipe might never end.

    The path is a string, as building a Path costs more than reading a small file.
    """
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            return None
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
            return None
        raise


def first_link(path: Path, below: Path) -> Path | None:
    """The first symbolic link among an absolute `path` and its parents. Parents outside `below` are ignored."""
    for step in (*reversed(path.parents), path):
        if os.path.islink(step):
            link = Path(os.path.realpath(step.parent), step.name)
            if step == path or link.is_relative_to(below):
                return link
    return None
