"""The circumstances of a run. They are recorded with every output and hashed into none."""

import platform
import subprocess
from importlib.metadata import version

from studyline.orchestration.pipeline import Pipeline

_LIBRARIES = (
    "studyline",
    "torch",
    "lightning",
    "polars",
    "numpy",
    "great-expectations",
    "dagster",
    "mlflow",
    "dvc",
)


def environment(pipeline: Pipeline) -> dict[str, str]:
    compute = pipeline.settings.compute
    return {
        "Git commit": _git(pipeline, "rev-parse", "--verify", "HEAD") or "none",
        "uncommitted changes": "yes"
        if _git(pipeline, "status", "--porcelain", "--", "pipelines", "src", "assets")
        else "no",
        "Python": platform.python_version(),
        **{library: version(library) for library in _LIBRARIES},
        "device": compute.device,
        "threads": str(compute.threads),
    }


def _git(pipeline: Pipeline, *arguments: str) -> str:
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", *arguments], cwd=pipeline.workspace.root, capture_output=True, text=True
        )
    except FileNotFoundError:
        return ""
    return done.stdout.strip()
