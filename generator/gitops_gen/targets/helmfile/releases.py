"""helmfile.yaml: each layer's release, and the hooks that run around it."""

from collections.abc import Iterator, Sequence

from gitops_gen.assets import plain_file
from gitops_gen.kube.resource import Manifest
from gitops_gen.layers.model import Layer, Manifests, Release
from gitops_gen.site.model import Site
from gitops_gen.targets.common import kustomize
from gitops_gen.targets.common.settings import documents
from gitops_gen.targets.helmfile import charts
from gitops_gen.targets.helmfile.settings import HelmfileSettings, read_settings
from gitops_gen.targets.model import OutputFiles
from gitops_gen.yamlio.digests import sha256
from gitops_gen.yamlio.tree import merge

ENTRY_FILE = "helmfile.yaml"
_HOOK_SCRIPT = "hook.sh"


def emit(site: Site, layers: Sequence[Layer], substituting: bool) -> OutputFiles:
    files: OutputFiles = {_HOOK_SCRIPT: plain_file(f"helmfile/{_HOOK_SCRIPT}")}
    for layer in layers:
        if isinstance(layer.content, Release):
            files[_values_file(layer)] = [layer.content.gated_values]
        else:
            files |= charts.chart(layer, layers)
        if layer.hold and layer.role == "config":
            files[_hold_file(layer)] = [layer.hold.anchor, layer.hold.blocker]
    files[ENTRY_FILE] = [_helmfile(read_settings(site), layers)]
    return files


def deployed(files: OutputFiles, site: Site, layer: Layer, release: Release) -> Release:
    return release._replace(values=documents(files, _values_file(layer))[0])


def release_name(layer: Layer) -> str:
    return layer.content.name if isinstance(layer.content, Release) else layer.name


def release_id(layer: Layer) -> str:
    return f"{layer.effective_namespace}/{release_name(layer)}"


def _helmfile(settings: HelmfileSettings, layers: Sequence[Layer]) -> Manifest:
    releases = [layer.content for layer in layers if isinstance(layer.content, Release)]
    helmfile: Manifest = {"helmDefaults": _helm_defaults(settings, releases)}
    from_repositories = [release for release in releases if not release.is_oci]
    if from_repositories:
        helmfile["repositories"] = [{"name": _repository_name(item), "url": item.repo} for item in from_repositories]
    helmfile["releases"] = [merge(_entry(layer, layers), settings.releases.get(layer.name, {})) for layer in layers]
    return helmfile


def _helm_defaults(settings: HelmfileSettings, releases: Sequence[Release]) -> Manifest:
    defaults: Manifest = {"wait": True, "timeout": settings.timeout}
    # With `takeOwnership`, the diff would look up objects whose CRDs no hook has applied yet.
    defaults["diffArgs"] = ["--take-ownership=false"]
    if settings.kube_context:
        defaults["kubeContext"] = settings.kube_context
    if all(release.skip_crds for release in releases):
        defaults["skipCRDs"] = True
    return defaults


def _values_file(layer: Layer) -> str:
    """The path of a release's values. A file reaches Helm as it is, whereas Helmfile rewrites inline values."""
    return f"{layer.folder}/values.yaml"


def _hold_file(layer: Layer) -> str:
    return f"{layer.component}/hold/hold.yaml"


def _repository_name(release: Release) -> str:
    """A name that is unique to the URL, because Helmfile overwrites the user's Helm repository of the same name."""
    return f"{release.chart}-{sha256(release.repo.encode())[:8]}"


def _entry(layer: Layer, layers: Sequence[Layer]) -> Manifest:
    entry: Manifest = {"name": release_name(layer), "namespace": layer.effective_namespace, **_chart(layer)}
    entry["labels"] = {"component": layer.component, "layer": layer.role}
    if layer.needs:
        by_name = {other.name: other for other in layers}
        entry["needs"] = [release_id(by_name[name]) for name in layer.needs]
    if not layer.creates_namespace:
        entry["createNamespace"] = False
    if not layer.awaited:
        entry["wait"] = False
    if layer.role == "config":
        entry["takeOwnership"] = True
    entry |= _validation(layer)
    hooks = list(_config_hooks(layer) if layer.role == "config" else _crd_hooks(layer, layers))
    if hooks:
        entry["hooks"] = hooks
    return entry


def _chart(layer: Layer) -> Manifest:
    release = layer.content
    if not isinstance(release, Release):
        return {"chart": f"./{layer.folder}", "skipDeps": True}
    repository = release.repo if release.is_oci else _repository_name(release)
    chart = f"{repository}/{release.chart}"
    return {"chart": _literal(chart), "version": _literal(release.version), "values": [_values_file(layer)]}


def _validation(layer: Layer) -> Manifest:
    """The settings that stop Helm from validating a release against the cluster.

    `helmfile apply` diffs every release before any hook has applied the CRDs, including those that this commit adds.
    """
    if layer.retained:
        return {}
    if isinstance(layer.content, Release) and not layer.content.uses:
        return {"disableValidationOnInstall": True}
    return {"disableValidation": True}


def _config_hooks(layer: Layer) -> Iterator[Manifest]:
    assert isinstance(layer.content, Manifests)
    paths = [f"{layer.folder}/{name}" for name in _files_in_namespace(layer.content, layer.effective_namespace)]
    if layer.hold:
        yield _hook("presync", "hold", layer, _hold_file(layer), *paths)
    yield _hook("presync", "objects", layer, *paths)
    if layer.hold:
        yield _hook("presync", "written", layer, _hold_file(layer))
    # Helmfile runs this one after a failure too.
    synced = _hook("postsync", "synced", layer)
    synced["args"].append("{{ if .Event.Error }}no{{ else }}yes{{ end }}")
    yield synced


def _crd_hooks(layer: Layer, layers: Sequence[Layer]) -> Iterator[Manifest]:
    """The hooks that apply and guard the CRDs. The operator's release has them too, as a selector skips `needs`."""
    crd_layer = next((other for other in layers if other.component == layer.component and other.retained), None)
    if crd_layer is None:
        return
    sources: list[str] = []
    for crd_set in kustomize.referenced_in_git(crd_layer):
        pin = crd_set.pin
        sources += [pin.name, pin.url, pin.tag, pin.path]
    yield _hook("presync", "crds", layer, crd_layer.folder, *sources)
    if crd_layer.crd_sets:
        yield _hook("preuninstall", "guard", layer)


def _files_in_namespace(content: Manifests, namespace: str) -> list[str]:
    """The unencrypted files whose objects are all in the release's namespace, where kubectl and Helm agree."""
    copied = [(copy.name, copy.resources) for copy in content.copies if not copy.encrypted]
    names = []
    for name, resources in (*copied, *content.files.items()):
        if all(resource.namespace in ("", namespace) for resource in resources):
            names.append(name)
    return names


def _hook(event: str, action: str, layer: Layer, *arguments: str) -> Manifest:
    words = map(_literal, (action, layer.effective_namespace, release_name(layer), *arguments))
    context = "{{ .Release.KubeContext | default .Environment.KubeContext }}"
    return {"name": action, "events": [event], "command": "sh", "args": [_HOOK_SCRIPT, context, *words]}


def _literal(text: str) -> str:
    """Escape `{{`, because Helmfile expands Go templates in a release's chart, version and hook arguments."""
    return text.replace("{{", '{{ "{{" }}')
