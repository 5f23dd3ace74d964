"""Rules for BGP communities and their aliases."""

from collections.abc import Container, Hashable, Iterator

from gitops_gen.diagnostics.model import Code, Diagnostic, Label, Severity, Span
from gitops_gen.diagnostics.suggestions import Suggestions
from gitops_gen.kube.resource import UNKNOWN
from gitops_gen.metallb.model import Alias, at, known_items, parse_community, title
from gitops_gen.metallb.network import Network
from gitops_gen.metallb.releases import freezes_communities
from gitops_gen.metallb.rules.pairs import find_duplicates

SYNTAX = Code(
    "community-syntax", "error", "A community is neither `A:B` with 16-bit parts nor `large:A:B:C` with 32-bit parts."
)
UNDEFINED = Code(
    "community-alias-undefined",
    "error",
    "An advertisement uses an alias that is not defined. None is built in, not even `no-export`.",
)
DUPLICATE = Code("community-alias-duplicate", "error", "An alias is defined twice, even if with one value.")
SHADOWING = Code(
    "community-alias-shadows", "hazard", "An alias is named like one community and stands for another, and it wins."
)
NAMELESS = Code("community-alias-unnamed", "note", "An alias has no name, so it serves no purpose.")
TOO_MANY = Code("too-many-communities", "hazard", "No backend announces a route with more than 63 communities.")
FROZEN = Code(
    "community-frozen",
    "note",
    "The webhook of 0.14.0 to 0.14.8 denies every update of a Community, even one that changes nothing "
    "(metallb/metallb#2608). A hazard on Flux, where it blocks every later change to the config layer, and on "
    "Helmfile, where every sync fails.",
)

_MAX_COMMUNITIES = 63
_WELL_KNOWN = {
    "graceful-shutdown": "65535:0",
    "blackhole": "65535:666",
    "no-export": "65535:65281",
    "no-advertise": "65535:65282",
    "local-as": "65535:65283",
    "no-peer": "65535:65284",
}


def aliases(network: Network) -> Iterator[Diagnostic]:
    for alias in network.aliases:
        yield from _check_alias(alias)
    named = [(alias, alias.name) for alias in network.aliases if alias.name is not UNKNOWN]
    for first, second in find_duplicates(named):
        if first.owner is not second.owner and first.owner.name == second.owner.name:
            continue  # another rule reports that the Community itself is declared twice
        label = Label(alias_at(first, "name"), "first here")
        message = f"the alias `{second.name}` is defined twice"
        yield DUPLICATE.at(alias_at(second, "name"), second.name, message, "keep one of them", label)


def frozen(network: Network) -> Iterator[Diagnostic]:
    if network.aliases and freezes_communities(network.version):
        owner = network.aliases[0].owner
        message = f"MetalLB {network.version} lets a Community be created, but denies applying it again"
        hint = "use 0.14.9 or later, or write the values in place of aliases"
        severity: Severity = "hazard" if network.configuration.reapplied else "note"
        yield FROZEN.at(at(owner), owner.name, message, hint, severity=severity)


def uses(network: Network) -> Iterator[Diagnostic]:
    values = {alias.name: alias.value for alias in network.aliases}
    defined = Suggestions(name for name in values if name is not UNKNOWN)
    for advertisement in network.bgp_advertisements:
        distinct: set[Hashable] = set()
        for index, text in known_items(advertisement.spec.get("communities")):
            value = values.get(text, text)
            if value is not UNKNOWN:
                distinct.add(parse_community(value))
            if not _may_be_valid(text, values):
                yield _invalid_use(at(advertisement, "communities", index), advertisement.name, text, defined)
        distinct.discard(None)
        if len(distinct) > _MAX_COMMUNITIES:
            message = (
                f"{title(advertisement)} has {len(distinct)} communities, "
                f"and is never announced with more than {_MAX_COMMUNITIES}"
            )
            yield TOO_MANY.at(at(advertisement, "communities"), advertisement.name, message, "remove some")


def alias_at(alias: Alias, field: str) -> Span | None:
    return at(alias.owner, "communities", alias.position, field)


def _check_alias(alias: Alias) -> Iterator[Diagnostic]:
    value = None
    if alias.value is not UNKNOWN:
        value = parse_community(alias.value)
        if value is None:
            subject = alias.owner.name if alias.name is UNKNOWN else alias.name
            yield _malformed(alias_at(alias, "value"), subject, alias.value)
    if alias.name == "":
        yield NAMELESS.at(alias_at(alias, "name"), alias.owner.name, "this alias has no name", "name or remove it")
    elif value and alias.name is not UNKNOWN and parse_community(alias.name) not in (None, value):
        message = f"an advertisement that lists `{alias.name}` would send `{alias.value}` instead"
        yield SHADOWING.at(alias_at(alias, "name"), alias.name, message, "name the alias with a word")


def _may_be_valid(text: str, alias_names: Container[object]) -> bool:
    """Whether the text is a community, or may be an alias. The webhook parses any text with a colon as a community."""
    if ":" in text:
        return parse_community(text) is not None
    return text in alias_names or UNKNOWN in alias_names


def _invalid_use(span: Span | None, subject: str, text: str, defined: Suggestions) -> Diagnostic:
    if text in defined.names:
        message = f"MetalLB's webhook reads `{text}` as a malformed community, although it is an alias"
        return SYNTAX.at(span, subject, message, "rename the alias so that it has no colon")
    if ":" in text:
        return _malformed(span, subject, text)
    if number := _WELL_KNOWN.get(text.lower().replace("_", "-")):
        hint = f'no alias is built in: write "{number}", or define this one'
    else:
        hint = defined.hint(text, "define it")
    return UNDEFINED.at(span, subject, f"there is no community alias `{text}`", hint)


def _malformed(span: Span | None, subject: str, text: str) -> Diagnostic:
    hint = "write `A:B` with parts up to 65535, or `large:A:B:C` with parts up to 4294967295"
    if parse_community(f"large:{text}"):
        hint = f"did you mean `large:{text}`?"
    elif text in _WELL_KNOWN:
        hint = f'write "{_WELL_KNOWN[text]}"'
    return SYNTAX.at(span, subject, f"`{text}` is not a BGP community" if text else "the community is empty", hint)
