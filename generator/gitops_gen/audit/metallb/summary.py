"""What was checked of each cluster's MetalLB, as text and as JSON."""

from collections.abc import Iterator, Sequence

from gitops_gen.audit.metallb.rules import CheckedCluster
from gitops_gen.diagnostics.wording import count, listing
from gitops_gen.metallb.releases import OLDEST
from gitops_gen.metallb.services.pools import is_readable

_INSTALLED_BY = {"operator": "by its operator", "other chart": "from a chart that is not upstream's"}


def as_lines(clusters: Sequence[CheckedCluster], unapplied_pools: Sequence[str]) -> list[str]:
    lines = []
    for cluster in clusters:
        lines.append(f"{cluster.name}: {_release(cluster)}")
        lines.append(f"  checked: {_what_was_checked(cluster)}")
        lines += [f"  not checked: {item}" for item in _unchecked(cluster)]
    if unapplied_pools:
        lines.append(f"pools that no cluster applies, and so not checked: {listing(unapplied_pools, most=3)}")
    return lines


def as_record(cluster: CheckedCluster) -> dict[str, object]:
    install = cluster.install
    pools = {}
    for pool in cluster.network.pools:
        if pool.name:
            pools[pool.name] = [entry.text for entry in pool.entries]
    return {
        "cluster": cluster.name,
        "version": str(install.version) if install.version else None,
        "backend": install.backend,
        "namespace": install.namespace or None,
        "pools": pools,
        "services": [service.qualified_name for service in cluster.services],
        "not_checked": list(_unchecked(cluster)),
    }


def _release(cluster: CheckedCluster) -> str:
    install = cluster.install
    words = ["MetalLB"]
    if install.version:
        words.append(str(install.version))
    if install.version and install.version_range:
        words.append(f"(the newest known in `{install.version_range}`)")
    if install.method in _INSTALLED_BY:
        words.append(_INSTALLED_BY[install.method])
    if install.namespace:
        words.append(f"in `{install.namespace}`")
    if install.backend:
        words.append(f"with the {install.backend} backend")
    return " ".join(words)


def _what_was_checked(cluster: CheckedCluster) -> str:
    network = cluster.network
    pools = sum(bool(pool.name) for pool in network.pools)
    totals = {
        "advertisement": sum(bool(item.name) for item in network.advertisements),
        "peer": sum(bool(peer.name) for peer in network.peers),
        "Service": len(cluster.services) if pools else 0,
    }
    return ", ".join([count(pools, "pool"), *(count(total, noun) for noun, total in totals.items() if total)])


def _unchecked(cluster: CheckedCluster) -> Iterator[str]:
    install = cluster.install
    if limit := _limit_of_rules(cluster):
        yield limit
    if install.method == "other chart":
        yield "the chart's values"
    elif install.chart and not install.chart.release.values_complete:
        yield "chart values that cannot be read"
    hidden = [pool.name for pool in cluster.network.pools if pool.name and not is_readable(pool)]
    if hidden:
        yield f"the addresses of {listing(hidden, most=3)}, which cannot all be read"
    if unread := cluster.setup.contents.unread:
        yield f"whatever {listing(unread, most=3)} may add"


def _limit_of_rules(cluster: CheckedCluster) -> str:
    version = cluster.install.version
    if cluster.setup.is_site_output:
        return "the site's own objects, which `gitops-gen check` covers"
    if cluster.predates_crds:
        return "the configuration of a release before 0.13"
    if version is None:
        return "whatever depends on the version, which nothing states"
    return f"what differs from {OLDEST}, the oldest release that the rules know" if version < OLDEST else ""
