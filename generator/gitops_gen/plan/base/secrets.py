"""The Secrets that a site provides, directly or through an operator, and the BGP password in each."""

from base64 import b64decode
from collections.abc import Iterator
from typing import Any

from gitops_gen.kube.resource import Resource, is_encrypted
from gitops_gen.plan.base.state import SECRET, Item, Key
from gitops_gen.yamlio.tree import KeyPath, canonical, dig

# By kind: where it may name its Secret (by default that has the object's own name), and what the password comes from.
_OPERATORS: dict[str, tuple[KeyPath, list[KeyPath]]] = {
    "SealedSecret": (("template", "metadata", "name"), [("encryptedData", "password")]),
    "ExternalSecret": (
        ("target", "name"),
        [("data",), ("dataFrom",), ("secretStoreRef",), ("target", "template", "data")],
    ),
    "VaultStaticSecret": (("destination", "name"), [("mount",), ("path",)]),
    "OnePasswordItem": (("secretName",), [("itemPath",)]),
}


def secrets_from(resource: Resource, namespace: str | None, is_default_namespace: bool) -> Iterator[tuple[Key, Item]]:
    """Yield the Secrets that a resource provides in MetalLB's `namespace`.

    `is_default_namespace` says whether an object that names no namespace goes to MetalLB's.
    """
    if resource.namespace:
        is_in_namespace = resource.namespace == namespace or is_encrypted(resource.namespace)
    else:
        is_in_namespace = is_default_namespace
    if is_in_namespace:
        for name, password in _passwords(resource):
            yield Key(SECRET, name), Item(resource, {"password": password}, {})


def _passwords(resource: Resource) -> Iterator[tuple[str, str]]:
    spec = resource.data.get("spec")
    if resource.kind == SECRET:
        yield resource.name, _password_in(resource.data)
    elif resource.kind in _OPERATORS:
        name_path, source_paths = _OPERATORS[resource.kind]
        source = [resource.kind, *(dig(spec, *path) for path in source_paths)]
        yield str(dig(spec, *name_path) or resource.name), canonical(source)
    elif resource.kind == "SopsSecret":
        templates = dig(spec, "secretTemplates")
        if isinstance(templates, list):
            for template in templates:
                yield str(dig(template, "name")), _password_in(template)


def _password_in(secret: Any) -> str:
    """The Secret's password, or its ciphertext: SOPS keeps that the same while the value stays the same."""
    if (password := dig(secret, "stringData", "password")) is not None:
        return str(password)
    encoded = str(dig(secret, "data", "password") or "")
    try:
        return b64decode(encoded, validate=True).decode()
    except ValueError:
        return encoded
