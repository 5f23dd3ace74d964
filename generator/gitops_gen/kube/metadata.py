"""Kubernetes' rules for names, labels and annotations."""

import re
from collections.abc import Iterator
from typing import Any

from gitops_gen.diagnostics.model import Code, Diagnostic
from gitops_gen.kube.resource import Resource

INVALID_METADATA = Code("object-metadata", "error", "Kubernetes rejects a name, a namespace, a label or an annotation.")

HOSTNAME_LABEL = "kubernetes.io/hostname"
EXCLUDE_LABEL = "node.kubernetes.io/exclude-from-external-load-balancers"

_DNS_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_NAMESPACE = re.compile(_DNS_LABEL)
_SUBDOMAIN = re.compile(rf"{_DNS_LABEL}(?:\.{_DNS_LABEL})*")
_LABEL_VALUE = re.compile(r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_MAX_ANNOTATION_KIB = 256

LABEL_VALUE_HINT = "use at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end"
LABEL_KEY_HINT = f"{LABEL_VALUE_HINT}; a lower-case domain and `/` may come first"

_STRING = {"type": "string"}
STRING_MAP = {"type": "object", "additionalProperties": _STRING}
_SET_BY_SERVER = (
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
)
METADATA_SCHEMA: dict[str, Any] = {
    "type": "object",
    "additionalProperties": False,
    "required": ["name"],
    "properties": {
        "name": _STRING,
        "namespace": _STRING,
        "labels": STRING_MAP,
        "annotations": STRING_MAP,
        "generateName": _STRING,
        "finalizers": {"type": "array", "items": _STRING},
        "ownerReferences": {"type": "array", "items": {"type": "object"}},
        **{name: {} for name in _SET_BY_SERVER},
    },
}


def is_name(text: str) -> bool:
    return len(text) <= 253 and _SUBDOMAIN.fullmatch(text) is not None


def is_namespace(text: str) -> bool:
    return len(text) <= 63 and _NAMESPACE.fullmatch(text) is not None


def is_label_key(text: str) -> bool:
    prefix, slash, name = text.rpartition("/")
    return _LABEL_VALUE.fullmatch(name) is not None and (not slash or is_name(prefix))


def is_label_value(text: str) -> bool:
    return not text or _LABEL_VALUE.fullmatch(text) is not None


def check_metadata(resource: Resource) -> Iterator[Diagnostic]:
    """Report the errors that METADATA_SCHEMA cannot express. The schema reports values of the wrong type."""
    metadata = resource.data.get("metadata")
    if isinstance(metadata, dict):
        yield from _check_names(resource, metadata)
        yield from _check_labels(resource, _checkable_entries(metadata.get("labels")))
        yield from _check_annotations(resource, _checkable_entries(metadata.get("annotations")))


def _check_names(resource: Resource, metadata: dict[str, Any]) -> Iterator[Diagnostic]:
    name = metadata.get("name")
    if isinstance(name, str) and not is_name(name):
        yield _invalid(resource, f"`{name}` is not a valid object name", _name_hint(name), "name")
    namespace = metadata.get("namespace")
    if isinstance(namespace, str) and namespace and not is_namespace(namespace):
        hint = "use at most 63 lower-case letters, digits and `-`, with a letter or digit at each end"
        yield _invalid(resource, f"`{namespace}` is not a valid namespace", hint, "namespace")


def _check_labels(resource: Resource, labels: dict[str, str]) -> Iterator[Diagnostic]:
    for key, value in labels.items():
        if not is_label_key(key):
            yield _invalid(resource, f"`{key}` is not a valid label key", LABEL_KEY_HINT, "labels", key, key=True)
        if not is_label_value(value):
            yield _invalid(resource, f"the label `{key}` has an invalid value", LABEL_VALUE_HINT, "labels", key)


def _check_annotations(resource: Resource, annotations: dict[str, str]) -> Iterator[Diagnostic]:
    for key in annotations:
        if not is_label_key(key.lower()):
            message = f"`{key}` is not a valid annotation key"
            yield _invalid(resource, message, LABEL_KEY_HINT, "annotations", key, key=True)
    size = sum(len((key + value).encode()) for key, value in annotations.items())
    if size > _MAX_ANNOTATION_KIB * 1024:
        yield _invalid(resource, f"the annotations are over {_MAX_ANNOTATION_KIB} KiB", "shorten them", "annotations")


def _invalid(resource: Resource, message: str, hint: str, *path: str, key: bool = False) -> Diagnostic:
    return INVALID_METADATA.at(resource.at("metadata", *path, key=key), resource.name, message, hint)


def _checkable_entries(mapping: Any) -> dict[str, str]:
    """The labels or annotations that can be checked. A value that is not a string is taken to be empty."""
    if not isinstance(mapping, dict):
        return {}
    entries = {}
    for key, value in mapping.items():
        if "${" not in key:  # a key with a Flux variable cannot be checked
            entries[key] = value if isinstance(value, str) else ""
    return entries


def _name_hint(name: str) -> str:
    rule = "use at most 253 lower-case letters, digits, `-` and `.`, with a letter or digit at each end"
    suggestion = re.sub(r"[^a-z0-9.]+", "-", name.lower()).strip("-.")
    return f"{rule}, such as `{suggestion}`" if is_name(suggestion) else rule
