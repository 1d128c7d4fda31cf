"""Studyline installed outside its checkout."""

import json
import shutil
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow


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
    if way == "git":  # one whole demo is enough
        brief = "study: elpac\nsource: {kind: simulated, people: 200}\nmodel: {subtypes: 1, axes: 0}\n"
        (tmp_path / "lab/pipelines/elpac.yaml").write_text(brief + "folds: {count: 2}\nstability: {resamples: 0}\n")
    summary = json.loads(call(studyline, "run", "elpac", "--json", cwd=tmp_path / "lab"))
    assert "simulated people" in (tmp_path / "lab" / summary["report"]).read_text()
    assert call(python.with_name("dvc"), "status", "--json", cwd=tmp_path / "lab").strip() == "{}"
    shutil.rmtree(tmp_path / "env")
