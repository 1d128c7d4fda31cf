"""New pipeline files, each of which tells an editor where its schema is."""

from importlib.resources import files
from pathlib import Path

from studyline.errors import InputError
from studyline.orchestration.catalogue import Found, find_study, spelt
from studyline.orchestration.pipeline import check_name
from studyline.orchestration.reference import outline
from studyline.orchestration.schema import HEADER, write_schema
from studyline.orchestration.versioning import refuse_taken_name, write_stages
from studyline.orchestration.workspace import Workspace


def create_pipeline(workspace: Workspace, name: str, study: str, data: Path | None, options: dict[str, object]) -> Path:
    """A file drafted from the data or, with none, a copy of the study's demo. Failing those, an outline of its keys."""
    refuse_taken(workspace, name)
    study = spelt(study)
    found = find_study(study, workspace.root)
    try:
        found.study.require_extra()
    except InputError as error:
        raise InputError(f"--study {study}: {error}") from None
    return write_pipeline(workspace, name, _text(workspace, study, found, data, options))


def refuse_taken(workspace: Workspace, name: str) -> None:
    check_name(name)
    if name in workspace.pipeline_files():
        raise InputError(f"The pipeline '{name}' exists. Edit it, or choose another name.")
    refuse_taken_name(workspace, name)


def write_pipeline(workspace: Workspace, name: str, text: str) -> Path:
    file = workspace.pipelines / f"{name}.yaml"
    file.write_text(HEADER + text.removeprefix(HEADER), encoding="utf-8")
    write_schema(workspace)
    write_stages(workspace)
    return file


def demo(study: str) -> str:
    return files("studyline.pipelines").joinpath(f"{study}.yaml").read_text(encoding="utf-8")


def _text(workspace: Workspace, study: str, found: Found, data: Path | None, options: dict[str, object]) -> str:
    if data and found.study.draft:
        return found.study.draft(data, workspace.relative(data), options)
    if found.origin == "shipped":
        return demo(study)
    if options:
        raise InputError(f"--read: the study {study} drafts nothing from the data. Write those keys into the file.")
    if data and not data.exists():
        raise InputError(f"--data {workspace.relative(data)}: no such file or folder.")
    return outline(study, found.study.settings, workspace.relative(data) if data else None)
