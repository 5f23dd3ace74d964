"""Recognise a file that we created, when the lock on disk is an older one that does not list it.

pre-commit sets an unstaged lock aside while hooks run, and so do `git stash` and `git restore`. All three leave the
new, untracked files where they are.
"""

import hashlib
import os
from pathlib import Path

from gitops_gen.system.cache import read_entry, write_entry


def remember_created(path: Path, content: bytes) -> None:
    write_entry(_entry_name(path, content), b"created")


def was_created(path: Path, content: bytes) -> bool:
    """Whether we created the file with exactly this content, so that replacing it loses nothing of the user's."""
    return read_entry(_entry_name(path, content)) is not None


def _entry_name(path: Path, content: bytes) -> str:
    digest = hashlib.sha256(os.fsencode(path.resolve()) + b"\0" + content)
    return f"created/{digest.hexdigest()}"
