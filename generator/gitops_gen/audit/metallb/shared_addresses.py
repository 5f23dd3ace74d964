"""Addresses that two clusters hold. Neither one's webhook can see that."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from gitops_gen.audit.metallb.rules import CheckedCluster
from gitops_gen.diagnostics.model import Code, Diagnostic, Label, Span
from gitops_gen.diagnostics.wording import did_you_mean, listing
from gitops_gen.fleet.conflicts import SHARED_ADDRESSES
from gitops_gen.metallb.ip_ranges import Range, overlaps
from gitops_gen.metallb.model import at
from gitops_gen.yamlio.tree import locate

UNKNOWN_CLUSTER = Code(
    "routing-domain-unknown", "hazard", "`routingDomains` names no cluster that runs MetalLB, so it guards nothing."
)

RoutingDomains = Mapping[str, Sequence[str]]  # each domain's clusters, named as in the summary


class _AddressClaim(NamedTuple):
    cluster: str
    pool: str
    span: Span | None


def check_shared_addresses(clusters: Sequence[CheckedCluster], domains: RoutingDomains) -> Iterator[Diagnostic]:
    """A hazard for each shared range in one routing domain. Otherwise, one note for each pair of clusters."""
    reported: set[frozenset[str]] = set()
    for domain, names in domains.items():
        members = [cluster for cluster in clusters if cluster.name in names]
        reported.update(map(frozenset, combinations(names, 2)))
        for first, second, shared in _shared_ranges(members):
            message = f"{second.cluster} and {first.cluster} both hold {shared} in the routing domain `{domain}`"
            yield SHARED_ADDRESSES.at(
                second.span, str(shared), message, "give one of them other addresses", _label_of(first)
            )
    for first, second, shared in _shared_ranges(clusters):
        pair = frozenset((first.cluster, second.cluster))
        if pair not in reported:
            reported.add(pair)
            message = f"{second.cluster} and {first.cluster} both hold {shared}"
            hint = "if they are on one network, list both under `routingDomains` in .gitops-gen.yaml, and this blocks"
            yield SHARED_ADDRESSES.at(second.span, str(shared), message, hint, _label_of(first), severity="note")


def check_domain_members(clusters: Sequence[CheckedCluster], domains: RoutingDomains) -> Iterator[Diagnostic]:
    known = [cluster.name for cluster in clusters]
    for domain, names in domains.items():
        for index, name in enumerate(names):
            if name not in known:
                hint = did_you_mean(name, known, f"the clusters are {listing(known)}")
                yield UNKNOWN_CLUSTER.at(
                    locate(domains, domain, index), name, f"no cluster `{name}` runs MetalLB", hint
                )


def _label_of(claim: _AddressClaim) -> Label:
    return Label(claim.span, f"pool `{claim.pool}` of {claim.cluster}")


def _shared_ranges(clusters: Sequence[CheckedCluster]) -> Iterator[tuple[_AddressClaim, _AddressClaim, Range]]:
    claims = []
    for cluster in clusters:
        for pool in cluster.network.pools:
            for entry in pool.entries:
                if entry.range:
                    claim = _AddressClaim(cluster.name, pool.name, at(pool, "addresses", entry.position))
                    claims.append((entry.range, claim))
    for first, second, shared in overlaps(claims):
        if first.cluster != second.cluster:
            yield first, second, shared
