"""Sessions as a table, CSV and JSON."""

import json
from collections.abc import Sequence

from gitops_gen.report.formats import printable
from gitops_gen.report.tables import as_csv, as_table
from gitops_gen.routers.model import NodeSession, Route
from gitops_gen.routers.prefixes import prefixes_of

_TABLE_COLUMNS = {
    "router": "ROUTER",
    "site": "SITE",
    "node": "NODE",
    "nodeAddress": "ADDRESS",
    "routerASN": "ROUTER AS",
    "nodeASN": "NODE AS",
    "holdTime": "HOLD",
    "keepaliveTime": "KEEPALIVE",
    "bfd": "BFD",
    "families": "FAMILIES",
    "secret": "SECRET",
    "prefixes": "PREFIXES",
    "communities": "COMMUNITIES",
}
_CSV_COLUMNS = (*_TABLE_COLUMNS, "peer", "port", "vrf", "multihop", "password", "missing")
_BFD_DEFAULTS = {"receiveInterval": 300, "transmitInterval": 300, "detectMultiplier": 3}
_MOST_PREFIXES = 4  # in one cell of the table


def sessions_as_table(sessions: Sequence[NodeSession]) -> str:
    rows = []
    for session in sessions:
        cells = _cells(session)
        prefixes = _prefixes(session.routes)
        if len(prefixes) > _MOST_PREFIXES:
            cells["prefixes"] = f"{', '.join(prefixes[:_MOST_PREFIXES])} and {len(prefixes) - _MOST_PREFIXES:,} more"
        cells["node"] = cells["node"] or "?"
        if session.missing:
            cells["nodeAddress"] = "?"
        rows.append([cells[column] or "-" for column in _TABLE_COLUMNS])
    return as_table(list(_TABLE_COLUMNS.values()), rows)


def sessions_as_csv(sessions: Sequence[NodeSession]) -> str:
    rows = []
    for session in sessions:
        cells = _cells(session)
        rows.append([cells[column] for column in _CSV_COLUMNS])
    return as_csv(_CSV_COLUMNS, rows)


def sessions_as_json(sessions: Sequence[NodeSession]) -> str:
    return json.dumps({"sessions": list(map(_record, sessions))}, indent=2) + "\n"


def missing_addresses(sessions: Sequence[NodeSession]) -> list[str]:
    """One line for each site that lacks a node's address."""
    advice: dict[str, str] = {}
    for session in sessions:
        if session.missing:
            advice.setdefault(session.site, session.missing)
    return [printable(f"{site} lacks the addresses of some nodes: {advice[site]}.") for site in sorted(advice)]


def _record(session: NodeSession) -> dict[str, object]:
    return {
        "router": session.router,
        "site": session.site,
        "peer": session.peer,
        "node": session.node or None,
        "nodeAddress": session.node_address or None,
        "routerASN": _number(session.router_asn),
        "nodeASN": _number(session.node_asn),
        "port": _number(session.port),
        "vrf": session.vrf or None,
        "multihop": session.is_multihop,
        "holdTime": session.hold_time or None,
        "keepaliveTime": session.keepalive_time or None,
        "bfd": None if session.bfd is None else {**_BFD_DEFAULTS, **session.bfd},
        "families": [f"ipv{family}" for family in session.families],
        "password": session.has_password,
        "secret": session.secret or None,
        "routes": list(map(_route_record, session.routes)),
        "missing": session.missing or None,
    }


def _route_record(route: Route) -> dict[str, object]:
    return {
        "pool": route.pool,
        "addresses": str(route.addresses),
        "prefixLength": route.prefix_length,
        "communities": route.communities,
        "localPref": _number(route.local_preference) or None,
    }


def _cells(session: NodeSession) -> dict[str, str]:
    cells = {}
    for column, value in _record(session).items():
        if isinstance(value, bool):
            cells[column] = "yes" if value else "no"
        else:
            cells[column] = "" if value is None else str(value)
    communities: set[str] = set()
    for route in session.routes:
        communities.update(route.communities)
    return cells | {
        "bfd": _bfd_summary(session),
        "families": " ".join(f"ipv{family}" for family in session.families),
        "prefixes": ", ".join(_prefixes(session.routes)),
        "communities": " ".join(sorted(communities)),
    }


def _bfd_summary(session: NodeSession) -> str:
    if session.bfd is None:
        return ""
    return "rx {receiveInterval}ms tx {transmitInterval}ms x{detectMultiplier}".format_map(
        {**_BFD_DEFAULTS, **session.bfd}
    )


def _prefixes(routes: Sequence[Route]) -> list[str]:
    hidden = [str(route.addresses) for route in routes if route.prefix_length is None]
    return [*map(str, prefixes_of(routes)), *dict.fromkeys(hidden)]


def _number(text: str) -> int | str:
    return int(text) if text.isdigit() else text
