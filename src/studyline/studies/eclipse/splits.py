"""Which frames are trained on, which are set aside for adapting and choosing, and which are scored."""

import numpy as np
import polars as pl

from studyline.evidence.splits import assign_folds
from studyline.sources.pose.labels import TEST, TRAIN, VALIDATION
from studyline.sources.pose.poses import QUATERNION, angle_between
from studyline.sources.pose.settings import RELIT, PoseFolder
from studyline.sources.table import fold_labels

_HELD_OUT, _TWIN_DEG = 0.1, 5
_SPLIT, _UNIT = pl.col("split"), pl.coalesce("trajectory", "image")


def with_splits(frames: pl.DataFrame, source: PoseFolder, trains: bool, seed: int) -> pl.DataFrame:
    """A split that the files give stands. `synthetic` marks the domains of the kind that is trained on."""
    named = pl.col("domain").is_in([*fold_labels(source.train_on), RELIT])
    frames = frames.with_columns(synthetic=named)
    if not trains:
        return frames.with_columns(_SPLIT.fill_null(TEST))
    for_training = _SPLIT.is_null() & named & ~_UNIT.is_in(_twins(frames))
    frames = frames.with_columns(split=pl.when(for_training).then(pl.lit(TRAIN)).otherwise(_SPLIT.fill_null(TEST)))
    if frames.filter(named, split=TEST).is_empty():
        # They show the score without a gap. They were not replayed under several lightings, so theirs is dropped.
        held_out = _drawn(frames, named & (_SPLIT == TRAIN) & (pl.col("domain") != RELIT), _HELD_OUT, seed)
        frames = frames.with_columns(
            split=pl.when(held_out).then(pl.lit(TEST)).otherwise(_SPLIT),
            lighting=pl.when(held_out).then("domain").otherwise("lighting"),
        )
    if VALIDATION not in frames["split"]:
        aside = _drawn(frames, _SPLIT == TEST, source.validation_share, seed)
        frames = frames.with_columns(split=pl.when(aside).then(pl.lit(VALIDATION)).otherwise(_SPLIT))
    return frames


def _twins(frames: pl.DataFrame) -> list[str]:
    """The synthetic trajectories that are also flown in another domain, as SHIRT's are."""
    keys = ["trajectory", "frame"]
    synthetic, other = (frames.filter(synthetic=is_so).unique(keys, maintain_order=True) for is_so in (True, False))
    pairs = synthetic.join(other, keys)
    first, second = (pairs.select(name + suffix for name in QUATERNION).to_numpy() for suffix in ("", "_right"))
    with np.errstate(invalid="ignore"):  # the checks name a label that is no rotation
        apart = pairs.select("trajectory", degrees=np.degrees(angle_between(first, second)))
    return apart.group_by("trajectory").median().filter(pl.col("degrees") < _TWIN_DEG)["trajectory"].to_list()


def _drawn(frames: pl.DataFrame, among: pl.Expr, share: float, seed: int) -> pl.Expr:
    """Whole trajectories, by their names alone, so that domains which fly the same ones lose the same ones."""
    drawn = []
    for domain in frames.filter(among).partition_by("domain"):
        units = domain.select(_UNIT.unique().sort()).to_series()
        count = min(round(share * len(units)), len(units) - 1)
        drawn += units.gather(np.argsort(assign_folds(units, 2**62, seed))[:count]).to_list()
    return among & _UNIT.is_in(drawn)
