"""Write the site to standard output or to a new file, and everything else to standard error."""

import os
import shlex
import sys
from pathlib import Path

from gitops_gen.diagnostics.errors import UsageFailure
from gitops_gen.diagnostics.model import blocks
from gitops_gen.diagnostics.wording import count, listing
from gitops_gen.importer.run import Imported
from gitops_gen.report.console import say, show
from gitops_gen.report.formats import printable
from gitops_gen.site.discover import is_site_name


def refuse_existing(out: Path | None) -> None:
    if out and os.path.lexists(out):
        raise UsageFailure(f"{out} exists, and import overwrites nothing", "give --out the name of a new file")


def deliver(imported: Imported, out: Path | None) -> int:
    """Print the diagnostics, write the site, and return the exit status."""
    show(imported.diagnostics)
    if imported.text is None:
        raise UsageFailure("nothing was imported", f"run it again with {listing(imported.missing)}")
    if out:
        _create(out, imported.text.encode())
    else:
        sys.stdout.buffer.write(imported.text.encode())
        sys.stdout.flush()
    if imported.followed:
        say(printable(f"Also read: {listing(imported.followed)}."))
    written = f"Wrote {out}. " if out else ""
    say(f"{written}Next: {', '.join(_next_steps(imported, out))}.")
    return 1 if blocks(imported.diagnostics) else 0


def _next_steps(imported: Imported, out: Path | None) -> list[str]:
    steps = []
    if out is None:
        steps.append("save the site as site.yaml")
    elif not is_site_name(out):
        steps.append("rename it to site.yaml or NAME.site.yaml, which the hooks look for")
    if blocks(imported.diagnostics):
        steps.append("fix the errors and hazards above")
    if imported.secrets:
        steps.append(f"create {count(len(imported.secrets), 'Secret')}")
    site = shlex.quote(str(out or "site.yaml"))
    steps.append(f"run `gitops-gen render {site}`")
    if not imported.installs:
        return [*steps, "then apply its output in place of the old files, in one commit"]
    return [*steps, f"then `gitops-gen adopt {site}` before you commit"]


def _create(path: Path, content: bytes) -> None:
    """A half-written site could be valid and lack some pools, so a failed write removes the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("xb")
    try:
        with file:
            file.write(content)
    except BaseException:
        path.unlink()
        raise
