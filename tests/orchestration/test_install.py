"""Studyline installed outside its checkout, used as its docs say."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import polars as pl
import pytest

from studyline.sources.ecg.simulation import simulate_ecg, write_record

pytestmark = pytest.mark.slow

PACKAGE = """
[project]
name = "lab-sleep"
version = "2.0"

[project.entry-points."studyline.studies"]
sleep = "sleep.assets:STUDY"
"""


@contextmanager
def installed(checkout, home, way):
    """A shell in a new environment. Nothing of the checkout, or of the tests' own environment, is on its paths."""
    variables = os.environ | {"UV_CONSTRAINT": str(checkout / "requirements.lock"), "VIRTUAL_ENV": str(home / "env")}
    variables.pop("PYTHONPATH", None)

    def shell(script, cwd=home):
        done = subprocess.run(["bash", "-ec", script], cwd=cwd, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    for name in shell("git ls-files --cached --others --exclude-standard", checkout).stdout.splitlines():
        if (checkout / name).exists():
            (home / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(checkout / name, home / "source" / name)
    if way == "wheel":
        shell(f"'{sys.executable}' -m pip wheel --no-deps --wheel-dir dist ./source")
        package = "dist/*.whl"
    else:
        shell("git init && git add --all && git commit --message source", home / "source")
        package = f"git+{(home / 'source').as_uri()}"
    shell(f"'{sys.executable}' -m venv env && env/bin/pip install torch==2.13.0 uv")
    others = [each for each in variables["PATH"].split(os.pathsep) if each != os.path.dirname(sys.executable)]  # noqa: PTH120
    variables["PATH"] = os.pathsep.join([str(home / "env/bin"), *others])
    shell(f"uv pip install --compile-bytecode {package} pytest && rm -r source")
    yield shell
    shutil.rmtree(home / "env")


@pytest.fixture(scope="module")
def shell(checkout, tmp_path_factory):
    with installed(checkout, tmp_path_factory.mktemp("wheel"), "wheel") as shell:
        yield shell


def run_demo(shell, lab):
    summary = json.loads(shell("studyline run elpac --json", lab).stdout)
    assert "simulated people" in (lab / summary["report"]).read_text()
    assert json.loads(shell("dvc status elpac --json", lab).stdout) == {}


def test_from_git_a_brief_demo_runs_and_those_that_lack_an_extra_name_it(checkout, tmp_path):
    with installed(checkout, tmp_path, "git") as shell:
        shell("studyline init lab")
        listed = shell("studyline list", tmp_path / "lab").stdout
        named = dict(re.findall(r'^ +(\w+) +cannot run.*pip install "studyline\[(\w+)]"', listed, re.M))
        assert len(named) == listed.count("cannot run")
        assert named.items() >= {"eegx": "eeg", "eclipse": "pose", "eat": "language", "e0": "robots"}.items()
        brief = "study: elpac\nsource: {kind: simulated, people: 200}\nmodel: {subtypes: 1, axes: 0}\n"
        (tmp_path / "lab/pipelines/elpac.yaml").write_text(brief + "folds: {count: 2}\nstability: {resamples: 0}\n")
        run_demo(shell, tmp_path / "lab")


def test_from_the_wheel_the_demo_runs(shell, tmp_path):
    shell("studyline init lab", tmp_path)
    run_demo(shell, tmp_path / "lab")


def test_from_the_wheel_an_ecg_is_delineated_without_a_workspace(shell, tmp_path):
    write_record(simulate_ecg(np.random.default_rng(0))[0], tmp_path / "r")
    shell("studyline ecg_delineation delineate r --output waves.csv", tmp_path)
    assert set(pl.read_csv(tmp_path / "waves.csv")["wave"]) == {"P", "QRS", "T"}
    shell("studyline ecg_reasoning explain r --output why.html", tmp_path)


def test_from_the_wheel_routes_are_found_without_a_workspace(shell, tmp_path):
    (tmp_path / "stops.csv").write_text("x,y,demand\n0,0,0\n3,4,1\n3,0,1\n-5,0,2\n")
    for method in ("model", "decomposed"):  # between them they need all the shipped weights
        line = f"studyline edisco solve stops.csv --capacity 2 --method {method} --output stops.sol --json"
        assert json.loads(shell(line, tmp_path).stdout)["cost"] == 22


def test_the_tutorial_goes_from_an_empty_folder_to_a_report(shell, blocks, tmp_path):
    done = shell("".join(blocks("tutorial.md", "sh")), tmp_path)
    quoted = "".join(blocks("tutorial.md", "text")).splitlines()
    assert quoted
    assert [line for line in quoted if line not in done.stdout + done.stderr] == []
    lab = tmp_path / "lab"
    assert "real test units" in (lab / "data/biopsy/report/index.html").read_text()
    assert pl.read_csv(lab / "diagnoses.csv")["label"].value_counts()["count"].sum() == 569
    assert set(json.loads(shell("studyline run biopsy --json", lab).stdout)["assets"].values()) == {"reused"}
    assert json.loads(shell("dvc status biopsy --json", lab).stdout) == {}


def test_a_study_comes_from_an_installed_package(shell, tmp_path):
    shell("studyline init lab && cd lab && studyline new-study sleep && mv studies ../package", tmp_path)
    lab, package = tmp_path / "lab", tmp_path / "package"
    assert "There is no study 'sleep'" in shell("studyline list", lab).stdout
    (package / "pyproject.toml").write_text(PACKAGE)
    shell("rm __init__.py && uv pip install .", package)

    def computed():
        states = json.loads(shell("studyline run sleep --json", lab).stdout)["assets"]
        return [name for name, state in states.items() if state == "computed"]

    assert computed() == ["features", "model", "evaluation", "report"]
    shell("sed -i s/lr=0.01/lr=0.02/ sleep/method.py && uv pip install --reinstall .", package)
    assert computed() == ["model", "evaluation", "report"]
    swept = json.loads(shell("studyline sweep sleep --set hidden=2,4 --until model --json", lab).stdout)
    assert min(run["rank"] for run in swept["runs"]) == 1
    shell("studyline predict sleep data/raw/sleep_simulated.csv --output labels.csv --model current", lab)
    assert pl.read_csv(lab / "labels.csv").height == 800
    assert all("lab-sleep==2.0" in file.read_text() for file in lab.glob("mlflow/**/requirements.txt"))
    assert "Validation successful" in shell("dagster definitions validate -w workspace.yaml 2>&1", lab).stdout


def test_the_example_chains_a_classifier_onto_eegx(shell, blocks, checkout, tmp_path):
    example, lab = shutil.copytree(checkout / "examples/eeg_classifier", tmp_path / "example"), tmp_path / "lab"
    shell(f"uv pip install 'studyline[eeg]' && studyline init '{lab}'")
    shell(f"EXAMPLE='{example}'\n{blocks('own_study.md', 'sh')[-1]}", lab)
    assert pl.read_csv(lab / "labels.csv").columns == ["recording", "label", "probability"]
    summary = json.loads(shell("studyline run recordings --json", lab).stdout)
    assert summary["upstream"]["eegx/model"] == "reused"
    assert [claim["data"] for claim in summary["claims"]] == ["simulated; 11 test people"] * 2
    shell("sed -i 's/^seed: 0/seed: 1/' pipelines/eegx.yaml", lab)
    assert "would run if eegx/model comes out different" in shell("studyline status recordings", lab).stdout
