"""The simple baseline: WFDB's XQRS finds the beats, and every wave lies where it does in the median training beat."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from wfdb.processing import xqrs_detect

from studyline.sources.ecg.calibration import spans
from studyline.sources.ecg.marks import WAVES
from studyline.sources.ecg.records import Record
from studyline.studies.ecg_delineation.data.panels import marked_beats
from studyline.studies.ecg_delineation.data.records import TRAINING, Records
from studyline.studies.ecg_delineation.method.delineator import FOUND
from studyline.studies.ecg_delineation.method.rates import ratio_to, resampled

_POINTS = [f"{wave} {point}" for wave in WAVES for point in ("onset", "peak", "offset")]
_TEXTBOOK_MS = (-200, -150, -100, -40, 0, 50, 160, 260, 350)
_RATE_HZ, _MARGIN_SECONDS, _USUAL_RR_SECONDS = 250, 5, 0.9


@dataclass(frozen=True)
class FixedOffsets:
    offsets_ms: tuple[float, ...]

    @classmethod
    def learn(cls, records: Records) -> Self:
        """A textbook's figure stands in for a point that no training record marks."""
        rows = records.table.filter(part=TRAINING)
        beats = [
            marked_beats(records.marks.filter(dataset=name), rows.filter(dataset=name)) for name in records.datasets
        ]
        medians = pl.concat(beats).select((pl.col(name) - pl.col("QRS peak")).median() for name in _POINTS).row(0)
        return cls(tuple(usual if own is None else own for own, usual in zip(medians, _TEXTBOOK_MS, strict=True)))

    def delineate(self, record: Record, first: int, last: int) -> pl.DataFrame:
        """Between two samples. The T wave moves with the root of the RR interval, as Bazett has it."""
        margin, ratio = round(_MARGIN_SECONDS * record.rate), ratio_to(_RATE_HZ, record.rate)
        ecg = record.read(start := max(0, first - margin), last + margin)
        lead = ecg.signal[[spans(ecg.signal).argmax()]]
        peaks = start + xqrs_detect(resampled(lead, ratio)[0], _RATE_HZ, verbose=False) / float(ratio)
        offsets = np.reshape(self.offsets_ms, (3, 3)) * record.rate / 1000
        if len(peaks) > 1:
            offsets[2] *= np.sqrt(np.median(np.diff(peaks)) / record.rate / _USUAL_RR_SECONDS)
        rows = [
            (name, wave, *(peak + points).round().astype(int).tolist())
            for name in record.leads
            for peak in peaks
            for wave, points in zip(WAVES, offsets, strict=True)
        ]
        return pl.DataFrame(rows, FOUND, orient="row")
