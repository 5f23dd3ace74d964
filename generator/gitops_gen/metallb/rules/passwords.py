"""Rules for a session's password. No message here may show a password."""

from collections.abc import Iterator

from gitops_gen.diagnostics.model import Code, Diagnostic, Label
from gitops_gen.kube.resource import UNKNOWN, Resource, is_encrypted
from gitops_gen.metallb.model import at, title
from gitops_gen.metallb.network import Network
from gitops_gen.metallb.rules.objects import metallb_namespace
from gitops_gen.yamlio.tree import dig

INLINE = Code("inline-password", "hazard", "A BGP password is in clear text, for all who can read the repository.")
CHOICE = Code("peer-password-choice", "error", "A peer has both `password` and `passwordSecret`.")
SECRET = Code(
    "peer-secret",
    "error",
    "The Secret that `passwordSecret` names is in another namespace, is not of type `kubernetes.io/basic-auth`, or "
    "has no key `password`. The speaker then rejects the whole configuration. A Secret kept elsewhere is not checked.",
)

_BASIC_AUTH = "kubernetes.io/basic-auth"


def inline_passwords(network: Network) -> Iterator[Diagnostic]:
    for peer in network.peers:
        password = peer.spec.get("password")
        secret = dig(peer.spec, "passwordSecret", "name")
        if not password or password is UNKNOWN:
            continue
        span = at(peer, "password", key=True)
        if secret and secret is not UNKNOWN:
            message = f"{title(peer)} has both `password` and `passwordSecret`"
            label = Label(at(peer, "passwordSecret"), "the other")
            yield CHOICE.at(span, peer.name, message, "remove `password`", label)
        else:
            hint = f"put it in a Secret of type `{_BASIC_AUTH}`, and name that in `passwordSecret`"
            yield INLINE.at(span, peer.name, f"{title(peer)} has its password in clear text", hint)


def secrets(network: Network) -> Iterator[Diagnostic]:
    by_name = _secrets_by_name(network)
    namespace = metallb_namespace(network) if by_name else None
    for peer in network.peers:
        # Each Secret is checked once, however many peers use it.
        with_that_name = by_name.pop(dig(peer.spec, "passwordSecret", "name"), None)
        if with_that_name:
            visible = [item for item in with_that_name if item.namespace in ("", namespace)]
            secret = (visible or with_that_name)[0]
            label = Label(at(peer, "passwordSecret", "name"), f"{title(peer)} uses it")
            for path, problem, hint in _secret_problems(secret, namespace):
                yield SECRET.at(secret.at(*path), secret.name, f"the Secret `{secret.name}` {problem}", hint, label)


def _secrets_by_name(network: Network) -> dict[str, list[Resource]]:
    by_name: dict[str, list[Resource]] = {}
    for resource in network.configuration.resources:
        if resource.kind == "Secret" and resource.api_version == "v1" and resource.name:
            by_name.setdefault(resource.name, []).append(resource)
    return by_name


def _secret_problems(secret: Resource, namespace: str | None) -> Iterator[tuple[tuple[str, ...], str, str]]:
    """For each problem: the path of its field, the end of a message, and a hint."""
    if namespace and secret.namespace not in ("", namespace) and not is_encrypted(secret.namespace):
        problem = f"is in `{secret.namespace}`, where MetalLB never looks"
        yield ("metadata", "namespace"), problem, f"move it to `{namespace}`"
    kind = secret.data.get("type")
    if kind != _BASIC_AUTH and kind is not UNKNOWN and not is_encrypted(kind):
        yield ("type",), f"is not of type `{_BASIC_AUTH}`", f"set `type: {_BASIC_AUTH}`"
    if _lacks_password(secret.data.get("stringData")) and _lacks_password(secret.data.get("data")):
        yield _data_path(secret), "has no key `password`", "store the password under that key"


def _lacks_password(data: object) -> bool:
    return not data or (isinstance(data, dict) and "password" not in data)


def _data_path(secret: Resource) -> tuple[str, ...]:
    for field in ("stringData", "data"):
        if secret.data.get(field):
            return (field,)
    return ()
