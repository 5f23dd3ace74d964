"""The files that a Flux source passes on, where they come from this repository."""

import posixpath
import re
from typing import Any

from gitops_gen.repository import globs
from gitops_gen.repository.context import Context
from gitops_gen.repository.files import Files, join, parent_of
from gitops_gen.repository.model import AppliedObject, Owner, Ref, list_at, map_at, text_at
from gitops_gen.repository.urls import is_pinned, repository_id

_IGNORE_FILE = ".sourceignore"
# source-controller drops these unless the repository has patterns of its own.
_IGNORED_BY_DEFAULT = re.compile(
    r"\.(?:jpe?g|gif|png|wmv|flv|tar\.gz|zip)$|/\.(?:github|circleci)/|/cloudbuild\.yaml$|/\.(?:sops|flux)\.yaml$"
    r"|/(?:\.travis|\.gitlab-ci|appveyor|\.drone|codeship-services|codeship-steps|\.goreleaser)\.yml$"
)


def reference(entry: Any, owner_namespace: str, default_kind: str = "") -> Ref:
    """Read a `sourceRef`, a `chartRef` or an entry of `dependsOn`. If a part is unknown, the name is empty."""
    namespace = text_at(entry, "namespace")
    if map_at(entry).get("namespace") and not namespace:
        return Ref(default_kind, "", "")
    return Ref(text_at(entry, "kind") or default_kind, namespace or owner_namespace, text_at(entry, "name"))


def source_of(owner: Owner) -> Ref:
    """The source that a Kustomization or a HelmRelease names."""
    spec = owner.spec
    entry = spec.get("sourceRef") or spec.get("chartRef") or map_at(spec, "chart", "spec", "sourceRef")
    return reference(entry, owner.ref.namespace)


def local_reference(entry: Any, owner: Owner) -> Ref:
    """Read an entry of `valuesFrom` or `substituteFrom`, which is always in the owner's namespace."""
    return Ref(text_at(entry, "kind"), owner.ref.namespace, text_at(entry, "name"))


def has_inputs(owner: Owner, entries: list[Any], context: Context) -> bool:
    """Whether the owner's source, and each ConfigMap that `entries` name, has been read."""
    source = source_of(owner)
    if not (source in context.objects or source in context.own_sources or source in context.artifact_generators):
        return False
    refs = [local_reference(entry, owner) for entry in entries]
    return all(ref in context.objects for ref in refs if ref.kind == "ConfigMap")


def path_in_source(path: str) -> str:
    """Normalise a path as Flux does: it stays inside the source, even if it starts with `/` or `..`."""
    return join("", path).lstrip("/") or "."


def address_of(source: Ref, context: Context) -> str:
    declared = context.objects.get(source)
    url = text_at(declared.data, "spec", "url") if declared else ""
    return url or f"{source.kind} {source.qualified_name}"


def tree_of(source: Ref, context: Context) -> Files | None:
    """The files that a source provides. None if they come from another repository."""
    if source not in context.trees:
        context.trees[source] = None  # an artifact may name itself as its source
        declared = context.objects.get(source)
        if generator := context.artifact_generators.get(source):
            context.trees[source] = _generated_artifact(generator, source.name, context)
        elif source in context.own_sources and context.source_folder != ".":
            context.trees[source] = _pushed_folder(context, declared)
        elif source in context.own_sources or (declared and _is_this_repository(declared, context)):
            context.trees[source] = _without_ignored(context.files, declared)
    return context.trees[source]


def _pushed_folder(context: Context, source: AppliedObject | None) -> Files | None:
    if context.source_folder is None:
        return None
    files = _without_ignored(context.files, source)
    prefix = f"{context.source_folder}/"
    origins = {path.removeprefix(prefix): files.resolve(path) for path in files.below(context.source_folder)}
    return files.copied(origins)


def _is_this_repository(source: AppliedObject, context: Context) -> bool:
    spec = map_at(source.data, "spec")
    revision = map_at(spec, "ref")
    if source.kind != "GitRepository" or repository_id(text_at(spec, "url")) not in context.own_urls:
        return False
    if revision.keys() & {"tag", "semver", "commit"} or is_pinned(text_at(revision, "name")):
        return False
    own = [context.objects[ref] for ref in context.own_sources if ref in context.objects]
    branches = {text_at(applied.data, "spec", "ref", "branch") for applied in own} - {""}
    return not branches or text_at(revision, "branch") in (*branches, "")


def _without_ignored(files: Files, source: AppliedObject | None) -> Files:
    spec = map_at(source.data, "spec") if source else {}
    rules = _ignore_rules(files, text_at(spec, "ignore"))

    def is_ignored(path: str) -> bool:
        if not rules:
            return _IGNORED_BY_DEFAULT.search(f"/{path}") is not None
        # Unlike git, Flux tests each file on its own. The last rule that matches decides.
        for rule, ignores in reversed(rules):
            if rule.fullmatch(path):
                return ignores
        return False

    tree = files.without(is_ignored)
    # Whatever `include` brings from other repositories is as unreadable as a submodule.
    for included in list_at(spec, "include"):
        tree.submodules.append(join(".", text_at(included, "toPath") or text_at(included, "repository", "name")))
    return tree


def _ignore_rules(files: Files, own_patterns: str) -> list[tuple[re.Pattern[str], bool]]:
    """The ignore rules in order: each .sourceignore from the top down, and then the source's own `ignore`."""
    paths = sorted((path for path in files.paths if path.endswith(_IGNORE_FILE)), key=len)
    texts = [(parent_of(path), files.source(path).text) for path in paths]
    rules = []
    for folder, text in (*texts, (".", own_patterns)):
        for line in text.splitlines():
            if line.strip() and not line.startswith("#"):
                rules.append(_ignore_rule(folder, line.strip()))
    return rules


def _ignore_rule(folder: str, line: str) -> tuple[re.Pattern[str], bool]:
    """Compile a line in the syntax of .gitignore. Also returns whether a match is ignored, or included again."""
    pattern = line.removeprefix("!")
    prefix = "" if folder == "." else re.escape(f"{folder}/")
    if "/" not in pattern.rstrip("/"):
        prefix += "(?:.*/)?"
    suffix = "/.*" if pattern.endswith("/") else "(?:/.*)?"
    return re.compile(prefix + globs.to_regex(pattern.strip("/")) + suffix), not line.startswith("!")


def _generated_artifact(generator: AppliedObject, name: str, context: Context) -> Files | None:
    trees = {}
    for source in list_at(generator.data, "spec", "sources"):
        trees[f"@{text_at(source, 'alias')}"] = tree_of(reference(source, generator.namespace), context)
    artifact = next(item for item in list_at(generator.data, "spec", "artifacts") if text_at(item, "name") == name)
    origins: dict[str, str] = {}
    for copy in list_at(artifact, "copy"):
        alias, _, pattern = text_at(copy, "from").partition("/")
        tree = trees.get(alias)
        if tree is None or text_at(copy, "strategy") not in ("", "Overwrite"):
            return None
        origins.update(_copies(tree, pattern, copy))
    return context.files.copied(origins)


def _copies(tree: Files, pattern: str, copy: Any) -> dict[str, str]:
    """Map each new path to its origin, as `cp -r` would. A folder keeps its name; a pattern loses its fixed prefix."""
    destination = text_at(copy, "to").partition("/")[2]
    path = join(".", pattern)
    if tree.is_file(path):
        if not destination or destination.endswith("/"):
            destination += posixpath.basename(path)
        return {join(".", destination): tree.original(path)}
    start, matches = _matching_files(tree, path)
    excluded = [f"**/{pattern}" for pattern in list_at(copy, "exclude")]
    copies = {}
    for file in matches:
        if not any(globs.matches_path(pattern, file) for pattern in excluded):
            relative = posixpath.relpath(f"/{file}", f"/{start}")
            copies[join(destination or ".", relative)] = tree.original(tree.resolve(file))
    return copies


def _matching_files(tree: Files, path: str) -> tuple[str, list[str]]:
    """The folder that the copies' names start from, and the files of a folder or a pattern."""
    if tree.is_folder(path):
        return parent_of(path), list(tree.below(path))
    start = parent_of(re.split(r"[*?\[{]", path)[0])
    return start, [file for file in tree.below(start) if globs.matches_path(path, file)]


def remote_cluster(owner: Owner) -> str:
    """A name for the cluster that an owner with `kubeConfig` applies to."""
    settings = map_at(owner.spec, "kubeConfig")
    name = text_at(settings, "secretRef", "name") or text_at(settings, "configMapRef", "name")
    return f"{owner.ref.namespace}/{name}"
