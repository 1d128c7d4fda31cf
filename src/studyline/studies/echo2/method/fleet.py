"""The Dask cluster of rollout workers: processes on this machine, or whichever have joined a user's scheduler."""

import asyncio
import json
import logging
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Coroutine, Iterator, Mapping
from contextlib import AsyncExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import dask
from distributed import Client, Scheduler, Security, Worker

from studyline.errors import InputError, UnavailableError
from studyline.settings import expand_variables
from studyline.startup import quicken_imports
from studyline.studies.echo2.method.broadcast import WorkerError
from studyline.studies.echo2.method.worker import Call, caller, install
from studyline.studies.echo2.settings import Pool, WorkerKind

_Result = TypeVar("_Result")
_LOOPBACK: dict[str, Any] = {
    "host": "127.0.0.1",
    "protocol": "tls",
    "dashboard": False,
    "dashboard_address": "127.0.0.1:0",
}
_UNPROFILED = {"distributed.worker.profile.enabled": False}
_CONNECT_SECONDS = 10


class Fleet:
    """Its coroutines run on a thread of their own, so that the learner's computing holds none of them up."""

    call: Call

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop, self._stack = loop, AsyncExitStack()
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        """The local workers, by name."""
        self._names: dict[str, str] = {}

    def run(self, work: Coroutine[Any, Any, _Result]) -> _Result:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()

    async def members(self) -> dict[str, str]:
        """The workers' names, by their addresses."""
        try:
            async with asyncio.timeout(6 * _CONNECT_SECONDS):
                if (await self._client.nthreads()).keys() != self._names.keys():
                    described = (await self._client.scheduler.identity(n_workers=-1))["workers"]
                    self._names = {address: str(each["name"]) for address, each in described.items()}
        except (OSError, AttributeError, RuntimeError):  # a client that has closed has no scheduler
            raise UnavailableError("The rollout workers' scheduler was lost. Run it again to go on.") from None
        return self._names

    def most_members(self) -> float:
        """How many there can ever be."""
        return sum(each.poll() is None for each in self.processes.values()) if self.processes else float("inf")

    async def enlist(self, address: str) -> None:
        answers = await self._client.run(install, workers=[address], on_error="return")
        if isinstance(answer := answers.get(address), BaseException):
            cause = "it did not answer" if isinstance(answer, OSError) else "it cannot import Studyline"
            raise WorkerError(f"{cause} ({type(answer).__name__})")

    async def _start(self, pool: Pool, kinds: Mapping[str, WorkerKind]) -> None:
        address, security = (pool.address, _security(pool)) if pool.scheduler else await self._start_here(kinds)
        try:
            client = Client(
                address, security=security, timeout=_CONNECT_SECONDS, set_as_default=False, asynchronous=True
            )
            self._client = await self._stack.enter_async_context(client)
        except (OSError, TypeError, RuntimeError) as error:
            raise UnavailableError(
                f"No Dask scheduler answers at {address} ({type(error).__name__}). Start it, or check pool.tls."
            ) from None
        self.call = caller(self._client.rpc)

    async def _start_here(self, kinds: Mapping[str, WorkerKind]) -> tuple[str, Security]:
        """Under a certificate of the moment, since other users of this machine reach its loopback too."""
        security, scratch = Security.temporary(), self._stack.enter_context(tempfile.TemporaryDirectory())
        scheduler = await self._stack.enter_async_context(Scheduler(port=0, security=security, **_LOOPBACK))
        given = {"address": scheduler.address, "scratch": scratch}
        given |= {"certificate": security.tls_worker_cert, "key": security.tls_worker_key}
        line = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
        for name in (f"{kind}-{number + 1}" for kind, own in kinds.items() for number in range(own.count)):
            # What a reward function prints goes to standard error, and Ctrl-C to the learner alone.
            process = subprocess.Popen(line, stdin=subprocess.PIPE, stdout=2, bufsize=0, start_new_session=True)
            self.processes[name] = self._stack.enter_context(process)
            self._stack.callback(process.kill)
            assert process.stdin
            process.stdin.write(json.dumps(given | {"name": name}).encode() + b"\n")
        return scheduler.address, security


@contextmanager
def open_fleet(pool: Pool, kinds: Mapping[str, WorkerKind]) -> Iterator[Fleet]:
    started, done = threading.Event(), asyncio.Event()
    fleets: list[Fleet] = []

    async def keep_loop() -> None:
        fleets.append(Fleet(asyncio.get_running_loop()))
        started.set()
        await done.wait()

    (thread := threading.Thread(target=asyncio.run, args=[keep_loop()], daemon=True)).start()
    started.wait()
    fleet = fleets[0]
    with _quiet():
        try:
            fleet.run(fleet._start(pool, kinds))
            yield fleet
        finally:
            with suppress(OSError):
                fleet.run(fleet._stack.aclose())
            fleet._loop.call_soon_threadsafe(done.set)
            thread.join(_CONNECT_SECONDS)


def serve() -> None:
    """A local worker's process. It ends with its standard input, so also when the learner is killed."""
    quicken_imports()
    given = json.loads(sys.stdin.readline())
    threading.Thread(target=lambda: (sys.stdin.read(), os._exit(0)), daemon=True).start()
    certificate = given["certificate"]
    security = Security(True, tls_ca_file=certificate, tls_worker_cert=certificate, tls_worker_key=given["key"])

    async def work() -> None:
        own = {"name": given["name"], "nthreads": 1, "memory_limit": 0, "local_directory": given["scratch"]}
        async with Worker(given["address"], security=security, **own | _LOOPBACK) as worker:
            await worker.finished()

    with _quiet():
        asyncio.run(work())


def _security(pool: Pool) -> Security:
    if not pool.tls:
        return Security()
    try:
        files = {key: Path(expand_variables(text)).expanduser() for key, text in pool.tls if text}
    except ValueError as error:
        raise InputError(f"pool.tls: {error}") from None
    if absent := [
        f"pool.tls.{key}: there is no {file}. Give its full path." for key, file in files.items() if not file.is_file()
    ]:
        raise InputError(*absent)
    ca_file, certificate, key = (files.get(name) and str(files[name]) for name in ("ca_file", "certificate", "key"))
    return Security(True, tls_ca_file=ca_file, tls_client_cert=certificate, tls_client_key=key)


@contextmanager
def _quiet() -> Iterator[None]:
    """Dask logs each lost connection with a traceback. The run names lost workers itself."""
    loggers = {logger: logger.level for logger in map(logging.getLogger, ("distributed", "tornado"))}
    for logger in loggers:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        with dask.config.set(_UNPROFILED):
            yield
    finally:
        for logger, level in loggers.items():
            logger.setLevel(level)
