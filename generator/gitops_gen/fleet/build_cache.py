"""Remember the sites that passed, so that a run compiles only those that may have changed.

An entry holds digests of this tool's code and dependencies, of all that the site read, and of all that it compiles to.
It counts only if the same bytes are there now. Modification times and sizes play no part.
"""

import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from gitops_gen.assets import asset_folder
from gitops_gen.diagnostics.model import Diagnostic, Label, Source, Span
from gitops_gen.fleet.model import Claim, SiteOutcome
from gitops_gen.site.inputs import Inputs
from gitops_gen.system.cache import read_entry, write_entry
from gitops_gen.system.git import work_tree
from gitops_gen.yamlio.read import decode, display_name

CacheEntry = dict[str, Any]


def entry_for(outcome: SiteOutcome, inputs: Inputs, tree: Mapping[str, bytes]) -> CacheEntry:
    return {
        "name": outcome.name,
        "output": str(outcome.output),
        "domain": outcome.domain,
        "claims": outcome.claims,
        "routers": outcome.routers,
        "exclusive": outcome.exclusive,
        "allowed": outcome.allowed,
        "notes": list(map(_note_to_json, outcome.diagnostics)),
        "unused": list(map(_note_to_json, outcome.unused)),
        "links": inputs.links,
        "inputs": list(map(str, inputs.contents)),
        "files": list(tree),
        "read": _digest(inputs.contents.values()),
        "written": _digest(tree.values()),
    }


class BuildCache:
    """Keeps one page of entries for each work tree. Paths in the output are relative to it, so it names the page."""

    def __init__(self) -> None:
        self._pages: dict[str, dict[str, CacheEntry]] = {}
        self._changed: set[str] = set()
        self._page_name = cache(_page_name)
        self._realpath = cache(os.path.realpath)
        self._source = cache(_source)  # showing a note scans its whole source for secrets, once for each Source

    def recall(self, path: Path, with_output: bool) -> SiteOutcome | None:
        """The site as it last passed. None if its inputs have changed or, with `with_output`, if its output has."""
        _, page = self._page(path)
        entry = page.get(str(path))
        if not entry or not self._is_current(entry, with_output):
            return None
        return SiteOutcome(
            path=path,
            name=entry["name"],
            output=Path(entry["output"]),
            domain=entry["domain"],
            claims=[Claim(*claim) for claim in entry["claims"]],
            routers=[Claim(*claim) for claim in entry["routers"]],
            exclusive=entry["exclusive"],
            allowed=entry["allowed"],
            inputs=list(map(Path, entry["inputs"])),
            links=list(entry["links"]),
            files=entry["files"],
            diagnostics=[_note_from_json(note, self._source) for note in entry["notes"]],
            unused=[_note_from_json(note, self._source) for note in entry["unused"]] if with_output else (),
        )

    def remember(self, path: Path, entry: CacheEntry) -> None:
        name, page = self._page(path)
        page[str(path)] = entry
        self._changed.add(name)

    def is_committed_as(self, path: Path, version: str) -> bool:
        """Whether the output of a site that was just recalled is known to equal that version of it in git."""
        _, page = self._page(path)
        return bool(page[str(path)].get("committed") == version)

    def remember_committed(self, path: Path, version: str) -> None:
        _, page = self._page(path)
        self.remember(path, page[str(path)] | {"committed": version})

    def save(self) -> None:
        for name in self._changed:
            sites = {path: entry for path, entry in self._pages[name].items() if os.path.exists(path)}
            write_entry(name, json.dumps({"tool": _tool_digest(), "sites": sites}).encode())

    def _is_current(self, entry: CacheEntry, with_output: bool) -> bool:
        if any(self._realpath(written) != real for written, real in entry["links"].items()):
            return False
        output_files = (f"{entry['output']}/{name}" for name in entry["files"])
        try:
            if _digest(map(_read, entry["inputs"])) != entry["read"]:
                return False
            return not with_output or _digest(map(_read, output_files)) == entry["written"]
        except OSError:
            return False

    def _page(self, path: Path) -> tuple[str, dict[str, CacheEntry]]:
        name = self._page_name(path.parent)
        if name not in self._pages:
            stored = json.loads(read_entry(name) or "{}")
            self._pages[name] = stored["sites"] if stored and stored["tool"] == _tool_digest() else {}
        return name, self._pages[name]


def _page_name(folder: Path) -> str:
    return f"passed/{_digest([os.fsencode(work_tree(folder) or '')])}"


def _note_to_json(note: Diagnostic) -> dict[str, Any]:
    related = [[_span_to_json(label.span), label.message] for label in note.related]
    return note._asdict() | {"span": _span_to_json(note.span), "related": related}


def _span_to_json(span: Span | None) -> list[Any] | None:
    return [os.path.abspath(span.source.name), span.start, span.end] if span else None


def _note_from_json(stored: dict[str, Any], source_of: Callable[[str], Source]) -> Diagnostic:
    def span(place: list[Any] | None) -> Span | None:
        if place is None:
            return None
        path, start, end = place
        return Span(source_of(path), start, end)

    related = tuple(Label(span(place), message) for place, message in stored["related"])
    return Diagnostic(**stored)._replace(span=span(stored["span"]), related=related)


def _source(path: str) -> Source:
    """Read the file that a cached note points into. It is one of the site's inputs, and so is unchanged."""
    return decode(_read(path), display_name(Path(path)))


@cache
def _tool_digest() -> str:
    paths = []
    for top in (Path(__file__).parents[1], asset_folder("schemas"), asset_folder("templates")):
        for folder, folders, names in os.walk(top):
            folders[:] = (name for name in folders if name != "__pycache__")
            paths += [f"{folder}/{name}" for name in names]
    code = [_read(path) for path in sorted(set(paths))]
    return _digest([*code, *map(os.fsencode, _installed_versions())])


def _installed_versions() -> list[str]:
    """Python's version, and each package's NAME-VERSION.dist-info. importlib.metadata would slow every run down."""
    versions = {sys.version}
    for folder in sys.path:
        with suppress(OSError):
            versions.update(name for name in os.listdir(folder) if name.endswith((".dist-info", ".egg-info")))
    return sorted(versions)


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read()


def _digest(contents: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for content in contents:
        digest.update(len(content).to_bytes(8))
        digest.update(content)
    return digest.hexdigest()
