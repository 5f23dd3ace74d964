"""Back up the live objects, and check afterwards by their UIDs that none was deleted and recreated."""

import json
import os
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_state_path

from gitops_gen.adopt.kubectl import LiveCluster
from gitops_gen.adopt.live import LiveState, read_config_objects, read_crds
from gitops_gen.kube.resource import Manifest, Resource
from gitops_gen.yamlio.tree import copy_map, dig

# The API server sets these, and rejects or ignores them when an object is created.
_SERVER_SET_METADATA = ("uid", "resourceVersion", "generation", "creationTimestamp", "ownerReferences", "managedFields")


class Verification(NamedTuple):
    checked: int
    lost: list[str]  # the objects that are gone, or have another UID
    backup: str  # the folder of the backup from before the first step


def default_folder() -> Path:
    return user_state_path("gitops-gen") / "backups"


class Backups:
    """The backups of one cluster. Recorded UIDs are kept until they are verified, to outlast an interruption."""

    def __init__(self, folder: Path, live: LiveState) -> None:
        self.folder = folder / live.cluster_uid
        self._uid_file = self.folder / "unverified.json"

    @property
    def has_unverified_run(self) -> bool:
        return self._uid_file.exists()

    def save(self, live: LiveState) -> Path:
        """Write a new backup, and return its folder."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        timestamp = time.strftime("%Y%m%dT%H%M%SZ-", time.gmtime())
        backup = Path(tempfile.mkdtemp(prefix=timestamp, dir=self.folder))

        helm_secrets = [revision.secret for revision in (*live.history, *live.history_elsewhere)]
        installation = [*live.namespace, *live.supporting_objects, *live.workloads, *live.frr_k8s, *helm_secrets]
        _write_list(backup / "crds.json", live.crds)
        _write_list(backup / "config.json", [*live.password_secrets, *live.config_objects])
        _write_list(backup / "install.json", installation)

        self._record_uids(live, backup)
        return backup

    def verify(self, cluster: LiveCluster) -> Verification:
        record = json.loads(self._uid_file.read_bytes())
        recorded_uids = record["uids"]
        crd_prefix = "CustomResourceDefinition "
        crd_names = [key.removeprefix(crd_prefix) for key in recorded_uids if key.startswith(crd_prefix)]

        crds = read_crds(cluster, crd_names)
        current_uids = _uids([*crds, *read_config_objects(cluster, crds)])
        self._uid_file.unlink()

        lost = [key for key, uid in recorded_uids.items() if current_uids.get(key) != uid]
        return Verification(len(recorded_uids), lost, record["backup"])

    def _record_uids(self, live: LiveState, backup: Path) -> None:
        uids = _uids([*live.crds, *live.config_objects])
        first_backup = str(backup)
        if self.has_unverified_run:
            # An object may have been lost since the interrupted run, so that run's record takes precedence.
            earlier = json.loads(self._uid_file.read_bytes())
            uids.update(earlier["uids"])
            first_backup = earlier["backup"]
        _write_private_json(self._uid_file, {"backup": first_backup, "uids": uids})


def _uids(resources: Iterable[Resource]) -> dict[str, str]:
    """Each object's UID, by `Kind namespace/name`. An object that is being deleted counts as gone."""
    uids = {}
    for resource in resources:
        if dig(resource.data, "metadata", "deletionTimestamp"):
            continue
        name = f"{resource.namespace}/{resource.name}" if resource.namespace else resource.name
        uids[f"{resource.kind} {name}"] = resource.data["metadata"]["uid"]
    return uids


def _write_list(path: Path, resources: Iterable[Resource]) -> None:
    items = [_restorable(resource) for resource in resources]
    _write_private_json(path, {"apiVersion": "v1", "kind": "List", "items": items})


def _restorable(resource: Resource) -> Manifest:
    """The object in a form that `kubectl create` accepts."""
    manifest = copy_map(resource.data, "status")
    manifest["metadata"] = copy_map(resource.data["metadata"], *_SERVER_SET_METADATA)
    return manifest


def _write_private_json(path: Path, content: Manifest) -> None:
    """Write atomically. Only the file's owner can read it, because it may hold passwords."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as file:
        json.dump(content, file, indent=2)
        file.flush()
        os.fsync(file.fileno())
    os.replace(file.name, path)
