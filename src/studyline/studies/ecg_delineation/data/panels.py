"""Raters side by side: on an abnormality, on whether a beat has a wave, or on where a boundary lies."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from studyline.sources.ecg.marks import BOUNDARIES, WAVES
from studyline.sources.ecg.signal import Array
from studyline.studies.ecg_delineation.data.matching import pair

_LONGEST_MS = 800


@dataclass(frozen=True)
class Panel:
    subject: str
    items: pl.DataFrame
    """With each one's `record` and `patient`."""
    raters: list[str]
    values: Array
    """By item and rater. NaN means that the rater did not read it."""
    is_timed: bool = False
    """Whether they are milliseconds from the beat's peak, and not truths."""

    @classmethod
    def of(cls, subject: str, long: pl.DataFrame, keys: list[str], value: str, *, is_timed: bool = False) -> Self:
        items = long.select(keys).unique(maintain_order=True)
        raters = long["rater"].unique().sort().to_list()
        places = long.join(items.with_row_index(), keys, nulls_equal=True, maintain_order="left")
        values = np.full((items.height, len(raters)), np.nan)
        values[places["index"], np.searchsorted(raters, places["rater"].to_list())] = places[value].cast(pl.Float64)
        return cls(subject, items, raters, values, is_timed)

    @property
    def is_shared(self) -> bool:
        """Whether two raters read some item."""
        return bool((np.isfinite(self.values).sum(1) > 1).any())


def abnormality_panels(ratings: pl.DataFrame) -> Iterator[Panel]:
    """Of one data set."""
    for (name,), rows in ratings.partition_by("abnormality", as_dict=True).items():
        yield Panel.of(name, rows, ["record", "patient"], "present")


def wave_panels(marks: pl.DataFrame, records: pl.DataFrame, tolerance_ms: float) -> Iterator[Panel]:
    """Of one data set. An item is a beat, which a rater read if they marked its complex.

    A rater who marks no P wave in the whole set did not look for any. A wave's missing boundary was not read either.
    """
    if marks["rater"].n_unique() < 2 or (beats := marked_beats(marks, records)).is_empty():
        return
    matched = [_matched(each, tolerance_ms) for each in beats.partition_by("record", "lead")]
    keys = ["record", "patient", "lead", "beat"]
    beats = pl.concat(matched).with_columns(anchor=pl.mean("QRS peak").over(keys))
    for wave in WAVES:
        seen = pl.col(f"{wave} peak").is_not_null()
        if wave != "QRS" and (looked := beats.filter(seen.any().over("rater"))).height:
            yield Panel.of(f"{wave} wave", looked.with_columns(seen=seen), keys, "seen")
        for name in (f"{wave} {boundary}" for boundary in BOUNDARIES):
            if (timed := beats.with_columns(ms=pl.col(name) - pl.col("anchor")).drop_nulls("ms")).height:
                yield Panel.of(name, timed, keys, "ms", is_timed=True)


def marked_beats(marks: pl.DataFrame, records: pl.DataFrame) -> pl.DataFrame:
    """A row for each marked complex, with its own and its P and T waves' marks in milliseconds, as `P onset`."""
    by, times = ["record", "rater", "lead"], pl.col(*BOUNDARIES, "peak")
    timed = marks.join(records.select("record", "patient", "rate"), "record").with_columns(
        times * 1000 / pl.col("rate")
    )
    timed = timed.sort(*by, "peak").with_columns(pl.col("lead").fill_null(""))

    def beside(wave: str, step: int) -> pl.Expr:
        near = (pl.col("peak").shift(step) - pl.col("peak")).abs() < _LONGEST_MS
        own = pl.when((pl.col("wave").shift(step) == wave) & near).then(times.shift(step))
        return own.over(by).name.prefix(f"{wave} ")

    beats = timed.with_columns(beside("P", 1), beside("QRS", 0), beside("T", -1))
    return beats.filter(wave="QRS").select(*by, "patient", pl.col("^(P|QRS|T) .*$"))


def _matched(beats: pl.DataFrame, tolerance_ms: float) -> pl.DataFrame:
    """Of one lead, with one `beat` number for all raters' marks of the same beat."""
    known, parts = np.zeros(0), []
    for own in beats.partition_by("rater"):
        peaks, numbers = own["QRS peak"].to_numpy(), np.full(own.height, -1)
        mine, theirs = pair(peaks, known, tolerance_ms)
        numbers[mine] = theirs
        new = numbers < 0
        numbers[new], known = len(known) + np.arange(new.sum()), np.append(known, peaks[new])
        parts.append(own.with_columns(beat=numbers))
    return pl.concat(parts)
