"""A pipeline whose source is another's asset."""

import dagster as dg
import polars as pl
import pytest

from studyline.orchestration.definitions import workspace_definitions
from studyline.orchestration.pipeline import load_pipeline
from studyline.orchestration.workspace import Workspace


@pytest.fixture
def chain(lab):
    """Three pipelines on the harmonised visits of `tiny`."""
    text = lab.tiny.PIPELINE.replace("data/raw/cohort.csv", "data/tiny/harmonised/visits.parquet")
    for axes, name in enumerate(("none", "one", "two")):
        (lab.root / f"pipelines/{name}.yaml").write_text(text.replace("axes: 2", f"axes: {axes}"))
    return lab


def test_staleness_crosses_the_link_and_the_shared_asset_is_computed_once(chain):
    assert chain.computed("--until", "model", pipeline="two") == ["harmonised", "cohort", "features", "model"]
    chained, direct = ((chain.root / f"data/{name}/model/weights.safetensors").read_bytes() for name in ("two", "tiny"))
    assert chained == direct
    chain.change_table(lambda table: table.with_columns(pl.col("mmse").round()))
    assert "would run if tiny/harmonised comes out different" in chain.studyline("status", "two").stdout
    runs = [chain.run("--until", "features", pipeline=name) for name in ("two", "one", "none")]
    assert [run["upstream"]["tiny/harmonised"] for run in runs] == ["computed", "reused", "reused"]
    assert runs[0]["reasons"]["harmonised"] == ["the input source.path changed"]

    chain.change_table(lambda table: table.with_columns(nfl=0))  # a column that nobody reads
    run = chain.run("--until", "features", pipeline="two")
    assert (run["upstream"], set(run["assets"].values())) == ({"tiny/harmonised": "computed"}, {"reused"})


def test_a_failure_upstream_blocks(chain):
    chain.change_table(lambda table: table.drop("mmse"))
    run = chain.run(pipeline="one", status=2)
    assert (run["upstream"], set(run["assets"].values())) == ({"tiny/harmonised": "failed"}, {"blocked"})


def test_dagster_and_dvc_show_the_lineage(chain):
    definitions, shared = workspace_definitions(Workspace(chain.root)), dg.AssetKey(["tiny", "harmonised"])
    children = definitions.resolve_asset_graph().get(shared).child_keys
    assert {key.path[0] for key in children} == {"tiny", "none", "one", "two"}
    assert shared in definitions.resolve_job_def("run_one").asset_layer.executable_asset_keys
    chain.run("--until", "harmonised", pipeline="one")
    assert '"tiny" -> "one"' in chain.shell("dvc dag --dot")


def test_the_launchpad_refuses_overrides_that_the_pipeline_would_not_see(chain):
    job = workspace_definitions(Workspace(chain.root)).resolve_job_def("run_one")
    config = {"resources": {"overrides_tiny": {"config": {"set": ["seed=1"]}}}}
    with pytest.raises(dg.Failure, match="overrides_tiny: one reads"):
        job.execute_in_process(config)


def test_restriction_is_inherited(chain):
    assert not load_pipeline(Workspace(chain.root), "one").settings.restricted
    chain.edit("seed: 0", "restricted: true")
    assert load_pipeline(Workspace(chain.root), "one").settings.restricted


def test_a_circle_and_a_broken_upstream_are_named(chain):
    chain.edit("data/raw/cohort.csv", "data/one/harmonised/visits.parquet")
    assert "in a circle" in "".join(chain.run(pipeline="one", status=2)["errors"])
    chain.edit("seed: 0", "sed: 0")
    assert "'tiny', which cannot be loaded" in chain.run(pipeline="one", status=2)["errors"][0]
