"""Keep the result of each build, under a digest of every byte that it read.

A result can hold Secrets, and passwords under any name. So an entry is stored masked with a key stream that is derived
from the build's inputs, and that its name does not reveal. Only someone who has those files can read it.
"""

import hashlib
import json
import os

from gitops_gen.repository.builds.model import BuildJob, BuildResult
from gitops_gen.system.cache import read_entry, write_entry

# Raise this when the same inputs would give another result.
_FORMAT = 3
_NONCE_BYTES = 16


def digest_of(build: BuildJob, programs: str) -> bytes:
    """The cache key of a build. `programs` identifies the Kustomize and Helm binaries that run it."""
    sizes = {path: len(content) for path, content in build.staged.items()}
    header = json.dumps([_FORMAT, programs, build.folder, build.arguments, sizes])
    return hashlib.sha256(b"".join([header.encode(), *build.staged.values()])).digest()


def load(digest: bytes) -> BuildResult | None:
    stored = read_entry(_entry_name(digest))
    if stored is None:
        return None
    objects, error = json.loads(_mask(stored[_NONCE_BYTES:], digest, stored[:_NONCE_BYTES]))
    return BuildResult([(file, document) for file, document in objects], error)


def store(digest: bytes, result: BuildResult) -> None:
    # A chart with random values gives another result each time, and no key stream may mask two texts.
    nonce = os.urandom(_NONCE_BYTES)
    write_entry(_entry_name(digest), nonce + _mask(json.dumps(result).encode(), digest, nonce))


def _entry_name(digest: bytes) -> str:
    return f"builds/{hashlib.sha256(b'name' + digest).hexdigest()}"


def _mask(content: bytes, digest: bytes, nonce: bytes) -> bytes:
    """XOR `content` with a key stream. Masking twice gives the content back."""
    stream = hashlib.shake_256(digest + nonce).digest(len(content))
    return (int.from_bytes(content) ^ int.from_bytes(stream)).to_bytes(len(content))
