"""Read a file, decode it, and parse its documents."""

import json
import os
from pathlib import Path

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Source, Span
from gitops_gen.yamlio.limits import LIMIT, MAX_BYTES, UNREADABLE
from gitops_gen.yamlio.tree import Seq


def display_name(path: Path) -> str:
    """How messages name a file: relative to the current folder, unless the absolute path is shorter."""
    absolute = os.path.abspath(path)
    return min(os.path.relpath(absolute), absolute, key=len)


def read_bytes(path: Path, named_at: Span | None = None) -> bytes:
    """Read a file, up to one byte past the size limit, so that `decode` can reject it."""
    try:
        with path.open("rb") as file:
            # Asking for the limit would allocate it for every file. A pipe reports a size of 0.
            size = os.fstat(file.fileno()).st_size or MAX_BYTES
            return file.read(min(size, MAX_BYTES) + 1)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError) as error:
        name = display_name(path)
        hint = "check the path; in a file, it is relative to that file"
        raise Refused(UNREADABLE.at(named_at, name, f"cannot read {name}: {error.strerror}", hint)) from None


def decode(data: bytes, name: str) -> Source:
    start = Span(Source(name, ""), 0, 0)
    if len(data) > MAX_BYTES:
        raise Refused(LIMIT.at(start, name, f"the file is over {MAX_BYTES >> 20} MiB", "split it into several files"))
    try:
        return Source(name, data.decode(json.detect_encoding(data)))
    except UnicodeDecodeError as error:
        before = Source(name, data[: error.start].decode(error.encoding, "replace"))
        span = Span(before, len(before.text), len(before.text))
        message = f"the file is not valid {error.encoding.upper()}: {error.reason}"
        raise Refused(UNREADABLE.at(span, name, message, "save it as UTF-8")) from None


def parse(source: Source) -> Seq:
    """The documents that are not empty. `locate(documents, index)` is where one starts."""
    from gitops_gen.yamlio.parser import documents_of  # a run in which nothing changed reads no YAML

    return documents_of(source)


def parse_bytes(data: bytes, name: str) -> Seq:
    return parse(decode(data, name))
