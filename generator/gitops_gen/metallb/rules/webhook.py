"""The part of the rules that MetalLB's webhook runs. It decides whether a half-applied change deadlocks."""

from gitops_gen.diagnostics.model import CODES, Diagnostic
from gitops_gen.metallb.configuration import Configuration
from gitops_gen.metallb.rules import check, communities, native, passwords, peers

# What the webhook reads, besides the nodes, when an object of each kind is applied.
KINDS_SEEN = {
    "IPAddressPool": ("IPAddressPool",),
    "Community": ("Community",),
    "L2Advertisement": ("L2Advertisement", "IPAddressPool"),
    "BGPAdvertisement": ("BGPAdvertisement", "IPAddressPool"),
    "BGPPeer": ("BGPPeer",),
}
# The webhook clears references to profiles, Secrets and aliases before it validates, so it never finds these errors.
_NOT_CHECKED = {code.name for code in (peers.BFD_UNDEFINED, native.BFD, passwords.CHOICE, communities.UNDEFINED)}


def denials(kind: str, configuration: Configuration) -> list[Diagnostic]:
    """Why the webhook would deny an object of this kind, if applying it resulted in `configuration`.

    A denial that depends on nodes that are not listed has the severity of a hazard.
    """
    seen = [resource for resource in configuration.resources if resource.kind in KINDS_SEEN.get(kind, ())]
    return list(filter(_is_denial, check(configuration._replace(resources=seen))))


def _is_denial(diagnostic: Diagnostic) -> bool:
    is_or_may_be_error = diagnostic.severity == "error" or CODES[diagnostic.code].severity == "error"
    return is_or_may_be_error and diagnostic.code not in _NOT_CHECKED
