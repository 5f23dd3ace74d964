"""Keep passwords and tokens out of the site."""

import re
import shlex
from collections.abc import Iterable, Iterator
from typing import Any

from gitops_gen.diagnostics.model import Code, Label, Source, Span
from gitops_gen.diagnostics.wording import listing
from gitops_gen.importer.draft import SiteDraft
from gitops_gen.importer.located import Located, at, key_at, map_of, map_scalars
from gitops_gen.importer.names import digest, natural_order, object_name
from gitops_gen.kube.variables import is_only_variables
from gitops_gen.secrets.keys import is_secret_key
from gitops_gen.secrets.text import TextRange
from gitops_gen.secrets.trees import find_secrets
from gitops_gen.secrets.urls import has_credentials, strip_credentials
from gitops_gen.yamlio.tree import KeyPath, copy_map, dig, scalars

PASSWORD = Code(
    "import-password",
    "note",
    "A password is not copied. A peer gets a `passwordSecret`, which must exist before the site is deployed. A hazard "
    "where the site has nothing in the password's place.",
)

_URL_SETTINGS = (("repo", "url"), ("metallb", "chartRepo"))


def move_to_secrets(draft: SiteDraft, namespace: str, keeps_variables: bool) -> list[str]:
    """Replace each peer's password with a `passwordSecret`. Returns the names of the Secrets to create."""
    groups = _peers_by_password(draft, keeps_variables)
    taken = {at(entry.spec, "passwordSecret", "name").text for entry in draft.entries}
    names = []
    for indexes in groups:
        first_peer = draft.entries[indexes[0]].name
        name = "bgp-password" if len(groups) == 1 else f"{object_name(first_peer)}-password"
        if name in taken:
            name += f"-{digest(first_peer)}"
        taken.add(name)
        names.append(name)
        _use_secret(draft, indexes, name, namespace)
    return names


def _peers_by_password(draft: SiteDraft, keeps_variables: bool) -> list[list[int]]:
    """The indexes in `draft.entries` of the peers that need a Secret, grouped by their password."""
    groups: dict[str, list[int]] = {}
    for index in sorted(range(len(draft.entries)), key=lambda index: natural_order(draft.entries[index].name)):
        peer = draft.entries[index]
        password = at(peer.spec, "password")
        if peer.kind != "BGPPeer" or password.value in (None, ""):
            continue
        if keeps_variables and is_only_variables(password.text):
            continue
        if dig(peer.spec, "passwordSecret", "name"):
            message = f"the peer `{peer.name}` has both `password` and `passwordSecret`, which MetalLB rejects"
            hint = "the site keeps the Secret: check that it holds the right password"
            draft.report(PASSWORD, key_at(peer.spec, "password").span, message, hint, severity="error")
            draft.entries[index] = peer._replace(spec=copy_map(peer.spec, "password"))
        else:
            groups.setdefault(password.text or repr(password.value), []).append(index)
    return list(groups.values())


def _use_secret(draft: SiteDraft, indexes: list[int], name: str, namespace: str) -> None:
    peers = [draft.entries[index] for index in indexes]
    keys = [key_at(peer.spec, "password") for peer in peers]
    first, *others = keys
    message = f"the password of {listing((peer.name for peer in peers), most=3)} is not copied; `{name}` stands for it"
    hint = (
        "MetalLB rejects the whole configuration until that Secret exists. This waits for you to type the password:\n"
        f'  IFS= read -rs typed && printf %s "$typed" | kubectl --namespace {shlex.quote(namespace)} create secret '
        f"generic {name} --type kubernetes.io/basic-auth --from-file password=/dev/stdin"
    )
    draft.report(PASSWORD, first.span, message, hint, *(Label(key.span, "the same") for key in others[:2]))
    for index, peer, key in zip(indexes, peers, keys, strict=True):
        spec = copy_map(peer.spec, "password")
        spec.put("passwordSecret", map_of({"name": key.with_value(name)}), key.place)
        draft.entries[index] = peer._replace(spec=spec)


def hide_in_sources(secrets: Iterable[Span | None]) -> None:
    """Overwrite these spans in their source text, so that no excerpt shows them.

    In the input, a value may be far from the key that marks it as a secret.
    """
    ranges: dict[Source, list[TextRange]] = {}
    for span in secrets:
        if span:
            ranges.setdefault(span.source, []).append((span.start, span.end))
    for source in ranges:
        characters = list(source.text)
        for start, end in ranges[source]:
            # Quotes and layout stay, so that the text still parses when it is searched for other secrets.
            characters[start:end] = re.sub(r"[^\s\"'|>]", "x", source.text[start:end])
        source.text = "".join(characters)


def without_secrets(site: Any, draft: SiteDraft) -> Any:
    """The site without the secrets in its chart values, annotations, URLs and misspelt password fields."""
    secret_paths = _secret_paths(site)
    removed: list[Located] = []

    def check(item: Located, path: KeyPath) -> Located | None:
        if path in _URL_SETTINGS and has_credentials(item.text):
            hint = "Flux and Argo CD take credentials from a Secret of their own"
            draft.report(PASSWORD, item.span, "the credentials in this URL are not copied", hint, severity="hazard")
            return item.with_value(strip_credentials(item.text))
        if path not in secret_paths:
            return item
        if secret_paths[path]:
            message = "this value is not copied, as it seems to be or to hold a password"
            hint = "refer to a Secret; if it is no secret, add it to the site and allow it there"
            draft.report(PASSWORD, item.span, message, hint, severity="hazard")
            removed.append(item)
        return None

    result = map_scalars(Located(site), check) or Located(site)
    hide_in_sources(item.span for item in removed)
    return result.value


def _secret_paths(site: Any) -> dict[KeyPath, bool]:
    """The values to leave out. Each maps to true if it is a secret, and to false if it only goes with one."""
    paths = {}
    for secret in find_secrets(site):
        paths[secret.path] = True
        *parent, index = secret.path
        if isinstance(index, int) and secret.name.startswith("-"):
            paths[(*parent, index - 1)] = False  # left alone, the flag would take the next argument as its value
    return paths | dict.fromkeys(_misplaced_peer_passwords(site), True)


def _misplaced_peer_passwords(site: Any) -> Iterator[KeyPath]:
    for path, value in scalars({key: site.get(key) for key in ("peers", "peerDefaults")}):
        # No field of a peer may be a secret, so a suspicious one is a misspelt or misplaced password.
        is_field = len(path) > 1 and {"labels", "annotations", "nodeSelectors"}.isdisjoint(path)
        if is_field and value and is_secret_key(str(path[-1])) and not is_only_variables(str(value)):
            yield path
