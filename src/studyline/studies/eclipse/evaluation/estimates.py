"""Each method's poses for a pipeline's frames, and the errors that they make."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from studyline.sources.pose.poses import POSE, pose_rows
from studyline.studies.eclipse.data.frames import KEY, plain_names
from studyline.studies.eclipse.evaluation.scoring import frame_errors
from studyline.studies.eclipse.settings import METHODS

_FILE = "poses.parquet"
ESTIMATE = tuple(f"{name}_estimate" for name in POSE)


def save_estimates(folder: Path, rows: pl.DataFrame, poses: pl.DataFrame) -> None:
    folder.mkdir(exist_ok=True)
    rows.select(KEY).hstack(poses).write_parquet(folder / _FILE)


def by_method(folder: Path) -> dict[str, Path]:
    """The folders of the methods that were trained."""
    return {name: folder / name for name in METHODS if (folder / name).is_dir()}


def errors_of(folders: Mapping[str, Path], labelled: pl.DataFrame, hil: Sequence[str] = ()) -> pl.DataFrame:
    """A row for each `method` and each of these frames that it was asked about."""
    stored = [
        pl.read_parquet(folder / _FILE, glob=False).select(*KEY, *POSE, method=pl.lit(name))
        for name, folder in folders.items()
    ]
    rows = labelled.join(pl.concat(stored), KEY, suffix="_estimate", maintain_order="right_left")
    rows = rows.with_columns(hil=pl.col("domain").is_in(plain_names(hil)))
    return rows.hstack(frame_errors(pose_rows(rows), rows.select(ESTIMATE).to_numpy(), rows["hil"].to_numpy()))
