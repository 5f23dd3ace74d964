"""The addresses under a site's `nodes`."""

from collections.abc import Iterator

from gitops_gen.diagnostics.model import Code, Diagnostic
from gitops_gen.kube.resource import Resource
from gitops_gen.metallb.ip_ranges import Address, parse_ip
from gitops_gen.site.model import Site
from gitops_gen.yamlio.tree import Map, place_of

BAD_ADDRESS = Code(
    "node-address-invalid",
    "error",
    "An entry of `nodes.NAME.addresses` is not an IP address, or two nodes have the same.",
)


def node_addresses(site: Site) -> dict[str, list[Address]]:
    addresses: dict[str, list[Address]] = {}
    for name, _, address in _entries(site):
        if address:
            addresses.setdefault(name, []).append(address)
    return addresses


def node_objects(site: Site) -> list[Resource]:
    """A Node object for each address, because the rules read node addresses from those. They are not deployed."""
    nodes = []
    for name, index, address in _entries(site):
        if address:
            entry = Map()
            entry.put("address", str(address), place_of(site.get("nodes", name, "addresses"), index))
            entry["type"] = "InternalIP"
            data = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": {"addresses": [entry]}}
            nodes.append(Resource(data))
    return nodes


def check_node_addresses(site: Site) -> Iterator[Diagnostic]:
    owners: dict[Address, str] = {}
    for name, index, address in _entries(site):
        span = site.at("nodes", name, "addresses", index)
        if address is None:
            yield BAD_ADDRESS.at(span, name, f"node `{name}` has an invalid address", "write one such as 10.0.1.11")
        elif owners.setdefault(address, name) != name:
            message = f"the nodes `{owners[address]}` and `{name}` both have the address {address}"
            yield BAD_ADDRESS.at(span, name, message, "give each node its own")


def _entries(site: Site) -> Iterator[tuple[str, int, Address | None]]:
    """Yield each node's name, with the position and the address of each of its entries. An invalid one gives None."""
    for name in site.get("nodes", default={}):
        for index, written in enumerate(site.get("nodes", name, "addresses", default=[])):
            if isinstance(written, str):
                # `ip address` prints the subnet's length too.
                text, slash, length = written.partition("/")
                has_bad_length = slash and not length.isdigit()
                yield name, index, None if has_bad_length else parse_ip(text)
