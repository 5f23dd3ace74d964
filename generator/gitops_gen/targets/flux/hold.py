"""A hold around the config layer, as two more Kustomizations.

The release layer contains the first and waits for it, so the hold is in place before the config layer starts. A
`dependsOn` of the config layer would not do: that layer sees a new commit before its parent has updated it.

The first Kustomization creates the hold, and also the second, which lifts it once the config layer has applied the
same commit. So neither can exist without the other, and pruning the first removes everything.
"""

import posixpath

from gitops_gen.kube.resource import Manifest
from gitops_gen.layers.model import Hold, Layer, Manifests
from gitops_gen.site.model import Site
from gitops_gen.targets.common import kustomize
from gitops_gen.targets.common.settings import documents
from gitops_gen.targets.flux.objects import flux_object
from gitops_gen.targets.flux.settings import FluxSettings
from gitops_gen.targets.model import OutputFiles
from gitops_gen.yamlio.tree import merge

_FILE = "hold.yaml"
# Each change gets a new blocker, whose name ends in this variable. The value comes from the release layer, so a hold
# cannot begin before that layer has reached the commit.
_VARIABLE = "change"


def add_hold(files: OutputFiles, site: Site, settings: FluxSettings, release: Layer, config: Layer, hold: Hold) -> None:
    assert isinstance(config.content, Manifests)
    hold_folder, lift_folder = f"{config.component}/hold", f"{config.component}/lift"

    # Neither name follows `layerNames`, because replacing one during a change would delete the hold.
    lifter = _kustomization(site, settings, f"{config.default_name}-lift", lift_folder, f"${{{_VARIABLE}}}")
    # If someone deletes the lifted blocker, it comes back as a hold. The short interval lifts that too.
    lifter["spec"] |= {"dependsOn": [{"name": config.name}], "interval": "1m"}
    holder = _kustomization(site, settings, f"{config.default_name}-hold", hold_folder, f"sha-{config.content.digest}")
    created_once = {"metadata": {"annotations": {"kustomize.toolkit.fluxcd.io/ssa": "IfNotPresent"}}}
    blocker = merge(_for_this_change(hold.blocker), created_once)

    contents = {hold_folder: [hold.anchor, blocker, lifter], lift_folder: [_for_this_change(hold.lifted)]}
    for folder, manifests in contents.items():
        files[f"{folder}/{_FILE}"] = manifests
        files[f"{folder}/kustomization.yaml"] = kustomize.kustomization([_FILE])
    files[f"{release.folder}/{_FILE}"] = [holder]
    documents(files, f"{release.folder}/kustomization.yaml")[0]["resources"].append(_FILE)


def _for_this_change(manifest: Manifest) -> Manifest:
    name = f"{manifest['metadata']['name']}-${{{_VARIABLE}}}"
    return {**manifest, "metadata": {**manifest["metadata"], "name": name}}


def _kustomization(site: Site, settings: FluxSettings, name: str, folder: str, change: str) -> Manifest:
    """A Kustomization of the hold. Unlike a layer's, it has no `wait`, and deleting it deletes what it applied."""
    spec = {
        "sourceRef": dict(settings.source_ref),
        "path": "./" + posixpath.normpath(f"{site.repo_path}/{folder}"),
        "interval": settings.interval,
        # The operator's webhook denies the blocker until the release has turned it off.
        "retryInterval": "5s",
        "timeout": "2m",
        "prune": True,
        "postBuild": {"substitute": {_VARIABLE: change}},
    }
    if settings.service_account_name:
        spec["serviceAccountName"] = settings.service_account_name
    return flux_object("Kustomization", name, settings.namespace, spec)
