"""Apply changes so that a crash or a full disk leaves whole files, and the next run finishes the job."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from gitops_gen.output.changes import FileChange
from gitops_gen.output.created import remember_created
from gitops_gen.output.lock import LOCK_NAME, Lock

_STAGE_PREFIX = ".gitops-gen-stage-"


@contextmanager
def staged(folder: Path, changes: Sequence[FileChange], previous: Lock | None = None) -> Iterator[None]:
    """Write all new content to a staging folder, and move it into place once the `with` block has succeeded.

    Whatever needs disk space happens on entry, so a full disk changes nothing. A staging folder that is there already
    is taken to be left by a crash, so renders must take turns: see `folder_lock`.
    """
    _remove_stages(folder)
    if not changes:
        yield
        return
    steps = _in_safe_order(changes, previous)
    stage = folder / f"{_STAGE_PREFIX}{os.urandom(8).hex()}"
    stage.mkdir(parents=True)
    try:
        _prepare(folder, stage, steps, replaces_lock=previous is not None)
        yield
        if previous is not None:
            _remember_new_files(folder, changes, previous)
        _move_into_place(folder, stage, steps)
    finally:
        _remove_stages(folder)


def write(folder: Path, changes: Sequence[FileChange], previous: Lock | None = None) -> None:
    with staged(folder, changes, previous):
        pass


def _in_safe_order(changes: Sequence[FileChange], previous: Lock | None) -> list[FileChange]:
    """Order the writes so that the lock on disk always lists every file of ours. The next run touches no other."""
    lock = [change for change in changes if change.path == LOCK_NAME]
    files = [change for change in changes if change.path != LOCK_NAME]
    files.sort(key=lambda change: change.new is None)  # deletions go last
    if previous is None:
        return [*lock, *files]
    unlisted = {change.path for change in files}.difference(previous.files)
    if not unlisted:
        return [*files, *lock]
    interim_lock = previous._replace(files=sorted({*previous.files, *unlisted}))
    return [FileChange(LOCK_NAME, previous.encode(), interim_lock.encode()), *files, *lock]


def _prepare(folder: Path, stage: Path, steps: Sequence[FileChange], replaces_lock: bool) -> None:
    """Stage each step's content under the step's number, and create the folders of the new files."""
    for number, change in enumerate(steps):
        if change.new is not None:
            _write(f"{stage}/{number}", change.new, durable=replaces_lock and change.path == LOCK_NAME)
    new_folders = {os.path.dirname(change.path) for change in steps if change.old is None}
    for name in sorted(new_folders):
        os.makedirs(f"{folder}/{name}", exist_ok=True)


def _remember_new_files(folder: Path, changes: Sequence[FileChange], previous: Lock) -> None:
    listed = {*previous.files, LOCK_NAME}
    for change in changes:
        if change.new is not None and change.path not in listed:
            remember_created(folder / change.path, change.new)


def _move_into_place(folder: Path, stage: Path, steps: Sequence[FileChange]) -> None:
    for number, change in enumerate(steps):
        if change.new is None:
            _delete(folder, change.path)
        else:
            os.replace(f"{stage}/{number}", f"{folder}/{change.path}")


def _write(path: str, content: bytes, durable: bool) -> None:
    with open(path, "xb") as file:
        file.write(content)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def _delete(folder: Path, path: str) -> None:
    (folder / path).unlink(missing_ok=True)
    with suppress(OSError):  # stops at the first folder that is not empty
        for parent in Path(path).parents[:-1]:
            (folder / parent).rmdir()


def _remove_stages(folder: Path) -> None:
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith(_STAGE_PREFIX) and entry.is_dir(follow_symlinks=False):
                for name in os.listdir(entry):
                    os.unlink(f"{entry.path}/{name}")
                os.rmdir(entry)
