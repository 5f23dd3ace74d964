"""The parts that several of Flux's objects share."""

import re

from gitops_gen.kube.resource import Manifest
from gitops_gen.yamlio.tree import dig

_API_VERSIONS = {
    "Kustomization": "kustomize.toolkit.fluxcd.io/v1",
    "HelmRelease": "helm.toolkit.fluxcd.io/v2",
    "GitRepository": "source.toolkit.fluxcd.io/v1",
    "HelmRepository": "source.toolkit.fluxcd.io/v1",
    "OCIRepository": "source.toolkit.fluxcd.io/v1",
}
# On the Kustomization of a layer that the site has renamed: the layer's default name.
LAYER_ANNOTATION = "gitops-gen/layer"


def flux_object(kind: str, name: str, namespace: str, spec: Manifest) -> Manifest:
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": _API_VERSIONS[kind], "kind": kind, "metadata": metadata, "spec": spec}


def layer_of(kustomization: Manifest) -> str:
    """The default name of the layer that the Kustomization applies, whatever the site calls it."""
    metadata = dig(kustomization, "metadata")
    return str(dig(metadata, "annotations", LAYER_ANNOTATION) or dig(metadata, "name"))


def versioned_name(name: str, version: str) -> str:
    """A source's name. A new version then changes the object that reads the source, which `wait` can wait for."""
    return re.sub(r"[^a-z0-9]+", "-", f"{name}-{version}".lower()).strip("-")


def secret_ref(secret: str) -> Manifest:
    return {"secretRef": {"name": secret}} if secret else {}
