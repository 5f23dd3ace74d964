"""A configuration as Markdown tables, for people who run the network and not the cluster."""

from typing import Any

from gitops_gen.kube.metadata import HOSTNAME_LABEL
from gitops_gen.kube.resource import UNKNOWN, is_settled
from gitops_gen.markdown import code, table
from gitops_gen.metallb.model import Peer, Pool, is_partly_unknown
from gitops_gen.metallb.network import Network
from gitops_gen.metallb.releases import effective_peer_spec
from gitops_gen.yamlio.tree import dig

_SET_BY_FLUX = "set by Flux"  # shown for a variable whose value is only in the cluster
_MAX_ADVERTISEMENTS_NAMED = 4
_SESSION_FIELDS = (
    ("peerPort", "port"),
    ("sourceAddress", "from"),
    ("vrf", "VRF"),
    ("holdTime", "hold"),
    ("bfdProfile", "BFD"),
)


def address_table(network: Network) -> str:
    rows = []
    for position, pool in sorted(enumerate(network.pools), key=lambda pair: pair[1].name):
        assigned = "on request" if pool.spec.get("autoAssign") is False else "automatically"
        rows.append((code(pool.name), _addresses(pool), _size(pool), assigned, _advertisements(network, position)))
    return table(("Pool", "Addresses", "Count", "Assigned", "Announced by"), rows)


def peer_table(network: Network) -> str:
    header = ("Peer", "Router", "Router's AS", "Cluster's AS", "From nodes", "Session")
    backend = network.configuration.backend
    peers = [peer._replace(spec=dict(effective_peer_spec(peer.spec, backend))) for peer in network.peers]
    rows = [
        (
            code(peer.name),
            _cell(peer.spec.get("peerAddress") or peer.spec.get("interface")),
            _cell(peer.spec.get("peerASN") or peer.spec.get("dynamicASN")),
            _cell(peer.spec.get("localASN") or peer.spec.get("myASN")),
            _nodes(peer.spec.get("nodeSelectors")),
            _session(peer),
        )
        for peer in sorted(peers, key=lambda peer: peer.name)
    ]
    return table(header, rows)


def _addresses(pool: Pool) -> str:
    cells = [code(entry.text) for entry in pool.entries]
    if is_partly_unknown(pool.spec.get("addresses")):
        cells.append(_SET_BY_FLUX)
    return ", ".join(cells)


def _size(pool: Pool) -> str:
    if is_partly_unknown(pool.spec.get("addresses")):
        return ""
    size = sum(item.size for item in pool.ranges)
    return f"{size:,}" if size < 2**32 else f"{size:.1e}"


def _advertisements(network: Network, pool_position: int) -> str:
    found = network.coverage.advertisements_of(pool_position)
    if len(found) > _MAX_ADVERTISEMENTS_NAMED:
        return f"{len(found):,} advertisements"
    cells = []
    for position in found:
        advertisement = network.advertisements[position]
        protocol = "BGP" if advertisement.is_bgp else "L2"
        cells.append(f"{protocol} {code(advertisement.name)}")
    return ", ".join(sorted(cells)) or "nothing"


def _cell(value: Any) -> str:
    return _SET_BY_FLUX if value is UNKNOWN else code(value)


def _nodes(selectors: Any) -> str:
    if not is_settled(selectors):
        return _SET_BY_FLUX
    if not selectors:
        return "all"
    return " or ".join(_selector(selector) for selector in selectors)


def _selector(selector: dict[str, Any]) -> str:
    labels = selector.get("matchLabels") or {}
    terms = [f"{key}={value}" for key, value in sorted(labels.items())]
    for expression in selector.get("matchExpressions") or []:
        key, operator = expression["key"], expression["operator"]
        values = ",".join(expression.get("values") or [])
        if key == HOSTNAME_LABEL and operator == "In":
            terms.append(values)
        else:
            terms.append(f"{key} {operator} {values}")
    return " and ".join(map(code, terms)) or "all"


def _session(peer: Peer) -> str:
    """The settings that the router's side must match."""
    spec = peer.spec
    settings = [f"{label} {_cell(spec[field])}" for field, label in _SESSION_FIELDS if spec.get(field)]
    if spec.get("ebgpMultiHop") is True:
        settings.append("multihop")
    if spec.get("enableGracefulRestart") is True:
        settings.append("graceful restart")
    if spec.get("password") or dig(spec, "passwordSecret", "name"):
        settings.append("password")
    return ", ".join(settings)
