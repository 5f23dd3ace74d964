"""Conflicts between sites, which no cluster's webhook can see."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gitops_gen.diagnostics.model import Code, Diagnostic, Label, Span
from gitops_gen.fleet.model import Claim, SiteOutcome
from gitops_gen.metallb.ip_ranges import Range, overlaps, overlaps_between

if TYPE_CHECKING:
    from gitops_gen.compiler.build import Build

SHARED_OUTPUT = Code("output-shared", "error", "Two sites would write to the same folder.")
SHARED_ADDRESSES = Code(
    "addresses-shared",
    "hazard",
    "Two sites of one `routingDomain` hold the same address, so traffic goes to whichever is nearer. If that is "
    "anycast, allow it in either site.",
)
ROUTER_IN_POOL = Code(
    "router-in-other-pool",
    "hazard",
    "A pool holds the address of another site's router in the same `routingDomain`. A Service that gets it draws that "
    "site's BGP sessions away.",
)
SHARED_DESTINATION = Code(
    "destination-shared",
    "hazard",
    "Two sites deploy MetalLB, or one component, to the same cluster or Application. Each would prune the other's.",
)


class _SiteClaim(NamedTuple):
    site: SiteOutcome
    claim: Claim


class Conflict(NamedTuple):
    hazard: Diagnostic
    sites: tuple[SiteOutcome, SiteOutcome]  # either may allow it


class ConflictFinder:
    """Finds the conflicts that involve a site of this run, and ignores those between two other sites."""

    def __init__(self, sites: Sequence[SiteOutcome], in_run: Collection[Path], load: Callable[[Path], "Build"]) -> None:
        self._sites = sites
        self._in_run = in_run
        # Most sites come from the build cache, so one is loaded only to find the position of a conflict.
        self._load = cache(load)
        self._spans = cache(self._find_spans)

    def shared_outputs(self) -> Iterator[Diagnostic]:
        for first, second in self._pairs_with_one_output():
            if first.path in self._in_run or second.path in self._in_run:
                message = f"the sites {first.name} and {second.name} write to the same folder"
                hint = "give each its own `output`; in shared defaults, put {name} in it"
                other = Label(self._load(first.path).site.at("output"), f"{first.name} writes there too")
                yield SHARED_OUTPUT.at(self._load(second.path).site.at("output"), second.name, message, hint, other)

    def hazards(self) -> Iterator[Conflict]:
        yield from self._shared_destinations()
        domains: dict[str, list[SiteOutcome]] = {}
        for site in self._sites:
            if site.domain:
                domains.setdefault(site.domain, []).append(site)
        for members in domains.values():
            if len(members) > 1:
                yield from self._in_one_domain(members)

    def _pairs_with_one_output(self) -> Iterator[tuple[SiteOutcome, SiteOutcome]]:
        owners: dict[Path, SiteOutcome] = {}
        for site in self._sites:
            first = owners.setdefault(site.output, site)
            if first is not site:
                yield first, site
        # generated/NAME may lie inside another site's generated/, but not among that site's own folders.
        for site in self._sites:
            for parent in site.output.parents:
                if outer := owners.get(parent):
                    folder = f"{site.output.relative_to(parent).parts[0]}/"
                    if any(name.startswith(folder) for name in outer.files):
                        yield outer, site

    def _shared_destinations(self) -> Iterator[Conflict]:
        owners: dict[tuple[str, str, str], SiteOutcome] = {}
        for site in self._sites:
            for component, noun, name in _destinations(site):
                first = owners.setdefault((component, noun, name), site)
                if first is not site and (first.path in self._in_run or site.path in self._in_run):
                    message = f"this site and {first.name} both deploy `{component}` to the {noun} `{name}`"
                    hint = f"give each site its own {noun}, as each sync would prune the other's objects"
                    other = Label(self._target_span(first), f"the settings of {first.name}")
                    hazard = SHARED_DESTINATION.at(self._target_span(site), name, message, hint, other)
                    yield Conflict(hazard, (first, site))
                    break

    def _in_one_domain(self, sites: Sequence[SiteOutcome]) -> Iterator[Conflict]:
        ours = [site for site in sites if site.path in self._in_run]
        others = [site for site in sites if site.path not in self._in_run]
        our_pools = _pools(ours)
        other_pools = _pools(others)
        for first, second, shared in chain(overlaps(our_pools), overlaps_between(other_pools, our_pools)):
            if first.site is not second.site:
                yield self._shared_addresses(first, second, shared)
        our_routers_in_pools = overlaps_between(our_pools + other_pools, _routers(ours))
        other_routers_in_our_pools = overlaps_between(our_pools, _routers(others))
        for pool, router, _ in chain(our_routers_in_pools, other_routers_in_our_pools):
            if pool.site is not router.site:  # a rule reports a site's own routers
                yield self._router_in_pool(pool, router)

    def _shared_addresses(self, first: _SiteClaim, second: _SiteClaim, shared: Range) -> Conflict:
        domain = first.site.domain
        message = f"{second.site.name} and {first.site.name} both hold {shared} in the routing domain `{domain}`"
        label = Label(self._span_of(first), f"pool `{first.claim.owner}` of {first.site.name}")
        hint = "give one of them other addresses"
        hazard = SHARED_ADDRESSES.at(self._span_of(second), str(shared), message, hint, label)
        return Conflict(hazard, (first.site, second.site))

    def _router_in_pool(self, pool: _SiteClaim, router: _SiteClaim) -> Conflict:
        address = str(router.claim.range.start)
        message = (
            f"pool `{pool.claim.owner}` of {pool.site.name} holds {address}, which is the router of {router.site.name}"
        )
        label = Label(self._span_of(router), f"peer `{router.claim.owner}` of {router.site.name}")
        hazard = ROUTER_IN_POOL.at(self._span_of(pool), address, message, "leave it out of the pool", label)
        return Conflict(hazard, (pool.site, router.site))

    def _span_of(self, item: _SiteClaim) -> Span | None:
        return self._spans(item.site.path).get(item.claim)

    def _target_span(self, outcome: SiteOutcome) -> Span:
        site = self._load(outcome.path).site
        return site.at(site.target)

    def _find_spans(self, path: Path) -> dict[Claim, Span | None]:
        network = self._load(path).network
        spans = {}
        for pool in network.pools:
            for entry in pool.entries:
                if entry.range:
                    spans[Claim(*entry.range, pool.name)] = pool.resource.at("spec", "addresses", entry.position)
        for peer in network.peers:
            if peer.address:
                spans[Claim(*peer.address.as_range, peer.name)] = peer.resource.at("spec", "peerAddress")
        return spans


def _pools(sites: Sequence[SiteOutcome]) -> list[tuple[Range, _SiteClaim]]:
    pools = []
    for site in sites:
        pools += [(claim.range, _SiteClaim(site, claim)) for claim in site.claims]
    return pools


def _routers(sites: Sequence[SiteOutcome]) -> list[tuple[Range, _SiteClaim]]:
    routers = []
    for site in sites:
        routers += [(claim.range, _SiteClaim(site, claim)) for claim in site.routers]
    return routers


def _destinations(site: SiteOutcome) -> Iterator[tuple[str, str, str]]:
    for component, names in site.exclusive.items():
        for noun, name in names.items():
            yield component, noun, name
