"""Find a pin's files in the nearest place that has them: the committed output, the cache, or the network."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from gitops_gen.diagnostics.errors import EnvironmentFailure, Refused
from gitops_gen.diagnostics.model import Code
from gitops_gen.kube import crds
from gitops_gen.kube.resource import Manifest
from gitops_gen.sources.pins import Pin, Snapshot, from_record
from gitops_gen.system.cache import read_entry, write_entry
from gitops_gen.system.files import read_if_present
from gitops_gen.yamlio.digests import parsed_digest, sha256

MOVED = Code(
    "source-moved",
    "error",
    "A tag points at another commit than the lock records, or a URL serves other content. Someone rewrote a release.",
)
STALE = Code(
    "source-stale", "error", "The vendored CRDs are missing, edited or of another release, and were not fetched."
)

Record = Mapping[str, Any]  # one entry of `sources` in the lock


class Store:
    """One run's sources. Sites with the same pin share one fetch and one copy in memory."""

    def __init__(self, offline: bool = False, checking: bool = False, planning: bool = False) -> None:
        self.offline = offline
        self.checking = checking  # for `render --check`: CRDs that cannot be fetched make the output stale
        self.planning = planning  # for `plan`: CRDs that cannot be fetched are left out
        self._snapshots: dict[str, Snapshot] = {}  # by cache name
        self._downloads: dict[str, Snapshot | EnvironmentFailure] = {}  # by cache name
        self._contents: dict[str, bytes] = {}  # by SHA-256
        self._definitions: dict[tuple[str, ...], list[Manifest]] = {}

    def get(
        self, pin: Pin, locked: Record | None = None, output: Path | None = None, holds_crds: bool = True
    ) -> Snapshot:
        """The pin's files, from `output`, the cache or the network. `locked` is the source's entry in the lock."""
        if locked is None:
            self._refresh(pin, output, holds_crds)
        elif "files" not in locked:  # the CRDs were referenced, not vendored
            locked = None
        elif output and _matches_lock(pin, locked, "url", "tag", "path"):
            if vendored := self._vendored(locked, output):
                return vendored
            if self.checking:
                raise _stale(pin, "have been edited or removed")
        return self._cached_or_downloaded(pin, locked, holds_crds)

    def definitions(self, snapshot: Snapshot) -> list[Manifest]:
        key = tuple(digests["sha256"] for digests in snapshot.digests.values())
        if key not in self._definitions:
            self._definitions[key] = crds.build(snapshot.files)
        return self._definitions[key]

    def _vendored(self, locked: Record, output: Path) -> Snapshot | None:
        """The files in the output, unless one is missing or has changed in more than style."""
        files = {}
        for name, digests in locked["files"].items():
            content = read_if_present(f"{output}/{locked['folder']}/{name}")
            if content is None:
                return None
            if content == self._contents.get(digests["sha256"]) or sha256(content) == digests["sha256"]:
                content = self._contents.setdefault(digests["sha256"], content)
            elif parsed_digest(content) != digests["parsed"]:
                return None
            files[name] = content
        return from_record(locked, files)

    def _refresh(self, pin: Pin, output: Path | None, holds_crds: bool) -> None:
        """Download a source that the lock of an existing output lacks. If that fails, the cache still serves it.

        Users accept a moved tag by deleting its entry from the lock, and the cache may hold the old files.
        """
        if output and output.exists() and not self.checking and not self.planning:
            self._download_once(pin, None, holds_crds)

    def _cached_or_downloaded(self, pin: Pin, locked: Record | None, holds_crds: bool) -> Snapshot:
        cached = self._snapshots.get(_cache_name(pin)) or _read_cache(pin)
        if cached and not _has_moved(pin, locked, cached):
            self._snapshots[_cache_name(pin)] = cached
            return cached
        result = self._download_once(pin, locked, holds_crds)
        if isinstance(result, Snapshot):
            _refuse_if_moved(pin, locked, result)
            return result
        if self.checking:
            raise _stale(pin, f"are not those of the pin ({result.message})")
        raise result

    def _download_once(self, pin: Pin, locked: Record | None, holds_crds: bool) -> Snapshot | EnvironmentFailure:
        """Download a pin once per run. A failure is remembered too, so a fleet waits for a dead host only once."""
        name = _cache_name(pin)
        if name not in self._downloads:
            try:
                self._downloads[name] = self._snapshots[name] = self._download(pin, locked, holds_crds)
            except EnvironmentFailure as failure:
                self._downloads[name] = failure
        return self._downloads[name]

    def _download(self, pin: Pin, locked: Record | None, holds_crds: bool) -> Snapshot:
        if self.offline and not pin.is_local:
            hint = "render once with the network, or set `crds: reference`"
            raise EnvironmentFailure(f"{pin} is not in the cache, and this run is offline", hint)
        if pin.tag:
            from gitops_gen.sources.git_source import fetch_git as fetch
        else:
            from gitops_gen.sources.url_source import fetch_url as fetch
        commit, files = fetch(pin)
        digests = {}
        for name in sorted(files):
            digests[name] = {"sha256": sha256(files[name]), "parsed": parsed_digest(files[name])}
        snapshot = Snapshot(commit, files, digests, ())
        _refuse_if_moved(pin, locked, snapshot)
        if holds_crds:
            snapshot = snapshot._replace(crds=self._summaries(pin, snapshot))
        _write_cache(pin, snapshot)
        return snapshot

    def _summaries(self, pin: Pin, snapshot: Snapshot) -> tuple[crds.Crd, ...]:
        try:
            return tuple(sorted(map(crds.summarise, self.definitions(snapshot))))
        except (crds.NotCrds, Refused) as error:
            cause = error.diagnostics[0].message if isinstance(error, Refused) else error
            hint = "name a folder or file of plain CRDs, such as a release's asset; chart templates will not do"
            raise pin.refusal(f"cannot use {pin}: {cause}", hint) from None


def _cache_name(pin: Pin) -> str:
    # Raise the number whenever a download gets a new check, as a cached source is not checked again.
    return f"sources-2/{sha256(json.dumps([pin.url, pin.tag, pin.path]).encode())}"


def _read_cache(pin: Pin) -> Snapshot | None:
    content = None if pin.is_local else read_entry(_cache_name(pin))
    if content is None:
        return None
    entry = json.loads(content)
    files = {name: text.encode("latin-1") for name, text in entry["files"].items()}
    return from_record(entry["record"], files)


def _write_cache(pin: Pin, snapshot: Snapshot) -> None:
    if pin.is_local:
        return
    # Latin-1 carries any bytes through JSON unchanged.
    files = {name: content.decode("latin-1") for name, content in snapshot.files.items()}
    write_entry(_cache_name(pin), json.dumps({"record": snapshot.record, "files": files}).encode())


def _stale(pin: Pin, cause: str) -> Refused:
    message = f"the vendored CRDs of {pin.name} {cause}"
    return Refused(STALE.at(pin.span, pin.name, message, "run `gitops-gen render`"))


def _matches_lock(pin: Pin, locked: Record, *keys: str) -> bool:
    record = pin.record
    return all(record.get(key) == locked.get(key) for key in keys)


def _has_moved(pin: Pin, locked: Record | None, snapshot: Snapshot) -> bool:
    """Whether the pin now gives another commit or other files than the lock records.

    A new mirror may have rebuilt the commit, but must serve the same files.
    """
    if not locked or not _matches_lock(pin, locked, "tag"):
        return False
    if _matches_lock(pin, locked, "url") and snapshot.commit != locked.get("commit", ""):
        return True
    names_same_files = _matches_lock(pin, locked, "path" if pin.tag else "url")
    return names_same_files and snapshot.digests != locked["files"]


def _refuse_if_moved(pin: Pin, locked: Record | None, snapshot: Snapshot) -> None:
    if _has_moved(pin, locked, snapshot):
        now = f"is now commit {snapshot.commit[:12]}" if snapshot.commit else "now serves other content"
        hint = f"find out why; to accept it, delete `{pin.name}` from `sources` in gitops-gen.lock"
        raise Refused(MOVED.at(pin.span, pin.name, f"{pin} {now}, which is not what the lock records", hint))


class Sources(NamedTuple):
    """The store, with one site's settings and lock."""

    store: Store
    vendoring: bool
    locked: Mapping[str, Record]
    output: Path
    writing: bool = True  # false for `check`, which fetches only what a rule must read

    def crds(self, pin: Pin, contents_needed: bool = True) -> Snapshot | None:
        """The CRDs to vendor, or None with `crds: reference`. A snapshot with no files stands for unfetched CRDs."""
        if not self.vendoring:
            return None
        try:
            if self.writing or contents_needed:
                return self.store.get(pin, self.locked.get(pin.name), self.output)
        except EnvironmentFailure:
            if not self.store.planning:
                raise
        return Snapshot("", {}, {}, ())

    def plain(self, pin: Pin) -> Snapshot:
        """Fetch files that are read but not vendored, and need not be CRDs."""
        return self.store.get(pin, holds_crds=False)

    def tag_locked_with(self, name: str, pin: Pin) -> str:
        """The tag that the lock gives the source `name`, if the lock has `pin` as it is now. Otherwise empty."""
        if not _matches_lock(pin, self.locked.get(pin.name, {}), "url", "tag"):
            return ""
        return str(self.locked.get(name, {}).get("tag", ""))
