"""Tell an edit of a YAML file from a change of style."""

import re

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.yamlio.digests import parsed_digest
from gitops_gen.yamlio.read import parse_bytes
from gitops_gen.yamlio.tree import canonical

_LARGE_FILE = 1 << 16
# Where a block starts, from the outside in: a document, then a map's key at each of the first three levels.
_BLOCK_STARTS = (rb"(?m)^(?=---$)", rb"(?m)^(?=\w)", rb"(?m)^(?=  \w)", rb"(?m)^(?=    \w)")


def same_meaning(old: bytes, new: bytes) -> bool:
    if len(new) > _LARGE_FILE and _changed_blocks_differ(old, new):
        return False
    return parsed_digest(old) == parsed_digest(new)


def _changed_blocks_differ(old: bytes, new: bytes) -> bool:
    """Whether the blocks whose text changed also differ in meaning. This spares parsing all of a large file."""
    old, new = _without_common_blocks(old, new, 0)
    try:
        return canonical(parse_bytes(old, "")) != canonical(parse_bytes(new, ""))
    except Refused:
        return False


def _without_common_blocks(old: bytes, new: bytes, level: int) -> tuple[bytes, bytes]:
    if level == len(_BLOCK_STARTS):
        return old, new
    old_head, *old_blocks = re.split(_BLOCK_STARTS[level], old)
    new_head, *new_blocks = re.split(_BLOCK_STARTS[level], new)
    old_head, new_head = _without_common_blocks(old_head, new_head, level + 1)
    common = set(old_blocks) & set(new_blocks)
    old_blocks = [block for block in old_blocks if block not in common]
    new_blocks = [block for block in new_blocks if block not in common]
    if _first_lines(old_blocks) == _first_lines(new_blocks):
        for index, pair in enumerate(zip(old_blocks, new_blocks, strict=True)):
            old_blocks[index], new_blocks[index] = _without_common_blocks(*pair, level + 1)
    return old_head + b"".join(old_blocks), new_head + b"".join(new_blocks)


def _first_lines(blocks: list[bytes]) -> list[bytes]:
    return [block.partition(b"\n")[0] for block in blocks]
