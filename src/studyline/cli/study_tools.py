"""`studyline <study> ...`. A study is looked for only when no command has the name."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperGroup

from studyline.errors import InputError
from studyline.tools import json_object


class WithStudyTools(TyperGroup):
    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        return super().get_command(ctx, cmd_name) or _tools_of(cmd_name)


def _tools_of(name: str) -> Any:
    from studyline.orchestration.catalogue import find_study, study_names
    from studyline.orchestration.workspace import nearest_root

    root = nearest_root()
    if name not in study_names(root):
        return None
    try:
        study = find_study(name, root).study
        if not study.tools:
            raise InputError(f"it has no tools of its own. Try `studyline run {name}`.")
        study.require_extra()
    except InputError as error:
        with json_object("--json" in sys.argv):
            raise InputError(f"The study {name}: {error}") from None
    tools = typer.main.get_group(study.tools())
    tools.context_settings["obj"] = _Pipelines(name)
    return tools


@dataclass(frozen=True)
class _Pipelines:
    """What `studyline.tools` offers a study. They include those of a study that builds on its settings."""

    study: str

    def open(self, name: str) -> Any:
        from studyline.orchestration.catalogue import find_study
        from studyline.orchestration.pipeline import load_pipeline
        from studyline.orchestration.workspace import Workspace
        from studyline.review.history import History

        pipeline = load_pipeline(Workspace.find(), name)
        if not isinstance(pipeline.settings, find_study(self.study, pipeline.workspace.root).study.settings):
            raise InputError(f"'{pipeline.name}' is a pipeline of {pipeline.settings.study}. Name one of {self.study}.")
        return pipeline.settings, History(pipeline.reviews)

    def apply(self, name: str, data: Path, output: Path, read: list[str], function: Callable[..., Any]) -> None:
        from studyline.cli.predicting import predict_to_file

        self.open(name)
        predict_to_file(name, data.absolute(), output, None, [], read, function)
