"""Tell whether a repository uses a linter, so that `init` writes ignore files only for those in use."""

import re
from pathlib import Path

# Where a repository configures its tools, or says which ones to run.
_PLACES = ("*", ".config/*", ".github/*", ".github/linters/*", ".github/workflows/*", ".vscode/*", ".taskfiles/*/*")
_LARGEST_FILE = 1 << 18  # a lock file is larger, and lists tools that only a dependency uses
_COMMENT = re.compile(rb"(?m)^\s*#.*")


def uses(top: Path, tool: str) -> bool:
    """Whether a file is named after the tool, as .prettierrc is, or mentions it, as package.json or a workflow may."""
    for place in _PLACES:
        for path in top.glob(place):
            if path.is_file() and (tool in path.name or _mentions(path, tool)):
                return True
    return False


def _mentions(path: Path, tool: str) -> bool:
    if path.suffix == ".md" or path.stat().st_size > _LARGEST_FILE:
        return False
    return tool.encode() in _COMMENT.sub(b"", path.read_bytes()).lower()
