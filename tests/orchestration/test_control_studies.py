"""E0 and the tokamak study from their commands."""

import polars as pl
import pytest

pytestmark = pytest.mark.slow


def test_e0_shows_rollouts_and_neither_sampler_nor_environment_retrains(tiny_lab):
    lab = tiny_lab("e0")
    arms = (
        "policy",
        "regression",
        "continuous",
        "masked",
        "classification",
        "released",
        "nearest",
        "steps_1",
        "bins_4",
    )
    expected = {f"{arm}.success" for arm in (*arms, "shuffled", "turned", "turned_fixed_view")}
    assert expected <= lab.run()["metrics"].keys()
    assert (lab.root / "data/tiny/report/figures/rollouts.png").exists()
    assert lab.computed("--set", "sampling.sampler=ancestral") == ["model", "scores", "evaluation", "report"]
    assert lab.computed("--set", "evaluation.resamples=30") == ["evaluation", "report"]
    assert not {"weights", "rivals"} & set(lab.computed("--set", "environment.steps=4"))
    faulty = lab.run("--set", "environment=pusht", "--set", "seed=1", status=2)
    assert faulty["assets"]["weights"] == "blocked"

    lab.edit("environment: {preset: errands, steps: 6, validation: 3}", "restricted: true")
    claims = lab.run()["claims"]
    assert {claim["verdict"] for claim in claims} == {"not testable here"}
    assert "red disc" not in (lab.root / "data/tiny/report/index.html").read_text()
    assert b"red disc" not in (lab.root / "data/tiny/model/network.safetensors").read_bytes()
    assert lab.studyline("new", "ours", "--study", "e0", "--data", "data/raw/errands").returncode == 0
    assert lab.run("--until", "connection", pipeline="ours")


def test_tokamak_says_that_files_have_no_simulator_and_a_new_target_keeps_the_ensemble(tiny_lab):
    lab = tiny_lab("tokamak")
    found = lab.run()
    claims = {claim["claim"].removesuffix(" (ratio of errors)"): claim for claim in found["claims"]}
    assert claims["The converter helps"]["verdict"] == "not testable here"
    assert "in a learned model only" in claims["It beats tuned PI"]["data"]
    assert claims["The ensemble forecasts held-out shots"]["verdict"] != "supported"
    assert claims["It beats tuned PI"]["low"] is None
    assert found["metrics"]["breaches"] == 0
    assert not {"ensemble", "converter"} & set(lab.computed("--set", "control.target=te"))
    assert lab.run("--set", "control.target=ti", "--set", "seed=1", status=2)["assets"]["ensemble"] == "blocked"

    shots = pl.read_csv(lab.root / "data/raw/shots.csv")
    wanted = [
        (pl.col(name) * 2).alias(name.replace("rotation", "target")) for name in shots.columns if "rotation_0" in name
    ]
    shots.with_columns(wanted).drop("^te_0.*$").write_csv(lab.root / "wanted.csv")
    for name in ("data/raw/shots", "wanted"):
        assert lab.studyline("predict", "tiny", f"{name}.csv", "--output", f"{name}_out.csv").returncode == 0
    own, other = (pl.read_csv(lab.root / f"{name}_out.csv") for name in ("data/raw/shots", "wanted"))
    assert (own.columns, own.height) == (["shot", "time", "pinj", "tinj"], shots.height)
    assert not own.equals(other)

    lab.edit("  realtime: {te_rt: te, rotation_rt: rotation}\n", "")
    lacking = {claim["data"] for claim in lab.run("--set", "control.hold=30")["claims"]}
    assert {"lacks real-time signals", "lacks test shots that outlast the first target"} <= lacking


def test_tokamak_is_scored_in_torax(tiny_lab):
    lab = tiny_lab("tokamak")
    found = lab.run("--set", "shots={simulated: 24, steps: 20, simulator: torax}", "--set", "control.target=ne")
    assert found["claims"][0]["data"] == "shots simulated by TORAX"
    assert found["metrics"]["whole.gap"] == pytest.approx(
        found["metrics"]["whole.plant"] / found["metrics"]["whole.model"]
    )
