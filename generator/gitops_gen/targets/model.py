"""What a target declares. The rest of the program asks this record, and never compares a target's name."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gitops_gen.diagnostics.model import Diagnostic
from gitops_gen.kube.resource import Manifest
from gitops_gen.layers.model import Layer, Release
from gitops_gen.site.model import Site
from gitops_gen.targets.apply_model import ApplyModel
from gitops_gen.targets.common.ownership import RETAINED, Ownership
from gitops_gen.targets.common.wiring import Wiring
from gitops_gen.yamlio.tree import KeyPath

# By path below the output folder: bytes to write as they are, or YAML documents, which patches may still change.
OutputFiles = dict[str, bytes | Sequence[Manifest]]


class Advice(NamedTuple):
    """The parts of a hazard's hint that depend on the engine."""

    # Completes "after each commit, wait ...". `{layer}` stands for the name of the config layer.
    wait: str
    # Completes "first ...": how to stop the engine so that it deletes nothing.
    retire: str
    # What happens to a release that gets another name or namespace. A target without releases needs none.
    reinstall: str = ""
    # One more line for a release that moves to another namespace.
    after_namespace_change: str = ""
    # How to keep a release running when it leaves the output. `{component}` stands for its component.
    keep_release: str = ""
    # What is left to do once a component's release and CRDs have both left the output.
    after_handover: str = ""
    # What is left to do once a layer has been renamed. `{name}` stands for the old name.
    after_rename: str = ""


class VariableSettings(NamedTuple):
    """The keys of a site that configure `${VAR}`."""

    sources: KeyPath  # where the engine finds the values
    file: KeyPath  # where the checks find them


class EntryFile(NamedTuple):
    """The file that the user's repository has to apply."""

    name: str
    applied_by: str  # the kind of object that could apply it


class Target(NamedTuple):
    """Only the first three fields are required. The defaults suit an engine that applies a folder of manifests."""

    title: str
    advice: Advice
    # The output's files. The last argument says whether the engine will substitute variables in them.
    emit: Callable[[Site, Sequence[Layer], bool], OutputFiles]

    # What the site's settings lack, and what the engine cannot do.
    check: Callable[[Site, Sequence[Layer]], Iterable[Diagnostic]] = lambda site, layers: ()
    # False if the engine applies all files at once. It can then deploy no release.
    orders_layers: bool = True
    # Where a layer's files go.
    folder: Callable[[Layer], str] = lambda layer: layer.folder
    # The annotations that keep a CRD or a Namespace from being deleted.
    retained: Mapping[str, str] = RETAINED
    # The settings of one of the engine's own objects that keep order and safety. Patching one is a hazard.
    protections: Callable[[Manifest], Mapping[str, Any]] = lambda manifest: {}
    # A release as the files state it, after patching.
    deployed: Callable[[OutputFiles, Site, Layer, Release], Release] = lambda files, site, layer, release: release
    # More values for templates/readme/NAME.md, from the files after patching.
    readme_values: Callable[[OutputFiles], Mapping[str, str]] = lambda files: {}

    # The top-level keys of a site that only this target reads, and the defaults of the settings in them.
    sections: tuple[str, ...] = ()
    defaults: Mapping[KeyPath, Any] = {}
    # None if the engine does not substitute `${VAR}`.
    variables: VariableSettings | None = None
    decrypts_sops: bool = False
    emits_holds: bool = False  # `emit` puts a layer's `hold` around it
    # The names of the user's own objects that every layer waits for. They may install CRDs.
    prerequisites: Callable[[Site], Sequence[str]] = lambda site: ()
    # The engine's version for a new site, given the top of the repository and the output folder.
    starter_version: Callable[[Path, Path], str] = lambda root, output: ""

    # The cluster that the files name, or empty if they go to whichever cluster reads them.
    cluster: Callable[[Site], str] = lambda site: ""
    cluster_setting: KeyPath = ("target",)  # the site's key that sets `cluster`
    # The names that no other site may use for a component, such as {"cluster": ..., "Application": ...}.
    exclusive_names: Callable[[Site, str], dict[str, str]] = lambda site, component: {}

    # For `plan` and the gate.
    apply_model: ApplyModel = ApplyModel()
    reinstalls_renamed_chart: bool = False  # the engine uninstalls a release whose chart gets another name
    wiring: Wiring = Wiring()
    # For `adopt`.
    ownership: Ownership = Ownership()
    # For `audit`.
    entry_file: EntryFile | None = None
