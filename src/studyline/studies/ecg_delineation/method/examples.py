"""Marked stretches of signal, with a class for each sample, for the delineator to learn from."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from studyline.sources.ecg.marks import spread, stretches
from studyline.sources.ecg.records import Record, first_signal
from studyline.studies.ecg_delineation.method.model import CLASSES, RATE_HZ
from studyline.studies.ecg_delineation.method.rates import ratio_to, resampled

FINE_HZ = 2 * RATE_HZ
"""Twice the network's rate, so that a sample on a boundary gets a share of both classes."""
UNKNOWN, NONE, P, QRS, T = range(-1, len(CLASSES))
Labels = NDArray[np.int8]
_PIECE_SECONDS, _MARGIN_SECONDS = 10, 2
_LONGEST_HALF_SECONDS = 0.25


@dataclass(frozen=True)
class Example:
    signal: NDArray[np.float32]
    labels: Labels
    digest: str = ""
    """Of its record."""


def examples_of(record: Record, marks: pl.DataFrame) -> Iterator[Example]:
    """One rater's marks on a record, in pieces of about ten seconds, so that long records weigh by their marks."""
    marks, digest = spread(marks, record.leads), first_signal(record)[1].digest()
    ratio, margin = ratio_to(FINE_HZ, record.rate), round(_MARGIN_SECONDS * record.rate)
    piece = ((pl.col("peak") - pl.col("peak").min()) // round(_PIECE_SECONDS * record.rate)).alias("piece")
    for _, first, last in marks.group_by(piece).agg(a=pl.min("peak"), b=pl.max("peak")).sort("piece").iter_rows():
        start = max(0, first - margin)
        signal = resampled(record.read(start, last + margin).signal, ratio)
        near = marks.filter(pl.col("peak").is_between(start, last + margin))
        near = near.with_columns(((pl.col("onset", "peak", "offset") - start) * float(ratio)).round().cast(int))
        labels = [_labels(near.filter(lead=lead), signal.shape[1]) for lead in record.leads]
        yield Example((signal - np.median(signal, axis=1, keepdims=True)).astype(np.float32), np.array(labels), digest)


def _labels(marks: pl.DataFrame, length: int) -> Labels:
    """Unknown before the first mark, after the last, and on the side of a wave that lacks its boundary."""
    labels = np.full(length, UNKNOWN, np.int8)
    reach = round(_LONGEST_HALF_SECONDS * FINE_HZ)

    def fill(start: int, stop: int, label: int) -> None:
        labels[max(0, start) : max(0, stop)] = label

    for first, last in stretches(marks).iter_rows():
        fill(first, last, NONE)
    waves = marks.select("wave", "onset", "peak", "offset").rows()
    for _, onset, peak, offset in waves:
        fill(peak - reach * (onset is None), peak + reach * (offset is None), UNKNOWN)
    for wave, onset, peak, offset in waves:
        fill(peak if onset is None else onset, peak if offset is None else offset, CLASSES.index(wave))
    return labels
