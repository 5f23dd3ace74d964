"""The fleet's address map."""

import json
from collections.abc import Sequence
from typing import Any

from gitops_gen.fleet.model import SiteOutcome
from gitops_gen.metallb.ip_ranges import Range
from gitops_gen.report.tables import as_csv, as_table
from gitops_gen.yamlio.read import display_name

_TABLE_COLUMNS = {
    "addresses": "ADDRESSES",
    "count": "COUNT",
    "site": "SITE",
    "pool": "POOL",
    "routingDomain": "ROUTING DOMAIN",
}
_CSV_COLUMNS = (*_TABLE_COLUMNS, "first", "last", "file")

AddressRow = dict[str, Any]


def address_rows(sites: Sequence[SiteOutcome], within: Range | None = None) -> list[AddressRow]:
    """A row for each entry of each pool, in address order. With `within`, only the entries that overlap it."""
    files = {site.path: display_name(site.path) for site in sites}
    claims = []
    for site in sites:
        claims += [(claim, site) for claim in site.claims]
    rows = []
    for claim, site in sorted(claims, key=lambda pair: pair[0]):
        if within is None or claim.range.intersection(within):
            row = {
                "addresses": str(claim.range),
                "count": claim.range.size,
                "site": site.name,
                "pool": claim.owner,
                "routingDomain": site.domain,
                "first": str(claim.range.start),
                "last": str(claim.range.end),
                "file": files[site.path],
            }
            rows.append(row)
    return rows


def _as_table(rows: Sequence[AddressRow]) -> str:
    return as_table(list(_TABLE_COLUMNS.values()), _cells(rows, list(_TABLE_COLUMNS)))


def _as_csv(rows: Sequence[AddressRow]) -> str:
    return as_csv(_CSV_COLUMNS, _cells(rows, _CSV_COLUMNS))


def _as_json(rows: Sequence[AddressRow]) -> str:
    return json.dumps({"addresses": rows}, indent=2) + "\n"


def _cells(rows: Sequence[AddressRow], columns: Sequence[str]) -> list[list[object]]:
    cells = []
    for row in rows:
        cells.append([row[column] for column in columns])
    return cells


FORMATS = {"table": _as_table, "csv": _as_csv, "json": _as_json}
