"""The circumstances of a run. They are recorded with every output and hashed into none."""

import platform
import subprocess
from functools import cache
from importlib.metadata import version

from studyline.orchestration.workspace import Workspace
from studyline.settings import Compute

_LIBRARIES = ("studyline", "torch", "lightning", "polars", "numpy", "great-expectations", "dagster", "mlflow", "dvc")


def git_state(workspace: Workspace) -> dict[str, str]:
    changed = _git(workspace, "status", "--porcelain", "--", "pipelines", "src", "assets", "studies")
    return {
        "Git commit": _git(workspace, "rev-parse", "--verify", "HEAD") or "none",
        "uncommitted changes": "yes" if changed else "no",
    }


@cache
def software(compute: Compute) -> dict[str, str]:
    """Of this process, which may be a worker's."""
    return {
        "Python": platform.python_version(),
        **{library: version(library) for library in _LIBRARIES},
        "device": compute.device,
        "threads": str(compute.threads),
    }


def _git(workspace: Workspace, *arguments: str) -> str:
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", *arguments], cwd=workspace.root, capture_output=True, text=True
        )
    except FileNotFoundError:
        return ""
    return done.stdout.strip()
