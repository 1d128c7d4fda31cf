"""Run every demo from a new environment, into benchmarks/results/installs.json. It installs the last commit.

python benchmarks/installs.py [PART ...]
"""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import requests
from measuring import HERE, Figures, cost, record

from studyline.orchestration.catalogue import shipped_names

PORT = 3920
EXTRAS = "diffusion,eeg,language,plasma,pose,robots,rollouts"
PLACES = "{ repositoriesOrError { ... on RepositoryConnection { nodes { name location { name } } } } }"
LAUNCH = """mutation($job: JobOrPipelineSelector!) {
  launchRun(executionParams: {selector: $job}) { ... on LaunchRunSuccess { run { runId } } }
}"""
PROGRESS = "query($id: ID!) { runOrError(runId: $id) { ... on Run { status } } }"
Shell = Callable[[str], subprocess.Popen[str]]


def installed(home: Path, way: str) -> Shell:
    """A shell in a new workspace, with the core alone and nothing of the checkout on its paths."""
    others = [each for each in os.get_exec_path() if Path(each) != Path(sys.executable).parent]
    variables = os.environ | {
        "PATH": os.pathsep.join([str(home / "env/bin"), *others]),
        "PYTHONPATH": "",
        "UV_CONSTRAINT": str(HERE.parent / "requirements.lock"),
        "VIRTUAL_ENV": str(home / "env"),
    }
    getting = {
        "wheel": "pip wheel --no-deps --wheel-dir dist ./source && uv pip install --compile-bytecode dist/*.whl",
        "git": f"uv pip install --compile-bytecode git+{(home / 'source').as_uri()}",
    }
    script = f"""git clone '{HERE.parent}' source && '{sys.executable}' -m venv env
        env/bin/pip install uv torch==2.13.0 && {getting[way]} && rm -rf source && studyline init lab"""
    subprocess.run(["bash", "-ec", script], cwd=home, env=variables, check=True, capture_output=True)
    piped: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return lambda line: subprocess.Popen(["bash", "-c", f"exec {line}"], cwd=home / "lab", env=variables, **piped)


def by_command(way: str, home: Path) -> Figures:
    shell, found = installed(home, way), {}
    for name in shipped_names():
        said = (process := shell(f"studyline run {name}")).communicate()[0]
        extra = re.search(r"studyline\[(\w+)]", said) if process.returncode == 2 else None
        found[name] = f"needs {extra[1]}" if extra else f"failed: {said[-300:]}" if process.returncode else "ran"
        print(way, name, found[name], flush=True)
    return {"demos": found}


def by_web_server(home: Path) -> Figures:
    """With the extras added as the messages advise, each demo's job is launched as its button launches it."""
    shell, found = installed(home, "wheel"), {}
    said = (adding := shell(f'pip install "studyline[{EXTRAS}]"')).communicate()[0]
    assert not adding.returncode, said
    with shell(f"studyline ui --port {PORT}") as ui:
        try:
            assert ui.stdout
            print(ui.stdout.readline(), end="")  # once it answers
            (place,) = _ask(PLACES)["nodes"]
            job = {"repositoryName": place["name"], "repositoryLocationName": place["location"]["name"]}
            for name in shipped_names():
                run = _ask(LAUNCH, job=job | {"jobName": f"run_{name}"})["run"]["runId"]
                while (state := _ask(PROGRESS, id=run))["status"] not in ("SUCCESS", "FAILURE", "CANCELED"):
                    time.sleep(2)
                has_report = (home / "lab/data" / name / "report/index.html").is_file()
                found[name] = {"status": state["status"], "report": has_report}
                print("web", name, found[name], flush=True)
        finally:
            ui.terminate()
    return {"demos": found}


def from_a_clone(home: Path) -> Figures:
    """`make run` with its installation, and then `make demos`. Either's failure stops the benchmark."""
    subprocess.run(["git", "clone", "--quiet", HERE.parent, home / "source"], check=True)
    make = ("env", "--unset=PYTHONPATH", f"UV_CACHE_DIR={home / 'cache'}", "PIP_NO_CACHE_DIR=1", "make")
    spent = cost(home / "source", *make, "run")
    subprocess.run([*make, "demos"], cwd=home / "source", check=True)
    reports = sorted(file.parts[-3] for file in home.glob("source/data/*/report/index.html"))
    return {"make_run": spent, "reports": reports}


def _ask(query: str, **variables: Any) -> Any:
    reply = requests.post(f"http://127.0.0.1:{PORT}/graphql", json={"query": query, "variables": variables})
    (answer,) = reply.json()["data"].values()
    return answer


if __name__ == "__main__":
    commands = {way: partial(by_command, way) for way in ("wheel", "git")}
    record("installs", {"clone": from_a_clone, **commands, "web_server": by_web_server})
