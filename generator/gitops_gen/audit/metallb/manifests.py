"""Read manifests as they are written: loose files, rendered output, or a dump of a cluster."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from gitops_gen.audit.metallb.contents import add_chart, chart_of, is_relevant
from gitops_gen.audit.metallb.model import Applied, Contents
from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Code, Diagnostic, Source, Span
from gitops_gen.kube.resource import Resource, resources_in
from gitops_gen.kube.variables import resolve
from gitops_gen.metallb.admission import is_metallb, unreadable
from gitops_gen.metallb.releases import API_VERSIONS
from gitops_gen.metallb.schema import spec_schema
from gitops_gen.repository.files import Files
from gitops_gen.repository.model import APPLICATION, HELM_RELEASE, OWNER_GROUPS, AppliedObject, Owner
from gitops_gen.yamlio.limits import LIMIT
from gitops_gen.yamlio.read import decode, parse
from gitops_gen.yamlio.tree import scalars

SKIPPED = Code("file-skipped", "note", "A template mentions MetalLB's kinds. Only its rendered output can be checked.")
OCTAL = Code("octal-number", "hazard", "Kubernetes reads a number with a leading zero as octal: 065000 is 27136.")

_KIND = re.compile(rf"""\bkind["']?[ \t]*:[ \t]*["']?(?P<kind>{"|".join(API_VERSIONS)}|AddressPool)\b""")
_TEMPLATE = re.compile(r"\{\{.{1,200}?\}\}|\{%")
_VARIABLE_HINT = "check the folder in its repository, where Flux's variables are filled in, or pipe in `flux envsubst`"
_OCTAL = re.compile(r"0[0-7]+")


def _integer_fields() -> set[str]:
    names = {"priority"}
    for kind in API_VERSIONS:
        fields = spec_schema(kind)["properties"]
        names.update(name for name, field in fields.items() if field["type"] == "integer")
    return names


_NUMBER_FIELDS = _integer_fields()


class ManifestFiles:
    """Loose files, parsed together because a release in one may take its version and values from others."""

    def __init__(self, files: Sequence[tuple[str, bytes]]) -> None:
        """`files` gives each one's name for messages, and its content."""
        self.by_file: dict[str, Contents] = {}
        self._everything: list[Applied] = []
        for name, content in files:
            self._add_file(name, content, is_only_file=len(files) == 1)
        self._add_releases()

    def _add_file(self, name: str, content: bytes, is_only_file: bool) -> None:
        contents = self.by_file[name] = Contents()
        parsed, contents.diagnostics = _read(name, content, is_only_file)
        for written in parsed:
            # No variable has a value here. Only those in MetalLB's own objects are worth a note.
            resource, notes = resolve(written, {}) if b"$" in content else (written, [])
            applied = Applied(resource, written.data, name)
            self._everything.append(applied)
            if is_relevant(resource):
                contents.objects.append(applied)
            if is_metallb(resource):
                contents.diagnostics += [note._replace(hint=_VARIABLE_HINT) for note in notes]
                contents.diagnostics += _octal_numbers(resource)

    def _add_releases(self) -> None:
        declarations = [applied for applied in self._everything if _declares_release(applied.resource)]
        if not declarations:
            return
        # Most manifests declare no release, and need not load the readers.
        from gitops_gen.repository.argocd import applications
        from gitops_gen.repository.builds.runner import Runner
        from gitops_gen.repository.context import Context
        from gitops_gen.repository.flux import helm_releases

        no_files = Files(Path(), (), lambda path: None)
        context = Context(no_files, Runner(), set())
        for applied in self._everything:
            context.add(AppliedObject(applied.resource.data, applied.file, no_files, applied.written))
        for resource, written, file, _ in declarations:
            declaration = AppliedObject(resource.data, file, no_files, written)
            owner = Owner(declaration.ref, declaration, None)
            reader = helm_releases if resource.kind == HELM_RELEASE else applications
            reader.plan(owner, context)
            for release in owner.releases:
                add_chart(self.by_file[file], chart_of(release, resource, file))


def _declares_release(resource: Resource) -> bool:
    return resource.kind in (HELM_RELEASE, APPLICATION) and resource.group == OWNER_GROUPS[resource.kind]


def _read(name: str, content: bytes, is_only_file: bool) -> tuple[list[Resource], list[Diagnostic]]:
    source = None
    try:
        source = decode(content, name)
        documents = parse(source)
    except Refused as refused:
        source = source or Source(name, content.decode(errors="replace"))
        placeholders, errors = _unparsed(source, refused.diagnostics)
        # If the user named only this file, report that it is broken even if it does not mention MetalLB.
        if is_only_file and not errors:
            errors = refused.diagnostics
        return placeholders, errors
    found = list(resources_in(documents))
    # A template whose every expression is quoted is valid YAML too.
    if _TEMPLATE.search(source.text) and any(map(_holds_template, filter(is_metallb, found))):
        return _unparsed(source, [])
    return found, []


def _unparsed(source: Source, errors: list[Diagnostic]) -> tuple[list[Resource], list[Diagnostic]]:
    """The placeholders and diagnostics for a broken file or a template, if it may hold MetalLB's objects.

    Each kind that it mentions gets a placeholder, so that no rule reports an object of that kind as missing.
    """
    mentions = list(_KIND.finditer(source.text)) if "metallb" in source.text else []
    if not mentions:
        return [], [error for error in errors if error.code == LIMIT.name]
    kinds = dict.fromkeys(match["kind"] if match["kind"] in API_VERSIONS else "IPAddressPool" for match in mentions)
    placeholders = [unreadable(kind) for kind in kinds]
    if not _TEMPLATE.search(source.text):
        return placeholders, errors
    span = Span(source, mentions[0].start(), mentions[0].end())
    hint = "render it, and pipe that to `gitops-gen check -`"
    return placeholders, [SKIPPED.at(span, source.name, "this is a template, so it is not checked", hint)]


def _holds_template(resource: Resource) -> bool:
    values = [resource.name, resource.namespace]
    values += [value for path, value in scalars(resource.data.get("spec")) if path != ("password",)]
    return any(isinstance(value, str) and _TEMPLATE.search(value) for value in values)


def _octal_numbers(resource: Resource) -> Iterator[Diagnostic]:
    if not resource.span or not resource.span.source.retyped:
        return
    for path, value in scalars(resource.data.get("spec"), ("spec",)):
        # Up to 7, octal and decimal agree.
        if type(value) is not int or value <= 7 or path[-1] not in _NUMBER_FIELDS:
            continue
        span = resource.at(*path)
        if span and _OCTAL.fullmatch(span.text):
            message = f"Kubernetes reads `{span.text}` as octal, which is {value}"
            yield OCTAL.at(span, resource.name, message, "remove the leading zero")
