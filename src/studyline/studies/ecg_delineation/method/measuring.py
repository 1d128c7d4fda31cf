"""A record's rate, intervals and axis, from all its leads."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from studyline.sources.ecg import calibration
from studyline.sources.ecg.records import first_signal
from studyline.sources.ecg.signal import Array, Ecg, isoelectric
from studyline.studies.ecg_delineation.method.beats import across_leads, beats_of, leads_at_hand
from studyline.studies.ecg_delineation.method.delineator import Block, Delineator, Source, opened

MEASUREMENTS = ("rate_bpm", "pr_ms", "qrs_ms", "qt_ms", "qtc_bazett_ms", "qtc_fridericia_ms", "axis_deg")
_LONGEST_RR_MS = 6000  # in a longer one, the signal is more likely noise than the heart still
_STEADY_PR_MS = 60


@dataclass(frozen=True)
class Measured:
    """What `measure` found. Times are in the record's own samples."""

    waves: pl.DataFrame
    """`wave, onset, offset`, of all leads together."""
    beats: pl.DataFrame
    """Each beat's boundaries, with `rr_ms`, `pr_ms`, `qrs_ms`, `qt_ms` and `axis_deg`."""
    cautions: list[str]
    """Why its voltages cannot be trusted. With any, there is no axis."""

    @property
    def summary(self) -> dict[str, float | None]:
        """The mean rate, and the median beat's intervals and axis. PR needs steady P waves before most beats."""
        rr, pr = pl.col("rr_ms").filter(pl.col("rr_ms") <= _LONGEST_RR_MS).mean() / 1000, pl.col("pr_ms")
        steady = (pr.is_not_null().mean() >= 0.5) & (pr.quantile(0.75) - pr.quantile(0.25) <= _STEADY_PR_MS)
        qt, angle = pl.median("qt_ms"), pl.col("axis_deg").radians()
        return self.beats.select(
            rate_bpm=60 / rr,
            pr_ms=pl.when(steady).then(pr.median()),
            qrs_ms=pl.median("qrs_ms"),
            qt_ms=qt,
            qtc_bazett_ms=qt / rr.sqrt(),
            qtc_fridericia_ms=qt / rr.cbrt(),
            axis_deg=pl.arctan2(angle.sin().median(), angle.cos().median()).degrees(),
        ).row(0, named=True)


def measure(source: Source, delineator: Delineator | None = None) -> Measured:
    """The waves, beats and `summary` of an `Ecg` or a WFDB record, by default with the shipped delineator."""
    record = opened(source)
    return measure_blocks((delineator or _shipped()).blocks(record), calibration.faults(first_signal(record)[1]))


def measure_blocks(blocks: Iterable[Block], cautions: list[str]) -> Measured:
    waves, beats = [], []
    for block in blocks:
        shared = across_leads(block.waves, block.ecg)
        found = _without_broken_cycles(beats_of(shared, block.ecg.rate), block)
        axes = np.full(found.height, np.nan) if cautions else _axes(block.ecg, found)
        waves.append(block.owned(shared, "onset"))
        beats.append(block.owned(found.with_columns(axis_deg=pl.Series(axes, nan_to_null=True)), "qrs_onset"))
    return Measured(pl.concat(waves), pl.concat(beats), cautions)


def _without_broken_cycles(beats: pl.DataFrame, block: Block) -> pl.DataFrame:
    """A gap may hide a beat, so an RR interval across one is unknown."""
    lost = np.cumsum(leads_at_hand(block.waves, block.ecg) == 0)[beats["qrs_onset"].to_numpy()]
    return beats.with_columns(pl.when(pl.Series(np.diff(lost, prepend=-1) == 0)).then("rr_ms"))


def _axes(ecg: Ecg, beats: pl.DataFrame) -> Array:
    """The direction of each complex's net area, fitted to all the limb leads that there are. It takes two."""
    live = calibration.spans(ecg.signal) > 0
    limbs = [lead for lead in calibration.LIMB_FROM_I_AND_II if lead in ecg.rows and live[ecg.rows[lead]]]
    if len(limbs) < 2 or beats.is_empty():
        return np.full(beats.height, np.nan)
    ends = beats.select("qrs_onset", "qrs_offset").iter_rows()
    areas = np.array([(ecg.signal[:, on : off + 1].T - isoelectric(ecg, on)).sum(0) for on, off in ends])
    fit = np.linalg.pinv([calibration.LIMB_FROM_I_AND_II[lead] for lead in limbs])
    first, second = fit @ areas[:, [ecg.rows[lead] for lead in limbs]].T
    return np.asarray(np.degrees(np.arctan2((2 * second - first) / np.sqrt(3), first)))  # II points 60° below I


@cache
def _shipped() -> Delineator:
    return Delineator.load()
