"""The formats, in the order in which they take their documents. A new one is a module with `read`, and a line here."""

from gitops_gen.importer.readers import (
    argocd,
    flux,
    helm,
    helmfile,
    k3s,
    kubespray,
    legacy,
    manifests,
    rancher_fleet,
    workloads,
)

READERS = (
    workloads.read,  # before the releases, as what runs decides their defaults
    flux.read,
    argocd.read,
    helmfile.read,
    k3s.read,
    rancher_fleet.read,
    helm.read,  # after the readers of releases, which claim their own values files
    kubespray.read,
    legacy.read,
    manifests.read,  # last, as it searches all that is left
)
