"""Tiny pipelines in real workspaces. Each runs once, and a test gets a copy at another path.

`small` holds the study that `new-study` writes, and is the quickest. `lab` holds ELPAC, and `fresh` ELPAC before a run.
"""

import io
import json
import runpy
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import dagster as dg
import great_expectations  # noqa: F401  # or each first run would load it again, in a second process
import polars as pl
import pytest
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.tracking._tracking_service.utils import _artifact_repos_cache

from studyline.cli.main import main
from studyline.orchestration import workspace_code
from studyline.orchestration.instance import open_instance
from studyline.orchestration.versioning import write_stages
from studyline.orchestration.workspace import Workspace


@dataclass
class Lab:
    root: Path
    tiny: SimpleNamespace

    def copy(self, folder):
        # Within one process MLflow remembers a run's folder by its id, which copies share.
        _artifact_repos_cache.clear()
        return Lab(shutil.copytree(self.root, folder, ignore=shutil.ignore_patterns("__pycache__")), self.tiny)

    def studyline(self, *arguments):
        """Run a command in this process, which spares each test the libraries' imports."""
        output, errors = io.StringIO(), io.StringIO()
        with pytest.MonkeyPatch.context() as patch, chdir(self.root), redirect_stdout(output), redirect_stderr(errors):
            patch.setattr("sys.argv", ["studyline", *map(str, arguments)])
            with pytest.raises(SystemExit) as stop:
                main()
        status, last = (1, stop.value.code) if isinstance(stop.value.code, str) else (stop.value.code, "")
        return subprocess.CompletedProcess(arguments, status, output.getvalue(), errors.getvalue() + last)

    def json(self, *arguments, status=0):
        done = self.studyline(*arguments, "--json")
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout)

    def start(self, *arguments):
        """Run a command in a process of its own."""
        line = ["studyline", *map(str, arguments)]
        return subprocess.Popen(line, cwd=self.root, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def run(self, *flags, status=0, pipeline="tiny"):
        return self.json("run", pipeline, *flags, status=status)

    def computed(self, *flags, pipeline="tiny"):
        return [name for name, state in self.run(*flags, pipeline=pipeline)["assets"].items() if state == "computed"]

    def shell(self, command, status=0):
        done = subprocess.run(command, shell=True, cwd=self.root, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def edit(self, old, new, file="pipelines/tiny.yaml"):
        text = (self.root / file).read_text()
        assert old in text
        (self.root / file).write_text(text.replace(old, new, 1))
        workspace_code.forget()  # as the next command's process would

    def change_table(self, change):
        file = self.root / self.tiny.NEW_DATA
        change(pl.read_csv(file)).write_csv(file)

    def mlflow(self):
        uri = f"sqlite:///{self.root}/mlflow/mlflow.db"
        return MlflowClient(uri, uri)

    def outputs(self, pipeline="tiny"):
        """Without the manifests, which hold timings."""
        return {name: content for name, content in self.files(f"data/{pipeline}").items() if "manifest" not in name}

    def files(self, folder="data/tiny"):
        found = (self.root / folder).rglob("*")
        return {
            str(file.relative_to(self.root)): file.read_bytes()
            for file in found
            if file.is_file() and file.name != ".gitignore"
        }


@pytest.fixture(scope="session")
def tiny_lab(checkout, tmp_path_factory):
    """Makes a workspace whose pipeline `tiny` is that of `tests/<study>/tiny.py` or, for `own`, of a new study."""
    empty = Lab(tmp_path_factory.mktemp("empty"), SimpleNamespace())
    assert empty.studyline("init", ".").returncode == 0
    for demo in (empty.root / "pipelines").glob("*.yaml"):
        if demo.stem != "elpac":  # one demo is enough, and each would slow every command
            demo.unlink()

    def make(study):
        file = Path(__file__).with_name("own_tiny.py") if study == "own" else checkout / "tests" / study / "tiny.py"
        tiny = SimpleNamespace(**runpy.run_path(str(file)))
        lab = Lab(empty.copy(tmp_path_factory.mktemp(study) / "lab").root, tiny)
        if study == "own":
            assert lab.studyline("new-study", "tiny").returncode == 0
        else:
            (lab.root / "pipelines/tiny.yaml").write_text(tiny.PIPELINE)
        tiny.write_inputs(lab.root)
        write_stages(Workspace(lab.root))
        return lab

    return make


@pytest.fixture(scope="session")
def small_finished(tiny_lab):
    lab = tiny_lab("own")
    assert len(lab.computed()) == 4
    return lab


@pytest.fixture
def small(small_finished, tmp_path):
    return small_finished.copy(tmp_path / "my lab")


@pytest.fixture(scope="session")
def unrun(tiny_lab):
    return tiny_lab("elpac")


@pytest.fixture(scope="session")
def finished(unrun, tmp_path_factory, worker_id):
    """The first of pytest's workers to need it runs it for all."""
    base = tmp_path_factory.getbasetemp()
    home = (base if worker_id == "master" else base.parent) / "finished"
    with FileLock(home.with_suffix(".lock")):
        if not (home / "ran").exists():
            assert len(unrun.copy(home / "lab").computed()) == 9
            (home / "ran").touch()
    return Lab(home / "lab", unrun.tiny)


@pytest.fixture(scope="session")
def uninterrupted(finished, tmp_path_factory):
    """A model trained for three epochs."""
    lab = finished.copy(tmp_path_factory.mktemp("uninterrupted") / "lab")
    lab.edit("steps: 25,", "steps: 75,")
    lab.run("--until", "model")
    return lab


@pytest.fixture(scope="session")
def stop_in_training():
    return Path(__file__).with_name("stop_in_training.py")


@pytest.fixture
def lab(finished, tmp_path):
    return finished.copy(tmp_path / "my lab")


@pytest.fixture
def fresh(unrun, tmp_path):
    return unrun.copy(tmp_path / "new lab")


@pytest.fixture(scope="session")
def eventually():
    """Waits for a condition. The limit is generous, since it is only there to end a test that would hang."""

    def wait(condition, seconds=300):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.2)
        return found

    return wait


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.create_server(("127.0.0.1", 0)) as server:
            return server.getsockname()[1]

    return find


@pytest.fixture
def start_ui(eventually):
    """Starts `studyline ui` in a lab, and stops it after the test."""

    def start(lab):
        process = lab.start("ui")
        stack.enter_context(process)
        stack.callback(process.terminate)
        printed = [process.stdout.readline() for _ in range(3)]
        assert all(printed), process.stderr.read()
        dagster, mlflow = (line.split()[-1] for line in printed[:2])
        instance = stack.enter_context(open_instance(Workspace(lab.root)))

        def finished_run(number, **tags):
            """Waits for the run of that number, counted from 0, and says what became of each asset in it."""

            def find():
                runs = instance.get_runs(dg.RunsFilter(tags=tags), ascending=True)[number:]
                return runs and runs[0].is_finished and runs[0]

            run = eventually(find)
            events = instance.all_logs(run.run_id, dg.DagsterEventType.ASSET_MATERIALIZATION)
            made = [event.asset_materialization for event in events]
            states = {each.asset_key.path[-1]: each.metadata["state"].value for each in made}
            return SimpleNamespace(id=run.run_id, succeeded=run.is_success, assets=states)

        return SimpleNamespace(process=process, dagster=dagster, mlflow=mlflow, instance=instance, run=finished_run)

    with ExitStack() as stack:
        yield start
