"""Measure loading, the UI, the cost of orchestration, sweeps and kills, into benchmarks/results/operation.json.

Name parts to measure only those, as in `python benchmarks/operation.py ui sweep`. It needs Linux.
"""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import operation_kills
import psutil
import requests
from measuring import HERE, STUDYLINE, Figures, command, cost, record

REPEATS = 3
PORT = 3900
SETTLE_SECONDS = 20
PIPELINE = str(HERE / "operation.yaml")
PLAIN = (sys.executable, str(HERE / "plain_run.py"))


def definitions(workspace: Path) -> Figures:
    """A new process that builds every demo's assets and jobs, and an own study's. The peer only imports Dagster."""
    command(workspace, "new-study", "own")
    ours = "from studyline.assets.definitions import defs; defs.get_repository_def().load_all_definitions()"
    seconds: dict[str, list[float]] = {"seconds": [], "dagster_alone_seconds": []}
    for _ in range(REPEATS + 2):
        for found, program in zip(seconds.values(), (ours, "import dagster"), strict=True):
            found.append(cost(workspace, sys.executable, "-Pc", program)["seconds"])
    return {"pipelines": len(list(workspace.glob("pipelines/*.yaml")))} | seconds


def ui(workspace: Path) -> Figures:
    """The peer is Dagster's and MLflow's own commands, with their defaults, on the databases that ours made."""
    ours = [[STUDYLINE, "ui", f"--port={PORT}"]]
    stock = [
        [sys.executable, "-m", "dagster", "dev", f"--port={PORT}"],
        [
            sys.executable,
            "-Pm",
            "mlflow",
            "server",
            f"--port={PORT + 1}",
            "--backend-store-uri=sqlite:///mlflow/mlflow.db",
        ],
    ]
    copies = [shutil.copytree(workspace, workspace / f"../{workspace.name}-{n}") for n in range(REPEATS)]
    try:
        return {
            "first_start": [_served(copy, ours) for copy in copies],
            "later_start": [_served(copy, ours) for copy in copies],
            "stock_commands": _served(copies[0], stock),
        }
    finally:
        for copy in copies:
            shutil.rmtree(copy)


def _served(workspace: Path, lines: Sequence[Sequence[str]]) -> Figures:
    """Memory is the sum of the resident sets, so pages that processes share count several times."""
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": "", "DAGSTER_DISABLE_TELEMETRY": "1"}
    variables = os.environ | quiet | {"DAGSTER_HOME": str(workspace.resolve() / ".dagster")}
    start = partial(psutil.Popen, cwd=workspace, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    started, servers = time.perf_counter(), [start(line) for line in lines]
    try:
        while not _both_answer():
            if time.perf_counter() > started + 300:
                raise TimeoutError("The servers did not answer.")
            time.sleep(0.1)
        seconds = time.perf_counter() - started
        time.sleep(SETTLE_SECONDS)
        return {"seconds": seconds, "gb": sum(each.memory_info().rss for each in _family(servers)) / 2**30}
    finally:
        family = _family(servers)
        for server in servers:
            server.terminate()
        for process in psutil.wait_procs(family, timeout=30)[1]:
            process.kill()


def _family(processes: list[psutil.Process]) -> list[psutil.Process]:
    return [member for process in processes for member in (process, *process.children(recursive=True))]


def _both_answer() -> bool:
    """With the workspace's assets, and with MLflow's experiments."""
    with suppress(requests.ConnectionError):
        assets = requests.post(f"http://127.0.0.1:{PORT}/graphql", json={"query": "{ assetNodes { id } }"})
        experiments = requests.get(f"http://127.0.0.1:{PORT + 1}/api/2.0/mlflow/experiments/search?max_results=1")
        return bool(assets.json()["data"]["assetNodes"]) and experiments.ok
    return False


def overhead(workspace: Path) -> Figures:
    """The first run in a new workspace, in turns with the same steps as plain calls."""
    plain, orchestrated = [], []
    for repeat in range(REPEATS):
        command(workspace, "init", (new := f"new-{repeat}"))
        shutil.copy(PIPELINE, workspace / new / "pipelines")
        plain.append(cost(workspace / new, *PLAIN, "operation", "plain")["seconds"])
        orchestrated.append(command(workspace / new, "run", "operation")["seconds"])
    added = statistics.median(ours - theirs for ours, theirs in zip(orchestrated, plain, strict=True))
    return {"plain_seconds": plain, "orchestrated_seconds": orchestrated, "median_added_seconds": added}


def sweep(workspace: Path) -> Figures:
    """Eight whole trials in a new workspace. Two plain runs at once show the most that this machine could gain."""
    figures: Figures = {}
    for workers in (1, 2):
        command(workspace, "init", (new := f"new-{workers}"))
        grid = ("--set", "model.axes=1,2,3,4", "--seeds", "2", "--set", f"compute.workers={workers}")
        figures[f"seconds_with_{workers}"] = command(workspace / new, "sweep", PIPELINE, *grid)["seconds"]

    def plain(folder: str) -> float:
        return float(cost(workspace, *PLAIN, PIPELINE, folder, "compute.workers=1")["seconds"])

    alone = plain("alone")
    with ThreadPoolExecutor() as pool:
        together = max(pool.map(plain, ("first", "second")))
    return figures | {
        "speed_up": figures["seconds_with_1"] / figures["seconds_with_2"],
        "speed_up_of_two_plain_runs": 2 * alone / together,
    }


if __name__ == "__main__":
    parts = {"definitions": definitions, "ui": ui, "overhead": overhead, "sweep": sweep}
    record("operation", parts | {"kills": operation_kills.measure})
