"""Both ECG studies from their commands."""

import runpy
import shutil

import polars as pl
import pytest

pytestmark = pytest.mark.slow


def test_restricted_records_are_named_in_no_shared_output_and_predictions_need_their_leads(tiny_lab):
    lab = tiny_lab("ecg_delineation")
    lab.edit("study: ecg_delineation", "study: ecg_delineation\nrestricted: true")
    done = lab.studyline("run", "tiny")
    assert done.returncode == 0, done.stderr
    shared = [*lab.files("mlflow").values(), *lab.files("data/tiny/report").values(), done.stdout.encode()]
    assert not any(b"sim000" in content for content in shared)
    assert not (lab.root / "data/tiny/report/figures/example.png").exists()

    header = lab.root / lab.tiny.NEW_DATA
    header.write_text(header.read_text().replace(" V3", " chest"))
    done = lab.studyline("predict", "tiny", "data/raw/ward", "--output", "out.csv")
    chances = pl.read_csv(lab.root / "out.csv").select("^p_.*$")
    assert chances.null_count().row(0) == (1,) * chances.width
    assert 0 <= chances.min_horizontal().min() < chances.max_horizontal().max() <= 1

    lab.tiny.corrupt_inputs(lab.root)
    errors = str(lab.run(status=2))
    assert "record number 1" in errors
    assert "sim000" not in errors


def test_drafts_run_on_raters_alone_and_on_records_alone(tiny_lab):
    lab = tiny_lab("ecg_reasoning")
    (lab.root / "data/raw/raters").mkdir()
    for name, text in {"one": "AF\n1\n0\n1\n0\n", "two": "AF\n1\n0\n0\n0\n"}.items():
        (lab.root / f"data/raw/raters/{name}.csv").write_text(text)
    shutil.copytree(
        lab.root / "data/raw/ward/data", lab.root / "data/raw/plain", ignore=shutil.ignore_patterns("*.ii*")
    )
    for name, study in {"raters": "ecg_delineation", "plain": "ecg_delineation", "ward": "ecg_reasoning"}.items():
        assert lab.studyline("new", name, "--study", study, "--data", f"data/raw/{name}").returncode == 0
    assert lab.run(pipeline="raters")["metrics"]["ecgs.alpha"] == pytest.approx(8 / 15)
    assert lab.run(pipeline="ward")["metrics"]["rules.specificity"] > 0.8
    assert lab.run(pipeline="plain")["metrics"] == {}
    assert pl.read_parquet(lab.root / "data/plain/waves/measurements.parquet")["rate_bpm"].count() == 3


def test_an_endpoint_gets_the_chart_and_its_replies_score_the_same_elsewhere(tiny_lab, checkout):
    lab = tiny_lab("ecg_reasoning")
    with runpy.run_path(str(checkout / "tests/learning/mock_endpoint.py"))["serve"](lambda request: "B") as server:
        lab.edit(
            "study: ecg_reasoning", f"study: ecg_reasoning\nmodels: {{near: {{name: any, endpoint: '{server.url}'}}}}"
        )
        metrics = lab.run()["metrics"]
    assert len({request["messages"][0]["content"][0]["image_url"]["url"] for request in server.requests}) == 3
    assert metrics["near.depth"] == metrics["near.swapped.depth"] < metrics["measuring.depth"] == 4
    assert metrics["measuring.swapped.completion"] < metrics["measuring.completion"]
    again = lab.json("ecg_reasoning", "score", "data/tiny/near_answers/own.jsonl")
    assert again["depth"] == pytest.approx(metrics["near.depth"])
