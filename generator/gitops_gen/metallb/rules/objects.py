"""Rules for every kind."""

from collections import Counter
from collections.abc import Iterator

from gitops_gen.diagnostics.model import Code, Diagnostic, Label
from gitops_gen.kube.metadata import is_namespace
from gitops_gen.metallb.model import MetalLBObject, Pool, at, title
from gitops_gen.metallb.network import Network
from gitops_gen.metallb.releases import DEFAULT_NAMESPACE
from gitops_gen.metallb.rules.pairs import find_duplicates

DUPLICATE_NAME = Code("duplicate-name", "error", "Two objects of one kind have the same name. The later would win.")
WRONG_NAMESPACE = Code(
    "wrong-namespace", "error", "An object is outside MetalLB's namespace, so the webhook denies it."
)


def duplicate_names(network: Network) -> Iterator[Diagnostic]:
    for first, second in find_duplicates((item, _identity(item)) for item in network.objects if item.name):
        message = f"{title(second)} is declared twice"
        label = Label(at(first), "first here")
        yield DUPLICATE_NAME.at(at(second), second.name, message, "rename or remove one", label)


def namespaces(network: Network) -> Iterator[Diagnostic]:
    expected = metallb_namespace(network)
    for item in network.objects:
        namespace = item.resource.namespace
        if expected and namespace != expected and is_namespace(namespace):
            reason = "MetalLB runs" if network.configuration.namespace else "the other objects are"
            message = f"{title(item)} is in the namespace `{namespace}`, but {reason} in `{expected}`"
            hint = "MetalLB reads its own namespace only: move the object there"
            yield WRONG_NAMESPACE.at(item.resource.at("metadata", "namespace"), item.name, message, hint)


def metallb_namespace(network: Network) -> str | None:
    """Where MetalLB runs: as stated, or else where most of its objects are."""
    if network.configuration.namespace:
        return network.configuration.namespace
    counts = Counter(item.resource.namespace for item in network.objects)
    valid = filter(is_namespace, counts)
    return max(valid, key=lambda name: (counts[name], name == DEFAULT_NAMESPACE), default=None)


def _identity(item: MetalLBObject) -> tuple[str, str]:
    """The kind and name that must be unique. An AddressPool counts as an IPAddressPool."""
    kind = "IPAddressPool" if isinstance(item, Pool) else item.resource.kind
    return kind, item.name
