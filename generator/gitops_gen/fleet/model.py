"""What a run keeps of each site. Small enough to hold for a whole fleet, and to pass between processes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gitops_gen.diagnostics.model import Diagnostic, Span
from gitops_gen.metallb.ip_ranges import Range

if TYPE_CHECKING:
    from gitops_gen.compiler.build import Build
    from gitops_gen.output.changes import FileChange
    from gitops_gen.output.lock import Lock
    from gitops_gen.plan.diff.services import LiveServices
    from gitops_gen.plan.hazards.gate import GateResult


class RunOptions(NamedTuple):
    offline: bool = False
    checking: bool = False  # `render --check`
    writing: bool = True  # false for `check`, which writes nothing and fetches only what a rule reads
    target: str | None = None
    out: Path | None = None
    base: str | None = None  # None: what the branch last published
    scope: Sequence[Path] = ()  # folders whose sites are all in the run, so any other output there is orphaned
    planning: bool = False  # keep each Build, and do without CRDs that are not available
    services: "LiveServices | None" = None  # from `plan --services`

    @property
    def overriding(self) -> bool:
        """Whether `--target` or `--out` makes the result differ from the site's own output."""
        return bool(self.target or self.out)


class Claim(NamedTuple):
    """One entry of a pool, or the address of a peer."""

    family: int
    first: int
    last: int
    owner: str  # the pool's or the peer's name

    @property
    def range(self) -> Range:
        return Range(self.family, self.first, self.last)


class SiteOutcome(NamedTuple):
    path: Path
    name: str
    output: Path
    domain: str
    claims: Sequence[Claim]  # of its pools
    routers: Sequence[Claim]
    # For each component, where no other site may deploy the same one, such as `{"cluster": NAME}`.
    exclusive: Mapping[str, Mapping[str, str]]
    allowed: Sequence[str]  # its `allow` keys
    inputs: Sequence[Path]
    links: Sequence[str]  # the paths that the site names, before symbolic links are followed
    files: Sequence[str] = ()  # below `output`, with the lock; empty if it did not compile
    changes: Sequence["FileChange"] = ()
    diagnostics: Sequence[Diagnostic] = ()  # after `allow`
    unused: Sequence[Diagnostic] = ()  # notes on unused `allow` entries; a conflict between sites may use one
    span: Span | None = None
    previous: "Lock | None" = None
    # These two are kept only for `plan`, and only if the site may have changed.
    build: "Build | None" = None
    gate: "GateResult | None" = None
