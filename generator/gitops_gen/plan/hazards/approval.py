"""An `allow` entry approves one change. Where a hazard's subject does not spell out the new value, a digest does."""

from gitops_gen.diagnostics.model import Code
from gitops_gen.plan.base.change import Change
from gitops_gen.yamlio.digests import sha256
from gitops_gen.yamlio.tree import canonical

_DIGITS = 8


def subject_for(name: str, *change: object) -> str:
    """A hazard's subject: `name`, and a digest of `change`, which holds all that is approved as JSON data."""
    return f"{name}/{sha256(canonical(change).encode())[:_DIGITS]}"


def subject_for_object(change: Change, code: Code, name: str, *approved: object) -> str:
    """The subject of a hazard about one object: its name, with a digest if the base already allows the bare name."""
    return subject_for(name, *approved) if change.was_allowed(f"{code.name}/{name}") else name
