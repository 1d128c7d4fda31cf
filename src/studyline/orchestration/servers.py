"""Starting servers so that they, and all that they start, end with this process."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

from studyline.errors import UnavailableError

_STOP_SECONDS = 15


@dataclass(frozen=True)
class Server:
    name: str
    process: subprocess.Popen[bytes]
    log: Path


class Servers:
    def __init__(self, folder: Path, logs: Path) -> None:
        self._folder, self._logs = folder, logs
        self.started: list[Server] = []

    def __enter__(self) -> Self:
        self._logs.mkdir(parents=True, exist_ok=True)
        # It is told each process group. Its input closes even if this process is killed outright.
        line = ["sh", "-c", "kill -TERM $(cat)"]
        self._tether = subprocess.Popen(line, stdin=subprocess.PIPE, bufsize=0, start_new_session=True)
        return self

    def __exit__(self, *_: object) -> None:
        _stop(self.started)
        self._tether.kill()
        self._tether.communicate()

    def start(self, name: str, module: str, *arguments: str) -> None:
        with (log := self._logs / f"{name}.log").open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, *arguments],
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,  # Ctrl-C is this process's to answer
            )
        self.started.append(Server(name, process, log))
        assert self._tether.stdin
        self._tether.stdin.write(b"-%d " % process.pid)

    def check(self) -> None:
        for server in self.started:
            if server.process.poll() is not None:
                last = server.log.read_text(errors="replace").strip().rpartition("\n")[2]
                raise UnavailableError(f"{server.name} has stopped: {last}\nIts log is {server.log}.")


def is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


def _stop(servers: list[Server]) -> None:
    """Runs in progress get SIGTERM too, so they fail and keep their partial work."""
    family = []
    for server in servers:
        with suppress(psutil.NoSuchProcess):
            family += psutil.Process(server.process.pid).children(recursive=True)
        with suppress(ProcessLookupError):
            os.killpg(server.process.pid, signal.SIGTERM)
    for server in servers:
        with suppress(subprocess.TimeoutExpired):
            server.process.wait(_STOP_SECONDS / len(servers))
    for process in psutil.wait_procs(family, timeout=_STOP_SECONDS / 3)[1]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    for server in servers:
        server.process.kill()
        server.process.wait()
