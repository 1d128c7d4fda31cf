"""The ECLIPSE data set, as its authors' baseline code expects it once the archives are unpacked."""

from pathlib import Path

import polars as pl

from studyline.sources.pose.labels import TEST, TRAIN
from studyline.sources.pose.settings import SYNTHETIC, LabelFormat
from studyline.sources.pose.speed import placed

CAMERA, IMAGE_SIZE, KEYPOINTS = "real_camera", (1440, 1080), "points.json"
_PARTS = {
    "train_syn.json": (SYNTHETIC, TRAIN),
    "validation_syn.json": (SYNTHETIC, TEST),  # as with SPEED+, the authors' synthetic scores are on this part
    "test_real.json": ("real", TEST),
}
_REAL_NAME = r"(?<trajectory>t\d+)(?<lighting>l\d+)_(?<frame>\d+)\.\w+$"


def read_eclipse(root: Path, form: LabelFormat) -> list[pl.DataFrame]:
    """A real image's name, such as T01L03_042.png, tells its trajectory, lighting and frame."""
    named = pl.col("image").str.to_lowercase().str.extract_groups(_REAL_NAME).struct
    return [
        placed(root, root / name, f"{domain}_images", form, domain=domain, split=split, camera=CAMERA).with_columns(
            pl.col("trajectory").fill_null(named["trajectory"]),
            pl.col("lighting").fill_null(named["lighting"]),
            pl.col("frame").fill_null(named["frame"].cast(pl.Int64).cast(pl.String)),
        )
        for name, (domain, split) in _PARTS.items()
        if (root / name).is_file()
    ]
