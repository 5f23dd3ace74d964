"""What the native backend cannot do."""

from collections.abc import Iterator

from gitops_gen.diagnostics.model import Code, Diagnostic, Label, Span
from gitops_gen.kube.bitsets import BitSet
from gitops_gen.kube.resource import UNKNOWN
from gitops_gen.metallb.durations import parse_duration
from gitops_gen.metallb.model import at, known_items, parse_community, title
from gitops_gen.metallb.network import Network
from gitops_gen.metallb.releases import default_backend
from gitops_gen.metallb.rules.communities import alias_at

BFD = Code("native-bfd", "error", "The native backend rejects any BFD profile, even an unused one.")
KEEPALIVE = Code("native-keepalive", "error", "The native backend rejects a `keepaliveTime` other than 0.")
PEER_OPTION = Code("native-peer-option", "error", "A peer sets an option that only the FRR backends have.")
IPV6 = Code(
    "native-ipv6-bgp",
    "error",
    "The native backend cannot announce IPv6 over BGP. Before 0.14.9 it rejects any IPv6 pool once any BGP "
    "advertisement exists.",
)
LARGE_COMMUNITY = Code("native-large-community", "error", "The native backend rejects large communities, even unused.")

_FRR_OPTIONS = (
    "vrf",
    "connectTime",
    "disableMP",
    "enableGracefulRestart",
    "dynamicASN",
    "interface",
    "dualStackAddressFamily",
    "localASN",
)


def peer_options(network: Network) -> Iterator[Diagnostic]:
    if not network.is_native:
        return
    for peer in network.peers:
        for field in _FRR_OPTIONS:
            value = peer.spec.get(field)
            is_set = value is not None if field == "connectTime" else bool(value)
            if is_set and value is not UNKNOWN:
                yield _unsupported(network, PEER_OPTION, at(peer, field, key=True), peer.name, f"`{field}`")
        keepalive = peer.spec.get("keepaliveTime")
        if isinstance(keepalive, str) and parse_duration(keepalive):
            yield _unsupported(network, KEEPALIVE, at(peer, "keepaliveTime", key=True), peer.name, "`keepaliveTime`")


def bfd(network: Network) -> Iterator[Diagnostic]:
    if not network.is_native:
        return
    for profile in network.profiles:
        if profile.resource.data["metadata"] is not UNKNOWN:
            yield _unsupported(network, BFD, at(profile), profile.name, "BFD")
    for peer in network.peers:
        name = peer.spec.get("bfdProfile")
        if name and name is not UNKNOWN:
            yield _unsupported(network, BFD, at(peer, "bfdProfile", key=True), peer.name, "BFD")


def ipv6(network: Network) -> Iterator[Diagnostic]:
    if not (network.is_native and network.bgp_advertisements):
        return
    over_bgp = BitSet.where(item.is_bgp and item.name for item in network.advertisements)
    if not over_bgp:
        return
    for position in network.pools_by_family[6]:
        pool = network.pools[position]
        covering = network.coverage.advertisements_of(position) & over_bgp
        if covering:
            message = f"the native backend cannot announce the IPv6 addresses of {title(pool)} over BGP"
            hint = "announce this pool over L2 only"
        elif network.version < (0, 14, 9):
            message = f"the native backend of MetalLB {network.version} rejects IPv6 pools beside a BGP advertisement"
            hint = "upgrade to 0.14.9 or later"
        else:
            continue
        item = network.advertisements[(covering or over_bgp).first()]
        label = Label(at(item, "ipAddressPools"), title(item))
        yield IPV6.at(pool.at_family(6), pool.name, message, f"{hint}, {_or_change_backend(network)}", label)


def large_communities(network: Network) -> Iterator[Diagnostic]:
    if not network.is_native:
        return
    for alias in network.aliases:
        if _is_large(alias.value):
            span = alias_at(alias, "value")
            yield _unsupported(network, LARGE_COMMUNITY, span, alias.owner.name, "large communities")
    for item in network.bgp_advertisements:
        for index, text in known_items(item.spec.get("communities")):
            if _is_large(text):
                span = at(item, "communities", index)
                yield _unsupported(network, LARGE_COMMUNITY, span, item.name, "large communities")


def _is_large(text: object) -> bool:
    return isinstance(text, str) and len(parse_community(text) or ()) == 3


def _unsupported(network: Network, code: Code, span: Span | None, subject: str, feature: str) -> Diagnostic:
    message = f"the native backend does not support {feature}"
    return code.at(span, subject, message, f"remove it, {_or_change_backend(network)}")


def _or_change_backend(network: Network) -> str:
    return f"or use the `{default_backend(network.version)}` backend"
