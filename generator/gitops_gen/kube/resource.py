"""A Kubernetes object that remembers where it came from."""

from collections.abc import Iterator
from typing import Any, Final, NamedTuple

from gitops_gen.diagnostics.model import Span
from gitops_gen.yamlio.tree import PathStep, dig, locate, scalars

Manifest = dict[str, Any]


class _Unknown:
    def __repr__(self) -> str:
        return "UNKNOWN"


# Stands for a value that has been reported already, or that only the cluster knows (Flux's ${VAR}).
# Checks draw no conclusion from it, so one mistake causes no follow-on errors.
UNKNOWN: Final = _Unknown()


def is_encrypted(value: object) -> bool:
    """Whether SOPS has encrypted the value."""
    return isinstance(value, str) and value.startswith("ENC[")


def is_settled(tree: Any) -> bool:
    """Whether no value in the tree is UNKNOWN."""
    return all(value is not UNKNOWN for _, value in scalars(tree))


class Resource(NamedTuple):
    data: Manifest
    span: Span | None = None  # where it is declared

    @property
    def kind(self) -> str:
        return _string_or_empty(self.data.get("kind"))

    @property
    def api_version(self) -> str:
        return _string_or_empty(self.data.get("apiVersion"))

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def name(self) -> str:
        return _string_or_empty(dig(self.data, "metadata", "name"))

    @property
    def namespace(self) -> str:
        return _string_or_empty(dig(self.data, "metadata", "namespace"))

    @property
    def labels(self) -> dict[str, str]:
        return dig(self.data, "metadata", "labels") or {}

    def at(self, *path: PathStep, key: bool = False) -> Span | None:
        """Where the value at `path` was written, or its key. If that is not known, the nearest place that is."""
        return locate(self.data, *path, key=key) or self.span


def resources_in(documents: list[Any]) -> Iterator[Resource]:
    """The objects in parsed YAML documents. Lists, such as those that `kubectl get` prints, are unpacked."""
    for index, document in enumerate(documents):
        if isinstance(document, list):
            yield from resources_in(document)
        elif isinstance(document, dict) and isinstance(document.get("kind"), str):
            if document["kind"].endswith("List") and isinstance(document.get("items"), list):
                yield from resources_in(document["items"])
            else:
                yield Resource(document, locate(document, "metadata", "name") or locate(documents, index))


def _string_or_empty(value: Any) -> str:
    return value if isinstance(value, str) else ""
