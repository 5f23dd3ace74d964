"""What an Argo CD AppProject allows."""

from collections.abc import Iterator
from typing import Any

from gitops_gen.audit import codes, owner_errors
from gitops_gen.audit.inventory import Inventory
from gitops_gen.diagnostics.model import Diagnostic, Label
from gitops_gen.kube.crds import CRD_KIND
from gitops_gen.kube.resource import Manifest
from gitops_gen.repository import globs
from gitops_gen.repository.argocd import applications
from gitops_gen.repository.model import THIS_CLUSTER, AppliedObject, Owner, list_at, map_at, text_at

KIND = "AppProject"

# Besides CRDs, the cluster-scoped kinds in charts whose objects cannot be read.
_CLUSTER_KINDS_OF_CHARTS = {
    "metallb": [
        ("rbac.authorization.k8s.io", "ClusterRole"),
        ("rbac.authorization.k8s.io", "ClusterRoleBinding"),
        ("admissionregistration.k8s.io", "ValidatingWebhookConfiguration"),
    ]
}


def violation(owner: Owner, project: AppliedObject, inventory: Inventory, creates_namespace: bool) -> Diagnostic | None:
    spec = map_at(project.data, "spec")
    # A global project, which argocd-cm names, adds its own permissions.
    if inventory.argocd.has_global_projects:
        return None
    forbidden: dict[str, str] = {}
    for check in (_forbidden_sources, _forbidden_namespaces, _forbidden_kinds):
        forbidden.update(check(owner, spec, inventory))
    field = _forbidding_field(spec, "", "Namespace", namespaced=False)
    if creates_namespace and field:
        forbidden["the kind `Namespace`"] = field
    if not forbidden:
        return None
    message = f"AppProject `{project.name}` does not allow {', '.join(forbidden)}, so {owner.ref} never syncs"
    fields = list(dict.fromkeys(forbidden.values()))
    hint = f"change the project's {' and '.join(f'`{field}`' for field in fields)}, or use another project"
    label = Label(project.at("spec", fields[0]), "the project")
    return codes.PROJECT_FORBIDS.at(owner.at("spec", "project"), owner_errors.subject_of(owner), message, hint, label)


def _forbidden_sources(owner: Owner, project: Manifest, inventory: Inventory) -> Iterator[tuple[str, str]]:
    """Each source that the project forbids, with the project's field that forbids it."""
    patterns = [_plain_url(str(pattern)) for pattern in list_at(project, "sourceRepos")]
    for source in applications.sources_of(owner.spec).values():
        url = text_at(source, "repoURL")
        if url and not _is_permitted(patterns, _plain_url(url)) and not inventory.argocd.has_project_repositories:
            yield f"the source `{url}`", "sourceRepos"


def _forbidden_namespaces(owner: Owner, project: Manifest, inventory: Inventory) -> Iterator[tuple[str, str]]:
    namespaces = [text_at(owner.spec, "destination", "namespace")]
    namespaces += [applied.namespace for applied in owner.objects if inventory.is_namespaced(applied)]
    destinations = [entry for entry in list_at(project, "destinations") if _names_cluster(entry, owner.destination)]
    patterns = [text_at(entry, "namespace") for entry in destinations]
    for namespace in dict.fromkeys(filter(None, namespaces)):
        if not _is_permitted(patterns, namespace):
            yield f"the namespace `{namespace}`", "destinations"


def _plain_url(url: str) -> str:
    return url.lower().replace("ssh://", "").replace("oci://", "").removesuffix("/").removesuffix(".git")


def _is_permitted(patterns: list[str], value: str) -> bool:
    """Whether the patterns permit `value`. One that starts with `!` forbids what it matches, and permits all else."""
    negated = [pattern[1:] for pattern in patterns if pattern.startswith("!")]
    if any(globs.matches_text(pattern, value) for pattern in negated):
        return False
    return bool(negated) or any(globs.matches_text(pattern, value) for pattern in patterns)


def _names_cluster(entry: Any, destination: str) -> bool:
    """Whether an entry of `destinations` may name the cluster. Only Argo CD can match a remote one, so any may."""
    if destination != THIS_CLUSTER:
        return True
    by_server = _is_permitted([text_at(entry, "server")], applications.IN_CLUSTER_SERVER)
    return by_server or bool(text_at(entry, "name"))


def _forbidden_kinds(owner: Owner, project: Manifest, inventory: Inventory) -> Iterator[tuple[str, str]]:
    kinds = {(applied.group, applied.kind): inventory.is_namespaced(applied) for applied in owner.objects}
    for release in owner.releases:
        kinds.update(dict.fromkeys(_CLUSTER_KINDS_OF_CHARTS.get(release.chart, []), False))
        if any(crds.installed and crds.origin != "runtime" for crds in inventory.charts.crds_of(release)):
            kinds["apiextensions.k8s.io", CRD_KIND] = False
    for (group, kind), namespaced in kinds.items():
        if namespaced is None:
            continue
        if field := _forbidding_field(project, group, kind, namespaced):
            yield f"the kind `{kind}`", field


def _forbidding_field(project: Manifest, group: str, kind: str, namespaced: bool) -> str | None:
    def matches(entry: Any) -> bool:
        is_group = globs.matches_text(text_at(entry, "group"), group)
        return is_group and globs.matches_text(text_at(entry, "kind"), kind)

    prefix = "namespaceResource" if namespaced else "clusterResource"
    allowed = list_at(project, f"{prefix}Whitelist")
    # With no list, every namespaced kind is allowed, and no cluster-scoped kind is.
    if (allowed or not namespaced) and not any(map(matches, allowed)):
        return f"{prefix}Whitelist"
    forbidden = [entry for entry in list_at(project, f"{prefix}Blacklist") if not text_at(entry, "name")]
    return f"{prefix}Blacklist" if any(map(matches, forbidden)) else None
