"""Add to the rows of the address map which nodes announce them, and to whom."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from gitops_gen.diagnostics.model import Diagnostic
from gitops_gen.fleet.address_map import AddressRow
from gitops_gen.report.formats import printable
from gitops_gen.routers.sessions import announcers_of
from gitops_gen.routers.sites import for_each_site


def with_announcers(rows: Sequence[AddressRow]) -> tuple[list[AddressRow], list[Diagnostic]]:
    """Add `announcedBy` to each row. It is None for a site that does not compile, whose errors are also returned."""
    completed = []
    errors = []
    announcers = {}
    for file in dict.fromkeys(row["file"] for row in rows):
        found, site_errors = for_each_site([Path(file).absolute()], announcers_of)
        announcers[file] = dict(found)
        errors += site_errors
    for row in rows:
        family = 6 if ":" in row["first"] else 4
        of_pool = announcers[row["file"]].get((row["pool"], family))
        announced_by = None if of_pool is None else [announcer._asdict() for announcer in of_pool]
        completed.append({**row, "announcedBy": announced_by})
    return completed, errors


def describe_announcers(rows: Sequence[AddressRow]) -> Iterator[str]:
    for row in rows:
        subject = f"{row['addresses']} of {row['site']}"
        if row["announcedBy"] == []:
            yield printable(f"{subject} is not announced.")
        elif row["announcedBy"]:
            yield printable(f"{subject} is announced:")
            for announcer in row["announcedBy"]:
                nodes = ", ".join(announcer["nodes"]) or "the selected nodes (list `nodes` to name them)"
                way = f"to the router {announcer['to']}"
                if announcer["protocol"] == "l2":
                    way = f"over layer 2 on {announcer['to']}"
                yield printable(f"  {way}, by {nodes}")
