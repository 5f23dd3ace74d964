"""Read many objects of a git repository with one `git cat-file --batch`."""

import io
import os
from collections.abc import Iterable
from typing import Protocol


class Git(Protocol):
    """Runs a git command in some repository, and returns its standard output."""

    def __call__(self, *arguments: str, stdin: bytes = b"") -> bytes: ...


def read_objects(git: Git, object_ids: Iterable[str]) -> dict[str, bytes]:
    """The content of each object, by its id. An object that the repository lacks is left out."""
    unique_ids = list(dict.fromkeys(object_ids))
    request = "".join(f"{object_id}\n" for object_id in unique_ids)
    output = io.BytesIO(git("cat-file", "--batch", stdin=os.fsencode(request)))
    contents = {}
    for object_id in unique_ids:
        # The header is "ID TYPE SIZE", followed by the content and a newline; or it is "ID missing".
        size = output.readline().split()[-1]
        if size.isdigit():
            contents[object_id] = output.read(int(size))
            output.readline()
    return contents
