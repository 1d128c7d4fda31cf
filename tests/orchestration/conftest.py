"""A small ELPAC pipeline in a real workspace. It runs once, and each test gets a copy at another path."""

import io
import json
import shutil
import subprocess
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pytest
from mlflow.tracking._tracking_service.utils import _artifact_repos_cache

from studyline.cli.main import main
from studyline.studies.elpac.settings import SimulatedSource
from studyline.studies.elpac.simulate import simulate

PIPELINE = """\
study: elpac
seed: 0
source:
  kind: table
  path: data/raw/cohort.csv
  id: patient
  group: diagnosis
  healthy: [control]
  endpoints: [dementia]        # other groups, and blanks, are unlabelled
  covariates: [age, sex]       # optional
  modalities:
    plasma: {ptau: {direction: up, transform: log}, abeta: down}
    cognition: {mmse: down}
model: {subtypes: 2, axes: 2, order: [plasma, cognition]}   # order is optional
training: {restarts: 1, steps: 25, encoder_steps: 25}
folds: {count: 2}
stability: {resamples: 1}
compute: {workers: 1}
evaluation: {resamples: 20}
"""


@dataclass
class Lab:
    root: Path

    def studyline(self, *arguments):
        """Run a command in this process, which spares each test the libraries' imports."""
        output, errors = io.StringIO(), io.StringIO()
        with pytest.MonkeyPatch.context() as patch, chdir(self.root), redirect_stdout(output), redirect_stderr(errors):
            patch.setattr("sys.argv", ["studyline", *map(str, arguments)])
            with pytest.raises(SystemExit) as stop:
                main()
        return subprocess.CompletedProcess(arguments, stop.value.code, output.getvalue(), errors.getvalue())

    def run(self, *flags, status=0, pipeline="tiny"):
        done = self.studyline("run", pipeline, "--json", *flags)
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout)

    def computed(self, *flags):
        return [name for name, state in self.run(*flags)["assets"].items() if state == "computed"]

    def shell(self, command, status=0):
        done = subprocess.run(command, shell=True, cwd=self.root, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def edit(self, old, new, file="pipelines/tiny.yaml"):
        text = (self.root / file).read_text()
        assert old in text
        (self.root / file).write_text(text.replace(old, new, 1))

    def change_table(self, change):
        file = self.root / "data/raw/cohort.csv"
        change(pl.read_csv(file)).write_csv(file)

    def files(self, folder="data/tiny"):
        found = (self.root / folder).rglob("*")
        return {str(file.relative_to(self.root)): file.read_bytes() for file in found if file.is_file()}


@pytest.fixture(scope="session")
def unrun(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("unrun"))
    assert lab.studyline("init", ".").returncode == 0
    (lab.root / "pipelines/tiny.yaml").write_text(PIPELINE)
    names = {"participant": "patient", "ptau217": "ptau", "abeta_ratio": "abeta", "memory": "mmse"}
    table = simulate(SimulatedSource(people=120)).table
    table.select(*names, "diagnosis", "age", "sex", "nfl").rename(names).write_csv(lab.root / "data/raw/cohort.csv")
    return lab


@pytest.fixture(scope="session")
def finished(unrun, tmp_path_factory):
    lab = Lab(shutil.copytree(unrun.root, tmp_path_factory.mktemp("finished") / "lab"))
    assert len(lab.computed()) == 9
    return lab


@pytest.fixture
def lab(finished, tmp_path):
    # Within one process MLflow remembers a run's folder by its id, which these copies share.
    _artifact_repos_cache.clear()
    return Lab(shutil.copytree(finished.root, tmp_path / "my lab"))


@pytest.fixture
def fresh(unrun, tmp_path):
    return Lab(shutil.copytree(unrun.root, tmp_path / "my lab"))
