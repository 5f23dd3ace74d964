"""Mistakes in a site's text that no schema sees: values that YAML retypes, and credentials."""

from collections.abc import Iterator

from gitops_gen.diagnostics.model import Code, Diagnostic, Span
from gitops_gen.kube.schema import WRONG_TYPE
from gitops_gen.secrets.keys import is_secret_key
from gitops_gen.secrets.trees import FoundSecret, find_secrets
from gitops_gen.secrets.urls import has_credentials
from gitops_gen.site.model import Site
from gitops_gen.site.sections import OBJECT_SECTIONS, chart_values_sections, settings_holding
from gitops_gen.yamlio.tree import KeyPath, dotted, scalars
from gitops_gen.yamlio.write import flow

RETYPED = Code(
    "ambiguous-scalar",
    "error",
    "YAML reads an unquoted value as something other than what it spells: `065000` is octal, `1.10` is 1.1, `no` among "
    "chart values is false, and a `!tag` is dropped.",
)
URL_CREDENTIALS = Code(
    "url-credentials", "error", "A URL holds a password or token, which would be copied to the output and the lock."
)
INLINE_SECRET = Code(
    "inline-secret",
    "hazard",
    "Chart values, a patch, an annotation or a file under `resources` hold a password, token or private key in clear "
    "text.",
)

_FILE_MODE_KEYS = ("mode", "defaultMode")  # octal is intended here


def lint(site: Site) -> Iterator[Diagnostic]:
    if any(source.retyped for source in site.files):
        yield from _retyped_values(site)
    yield from _url_credentials(site)
    for found in _secrets(site):
        yield inline_secret(found, site.at(*found.path), dotted(found.path))


def inline_secret(found: FoundSecret, span: Span | None, subject: str) -> Diagnostic:
    if found.is_whole:
        message = f"`{found.name}` would be committed in clear text"
    else:
        message = f"`{found.name}` holds a password, token or key, which would be committed in clear text"
    if found.name.endswith("/last-applied-configuration"):
        return INLINE_SECRET.at(span, subject, message, "remove the annotation, which only kubectl needs")
    return INLINE_SECRET.at(span, subject, message, "refer to a Secret instead")


def without_duplicate_type_errors(diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    """Drop `ambiguous-scalar` for a value that also has a type error, which says what belongs there."""
    mistyped = {item.span for item in diagnostics if item.code == WRONG_TYPE.name}
    return [item for item in diagnostics if item.code != RETYPED.name or item.span not in mistyped]


def _free_form_sections(site: Site) -> list[KeyPath]:
    """The parts of a site that no schema describes."""
    return [*chart_values_sections(site), ("patches",), *settings_holding("anything")]


def _retyped_values(site: Site) -> Iterator[Diagnostic]:
    free_form = _free_form_sections(site)
    for path, value in scalars(site.data):
        span = site.at(*path)
        if span.start not in span.source.retyped or path[-1] in _FILE_MODE_KEYS:
            continue
        # Outside the free-form sections, the schema either expects a boolean or reports a type error.
        if isinstance(value, bool) and not any(path[: len(start)] == start for start in free_form):
            continue
        yield from _retyped_value(path, value, span)


def _retyped_value(path: KeyPath, value: object, span: Span) -> Iterator[Diagnostic]:
    subject = dotted(path)
    if isinstance(value, str):
        yield RETYPED.at(span, subject, "YAML tags have no meaning here", "remove the tag, or quote the value")
    elif is_secret_key(str(path[-1])) and not isinstance(value, bool):
        yield RETYPED.at(span, subject, "YAML does not read this as a string", "quote it")
    elif isinstance(value, int | float):
        hint = f'write the value that you mean in its plain form, or "{span.text}" for a string'
        yield RETYPED.at(span, subject, f"YAML reads `{span.text}` as {flow(value)}", hint)


def _url_credentials(site: Site) -> Iterator[Diagnostic]:
    paths = settings_holding("url")
    paths += [("metallb", key) for key in ("chartRepo", "gitRepo", "frrK8sGitRepo")]
    for name in site.get("components", default={}):
        for key in (("crds", "git"), ("crds", "url"), ("chart", "repo")):
            paths.append(("components", name, *key))
    hint = "remove it; git takes credentials from a helper or an `insteadOf` rule, and Flux and Argo CD from a Secret"
    for path in paths:
        if has_credentials(site.get(*path, default="")):
            yield URL_CREDENTIALS.at(site.at(*path), dotted(path), f"`{dotted(path)}` holds a credential", hint)


def _secrets(site: Site) -> Iterator[FoundSecret]:
    for start in _free_form_sections(site):
        for found in find_secrets(site.get(*start), start):
            if not _is_patched_peer_password(site, found.path):
                yield found
    for section in OBJECT_SECTIONS:
        yield from _secrets_in_annotations(site.get(section), (section,))


def _secrets_in_annotations(tree: object, path: KeyPath) -> Iterator[FoundSecret]:
    if not isinstance(tree, dict):
        return
    for key, value in tree.items():
        if key == "annotations":
            yield from find_secrets(value, (*path, key))
        elif isinstance(value, dict):
            yield from _secrets_in_annotations(value, (*path, key))


def _is_patched_peer_password(site: Site, path: KeyPath) -> bool:
    """Whether `path` is a BGPPeer's password in a patch. The `inline-password` rule reports that one."""
    if path[0] != "patches" or path[-2:] != ("spec", "password"):
        return False
    return bool(site.get("patches", path[1], "target", "kind") == "BGPPeer")
