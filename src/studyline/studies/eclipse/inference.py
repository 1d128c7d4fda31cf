"""A trained method's poses for the validation and test frames."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl

from studyline.learning.workers import share
from studyline.settings import Compute
from studyline.sources.pose.images import Photo
from studyline.sources.pose.labels import TEST, VALIDATION
from studyline.studies.eclipse.estimates import save_estimates
from studyline.studies.eclipse.estimator import locate
from studyline.studies.eclipse.frames import Frames
from studyline.studies.eclipse.model.weights import WEIGHTS, Weights

_IMAGES_PER_TASK = 400


def store_poses(folder: Path, weights: Path, frames: Frames, compute: Compute, progress: Callable[[str], None]) -> None:
    if not (weights / WEIGHTS).exists():
        return
    rows = frames.table.filter(pl.col("split").is_in([VALIDATION, TEST]))
    tasks = [partial(_located, weights, frames.photos(part), compute) for part in rows.iter_slices(_IMAGES_PER_TASK)]
    found = []
    for part in share(tasks, compute):
        found.append(part)
        progress(f"found the pose in {sum(map(len, found)):,} of {rows.height:,} images")
    save_estimates(folder, rows, pl.concat(found))


def _located(weights: Path, photos: list[Photo], compute: Compute) -> pl.DataFrame:
    return locate(Weights.load(weights), photos, compute)
