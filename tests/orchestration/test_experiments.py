"""Sweeps, comparisons and the champion."""

import shutil

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from studyline.errors import InputError
from studyline.evidence.validation import Validation
from studyline.orchestration.grid import parse_grid

GRID = ("sweep", "tiny", "--set", "model.axes=0,1", "--until", "model")
POOR = ("--set", "model={subtypes: 1, axes: 0}", "--set", "training.learning_rate=1", "--until", "model")


def aliases(lab):
    return {alias: int(number) for alias, number in lab.mlflow().get_registered_model("tiny").aliases.items()}


def verdict(lab, version):
    return lab.mlflow().get_model_version("tiny", str(version)).tags.get("studyline.contest")


@pytest.mark.slow
def test_a_sweep_nests_its_runs_resumes_and_leaves_the_pipeline_alone(lab):
    own, lock = lab.files(), (lab.root / "dvc.lock").read_bytes()
    first = lab.json(*GRID)["trials"]
    assert [list(trial["assets"].values()) for trial in first] == [["reused"] * 3 + ["computed"]] * 2
    widened = lab.json(*GRID, "--seeds", "2")
    assert [trial["assets"]["model"] for trial in widened["trials"]] == ["reused", "computed"] * 2
    assert (lab.files(), (lab.root / "dvc.lock").read_bytes()) == (own, lock)

    client = lab.mlflow()
    runs = client.search_runs([client.get_experiment_by_name("tiny").experiment_id])
    (parent,) = (run.info.run_id for run in runs if "studyline.sweep" in run.data.tags)
    nested = {run.info.run_id for run in runs if run.data.tags.get("mlflow.parentRunId") == parent}
    assert nested == {run["run_id"] for run in widened["runs"]}
    assert (len(nested), len(runs)) == (4, 6)

    ranked = lab.json("compare", "tiny")["runs"]
    scores = [run["validation"]["value"] for run in ranked]
    assert [run["rank"] for run in ranked] == [1, 2, 3, 4, 5]
    assert scores == sorted(scores, reverse=True)
    assert ranked[0]["settings"].keys() == {"model.axes", "seed"}
    assert [run["rank"] for run in ranked if "champion" in run["aliases"]] == [1]
    assert "Over seeds" in lab.studyline("compare", "tiny").stdout

    assert "Freed 0.0" not in lab.studyline("clean").stdout
    assert not lab.files("data/.variants")
    assert lab.computed() == []


def test_a_failed_trial_does_not_stop_the_others(small):
    swept = small.json("sweep", "tiny", "--set", "source.unit=nobody,person", status=2)
    assert [trial["assets"]["report"] for trial in swept["trials"]] == ["blocked", "reused"]
    assert "the trial source.unit=nobody" in swept["errors"][0]


def test_compare_shows_intervals_and_does_not_rank_across_other_rows(lab):
    lab.tiny.write_inputs(lab.root, people=200)
    lab.run("--until", "model")
    newer, older = lab.json("compare", "tiny", "--metric", "log_lik*")["runs"]
    assert (newer["rank"], older["rank"]) == (1, 1)
    assert newer["settings"].keys() == {"input.source.path"}
    assert older["metrics"]["log_likelihood"]["low"] < older["metrics"]["log_likelihood"]["high"]
    assert "validated on other rows" in lab.studyline("compare", "tiny").stdout
    assert "Did you mean 'coverage'" in lab.json("compare", "tiny", "--metric", "coverge", status=2)["errors"][0]


def test_a_worse_model_does_not_take_the_alias_and_predict_can_name_either(lab):
    lab.run(*POOR)
    assert aliases(lab) == {"champion": 1, "current": 1}
    for name in ("champion", "2"):
        lab.studyline("predict", "tiny", lab.tiny.NEW_DATA, "--model", name, "--output", f"{name}.csv")
    lab.studyline("predict", "tiny", lab.tiny.NEW_DATA, "--output", "own.csv")
    assert_frame_equal(pl.read_csv(lab.root / "champion.csv"), pl.read_csv(lab.root / "own.csv"))
    assert pl.read_csv(lab.root / "2.csv")["subtype"].unique().to_list() == [1]

    refused = lab.studyline("predict", "tiny", lab.tiny.NEW_DATA, "--model", "champ", "--output", "p.csv")
    assert (refused.returncode, "Did you mean 'champion'?" in refused.stderr) == (2, True)
    for weights in lab.root.glob("mlflow/artifacts/**/weights.safetensors"):
        weights.write_text("junk")
    assert "damaged" in lab.studyline("predict", "tiny", lab.tiny.NEW_DATA, "--model", "1", "--output", "p.csv").stderr


def test_the_champion_is_rescored_on_todays_rows_and_not_judged_by_its_old_score(lab):
    old_score = Validation.load(lab.root / "data/tiny/model").value
    lab.change_table(lambda table: table.with_columns(pl.col("mmse") * 1000))  # every density falls by log 1000
    lab.run("--until", "model")
    new_score = Validation.load(lab.root / "data/tiny/model").value
    assert new_score < old_score - 1
    assert aliases(lab) == {"champion": 2, "current": 2}
    assert f"{new_score:.4f}" in verdict(lab, 2)


def test_a_variant_on_other_data_does_not_contest_and_a_champion_that_cannot_be_rescored_stays(lab):
    lab.run("--set", "source.covariates=[sex]", "--until", "model")
    assert verdict(lab, 2) is None
    lab.edit("[age, sex]", "[sex]")
    lab.run("--until", "model")
    assert "it adjusts for age" in verdict(lab, 2)
    assert aliases(lab) == {"champion": 1, "current": 2}
    lab.mlflow().delete_registered_model_alias("tiny", "champion")
    lab.run("--until", "model")
    assert aliases(lab) == {"champion": 2, "current": 2}


def test_a_moved_workspace_keeps_its_earlier_models(lab, tmp_path):
    lab.run(*POOR)
    moved = lab.copy(tmp_path / "moved")
    shutil.rmtree(lab.root)
    assert moved.studyline("predict", "tiny", lab.tiny.NEW_DATA, "--model", "2", "--output", "p.csv").returncode == 0


@pytest.mark.parametrize(
    ("written", "values"),
    [
        ("a=1,2, 2", ["1", "2"]),
        ("a=auto,0.5,null", ["auto", "0.5", "null"]),
        ("a=[x, y],[y]", ['["x", "y"]', '["y"]']),
        ("a='1','true','x, y'", ['"1"', '"true"', '"x, y"']),
        ("a=${D}/x.csv,${D}/y.csv", ["${D}/x.csv", "${D}/y.csv"]),
    ],
)
def test_a_grids_values_are_read_as_yaml(written, values):
    assert parse_grid([written]) == {"a": [f"a={value}" for value in values]}


@pytest.mark.parametrize("written", [["a"], ["a="], ["=1"], ["a=1", "a=2"], ["a=[1"]])
def test_a_faulty_grid_is_refused(written):
    with pytest.raises(InputError):
        parse_grid(written)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "nothing to sweep"),
        ("--set seed=1,2 --seeds 2", "both choose the seeds"),
        ("--set model.axes=1,2 --seeds 400", "800 trials"),
        ("--set model.axes=1,99 --set model.subtypes=0,2", "model.subtypes: Expected a whole number"),
    ],
)
def test_a_sweep_is_checked_before_any_trial_runs(fresh, arguments, message):
    assert message in "".join(fresh.json("sweep", "tiny", *arguments.split(), status=2)["errors"])
    assert not fresh.files("data/.variants")


@pytest.mark.slow
def test_trials_side_by_side_compute_shared_assets_once_and_equal_those_in_turn(fresh, lab):
    trials = fresh.json(*GRID, "--seeds", "2", "--set", "compute.workers=2")["trials"]
    computed = [name for trial in trials for name, state in trial["assets"].items() if state == "computed"]
    assert sorted(computed) == ["cohort", "features", "harmonised", *["model"] * 4]
    lab.json(*GRID, "--seeds", "2")
    together, in_turn = (
        {name: content for name, content in each.files("data/.variants").items() if name.endswith(".safetensors")}
        for each in (fresh, lab)
    )
    assert (len(together), together) == (8, in_turn)
