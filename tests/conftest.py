import fcntl
import gc
import io
import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from gitops_gen.cli.app import main
from support import SHARED, kustomize_stand_in, programs
from support.hooks import publish
from support.needs import require
from support.programs import IN_CI
from support.upstream import mirror_published_files, mirror_small_crds

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that start servers or build environments")


def runs_slow_tests(config):
    return IN_CI or config.getoption("--slow")


def pytest_report_header(config):
    return "slow tests: included" if runs_slow_tests(config) else "slow tests: left out, add --slow to run them"


def pytest_collection_modifyitems(config, items):
    if not runs_slow_tests(config):
        deselect("slow", config, items)
    if not os.environ.get("GITOPS_GEN_TEST_CHART"):
        deselect("real_chart", config, items)


def deselect(marker, config, items):
    config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker(marker)])
    items[:] = [item for item in items if not item.get_closest_marker(marker)]


def pytest_collection_finish():
    gc.freeze()  # the modules and test cases live as long as the process


def pytest_runtest_logfinish():
    # The command line all but turns the garbage collector off. Left to pile up, the garbage takes seconds to collect.
    gc.collect(0)


def pytest_runtest_setup(item):
    require(*(name for mark in item.iter_markers("needs") for name in mark.args))


@pytest.fixture(scope="session", autouse=True)
def isolated_session(tmp_path_factory):
    """Nothing reads the user's git, Helm or cluster settings, and github.com is an empty folder."""
    home = tmp_path_factory.mktemp("home")
    (home / "gitconfig").write_text(programs.GIT_SETTINGS)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(programs, "SEARCH_PATH", programs.with_system_git(home / "bin"))
        for name in [name for name in os.environ if name.startswith("GIT_") and name != "GIT_SSL_CAINFO"]:
            patch.delenv(name)
        # Otherwise each process that a test starts compiles all of gitops-gen again.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        for name, value in {
            "PATH": programs.SEARCH_PATH,
            "KUBECONFIG": home / "no-kubeconfig",
            "HELM_CACHE_HOME": home / "helm",
            "HELM_CONFIG_HOME": home / "helm",
            "HELM_DATA_HOME": home / "helm",
            "HELMFILE_UPGRADE_NOTICE_DISABLED": "1",
            "GITOPS_GEN_CACHE_DIR": home / "cache",
            "GITOPS_GEN_DEBUG": "1",
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_SYSTEM": home / "gitconfig",
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"url.file://{home}/no-network/.insteadOf",
            "GIT_CONFIG_VALUE_0": "https://github.com/",
            **{f"GIT_{role}_NAME": "test" for role in ("AUTHOR", "COMMITTER")},
            **{f"GIT_{role}_EMAIL": "test@example.invalid" for role in ("AUTHOR", "COMMITTER")},
        }.items():
            patch.setenv(name, str(value))
        yield


@pytest.fixture(autouse=True)
def workdir(tmp_path, monkeypatch):
    """Each test starts in an empty folder, with a cache and a kubeconfig of its own."""
    folder = tmp_path / "infra"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("GITOPS_GEN_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
    return folder


@pytest.fixture
def repo(workdir):
    """The working folder, as a git repository with no commits."""
    programs.git("init", "--quiet", "--initial-branch=main")
    return workdir


@pytest.fixture(scope="session")
def mirror(tmp_path_factory):
    """A folder of OWNER/REPO.git with upstream's tags and real files."""
    require("shared")
    folder = tmp_path_factory.mktemp("mirror")
    mirror_published_files(SHARED / "upstream/git", folder)
    return folder


@pytest.fixture
def upstream(mirror, monkeypatch):
    """The mirror stands in for github.com."""
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.file://{mirror}/.insteadOf")
    return mirror


@pytest.fixture(scope="session")
def small_mirror(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small-mirror")
    mirror_small_crds(folder)
    return folder


@pytest.fixture
def small_upstream(small_mirror, monkeypatch):
    """Like `upstream`, with small CRDs that the tests make. Use it unless the real files are the point."""
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.file://{small_mirror}/.insteadOf")
    return small_mirror


@pytest.fixture(scope="session")
def common(tmp_path_factory):
    """A folder that all xdist workers share."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(scope="session")
def project(common):
    """This project as a tagged git repository."""
    with (common / "project.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (common / "project").exists():
            publish(common / "project")
    return common / "project"


@pytest.fixture
def build_tools(tmp_path, monkeypatch):
    """Kustomize and Helm, for the audit. Where they are missing, a stand-in builds what it can."""
    if IN_CI or (programs.find("kustomize") and programs.find("helm")):
        require("kustomize", "helm")
        return
    folder = tmp_path / "stand-ins"
    folder.mkdir()
    for name in ("kustomize", "helm"):
        (folder / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" -P "{kustomize_stand_in.__file__}" "$@"\n')
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("UNSUPPORTED_BUILD_FILE", str(tmp_path / "unsupported"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Skip a test that asked more of the stand-in in `build_tools` than it can do."""
    try:
        return (yield)
    finally:
        reason = os.environ.get("UNSUPPORTED_BUILD_FILE")
        if reason and os.path.exists(reason):
            pytest.skip(f"needs kustomize and helm ({Path(reason).read_text()}): run .ci/install-tools")


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def diagnostics(self):
        """With `--format json`."""
        return json.loads(self.out)["diagnostics"]

    @property
    def codes(self):
        """With `--format json`: the codes that block, in order."""
        return [item["code"] for item in self.diagnostics if item["severity"] != "note"]


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run gitops-gen in this process. `status` is the exit status that the test expects."""

    def invoke(*arguments, stdin=b"", status=None):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        result = Result(stop.value.code or 0, *capsys.readouterr())
        assert "error: internal error" not in result.err, result.err
        assert status in (None, result.status), f"exit status {result.status}\n{result.out}{result.err}"
        return result

    return invoke


@pytest.fixture
def write(workdir):
    """Write a file below the working folder."""

    def write_file(name, content):
        path = workdir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file
