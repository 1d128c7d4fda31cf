"""A backbone's held-out predictions on one data set, as stored."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

PREDICTIONS, UNSUITABLE = "predictions.parquet", "unsuitable.json"
STATED, SHUFFLED = "stated", "shuffled"


def prediction_table(rows: Any, predicted: NDArray[np.floating], split: str) -> pl.DataFrame:
    """`predicted` holds each window's class probabilities, or its one value."""
    columns = {"row": rows, "predicted": predicted.tolist()}
    table = pl.DataFrame(columns, schema={"row": pl.UInt32, "predicted": pl.List(pl.Float64)})
    return table.with_columns(split=pl.lit(split))


def read_predictions(folder: Path, task: str) -> dict[str, NDArray[np.float64]]:
    """By split, in the order of the task's windows."""
    table = pl.read_parquet(folder / PREDICTIONS, glob=False).filter(task=task).sort("row")
    return {str(split): np.array(part["predicted"].to_list()) for (split,), part in table.group_by("split")}


def read_unsuitable(folder: Path) -> dict[str, str]:
    """The tasks that were left out, with the reasons."""
    return dict(json.loads((folder / UNSUITABLE).read_bytes()))
