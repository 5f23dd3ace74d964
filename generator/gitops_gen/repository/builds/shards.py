"""Build a folder with very many Kustomizations, Applications or MetalLB objects in several parts.

Kustomize compares each object with every other: 200 take it a quarter of a second, and 2,000 half a minute. So each
part gets a share of those objects, and all of the rest. Nothing can depend on one of them
without failing when it is absent, unless the build renames it. If any part fails, the folder is built whole.
"""

import copy
import math
import re
import zlib
from codecs import BOM_UTF8

from gitops_gen.kube.resource import Manifest
from gitops_gen.repository.builds.model import BuildJob, BuildResult, sorted_result
from gitops_gen.repository.model import text_at

_OBJECTS_IN_A_SHARD = 100
_FEWEST_SHARDS = 4  # below that, the whole is as fast

_SEPARATOR = re.compile(rb"^---[ \t]*(?:#.*)?\r?$", re.MULTILINE)
_DIVISIBLE_OBJECT = re.compile(
    rb"^apiVersion: *[\"']?(?:\w+\.toolkit\.fluxcd\.io|argoproj\.io|metallb\.io)/", re.MULTILINE
)
_RENAMING = re.compile(rb"(?i)\"name(?:prefix|suffix)\"|allowNameChange|/metadata/name\b")


def split(build: BuildJob) -> list[BuildJob]:
    """Split a build into shards, or return none if it is best run whole. The first has only the shared objects."""
    total = sum(len(_DIVISIBLE_OBJECT.findall(build.staged[path])) for path in build.resource_files)
    count = math.ceil(total / _OBJECTS_IN_A_SHARD)
    if count < _FEWEST_SHARDS or any(map(_RENAMING.search, build.staged.values())):
        return []
    parts = [_empty_copy(build) for _ in range(count + 1)]
    for path in build.resource_files:
        for document in _SEPARATOR.split(build.staged[path].removeprefix(BOM_UTF8)):
            # The shard is chosen by content, so that after an edit the other shards are still in the cache.
            chosen = [parts[1 + zlib.crc32(document) % count]] if _DIVISIBLE_OBJECT.search(document) else parts
            for part in chosen:
                part.staged[path] += b"\n---\n" + document
    return parts


def _empty_copy(build: BuildJob) -> BuildJob:
    part = copy.copy(build)
    part.staged = build.staged | dict.fromkeys(build.resource_files, b"")
    part.resource_files = set()
    part.batch = None
    return part


def joined(parts: list[BuildJob]) -> BuildResult | None:
    """Join the shards' results. None if one failed or two have the same object: the folder is then built whole."""
    if any(part.result.error for part in parts):
        return None
    objects = list(parts[0].result.objects)
    shared = {_identity(document) for _, document in objects}
    for part in parts[1:]:
        objects += [(file, document) for file, document in part.result.objects if _identity(document) not in shared]
    distinct = {_identity(document) for _, document in objects}
    return sorted_result(objects) if len(distinct) == len(objects) else None


def _identity(document: Manifest) -> tuple[str, ...]:
    metadata = document.get("metadata") or {}
    names = (metadata.get("namespace") or "default", metadata.get("name"))
    return text_at(document, "apiVersion"), text_at(document, "kind"), *map(str, names)
