"""A workspace's definitions inside a lab's own Dagster, which has its own folder, executor, storage and runs."""

import json
import os
import subprocess
import sys
import time
import types

import dagster as dg
import pytest

import studyline

DEPLOYMENT = """
from pathlib import Path

import dagster as dg
import studyline

LAB = Path({root!r})


class Strict(dg.IOManager):
    def handle_output(self, context, value):
        assert len(context.asset_key.path) == 1, "it was given one of Studyline's assets"

    def load_input(self, context):
        raise NotImplementedError


@dg.asset
def export():
    table = LAB / "data/raw/tiny_simulated.csv"
    table.write_text("".join(table.read_text().splitlines(keepends=True)[:-40]))


@dg.asset(deps=[dg.AssetKey(["tiny", "report"])])
def published():
    Path("published.html").write_bytes((LAB / "data/tiny/report/index.html").read_bytes())


@dg.definitions
def defs():
    ours = dg.Definitions([export, published], resources={{"io_manager": Strict()}}, executor=dg.multiprocess_executor)
    theirs = studyline.dagster_definitions(
        LAB, pipelines=["tiny"], url="https://dagster.example.invalid/", after={{"tiny": [export]}}
    )
    return dg.Definitions.merge(ours, theirs)
"""


def test_assets_on_both_sides_run_as_one_graph(small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(DEPLOYMENT.format(root=str(small.root)), names)
    dg.Definitions.validate_loadable(definitions := names["defs"]())
    job = definitions.resolve_implicit_global_asset_job_def()
    assert [each.node for each in job.dependencies[dg.NodeInvocation("tiny__features")].values()] == ["export"]
    run = job.execute_in_process()
    made = ["/".join(event.asset_key.path) for event in run.get_asset_materialization_events()]
    assert made == ["export", "tiny/features", "tiny/model", "tiny/evaluation", "tiny/report", "published"]
    assert [check.passed for check in run.get_asset_check_evaluations()] == [True]
    assert (tmp_path / "published.html").read_bytes() == (small.root / "data/tiny/report/index.html").read_bytes()
    assert small.studyline("status", "tiny").stdout.count("up to date") == 4
    newest = small.mlflow().search_runs(["1"])[0]
    assert f"(https://dagster.example.invalid/runs/{run.run_id})" in newest.data.tags["mlflow.note.content"]


def test_its_sensor_closes_none_of_the_deployments_runs(small, monkeypatch):
    small.edit("seed: 0", "watch: true")
    sensor = studyline.dagster_definitions(small.root).resolve_sensor_def("watch_tiny")
    with dg.instance_for_test() as instance:
        theirs = instance.add_run(dg.DagsterRun("etl", status=dg.DagsterRunStatus.STARTED, tags={"pipeline": "etl"}))
        later = time.time() + 7000
        monkeypatch.setattr(time, "time", lambda: later)
        assert isinstance(sensor(dg.build_sensor_context(instance=instance)), dg.RunRequest)
        assert instance.get_run_by_id(theirs.run_id).status == dg.DagsterRunStatus.STARTED


def test_chosen_pipelines_bring_those_that_feed_them_and_a_wrong_name_only_warns(small, caplog):
    text = (small.root / "pipelines/tiny.yaml").read_text()
    (small.root / "pipelines/fed.yaml").write_text(text.replace(small.tiny.NEW_DATA, "data/tiny/features/rows.parquet"))
    definitions = studyline.dagster_definitions(small.root, pipelines=["fed", "elpak"])
    assert {asset.key.path[0] for asset in definitions.assets} == {"fed", "tiny"}
    assert "Did you mean 'elpac'?" in caplog.text
    with pytest.raises(studyline.InputError, match="is not a workspace"):
        studyline.dagster_definitions(small.root / "data")
    with pytest.raises(studyline.InputError, match=r"after: 'tinny' is not among the pipelines\. Did you mean 'tiny'"):
        studyline.dagster_definitions(small.root, after={"tinny": ["export"]})


def test_a_deployments_own_package_called_studies_is_left_alone(small, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "studies", theirs := types.ModuleType("studies"))
    assert {asset.key.path[0] for asset in studyline.dagster_definitions(small.root).assets} == {"elpac"}
    assert "another module called `studies`" in caplog.text
    assert sys.modules["studies"] is theirs


@pytest.mark.slow
def test_it_runs_under_the_deployments_executor_with_a_process_for_each_step(small, tmp_path):
    (home := tmp_path / "deployment").mkdir()
    (home / "dagster.yaml").write_text("telemetry:\n  enabled: false\n")
    (home / "lab_definitions.py").write_text(DEPLOYMENT.format(root=str(small.root)))
    line = ["dagster", "asset", "materialize", "--select", "*", "-f", "lab_definitions.py"]
    done = subprocess.run(line, cwd=home, env=os.environ | {"DAGSTER_HOME": str(home)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    with dg.DagsterInstance.from_config(str(home)) as instance:  # the console may lose a step's last lines
        (run,) = instance.get_runs()
        kinds = started, succeeded = dg.DagsterEventType.STEP_WORKER_STARTING, dg.DagsterEventType.STEP_SUCCESS
        events = [(each.step_key, each.dagster_event_type) for each in instance.all_logs(run.run_id, set(kinds))]
    assert events.index(("export", succeeded)) < events.index(("tiny__features", started))
    assert "simulated" in (home / "published.html").read_text()
    assert json.loads(small.shell("dvc status tiny --json")) == {}
