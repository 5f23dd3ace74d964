"""What a BGP session must have right to come up. A change to any of it is unproven until the router accepts it."""

from typing import Any, NamedTuple

from gitops_gen.metallb.ip_ranges import parse_ip
from gitops_gen.metallb.releases import effective_peer_spec
from gitops_gen.plan.base.state import SECRET, Item, Key, State
from gitops_gen.yamlio.digests import sha256
from gitops_gen.yamlio.tree import dig

BGP_PORT = 179
# The peer's fields that make up a Session. Timers, BFD and the router ID only restart one.
SESSION_FIELDS = (
    "peerAddress",
    "interface",
    "vrf",
    "peerPort",
    "sourceAddress",
    "myASN",
    "localASN",
    "peerASN",
    "dynamicASN",
    "ebgpMultiHop",
    "password",
    "passwordSecret",
)


# The `repr` of a Session goes into the digest of `allow` keys, so renaming these classes or fields changes the keys.
class Endpoints(NamedTuple):
    router: str  # its address, or the interface that faces it
    vrf: str
    port: str
    source: str
    local_asn: str  # the node's AS number, as the router sees it
    password: str  # a digest, or the name of a Secret whose content is not known


class Session(NamedTuple):
    endpoints: Endpoints
    router_asn: str  # a number, `internal` or `external`
    is_multihop: bool

    def continues(self, old: "Session") -> bool:
        """Whether every router that accepted the old session also accepts this one."""
        if self.endpoints != old.endpoints or (old.is_multihop and not self.is_multihop):
            return False
        if self.router_asn == old.router_asn:
            return True
        was_internal = old.router_asn in ("internal", old.endpoints.local_asn)
        if was_internal:
            return self.router_asn in ("internal", self.endpoints.local_asn)
        return self.router_asn == "external"


def session_of(peer: Item, state: State, hidden_secrets: set[str]) -> Session:
    """The peer's session. `hidden_secrets` are compared by name, as only one side of the change has their content."""
    spec = effective_peer_spec(peer.spec, state.settings.backend)
    endpoints = Endpoints(
        router=_address(spec.get("peerAddress") or spec.get("interface")),
        vrf=str(spec.get("vrf") or ""),
        port=str(spec.get("peerPort") or BGP_PORT),
        source=_address(spec.get("sourceAddress")),
        local_asn=str(spec.get("localASN") or spec.get("myASN")),
        password=_password(peer, state, hidden_secrets),
    )
    return Session(endpoints, str(spec.get("peerASN") or spec.get("dynamicASN")), bool(spec.get("ebgpMultiHop")))


def secret_name(peer: Item) -> str:
    return str(dig(peer.spec, "passwordSecret", "name") or "")


def _password(peer: Item, state: State, hidden_secrets: set[str]) -> str:
    name = secret_name(peer)
    secret = state.objects.get(Key(SECRET, name))
    if name and (secret is None or name in hidden_secrets):
        return f"Secret {name}"
    password = secret.spec["password"] if secret else peer.spec.get("password")
    return sha256(str(password).encode()) if password else ""


def _address(written: Any) -> str:
    text = str(written or "")
    return str(parse_ip(text) or text)
