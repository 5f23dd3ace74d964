"""The revisions of a Helm release. They are read from their Secrets, which Helm 3 and 4 write alike."""

import base64
import gzip
import json
import re
from typing import Any, NamedTuple

from gitops_gen.adopt.kubectl import LiveCluster
from gitops_gen.kube.resource import Resource

# Marks a revision that `adopt` made. The value is its number, because Helm copies labels to every later revision.
ADOPTED_REVISION_LABEL = "gitops-gen/adopted-revision"

_CRD_IN_MANIFEST = re.compile(r"^kind: *[\"']?CustomResourceDefinition", re.MULTILINE)


class Revision(NamedTuple):
    secret: Resource
    number: int
    status: str
    chart: str
    has_crds: bool
    values: dict[str, Any]

    @property
    def made_by_adopt(self) -> bool:
        return self.secret.labels.get(ADOPTED_REVISION_LABEL) == str(self.number)

    @property
    def is_pending(self) -> bool:
        return self.status.startswith("pending")

    @property
    def is_deployed(self) -> bool:
        return self.status == "deployed"


def read_revisions(cluster: LiveCluster, name: str, namespace: str) -> list[Revision]:
    """The release's revisions, oldest first. All namespaces are searched, as Flux may store them in another."""
    revisions = []
    for secret in cluster.get(["secrets"], "--all-namespaces", f"--selector=owner=helm,name={name}"):
        record = _decode(secret)
        if record["namespace"] != namespace:
            continue
        revision = Revision(
            secret=secret,
            number=record["version"],
            status=record["info"]["status"],
            chart=record["chart"]["metadata"]["name"],
            has_crds=bool(_CRD_IN_MANIFEST.search(record.get("manifest", ""))),
            values=record.get("config") or {},
        )
        revisions.append(revision)
    return sorted(revisions, key=lambda revision: revision.number)


def _decode(secret: Resource) -> Any:
    """Helm stores gzipped JSON as base64, and Kubernetes encodes that as base64 again."""
    stored_by_helm = base64.b64decode(secret.data["data"]["release"])
    return json.loads(gzip.decompress(base64.b64decode(stored_by_helm)))
