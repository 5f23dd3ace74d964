"""Outside programs, and the parsed objects that they print."""

import os
import shutil
import subprocess

import pytest
import yaml

from support import PROJECT, kustomize_stand_in

IN_CI = bool(os.environ.get("CI"))
# `.ci/install-tools` puts them here. Helm 4 has a folder of its own, as both versions are named `helm`.
TOOLS = os.environ.get("GITOPS_GEN_TEST_TOOLS", str(PROJECT / ".tools"))
_TOOL_FOLDERS = ["main/bin", "renovate/node_modules/.bin", "apt/bin"]
SEARCH_PATH = os.pathsep.join([*(f"{TOOLS}/{folder}" for folder in _TOOL_FOLDERS), os.environ["PATH"]])
HELMS = ["helm3", "helm4"]
# After a commit, fetch or push, git otherwise leaves a process behind that locks and repacks while the test goes on.
GIT_SETTINGS = "[maintenance]\nauto = false\n[core]\nfsync = none\n"


def with_system_git(folder):
    """A search path on which the system's git comes first. Gitea brings a git that takes twice as long to start."""
    folder.mkdir()
    (folder / "git").symlink_to(shutil.which("git") or find("git"))
    return os.pathsep.join([str(folder), SEARCH_PATH])


def find(name):
    if name in HELMS:
        return shutil.which("helm", path=f"{TOOLS}/{'main' if name == 'helm3' else 'helm4'}/bin")
    return shutil.which(name, path=SEARCH_PATH)


def run(name, *arguments, check=True, **options):
    command = [find(name), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=options.pop("timeout", 300), **options)
    assert not check or result.returncode == 0, f"{command} exited {result.returncode}\n{result.stdout}{result.stderr}"
    return result


class _Loader(yaml.CSafeLoader):
    """PyYAML, so that our reader does not judge our writer; less the bare `=` and `<<` that it fails on."""


_Loader.add_constructor("tag:yaml.org,2002:value", _Loader.construct_yaml_str)
_Loader.add_constructor("tag:yaml.org,2002:merge", _Loader.construct_yaml_str)


def objects(text):
    return [document for document in yaml.load_all(text, _Loader) if document]


def by_name(documents):
    return {(document["kind"], document["metadata"]["name"]): document for document in documents}


def kustomize(folder):
    """Outside CI, a stand-in builds the folder if Kustomize is missing."""
    if IN_CI or find("kustomize"):
        return objects(run("kustomize", "build", folder).stdout)
    try:
        return kustomize_stand_in.build(folder)
    except kustomize_stand_in.Unsupported as reason:
        pytest.skip(f"needs kustomize ({reason}): run .ci/install-tools")


def git(*arguments, **options):
    return run("git", *arguments, **options).stdout


def commit(message="Change", cwd=None):
    git("add", "--all", cwd=cwd)
    git("commit", "--quiet", "--allow-empty", "--message", message, cwd=cwd)
