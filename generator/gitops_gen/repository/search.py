"""Search a repository's files for objects, without building anything."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import Any

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.kube.resource import resources_in
from gitops_gen.repository.files import YAML_SUFFIXES, Files
from gitops_gen.repository.model import AppliedObject
from gitops_gen.yamlio.lenient import parse_keeping_last

_INACTIVE_FOLDER = re.compile(
    r"(?:^|/)[._]?(?:docs?|examples?|fixtures|node_modules|templates?|tmpl|testdata|tests?)/"
    r"|(?:^|[/._-])(?:archived?|deprecated|disabled)(?:[._-][^/]*)?/"
)


def in_inactive_folder(path: str, scope: str = ".", may_be_in_chart: bool = False) -> bool:
    """Whether `path` is in a folder of docs, examples, templates, tests or archives, looking only below `scope`.

    With `may_be_in_chart`, a nested `templates` folder is taken for a chart's, and does not count.
    """
    if may_be_in_chart:
        path = path.replace("/templates/", "/")
    return _INACTIVE_FOLDER.search(path.removeprefix(f"{scope}/")) is not None


def yaml_files_with(files: Files, word: bytes, pattern: re.Pattern[bytes]) -> Iterator[str]:
    """The YAML files that contain `word` and match `pattern`. Testing for the word first is several times faster."""
    for path in files.paths:
        content = files.read(path) if path.endswith(YAML_SUFFIXES) else b""
        if word in content and pattern.search(content.removeprefix(BOM_UTF8)):
            yield path


def documents_in(files: Files, path: str) -> list[Any]:
    """A file's YAML documents. Empty if it does not parse, as is common for a template."""
    try:
        return parse_keeping_last(files.source(path))
    except Refused:
        return []


def objects_in(files: Files, path: str) -> list[AppliedObject]:
    if not path.endswith(YAML_SUFFIXES):
        return []
    return [AppliedObject(resource.data, path, files) for resource in resources_in(documents_in(files, path))]
