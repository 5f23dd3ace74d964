"""Flux: a HelmRelease of any API version with its source and values, and the Kustomizations that apply MetalLB."""

from hashlib import sha256
from itertools import takewhile

from gitops_gen.importer.draft import CONFLICT, CONVERTED, LEFT_OUT, NAMESPACE, TARGET, SiteDraft
from gitops_gen.importer.helm_release import ImportedRelease, add_release
from gitops_gen.importer.inputs import ImportInputs
from gitops_gen.importer.located import NOTHING, Located, at, list_of, without
from gitops_gen.importer.values import Values, set_path
from gitops_gen.importer.variables import default_of
from gitops_gen.kube.resource import Resource
from gitops_gen.layers.model import LONGEST_RELEASE_NAME
from gitops_gen.metallb.layers import NAME
from gitops_gen.metallb.upstream import is_metallb_chart
from gitops_gen.versions import parse_version
from gitops_gen.yamlio.tree import Map, copy_map, dig

_FLUX_1 = ("helm.fluxcd.io", "flux.weave.works")
_RELEASE_READ = (
    *("chart", "chartRef", "releaseName", "targetNamespace", "storageNamespace", "values", "valuesFrom"),
    "serviceAccountName",
)
_ACCESS_SETTINGS = ("sourceRef", "decryption", "serviceAccountName")
_INTERVALS = ("interval", "retryInterval")
_APPLIED_BY_BUILD = ("patches", "components", "images", "namePrefix", "nameSuffix")
# These change what is deployed, or where.
_AFFECT_DEPLOYMENT = (
    *_APPLIED_BY_BUILD,
    *("postRenderers", "kubeConfig", "patchesStrategicMerge", "patchesJson6902", "valueFileSecrets"),
)
_HAS_OWN_SETTINGS = "the generated layers have their own settings, which `patches` can change"


def read(inputs: ImportInputs, draft: SiteDraft) -> None:
    kustomizations = inputs.take(lambda item: _applies_metallb(item, inputs))
    for document in kustomizations:
        _add_kustomization(document, {item.name for item in kustomizations}, inputs, draft)
    releases = inputs.take(lambda item: item.kind == "HelmRelease" and is_metallb_chart(_chart_name(item, inputs)))
    for document in releases:
        _add_helm_release(document, inputs, draft)


def _applies_metallb(document: Resource, inputs: ImportInputs) -> bool:
    is_kustomization = (document.group, document.kind) == ("kustomize.toolkit.fluxcd.io", "Kustomization")
    is_named = NAME in document.name + at(document.data, "spec", "path").text
    return is_kustomization and (is_named or inputs.is_built(document))


def _chart_name(document: Resource, inputs: ImportInputs) -> str:
    chart = dig(document.data, "spec", "chart")
    reference = dig(document.data, "spec", "chartRef")
    if not reference:
        return at(chart, "spec", "chart").text or at(chart, "name").text or at(chart, "path").text
    name = at(reference, "name").text
    if source := inputs.peek(at(reference, "kind").text, name, dig(reference, "namespace") or document.namespace):
        return at(source.data, "spec", "url").text or at(source.data, "spec", "chart").text
    return name.removesuffix("-chart").removesuffix("-oci")


def _add_kustomization(document: Resource, ours: set[str], inputs: ImportInputs, draft: SiteDraft) -> None:
    spec = draft.map_at(document.data, "spec")
    draft.set(TARGET, at(document.data, "kind").with_value("flux"))
    draft.set(("flux", "namespace"), at(document.data, "metadata", "namespace"))
    for key in _ACCESS_SETTINGS:
        draft.set(("flux", key), at(spec, key))
    _extend_setting(draft, "substituteFrom", draft.maps_at(spec, "postBuild", "substituteFrom"))
    if inputs.is_shared(document):  # it stays, and will apply the site's Kustomizations
        return
    for key in _INTERVALS:
        if ("flux", key) not in draft.settings:
            draft.set(("flux", key), at(spec, key))
        elif draft.settings["flux", key].value != spec.get(key):
            draft.leave_out(spec, [key], "a site has only one")
    needs = [item for item in draft.maps_at(spec, "dependsOn") if at(item.value, "name").text not in ours]
    _extend_setting(draft, "dependsOn", needs)
    if at(spec, "targetNamespace").text:
        draft.infer(NAMESPACE, at(spec, "targetNamespace"), "the Kustomization puts its objects there")
    if inputs.is_built(document):
        spec = copy_map(spec, *_APPLIED_BY_BUILD)
    else:
        hint = "put the variables that the site uses in a ConfigMap, and name it in `flux.substituteFrom`"
        draft.leave_out(spec.get("postBuild"), ["substitute"], "a site has no such setting", hint, "hazard")
    _leave_out_rest(draft, spec, (*_ACCESS_SETTINGS, *_INTERVALS, "dependsOn", "postBuild", "path", "targetNamespace"))


def _extend_setting(draft: SiteDraft, key: str, items: list[Located]) -> None:
    """Add to the list at `flux.KEY` the items that it lacks."""
    listed = draft.settings.get(("flux", key), Located([])).value
    merged = [at(listed, index) for index in range(len(listed))]
    merged += [item for item in items if item.value not in listed]
    if merged:
        draft.settings["flux", key] = merged[0].with_value(list_of(merged))


def _leave_out_rest(draft: SiteDraft, spec: object, read: tuple[str, ...]) -> None:
    draft.leave_out(spec, _AFFECT_DEPLOYMENT, "a site has no such setting", "carry it over with `patches`", "hazard")
    draft.leave_out_others(spec, (*read, *_AFFECT_DEPLOYMENT), _HAS_OWN_SETTINGS)


def _add_helm_release(document: Resource, inputs: ImportInputs, draft: SiteDraft) -> None:
    spec = draft.map_at(document.data, "spec")
    if not draft.leaves_installer:
        _add_release_settings(document, spec, draft)
    repo, version = _chart_source(document, inputs)
    if not parse_version(version.text):  # a range, which only the cluster has resolved
        version = at(document.data, "status", "history", 0, "chartVersion").otherwise(version)
    own_namespace = at(document.data, "metadata", "namespace")
    namespace = at(spec, "targetNamespace").otherwise(own_namespace)
    values = _values(document, inputs, draft)
    name = at(spec, "releaseName").otherwise(_default_release_name(document))
    add_release(ImportedRelease(document.span, values.tree, version, repo, name, namespace, values.unread), draft)
    if draft.options.target in (None, "flux") and not draft.leaves_installer:
        _keep_identity(document, default_of(namespace).text, draft)


def _add_release_settings(document: Resource, spec: Map, draft: SiteDraft) -> None:
    draft.set(TARGET, at(document.data, "kind").with_value("flux"))
    draft.set(("flux", "serviceAccountName"), at(spec, "serviceAccountName"))
    interval = draft.settings.setdefault(("flux", "interval"), at(spec, "interval"))
    has_interval = interval.value == spec.get("interval")
    _leave_out_rest(draft, spec, (*_RELEASE_READ, "interval") if has_interval else _RELEASE_READ)
    draft.leave_out(document.data.get("metadata"), ["labels", "annotations"], _HAS_OWN_SETTINGS)


def _chart_source(document: Resource, inputs: ImportInputs) -> tuple[Located, Located]:
    """The repository and the version of a HelmRelease's chart."""
    chart = dig(document.data, "spec", "chart")
    if document.group in _FLUX_1:
        return at(chart, "repository"), at(chart, "version").otherwise(at(chart, "ref"))
    reference = dig(document.data, "spec", "chartRef") or dig(chart, "spec", "sourceRef")
    source, version = _follow(reference, document, inputs), at(chart, "spec", "version")
    if source and source.kind == "HelmChart":
        reference, version = dig(source.data, "spec", "sourceRef"), at(source.data, "spec", "version")
        source = _follow(reference, source, inputs)
    if not source:
        return at(reference, "name"), version
    spec = source.data.get("spec")
    if not inputs.draft.leaves_installer:
        _add_source_settings(source, document, inputs.draft)
    if source.kind != "HelmRepository":
        version = at(spec, "ref", "semver").otherwise(at(spec, "ref", "tag"))
    repo = at(reference, "name") if source.kind == "GitRepository" else at(spec, "url")
    return repo, version


def _add_source_settings(source: Resource, release: Resource, draft: SiteDraft) -> None:
    spec = source.data.get("spec")
    if source.kind == "HelmRepository" and at(spec, "url").text.startswith("oci://"):
        draft.set(("flux", "ociRepository"), at(spec, "url").with_value(False))
    draft.leave_out(spec, ["certSecretRef", "proxySecretRef", "verify"], _HAS_OWN_SETTINGS, severity="hazard")
    secret = at(spec, "secretRef")
    draft.set(("metallb", "chartSecretRef"), secret)
    namespace = at(release.data, "spec", "targetNamespace").text or release.namespace
    if secret.value and source.namespace not in ("", namespace):
        message = f"this Secret is in `{source.namespace}`, and the site's source will look for it in `{namespace}`"
        draft.report(CONVERTED, secret.span, message, "create it there too", severity="hazard")


def _follow(reference: object, owner: Resource, inputs: ImportInputs) -> Resource | None:
    kind, name = at(reference, "kind").text, at(reference, "name").text
    return inputs.find(kind, name, dig(reference, "namespace") or owner.namespace) if kind else None


def _default_release_name(document: Resource) -> Located:
    name = at(document.data, "metadata", "name")
    target_namespace = default_of(at(document.data, "spec", "targetNamespace"))
    prefixes = [target_namespace.text]
    if document.group in _FLUX_1:
        prefixes = list(dict.fromkeys([document.namespace or "default", target_namespace.text]))
    text = "-".join(filter(None, [*prefixes, name.text]))
    if len(text) > LONGEST_RELEASE_NAME and "$" not in text:
        text = f"{text[:40]}-{sha256(text.encode()).hexdigest()[:12]}"
    return name.with_value(text)


def _values(document: Resource, inputs: ImportInputs, draft: SiteDraft) -> Values:
    values, spec = Values(inputs, draft), document.data["spec"]
    inline = at(spec, "values")
    values.unread += _chart_values_files(spec)
    for item in draft.maps_at(spec, "valuesFrom"):
        reference = item.value.get("configMapKeyRef", item.value)
        content = NOTHING
        if dig(reference, "kind") == "ConfigMap" or "configMapKeyRef" in item.value:
            content = _config_map_entry(reference, document.namespace, inputs)
        path = at(reference, "targetPath")
        if content.value is None:
            values.unread.append(at(reference, "name").otherwise(item))
        elif path.text:
            quoted = content.text[:1] in ("'", '"') and content.text[-1] == content.text[0]
            values.add(inline)
            values.set(path, content, content.text.strip("'\"") if quoted else content.text, as_text=quoted)
            inline = _without_overridden(inline, path, draft)
        else:
            values.add(content)
    values.add(inline)
    return values


def _chart_values_files(spec: Map) -> list[Located]:
    """The values files that are inside the chart, and so cannot be read here."""
    files = [at(spec, "chart", "spec", key) for key in ("valuesFile", "valuesFiles")]
    return [item for item in files if item.value]


def _config_map_entry(reference: object, namespace: str, inputs: ImportInputs) -> Located:
    config_map = inputs.find("ConfigMap", dig(reference, "name"), namespace)
    key = at(reference, "valuesKey").otherwise(at(reference, "key")).text or "values.yaml"
    return at(config_map.data, "data", key) if config_map else NOTHING


def _without_overridden(inline: Located, target_path: Located, draft: SiteDraft) -> Located:
    """The inline values without the one that a `targetPath` also sets, which is reported.

    Flux's docs say that `targetPath` wins. In its code that holds only where two maps share memory.
    """
    keys = list(takewhile(lambda step: isinstance(step, str), set_path(target_path.text)))
    inline_value = at(inline.value, *keys) if keys else NOTHING
    if inline_value.value is None:
        return inline
    message = "this value is also set by a `targetPath`, which the site follows; Flux may have used either"
    draft.report(CONFLICT, inline_value.span, message, "compare with `helm get values`", severity="hazard")
    return inline.with_value(without(inline.value, *map(str, keys)))


def _keep_identity(document: Resource, namespace: str, draft: SiteDraft) -> None:
    """Keep the release's storage namespace, and warn if the HelmRelease itself is replaced.

    Helm finds a release by its name and storage namespace. If either changes, it installs a second one.
    """
    own_namespace = at(document.data, "metadata", "namespace")
    storage = default_of(at(document.data, "spec", "storageNamespace").otherwise(own_namespace))
    if namespace and storage.text not in ("", namespace) and document.group not in _FLUX_1:
        patch = {"spec": {"targetNamespace": namespace, "storageNamespace": storage.text}}
        draft.patches.append({"target": {"kind": "HelmRelease", "name": NAME}, "patch": patch})
        message = f"Helm stores this release in `{storage.text}`, so the site has a patch that keeps it there"
        draft.report(CONVERTED, storage.span, message, "without it, Flux would install a second release")
    if (document.name, default_of(own_namespace).text or namespace) != (NAME, namespace):
        message = f"this HelmRelease is left out: the generated one is `{NAME}`, in MetalLB's namespace"
        hint = "deleting a HelmRelease uninstalls its release: suspend this one before you remove it"
        draft.report(LEFT_OUT, document.span, message, hint, severity="hazard")
