"""`dvc.yaml`, generated from the pipelines."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from studyline.errors import InputError
from studyline.orchestration.code import CODE_FOLDERS
from studyline.orchestration.pipeline import Pipeline, load_all
from studyline.orchestration.versioning.raw_inputs import keep_home, overlap
from studyline.orchestration.workspace import Workspace, write_whole
from studyline.yaml_files import dump_yaml, parse_yaml

Stage = dict[str, Any]
_HEADER = "# Studyline rewrites the stages that run it, from pipelines/. It keeps any others, without their comments.\n"
_COMMAND = "studyline run "


def write_stages(workspace: Workspace) -> list[Path]:
    """A pipeline that does not load keeps the stage that it had. Returns the inputs that are restricted."""
    pipelines = load_all(workspace)
    with workspace.lock("dvc-yaml"):
        document, committed = _read(workspace), _committed(workspace)
        stages = {
            name: stage for name, stage in document["stages"].items() if name in pipelines or not _is_ours(name, stage)
        }
        restricted = _restricted_inputs(workspace, pipelines)
        for name, pipeline in pipelines.items():
            if isinstance(pipeline, Pipeline) and (name not in stages or _is_ours(name, stages[name])):
                stages[name] = _stage_of(pipeline, committed, restricted)
        if (wanted := document | {"stages": stages} | _diffed(workspace, document)) != document:
            write_whole(workspace.root / "dvc.yaml", _HEADER + dump_yaml(wanted))
        keep_home(workspace, restricted)
    return restricted


def _restricted_inputs(workspace: Workspace, pipelines: Mapping[str, Pipeline | InputError]) -> list[Path]:
    """A linked asset is its own pipeline's to restrict."""
    stages, found = _read(workspace)["stages"], []
    for name, each in pipelines.items():
        if isinstance(each, Pipeline) and each.settings.restricted:
            found += [path for key, path in each.inputs.items() if key not in each.links]
        elif isinstance(each, InputError) and stages.get(name, {}).get("meta") == {"restricted": True}:
            found += [workspace.root / path for path in stages[name]["deps"]]
    return found


def refuse_taken_name(workspace: Workspace, name: str) -> None:
    if (stage := _read(workspace)["stages"].get(name)) and not _is_ours(name, stage):
        raise InputError(f"dvc.yaml has a stage of your own called '{name}'. Rename it, or the pipeline.")


def outdated_stages(workspace: Workspace, pipelines: Mapping[str, Pipeline | InputError]) -> list[str]:
    """Among all the workspace's pipelines, as `load_all` gives them."""
    stages, committed = _read(workspace)["stages"], _committed(workspace)
    restricted = _restricted_inputs(workspace, pipelines)
    return [
        name
        for name, each in pipelines.items()
        if isinstance(each, Pipeline) and name in stages and stages[name] != _stage_of(each, committed, restricted)
    ]


def _stage_of(pipeline: Pipeline, committed: set[str], restricted: list[Path]) -> Stage:
    workspace, settings, outputs = pipeline.workspace, pipeline.settings, f"data/{pipeline.name}"
    sources = [path for each in pipeline.ancestry for path in each.inputs.values()]
    # Without `persist`, DVC deletes outputs before a stage runs, and nothing could be reused.
    flags: Stage = {"persist": True}
    if settings.remote:
        flags["remote"] = settings.remote
    elif settings.restricted or any(overlap(path, other) for path in sources for other in restricted):
        flags["push"] = False
    folders = [f"{outputs}/{asset.name}" for asset in pipeline.study.assets]
    stage: Stage = {
        "cmd": _COMMAND + pipeline.name,
        "deps": [workspace.relative(path) for path in dependencies(pipeline)],
        # `dvc checkout` and `dvc pull` fail on a cached output that has no hash yet.
        "outs": [{folder: flags | ({} if folder in committed else {"cache": False})} for folder in folders],
    }
    # An outside or variable path differs between machines, so only Studyline can tell whether it changed.
    if len(_fixed_inputs(pipeline)) < len(_users_inputs(pipeline)):
        stage["always_changed"] = True
    return stage | ({"meta": {"restricted": True}} if settings.restricted else {})


def dependencies(pipeline: Pipeline) -> list[Path]:
    root = pipeline.workspace.root
    in_checkout = [
        folder for folder in CODE_FOLDERS if folder.is_relative_to(root) and "site-packages" not in folder.parts
    ]
    reviews = [pipeline.reviews] if pipeline.reviews.is_file() else []
    own_code = [file for file in pipeline.found.files if file.stat().st_size]  # DVC warns of an empty one
    return list(dict.fromkeys([pipeline.file, *reviews, *_fixed_inputs(pipeline), *own_code, *in_checkout]))


def _diffed(workspace: Workspace, document: dict[str, Any]) -> dict[str, list[Any]]:
    """The files behind `dvc params diff` and `dvc metrics diff`, after the user's own. An absent one is an error."""
    files = workspace.pipeline_files()
    ours = {
        "params": (r"pipelines/[^/]+", files.values()),
        "metrics": (r"data/[^/]+/metrics\.json", [workspace.data / name / "metrics.json" for name in files]),
    }
    return {
        key: [each for each in document.get(key) or [] if not re.fullmatch(pattern, str(each))]
        + [workspace.relative(path) for path in paths if path.exists()]
        for key, (pattern, paths) in ours.items()
    }


def _users_inputs(pipeline: Pipeline) -> dict[str, Path]:
    """What ships with Studyline changes only with its code."""
    return {key: path for key, path in pipeline.inputs.items() if not any(map(path.is_relative_to, CODE_FOLDERS))}


def _fixed_inputs(pipeline: Pipeline) -> list[Path]:
    return [
        path
        for key, path in _users_inputs(pipeline).items()
        if path.is_relative_to(pipeline.workspace.root) and "${" not in pipeline.written_inputs[key]
    ]


def _read(workspace: Workspace) -> dict[str, Any]:
    file = workspace.root / "dvc.yaml"
    try:
        document = dict((parse_yaml(file.read_bytes(), file.name) if file.is_file() else None) or {})
        return document | {"stages": {name: dict(stage) for name, stage in (document.get("stages") or {}).items()}}
    except (InputError, AttributeError, TypeError, ValueError):
        raise InputError("dvc.yaml is not a valid DVC file. Mend it, or delete it to have it made again.") from None


def _committed(workspace: Workspace) -> set[str]:
    """The outputs that `dvc.lock` has a hash for. If it is faulty, DVC will say so."""
    try:
        stages = parse_yaml((workspace.root / "dvc.lock").read_bytes(), "dvc.lock")["stages"]
        return {out["path"] for stage in stages.values() for out in stage.get("outs", [])}
    except (OSError, InputError, AttributeError, KeyError, TypeError):
        return set()


def _is_ours(name: str, stage: Stage) -> bool:
    return bool(stage.get("cmd") == _COMMAND + name)
