"""What the classifier is told of a record: its median beat, and its measurements."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from studyline.sources.ecg.calibration import LIMB_FROM_I_AND_II
from studyline.sources.ecg.leads import LEADS
from studyline.sources.ecg.signal import Array, Ecg, isoelectric
from studyline.studies.ecg_delineation.method.measuring import Measured

BEAT_HZ, BEAT_LENGTH, _BEFORE = 125, 112, 40
_FEWEST_BEATS = 2
RHYTHM = 11
"""The number of figures that belong to no one lead."""
LENGTH = RHYTHM + len(LEADS) * BEAT_LENGTH
Portraits = NDArray[np.float32]
"""A row for each record: its rhythm, then each lead's median beat. NaN stands for what it lacks."""


def portrait(ecg: Ecg, start: int, measured: Measured) -> Portraits:
    """The median beat is taken from `ecg`, a stretch of the record from the sample `start`."""
    return np.concatenate([_rhythm(measured), _median_beat(ecg, start, measured).ravel()]).astype(np.float32)


def split(portraits: Portraits) -> tuple[Portraits, Portraits]:
    return portraits[:, :RHYTHM], portraits[:, RHYTHM:].reshape(len(portraits), len(LEADS), BEAT_LENGTH)


def figures(portraits: Portraits, leads: list[int]) -> Portraits:
    """The rhythm, with the heights that a reader would measure in each lead: P, R, S, the ST segment and T."""
    rhythm, beats = split(portraits)
    beats = beats[:, leads]
    p, qrs, t = (
        beats[..., 10 : _BEFORE - 4],
        beats[..., _BEFORE : _BEFORE + 16],
        beats[..., _BEFORE + 24 : _BEFORE + 56],
    )
    heights = [np.ptp(p, axis=2), qrs.max(2), qrs.min(2), beats[..., _BEFORE + 18], t.max(2) + t.min(2)]
    return np.concatenate([rhythm, *heights], axis=1)


def _rhythm(measured: Measured) -> Array:
    rr, qrs, summary = pl.col("rr_ms"), pl.col("qrs_ms"), measured.summary
    beats = measured.beats.select(
        unevenness=(rr.diff().abs().median() / rr.median() + 0.01).log(),
        earliest=rr.min() / rr.median(),
        widest=qrs.max() - qrs.median(),
        with_p=pl.col("p_onset").is_not_null().mean(),
        pr_spread=(pl.std("pr_ms") + 2).log(),
    )
    known = np.array(
        [summary[name] for name in ("rate_bpm", "pr_ms", "qrs_ms", "qtc_fridericia_ms", "axis_deg")], float
    )
    return np.array([*known[:-1], np.sin(np.radians(known[-1])), np.cos(np.radians(known[-1])), *beats.row(0)], float)


def _median_beat(ecg: Ecg, start: int, measured: Measured) -> Array:
    beat = np.full((len(LEADS), BEAT_LENGTH), np.nan)
    onsets = [onset for onset in measured.beats["qrs_onset"] - start if 0 <= onset < ecg.length]
    if measured.cautions or not onsets:
        return beat
    steps, places = (np.arange(BEAT_LENGTH) - _BEFORE) * ecg.rate / BEAT_HZ, np.arange(ecg.length)
    levels = np.array([isoelectric(ecg, onset) for onset in onsets])
    for lead, row in ecg.rows.items():
        each = np.interp(np.add.outer(onsets, steps), places, ecg.signal[row]) - levels[:, row, None]
        if len(whole := each[np.isfinite(each).all(axis=1)]) >= _FEWEST_BEATS:
            beat[LEADS.index(lead)] = np.median(whole, axis=0)
    derived = np.array(list(LIMB_FROM_I_AND_II.values())) @ beat[:2]  # many recorders store eight leads
    beat[:6] = np.where(np.isnan(beat[:6]), derived, beat[:6])
    return beat
