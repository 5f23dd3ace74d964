"""How a target's engine applies one commit's objects. `plan` simulates this to find what a webhook would deny."""

from typing import NamedTuple


class ApplyModel(NamedTuple):
    """The defaults assume the worst: one attempt, in any order, with the old objects live until the end."""

    # Every object is tried against the live ones before any is written, so none sees another's new state.
    dry_runs_all_first: bool = False
    # Objects that have left the files are deleted before the others are written. Otherwise they are deleted last.
    prunes_first: bool = False
    # Objects are written one at a time, in the order of the files.
    ordered: bool = False
    # How often a denied object is tried, each time against whatever has been written meanwhile.
    attempts: int = 1
    # An object may be deleted before the objects that use it, and a denied deletion is not retried.
    prunes_in_install_order: bool = True
    # Unchanged objects are sent to the API server again, and so to the webhook.
    reapplies_unchanged: bool = True
