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


def test_a_run_holds_settings_curves_metrics_figures_inputs_and_links(tiny_lab):
    fresh = tiny_lab("own")
    fresh.shell("git add --all && git commit --message first")
    metrics = fresh.run()["metrics"]
    (run,), client = runs(fresh), client_of(fresh)
    digest = hashlib.sha256((fresh.root / fresh.tiny.NEW_DATA).read_bytes()).hexdigest()
    assert run.info.status == "FINISHED"
    assert (run.data.params["hidden"], run.data.params["source.unit"]) == ("16", "person")
    assert run.data.metrics.items() >= metrics.items()
    assert [point.step for point in client.get_metric_history(run.info.run_id, "training_network")] == [*range(5)]
    assert "report/figures/accuracy.png" in [
        file.path for file in client.list_artifacts(run.info.run_id, "report/figures")
    ]
    assert run.data.tags["mlflow.source.git.commit"] == fresh.shell("git rev-parse HEAD").strip()
    assert run.data.tags["input.source.path"] == f"sha256:{digest}"
    with open_instance(Workspace(fresh.root)) as instance:
        assert instance.get_run_by_id(run.data.tags["dagster.run_id"]).tags["mlflow_run_id"] == run.info.run_id


def test_reuse_and_a_new_report_add_nothing_and_new_settings_add_one(small):
    small.edit("seed: 0", "restricted: true")
    assert small.computed() == ["report"]
    assert (len(runs(small)), versions(small)) == (1, [1])
    small.run("--set", "simulated=false", "--until", "evaluation")
    assert (len(runs(small)), versions(small)) == (2, [1])
    small.run("--set", "seed=1", "--until", "model")
    assert (len(runs(small)), versions(small)) == (3, [1, 2])
    assert client_of(small).get_model_version_by_alias("tiny", "current").version == 1


def test_the_registered_model_predicts_as_the_command_does_after_a_move(lab):
    lab.run()
    client = client_of(lab)
    assert "my%20lab" in client.get_model_version("tiny", "1").source
    table = pd.read_csv(lab.root / "data/raw/cohort.csv")
    served = mlflow.pyfunc.load_model("models:/tiny@current").predict(table)
    lab.studyline("predict", "tiny", "data/raw/cohort.csv", "--output", "stages.parquet")
    pd.testing.assert_frame_equal(served, pd.read_parquet(lab.root / "stages.parquet"))
    assert not [name for name in lab.files("mlflow") if name.endswith((".pkl", ".pt"))]


@pytest.mark.parametrize(
    "lost", [pytest.param("everything", marks=pytest.mark.slow), "artifacts", "run", "version", "experiment"]
)
def test_reuse_restores_what_mlflow_lacks(small, lost):
    if lost == "everything":
        shutil.rmtree(small.root / "mlflow")
    elif lost == "artifacts":
        shutil.rmtree(small.root / "mlflow/artifacts")
    elif lost == "run":
        client_of(small).delete_run(runs(small)[0].info.run_id)
    elif lost == "experiment":
        client_of(small).delete_experiment(runs(small)[0].info.experiment_id)
    else:
        client_of(small).delete_model_version("tiny", "1")
    assert small.computed() == []
    (run,) = runs(small)
    assert {"training_network", "network"} <= run.data.metrics.keys()
    assert client_of(small).list_artifacts(run.info.run_id, "report")
    rows = pd.read_csv(small.root / small.tiny.NEW_DATA, nrows=3)
    assert len(mlflow.pyfunc.load_model("models:/tiny@current").predict(rows)) == 3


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
