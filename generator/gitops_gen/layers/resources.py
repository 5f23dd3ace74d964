"""`resources`: the user's own manifests, checked and passed on byte for byte."""

import re
from collections.abc import Iterator

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Code, Diagnostic, Span
from gitops_gen.kube.resource import Resource, resources_in
from gitops_gen.layers.model import Copy
from gitops_gen.secrets.trees import find_secrets
from gitops_gen.site.lint import inline_secret
from gitops_gen.site.model import Site
from gitops_gen.yamlio.read import parse
from gitops_gen.yamlio.tree import PathStep, Seq, dig, dotted, locate

BAD_RESOURCE = Code(
    "resource-invalid",
    "error",
    "A file under `resources` is not UTF-8 Kubernetes objects, or its name cannot be used in the config layer.",
)
CLEAR_SECRET = Code("secret-in-clear", "hazard", "A Secret among `resources` is not encrypted. Base64 hides nothing.")

_USABLE_NAME = re.compile(r"\w[\w.-]*\.(yaml|yml|json)", re.ASCII)
# These mean something to Kustomize, Helm or to us, in any letter case on macOS.
_RESERVED_NAME = re.compile(r"(kustomization|chart|values(\.schema)?|requirements|(.*\.)?site)\.\w+", re.IGNORECASE)


def read_copies(
    site: Site, *key: PathStep, taken: frozenset[str] = frozenset()
) -> tuple[tuple[Copy, ...], list[Diagnostic]]:
    """Read and check the files listed at `key`. `taken` holds the names of the layer's generated files."""
    copies = []
    names = set(taken)
    diagnostics: list[Diagnostic] = []
    for index in range(len(site.get(*key, default=[]))):
        if not site.get(*key, index):
            continue
        try:
            copy = _read(site, (*key, index), names)
        except Refused as refusal:
            diagnostics += refusal.diagnostics
            continue
        copies.append(copy)
        names.add(copy.name.lower())
        for resource in copy.resources:
            diagnostics += _check_secrets(resource)
    return tuple(copies), diagnostics


def _read(site: Site, key: tuple[PathStep, ...], taken: set[str]) -> Copy:
    path, source = site.read(*key)
    documents = parse(source)
    copy = Copy(path.name, site.inputs.contents[path], tuple(resources_in(documents)), site.at(*key))
    _check_file(copy, taken)
    _check_objects(copy, documents)
    return copy


def _check_file(copy: Copy, taken: set[str]) -> None:
    rename = "rename it, with letters, digits and dashes before .yaml"
    if copy.name.lower() in taken:
        raise _invalid(copy, None, f"the config layer cannot hold another file {copy.name}", rename)
    if not _USABLE_NAME.fullmatch(copy.name) or _RESERVED_NAME.fullmatch(copy.name):
        raise _invalid(copy, None, f"the config layer cannot hold a file {copy.name}", rename)
    if b"\0" in copy.content:
        raise _invalid(copy, None, f"{copy.name} is not UTF-8, and is copied as it is", "save it as UTF-8")


def _check_objects(copy: Copy, documents: Seq) -> None:
    for resource in copy.resources:
        if "ENC[" in resource.kind + resource.name:
            message = f"{copy.name} is encrypted whole, so no engine can tell what it is"
            hint = "encrypt it with `encrypted_regex: ^(data|stringData)$`"
            raise _invalid(copy, resource.at("kind"), message, hint)
    message = f"{copy.name} holds something other than Kubernetes objects"
    hint = "give each an apiVersion, kind and name"
    for index, document in enumerate(documents):
        if not isinstance(dig(document, "kind"), str):
            raise _invalid(copy, locate(documents, index), message, hint)
    for resource in copy.resources:
        if not (resource.name and resource.api_version):
            raise _invalid(copy, resource.span, message, hint)
    if not copy.resources:
        raise _invalid(copy, None, message, hint)


def _invalid(copy: Copy, span: Span | None, message: str, hint: str) -> Refused:
    return Refused(BAD_RESOURCE.at(span or copy.span, copy.name, message, hint))


def _check_secrets(resource: Resource) -> Iterator[Diagnostic]:
    secrets = list(find_secrets(resource.data))
    if (resource.group, resource.kind) == ("", "Secret") and secrets:
        in_data = [found for found in secrets if found.path[0] in ("data", "stringData")]
        if in_data:
            message = f"the Secret `{resource.name}` would be committed in clear text"
            hint = "encrypt it with SOPS, or create it outside git"
            yield CLEAR_SECRET.at(resource.at(*in_data[0].path, key=True), resource.name, message, hint)
            return
    for found in secrets:
        # A peer's password has a rule of its own.
        if (resource.group, resource.kind, found.path) != ("metallb.io", "BGPPeer", ("spec", "password")):
            subject = f"{resource.kind}/{resource.name}/{dotted(found.path)}"
            yield inline_secret(found, resource.at(*found.path), subject)
