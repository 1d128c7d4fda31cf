"""Exactly the stale work runs, and outputs appear whole."""

import json
import os
import shutil

import polars as pl
import pytest

from studyline.orchestration import store

ALL = ["harmonised", "cohort", "features", "model", "folds", "transfer", "resamples", "evaluation", "report"]
SMALLER = ("--set", "hidden=2")


def test_moving_touching_commenting_and_changing_threads_rerun_nothing(lab):
    os.utime(lab.root / "data/raw/cohort.csv")
    (lab.root / "data/raw/cohort.csv").rename(lab.root / "data/raw/renamed.csv")
    (lab.root / "data/tiny/model/.DS_Store").touch()
    lab.edit("cohort.csv", "renamed.csv")
    lab.edit("seed: 0", "# The default, written out.\nrestricted: false")
    lab.edit("workers: 1", "threads: 2")
    assert lab.studyline("status", "tiny").stdout.count("up to date") == 9
    assert lab.run()["assets"] == dict.fromkeys(ALL, "reused")


def test_a_setting_reruns_only_what_reads_it_and_says_why(small):
    small.edit("simulated: true", "simulated: false")
    assert "evaluation  would run, because simulated went from true to false" in small.studyline("status").stdout
    done = small.studyline("run", "tiny")
    assert ": reused\nevaluation: running, because simulated went from true to false" in done.stderr
    assert done.stdout.splitlines()[-1] == "Report: data/tiny/report/index.html"


@pytest.mark.slow
def test_settings_a_then_b_then_a_give_a(lab):
    first = lab.files()
    lab.edit("axes: 2", "axes: 1")
    assert lab.computed("--until", "evaluation") == ALL[3:-1]
    assert lab.run("--until", "evaluation")["metrics"]["axes"] == 1
    lab.edit("axes: 1", "axes: 2")
    assert lab.computed() == ALL[3:-1]
    assert {name.split("/")[-1] for name, content in lab.files().items() if content != first[name]} <= {"manifest.json"}


def test_a_changed_value_retrains_and_a_table_saved_another_way_does_not(lab):
    lab.change_table(lambda table: table.reverse().rename(str.upper).with_columns(NFL=0))
    assert lab.computed("--until", "evaluation") == [*ALL[:3], "evaluation"]
    lab.change_table(lambda table: table.with_columns(pl.col("MMSE").round()))
    assert lab.computed("--until", "model") == ALL[:4]


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: (folder / "network.safetensors").write_text("junk"),
        lambda folder: (folder / "validation.json").unlink(),
        lambda folder: (folder / "manifest.json").write_text("{"),
        shutil.rmtree,
    ],
)
def test_a_damaged_output_is_rebuilt_and_what_follows_is_kept(small, damage):
    damage(small.root / "data/tiny/model")
    assert small.studyline("predict", "tiny", small.tiny.NEW_DATA, "--output", "p.csv").returncode == 2
    assert small.computed() == ["model"]


def test_force_computes_one_asset(small):
    summary = small.run("--force", "evaluation", "--until", "evaluation")
    assert summary["assets"] == {"features": "reused", "model": "reused", "evaluation": "computed"}
    assert summary["reasons"]["evaluation"] == ["it was forced"]
    assert summary["report"] is None


@pytest.fixture(scope="module")
def overridden(small_finished, tmp_path_factory):
    """A workspace after a run with an override, and that run's summary."""
    lab = small_finished.copy(tmp_path_factory.mktemp("overridden") / "lab")
    return lab, lab.run(*SMALLER)


def test_overrides_reuse_what_matches_and_leave_the_pipeline_alone(overridden, small_finished):
    lab, summary = overridden
    assert list(summary["assets"].values()) == ["reused"] + ["computed"] * 3
    assert summary["metrics"] != lab.run()["metrics"]
    assert summary["report"].startswith("data/.variants/tiny/")
    assert lab.computed(*SMALLER) == []
    assert lab.computed("--set", "seed=0", "--force", "features") == ["features"]
    assert lab.files() == small_finished.files()
    assert (lab.root / "dvc.lock").read_bytes() == (small_finished.root / "dvc.lock").read_bytes()


def test_another_file_of_the_same_name_leaves_the_pipeline_alone(overridden, small_finished):
    lab, _ = overridden
    text = (lab.root / "pipelines/tiny.yaml").read_text()
    (lab.root / "tiny.yaml").write_text(text.replace("hidden: 16", "hidden: 2"))
    assert lab.run(pipeline="tiny.yaml")["report"].startswith("data/.variants/")
    assert lab.files() == small_finished.files()


def test_a_step_that_fails_halfway_leaves_the_last_good_output(small):
    before = small.files()
    small.edit(".save(context.folder)\n", ".save(context.folder)\n    1 / 0\n", "studies/tiny/assets.py")
    with pytest.raises(ZeroDivisionError):
        small.run()
    assert small.files() == before


def test_a_run_killed_between_two_renames_loses_nothing(small):
    aside = small.root / "data/.work/pipelines/tiny/replaced/model"
    aside.parent.mkdir(parents=True, exist_ok=True)
    (small.root / "data/tiny/model").rename(aside)
    assert small.computed() == []


@pytest.mark.parametrize("file", ["model/manifest.json", "inputs.json"])
def test_an_output_in_a_newer_format_is_not_overwritten(small, file):
    (stored := small.root / "data/tiny" / file).write_text(newer := json.dumps({"format": store.FORMAT + 1}))
    assert "newer Studyline" in small.run(status=2)["errors"][0]
    assert stored.read_text() == newer


def test_a_users_file_in_an_asset_folder_is_kept(small):
    (small.root / "data/tiny/evaluation/notes.txt").write_text("mine")
    assert small.computed() == ["evaluation"]
    assert [file.read_text() for file in small.root.glob("data/tiny/evaluation.kept-*/notes.txt")] == ["mine"]
