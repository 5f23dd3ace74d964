"""List the files that Kustomize would read for a folder, and take out whatever it would download or execute."""

import posixpath
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Source, Span
from gitops_gen.kube.crds import KUSTOMIZATION_FILES
from gitops_gen.kube.resource import Manifest
from gitops_gen.repository.builds import helm_inputs
from gitops_gen.repository.builds.model import BuildJob
from gitops_gen.repository.files import Files, join, parent_of
from gitops_gen.repository.model import BuildFailure, Unseen, list_at, map_at, text_at
from gitops_gen.yamlio.digests import sha256
from gitops_gen.yamlio.lenient import parse_keeping_last
from gitops_gen.yamlio.tree import dig

ManifestEdit = Callable[[Manifest], Manifest]

# The fields, of a kustomization or of a built-in plugin, that name a file or a list of files.
_FILE_FIELDS = {"path", "paths", "files", "envs", "env", "targetfilepath"}
_FILE_FIELDS |= {"crds", "configurations", "patchesstrategicmerge"}
# The fields whose entries have such fields in turn.
_NESTING_FIELDS = {"patches", "patchesjson6902", "replacements", "configmapgenerator", "secretgenerator", "openapi"}
_FOLDER_FIELDS = {"resources", "bases", "components"}
_PLUGIN_FIELDS = {"generators", "transformers", "validators"}
# These reach beyond their own folder when several folders are built in one process.
_UNSHARED_FIELDS = {"vars", "crds", "openapi", "nameprefix", "namesuffix", "helmcharts", *_PLUGIN_FIELDS}
# Kustomize fills in the namespace of such a reference if its target was renamed, and a shared process renames all.
_NAMESPACED_REFERENCE = re.compile(rb"subjects|WebhookConfiguration|APIService")
_EDITED_FIELDS = ["resources", "namespace", "namePrefix", "nameSuffix", "patches", "components", "images"]
_EDITED_FIELDS += ["buildMetadata", "helmCharts", "helmGlobals", "labels", "commonAnnotations", "replicas"]
_SPELLINGS = {field.lower(): field for field in _EDITED_FIELDS}
_REMOTE = re.compile(r"[a-z][a-z0-9+]*://|git::|[\w.-]+@[\w.-]+[:/]|github\.com[:/]", re.IGNORECASE)


def kustomization_in(tree: Files, folder: str) -> str | None:
    for name in KUSTOMIZATION_FILES:
        path = join(folder, name)
        if tree.is_file(tree.resolve(path)):
            return path
    return None


def kustomize_build(tree: Files, folder: str, edit: ManifestEdit, inflates_charts: bool = False) -> BuildJob:
    """The build of a folder. `edit` changes its kustomization as the engine does, or fills in an empty one."""
    build = BuildJob("kustomize", tree, folder)
    scanner = _Scanner(build, inflates_charts)
    scanner.add_kustomization(kustomization_in(tree, folder) or join(folder, KUSTOMIZATION_FILES[0]), edit)
    if any(_NAMESPACED_REFERENCE.search(content) for content in build.staged.values()):
        build.batch = None
    return build


@lru_cache(maxsize=256)
def _parsed(source: Source) -> list[Any]:
    return parse_keeping_last(source)


class _Scanner:
    def __init__(self, build: BuildJob, inflates_charts: bool) -> None:
        self.build = build
        self.tree = build.tree
        self.inflates_charts = inflates_charts
        self.visited: set[str] = set()

    def add_kustomization(self, file: str, edit: ManifestEdit | None = None) -> None:
        if file in self.visited:
            return
        self.visited.add(file)
        written = dig(self.documents(file), 0) or {}
        if not isinstance(written, dict):
            self.build.fail(BuildFailure(f"{file} is not a kustomization", Span(self.tree.source(file), 0, 0)))
            return
        # Kustomize takes a field's name in any case.
        kustomization: Manifest = {_SPELLINGS.get(key.lower(), str(key)): value for key, value in written.items()}
        if edit:
            kustomization = edit(kustomization)
        if any(value and key.lower() in _UNSHARED_FIELDS for key, value in kustomization.items()):
            self.build.batch = None
        kept = self.without_remote_files(self.without_remote_charts(kustomization, file), file)
        self.build.stage_document(file, kept | {"buildMetadata": ["originAnnotations"]})

    def documents(self, file: str) -> list[Any]:
        try:
            return _parsed(self.tree.source(self.tree.resolve(file)))
        except Refused as refusal:
            error = refusal.diagnostics[0]
            self.build.fail(BuildFailure(error.message, error.span))
            return []

    def without_remote_files(self, settings: Manifest, file: str) -> Manifest:
        """Stage each local file that `settings` names, and return `settings` without the remote ones."""
        kept = dict(settings)
        for key, value in settings.items():
            field = key.lower()
            if isinstance(value, list):
                entries = [self.entry(field, item, file) for item in value]
                kept[key] = [entry for entry in entries if entry is not None]
            else:
                kept[key] = self.entry(field, value, file)
        return kept

    def entry(self, field: str, value: Any, file: str) -> Any:
        """The entry as it is staged, or None to leave it out."""
        if isinstance(value, dict) and field in _NESTING_FIELDS:
            return self.nested_entry(value, file)
        if not isinstance(value, str) or not value:
            return value
        if field in _FOLDER_FIELDS:
            return self.resource(value, file)
        if field in _PLUGIN_FIELDS:
            return self.plugin(value, file)
        return self.file_entry(field, value, file) if field in _FILE_FIELDS else value

    def nested_entry(self, settings: Manifest, file: str) -> Manifest | None:
        """Stage a patch, a replacement or a generator. None if the file at its `path` is left out."""
        kept = self.without_remote_files(settings, file)
        lost_its_file = any(key.lower() == "path" and kept[key] != settings[key] for key in settings)
        return None if lost_its_file else kept

    def resource(self, entry: str, file: str) -> str | None:
        path = self.local_path(entry, file)
        if path is None:
            return None
        if self.tree.is_file(path):
            self.build.stage(path)
            self.build.resource_files.add(path)
        elif nested := kustomization_in(self.tree, path):
            self.add_kustomization(nested)
        else:
            self.fail_at(entry, file, f"{file} lists `{entry}`, which has no kustomization.yaml")
        return self.staged_name(entry, path, file)

    def file_entry(self, field: str, entry: str, file: str) -> str | None:
        if field in ("patchesstrategicmerge", "paths") and re.search(r"\n|: ", entry):
            return entry  # the patch itself
        name = entry.split("=", 1)[-1] if field == "files" else entry  # a generator takes KEY=FILE
        if field in ("files", "envs", "env") and _REMOTE.match(name):
            self.build.is_exact = False  # only the content of a ConfigMap is missing, and no object
            return None
        path = self.local_path(name, file)
        if path is None:
            return None
        if not self.tree.is_file(path):
            self.fail_at(name, file, f"{file} needs a file at `{name}`, which is a folder")
            return None
        self.build.stage(join(parent_of(file), name))
        self.note_effects(field, self.tree.read(path))
        return entry

    def note_effects(self, field: str, content: bytes) -> None:
        if b"ENC[" in content:
            self.build.is_exact = False  # Flux decrypts it before the build
        if field == "configurations" and self.build.batch is not None:
            # Transformer configurations apply to the whole process, so only builds with equal ones share it.
            self.build.batch += sha256(content)

    def plugin(self, entry: str, file: str) -> str | None:
        """Stage a generator, a transformer or a validator. Only Kustomize's built-in ones are kept."""
        path = join(parent_of(file), entry)
        configurations = self.documents(path) if self.tree.is_file(path) else _inline_documents(entry)
        if not configurations or not all(map(_is_harmless_builtin, configurations)):
            name = f"inline in {file}" if "\n" in entry else path
            self.build.leave_out(Unseen("plugin", name))
            return None
        kept = [self.without_remote_files(configuration, file) for configuration in configurations]
        if kept != configurations:
            return None
        if self.tree.is_file(path):
            self.build.stage(path)
        return entry

    def local_path(self, entry: str, file: str) -> str | None:
        path = self.tree.resolve(join(parent_of(file), entry))
        if _REMOTE.match(entry) or self.tree.in_submodule(path):
            self.build.leave_out(Unseen("remote base", entry))
        elif posixpath.isabs(entry) or join(parent_of(file), entry).startswith("../"):
            self.fail_at(entry, file, f"{file} lists `{entry}`, which is outside the repository")
        elif self.tree.is_file(path) or self.tree.is_folder(path):
            return path
        else:
            self.fail_at(entry, file, f"{file} lists `{entry}`, which does not exist")
        return None

    def staged_name(self, entry: str, path: str, file: str) -> str:
        """Rewrite an entry that goes through a link or an inner `..`, as what it passes through may not be staged."""
        if path == join(parent_of(file), entry) and "/../" not in entry.lstrip("./"):
            return entry
        return posixpath.relpath(f"/{path}", f"/{parent_of(file)}")

    def fail_at(self, entry: str, file: str, message: str) -> None:
        source = self.tree.source(file)
        start = source.text.find(entry)
        self.build.fail(BuildFailure(message, Span(source, start, start + len(entry)) if start >= 0 else None))

    def without_remote_charts(self, kustomization: Manifest, file: str) -> Manifest:
        """Keep only the local `helmCharts`. Flux inflates no chart, so for it the field stays and the build fails."""
        if not self.inflates_charts:
            return kustomization
        kept = {key: value for key, value in kustomization.items() if key.lower() != "helmchartinflationgenerator"}
        if len(kept) < len(kustomization):
            self.build.leave_out(Unseen("plugin", f"helmChartInflationGenerator in {file}"))
        if "helmCharts" in kept:
            home = text_at(kept, "helmGlobals", "chartHome") or "charts"
            kept["helmCharts"] = self.local_charts(list_at(kept, "helmCharts"), parent_of(file), home)
            kept["helmGlobals"] = {"chartHome": home}
        return kept

    def local_charts(self, entries: list[Any], folder: str, home: str) -> list[Manifest]:
        staged = [helm_inputs.stage_inflated_chart(self.build, map_at(entry), folder, home) for entry in entries]
        return [entry for entry in staged if entry]


def _inline_documents(entry: str) -> list[Any]:
    try:
        return parse_keeping_last(Source("", entry))
    except Refused:
        return []


def _is_harmless_builtin(configuration: Any) -> bool:
    """Whether a plugin is built in, and is not the Helm generator, which would download charts."""
    return dig(configuration, "apiVersion") == "builtin" and "Helm" not in text_at(configuration, "kind")
