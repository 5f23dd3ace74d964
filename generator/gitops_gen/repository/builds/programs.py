"""Run Kustomize and Helm, with no way to fetch anything or to start a plugin."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from typing import NamedTuple

from gitops_gen.diagnostics.errors import EnvironmentFailure

TIME_LIMIT = 300  # seconds for one process


class Program(NamedTuple):
    command: tuple[str, ...]
    identity: str  # changes when the program is replaced


class ProgramResult(NamedTuple):
    output: bytes
    error: str  # empty if it succeeded


def find_kustomize() -> Program:
    if path := shutil.which("kustomize"):
        return _program(path, "build")
    if path := shutil.which("kubectl"):
        return _program(path, "kustomize")
    message = "this repository needs Kustomize, and neither `kustomize` nor `kubectl` is installed"
    raise EnvironmentFailure(message, "install one of them, and put it on PATH")


def find_helm() -> Program:
    if path := shutil.which("helm"):
        # A chart's schema may refer to others by URL, which Helm would download.
        return _program(path, "template", "--skip-schema-validation")
    raise EnvironmentFailure(
        "this repository needs Helm, and `helm` is not installed", "install it, and put it on PATH"
    )


def _program(path: str, *arguments: str) -> Program:
    status = os.stat(path)
    return Program((path, *arguments), f"{os.path.realpath(path)} {status.st_size} {status.st_mtime_ns}")


def run(program: Program, arguments: list[str], scratch: str) -> ProgramResult:
    """Run a program in isolation. The private folder `scratch` replaces the user's plugins and kubeconfig."""
    environment = {
        **os.environ,
        "GIT_ALLOW_PROTOCOL": "none",
        "HELM_PLUGINS": f"{scratch}/no-plugins",
        "KUSTOMIZE_PLUGIN_HOME": f"{scratch}/no-plugins",
        "KUBECONFIG": f"{scratch}/no-kubeconfig",
        "GOGC": "400",  # the processes are short, and collecting garbage less often saves a third of their time
    }
    name = os.path.basename(program.command[0])
    command = [*program.command, *arguments]
    try:
        result = subprocess.run(command, env=environment, input=b"", capture_output=True, timeout=TIME_LIMIT)
    except subprocess.TimeoutExpired:
        raise EnvironmentFailure(f"{name} did not finish within {TIME_LIMIT} seconds") from None
    if result.returncode == 0:
        return ProgramResult(result.stdout, "")
    stderr = result.stderr.decode(errors="replace")
    error = _error_in(stderr)
    if not error or error.startswith("unknown flag"):
        # It was killed, or is too old, or is a version manager's shim: the folder is not at fault.
        first_line = stderr.strip().partition("\n")[0]
        hint = "gitops-gen needs Kustomize 5 and Helm 3.16, or later"
        raise EnvironmentFailure(f"{name} ended with status {result.returncode}: {first_line}", hint)
    return ProgramResult(b"", error)


def _error_in(stderr: str) -> str:
    if plain := re.search(r"^error: (.*)", stderr, re.IGNORECASE | re.MULTILINE | re.DOTALL):
        return plain[1].strip()
    # The kubectl of Google Cloud's SDK logs the error instead, in quotes, or between < and > if it has several lines.
    if quoted := re.search(r'"command failed" err="(.*)"', stderr):
        return re.sub(r'\\(["\\])', r"\1", quoted[1])
    if lines := re.search(r'"command failed" err=<\n(.*)\n >', stderr, re.DOTALL):
        return lines[1].strip()
    return ""


def write_files(folder: str, files: Mapping[str, bytes]) -> None:
    for subfolder in set(map(os.path.dirname, files)):
        os.makedirs(f"{folder}/{subfolder}", exist_ok=True)
    for path, content in files.items():
        with open(f"{folder}/{path}", "wb", buffering=0) as file:
            file.write(content)
