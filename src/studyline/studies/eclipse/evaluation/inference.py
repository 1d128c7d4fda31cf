"""The trained methods' poses for the validation and test frames."""

from functools import partial
from pathlib import Path

import polars as pl

from studyline.learning.workers import share
from studyline.progress import Say
from studyline.settings import Compute
from studyline.sources.pose.images import Photo
from studyline.sources.pose.labels import TEST, VALIDATION
from studyline.studies.eclipse.data.frames import Frames
from studyline.studies.eclipse.evaluation.estimates import by_method, save_estimates
from studyline.studies.eclipse.method.estimator import locate
from studyline.studies.eclipse.method.weights import Weights

_IMAGES_PER_TASK = 60


def store_poses(folder: Path, weights: Path, frames: Frames, compute: Compute, progress: Say) -> None:
    rows = frames.table.filter(pl.col("split").is_in([VALIDATION, TEST]))
    parts = [frames.photos(part) for part in rows.iter_slices(_IMAGES_PER_TASK)]
    for name, trained in by_method(weights).items():
        found = []
        for part in share([partial(_located, trained, photos, compute) for photos in parts], compute):
            found.append(part)
            progress(f"{name}: found the pose in {sum(map(len, found)):,} of {rows.height:,} images")
        save_estimates(folder / name, rows, pl.concat(found))


def _located(weights: Path, photos: list[Photo], compute: Compute) -> pl.DataFrame:
    return locate(Weights.load(weights), photos, compute)
