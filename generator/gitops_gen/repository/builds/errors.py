"""Shorten an error from Kustomize or Helm to its cause, and redact the values that it quotes."""

import re

from gitops_gen.repository.builds.model import BuildJob
from gitops_gen.repository.files import join

# Kustomize reports an error once for each folder on the way to it.
_LAST_WRAPPER = re.compile(r".*(?:recursed accumulation of path '[^']*'|accumulating (?:resources|components)): ")
_TRIED_AS_FILE = re.compile(r"accumulation err='(?:accumulating resources from '[^']*': )?(.*?)': must build at dir.*")
_TRIED_AS_FOLDER = re.compile(r"accumulation err='.*(?:must resolve to a file|is a directory)': ")
_DUMPED_VALUE = re.compile(r"(?:map\[|\{[\"{]|&\{|\[[\w.-]+=|\[patch|`|\bliteral source).*")
_FOLDER = re.compile(r"recursed accumulation of path '([^']*)'")
_RESOURCE = re.compile(r"accumulating resources from '([^']*)'")
_QUOTED_CONFIGURATION = re.compile(r" with config: `.*`(?=:)", re.DOTALL)
_EMPTY_GO_MAP = "map[string]interface {}(nil): "
_LONGEST = 400


def cause_of(error: str, build: BuildJob, staged_in: str) -> str:
    text = _QUOTED_CONFIGURATION.sub("", error)
    text = " ".join(text.split("\n\n")[0].split())
    text = text.replace(f"{staged_in}/", "").replace(staged_in, ".")
    file = _failing_file(text, build)
    text = _LAST_WRAPPER.sub("", text)
    text = _TRIED_AS_FILE.sub(r"\1", text)
    text = _TRIED_AS_FOLDER.sub("", text)
    text = text.replace(_EMPTY_GO_MAP, "")
    text = _DUMPED_VALUE.sub("...", text)
    for secret in sorted(_secrets_in(build), key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
    return f"{file}: {text[:_LONGEST]}" if file else text[:_LONGEST]


def _failing_file(text: str, build: BuildJob) -> str | None:
    folders, entries = [build.folder, *_FOLDER.findall(text)], _RESOURCE.findall(text)
    path = join(folders[-1], entries[-1]) if entries else None
    return path if path in build.staged else None


def _secrets_in(build: BuildJob) -> set[str]:
    # These take long to load, and most runs have no failure.
    from gitops_gen.secrets.text import HIDDEN
    from gitops_gen.yamlio.secrets import conceal

    secrets = set()
    for content in build.staged.values():
        text = content.decode(errors="replace")
        for hidden in re.finditer(f"{HIDDEN}+", conceal(text)):
            secrets.add(text[hidden.start() : hidden.end()].strip("\"' "))
    return {secret for secret in secrets if len(secret) > 3}
