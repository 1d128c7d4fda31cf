"""DVC: `dvc.yaml` has a stage for each pipeline, and a good run commits its outputs to that stage."""

import io
import json
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from studyline.errors import InputError
from studyline.evidence.results import Results
from studyline.orchestration.fingerprint import hash_text
from studyline.orchestration.pipeline import Pipeline, load_all
from studyline.orchestration.steps import Runner
from studyline.orchestration.workspace import Workspace, write_whole

_HEADER = "# Studyline rewrites the stages that run it, from pipelines/. It keeps any others, without their comments.\n"
_COMMAND = "studyline run "


def write_stages(workspace: Workspace) -> None:
    """A pipeline that does not load keeps the stage that it had."""
    pipelines = load_all(workspace)
    with workspace.lock("dvc-yaml"):
        document = _read(workspace)
        stages = {
            name: stage for name, stage in document["stages"].items() if name in pipelines or not _is_ours(name, stage)
        }
        for name, pipeline in pipelines.items():
            if isinstance(pipeline, Pipeline) and (name not in stages or _is_ours(name, stages[name])):
                stages[name] = _stage(pipeline)
        text, yaml = io.StringIO(), YAML(typ="safe", pure=True)
        yaml.default_flow_style, yaml.representer.sort_base_mapping_type_on_output = False, False
        yaml.dump(document | {"stages": stages}, text)
        write_whole(workspace.root / "dvc.yaml", _HEADER + text.getvalue())


def refuse_taken_name(workspace: Workspace, name: str) -> None:
    if (stage := _read(workspace)["stages"].get(name)) and not _is_ours(name, stage):
        raise InputError(f"dvc.yaml has a stage of your own called '{name}'. Rename it, or the pipeline.")


def stage_is_outdated(pipeline: Pipeline) -> bool:
    stage = _read(pipeline.workspace)["stages"].get(pipeline.name)
    return stage is not None and not pipeline.is_variant and stage != _stage(pipeline)


def record(runner: Runner) -> None:
    """Write the headline metrics and commit the stage, if every output is whole and up to date.

    `dvc commit` would accept anything, so the outputs are verified first and stay locked meanwhile.
    """
    pipeline, workspace = runner.pipeline, runner.pipeline.workspace
    with runner.exclusive():
        plans = runner.planner.plans()
        if not all(plan.manifest for plan in plans.values()):
            return
        evaluation = pipeline.study.with_role("evaluation")
        metrics = Results.load(plans[evaluation.name].folder).values if evaluation else {}
        write_whole(workspace.data / pipeline.name / "metrics.json", json.dumps(metrics, indent=1) + "\n")
        # Under `dvc repro`, DVC holds its own lock and commits for itself.
        if pipeline.name not in workspace.pipeline_files() or "DVC_STAGE" in os.environ:
            return
        refuse_taken_name(workspace, pipeline.name)
        write_stages(workspace)
        with workspace.lock("dvc"):
            stamp = workspace.work / "pipelines" / pipeline.name / "committed"
            if stamp.is_file() and stamp.read_text() == _signature(pipeline):
                return
            done = dvc(workspace, "commit", "--force", f"dvc.yaml:{pipeline.name}")
            if done.returncode:
                runner.say(f"warning: the outputs are stored, but DVC did not record them. {done.stderr.strip()}")
            else:
                write_whole(stamp, _signature(pipeline))


def dvc(workspace: Workspace, *arguments: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-P", "-m", "dvc", *arguments]
    return subprocess.run(command, cwd=workspace.root, capture_output=True, text=True, stdin=subprocess.DEVNULL)


def _read(workspace: Workspace) -> dict[str, Any]:
    file = workspace.root / "dvc.yaml"
    try:
        document = dict((YAML(typ="safe", pure=True).load(file) if file.is_file() else None) or {})
        return document | {"stages": {name: dict(stage) for name, stage in (document.get("stages") or {}).items()}}
    except (YAMLError, AttributeError, TypeError, ValueError):
        raise InputError("dvc.yaml is not a valid DVC file. Mend it, or delete it to have it made again.") from None


def _is_ours(name: str, stage: dict[str, Any]) -> bool:
    return bool(stage.get("cmd") == _COMMAND + name)


def _signature(pipeline: Pipeline) -> str:
    """Changes whenever anything that DVC looks at does. It spares an idle run the second that DVC takes."""
    root = pipeline.workspace.root
    watched = [root / name for name in ("dvc.yaml", "dvc.lock", f"data/{pipeline.name}", *_stage(pipeline)["deps"])]
    paths = [each for path in watched for each in (path, *path.rglob("*")) if "__pycache__" not in each.parts]
    paths += root.glob(".dvc/cache/files/md5/*")
    return hash_text(str(sorted((path, path.stat().st_ctime_ns) for path in paths if path.exists())))


def _stage(pipeline: Pipeline) -> dict[str, Any]:
    workspace, outputs = pipeline.workspace, f"data/{pipeline.name}"
    code = [Path(import_module(package).__path__[0]) for package in ("studyline", "studyline.assets")]
    in_checkout = [
        folder for folder in code if folder.is_relative_to(workspace.root) and "site-packages" not in folder.parts
    ]
    inside = [
        path
        for path in pipeline.inputs.values()
        if path.is_relative_to(workspace.root) and not pipeline.reads_environment
    ]
    stage: dict[str, Any] = {
        "cmd": _COMMAND + pipeline.name,
        "deps": [workspace.relative(path) for path in (pipeline.file, *inside, *in_checkout)],
        # Without `persist`, DVC deletes outputs before a stage runs, and nothing could be reused.
        "outs": [
            {
                f"{outputs}/{asset.name}": {"persist": True}
                | ({"push": False} if pipeline.settings.restricted and asset.role != "report" else {})
            }
            for asset in pipeline.study.assets
        ],
        "metrics": [{f"{outputs}/metrics.json": {"cache": False, "persist": True}}],
    }
    # An outside or variable path differs between machines, so only Studyline can tell whether it changed.
    return stage | ({"always_changed": True} if len(inside) < len(pipeline.inputs) else {})
