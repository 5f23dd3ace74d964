"""The files that put gitops-gen into pre-commit, Renovate and CI."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from gitops_gen.assets import render_template
from gitops_gen.init import linters, renovate
from gitops_gen.init.ignore_patterns import as_ignore_line, as_regex
from gitops_gen.init.origin import Origin
from gitops_gen.init.repo_paths import GENERATED, Layout
from gitops_gen.yamlio.write import text

# Renovate reads the first of these that exists.
_RENOVATE_NAMES = (
    *("renovate.json", "renovate.jsonc", "renovate.json5"),
    *(".github/renovate.json", ".github/renovate.jsonc", ".github/renovate.json5"),
    *(".gitlab/renovate.json", ".gitlab/renovate.jsonc", ".gitlab/renovate.json5"),
    *(".renovaterc", ".renovaterc.json", ".renovaterc.jsonc", ".renovaterc.json5"),
)
# A list of strings as `json.dumps` indents it: what precedes the [, a line for each item, and any comma after the ].
_STRING_LIST = r'(?m)^(?P<start>.*)\[\n(?P<items>(?: *".*\n)+) *\](?P<comma>,?)$'
_PRETTIER_WIDTH = 80


class SetupFile(NamedTuple):
    names: tuple[str, ...]  # the one to write, then the others that the tool also reads
    content: str
    addition: str = ""  # what a user's own file needs; nothing if any content will do

    def find_in(self, top: Path) -> Path | None:
        """The user's own file, under any of the names."""
        for name in self.names:
            if os.path.lexists(top / name):
                return top / name
        return None


def pre_commit_files(top: Path, origin: Origin, layout: Layout) -> list[SetupFile]:
    """The pre-commit configuration, and an ignore file for each linter in use.

    Other hooks must skip the output: they fail on Helm templates, and on the size and style of upstream's CRDs.
    """
    ignored = [as_ignore_line(path) for path in layout.outputs]
    excluded = [as_regex(path) for path in layout.outputs]
    if layout.owns_generated:
        ignored.insert(0, f"{GENERATED}/")
        excluded.insert(0, f"(^|/){GENERATED}/")
    hooks = {"url": text(origin.url), "revision": text(origin.revision), "excluded": excluded}
    files = [_from_template((".pre-commit-config.yaml",), "pre-commit-config.yaml", **hooks)]
    if linters.uses(top, "prettier"):
        files.append(_from_template((".prettierignore",), "prettierignore", ignored=ignored))
    if linters.uses(top, "yamllint"):
        files.append(_from_template((".yamllint.yaml", ".yamllint", ".yamllint.yml"), "yamllint.yaml", ignored=ignored))
    return files


def renovate_file(settings: Mapping[str, Any]) -> SetupFile:
    return SetupFile(_RENOVATE_NAMES, as_json(renovate.whole_file(settings)), as_json(settings))


def ci_file(host: str, origin: Origin, regenerating: bool) -> SetupFile:
    name = ".github/workflows/gitops-gen.yaml" if host == "github" else ".gitlab-ci.yml"
    return _from_template(
        (name,),
        f"{host}.yaml",
        url=text(origin.url),
        revision=text(origin.revision),
        action=origin.action,
        regenerating=regenerating,
        author=renovate.CI_AUTHOR,
    )


def as_json(value: Mapping[str, Any]) -> str:
    """Indented JSON with short lists of strings on one line, as prettier writes it."""

    def on_one_line(match: re.Match[str]) -> str:
        items = " ".join(item.strip() for item in match["items"].splitlines())
        line = f"{match['start']}[{items}]{match['comma']}"
        return line if len(line) <= _PRETTIER_WIDTH else match[0]

    return re.sub(_STRING_LIST, on_one_line, json.dumps(value, indent=2)) + "\n"


def _from_template(names: tuple[str, ...], template: str, **values: object) -> SetupFile:
    content = render_template(f"init/{template}.j2", whole=True, **values)
    addition = render_template(f"init/{template}.j2", whole=False, **values)
    return SetupFile(names, content, addition)
