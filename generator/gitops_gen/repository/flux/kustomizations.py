"""Build a Flux Kustomization's folder and fill in its variables, as kustomize-controller does."""

from collections.abc import Iterator
from typing import Any

from gitops_gen.kube.resource import UNKNOWN, Manifest, Resource, is_encrypted, is_settled
from gitops_gen.kube.variables import resolve
from gitops_gen.repository.builds.kustomize_inputs import kustomization_in, kustomize_build
from gitops_gen.repository.builds.model import BuildJob
from gitops_gen.repository.context import Context
from gitops_gen.repository.files import YAML_SUFFIXES, Files, join
from gitops_gen.repository.flux import sources
from gitops_gen.repository.model import AppliedObject, BuildFailure, Owner, Unseen, list_at, map_at, text_at
from gitops_gen.yamlio.tree import dig

_SUBSTITUTE = "kustomize.toolkit.fluxcd.io/substitute"
_OVERRIDES = {"targetNamespace": "namespace", "namePrefix": "namePrefix", "nameSuffix": "nameSuffix"}
_KUSTOMIZATION_FIELDS = set(
    """
    apiVersion bases buildMetadata commonAnnotations commonLabels components configMapGenerator configurations crds
    generatorOptions generators helmChartInflationGenerator helmCharts helmGlobals imageTags images kind labels
    metadata namePrefix nameSuffix namespace openapi patches patchesJson6902 patchesStrategicMerge replacements
    replicas resources secretGenerator sortOptions transformers validators vars
    """.lower().split()
)


def folder_of(spec: Manifest) -> str:
    return sources.path_in_source(text_at(spec, "path"))


def can_be_read(owner: Owner, context: Context) -> bool:
    """False while its source or its variables may yet turn up in a folder that has not been read."""
    return sources.has_inputs(owner, list_at(owner.spec, "postBuild", "substituteFrom"), context)


def plan(owner: Owner, context: Context) -> list[BuildJob]:
    source, folder = sources.source_of(owner), folder_of(owner.spec)
    if owner.spec.get("path") and not text_at(owner.spec, "path"):
        owner.unseen.append(Unseen("variable", f"the path of {owner.ref.qualified_name}"))
        return []
    tree = sources.tree_of(source, context)
    if tree is None or tree.in_submodule(folder):
        owner.unseen.append(Unseen("other source", f"{sources.address_of(source, context)}//{folder}"))
        return []
    folder = tree.resolve(folder)
    if not tree.is_folder(folder):
        owner.failure = _missing_path(owner, folder, context.files)
        return []
    return [folder_build(tree, folder, _spec_for_kustomize(owner))]


def _missing_path(owner: Owner, folder: str, files: Files) -> BuildFailure:
    if files.is_file(folder):
        reason = "is a file, not a folder"
    elif files.is_folder(folder):
        reason = "is left out of its source"
    else:
        reason = "does not exist"
    return BuildFailure(f"its path `{folder}` {reason}", owner.at("spec", "path"), folder)


def _spec_for_kustomize(owner: Owner) -> Manifest:
    """The spec with no UNKNOWN in what Kustomize reads: a field with an unreadable variable is passed as written."""
    written = map_at(owner.declaration.built, "spec") if owner.declaration else {}
    spec = dict(owner.spec)
    for key in (*_OVERRIDES, "patches", "components", "images"):
        if key in spec and not is_settled(spec[key]):
            spec[key] = written[key]
    return spec


def folder_build(tree: Files, folder: str, spec: Manifest) -> BuildJob:
    """Flux writes its own fields into the folder's kustomization, and lists the files itself where there is none."""
    components, unknown = _components(tree, folder, spec)
    additions = {"patches": list_at(spec, "patches"), "components": components, "images": list_at(spec, "images")}

    def edit(written: Manifest) -> Manifest:
        kustomization = _as_flux_reads_it(written)
        if kustomization_in(tree, folder) is None:
            kustomization["resources"] = ["./" + path.removeprefix(f"{folder}/") for path in _scan(tree, folder)]
        for key, field in _OVERRIDES.items():
            if spec.get(key):
                kustomization[field] = spec[key]
        for field, entries in additions.items():
            if entries:
                kustomization[field] = [*list_at(kustomization, field), *entries]
        return kustomization

    build = kustomize_build(tree, folder, edit)
    for component in unknown:
        build.leave_out(Unseen("variable", component))
    return build


def _as_flux_reads_it(written: Manifest) -> Manifest:
    """Kustomize rejects an unknown field, and a number for an image's tag. In the top folder, Flux lets both pass."""
    kustomization = {key: value for key, value in written.items() if key.lower() in _KUSTOMIZATION_FIELDS}
    if images := list_at(kustomization, "images"):
        kustomization["images"] = [_with_tag_as_text(image) for image in images]
    return kustomization


def _with_tag_as_text(image: Any) -> Any:
    tag = dig(image, "newTag")
    return {**image, "newTag": str(tag)} if isinstance(tag, int | float) else image


def _components(tree: Files, folder: str, spec: Manifest) -> tuple[list[str], list[str]]:
    """The components to build, and the components whose path has a variable that cannot be read."""
    known, unknown = [], []
    for component in map(str, list_at(spec, "components")):
        if "${" in component:
            unknown.append(component)
        elif spec.get("ignoreMissingComponents") is not True or tree.is_folder(tree.resolve(join(folder, component))):
            known.append(component)
    return known, unknown


def _scan(tree: Files, folder: str) -> Iterator[str]:
    """The resources that Flux lists for a folder with no kustomization."""
    for path in tree.children(folder):
        if not tree.is_folder(path):
            if path.endswith(YAML_SUFFIXES):
                yield path
        elif kustomization_in(tree, path):
            yield path
        else:
            yield from _scan(tree, path)


def finish(owner: Owner, context: Context) -> None:
    if "kubeConfig" in owner.spec:
        owner.destination = sources.remote_cluster(owner)
    if not owner.spec.get("postBuild"):
        return
    variables, complete = _variables(owner, context)
    if complete:
        owner.variable_names = set(variables)
    if variables or not complete:
        owner.objects = [_substituted(applied, variables, complete) for applied in owner.objects]


def _variables(owner: Owner, context: Context) -> tuple[dict[str, str | None], bool]:
    """Each variable's value, or None where it cannot be read; and whether all the variables' names are known."""
    variables: dict[str, str | None] = {}
    complete = True
    for entry in list_at(owner.spec, "postBuild", "substituteFrom"):
        ref = sources.local_reference(entry, owner)
        holder = context.objects.get(ref)
        if holder is None:
            holder = next((applied for applied in owner.objects if applied.ref == ref), None)
        if holder is None:
            complete = False
            owner.unread_variables.append(ref)
        elif ref.kind == "Secret":
            # Even an unencrypted Secret is left unread, so that no message can show its values.
            variables.update(dict.fromkeys([*map_at(holder.data, "data"), *map_at(holder.data, "stringData")]))
            owner.unread_variables.append(ref)
        else:
            variables.update({name: _as_text(value) for name, value in map_at(holder.data, "data").items()})
    variables.update({name: _as_text(value) for name, value in map_at(owner.spec, "postBuild", "substitute").items()})
    return variables, complete


def _as_text(value: Any) -> str | None:
    if value is UNKNOWN or is_encrypted(value):
        return None
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value).replace("\n", "")


def _substituted(applied: AppliedObject, variables: dict[str, str | None], complete: bool) -> AppliedObject:
    toggles = [dig(applied.data, "metadata", section, _SUBSTITUTE) for section in ("labels", "annotations")]
    if "disabled" in toggles or "${" not in repr(applied.data):
        return applied
    if applied.kind == "Secret":
        resolved, _ = resolve(Resource(applied.data), variables, complete)
        data = resolved.data
    else:
        # `resolve` leaves a top-level `data` unknown, and a ConfigMap's may hold a chart's values or more variables.
        resolved, _ = resolve(Resource({"object": applied.data}), variables, complete)
        data = resolved.data["object"]
    return AppliedObject(data, applied.file, applied.files, applied.data)
