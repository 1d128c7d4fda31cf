"""After a good run: the headline metrics for Git, and the outputs and inputs for DVC."""

import json
import subprocess
import sys
from pathlib import Path

from studyline.evidence.results import Results
from studyline.hashing import hash_text
from studyline.orchestration.pipeline import Pipeline
from studyline.orchestration.planning import Planner
from studyline.orchestration.steps import Runner
from studyline.orchestration.versioning.raw_inputs import pointer_of, to_be_versioned
from studyline.orchestration.versioning.stages import dependencies, refuse_taken_name, write_stages
from studyline.orchestration.workspace import write_whole
from studyline.progress import Say


def record(runner: Runner) -> None:
    """The pipelines that feed it too, as far as they are up to date. A commit would otherwise lack its own inputs."""
    for upstream in runner.pipeline.ancestry[:-1]:
        _record(Planner(upstream), runner.warn)
    _record(runner.planner, runner.warn)


def _record(planner: Planner, warn: Say) -> None:
    """DVC would accept anything, so the outputs are verified first and stay locked meanwhile."""
    pipeline, workspace = planner.pipeline, planner.pipeline.workspace
    with planner.store.lock():
        plans = planner.plans()
        stale = [workspace.relative(planner.store.own(name)) for name, plan in plans.items() if not plan.manifest]
        if not stale:
            evaluation = pipeline.study.with_role("evaluation")
            metrics = Results.load(plans[evaluation.name].folder).values if evaluation else {}
            write_whole(workspace.data / pipeline.name / "metrics.json", json.dumps(metrics, indent=1) + "\n")
        if pipeline.name not in workspace.pipeline_files():
            return
        refuse_taken_name(workspace, pipeline.name)
        raw = to_be_versioned(pipeline, write_stages(workspace))
        stamp = workspace.work / "pipelines" / pipeline.name / "committed"
        if stamp.is_file() and stamp.read_text() == _signature(pipeline, raw):
            return
        script = Path(__file__).with_name("commit.py")
        line = [sys.executable, "-P", str(script), pipeline.name, json.dumps(stale), *map(str, raw)]
        done = subprocess.run(line, cwd=workspace.root, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2]
            warn(f"the outputs are stored, but DVC did not record them. {cause}")
        else:
            write_stages(workspace)
            write_whole(stamp, _signature(pipeline, raw))


def _signature(pipeline: Pipeline, raw: list[Path]) -> str:
    """Changes whenever anything that DVC looks at does. It spares an idle run the second that DVC takes."""
    root = pipeline.workspace.root
    watched = [root / name for name in ("dvc.yaml", "dvc.lock", f"data/{pipeline.name}")]
    watched += [*dependencies(pipeline), *raw, *map(pointer_of, raw)]
    paths = [each for path in watched for each in (path, *path.rglob("*")) if "__pycache__" not in each.parts]
    paths += root.glob(".dvc/cache/files/md5/*")
    return hash_text(str(sorted((path, path.stat().st_ctime_ns) for path in paths if path.exists())))
