"""Install the CRD layer and the chart. Both are fetched and rendered before anything in the cluster is changed."""

import json
import time
from pathlib import Path

from gitops_gen.adopt.desired import DesiredState
from gitops_gen.adopt.helm_history import ADOPTED_REVISION_LABEL
from gitops_gen.adopt.kubectl import FIELD_MANAGER_FLAG, LiveCluster, run
from gitops_gen.adopt.live import read_crds
from gitops_gen.compiler.assemble import encode
from gitops_gen.diagnostics.errors import EnvironmentFailure
from gitops_gen.diagnostics.wording import listing
from gitops_gen.kube.resource import Resource
from gitops_gen.layers.model import Manifests
from gitops_gen.sources.store import Store
from gitops_gen.targets.common.kustomize import manifests_folder
from gitops_gen.targets.common.ownership import RETAINED
from gitops_gen.versions import minor_version
from gitops_gen.yamlio.tree import dig

# Helm 3.17 added --take-ownership, but only from 3.18 does it patch the objects that it takes over.
_OLDEST_HELM = (3, 18)
_ESTABLISHED_TIMEOUT_SECONDS = 60


class Installer:
    """`prepare` fills a scratch folder, from which the other methods install."""

    def __init__(self, cluster: LiveCluster, desired: DesiredState, folder: Path) -> None:
        self.cluster = cluster
        self.desired = desired
        self.folder = folder
        self._crds_file = folder / "crds.yaml"
        self._helm_major = 0

    def prepare(self) -> None:
        self._check_helm_version()
        crds = run(["kubectl", "kustomize", str(self._write_crd_layer())])
        self._crds_file.write_text(crds, "utf-8")
        self._pull_chart()
        self._helm("template")

    def apply_crds(self) -> None:
        flags = ["--server-side", "--force-conflicts", FIELD_MANAGER_FLAG, "--output=name"]
        applied = self.cluster.kubectl("apply", f"--filename={self._crds_file}", *flags).split()
        crd_names = [name.partition("/")[2] for name in applied if name.startswith("customresourcedefinition")]
        self._wait_until_established(crd_names)

    def install_chart(self, revision: int, take_ownership: bool, keep_speaker_pods: bool) -> None:
        """Install or upgrade the release.

        Never add --atomic: its rollback or uninstall would restore, or delete, the CRDs of an earlier revision.
        """
        flags = ["--install", "--reset-values", "--skip-crds", f"--labels={ADOPTED_REVISION_LABEL}={revision}"]
        if take_ownership:
            flags.append("--take-ownership")
            if self._helm_major >= 4:
                flags += ["--server-side=true", "--force-conflicts"]
        if keep_speaker_pods:
            flags.append("--set=speaker.updateStrategy.type=OnDelete")
        self._helm("upgrade", *flags)

    def _check_helm_version(self) -> None:
        major, minor = minor_version(run(["helm", "version", "--template={{.Version}}"]).strip())
        if (major, minor) < _OLDEST_HELM:
            raise EnvironmentFailure(f"Helm {major}.{minor} cannot take over objects", "install Helm 3.18 or later")
        self._helm_major = major

    def _pull_chart(self) -> None:
        release = self.desired.release
        source = [f"{release.repo}/{release.chart}"] if release.is_oci else [release.chart, f"--repo={release.repo}"]
        run(["helm", "pull", *source, f"--version={release.version}", f"--destination={self.folder}"])

    def _helm(self, verb: str, *flags: str) -> None:
        release = self.desired.release
        (chart,) = self.folder.glob("*.tgz")
        arguments = [release.name, str(chart), f"--namespace={release.namespace}", "--values=-", *flags]
        self.cluster.helm(verb, *arguments, stdin=json.dumps(release.values, ensure_ascii=False))

    def _write_crd_layer(self) -> Path:
        """Write the layer as a Kustomize folder. CRDs that the site only references are fetched and copied in."""
        layer = self.desired.crd_layer
        assert isinstance(layer.content, Manifests)
        store = Store()
        crd_sets = []
        for crd_set in layer.crd_sets:
            snapshot = crd_set.snapshot or store.get(crd_set.pin)
            crd_sets.append(crd_set._replace(snapshot=snapshot))
        layer = layer._replace(content=layer.content._replace(crd_sets=tuple(crd_sets)))

        files = manifests_folder("crds", layer, [], lambda resource, copy: RETAINED, RETAINED)
        for name, content in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(encode(content))
        return self.folder / "crds"

    def _wait_until_established(self, crd_names: list[str]) -> None:
        """Poll the CRDs, because `kubectl wait` fails on one that is too new to have any condition."""
        deadline = time.monotonic() + _ESTABLISHED_TIMEOUT_SECONDS
        waiting = crd_names
        while True:
            waiting = [crd.name for crd in read_crds(self.cluster, waiting) if not _is_established(crd)]
            if not waiting:
                return
            if time.monotonic() > deadline:
                raise EnvironmentFailure(f"not Established: {listing(waiting)}")
            time.sleep(0.5)


def _is_established(crd: Resource) -> bool:
    conditions = dig(crd.data, "status", "conditions") or []
    return any(condition["type"] == "Established" and condition["status"] == "True" for condition in conditions)
