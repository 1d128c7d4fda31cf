"""Which frames are trained on, which are set aside for adapting and choosing, and which are scored."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from studyline.evidence.splits import shuffled
from studyline.sources.pose.labels import TEST, TRAIN, UNLABELLED, VALIDATION
from studyline.sources.pose.poses import QUATERNION, angle_between
from studyline.sources.pose.settings import RELIT, PoseFolder
from studyline.sources.table import fold_labels

_HELD_OUT, _TWIN_DEG = 0.1, 5
_SPLIT, _UNIT = pl.col("split"), pl.coalesce("trajectory", "image")


def with_splits(frames: pl.DataFrame, source: PoseFolder, trains: bool, seed: int) -> pl.DataFrame:
    """`synthetic` marks the domains of the kind that is trained on."""
    named = pl.col("domain").is_in([*fold_labels(source.train_on), RELIT])
    trained = (_SPLIT == TRAIN).any().over("domain")
    frames = frames.with_columns(synthetic=pl.when(named.any()).then(named).otherwise(trained & ~trained.all()))
    if not trains:
        lone = _SPLIT.is_null() & named & pl.col("trajectory").is_null()
        return frames.with_columns(_SPLIT.fill_null(TEST), *_under_one_lighting(lone))
    for_training = _SPLIT.is_null() & named & ~_UNIT.is_in(_twins(frames))
    frames = frames.with_columns(split=pl.when(for_training).then(pl.lit(TRAIN)).otherwise(_SPLIT.fill_null(TEST)))
    if frames.filter("synthetic", split=TEST).is_empty():  # they show the score without a gap
        held_out = _drawn(
            frames, pl.col("synthetic") & (_SPLIT == TRAIN) & (pl.col("domain") != RELIT), _HELD_OUT, seed
        )
        frames = frames.with_columns(
            *_under_one_lighting(held_out), split=pl.when(held_out).then(pl.lit(TEST)).otherwise(_SPLIT)
        )
    if VALIDATION not in frames["split"]:
        aside = _drawn(frames, _SPLIT == TEST, source.validation_share, seed)
        frames = frames.with_columns(split=pl.when(aside).then(pl.lit(VALIDATION)).otherwise(_SPLIT))
    return frames


def surprises(given: pl.Series, frames: pl.DataFrame, trains: bool) -> Iterator[str]:
    """What `with_splits` did to the `given` splits that a reader of the scores must know."""
    if aside := frames.filter(given.ne_missing(VALIDATION), split=VALIDATION).height:
        yield (
            f"{aside:,} test frames are set aside for adapting and choosing, and are not scored. To compare with "
            "published scores, set `validation_share: 0`."
        )
    if taken := frames.filter(given == TRAIN, _SPLIT != TRAIN).height:
        yield f"{taken:,} training frames are held out, since no synthetic ones are for testing."
    if not trains and (unsplit := frames.filter(given.is_null(), "synthetic").height):
        yield f"{unsplit:,} synthetic frames have no `split`, so all are scored. Mark any that you trained on as train."


def is_target() -> pl.Expr:
    """Whether adaptation may see a frame."""
    tested = (_SPLIT == TEST).any().over("dataset", "trajectory") & pl.col("trajectory").is_not_null()
    return ((_SPLIT == VALIDATION) | ((_SPLIT == UNLABELLED) & ~tested)) & ~pl.col("synthetic")


def _under_one_lighting(among: pl.Expr) -> list[pl.Expr]:
    """A training set's lightings need form no grid, so they are not compared."""
    merged = {"lighting": "domain", "frame": "image"}
    return [pl.when(among).then(other).otherwise(name).alias(name) for name, other in merged.items()]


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
    drawn, spared = set[str](), set[str]()
    for domain in frames.filter(among).partition_by("domain"):
        units = shuffled(domain.select(_UNIT.unique().sort()).to_series().to_list(), seed)
        drawn.update(units[: round(share * len(units))])
        spared.add(units[-1])
    return among & _UNIT.is_in(list(drawn - spared))
