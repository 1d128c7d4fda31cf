"""A plain table of labels, with one row for each image."""

import polars as pl

from studyline.errors import InputError, rows_phrase
from studyline.exports import unescaped
from studyline.sources.frames import TableLike, as_table
from studyline.sources.pose.labels import TEST, TRAIN, UNLABELLED, VALIDATION, as_frames
from studyline.sources.pose.poses import POSE
from studyline.sources.pose.settings import LabelFormat
from studyline.sources.table import ROW

IMAGE_COLUMNS = ("image", "filename", "file", "path", "image_path")
_SPELLINGS = {
    "image": IMAGE_COLUMNS,
    "trajectory": ("trajectory", "sequence", "trajectory_id"),
    "frame": ("frame", "frame_id", "frame_index"),
    "lighting": ("lighting", "illumination"),
    "domain": ("domain",),
    "split": ("split",),
    "camera": ("camera",),
}
_PATHS = ("image", "camera")
_SPLITS = {
    **dict.fromkeys(["train", "training"], TRAIN),
    **dict.fromkeys(["val", "valid", "validation"], VALIDATION),
    **dict.fromkeys(["test", "testing", "eval", "evaluation"], TEST),
    **dict.fromkeys(["unlabelled", "unlabeled"], UNLABELLED),
}


def read_manifest(manifest: TableLike, form: LabelFormat) -> pl.DataFrame:
    """A quaternion's parts are found by their names, so their order does not matter."""
    table = as_table(manifest, form, [*POSE, *(name for names in _SPELLINGS.values() for name in names)])
    columns = {role: found for role, names in _SPELLINGS.items() if (found := table.first_of(names))}
    columns.setdefault("image", IMAGE_COLUMNS[0])
    rows = table.select(
        texts=[name for role, name in columns.items() if role in _PATHS],
        labels=[name for role, name in columns.items() if role not in _PATHS],
        numbers=POSE,
        restricted=False,
    ).rename({name: role for role, name in columns.items()})
    frames = as_frames(rows.with_columns(unescaped(pl.col("image"))), table.name, form)
    expected = {
        "the path of an image": pl.col("image").is_null(),
        "a split of train, validation, test or unlabelled": ~pl.col("split").is_in(list(_SPLITS)),
    }
    broken = {what: frames.filter(breach)[ROW].to_list() for what, breach in expected.items()}
    if faults := [f"{table.name}, {rows_phrase(rows)}: expected {what}." for what, rows in broken.items() if rows]:
        raise InputError(*faults)
    return frames.with_columns(pl.col("split").replace(_SPLITS))
