"""The parameters that an ApplicationSet's generators give, one set for each Application."""

import posixpath
import re
from collections.abc import Callable
from typing import Any

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.repository import globs
from gitops_gen.repository.argocd import applications
from gitops_gen.repository.argocd.templates import CannotExpand, flattened, render_each
from gitops_gen.repository.context import Context
from gitops_gen.repository.files import parent_of
from gitops_gen.repository.model import list_at, map_at, text_at
from gitops_gen.yamlio.lenient import parse_keeping_last
from gitops_gen.yamlio.tree import merge

Parameters = dict[str, Any]


class Generators:
    """Expands generators. Go templates get nested parameters; the older ones get flat keys such as `path.basename`."""

    def __init__(self, context: Context, go_template: bool) -> None:
        self.context = context
        self.go_template = go_template
        self.inputs: set[str] = set()

    def expand(self, generator: Any) -> list[Parameters]:
        """A generator's parameter sets. Raises CannotExpand for a generator that queries a cluster or a server."""
        kinds = {"list": self.listed, "git": self.git, "matrix": self.matrix, "merge": self.merged}
        kind = next((key for key in map_at(generator) if key != "selector"), "")
        if kind not in kinds:
            raise CannotExpand(f"its `{kind}` generator")
        found = kinds[kind](map_at(generator, kind))
        return [parameters for parameters in found if _is_selected(parameters, map_at(generator, "selector"))]

    def listed(self, settings: dict[str, Any]) -> list[Parameters]:
        if settings.get("elementsYaml"):
            raise CannotExpand("`elementsYaml`")
        return [self.flattened_if_needed(map_at(element)) for element in list_at(settings, "elements")]

    def flattened_if_needed(self, parameters: Parameters) -> Parameters:
        return parameters if self.go_template else flattened(parameters)

    def git(self, settings: dict[str, Any]) -> list[Parameters]:
        if not applications.is_this_repository(settings, self.context):
            raise CannotExpand(f"its generator on {text_at(settings, 'repoURL')}")
        if settings.get("directories"):
            found = [self.path_parameters(folder, "", settings) for folder in self.folders(settings)]
        else:
            found = self.file_parameters(settings)
        if not settings.get("values"):
            return found
        values = render_each({"values": settings["values"]}, found, self.go_template, self.context)
        return [parameters | self.flattened_if_needed(added) for parameters, added in zip(found, values, strict=True)]

    def folders(self, settings: dict[str, Any]) -> list[str]:
        visible = [folder for folder in self.context.files.folders() if "/." not in f"/{folder}"]
        # Go's path.Match has no `**`.
        rules = []
        for rule in list_at(settings, "directories"):
            rules.append({**map_at(rule), "path": text_at(rule, "path").replace("**", "*")})
        return _selected_paths(visible, rules, globs.matches_path)

    def file_parameters(self, settings: dict[str, Any]) -> list[Parameters]:
        files = self.context.files
        found = []
        # By default Argo CD asks git, in whose patterns `*` also matches a slash.
        for path in _selected_paths(sorted(files.paths), list_at(settings, "files"), globs.matches_text):
            self.inputs.add(path)
            try:
                documents = parse_keeping_last(files.source(path)) or [{}]
            except Refused:
                raise CannotExpand(f"{path}, which is not valid YAML") from None
            entries = list_at(documents, 0) or documents[:1]
            place = self.path_parameters(parent_of(path), posixpath.basename(path), settings)
            found += [self.flattened_if_needed(map_at(entry)) | place for entry in entries]
        return found

    def path_parameters(self, folder: str, file: str, settings: dict[str, Any]) -> Parameters:
        name, segments = posixpath.basename(folder), folder.split("/")
        details = {"basename": name, "basenameNormalized": _normalized(name)}
        if file:
            details |= {"filename": file, "filenameNormalized": _normalized(file)}
        parameters: Parameters
        if self.go_template:
            parameters = {"path": {"path": folder, "segments": segments, **details}}
        else:
            parameters = {"path": folder, **flattened({"path": details})}
            parameters |= {f"path[{index}]": segment for index, segment in enumerate(segments)}
        prefix = text_at(settings, "pathParamPrefix")
        return self.flattened_if_needed({prefix: parameters}) if prefix else parameters

    def matrix(self, settings: dict[str, Any]) -> list[Parameters]:
        generators = list_at(settings, "generators")
        if len(generators) != 2:
            raise CannotExpand("a matrix that does not have two generators")
        first = self.expand(generators[0])
        # The second generator may use the parameters of the first.
        rendered = render_each(generators[1], first, self.go_template, self.context)
        found = []
        for outer, generator in zip(first, rendered, strict=True):
            found += [merge(inner, outer) for inner in self.expand(generator)]
        return found

    def merged(self, settings: dict[str, Any]) -> list[Parameters]:
        keys = [str(key) for key in list_at(settings, "mergeKeys")]

        def identity(parameters: Parameters) -> tuple[str, ...]:
            flat = flattened(parameters)
            return tuple(flat.get(key, "") for key in keys)

        generators = list_at(settings, "generators") or [{}]
        found = {identity(parameters): parameters for parameters in self.expand(generators[0])}
        for generator in generators[1:]:
            for override in self.expand(generator):
                key = identity(override)
                if key in found:
                    found[key] = merge(found[key], override)
        return list(found.values())


def _selected_paths(paths: list[str], rules: list[Any], matches: Callable[[str, str], bool]) -> list[str]:
    """The paths that match a rule. A rule with `exclude` wins, wherever it is in the list."""
    selected = []
    for path in paths:
        matching = [rule for rule in rules if matches(text_at(rule, "path").removeprefix("./"), path)]
        if matching and not any(rule.get("exclude") is True for rule in matching):
            selected.append(path)
    return selected


def _normalized(name: str) -> str:
    return re.sub(r"[^a-z0-9.-]", "-", name.lower()).strip("-.")


def _is_selected(parameters: Parameters, selector: dict[str, Any]) -> bool:
    labels = flattened(parameters) if selector else {}
    if any(labels.get(key) != value for key, value in map_at(selector, "matchLabels").items()):
        return False
    for requirement in list_at(selector, "matchExpressions"):
        value = labels.get(text_at(requirement, "key"))
        is_listed = value in list_at(requirement, "values")
        outcomes = {"In": is_listed, "NotIn": not is_listed, "Exists": value is not None, "DoesNotExist": value is None}
        if not outcomes.get(text_at(requirement, "operator")):
            return False
    return True
