"""The 2021 Satellite Pose Estimation Competition's score: the angle in radians plus the relative position error."""

import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import polars as pl

from studyline.errors import InputError, listing, rows_phrase
from studyline.settings import parse
from studyline.sources.frames import TableLike
from studyline.sources.pose.labels import has_pose
from studyline.sources.pose.manifest import read_manifest
from studyline.sources.pose.poses import POSE, POSITION, QUATERNION, Array, angle_between, norm, pose_rows
from studyline.sources.pose.predictions import elsewhere, match, read_predictions
from studyline.sources.pose.settings import LabelFormat
from studyline.sources.pose.speed import folders_around, read_label_list
from studyline.sources.table import ROW

MEASURES = ("score", "rotation_deg", "translation_m")
RANDOM_ATTITUDE = np.pi / 2 + 2 / np.pi
"""The mean angle between unrelated attitudes."""
_HIL_ANGLE, _HIL_POSITION = np.radians(0.169), 0.002173  # how well the laboratory knows its own labels


class _Reading(LabelFormat):
    predictions: LabelFormat = LabelFormat()


def score(
    labels: TableLike,
    predictions: TableLike,
    *,
    hil: bool = False,
    allow_missing: bool = False,
    read: Mapping[str, object] | None = None,
) -> dict[str, float]:
    """Score predicted poses against their labels, as the competition does.

    Gives the mean `score`, `rotation_deg` and `translation_m`, with the numbers of `frames` and `missing` predictions.

    Args:
        labels: A JSON file of ECLIPSE, SPEED, SPEED+ or SHIRT, or a manifest.
        predictions: A table of `filename, qw, qx, qy, qz, tx, ty, tz`.
        hil: Count an error as 0 in the score if it is below the precision of SPEED+'s laboratory labels.
        allow_missing: Score a frame without a prediction as a random attitude at the camera. Otherwise it is refused.
        read: What the files do not say, such as `encoding`. What is under `predictions` is for those alone.
    """
    form = parse(_Reading, dict(read or {}), "--read")
    own = form.model_copy(update=form.predictions.model_dump(exclude_unset=True))
    frames, predicted = _labels(labels, form), read_predictions(predictions, own)
    if file := _label_list(labels):
        predicted = _meant_for(file, predicted)
    places = _places(frames, predicted)
    if places.count(None) == len(places):
        raise InputError(
            f"{predicted['source'][0]}: none is for a labelled image. Expected names such as {frames['image'][0]}, and "
            f"found {predicted['image'][0]}."
        )
    if unknown := [name for name, place in zip(predicted["image"], places, strict=True) if place is None]:
        warnings.warn(f"{predicted['source'][0]}: there is no label for {listing(unknown, 3)}.", stacklevel=2)
    poses = aligned(predicted, places, frames.height)
    if not allow_missing:
        refuse_missing(predicted["source"][0], frames["image"].filter(np.isnan(poses[:, 0])), "--allow-missing")
    errors = frame_errors(pose_rows(frames), poses, hil)
    return errors.select(MEASURES).mean().row(0, named=True) | {
        "frames": frames.height,
        "missing": int(errors["missing"].sum()),
    }


def frame_errors(true: Array, predicted: Array, hil: bool | np.ndarray) -> pl.DataFrame:
    """From rows of `POSE`. A prediction that is NaN counts as a random attitude, and as wrong by the whole range."""
    missing = np.isnan(predicted).any(1)
    angle = np.where(missing, RANDOM_ATTITUDE, angle_between(true[:, :4], predicted[:, :4]))
    distance = np.linalg.norm(true[:, 4:] - np.nan_to_num(predicted[:, 4:]), axis=1)
    relative = distance / np.linalg.norm(true[:, 4:], axis=1)
    counted = np.where(hil & (angle < _HIL_ANGLE), 0, angle) + np.where(hil & (relative < _HIL_POSITION), 0, relative)
    measures = dict(zip(MEASURES, (counted, np.degrees(angle), distance), strict=True))
    return pl.DataFrame(measures | {"relative_translation": relative, "missing": missing})


def aligned(predicted: pl.DataFrame, places: list[int | None], count: int) -> Array:
    """The poses at their labels' places, and NaN at the others."""
    placed = predicted.with_columns(place=pl.Series(places, dtype=pl.Int64)).drop_nulls("place")
    if (twice := placed.filter(pl.col("place").is_duplicated())).height:
        raise InputError(
            f"{twice['source'][0]}, {rows_phrase(twice[ROW].to_list())}: more than one prediction for an image, such "
            f"as {twice['image'][0]}. Keep one."
        )
    poses = np.full((count, len(POSE)), np.nan)
    poses[placed["place"].to_numpy()] = pose_rows(placed)
    return poses


def refuse_missing(source: str, images: pl.Series, option: str) -> None:
    if len(images):
        raise InputError(
            f"{source}: predictions are missing or incomplete for {len(images):,} of the labelled images: "
            f"{listing(images.to_list(), 3)}. Add them, or have them scored as failures with {option}."
        )


def _label_list(labels: TableLike) -> Path | None:
    return Path(labels) if isinstance(labels, Path | str) and Path(labels).suffix.lower() == ".json" else None


def _meant_for(file: Path, predicted: pl.DataFrame) -> pl.DataFrame:
    folders = elsewhere(predicted, *folders_around(file))
    source, named = predicted["source"][0], listing(folders.drop_nulls().unique(maintain_order=True).to_list(), 3)
    if not folders.has_nulls():
        raise InputError(f"{source}: its images are in {named}, which {file} does not label. Give their own labels.")
    if folders.count():
        warnings.warn(f"{source}: {folders.count():,} predictions are for {named}, and are not scored.", stacklevel=3)
    return predicted.filter(folders.is_null())


def _labels(labels: TableLike, form: LabelFormat) -> pl.DataFrame:
    if isinstance(labels, Path | str) and Path(labels).is_dir():
        raise InputError(f"{labels}: a folder. Give one of its label files, or score them all in a pipeline.")
    file = _label_list(labels)
    listed = read_label_list(file, file.name, form) if file else read_manifest(labels, form)
    frames, source = listed.filter(has_pose()), listed["source"][0]
    if frames.is_empty():
        raise InputError(f"{source}: it names images, but has no poses. SPEED+'s test labels came out in January 2023.")
    if unlabelled := listed.height - frames.height:
        warnings.warn(f"{source}: {unlabelled:,} images have no label, and are not scored.", stacklevel=3)
    expected = {
        "all seven numbers, and neither a zero quaternion nor a zero position": (norm(QUATERNION) * norm(POSITION) > 0),
        "each image once": pl.struct("domain", "image").is_unique(),
    }
    broken = {what: frames.filter(~is_so.fill_null(False))[ROW].to_list() for what, is_so in expected.items()}
    if faults := [f"{source}, {rows_phrase(rows)}: expected {what}." for what, rows in broken.items() if rows]:
        raise InputError(*faults)
    return frames


def _places(frames: pl.DataFrame, predicted: pl.DataFrame) -> list[int | None]:
    """File names repeat across SPEED+'s domains, so a `domain` counts where both tables have one."""
    if frames["domain"].has_nulls() or predicted["domain"].has_nulls():
        return match(predicted, frames["image"].to_list())
    keyed = pl.col("image") + " in " + pl.col("domain")
    return match(predicted.with_columns(keyed), frames.select(keyed)["image"].to_list())
