"""`studyline ui`: Dagster's web server and daemon, MLflow's server and the reports, on loopback."""

import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import requests
from filelock import Timeout

from studyline.errors import InputError, UnavailableError
from studyline.orchestration import workspace_code
from studyline.orchestration.pipeline import load_all
from studyline.orchestration.report_server import report_server
from studyline.orchestration.servers import Servers, is_free
from studyline.orchestration.services import Addresses
from studyline.orchestration.workspace import Workspace
from studyline.progress import Say

_START_SECONDS = 180
_HEALTH = {"dagster": "/server_info", "mlflow": "/health"}


def serve(workspace: Workspace, port: int | None, say: Say, announce: Callable[[Addresses], None]) -> None:
    """Until Ctrl-C or SIGTERM. The addresses are announced once they answer."""
    stop = threading.Event()
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(each, lambda *_: stop.set())
    try:
        only_one = workspace.lock("ui").acquire(blocking=False)
    except Timeout:
        raise InputError(f"`studyline ui` is already running here, at {Addresses.of(workspace).dagster}.") from None
    with only_one:
        addresses = _choose_ports(workspace, port, say)
        os.environ["DAGSTER_HOME"] = str(workspace.dagster_home)
        with (
            report_server(workspace, addresses.ports["reports"]) as reports,
            Servers(workspace.root, workspace.dagster_home / "servers") as servers,
        ):
            threading.Thread(target=reports.serve_forever, daemon=True).start()
            _start_web_servers(workspace, servers, addresses)
            _name_disabled(workspace, say)
            if _await_answers(servers, addresses, stop):
                servers.start("daemon", "dagster._daemon", "run", "-w", "workspace.yaml")  # sooner, it would slow them
                announce(addresses)
                _supervise(workspace, servers, addresses, say, stop)
            reports.shutdown()


def _choose_ports(workspace: Workspace, asked: int | None, say: Say) -> Addresses:
    usual = Addresses.of(workspace)
    candidates = [asked] if asked else range(usual.port, min(usual.port + 300, 65534), len(usual.ports))
    for port in candidates:
        if all(map(is_free, (chosen := replace(usual, port=port)).ports.values())):
            if port != usual.port and not asked:
                say(f"warning: a port from {usual.port} to {usual.port + 2} is in use. Earlier runs' links lead there.")
            chosen.remember(workspace)
            return chosen
    raise InputError(f"A port from {candidates[0]} to {candidates[0] + 2} is in use. Choose three others with --port.")


def _start_web_servers(workspace: Workspace, servers: Servers, addresses: Addresses) -> None:
    """MLflow takes longest, so it starts before Dagster is so much as imported."""
    if not addresses.mlflow_server:
        servers.start("mlflow", "studyline.orchestration.tracking.server", str(addresses.ports["mlflow"]))
    from studyline.orchestration.instance import open_instance

    open_instance(workspace).dispose()  # its servers would race a first run to make the tables
    port = addresses.ports["dagster"]
    servers.start("dagster", "dagster_webserver", "--host=127.0.0.1", f"--port={port}", "-w", "workspace.yaml")


def _await_answers(servers: Servers, addresses: Addresses, stop: threading.Event) -> bool:
    deadline, silent = time.monotonic() + _START_SECONDS, servers.started
    while silent := [each for each in silent if not _answers(addresses.ports[each.name], _HEALTH[each.name])]:
        servers.check()
        if time.monotonic() > deadline:
            raise UnavailableError(f"{silent[0].name} has not answered in {_START_SECONDS} s. See {silent[0].log}.")
        if stop.wait(0.2):
            return False
    return True


def _supervise(workspace: Workspace, servers: Servers, addresses: Addresses, say: Say, stop: threading.Event) -> None:
    """The daemon reloads the pipelines every minute by itself. The web server has to be told."""
    known = _edit_times(workspace)
    while not stop.wait(1):
        servers.check()
        if (found := _edit_times(workspace)) != known:
            known = found
            workspace_code.forget()
            _name_disabled(workspace, say)
            _answers(addresses.ports["dagster"], "/graphql", {"query": "mutation { reloadWorkspace { __typename } }"})


def _edit_times(workspace: Workspace) -> list[tuple[Path, int]]:
    with suppress(FileNotFoundError):  # an editor is replacing one
        files = [*workspace.pipeline_files().values(), *sorted(workspace.studies.rglob("*.py"))]
        return [(file, file.stat().st_mtime_ns) for file in files]
    return []


def _name_disabled(workspace: Workspace, say: Say) -> None:
    for name, pipeline in load_all(workspace).items():
        if isinstance(pipeline, InputError):
            say(f"warning: the pipeline {name} is left out, and so is any schedule of it. {pipeline}")


def _answers(port: int, path: str, posted: dict[str, str] | None = None) -> bool:
    with requests.Session() as session, suppress(requests.RequestException):
        session.trust_env = False  # a proxy would not reach this machine's loopback
        return bool(
            session.request("POST" if posted else "GET", f"http://127.0.0.1:{port}{path}", json=posted, timeout=30).ok
        )
    return False
