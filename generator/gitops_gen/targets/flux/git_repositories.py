"""The GitRepository from which Flux fetches referenced CRDs."""

from gitops_gen.kube.resource import Manifest
from gitops_gen.layers.model import CrdSet
from gitops_gen.sources.pins import Pin
from gitops_gen.targets.flux.objects import flux_object, secret_ref, versioned_name


def git_repository(crd_set: CrdSet, namespace: str) -> Manifest:
    pin = crd_set.pin
    spec = {"url": source_url(pin), "ref": {"tag": pin.tag}, "interval": "24h", **secret_ref(crd_set.secret)}
    if pin.path != ".":
        spec["ignore"] = _ignore_all_but(pin)
    return flux_object("GitRepository", source_name(pin), namespace, spec)


def source_name(pin: Pin) -> str:
    return versioned_name(pin.name, pin.tag)


def source_url(pin: Pin) -> str:
    """The pin's URL, with git's short form user@host:path rewritten as ssh://, because Flux rejects it."""
    if "://" in pin.url:
        return pin.url
    host, _, path = pin.url.partition(":")
    return f"ssh://{host}/{path.lstrip('/')}"


def _ignore_all_but(pin: Pin) -> str:
    """Rules for `spec.ignore` that keep only the pin's path.

    Nothing inside an ignored folder can be included again, so each level needs two lines.
    """
    rules = ""
    parent = ""
    for part in pin.path.split("/"):
        rules += f"{parent}/*\n!{parent}/{part}/\n"
        parent += f"/{part}"
    is_file = pin.folder != pin.path
    if is_file:
        return rules.removesuffix("/\n") + "\n"
    return rules
