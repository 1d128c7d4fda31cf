"""A real Dask scheduler with two workers, PostgreSQL and an MLflow server, all on loopback."""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import requests
from distributed import Client, Event
from mlflow import MlflowClient

from studyline.studies.elpac import Elpac

pytestmark = pytest.mark.slow


@contextmanager
def started(*line, **options):
    with subprocess.Popen(
        [*map(str, line)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
    ) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                for child in psutil.Process(process.pid).children(recursive=True):
                    child.kill()
            process.kill()


@pytest.fixture(scope="module")
def postgres(free_port, eventually):
    """Runs SQL in a database. Its `url` is the server's."""
    import psycopg2

    programs = Path(shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))).resolve().parent
    user, port = "nobody" if os.geteuid() == 0 else None, free_port()  # it refuses to run as root

    def query(database, sql):
        with closing(psycopg2.connect(f"{query.url}/{database}")) as connection, connection.cursor() as cursor:
            connection.autocommit = True
            cursor.execute(sql)
            return cursor.fetchall() if cursor.description else None

    query.url = f"postgresql://lab@127.0.0.1:{port}"
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        options = {"user": user, "cwd": folder}
        subprocess.run([programs / "initdb", "-U", "lab", "-A", "trust", "-E", "UTF8", "data"], check=True, **options)
        with started(programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", folder, **options):
            eventually(lambda: not subprocess.run([programs / "pg_isready", "-qh127.0.0.1", f"-p{port}"]).returncode)
            for database in ("dagster", "mlflow"):
                query("postgres", f"CREATE DATABASE {database}")
            yield query


@pytest.fixture(scope="module")
def mlflow_server(postgres, free_port, eventually, tmp_path_factory):
    address, store = f"http://127.0.0.1:{(port := free_port())}", postgres.url.replace(":", "+psycopg2:", 1)

    def answers():
        with suppress(requests.ConnectionError):
            return requests.get(f"{address}/health").ok

    line = (
        "mlflow",
        "server",
        "--host=127.0.0.1",
        f"--port={port}",
        "--workers=1",
        f"--backend-store-uri={store}/mlflow",
    )
    variables = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with started(*line, cwd=tmp_path_factory.mktemp("mlflow"), env=variables):
        eventually(answers)
        yield address


@pytest.fixture(scope="module")
def start_cluster(free_port, eventually, tmp_path_factory):
    """Starts a scheduler, to which `add` joins workers."""

    @contextmanager
    def start():
        address, folder = f"tcp://127.0.0.1:{(port := free_port())}", tmp_path_factory.mktemp("dask")
        local = ("--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0")

        def add(*flags, **variables):
            known = client.nthreads().keys()
            line = ("dask", "worker", address, *local, "--no-nanny", "--nthreads=1", "--memory-limit=4GB", *flags)
            process = stack.enter_context(started(*line, cwd=folder, env=os.environ | variables))
            eventually(lambda: client.nthreads().keys() - known)
            return process

        with ExitStack() as stack:
            stack.enter_context(started("dask", "scheduler", f"--port={port}", *local, cwd=folder))
            client = stack.enter_context(Client(address, timeout=60, set_as_default=False))
            yield SimpleNamespace(address=address, client=client, add=add)

    return start


@pytest.fixture(scope="module")
def cluster(start_cluster):
    with start_cluster() as cluster:
        cluster.add()
        cluster.add()
        yield cluster


def move(lab, cluster):
    lab.edit("workers: 1", f"cluster: '{cluster.address}'")


def tasks_done(cluster):
    return sum(cluster.client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_results_equal_the_local_ones_and_the_records_are_in_postgresql(fresh, lab, cluster, postgres, mlflow_server):
    (fresh.root / "studyline.yaml").write_text(f"dagster: {postgres.url}/dagster\nmlflow: {mlflow_server}")
    move(fresh, cluster)
    before = tasks_done(cluster)
    fresh.shell("studyline run tiny")
    assert tasks_done(cluster) - before == 9
    assert fresh.outputs() == lab.outputs()

    sweep = ("sweep", "tiny", "--set", "model.axes=0,1", "--seeds", "2", "--until", "model")
    there, here = ([run["validation"] for run in each.json(*sweep)["runs"]] for each in (fresh, lab))
    assert (len(there), there, tasks_done(cluster) - before) == (4, here, 9 + 4)

    assert fresh.computed() == []
    assert postgres("dagster", "SELECT status, count(*) FROM runs GROUP BY 1") == [("SUCCESS", 6)]
    assert postgres("mlflow", "SELECT count(*) FROM runs") == [(6,)]
    assert len(MlflowClient(mlflow_server, mlflow_server).search_model_versions()) == 5
    assert not (fresh.root / "mlflow/mlflow.db").exists()
    assert not (fresh.root / ".dagster/history").exists()
    assert fresh.studyline("predict", "tiny", fresh.tiny.NEW_DATA, "--model=champion", "--output=p.csv").returncode == 0


def test_a_failed_check_or_step_blocks(lab, cluster):
    move(lab, cluster)
    model, before = lab.files("data/tiny/model"), tasks_done(cluster)
    lab.tiny.corrupt_inputs(lab.root)
    assert list(lab.run(status=2)["assets"].values()) == ["computed"] * 2 + ["failed"] + ["blocked"] * 6
    lab.change_table(lambda table: table.drop("mmse"))
    summary = lab.run(status=2)
    assert list(summary["assets"].values()) == ["failed"] + ["blocked"] * 8
    assert "no column 'mmse'" in summary["errors"][0]
    assert (lab.files("data/tiny/model"), tasks_done(cluster) - before) == (model, 4)


def test_overlapping_runs_both_do_their_work(lab, cluster, eventually):
    move(lab, cluster)
    gate = Event("gate", cluster.client)  # it keeps both workers busy until both runs have sent their step
    _held = [cluster.client.submit(gate.wait, 600, workers=[each], pure=False) for each in cluster.client.nthreads()]
    processes = [lab.start("run", "tiny", "--json", "--until=model", f"--set=model.axes={axes}") for axes in (0, 1)]
    eventually(lambda: cluster.client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)) == 4)
    gate.set()
    assert [json.loads(each.communicate()[0])["assets"]["model"] for each in processes] == ["computed"] * 2
    models = lab.root.glob("data/.variants/tiny/model-*")
    assert sorted(Elpac.load(folder).axes for folder in models) == [0, 1]


@pytest.mark.parametrize(
    ("need", "message"), [("device=cuda", "no worker has a GPU"), ("memory_gb=64", "has 64 GB. The largest has 4.0")]
)
def test_a_need_that_no_worker_meets_is_reported(lab, cluster, need, message):
    move(lab, cluster)
    assert message in lab.run("--set", "seed=1", "--set", f"compute.{need}", status=2)["errors"][0]


def test_a_worker_with_other_code_is_refused(lab, start_cluster, checkout, tmp_path):
    code = shutil.copytree(checkout / "src/studyline", tmp_path / "code/studyline")
    shutil.copytree(checkout / "assets", code / "assets")
    file, flags = code / "studies/elpac/method/model.py", ("--force", "features", "--until", "features")
    original = file.read_text()
    with start_cluster() as cluster:
        move(lab, cluster)
        cluster.add(PYTHONPATH=str(code.parent))
        assert lab.computed(*flags) == ["features"]
        for text in (original + "EDITED = True\n", original):  # what it imported meanwhile would stay
            file.write_text(text)
            assert "was refused: it has other code" in lab.studyline("run", "tiny", *flags).stderr

        cluster.add("--nthreads=2")
        cluster.add()
        done = lab.studyline("run", "tiny", *flags)
        assert (done.returncode, done.stderr.count("was refused")) == (0, 2)


def test_when_a_worker_is_killed_the_step_goes_on_elsewhere(lab, uninterrupted, start_cluster, stop_in_training):
    lab.edit("steps: 25,", "steps: 75,")
    with start_cluster() as cluster:
        move(lab, cluster)
        first = cluster.add(f"--preload={stop_in_training}", STOP_WITH="9")
        process = lab.start("run", "tiny", "--until", "model")
        assert first.wait(300) == -9
        assert list(lab.root.glob("data/.work/**/whole-*/training.ckpt"))
        cluster.add()
        assert "its worker was lost" in process.communicate(timeout=600)[1]
    assert process.returncode == 0
    assert lab.outputs("tiny/model") == uninterrupted.outputs("tiny/model")


def test_a_workspaces_own_study_runs_there_as_it_is_now(small, cluster):
    move(small, cluster)
    before, tasks = small.outputs("tiny/model"), tasks_done(cluster)
    for old, new in (("lr=0.01", "lr=0.02"), ("lr=0.02", "lr=0.01")):
        small.edit(old, new, "studies/tiny/method.py")
        assert small.computed("--until", "model") == ["model"]
        assert (small.outputs("tiny/model") == before) == (new == "lr=0.01")
    assert tasks_done(cluster) - tasks == 2


def test_a_scheduler_that_is_not_there_is_named(lab, free_port):
    lab.edit("workers: 1", f"cluster: 'tcp://127.0.0.1:{free_port()}'")
    assert "No Dask scheduler answers" in lab.studyline("run", "tiny", "--force", "report").stderr
