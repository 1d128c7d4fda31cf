"""Runs killed at random moments, and what they leave behind.

Each is forked from a process that has imported the libraries, so that the kills fall in work and not in imports.
"""

import hashlib
import multiprocessing
import os
import random
import shutil
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from pathlib import Path

from measuring import Figures

from studyline.cli.main import main
from studyline.hashing import hash_files
from studyline.orchestration.tracking.database import Database
from studyline.orchestration.workspace import Workspace
from studyline.studies.elpac.data.simulation.table import simulate
from studyline.studies.elpac.settings import SimulatedSource
from studyline.yaml_files import read_yaml

KILLS, SEED, AT_ONCE = 100, 0, 2
PIPELINE = """\
study: elpac
source:
  kind: table
  path: data/raw/cohort.csv
  id: participant
  group: diagnosis
  healthy: [control]
  endpoints: [dementia]
  modalities: {plasma: {ptau217: up, abeta_ratio: down}, cognition: {memory: down}}
model: {subtypes: 1, axes: 0}
training: {restarts: 1, steps: 25}
folds: {count: 2}
stability: {resamples: 0}
evaluation: {resamples: 20}
compute: {workers: 1}
"""
WAYS: dict[str, Callable[[int], None]] = {
    "SIGKILL": lambda pid: os.kill(pid, signal.SIGKILL),
    "SIGKILL to its children too": lambda pid: os.killpg(pid, signal.SIGKILL),
    "SIGTERM": lambda pid: os.kill(pid, signal.SIGTERM),
}
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        *(f"studyline.orchestration.{name}" for name in ("run", "checks", "tracking.writer")),
        *(f"studyline.studies.elpac.{name}" for name in ("method.training", "report.page")),
        *("__main__", "mlflow.store.tracking.sqlalchemy_store", "dvc.cli", "dvc.repo"),
    ]
)
Outputs = dict[str, dict[str, str]]


@dataclass(frozen=True)
class Case:
    """A workspace whose data is newer than any outputs, and what an undisturbed run makes of it."""

    name: str
    workspace: Path
    before: Outputs
    after: Outputs
    models: int
    seconds: float


def measure(workspace: Path) -> Figures:
    first, grown = _cases(workspace)
    chance = random.Random(SEED)
    plans = [(chance.choice([first, grown, grown]), chance.choice(list(WAYS)), chance.random()) for _ in range(KILLS)]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        kills = list(pool.map(lambda number: _kill(workspace / str(number), *plans[number]), range(KILLS)))
    return {
        "kills": len(kills),
        "with_faults": [kill for kill in kills if kill["faults"]],
        **{key: dict(sorted(Counter(kill[key] for kill in kills).items())) for key in ("case", "way", "new_assets")},
    }


def _cases(folder: Path) -> Iterator[Case]:
    _run(folder, "init", str(workspace := folder / "lab"))
    (workspace / "pipelines/small.yaml").write_text(PIPELINE)
    for models, (name, people) in enumerate({"a first run": 120, "a run on more data": 140}.items(), start=1):
        simulate(SimulatedSource(people=people)).table.write_csv(workspace / "data/raw/cohort.csv")
        start, before, started = shutil.copytree(workspace, folder / name), _outputs(workspace), time.monotonic()
        if _run(workspace, "run", "small"):
            raise RuntimeError((workspace / "log").read_text())
        yield Case(name, start, before, _outputs(workspace), models, time.monotonic() - started)


def _kill(folder: Path, case: Case, way: str, share: float) -> Figures:
    """A run that ends before its moment does not count, and is started again with an earlier one."""
    while True:
        shutil.copytree(case.workspace, folder)
        process = _start(folder, main, "run", "small")
        process.join(0.1 + share * case.seconds * 1.2)  # two at once are slower
        if process.is_alive() and process.pid:
            with suppress(ProcessLookupError):
                WAYS[way](process.pid)
        process.join()
        if process.exitcode:
            break
        shutil.rmtree(folder)
        share *= 0.9
    left = _outputs(folder)
    faults = [
        f"{asset} is neither the old output nor the new"
        for asset, new in case.after.items()
        if left.get(asset) not in (case.before.get(asset), new)
    ]
    if faults := faults + list(_faults_of_next_run(folder, case)):
        print(way, share, faults, (folder / "log").read_text(), file=sys.stderr)
    shutil.rmtree(folder)
    new_assets = sum(left.get(asset) == new != case.before.get(asset) for asset, new in case.after.items())
    return {"case": case.name, "way": way, "share": share, "new_assets": new_assets, "faults": faults}


def _faults_of_next_run(folder: Path, case: Case) -> Iterator[str]:
    lock = folder / "dvc.lock"
    if lock.exists() and "small" not in (read_yaml(lock, "dvc.lock") or {}).get("stages", {}):
        yield "dvc.lock is damaged"
    if _run(folder, "run", "small") or _outputs(folder) != case.after:
        yield "the next run failed, or gave other outputs"
    if _run(folder, "status", "--quiet", "small", program=_dvc):
        yield "DVC is not up to date"
    for file in folder.glob(".dvc/cache/files/md5/??/*"):
        name = file.parent.name + file.name.removesuffix(".dir")
        if len(name) == 32 and hashlib.md5(file.read_bytes()).hexdigest() != name:
            yield "DVC's cache holds a damaged file"
    query = Database(Workspace(folder)).query
    if [len(query(f"SELECT 1 FROM {table}")) for table in ("runs", "model_versions")] != [case.models] * 2:
        yield "MLflow has too few or too many runs or versions"
    for version in range(1, case.models + 1):
        if _run(folder, "predict", "small", "data/raw/cohort.csv", "--output=stages.csv", f"--model={version}"):
            yield f"version {version} does not predict"


def _outputs(workspace: Path) -> Outputs:
    """An output that was being replaced waits in `replaced`, from where the next run takes it back."""
    folders = [*workspace.glob("data/.work/pipelines/small/replaced/*/"), *workspace.glob("data/small/*/")]
    return {each.name: hash_files(each) | {"manifest.json": str((each / "manifest.json").exists())} for each in folders}


def _dvc() -> None:
    from dvc.cli import main

    sys.exit(main())


def _run(folder: Path, *arguments: str, program: Callable[[], None] = main) -> int | None:
    (process := _start(folder, program, *arguments)).join()
    return process.exitcode


def _start(folder: Path, program: Callable[[], None], *arguments: str) -> BaseProcess:
    (process := _FORKS.Process(target=_as_command, args=(folder, program, arguments))).start()
    return process


def _as_command(folder: Path, program: Callable[[], None], arguments: tuple[str, ...]) -> None:
    os.setsid()
    os.chdir(folder)
    with Path("log").open("a") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    sys.argv[1:] = arguments
    program()
