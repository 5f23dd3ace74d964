"""What MetalLB needs from the repository around it: a Namespace that admits its speakers, and its pools applied."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from gitops_gen.audit.metallb.find import kustomization_that_omits
from gitops_gen.audit.metallb.model import Applied, Install, Setup
from gitops_gen.audit.metallb.rules import CheckedCluster
from gitops_gen.diagnostics.model import Code, Diagnostic, Span
from gitops_gen.repository.files import Files
from gitops_gen.repository.model import APPLICATION, BOOTSTRAP, Repository, map_at
from gitops_gen.repository.search import in_inactive_folder
from gitops_gen.yamlio.tree import dig

POD_SECURITY = Code(
    "pod-security",
    "hazard",
    "Pod Security would deny the speakers, which need the host's network: their Namespace enforces `baseline` or "
    "`restricted`, or it has no label on Talos, which enforces `baseline` by default.",
)
POOLS_NOT_APPLIED = Code(
    "pools-not-applied",
    "hazard",
    "A cluster installs MetalLB and gets no pool, though it has LoadBalancer Services, or a kustomization leaves out "
    "a file with one. A note where the pools may be applied in another way.",
)

_ENFORCE = "pod-security.kubernetes.io/enforce"
_COULD_HOLD_POOLS = ("other source", "plugin", "generator", "template", "file")
_SCRIPTS_AND_TEMPLATES = (".yaml", ".yml", ".json", ".j2", ".tf", ".sh", ".md", ".tpl", ".gotmpl", ".nix", ".jsonnet")
_FIX = f"label the Namespace `{_ENFORCE}: privileged`"
_ENFORCES = re.compile(rb"\benforce: *[\"']?(?:baseline|restricted)")
_TALOS_CONFIGURATION = re.compile(r"(?:^|/)(?:\.?talos[^/]*/.*|talconfig)\.(?:ya?ml|j2|tmpl|tftpl|tf)$")


def check_pod_security(setup: Setup, files: Files | None) -> Iterator[Diagnostic]:
    install, name = setup.install, setup.install.namespace
    if not _runs_speakers(install):
        return
    namespace = _namespace(setup)
    level = dig(namespace.resource.data, "metadata", "labels", _ENFORCE) if namespace else None
    if namespace and level in ("baseline", "restricted"):
        message = f"the Namespace `{name}` enforces `{level}`, so no speaker starts and nothing is announced"
        yield POD_SECURITY.at(namespace.resource.at("metadata", "labels", _ENFORCE), name, message, _FIX)
    elif level is None and files and _is_surely_unlabelled(setup, namespace) and _talos_enforces(files, name):
        message = f"the Namespace `{name}` has no Pod Security label, and by default Talos denies the speakers there"
        yield POD_SECURITY.at(namespace.resource.span if namespace else install.span, name, message, _FIX)


def _runs_speakers(install: Install) -> bool:
    """Whether a chart or a manifest runs speakers in a known Namespace. The operator manages its own Namespace."""
    if not install.namespace or install.method in ("operator", "unknown"):
        return False
    return dig(install.values, "speaker", "enabled") is not False


def _namespace(setup: Setup) -> Applied | None:
    wanted = ("Namespace", setup.install.namespace)
    return next((item for item in setup.contents.objects if (item.resource.kind, item.resource.name) == wanted), None)


def _is_surely_unlabelled(setup: Setup, namespace: Applied | None) -> bool:
    if _labels_from_argocd(setup).get(_ENFORCE):
        return False
    if namespace:
        # A script that creates it may label it too.
        is_from_script = namespace.owner is not None and namespace.owner.kind == BOOTSTRAP
        return not is_from_script and isinstance(namespace.resource.labels, dict)
    owner = setup.install.chart.owner if setup.install.chart else None
    if owner is None:
        return False
    return dig(owner.spec, "install", "createNamespace") is True or "CreateNamespace=true" in repr(owner.spec)


def _labels_from_argocd(setup: Setup) -> dict[str, Any]:
    owners = [*(chart.owner for chart in setup.contents.charts), *(item.owner for item in setup.contents.objects)]
    labels: dict[str, Any] = {}
    for owner in filter(None, owners):
        if owner.kind == APPLICATION and dig(owner.spec, "destination", "namespace") == setup.install.namespace:
            labels |= map_at(owner.spec, "syncPolicy", "managedNamespaceMetadata", "labels")
    return labels


def _talos_enforces(files: Files, namespace: str) -> bool:
    """Whether the repository configures Talos, and does not relax its admission settings."""
    paths = [path for path in files.paths if _TALOS_CONFIGURATION.search(path) and not in_inactive_folder(path)]
    contents = [files.read(path) for path in paths]
    is_talos = any(b"machine:" in content or b"talosVersion" in content for content in contents)
    is_relaxed = any(_may_relax_admission(content, namespace) for content in contents)
    return is_talos and not is_relaxed and namespace != "kube-system"


def _may_relax_admission(configuration: bytes, namespace: str) -> bool:
    """Whether a Talos configuration may exempt the Namespace. `talosctl gen config` also writes out the defaults."""
    if b"admissionControl" not in configuration:
        return False
    return not _ENFORCES.search(configuration) or namespace.encode() in configuration


def check_pools_applied(
    cluster: CheckedCluster, unapplied_pools: Sequence[str], repository: Repository
) -> Iterator[Diagnostic]:
    setup, files = cluster.setup, repository.files
    if not _engine_applies_no_pool(setup):
        return
    same_root = [other for other in repository.clusters if other.root == setup.root]
    own = repository._replace(clusters=same_root)
    for path in unapplied_pools:
        if kustomization := kustomization_that_omits(path, own):
            message = f"{kustomization} does not list {path}, so MetalLB has no pool"
            yield POOLS_NOT_APPLIED.at(Span(files.source(path), 0, 0), path, message, "add it under `resources`")
            return
    message = f"nothing in {setup.name} applies a pool, so no Service gets an address unless one is applied by hand"
    hint = "have a Kustomization or an Application apply an IPAddressPool and an advertisement"
    is_proven = bool(cluster.services) and not (setup.by_hand or unapplied_pools or _may_get_pools_elsewhere(own))
    yield POOLS_NOT_APPLIED.at(setup.install.span, setup.name, message, hint, severity=None if is_proven else "note")


def _engine_applies_no_pool(setup: Setup) -> bool:
    if setup.root is None or setup.contents.unread:
        return False
    return bool(setup.by_hand) or not setup.contents.has_pools


def _may_get_pools_elsewhere(repository: Repository) -> bool:
    """Whether pools may come from something unreadable, or from a script or template that the engine does not run."""
    cluster, files = repository.clusters[0], repository.files
    for owner in cluster.owners:
        if any(unseen.kind in _COULD_HOLD_POOLS for unseen in owner.unseen):
            return True
    applied = cluster.inputs()
    others = [path for path in files.paths if path not in applied and path.endswith(_SCRIPTS_AND_TEMPLATES)]
    return any(b"AddressPool" in files.read(path) for path in others)
