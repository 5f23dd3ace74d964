"""Name the objects that had no name, or one that Kubernetes rejects. No name depends on a position in a list."""

import re
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256
from typing import Any

from gitops_gen.kube.metadata import is_name
from gitops_gen.kube.variables import has_variables
from gitops_gen.yamlio.tree import canonical


def is_usable(name: str) -> bool:
    return is_name(name) or has_variables(name)


def object_name(text: str) -> str:
    """A valid object name, short enough to take a suffix."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:200].strip("-") or "unnamed"


def digest(content: Any) -> str:
    return sha256(canonical(content).encode()).hexdigest()[:6]


def distinct_names(candidates: Sequence[Sequence[str]]) -> list[str]:
    """Pick each object's first candidate name that no other object lists; fall back to its last."""
    counts = Counter(name for names in candidates for name in set(names))
    chosen = []
    for names in candidates:
        unique = [name for name in names if counts[name] == 1]
        chosen.append(unique[0] if unique else names[-1])
    return chosen


def natural_order(name: str) -> tuple[list[tuple[str, int, str]], str]:
    """A sort key that puts worker-2 before worker-10."""
    return [(text, len(digits), digits) for text, digits in re.findall(r"([^0-9]*)([0-9]*)", name)], name
