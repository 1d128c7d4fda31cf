"""The one table of frames that every layout is read into."""

import posixpath

import polars as pl

from studyline.errors import InputError
from studyline.sources.pose.poses import METRES, POSE, POSITION, QUATERNION
from studyline.sources.pose.settings import LabelFormat
from studyline.sources.table import ROW

TRAIN, VALIDATION, TEST, UNLABELLED = "train", "validation", "test", "unlabelled"
MOST_FRAMES = 500_000
DESCRIPTIONS = ("domain", "lighting", "trajectory", "frame", "split", "camera")
SCHEMA = pl.Schema(
    {"source": pl.String, ROW: pl.Int64, "image": pl.String}
    | dict.fromkeys(DESCRIPTIONS, pl.String)
    | dict.fromkeys(POSE, pl.Float64)
)
"""`source` and its row say where a label stands. `image` is a path inside the data set."""


def as_frames(labels: pl.DataFrame, source: str, form: LabelFormat) -> pl.DataFrame:
    """With every column of `SCHEMA`, and poses in metres and the SPEED convention."""
    if labels.height > MOST_FRAMES:
        raise InputError(f"{source}: more than {MOST_FRAMES:,} labels. Use a part of them.")
    frames = labels.with_columns(source=pl.lit(source))
    frames = frames.select(pl.col(name) if name in frames else pl.lit(None).alias(name) for name in SCHEMA).cast(SCHEMA)
    return frames.with_columns(
        pl.col("image").str.replace_all("\\", "/", literal=True).map_elements(posixpath.normpath, pl.String),
        pl.col("frame", "trajectory").str.replace(r"^0+(\d+)$", "$1"),
        pl.col(QUATERNION[1:]) * (1 if form.rotation == "body_to_camera" else -1),
        pl.col(POSITION) * METRES[form.unit],
    )


def has_pose() -> pl.Expr:
    """A pose that is given in part counts, so that a check finds it."""
    return pl.any_horizontal(pl.col(POSE).is_not_null())
