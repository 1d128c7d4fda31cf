"""Running steps on a Dask cluster whose workers see the workspace.

Dagster keeps its own executor, and only a step's body is sent. dagster-dask submits a whole run at once, so it runs
what a failure should have blocked, and takes a second run's steps for the first's.
"""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

from distributed import Client, KilledWorker, wait
from distributed.comm.core import CommClosedError

from studyline.errors import InputError, UnavailableError
from studyline.hashing import files_under, hash_text
from studyline.orchestration.code import CODE_FOLDERS
from studyline.orchestration.handover import POLL_SECONDS, Parcel, progress_relay, run_as_worker
from studyline.orchestration.task import Made, Task
from studyline.progress import Say
from studyline.settings import Compute, expand_variables

_CONNECT_SECONDS = 10
_FIRST_WORKER_SECONDS = 60
_ATTEMPTS = 3
_OTHER_CODE = "it has other code than this run. Install the same Studyline there, and restart it"


def _code_on_disk() -> str:
    digests = [
        (name, sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest())
        for folder in CODE_FOLDERS
        for name, file in files_under(folder).items()
        if "__pycache__" not in name and not name.startswith(("assets/", "pipelines/"))  # where a wheel puts them
    ]
    return hash_text(json.dumps(digests))


_code_seen = {_code_on_disk()}
"""A worker keeps the modules that it has imported, so one that has seen two versions may hold a mixture."""


def _has_code(code: str) -> bool:
    _code_seen.add(_code_on_disk())
    return _code_seen == {code}


def _unfitness(code: str, folder: Path) -> str | None:
    if not _has_code(code):
        return _OTHER_CODE
    return None if folder.is_dir() else "it does not see the workspace. Mount that at the same path"


def _run_checked(parcel: Parcel, code: str) -> Made:
    if _has_code(code):
        made = run_as_worker(parcel)
        if _has_code(code):
            return made
    raise UnavailableError(f"A worker was refused: {_OTHER_CODE}.")


class Cluster:
    def __init__(self, compute: Compute, stop: threading.Event) -> None:
        try:
            self._address = expand_variables(compute.cluster or "")
        except ValueError as error:
            raise InputError(f"compute.cluster: {error}") from None
        self._compute, self._stop, self._code = compute, stop, _code_on_disk()
        self._resources = {"GPU": 1} if compute.device == "cuda" else {}

    def size(self, folder: Path, say: Say) -> int:
        """How many workers could take a step."""
        with self._connect() as client:
            return len(self._fit_workers(client, folder, say))

    def run(self, task: Task, say: Say) -> Made:
        """A step whose worker is lost goes on elsewhere, from its kept work."""
        with self._connect() as client:
            for _ in range(_ATTEMPTS):
                if made := self._attempt(client, task, say):
                    return made
                say("its worker was lost")
        raise UnavailableError(f"{task.asset} lost its worker {_ATTEMPTS} times. If for memory, set compute.memory_gb.")

    def _attempt(self, client: Client, task: Task, say: Say) -> Made | None:
        relay = progress_relay(task, say, self._stop)
        relay()
        workers = self._fit_workers(client, task.scratch, say)
        key = f"{task.asset}-{uuid4().hex}"  # Dask would take two runs' steps of one key for one
        future = client.submit(
            _run_checked, Parcel.of(task), self._code, key=key, workers=workers, resources=self._resources
        )
        try:
            while not future.done() and set(workers) & client.nthreads().keys():
                with suppress(TimeoutError):
                    wait(future, POLL_SECONDS)
                relay()
            made: Made | None = future.result() if future.done() else None
        except KilledWorker:
            return None
        finally:
            future.release()
        return made

    def _fit_workers(self, client: Client, folder: Path, say: Say) -> list[str]:
        able = self._able_workers(client, say)
        answers = client.run(_unfitness, self._code, folder, workers=list(able), on_error="return")
        refusals = {}
        for address, worker in able.items():
            # Seeds and thread limits belong to a process, so two steps in one would disturb each other.
            if worker["nthreads"] > 1:
                refusals[address] = "it runs several steps in one process. Start it with --nthreads 1"
            elif isinstance(answer := answers.get(address), BaseException):
                refusals[address] = "it did not answer" if isinstance(answer, OSError) else _OTHER_CODE
            elif answer:
                refusals[address] = answer
        lines = [f"The worker {address} was refused: {reason}." for address, reason in refusals.items()]
        if len(refusals) == len(able):
            raise UnavailableError("\n".join(lines))
        for line in lines:
            say(f"warning: {line}")
        return [address for address in able if address not in refusals]

    def _able_workers(self, client: Client, say: Say) -> dict[str, dict[str, Any]]:
        """Those that meet the pipeline's needs. Dask would wait for one in silence."""
        if not client.nthreads():
            say(f"waiting up to {_FIRST_WORKER_SECONDS} s for a worker to join {self._address}")
            deadline = time.monotonic() + _FIRST_WORKER_SECONDS
            while not client.nthreads() and time.monotonic() < deadline and not self._stop.wait(POLL_SECONDS):
                pass
        workers: dict[str, dict[str, Any]] = client.scheduler_info(n_workers=-1)["workers"]
        if not workers:
            raise UnavailableError(f"The cluster at {self._address} has no workers. Start some, and run it again.")
        if self._resources:
            workers = {address: each for address, each in workers.items() if each["resources"].get("GPU", 0) >= 1}
            if not workers:
                raise InputError("compute.device: no worker has a GPU. Start one with --resources GPU=1, or use cpu.")
        sizes = {address: (each["memory_limit"] or float("inf")) / 1e9 for address, each in workers.items()}
        if (need := self._compute.memory_gb or 0) > max(sizes.values()):
            raise InputError(
                f"compute.memory_gb: no worker{' with a GPU' * bool(self._resources)} has {need:g} GB. The largest has "
                f"{max(sizes.values()):.1f}. Start one with a higher --memory-limit, or ask for less."
            )
        return {address: each for address, each in workers.items() if sizes[address] >= need}

    @contextmanager
    def _connect(self) -> Iterator[Client]:
        try:
            client = Client(self._address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except ValueError:
            raise InputError("compute.cluster: expected a scheduler's address, such as tcp://head:8786.") from None
        except OSError:
            raise UnavailableError(f"No Dask scheduler answers at {self._address}. Start it, and run again.") from None
        try:
            with client.as_current():
                yield client
        except (CommClosedError, ConnectionError) as error:
            raise UnavailableError(f"The scheduler at {self._address} was lost. Run it again to go on.") from error
        finally:
            client.close()
