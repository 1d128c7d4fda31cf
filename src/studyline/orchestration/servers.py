"""Starting servers so that they, and all that they start, end with this process."""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from studyline.errors import UnavailableError

_STOP_SECONDS = 15


@dataclass(frozen=True)
class Server:
    name: str
    process: subprocess.Popen[bytes]
    log: Path

    def check(self) -> None:
        if self.process.poll() is not None:
            last = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise UnavailableError(f"{self.name} has stopped: {last}\nIts log is {self.log}.")


@contextmanager
def running(
    commands: dict[str, list[str]], folder: Path, logs: Path, variables: dict[str, str]
) -> Iterator[list[Server]]:
    """Each command is the arguments of `python -m`."""
    logs.mkdir(parents=True, exist_ok=True)
    servers: list[Server] = []
    tether = None
    try:
        for name, command in commands.items():
            with (log := logs / f"{name}.log").open("wb") as output:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", *command],
                    cwd=folder,
                    env=os.environ | variables,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,  # Ctrl-C is this process's to answer
                )
            servers.append(Server(name, process, log))
        # Its input closes even if this process is killed outright.
        groups = " ".join(f"-{server.process.pid}" for server in servers)
        tether = subprocess.Popen(
            ["sh", "-c", f"read _; kill -TERM {groups}"], stdin=subprocess.PIPE, start_new_session=True
        )
        yield servers
    finally:
        _stop(servers)
        if tether:
            tether.kill()
            tether.communicate()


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
