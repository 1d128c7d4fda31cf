"""From recordings to their windows' embeddings, and from the table of labels to a split by person."""

from pathlib import Path
from typing import Any

import polars as pl

from studyline import Rule, Suite, assign_parts, read_columns


def embed(encoder: Path, recordings: Path, read: dict[str, Any]) -> pl.DataFrame:
    """A row for each window: `recording`, `start_s`, and the features `e0`, `e1` and so on."""
    from studyline.studies.eegx import EegX  # inside, so that loading the pipelines imports no torch

    return EegX.load(encoder).embed(recordings, **read)


def labelled(table: Path, windows: pl.DataFrame) -> pl.DataFrame:
    """A row for each labelled recording, with its `part` of the split and how many `windows` it has."""
    rows = read_columns(table, identifiers=["recording", "person"], labels=["label"])
    counts = windows.group_by("recording").len("windows")
    rows = rows.join(counts, "recording", "left", maintain_order="left")
    return rows.with_columns(part=assign_parts(rows["person"]), copies=pl.len().over("recording"))


def suites(rows: pl.DataFrame, name: str) -> list[Suite]:
    rules = [Rule(column, "a value", "Fill it in, or delete the row.") for column in ("recording", "person", "label")]
    rules += [
        Rule("windows", "a recording that is in the folder", "Give its path from there, with its extension."),
        Rule("copies", "each recording once", "Delete the other rows.", high=1),
    ]
    classes = rows.filter(part="training").select(pl.col("label").n_unique())
    varied = Rule("label", "two labels or more among the training people", "Add people.", low=2)
    return [Suite(name, rows, rules), Suite(name, classes, [varied])]
