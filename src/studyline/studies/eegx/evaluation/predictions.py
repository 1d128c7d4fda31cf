"""Held-out predictions by method and condition, as stored, and the names of the methods."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from studyline.studies.eegx.data.labelled import Condition
from studyline.studies.eegx.data.tasks import title
from studyline.studies.neurodoc import BenchmarkTask

FILE = "predictions.parquet"
EEGX, NETWORK, COVARIANCE, PROBE = "eegx", "fine_tuned", "covariance", "probe"
SCRATCH, EQUAL_BUDGET, RANDOM = "from_scratch", "equal_budget", "random_probe"
_SCHEMA = dict.fromkeys(["task", "method", "kind"], pl.String) | {"level": pl.Float64, "row": pl.UInt32}
NONE = pl.DataFrame(schema=_SCHEMA | {"predicted": pl.List(pl.Float32)})


def probe_of(ablation: str) -> str:
    return f"{ablation}_probe"


def table(task: str, method: str, condition: Condition, rows: Any, probabilities: NDArray[np.floating]) -> pl.DataFrame:
    columns = {"task": task, "method": method, "kind": condition.kind, "level": condition.level, "row": rows}
    return pl.DataFrame(columns | {"predicted": probabilities.tolist()}, NONE.schema, strict=False)


def read(folders: list[Path], task: BenchmarkTask) -> dict[tuple[str, Condition], NDArray[np.float64]]:
    """In the order of the task's windows."""
    whole = pl.concat(pl.read_parquet(folder / FILE, glob=False) for folder in folders).filter(task=title(task))
    parts: dict[Any, pl.DataFrame] = whole.partition_by("method", "kind", "level", as_dict=True)
    return {
        (method, Condition(kind, level)): np.array(part.sort("row")["predicted"].to_list())
        for (method, kind, level), part in parts.items()
    }
