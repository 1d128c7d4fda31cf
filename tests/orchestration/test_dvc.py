import json
import shutil

import pytest
from ruamel.yaml import YAML

from studyline.orchestration.pipeline import load_all
from studyline.orchestration.scaffold import workspaces as scaffold
from studyline.orchestration.versioning import outdated_stages
from studyline.orchestration.workspace import Workspace


def stages(root):
    return YAML(typ="safe").load(root / "dvc.yaml")["stages"]


def test_a_run_leaves_its_stage_up_to_date_while_another_has_never_run(small):
    assert set(stages(small.root)) == {"elpac", "tiny"}
    assert json.loads(small.shell("dvc status --json")).keys() == {"elpac"}
    small.edit("seed: 0", "seed: 0 # a comment")
    assert small.computed() == []
    assert "didn't change, skipping" in small.shell("dvc repro tiny")


@pytest.mark.slow
def test_dvc_repro_runs_what_is_stale_and_checkout_brings_back_the_old_version(lab):
    first = lab.files()
    lab.shell("git add --all && git commit --message first")
    assert lab.shell("git ls-files data/raw") == "data/raw/cohort.csv.dvc\n"
    lab.edit("count: 2", "count: 3")
    output = lab.shell("dvc repro tiny")
    assert "model: reused" in output
    assert "folds: computed" in output
    assert "coverage" in lab.shell("dvc metrics diff")

    lab.shell("git checkout . && dvc checkout")
    assert lab.files() == first
    assert lab.computed() == []


@pytest.mark.slow
def test_a_lost_lock_file_or_cache_is_committed_again(lab):
    lab.run()
    (lab.root / "dvc.lock").unlink()
    lab.run()
    assert json.loads(lab.shell("dvc status tiny --json")) == {}
    shutil.rmtree(lab.root / ".dvc/cache")
    lab.run()
    assert json.loads(lab.shell("dvc status tiny --json")) == {}


def test_stages_follow_the_pipelines_and_spare_the_users_own(lab):
    lab.shell("dvc stage add --name mine 'echo hello'")
    (lab.root / "pipelines/elpac.yaml").unlink()
    lab.studyline("new", "drafted", "--study", "elpac", "--data", "data/raw/cohort.csv")
    found = stages(lab.root)
    assert set(found) == {"tiny", "mine", "drafted"}
    assert {flags["push"] for out in found["drafted"]["outs"] for flags in out.values()} == {False}


def test_the_checkout_is_a_workspace_like_any_other(checkout):
    pipelines = load_all(Workspace(checkout))
    assert stages(checkout).keys() == pipelines.keys()
    assert not outdated_stages(Workspace(checkout), pipelines)
    assert {name: (checkout / name).read_text() for name in scaffold.WORKSPACE_FILES} == scaffold.WORKSPACE_FILES
    assert scaffold.GIT_IGNORES in (checkout / ".gitignore").read_text()


def test_a_users_stage_is_never_overwritten(fresh):
    fresh.shell("dvc stage add --force --name tiny 'echo hello'")
    assert "a stage of your own" in fresh.run(status=2)["errors"][0]
    fresh.studyline("new", "other", "--study", "elpac")
    assert stages(fresh.root)["tiny"]["cmd"] == "echo hello"


def test_status_says_when_a_stage_is_out_of_date_and_a_variable_path_always_counts_as_changed(small, monkeypatch):
    monkeypatch.setenv("TABLE", "tiny_simulated.csv")
    small.edit("tiny_simulated.csv", "${TABLE}")
    assert "dvc.yaml is out of date" in small.studyline("status", "tiny").stdout
    assert small.computed() == []
    assert stages(small.root)["tiny"]["always_changed"]
