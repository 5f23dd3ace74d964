"""Which old state a site is held against."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from gitops_gen.plan.base.commit import Baselines
from support.plan import Infra, pool
from support.programs import commit, git, objects
from support.sites import site

SHRUNK = {"lan": pool("192.0.2.0/29")}
LOSS = "addresses-removed/192.0.2.8/29"
POOLS_FILE = Path("generated/metallb/config/ipaddresspools.yaml")
SUBSTITUTING = {"substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]}


@pytest.mark.parametrize("has_commit", [False, True])
def test_a_site_that_was_never_committed_has_no_old_state(infra, has_commit):
    if has_commit:
        commit()
    git("add", site())
    assert infra.hazards() == infra.change(pools=SHRUNK, target="argocd") == {}
    assert infra.plan()["summary"] == "infra is new"


def test_outside_git_the_disk_is_the_old_state(cli):
    outside = Infra(cli)
    assert outside.change() == {}
    assert list(outside.change(pools=SHRUNK)) == [LOSS]
    assert "needs git" in cli("plan", "--base", "HEAD", status=2).err


@pytest.mark.parametrize("command", ["plan", "render"])
def test_an_unknown_base_is_an_error_even_when_nothing_changed(infra, cli, command):
    infra.deploy()
    for base in ("nonesuch", "", "--all", "HEAD:generated", "0" * 40):
        result = cli(command, f"--base={base}", status=2)
        assert (result.out, "is not a commit" in result.err) == ("", True)


def test_a_base_beyond_a_shallow_clone_is_an_error(infra, cli, repo, monkeypatch):
    infra.deploy()
    infra.deploy(pools=SHRUNK, allow={LOSS: "unused"})
    git("clone", "--quiet", "--depth=1", repo.as_uri(), repo.parent / "shallow")
    monkeypatch.chdir(repo.parent / "shallow")
    assert "shallow" in cli("plan", "--base", "HEAD~1", status=2).err
    assert infra.plan()["summary"] == "1 site unchanged"


def test_a_repository_with_sha256_objects_is_read(cli):
    git("init", "--quiet", "--object-format=sha256")
    Infra(cli).deploy()
    assert not Baselines(None).differs_on_disk(Path("generated"))
    assert list(Infra(cli).change(pools=SHRUNK)) == [LOSS]


@pytest.mark.parametrize("target", ["flux", "argocd", "helmfile"])
def test_every_deployed_file_is_compared_with_the_base(infra, target):
    infra.deploy(target=target)
    ignored = set()
    for path in filter(Path.is_file, Path("generated").rglob("*")):
        content = path.read_bytes()
        path.write_bytes(content + b"\n")
        baselines = Baselines(None)
        if not baselines.differs_on_disk(Path("generated")):
            ignored.add(path.parts[1] if path.parts[1] == "charts" else path.name)
        assert baselines.read(path.parent.resolve(), path.name) == content
        path.write_bytes(content)
    assert ignored - {".helmignore"} == {".gitattributes", "README.md", "charts"}


def test_each_site_is_held_against_its_own_repository(cli):
    for name in ("one", "two"):
        git("init", "--quiet", name)
        cli("render", site(f"{name}/site.yaml"), status=0)
    commit(cwd="one")
    paths = [site(f"{name}/site.yaml", pools=SHRUNK) for name in ("one", "two")]
    assert [item["file"] for item in Infra(cli).hazards(*paths).values()] == ["one/site.yaml"]


def test_restyled_committed_files_mean_the_same(infra):
    infra.deploy()
    POOLS_FILE.write_text("".join(f"---\r\n{json.dumps(item)}\r\n" for item in objects(POOLS_FILE.read_text())))
    lock = Path("generated/gitops-gen.lock")
    lock.write_text(json.dumps(json.loads(lock.read_text())))
    commit()
    POOLS_FILE.unlink()
    assert infra.plan()["summary"] == "1 site unchanged"
    assert list(infra.change(pools=SHRUNK)) == [LOSS]


@pytest.mark.parametrize("path", [POOLS_FILE, Path("generated/gitops-gen.lock")])
def test_a_damaged_commit_can_be_mended_once_that_is_acknowledged(infra, path):
    infra.deploy()
    whole = path.read_bytes()
    path.write_text("<<<<<<< ours\n{ : [\n")
    commit()
    path.write_bytes(whole)
    assert list(infra.hazards()) == ["baseline-unreadable/infra"]
    assert infra.change(allow={"baseline-unreadable/infra": "a bad merge"}) == {}
    assert infra.changes("release") == [{"change": "unknown"}]


def test_a_fleet_takes_four_git_processes_and_leaves_the_index_alone(infra, monkeypatch):
    from gitops_gen.compiler.build import build_site
    from gitops_gen.plan.hazards.gate import check_change
    from gitops_gen.plan.hazards.removed_sites import check_removed_sites

    paths = [site(f"{name}/site.yaml").resolve() for name in "abc"]
    infra.cli("render", *paths, status=0)
    commit()
    for path in paths:
        site(path, pools=SHRUNK, allow={LOSS: "unused"})
    assert infra.hazards() == {}
    index, commands, real = Path(".git/index").read_bytes(), [], subprocess.run
    builds, baselines = [build_site(path) for path in paths], Baselines(None)
    monkeypatch.setattr(
        subprocess, "run", lambda command, **options: commands.append(command[1]) or real(command, **options)
    )
    assert all(baselines.differs_on_disk(build.site.output) for build in builds)
    assert [item.allow_key for build in builds for item in check_change(build, baselines).hazards] == [LOSS] * 3
    assert (
        check_removed_sites({build.site.path: build.site.output for build in builds}, [Path.cwd()], [], [], baselines)
        == []
    )
    expected = ["for-each-ref", "ls-tree", "cat-file", "ls-files"]
    assert (commands, Path(".git/index").read_bytes()) == (expected, index)


def test_what_every_run_imports_leaves_out_the_compiler():
    script = "import sys, gitops_gen.plan.hazards.removed_sites; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert [name for name in modules if name.startswith(("gitops_gen.compiler", "gitops_gen.metallb"))] == []


@pytest.mark.parametrize(
    ("old", "new", "keys"),
    [
        (["${LAN}"], ["${LAN}", "198.51.100.0/28"], []),
        (["192.0.2.0/28"], ["192.0.2.0/28", "${MORE}"], []),
        (["192.0.2.0/28"], ["${LAN}"], ["addresses-unverified/192.0.2.0/28"]),
        (["${LAN}"], ["192.0.2.0/28"], ["addresses-unverified/${LAN}"]),
        (["${NET}.0/27"], ["${NET}.0/28"], ["addresses-unverified/${NET}.0/27"]),
        (["192.0.2.0/28", "${MORE}"], ["192.0.2.0/28"], ["addresses-removed/${MORE}"]),
    ],
)
def test_an_unknown_value_is_compared_by_its_text(infra, old, new, keys):
    infra.deploy(flux=SUBSTITUTING, pools={"lan": pool(*old)})
    assert list(infra.change(flux=SUBSTITUTING, pools={"lan": pool(*new)})) == keys


def test_renaming_a_pool_of_unknown_addresses_deadlocks_all_the_same(infra):
    infra.deploy(flux=SUBSTITUTING, pools={"old": pool("${LAN}")})
    assert list(infra.change(flux=SUBSTITUTING, pools={"new": pool("${LAN}")})) == ["apply-refused/IPAddressPool/new"]


def test_a_variables_file_may_come_later_and_then_its_values_count(infra, write):
    settings = {"flux": {**SUBSTITUTING, "variablesFile": "vars.yaml"}, "pools": {"lan": pool("${LAN}")}}
    infra.deploy(flux=SUBSTITUTING, pools=settings["pools"])
    write("vars.yaml", "LAN: 192.0.2.0/28\n")
    site(**settings)
    assert infra.plan()["summary"] == "1 site unchanged"
    infra.deploy(**settings)
    write("vars.yaml", "LAN: 192.0.2.0/29\n")
    assert list(infra.hazards()) == [LOSS]


@pytest.mark.parametrize(("into", "hazards"), [("feature", []), ("main", ["addresses-removed/192.0.2.8/29"])])
def test_a_merge_is_checked_against_the_main_branch(infra, into, hazards):
    infra.deploy()
    git("branch", "feature")
    other = "main" if into == "feature" else "feature"
    git("switch", other)
    smaller = {"lan": pool("192.0.2.0/29")}
    infra.deploy(pools=smaller, allow={"addresses-removed/192.0.2.8/29": "handed back"})
    infra.deploy(pools=smaller)
    git("switch", into)
    commit("Unrelated")
    git("merge", "--no-commit", other)

    assert list(infra.hazards()) == hazards
