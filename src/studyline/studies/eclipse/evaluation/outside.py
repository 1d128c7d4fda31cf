"""Predictions from a user's own estimator, matched to a pipeline's test frames."""

from pathlib import Path

import polars as pl

from studyline.errors import InputError, suggestion
from studyline.sources.pose.labels import TEST, TRAIN
from studyline.sources.pose.poses import POSE
from studyline.sources.pose.predictions import match, read_predictions
from studyline.studies.eclipse.data.frames import Frames, plain_names
from studyline.studies.eclipse.evaluation.estimates import save_estimates
from studyline.studies.eclipse.evaluation.scoring import aligned, refuse_missing
from studyline.studies.eclipse.settings import Predictions

_ALL = "all"


def store_outside(folder: Path, name: str, predictions: Predictions, frames: Frames, warnings: list[str]) -> None:
    """A domain, or its part in a folder that is named, is scored whole or, with a warning, not at all."""
    table, parts, places, asked = frames.table.with_row_index("place"), [], [], []
    for key, file in predictions.files.items():
        for (domain,), part in read_predictions(file, predictions).partition_by("domain", as_dict=True).items():
            among = _among(_among(table, key, f"predictions.{name}"), domain or _ALL, file.name)
            parts.append(part)
            places += (found := _places(part, among))
            answered = pl.col("place").is_in(found).any().over("dataset", "domain")
            asked += among.filter(split=TEST).filter(answered)["place"].to_list()
    predicted = pl.concat(parts)
    if unknown := places.count(None):
        warnings.append(f"predictions.{name}: {unknown:,} of them are for images that no data set lists.")
    table = table.hstack(
        pl.DataFrame(aligned(predicted, places, table.height), [f"_{each}" for each in POSE], orient="row")
    )
    tested = table.filter(split=TEST).with_columns(asked=pl.col("place").is_in(asked))
    if (rows := tested.filter("asked")).is_empty():
        raise InputError(
            f"predictions.{name}: none is for a test image. Expected names such as {tested['image'][0]}, or their last "
            f"parts, and found {predicted['image'][0]}."
        )
    for domain, count in tested.filter(~pl.col("asked")).group_by("domain", maintain_order=True).len().iter_rows():
        warnings.append(f"predictions.{name}: there are none for {count:,} frames of {domain}, which are not scored.")
    poses = rows.select(pl.col(f"_{each}").alias(each) for each in POSE)
    if not predictions.allow_missing:
        refuse_missing(f"predictions.{name}", rows["image"].filter(poses["qw"].is_nan()), "`allow_missing: true`")
    save_estimates(folder, rows, poses)


def _among(table: pl.DataFrame, key: str, where: str) -> pl.DataFrame:
    if key == _ALL:
        return table
    in_folder = pl.col("image").str.starts_with(f"{key.strip('/')}/")
    found = table.filter(pl.col("domain").is_in(plain_names([key])) | (pl.col("dataset") == key) | in_folder)
    if found.is_empty():
        domains = table["domain"].unique().sort()
        raise InputError(f"{where}: there is no domain, folder or data set '{key}'. {suggestion(key, domains)}")
    return found


def _places(predicted: pl.DataFrame, among: pl.DataFrame) -> list[int | None]:
    """Training images count last, since their names repeat those of test images."""
    places: list[int | None] = [None] * predicted.height
    for rows in (among.filter(pl.col("split") != TRAIN), among.filter(split=TRAIN)):
        open_rows = [at for at, place in enumerate(places) if place is None]
        found = match(predicted[open_rows], rows["image"].to_list(), rows["dataset"].to_list())
        for at, place in zip(open_rows, found, strict=True):
            places[at] = None if place is None else rows["place"][place]
    return places
