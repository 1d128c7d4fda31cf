"""A small study of a lab's own, which runs as it is written, on a simulated table."""

import keyword
import re
from importlib.resources import files
from pathlib import Path

import numpy as np
import polars as pl

from studyline.errors import InputError
from studyline.orchestration.catalogue import spelt, study_names
from studyline.orchestration.scaffold.pipelines import refuse_taken, write_pipeline
from studyline.orchestration.workspace import Workspace

_FILES = files(__package__) / "study_files"
_NOT_TEXT_IN_YAML = ("true", "false", "null", "yes", "no", "on", "off")
_PEOPLE, _VISITS = 400, 2


def create_study(workspace: Workspace, name: str) -> list[Path]:
    """Its folder, its pipeline and that one's table. Nothing that is there is overwritten."""
    study = spelt(name)
    if not re.fullmatch(r"[a-z][a-z0-9_]*", study) or keyword.iskeyword(study) or study in _NOT_TEXT_IN_YAML:
        raise InputError(f"'{name}' cannot name a study, which is a Python package. Try a name such as sleep_stages.")
    if study in study_names(workspace.root):
        raise InputError(f"The study '{study}' exists. Choose another name.")
    refuse_taken(workspace, name)
    folder, table = workspace.studies / study, workspace.data / "raw" / f"{name}_simulated.csv"
    if taken := [path for path in (folder, folder.with_suffix(".py"), table) if path.exists()]:
        raise InputError(f"{workspace.relative(taken[0])} exists. Move it, or choose another name.")

    folder.mkdir(parents=True)
    for package in (workspace.studies, folder):
        (package / "__init__.py").touch()
    for template in (each for each in _FILES.iterdir() if each.name.endswith(".py.txt")):
        (folder / template.name.removesuffix(".txt")).write_bytes(template.read_bytes())
    table.parent.mkdir(parents=True, exist_ok=True)
    _simulated().write_csv(table, float_precision=2)
    text = (_FILES / "pipeline.yaml.txt").read_text(encoding="utf-8")
    pipeline = write_pipeline(workspace, name, text.format(study=study, table=workspace.relative(table)))
    return [folder, pipeline, table]


def _simulated() -> pl.DataFrame:
    """Cases have one marker high or low, which no linear model can follow, and the other a little higher."""
    rng, rows = np.random.default_rng(0), _PEOPLE * _VISITS
    is_case, side = (rng.random(_PEOPLE).repeat(_VISITS) < 0.5 for _ in range(2))
    return pl.DataFrame(
        {
            "person": np.repeat([f"p{number:03}" for number in range(_PEOPLE)], _VISITS),
            "age": rng.integers(55, 85, _PEOPLE).repeat(_VISITS) + np.tile(range(_VISITS), _PEOPLE),
            "marker_a": rng.normal(10 + is_case * np.where(side, 3, -3), 1, rows),
            "marker_b": rng.normal(5 + is_case * 0.8, 1, rows),
            "diagnosis": np.where(is_case, "case", "control"),
        }
    )
