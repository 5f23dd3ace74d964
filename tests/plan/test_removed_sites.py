"""Sites and output folders that move or go."""

import shutil
from pathlib import Path

import pytest

from support.plan import Infra, pool
from support.programs import commit, git
from support.shapes import WIDGETS, components_only
from support.sites import site, tree

REMOVED = "site-removed/a/site.yaml"
OTHER = {"lan": pool("198.51.100.0/28")}


@pytest.fixture
def fleet(infra):
    infra.cli("render", site("a/site.yaml"), site("b/site.yaml", pools=OTHER), status=0)
    commit()
    return infra


def test_output_whose_site_is_gone_is_reported_and_left_alone(fleet):
    before = tree("a/generated")
    git("rm", "--quiet", "a/site.yaml")
    assert list(fleet.hazards()) == ["output-orphaned/a/generated"]
    assert fleet.hazards("b") == {}
    assert fleet.change("b/site.yaml", pools=OTHER, allow={"output-orphaned/a/generated": "frozen"}) == {}
    assert tree("a/generated") == before


def test_outside_git_output_whose_site_is_gone_is_reported_too(cli):
    cli("render", site("a/site.yaml"), site("b/site.yaml"), status=0)
    Path("a/site.yaml").unlink()
    assert list(Infra(cli).hazards()) == ["output-orphaned/a/generated"]


def test_a_removed_site_is_allowed_from_a_remaining_one_whose_entry_then_lapses(fleet, cli):
    git("rm", "--quiet", "-r", "a")
    assert list(fleet.hazards()) == [REMOVED]
    site("b/site.yaml", pools=OTHER, allow={REMOVED: "retired"})
    assert cli("render", status=0).err == ""
    assert fleet.plan(status=0)["summary"] == "a is removed; 1 site unchanged"
    commit()
    assert [item["code"] for item in cli("render", "--format", "json").diagnostics] == ["allow-unused"]


@pytest.mark.parametrize("announced", [False, True])
def test_the_last_site_may_go_once_it_has_said_so_itself(infra, cli, announced):
    infra.deploy("a/site.yaml", allow={REMOVED: "retired"} if announced else None)
    assert cli("render", status=0).err == ""
    git("rm", "--quiet", "-r", "a")
    assert infra.plan(status=int(not announced))["sites"][0]["status"] == "removed"
    assert list(infra.hazards()) == [REMOVED] * (not announced)


@pytest.mark.parametrize(("path", "key"), [("a", REMOVED), ("a/site.yaml", "output-orphaned/a/generated")])
def test_a_site_that_leaves_only_the_index_is_gone_all_the_same(fleet, path, key):
    git("rm", "--quiet", "-r", "--cached", path)
    assert list(fleet.hazards()) == [key]
    assert fleet.change("b/site.yaml", pools=OTHER, allow={key: "retired"}) == {}


def test_a_sparse_checkout_removes_nothing(fleet):
    git("sparse-checkout", "set", "b")
    assert not Path("a").exists()
    assert fleet.hazards() == {}


def test_a_hooks_own_index_decides_what_is_tracked(fleet, monkeypatch):
    shutil.copy(".git/index", ".git/hook-index")
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/hook-index")
    fleet.cli("render", "a/site.yaml", "--out", "preview", status=0)
    assert fleet.hazards() == {}
    git("add", "preview")
    assert list(fleet.hazards()) == ["output-orphaned/preview"]


def test_a_new_output_folder_is_a_move_and_the_old_one_still_counts(fleet):
    shrunk = {"output": "../clusters/a", "pools": {"lan": pool("192.0.2.0/29")}}
    allow = {"output-moved/a/generated": "tidier", "addresses-removed/192.0.2.8/29": "unused"}
    assert set(fleet.change("a/site.yaml", **shrunk)) == {*allow, "output-orphaned/a/generated"}
    git("rm", "--quiet", "-r", "a/generated")
    assert fleet.change("a/site.yaml", **shrunk, allow=allow) == {}


def test_a_site_moved_with_its_output_is_a_move_and_no_removal(fleet):
    git("mv", "a", "c")
    assert list(fleet.hazards()) == ["output-moved/a/generated"]
    assert fleet.change("c/site.yaml", allow={"output-moved/a/generated": "renamed"}) == fleet.hazards() == {}
    assert [item["status"] for item in fleet.plan()["sites"]] == ["unchanged", "changed"]


def test_a_moved_site_with_no_pools_is_recognised_by_its_components(infra):
    infra.deploy("a/site.yaml", **components_only())
    git("mv", "a", "c")
    assert list(infra.hazards()) == ["output-moved/a/generated"]
    assert set(infra.change("c/site.yaml", **components_only(version="1.2.2"))) == {
        "output-moved/a/generated",
        "downgrade/widgets/1.2.2",
    }
    assert infra.change("c/site.yaml", **components_only(), allow={"output-moved/a/generated": "renamed"}) == {}


@pytest.mark.parametrize(
    "other",
    [
        {**components_only(), "components": {"gadgets": {"version": "1.2.3", "chart": WIDGETS["chart"]}}},
        {"components": {"widgets": WIDGETS}},
    ],
    ids=["another component", "the same component, and pools"],
)
def test_a_new_site_with_other_components_does_not_hide_a_removal(infra, other):
    infra.deploy("a/site.yaml", **components_only())
    git("rm", "--quiet", "-r", "a")
    git("add", site("c/site.yaml", **other))
    assert list(infra.hazards()) == [REMOVED]


def test_a_site_file_may_move_while_its_output_stays(fleet):
    git("mv", "a/site.yaml", "a.site.yaml")
    assert fleet.change("a.site.yaml", output="a/generated") == {}


def test_an_unrelated_new_site_does_not_hide_a_removal(fleet):
    git("rm", "--quiet", "-r", "a")
    git("add", site("c/site.yaml", pools={"lan": pool("203.0.113.0/28")}))
    assert list(fleet.hazards()) == [REMOVED]


def test_a_preview_is_held_only_against_what_is_committed_there(fleet):
    assert fleet.hazards("a/site.yaml", "--target", "argocd", "--out", "preview") == {}
    commit()
    assert list(fleet.hazards("a/site.yaml", "--out", "preview")) == ["target-changed/flux"]
