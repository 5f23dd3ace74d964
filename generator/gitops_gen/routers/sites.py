"""Compile sites to the state that their clusters will have."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from gitops_gen.compiler.build import build
from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Diagnostic
from gitops_gen.fleet.workers import run_all
from gitops_gen.metallb.ip_ranges import Address
from gitops_gen.metallb.site_nodes import node_addresses
from gitops_gen.plan.base.output import Output
from gitops_gen.plan.base.read_state import read_state
from gitops_gen.plan.base.state import State
from gitops_gen.site.extends import SiteFiles, belongs_to_another_tool
from gitops_gen.site.load import load_site
from gitops_gen.sources.store import Store

Row = TypeVar("Row")


class SiteCluster(NamedTuple):
    site: str
    state: State
    node_addresses: dict[str, list[Address]]


def for_each_site(
    paths: Sequence[Path], rows_of: Callable[[SiteCluster], list[Row]]
) -> tuple[list[Row], list[Diagnostic]]:
    """The rows of the sites that compile, and the errors of the others. Nothing is fetched."""
    files = SiteFiles()
    store = Store(offline=True, planning=True)

    def work(path: Path) -> tuple[list[Row], list[Diagnostic]]:
        try:
            return rows_of(_compile(path, files, store)), []
        except Refused as refusal:
            if belongs_to_another_tool(path):
                return [], []
            return [], refusal.diagnostics

    rows = []
    errors = []
    for site_rows, site_errors in run_all(work, paths, parallel=True):
        rows += site_rows
        errors += site_errors
    return rows, errors


def _compile(path: Path, files: SiteFiles, store: Store) -> SiteCluster:
    result = build(*load_site(path, files), store, writing=False)
    if not (result.lock and result.files):
        raise Refused(*(item for item in result.diagnostics if item.severity == "error"))
    output = Output(result.site.output, result.lock, result.files.get)
    return SiteCluster(result.site.name, read_state(output, result.network.configuration), node_addresses(result.site))
