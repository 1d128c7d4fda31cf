"""Runs as separate processes: killed, side by side, and installed outside the checkout."""

import json
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

pytestmark = pytest.mark.slow


def start(lab, *flags):
    line = ["studyline", "run", "tiny", "--json", *flags]
    return subprocess.Popen(line, cwd=lab.root, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_stopped_training_fails_and_leaves_the_last_good_model(lab, stop):
    before = lab.files()
    lab.edit("steps: 25,", "steps: 1000000,")
    process = start(lab)
    assert any(line.startswith("model: running") for line in process.stderr)
    time.sleep(20)  # usually well into Lightning's loop, though the promise holds at any moment
    process.send_signal(stop)
    process.communicate(timeout=120)
    assert process.returncode != 0
    assert lab.files() == before
    lab.edit("steps: 1000000,", "steps: 25,")
    assert lab.computed() == []


def test_two_first_runs_at_once_compute_each_asset_once(fresh):
    processes = [start(fresh), start(fresh)]
    outputs = [process.communicate() for process in processes]
    assert [process.returncode for process in processes] == [0, 0], outputs
    first, second = (json.loads(output)["assets"] for output, _ in outputs)
    assert all({first[name], second[name]} == {"computed", "reused"} for name in first)
    with closing(sqlite3.connect(fresh.root / "mlflow/mlflow.db")) as database:
        counts = [database.execute(f"SELECT count(*) FROM {table}").fetchone() for table in ("runs", "model_versions")]
    assert counts == [(1,), (1,)]


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_installed_outside_the_checkout_the_demo_runs(checkout, tmp_path, way):
    def call(*line, cwd=tmp_path):
        done = subprocess.run(line, cwd=cwd, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    source, python = tmp_path / "source", tmp_path / "env/bin/python"
    for name in call("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=checkout).splitlines():
        if (checkout / name).exists():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(checkout / name, source / name)
    if way == "wheel":
        call(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", "dist", source)
        (package,) = tmp_path.glob("dist/*.whl")
    else:
        call("sh", "-c", "git init && git add --all && git commit --message source", cwd=source)
        package = f"git+{source.as_uri()}"
    call(sys.executable, "-m", "venv", "env")
    call(python, "-m", "pip", "install", "torch==2.13.0")
    call("uv", "pip", "install", "--python", python, "--constraint", checkout / "requirements.lock", package)
    shutil.rmtree(source)

    studyline = python.with_name("studyline")
    call(studyline, "init", "lab")
    summary = json.loads(call(studyline, "run", "elpac", "--json", cwd=tmp_path / "lab"))
    assert "simulated people" in (tmp_path / "lab" / summary["report"]).read_text()
    assert call(python.with_name("dvc"), "status", "--json", cwd=tmp_path / "lab").strip() == "{}"
    shutil.rmtree(tmp_path / "env")
