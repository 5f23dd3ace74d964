"""gitops-gen.lock: what an output folder holds, where it came from, and which files are ours."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from gitops_gen.assets import load_schema
from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Code, Source, Span
from gitops_gen.system.files import read_if_present
from gitops_gen.yamlio.read import decode, display_name

if TYPE_CHECKING:
    from gitops_gen.kube.schema import Schema

LOCK_NAME = "gitops-gen.lock"
FORMAT = 2
_OPTIONAL: dict[str, Any] = {"cluster": "", "metallb": {}, "variables": {}, "copies": {}}

BAD_LOCK = Code(
    "lock-invalid",
    "error",
    "gitops-gen.lock is damaged, or from a newer release. Without it, nobody knows which files may be replaced.",
)


class Lock(NamedTuple):
    """schemas/lock.json describes the fields."""

    site: str
    target: str
    cluster: str
    metallb: Mapping[str, Any]  # empty in a site that has only components
    releases: Mapping[str, Mapping[str, str]]
    variables: Mapping[str, str]
    sources: Mapping[str, Mapping[str, Any]]
    copies: Mapping[str, str]
    files: list[str]

    @property
    def installs_metallb(self) -> bool:
        return "metallb" in self.releases

    @property
    def metallb_release(self) -> dict[str, Any]:
        """MetalLB's release record, with its backend. Empty if the site does not install MetalLB."""
        return {**self.metallb, **self.releases["metallb"]} if self.installs_metallb else {}

    def encode(self) -> bytes:
        fields = {key: value for key, value in self._asdict().items() if value or key not in _OPTIONAL}
        return json.dumps({"format": FORMAT, **fields}, indent=2).encode() + b"\n"


def read_lock(folder: Path) -> Lock | None:
    content = read_if_present(f"{folder}/{LOCK_NAME}")
    return None if content is None else parse_lock(content, folder / LOCK_NAME)


def parse_lock(content: bytes, path: Path) -> Lock:
    hint = "restore it from git; after a merge conflict, take either side and render again"
    try:
        data = json.loads(content)
    except (ValueError, RecursionError) as error:
        start = getattr(error, "pos", 0)
        span = Span(decode(content, display_name(path)), start, start + 1)
        raise Refused(BAD_LOCK.at(span, LOCK_NAME, "the lock is not valid JSON", hint)) from None
    start_of_file = Span(Source(display_name(path), ""), 0, 0)
    if isinstance(data, dict) and isinstance(data.get("format"), int) and data["format"] > FORMAT:
        message = f"the lock has format {data['format']}, and this release reads {FORMAT}"
        raise Refused(BAD_LOCK.at(start_of_file, LOCK_NAME, message, "upgrade gitops-gen"))
    _, errors = _schema().check(data, LOCK_NAME, None)
    if errors:
        raise Refused(BAD_LOCK.at(start_of_file, LOCK_NAME, f"the lock is damaged: {errors[0].message}", hint))
    if data["format"] == 1:
        if "backend" not in data["releases"].get("metallb", {}):
            message = "the lock is damaged: it lacks MetalLB's release or backend"
            raise Refused(BAD_LOCK.at(start_of_file, LOCK_NAME, message, hint))
        data = _from_format_1(data)
    return Lock(**{field: data.get(field, _OPTIONAL.get(field)) for field in Lock._fields})


def _from_format_1(data: dict[str, Any]) -> dict[str, Any]:
    """Convert a lock of format 1, which has MetalLB's version, backend and namespace only in its release's record."""
    release = dict(data["releases"]["metallb"])
    metallb = {"version": release["version"], "backend": release.pop("backend"), "namespace": release["namespace"]}
    return {**data, "metallb": metallb, "releases": {**data["releases"], "metallb": release}}


@cache
def _schema() -> "Schema":
    from gitops_gen.kube.schema import Schema  # a run in which nothing changed reads no lock

    return Schema(load_schema("lock"))
