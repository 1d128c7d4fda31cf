import hashlib
import shutil

import mlflow
import pandas as pd
import pytest

from studyline.orchestration.instance import open_instance
from studyline.orchestration.workspace import Workspace


def client_of(lab):
    uri = f"sqlite:///{lab.root}/mlflow/mlflow.db"
    mlflow.set_tracking_uri(uri)
    mlflow.set_registry_uri(uri)
    return mlflow.MlflowClient()


def runs(lab):
    client = client_of(lab)
    return client.search_runs([client.get_experiment_by_name("tiny").experiment_id], order_by=["start_time"])


def versions(lab):
    return sorted(int(version.version) for version in client_of(lab).search_model_versions("name = 'tiny'"))


def test_a_run_holds_settings_curves_metrics_figures_inputs_and_links(fresh):
    fresh.shell("git add --all && git commit --message first")
    metrics = fresh.run()["metrics"]
    (run,), client = runs(fresh), client_of(fresh)
    digest = hashlib.sha256((fresh.root / "data/raw/cohort.csv").read_bytes()).hexdigest()
    assert run.info.status == "FINISHED"
    assert (run.data.params["model.axes"], run.data.params["training.batch_size"]) == ("2", "512")
    assert run.data.metrics.items() >= metrics.items()
    assert [point.step for point in client.get_metric_history(run.info.run_id, "negative_elbo")] == [0]
    assert "report/figures/trajectories.png" in [
        file.path for file in client.list_artifacts(run.info.run_id, "report/figures")
    ]
    assert run.data.tags["mlflow.source.git.commit"] == fresh.shell("git rev-parse HEAD").strip()
    assert run.data.tags["input.source.path"] == f"sha256:{digest}"
    with open_instance(Workspace(fresh.root)) as instance:
        assert instance.get_run_by_id(run.data.tags["dagster.run_id"]).tags["mlflow_run_id"] == run.info.run_id


def test_reuse_and_a_new_title_add_nothing_and_new_settings_add_one(lab):
    lab.edit("seed: 0", "report: {title: Renamed}")
    assert lab.computed() == ["report"]
    assert (len(runs(lab)), versions(lab)) == (1, [1])
    lab.run("--set", "evaluation.resamples=30", "--until", "evaluation")
    assert (len(runs(lab)), versions(lab)) == (2, [1])
    lab.run("--set", "seed=1", "--until", "model")
    assert (len(runs(lab)), versions(lab)) == (3, [1, 2])
    assert client_of(lab).get_model_version_by_alias("tiny", "current").version == 1


def test_the_registered_model_predicts_as_the_command_does_after_a_move(lab):
    lab.run()
    client = client_of(lab)
    assert "my%20lab" in client.get_model_version("tiny", "1").source
    table = pd.read_csv(lab.root / "data/raw/cohort.csv")
    served = mlflow.pyfunc.load_model("models:/tiny@current").predict(table)
    lab.studyline("predict", "tiny", "data/raw/cohort.csv", "--output", "stages.parquet")
    pd.testing.assert_frame_equal(served, pd.read_parquet(lab.root / "stages.parquet"))
    assert not [name for name in lab.files("mlflow") if name.endswith((".pkl", ".pt"))]


@pytest.mark.parametrize("lost", ["everything", "artifacts", "run", "version", "experiment"])
def test_reuse_restores_what_mlflow_lacks(lab, lost):
    if lost == "everything":
        shutil.rmtree(lab.root / "mlflow")
    elif lost == "artifacts":
        shutil.rmtree(lab.root / "mlflow/artifacts")
    elif lost == "run":
        client_of(lab).delete_run(runs(lab)[0].info.run_id)
    elif lost == "experiment":
        client_of(lab).delete_experiment(runs(lab)[0].info.experiment_id)
    else:
        client_of(lab).delete_model_version("tiny", "1")
    assert lab.computed() == []
    (run,) = runs(lab)
    assert {"negative_elbo", "coverage"} <= run.data.metrics.keys()
    assert client_of(lab).list_artifacts(run.info.run_id, "report")
    assert (
        len(
            mlflow.pyfunc.load_model("models:/tiny@current").predict(
                pd.read_csv(lab.root / "data/raw/cohort.csv", nrows=3)
            )
        )
        == 3
    )


def test_no_identifier_reaches_a_record_or_the_report(finished):
    for folder in ("mlflow", ".dagster", "data/tiny/report", "data/tiny/model"):
        assert not [name for name, content in finished.files(folder).items() if b"SIM0000" in content]
    assert b"SIM0000" in finished.files()["data/tiny/evaluation/stages.csv"]


@pytest.mark.slow
def test_a_run_that_reuses_the_model_has_its_own_commit_and_a_variant_keeps_off_its_report(lab):
    lab.edit("resamples: 20", "resamples: 30")
    lab.shell("git add --all && git commit --message second")
    lab.run()
    assert runs(lab)[-1].data.tags["mlflow.source.git.commit"] == lab.shell("git rev-parse HEAD").strip()
    lab.run("--set", "report.title=Variant")
    assert not [name for name, content in lab.files("mlflow/artifacts").items() if b"Variant" in content]
