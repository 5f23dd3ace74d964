"""What MetalLB would reject, and what it would accept although it does harm.

A rule is a function listed in RULES.
"""

from collections.abc import Callable, Iterable

from gitops_gen.diagnostics.model import Diagnostic
from gitops_gen.metallb.configuration import Configuration
from gitops_gen.metallb.network import Network
from gitops_gen.metallb.rules import (
    advertisements,
    communities,
    families,
    native,
    objects,
    passwords,
    peers,
    pools,
    preferences,
    selectors,
    sessions,
    timers,
    unannounced,
)

RULES: tuple[Callable[[Network], Iterable[Diagnostic]], ...] = (
    objects.duplicate_names,
    objects.namespaces,
    pools.entries,
    pools.overlapping_entries,
    pools.unusable_addresses,
    pools.addresses_in_use,
    pools.service_allocation,
    selectors.syntax,
    selectors.without_nodes,
    peers.as_numbers,
    peers.endpoints,
    peers.ignored_fields,
    peers.bfd_profiles,
    timers.session_timers,
    timers.connect_time,
    passwords.inline_passwords,
    passwords.secrets,
    sessions.router_ids,
    sessions.local_as_numbers,
    sessions.duplicates,
    communities.aliases,
    communities.frozen,
    communities.uses,
    advertisements.lists,
    advertisements.aggregation,
    advertisements.echo_with_ipv6,
    preferences.conflicts,
    unannounced.pools_announced,
    unannounced.peers_named,
    unannounced.routes_sent,
    families.carried_on_every_node,
    native.peer_options,
    native.bfd,
    native.ipv6,
    native.large_communities,
)


def check(configuration: Configuration) -> list[Diagnostic]:
    return check_network(Network(configuration))


def check_network(network: Network) -> list[Diagnostic]:
    diagnostics = list(network.schema_diagnostics)
    for rule in RULES:
        diagnostics += rule(network)
    return diagnostics
