"""Import: read the formats, resolve the settings, write the site, and check it with the compiler."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gitops_gen.assets import render_template
from gitops_gen.compiler.build import build
from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Code, Diagnostic, Label, Source
from gitops_gen.diagnostics.wording import count, listing
from gitops_gen.importer.deployed.read import read_inputs
from gitops_gen.importer.draft import INSTALL, LEFT_OUT, NAMESPACE, TARGET, Options, SiteDraft
from gitops_gen.importer.inputs import File
from gitops_gen.importer.located import keys_of
from gitops_gen.importer.passwords import move_to_secrets, without_secrets
from gitops_gen.importer.readers.registry import READERS
from gitops_gen.importer.site.comments import comments_for
from gitops_gen.importer.site.sections import sections
from gitops_gen.importer.site.settings import namespace_patches, resolve_settings, settings_tree
from gitops_gen.importer.site.writer import site_text
from gitops_gen.importer.variables import escaped
from gitops_gen.kube.resource import Resource
from gitops_gen.layers.providers import MONITORING_GROUP, monitor_toggles
from gitops_gen.report.formats import in_order, line_only, printable, where
from gitops_gen.site.allow import apply_allow
from gitops_gen.site.lint import RETYPED
from gitops_gen.site.load import site_from
from gitops_gen.sources.store import Store
from gitops_gen.targets import find_target
from gitops_gen.yamlio.read import parse
from gitops_gen.yamlio.scalars import resolve
from gitops_gen.yamlio.tree import Map, Seq, dig, merge, place_of

NOTHING_FOUND = Code("import-nothing-found", "error", "The input holds no MetalLB configuration in a known format.")

_NEAR_METALLB = re.compile(r"metal+b")


class Imported(NamedTuple):
    text: str | None  # None where options are missing
    diagnostics: list[Diagnostic]
    missing: list[str]  # the options that the user must add
    secrets: list[str]  # the names of the Secrets that the user must create
    followed: list[str]  # files that were read because the input names them
    installs: bool = False  # whether the site installs MetalLB


def import_site(named: Sequence[Path], files: list[File], options: Options, path: Path, name: str) -> Imported:
    """Make a site of `files`, which the `named` paths hold. It will be at `path`, and messages call it `name`."""
    draft = SiteDraft(options)
    inputs = read_inputs(named, files, path, draft)
    for read in READERS:
        read(inputs, draft)
    _report_unread(inputs.unread(), draft)
    _require_metallb(draft)
    if missing := resolve_settings(draft, path):
        return Imported(None, list(missing.values()), list(missing), [], inputs.followed)
    if not any(entry.kind == "IPAddressPool" for entry in draft.entries):
        hint = "if the cluster has some, import their files or a `kubectl get -o yaml` dump along with this"
        draft.report(LEFT_OUT, None, "the input has no pool, so the site has none", hint)

    has_variables = find_target(draft.settings[TARGET].value).variables is not None
    secrets = move_to_secrets(draft, draft.settings[NAMESPACE].text, keeps_variables=has_variables)
    tree = _site_tree(draft, has_variables)
    body = site_text(tree, comments_for(tree, draft))
    text = _header(draft.diagnostics, secrets) + body
    diagnostics = [*draft.diagnostics, *_compile(Source(name, text), tree, path)]
    return Imported(text, diagnostics, [], secrets, inputs.followed, INSTALL not in draft.settings)


def _require_metallb(draft: SiteDraft) -> None:
    if not (draft.entries or draft.release or any(setting[0] == "metallb" for setting in draft.settings)):
        hint = "`gitops-gen import --help` lists the formats; for a chart or an overlay, pipe in its rendered output"
        raise Refused(
            *draft.diagnostics, NOTHING_FOUND.at(None, "import", "found nothing of MetalLB's to import", hint)
        )


def _site_tree(draft: SiteDraft, has_variables: bool) -> Any:
    tree = merge(settings_tree(draft), sections(draft), keep_idle_nulls=True)
    if patches := [*draft.patches, *namespace_patches(draft)]:
        tree["patches"] = patches
    tree = without_secrets(tree, draft)
    if not has_variables:
        tree = escaped(tree, draft)
    if monitor_toggles(dig(tree, "metallb", "values")):
        # An install that already has monitors gets their CRDs from somewhere else.
        tree["externalCrds"] = [MONITORING_GROUP]
    return tree


def _report_unread(documents: list[Resource], draft: SiteDraft) -> None:
    by_file: dict[str, list[Resource]] = {}
    for document in documents:
        if document.kind == "Secret":
            message = f"the Secret `{document.name}` is not copied"
            hint = "if a peer uses it, keep deploying it, or list its encrypted file under `resources`"
            draft.report(LEFT_OUT, document.span, message, hint)
        elif _NEAR_METALLB.search(document.group) or (document.kind, document.name) == ("ConfigMap", "bgpextras"):
            message = f"the {document.kind} `{document.name}` ({document.api_version}) has no place in a site"
            hint = "correct a misspelt `apiVersion` and import again; else list its file under `resources`"
            draft.report(LEFT_OUT, document.span, message, hint, severity="hazard")
        else:
            by_file.setdefault(document.span.source.name if document.span else "", []).append(document)
    for in_file in by_file.values():
        _report_foreign(in_file, draft)


def _report_foreign(documents: list[Resource], draft: SiteDraft) -> None:
    """Report in one message the documents of a file that have nothing to do with MetalLB."""
    what = count(len(documents), "document")
    hint = ""
    if kinds := listing(dict.fromkeys(item.kind for item in documents if item.kind)):
        what += f" ({kinds})"
        hint = "the layers bring MetalLB's own objects; list others under `resources` to deploy them with it"
    message = f"{what} left out: not MetalLB's configuration, or in no format that is known"
    # In a document of unknown format, nothing tells which values are secret.
    spans = [item.span if item.kind else line_only(item.span) for item in documents]
    draft.report(LEFT_OUT, spans[0], message, hint, *(Label(span, "") for span in spans[1:]))


def _header(diagnostics: list[Diagnostic], secrets: list[str]) -> str:
    """The site's opening comment. It lists what the import lost, which `render` cannot see."""
    losses = [item for item in in_order(diagnostics) if item.severity != "note"]
    lines = [printable(f"{where(item.span)}: {item.message}" if item.span else item.message) for item in losses]
    return render_template("import/header.yaml.j2", losses=lines, secrets=secrets)


def _compile(source: Source, tree: Map, path: Path) -> list[Diagnostic]:
    """Check the text as `render` will read it, but point at the input wherever a value came from there."""
    settings, sources = parse(source)[0], {source: path}
    _restore_places(settings, tree, sources, path)
    site, errors = site_from(path, source, settings, sources)
    diagnostics = []
    built = build(site, errors, Store(offline=True), writing=False)
    not_allowed, _ = apply_allow(site, built.diagnostics)
    for item in not_allowed:
        if item.code != RETYPED.name:
            diagnostics.append(item)
        elif item.span and not isinstance(resolve(item.span.text), bool):
            # The site has the value as YAML read it, so `render` will not warn of it again.
            diagnostics.append(item._replace(severity="hazard", hint="the site has what YAML reads: check that value"))
    return diagnostics


def _restore_places(parsed: Any, original: Any, sources: dict[Source, Path], path: Path) -> None:
    if isinstance(parsed, Map | Seq):
        for key in keys_of(parsed):
            if place := place_of(original, key):
                parsed.places[key] = place
                source, *_ = place
                sources[source] = path
            _restore_places(parsed[key], original[key], sources, path)  # type: ignore[index]
