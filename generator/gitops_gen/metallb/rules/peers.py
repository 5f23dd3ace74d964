"""Rules for one BGP peer's AS numbers, addresses and BFD profile."""

from collections.abc import Iterator

from gitops_gen.diagnostics.model import Code, Diagnostic, Label
from gitops_gen.diagnostics.suggestions import Suggestions
from gitops_gen.kube.resource import UNKNOWN
from gitops_gen.metallb.ip_ranges import Address, parse_ip
from gitops_gen.metallb.model import Peer, at, title
from gitops_gen.metallb.network import Network
from gitops_gen.metallb.releases import IGNORED_BY_FRR_K8S
from gitops_gen.metallb.schema import spec_schema

MY_ASN_ZERO = Code("peer-my-asn-zero", "error", "A peer's `myASN` is 0, or the peer has no `spec`.")
ASN_CHOICE = Code("peer-asn-choice", "error", "A peer needs exactly one of a non-zero `peerASN` and `dynamicASN`.")
ENDPOINT_CHOICE = Code("peer-endpoint-choice", "error", "A peer needs exactly one of `peerAddress` and `interface`.")
IP_SYNTAX = Code("peer-ip-syntax", "error", "`peerAddress`, `sourceAddress` or `routerID` is not a plain IP address.")
IBGP_MULTIHOP = Code("peer-ibgp-multihop", "error", "`ebgpMultiHop` is set although `peerASN` equals `myASN`.")
BFD_UNDEFINED = Code(
    "peer-bfd-undefined", "error", "`bfdProfile` names no profile. The webhook lets it pass; the speaker does not."
)
ROUTER_ID_V6 = Code("router-id-not-ipv4", "hazard", "A BGP identifier has 32 bits, so an IPv6 `routerID` cannot work.")
SOURCE_FAMILY = Code("source-family-mismatch", "hazard", "`sourceAddress` and `peerAddress` differ in family.")
FIELD_IGNORED = Code(
    "frr-k8s-ignores-field", "note", "On the frr-k8s backend, a peer's `sourceAddress` and `localASN` have no effect."
)
AS_TRANS = Code(
    "asn-reserved", "hazard", "AS 23456 is the placeholder for four-byte numbers (RFC 6793), not a real AS."
)
LOCAL_ASN_IBGP = Code("local-asn-on-ibgp", "hazard", "`localASN` is meant for eBGP, and this session is iBGP.")

_IN_PLACE_OF = {"sourceAddress": "the address that the node's routing table chooses", "localASN": "`myASN`"}


def as_numbers(network: Network) -> Iterator[Diagnostic]:
    for peer in network.peers:
        if "spec" not in peer.resource.data:
            hint = "add one, with `myASN`, `peerASN` and `peerAddress`"
            yield MY_ASN_ZERO.at(at(peer), peer.name, f"{title(peer)} has no `spec`", hint)
            continue
        if peer.spec.get("myASN") == 0:
            hint = "use the cluster's AS number; 64512 to 65534 are for private use"
            yield MY_ASN_ZERO.at(at(peer, "myASN"), peer.name, "`myASN` cannot be 0", hint)
        yield from _exactly_one(network, peer, ASN_CHOICE, "peerASN", "dynamicASN")
        yield from _ebgp_options_on_ibgp(network, peer)
        for field in ("myASN", "peerASN", "localASN"):
            if peer.spec.get(field) == 23456:
                message = "AS 23456 is what old routers show in place of a four-byte AS number"
                yield AS_TRANS.at(at(peer, field), peer.name, message, "use the real number")


def endpoints(network: Network) -> Iterator[Diagnostic]:
    for peer in network.peers:
        if "spec" in peer.resource.data:
            yield from _exactly_one(network, peer, ENDPOINT_CHOICE, "peerAddress", "interface")
        addresses: dict[str, Address] = {}
        for field in ("peerAddress", "sourceAddress", "routerID"):
            text = peer.spec.get(field)
            if not text or text is UNKNOWN:
                continue
            address = peer.address if field == "peerAddress" else parse_ip(text)
            if address:
                addresses[field] = address
            else:
                message = f"`{field}` must be a plain IP address, and `{text}` is not"
                yield IP_SYNTAX.at(at(peer, field), peer.name, message, _address_hint(text))
        yield from _address_families(peer, addresses.get("sourceAddress"), addresses.get("routerID"))


def ignored_fields(network: Network) -> Iterator[Diagnostic]:
    """One note for each field covers all peers, as a site may have a peer for each node."""
    if network.configuration.backend != "frr-k8s":
        return
    for field in IGNORED_BY_FRR_K8S:
        peers = [peer for peer in network.peers if peer.spec.get(field)]
        if peers:
            message = f"frr-k8s ignores `{field}`, so routers see {_IN_PLACE_OF[field]}"
            hint = "check that the routers accept that; or use the `frr` backend"
            yield FIELD_IGNORED.at(at(peers[0], field), field, message, hint)


def bfd_profiles(network: Network) -> Iterator[Diagnostic]:
    if network.is_native or not all(profile.name for profile in network.profiles):
        return
    profiles = Suggestions(profile.name for profile in network.profiles)
    for peer in network.peers:
        name = peer.spec.get("bfdProfile")
        if name and name is not UNKNOWN and name not in profiles.names:
            message = f"there is no BFD profile `{name}`"
            yield BFD_UNDEFINED.at(at(peer, "bfdProfile"), peer.name, message, profiles.hint(name, "define it"))


def _ebgp_options_on_ibgp(network: Network, peer: Peer) -> Iterator[Diagnostic]:
    spec = peer.spec
    my_asn = spec.get("myASN")
    has_equal_asns = isinstance(my_asn, int) and my_asn != 0 and my_asn == spec.get("peerASN")
    if has_equal_asns and spec.get("ebgpMultiHop") is True:
        message = f"`ebgpMultiHop` is for eBGP, but both ends of {title(peer)} are in AS {my_asn}"
        hint = "remove it: an iBGP session may cross routers anyway"
        label = Label(at(peer, "peerASN"), "equal to `myASN`")
        yield IBGP_MULTIHOP.at(at(peer, "ebgpMultiHop"), peer.name, message, hint, label)
    is_ibgp = has_equal_asns or spec.get("dynamicASN") == "internal"
    if is_ibgp and isinstance(spec.get("localASN"), int) and not network.is_native:
        message = f"`localASN` is for eBGP, but {title(peer)} is in the cluster's own AS"
        yield LOCAL_ASN_IBGP.at(at(peer, "localASN"), peer.name, message, "remove it, or correct `myASN`")


def _address_families(peer: Peer, source: Address | None, router_id: Address | None) -> Iterator[Diagnostic]:
    if router_id and router_id.family == 6:
        message = "a router ID has 32 bits, even on an IPv6 session"
        yield ROUTER_ID_V6.at(at(peer, "routerID"), peer.name, message, "write it as an IPv4 address")
    router = peer.address
    if source and router and source.family != router.family:
        message = f"{title(peer)} cannot reach an IPv{router.family} router from an IPv{source.family} address"
        hint = f"use an IPv{router.family} address of the node, or remove `sourceAddress`"
        label = Label(at(peer, "peerAddress"), "the router")
        yield SOURCE_FAMILY.at(at(peer, "sourceAddress"), peer.name, message, hint, label)


def _exactly_one(network: Network, peer: Peer, code: Code, usual: str, other: str) -> Iterator[Diagnostic]:
    """Report a peer that sets both of the fields `usual` and `other`, or neither."""
    usual_value = peer.spec.get(usual)
    other_value = peer.spec.get(other)
    if UNKNOWN in (usual_value, other_value):
        return
    if usual_value and other_value:
        message = f"{title(peer)} has both `{usual}` and `{other}`"
        yield code.at(at(peer, other), peer.name, message, "keep one", Label(at(peer, usual), "the other"))
    elif not usual_value and not other_value:
        hint = f"set `{usual}`"
        if not network.is_native and other in spec_schema("BGPPeer", network.version)["properties"]:
            hint += f", or `{other}`"
        yield code.at(at(peer, usual), peer.name, f"{title(peer)} has no `{usual}`", hint)


def _address_hint(text: str) -> str:
    guesses = (
        text.strip(),
        text.partition("/")[0],  # without a prefix length
        text.partition("%")[0],  # without a zone
        text.rpartition(":")[0],  # without a port
        text.strip("[]"),
    )
    for guess in guesses:
        if parse_ip(guess):
            return f"did you mean `{guess}`?"
    return "write an address such as `192.0.2.1`: no host name, port, prefix length or leading zeros"
