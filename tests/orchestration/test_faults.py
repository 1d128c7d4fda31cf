"""After each fault, the last good outputs survive and the next run finishes unaided."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import dagster as dg
import psutil
import pytest

from studyline.orchestration import code
from studyline.orchestration.instance import open_instance
from studyline.orchestration.task import Task
from studyline.orchestration.workspace import Workspace


def statuses(lab):
    with open_instance(Workspace(lab.root)) as instance:
        return {run.status for run in instance.get_runs()}


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_stopped_training_fails_and_resumes_to_the_same_weights(
    lab, uninterrupted, stop_in_training, monkeypatch, stop
):
    from studyline.studies.elpac.method.inference import GlobalPosterior

    before = lab.files()
    lab.edit("steps: 25,", "steps: 75,")
    monkeypatch.setenv("STOP_WITH", str(stop.value))
    stopped = subprocess.run([sys.executable, stop_in_training, "run", "tiny"], cwd=lab.root, capture_output=True)
    assert (stopped.returncode != 0, b"Traceback" in stopped.stderr) == (True, False), stopped.stderr
    assert lab.files() == before

    steps, step = [], GlobalPosterior.training_step
    monkeypatch.setattr(GlobalPosterior, "training_step", lambda *given: steps.append(1) or step(*given))
    assert lab.computed("--until", "model") == ["model"]
    assert len(steps) == 50 + 75  # the rest of the model's, and its twin's
    assert lab.outputs("tiny/model") == uninterrupted.outputs("tiny/model")
    curves = [
        json.loads((each.root / "data/tiny/model/manifest.json").read_text())["curves"] for each in (lab, uninterrupted)
    ]
    assert curves[0] == curves[1]
    assert not list(lab.root.glob("data/.work/**/whole-*"))
    assert dg.DagsterRunStatus.STARTED not in statuses(lab)


@pytest.mark.slow
def test_finished_folds_are_kept_and_a_damaged_one_is_fitted_again(lab, monkeypatch):
    from studyline.studies.elpac.method.training import Trainer

    fits, fit, before = [], Trainer._fit, lab.outputs()

    def counted(*given):
        fits.append(1)
        if len(fits) == 4:
            raise MemoryError
        return fit(*given)

    monkeypatch.setattr(Trainer, "_fit", counted)
    with pytest.raises(MemoryError):
        lab.run("--force", "folds")
    next(lab.root.glob("data/.work/**/weights.safetensors")).write_text("junk")
    assert lab.computed("--force", "folds") == ["folds"]
    assert len(fits) == 4 + 8  # ten in all, of which two were kept whole
    assert lab.outputs() == before


@pytest.mark.slow
def test_a_killed_sweep_leaves_no_worker_and_goes_on(lab, eventually):
    line = ("sweep", "tiny", "--set=model.axes=1", "--set=compute.workers=2", "--until=model", "--seeds")

    def models():
        return len(list(lab.root.glob("data/.variants/tiny/model-*")))

    for stop in (signal.SIGKILL, signal.SIGTERM):
        process, done = lab.start(*line, 50), models()
        eventually(lambda: models() > done)  # noqa: B023
        workers = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(stop)
        process.communicate(timeout=120)
        assert process.returncode != 0
        eventually(lambda: not any(each.is_running() and each.status() != "zombie" for each in workers))  # noqa: B023
    done = models()
    swept = lab.json(*line, done + 2)
    assert [trial["assets"]["model"] for trial in swept["trials"]].count("reused") == done
    assert len(swept["runs"]) == done + 2


@pytest.mark.slow
def test_two_first_runs_at_once_compute_each_asset_once(fresh):
    processes = [fresh.start("run", "tiny", "--json") for _ in range(2)]
    outputs = [process.communicate() for process in processes]
    assert [process.returncode for process in processes] == [0, 0], outputs
    first, second = (json.loads(output)["assets"] for output, _ in outputs)
    assert all({first[name], second[name]} == {"computed", "reused"} for name in first)
    client = fresh.mlflow()
    assert len(client.search_runs([client.get_experiment_by_name("tiny").experiment_id])) == 1
    assert len(client.search_model_versions()) == 1
    assert json.loads(fresh.shell("dvc status tiny --json")) == {}


@pytest.mark.slow
def test_a_step_whose_upstream_another_run_replaces_publishes_nothing(small, monkeypatch):
    run, calls = Task.run, []

    def overtaken(task, say):
        calls.append(task.asset)
        if calls == ["evaluation"]:
            small.shell("studyline run tiny --force features --until features")
        return run(task, say)

    monkeypatch.setattr(Task, "run", overtaken)
    assert small.computed("--set", "simulated=false", "--until", "evaluation") == ["evaluation"]
    assert calls == ["evaluation"] * 2


def test_code_edited_during_a_run_stops_it_unless_only_comments_changed(lab, monkeypatch):
    from studyline.studies.elpac.data import quality

    file, flags = Path(quality.__file__), ("--force", "features", "--until", "features")
    monkeypatch.setitem(code.sources_when_imported, file, file.read_bytes() + b"# a comment\n")
    assert lab.computed(*flags) == ["features"]
    monkeypatch.setitem(code.sources_when_imported, file, file.read_bytes() + b"LEAST = 1\n")
    assert "elpac.data.quality was edited" in lab.run(*flags, status=1)["errors"][0]


def test_cleaning_waits_for_a_run_but_not_for_one_that_died_while_it_was_launched(small, monkeypatch):
    with open_instance(Workspace(small.root)) as instance:
        instance.add_run(dg.DagsterRun("run_tiny", status=dg.DagsterRunStatus.STARTING, tags={"pipeline": "tiny"}))
    assert "A run is in progress" in small.studyline("clean").stderr
    later = time.time() + 700
    monkeypatch.setattr(time, "time", lambda: later)
    assert small.studyline("clean").returncode == 0


@pytest.mark.parametrize("password", ["se/cret", "se@cret", "se:cret?#", "se%2Fcret"])
def test_any_password_is_used_whole_and_never_shown(fresh, monkeypatch, free_port, password):
    monkeypatch.setenv("PGPASSWORD", password)
    (fresh.root / "studyline.yaml").write_text(f"dagster: postgresql://me:${{PGPASSWORD}}@127.0.0.1:{free_port()}/runs")
    message = fresh.studyline("run", "tiny").stderr
    assert ("Connection refused" in message, "cret" in message) == (True, False)


def test_tampered_outputs_are_rebuilt_and_never_reach_dvc(small):
    before = small.outputs()
    for name in ("evaluation/results.json", "model/linear.safetensors"):
        (file := small.root / "data/tiny" / name).write_bytes(file.read_bytes().replace(b"0", b"9"))
    assert small.computed() == ["model", "evaluation"]
    assert small.outputs() == before
    assert json.loads(small.shell("dvc status tiny --json")) == {}


@pytest.mark.slow
def test_without_its_mlflow_server_a_run_finishes_and_a_later_one_records_it(lab, free_port):
    (lab.root / "studyline.yaml").write_text(f"mlflow: http://me:secret@127.0.0.1:{free_port()}")
    lab.edit("axes: 2", "axes: 1")
    done = lab.studyline("run", "tiny")
    assert (done.returncode, done.stderr.count("MLflow does not answer"), "secret" in done.stderr) == (0, 1, False)
    assert "MLflow does not answer" in lab.studyline("compare", "tiny").stderr
    (lab.root / "studyline.yaml").unlink()
    assert lab.computed() == []
    assert len(lab.json("compare", "tiny")["runs"]) == 2


@pytest.fixture
def small_disk(lab, tmp_path):
    """A prefix for commands, which then see a copy of the workspace on a real file system of 64 MB."""
    (disk := tmp_path / "disk").mkdir()
    mount = f"mount -t tmpfs -o size=64m tmpfs {disk} && cp -a . {disk} && echo ready && read _"
    try:
        holder = subprocess.Popen(
            ["unshare", "--map-root-user", "--mount", "sh", "-c", mount],
            cwd=lab.root,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
    except FileNotFoundError:
        pytest.skip("mounting a small disk needs Linux")
    with holder:
        if holder.stdout.readline() != b"ready\n":
            pytest.skip("this system does not let its users mount a small disk")
        enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
        yield lambda command: subprocess.run(
            [*enter, "sh", "-c", f"cd {disk} && {command}"], capture_output=True, text=True
        )


@pytest.mark.slow
def test_a_full_disk_at_any_point(small_disk):
    assert small_disk("studyline run tiny && sed -i 's/axes: 2/axes: 1/' pipelines/tiny.yaml").returncode == 0
    failures = 0
    for kilobytes in (0, 150, 600, 1500, 3000):
        small_disk(f"rm -f filler; cat /dev/zero > filler; truncate --size=-{kilobytes}K filler")
        done = small_disk("studyline run tiny")
        assert "Traceback" not in done.stderr
        assert done.returncode == 0 or (done.returncode, "the disk is full" in done.stderr) == (1, True), done.stderr
        failures += done.returncode
        status = small_disk("studyline status tiny").stdout
        assert "tiny" in status
        assert "damaged" not in status
        assert "not run yet" not in status
    assert failures >= 2
    done = small_disk("rm filler && studyline run tiny && studyline compare tiny && dvc status tiny --json")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "{}"), done.stderr
    assert "warning: MLflow" not in done.stderr
