"""Real `git commit` runs, under real pre-commit with this project installed as a hook."""

import os
import shutil
from pathlib import Path

import pytest

from support.audit import config_map, flux_cluster, kustomization, write_files
from support.hooks import BIN, TAG, advised, edit, module, shell, site
from support.programs import commit, git

pytestmark = pytest.mark.slow
both_hooks = pytest.mark.parametrize("hook", ["gitops-gen", "gitops-gen-check"])
CONFIG_MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: extra}\ndata: {key: one}\n"


@pytest.fixture
def start(repo, cli, write, project, common, monkeypatch):
    """Commit one rendered site and what `init` writes, then turn the hook on."""
    monkeypatch.setenv("PRE_COMMIT_HOME", str(common / "pre-commit"))
    monkeypatch.setenv("VIRTUALENV_NO_PERIODIC_UPDATE", "1")
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")

    def begin(hook="gitops-gen", crds="reference"):
        write("shared.yaml", "flux: {interval: 1h}\n")
        write("a/extra.yaml", CONFIG_MAP)
        write(
            "a/site.yaml", site(version="0.15.3", crds=crds, more="extends: ../shared.yaml\nresources: [extra.yaml]\n")
        )
        cli("render", "a/site.yaml", status=0)
        cli("init", "a", "--pre-commit", "--source", project, "--rev", TAG, status=0)
        edit(".pre-commit-config.yaml", "- id: gitops-gen", f"- id: {hook}")
        commit()
        module("pre_commit", "install", "--install-hooks")

    return begin


def passes(options="", **where):
    result = shell(f"git commit --message Change {options}", **where)
    assert result.returncode == 0, result.stdout
    assert "Passed" in result.stdout


def blocked(options="", **where):
    """The hook's output. It may have changed neither HEAD nor the index."""
    before = git("rev-parse", "HEAD", **where), git("ls-files", "--stage", **where)
    result = shell(f"git commit --message Change {options}", **where)
    assert "- exit code: 1" in result.stdout, result.stdout
    assert (git("rev-parse", "HEAD", **where), git("ls-files", "--stage", **where)) == before
    return result.stdout


def fix_and_commit(output, **where):
    assert advised(output), output
    result = shell("\n".join(advised(output)), **where)
    assert result.returncode == 0, result.stdout
    passes(**where)
    assert git("status", "--porcelain", **where) == ""


@both_hooks
def test_a_change_to_any_input_blocks_until_its_output_is_staged(start, cli, hook):
    start(hook)
    for name, old, new in [("a/site.yaml", "/28", "/27"), ("shared.yaml", "1h", "2h"), ("a/extra.yaml", "one", "two")]:
        edit(name, old, new)
        git("add", name)
        blocked()
        assert bool(git("diff", "--name-only")) == (hook == "gitops-gen")
        output = blocked()
        assert advised(output)[-1] == "git add -- a/generated"
        fix_and_commit(output)
        cli("render", "--check", status=0)


@both_hooks
def test_missing_or_untracked_output_blocks_every_try(start, cli, write, hook):
    start(hook)
    write("b/site.yaml", site("10.0.1.0/28"))
    git("add", "b/site.yaml")
    blocked()
    cli("render", status=0)
    blocked()
    fix_and_commit(blocked("--all"))
    git("rm", "--quiet", "b/generated/flux.yaml")
    write("README.md", "Something to commit.\n")
    git("add", "README.md")
    fix_and_commit(blocked())


def test_a_site_may_be_edited_again_before_its_new_output_is_staged(start, cli):
    start()
    edit("a/site.yaml", "pools:", "communities: {public: '65000:1'}\npools:")
    git("add", "a/site.yaml")
    blocked()
    assert git("ls-files", "--others").split() == ["a/generated/metallb/config/communities.yaml"]
    edit("a/site.yaml", "65000:1", "65000:2")
    git("add", "a/site.yaml")
    # pre-commit restores the first output, which it had set aside, so the advice is needed twice.
    output = blocked()
    assert shell("\n".join(advised(output))).returncode == 0 and advised(output), output
    fix_and_commit(blocked())
    cli("render", "--check", status=0)


def test_commit_all_is_checked_by_its_temporary_index(start, cli):
    start()
    edit("a/site.yaml", "/28", "/27")
    blocked("--all")
    blocked("a/site.yaml")
    passes("--all")
    assert git("status", "--porcelain") == ""
    cli("render", "--check", status=0)


def test_the_advice_works_from_the_folder_where_the_commit_was_typed(start):
    start()
    edit("a/site.yaml", "/28", "/27")
    git("add", "a/site.yaml")
    output = blocked(cwd="a")
    assert advised(output) == ["git add -- generated"]
    fix_and_commit(output, cwd="a")


@both_hooks
def test_deleting_the_last_site_blocks_until_it_is_announced_and_its_output_goes(start, hook):
    start(hook)
    git("rm", "--quiet", "a/site.yaml")
    assert "[output-orphaned]" in blocked()
    git("rm", "--quiet", "-r", "a")
    assert "[site-removed]" in blocked()
    git("reset", "--quiet", "--hard")
    edit("a/site.yaml", "crds:", "allow: {site-removed/a/site.yaml: the cluster is retired}\ncrds:")
    passes("--all")
    git("rm", "--quiet", "-r", "a")
    passes()


@both_hooks
def test_drafts_and_unstaged_edits_block_nothing(start, cli, write, hook):
    start(hook)
    write("rendered/site.yaml", site("10.0.1.0/28"))
    cli("render", "rendered/site.yaml", status=0)
    write("broken/site.yaml", "pools: [")
    edit("a/site.yaml", "/28", "/33")
    passes("--allow-empty")
    assert git("status", "--porcelain").splitlines() == [" M a/site.yaml", "?? broken/", "?? rendered/"]


@pytest.mark.needs("shared")
@pytest.mark.parametrize("linked", [False, True], ids=["main", "linked-worktree"])
def test_a_fetch_leaves_the_index_and_the_repository_alone(start, cli, repo, upstream, tmp_path, monkeypatch, linked):
    start(crds="vendor")
    if linked:
        git("worktree", "add", "--quiet", tmp_path / "linked")
        monkeypatch.chdir(tmp_path / "linked")
    edit("a/site.yaml", "0.15.3", "0.16.1")
    git("add", "a/site.yaml")
    git("write-tree")  # as pre-commit will

    def state():
        files = sorted(path.name for path in (repo / ".git").iterdir() if path.is_file())
        objects = git("cat-file", "--batch-all-objects", "--batch-check")
        return files, objects, git("for-each-ref"), (repo / ".git/config").read_text()

    before = state()
    output = blocked()
    assert state() == before
    git("fsck", "--strict")
    assert '"tag": "v0.16.1"' in Path("a/generated/gitops-gen.lock").read_text()
    fix_and_commit(output)


@pytest.mark.needs("shared")
def test_the_check_hook_needs_no_network_or_cache_and_never_fetches(start, upstream, tmp_path, monkeypatch):
    start("gitops-gen-check", crds="vendor")
    shutil.rmtree(tmp_path / "cache")
    with monkeypatch.context() as offline:
        offline.setenv("GIT_CONFIG_KEY_0", f"url.file://{tmp_path}/no-network/.insteadOf")
        assert "Passed" in module("pre_commit", "run", "--all-files").stdout
    edit("a/site.yaml", "0.15.3", "0.16.1")
    assert "error[source-stale]" in blocked("--all")


def test_a_clean_merge_cannot_leave_stale_output(start, cli, write):
    start()
    git("switch", "--create", "other")
    write("b/site.yaml", site("10.0.1.0/28", more="extends: ../shared.yaml\n"))
    cli("render", "b/site.yaml", status=0)
    commit()
    git("switch", "main")
    edit("shared.yaml", "1h", "2h")
    cli("render", status=0)
    commit()

    merge = shell("git merge --no-edit other")
    assert merge.returncode
    fix_and_commit(merge.stdout)
    cli("render", "--check", status=0)


@pytest.mark.needs("kustomize")
def test_the_audit_hook_blocks_a_commit_that_leaves_a_folder_out(start):
    write_files(flux_cluster(kustomization("lb", path="a/generated"), kustomization("old")))
    start("gitops-gen-audit")
    write_files({"cluster/web.yaml": kustomization("web"), "web/a.yaml": config_map("a")})
    git("add", "cluster")
    assert "error[path-missing]: Kustomization `flux-system/web`" in blocked()
    git("add", "web")
    passes()
