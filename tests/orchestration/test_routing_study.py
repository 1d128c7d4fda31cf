"""EDISCO from its commands."""

import polars as pl
import pytest

pytestmark = pytest.mark.slow


def test_ablations_are_claims_on_the_same_instances_and_a_new_test_set_or_sampler_retrains_nothing(tiny_lab):
    lab = tiny_lab("edisco")
    lab.edit("sampling:", "ablations: {epochs: 1, steps_per_epoch: 1, batch_size: 2}\nsampling:")
    shown = lab.run()
    gaps = pl.read_parquet(lab.root / "data/tiny/solutions/gaps.parquet").filter(set="routes", search="none")
    means = dict(gaps.group_by("method").agg(pl.mean("gap")).rows())
    (claim,) = (each for each in shown["claims"] if each["claim"].startswith("Equivariance beats augmentation"))
    assert claim["value"] == pytest.approx(means["augmented"] - means["equivariant"])
    assert shown["metrics"]["routes.decomposed.gap"] == pytest.approx(means["decomposed"])
    assert len(means) == 13

    lab.edit("test_sets:", "test_sets:\n  more: {generate: {size: 9, count: 2}}")
    lab.edit("steps: 2}", "steps: 1}")
    assert lab.computed() == ["test_instances", "test_labels", "solutions", "evaluation", "report"]
    solved = lab.json("edisco", "solve", lab.tiny.NEW_DATA, "--weights", "data/tiny/model", "--output", "a.sol")
    assert sorted(node for route in solved["routes"] for node in route) == list(range(2, 10))


def test_a_draft_scores_the_shipped_weights_and_restricted_instances_are_not_shown(tiny_lab):
    lab = tiny_lab("edisco")
    assert lab.studyline("new", "ours", "--study", "edisco", "--data", "data/raw/depots").returncode == 0
    with (lab.root / "pipelines/ours.yaml").open("a") as file:
        file.write("restricted: true\n")
    assert lab.run(pipeline="ours")["metrics"]["cvrp.model.gap_solve"] < 0.5
    assert not any(b"town" in content for content in lab.files("data/ours/report").values())
    assert not (lab.root / "data/ours/report/figures/examples.png").exists()
    assert "mathdefault" not in (lab.root / "data/ours/report/figures/cost.svg").read_text()
    lab.tiny.corrupt_inputs(lab.root)
    assert "town" not in str(lab.run(pipeline="ours", status=2))
