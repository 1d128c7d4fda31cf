"""ECLIPSE from its commands: a mesh, a data set in a real layout, and predictions made elsewhere."""

import polars as pl
import pytest
import trimesh

pytestmark = pytest.mark.slow
SMALL = ["network={crop: 32, thumbnail: 32, width: 8}", "training={epochs: 2, steps_per_epoch: 1, batch_size: 4}"]


def setting(*keys):
    return [part for key in keys for part in ("--set", key)]


def test_predictions_score_alike_in_the_pipeline_by_the_command_and_as_outside_ones(tiny_lab):
    lab = tiny_lab("eclipse")
    lab.tiny.write_flights(lab.root)
    metrics = lab.run()["metrics"]
    chosen = (lab.root / "data/tiny/model/method.txt").read_text()
    assert lab.studyline("predict", "tiny", "data/raw/flights/blur/images", "--output", "blur.csv").returncode == 0
    scored = lab.json("eclipse", "score", "data/raw/flights/blur/test.json", "blur.csv")
    assert scored["score"] == pytest.approx(metrics[f"flights.{chosen}.blur.score"])

    assert lab.studyline("predict", "tiny", "data/raw/flights", "--output", "data/raw/all.csv").returncode == 0
    assert lab.studyline("new", "given", "--study", "eclipse", "--data", "data/raw/flights").returncode == 0
    flags = setting("methods=[]", "predictions={mine: data/raw/all.csv}")
    outside = lab.run(*flags, pipeline="given")
    assert set(outside["assets"]) == {"frames", "mine_matched", "evaluation", "report"}
    for name in ("nominal.worst_score", "combined.lighting_gap"):
        assert outside["metrics"][f"speed_plus.mine.{name}"] == pytest.approx(metrics[f"flights.{chosen}.{name}"])
    assert outside["claims"][0]["verdict"] == "not testable here"

    predictions = pl.read_csv(file := lab.root / "data/raw/all.csv")
    predictions.filter(pl.col("filename") != "grazing/images/img000002.jpg").write_csv(file)
    assert "grazing/images/img000002.jpg" in str(lab.run(*flags, pipeline="given", status=2))


def test_a_users_mesh_is_rendered_checked_and_learnt_by_all_four_methods(tiny_lab):
    lab = tiny_lab("eclipse")
    trimesh.creation.box([900, 600, 400]).export(lab.root / "data/raw/craft.stl")
    drafted = lab.studyline("new", "mesh", "--study", "eclipse", "--data", "data/raw/craft.stl", "--read", "size_m=1")
    assert drafted.returncode == 0, drafted.stderr
    few = ["training_images=4", "trajectories=1", "validation_trajectories=1", "frames=1"]
    found = lab.run(*setting(*SMALL, *(f"render.{key}" for key in few), "evaluation.resamples=20"), pipeline="mesh")
    methods = {name.split(".")[1] for name in found["metrics"]}
    assert methods == {"plain", "photometric", "lighting_randomisation", "adaptation", "nearest_neighbour"}
    assert "All images are simulated" in (lab.root / found["report"]).read_text()

    assert lab.studyline("eclipse", "render", "made", *setting("mesh=data/raw/craft.stl", *few)).returncode == 0
    assert lab.studyline("eclipse", "check", "made", "--output", "labels.png").returncode == 0
    assert (lab.root / "labels.png").stat().st_size > 10_000
    (lab.root / "made/blur/images/img000001.jpg").write_bytes(b"")
    checked = lab.studyline("eclipse", "check", "made", "--output", "labels.png")
    assert checked.returncode == 2
    assert "blur/images/img000001.jpg" in checked.stderr
