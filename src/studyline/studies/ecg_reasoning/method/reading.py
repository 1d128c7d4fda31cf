"""An ECG as a reader sees it: its rhythm, and the shape of its usual beat in each lead."""

from functools import cached_property

import numpy as np
import polars as pl

from studyline.sources.ecg.calibration import spans
from studyline.sources.ecg.gaps import with_gaps_marked
from studyline.sources.ecg.leads import LEADS
from studyline.sources.ecg.signal import Array, Ecg, isoelectric
from studyline.studies.ecg_delineation import Delineator, measure
from studyline.studies.ecg_reasoning.data.options import Span
from studyline.studies.ecg_reasoning.method.morphology import Shape

_FEWEST_BEATS = 3
_ALIKE = 0.85
"""The correlation, over all leads, of two beats of one shape."""
_USUAL_T_SECONDS = (0.1, 0.3)


class Reading:
    """Beats are known by their places in `complexes`."""

    def __init__(self, ecg: Ecg, delineator: Delineator | None = None) -> None:
        self.ecg, self.measured = with_gaps_marked(ecg), measure(ecg, delineator)
        self.beats, self.summary = self.measured.beats, self.measured.summary
        self.complexes, self.p_waves, self.t_waves = (self._spans(wave) for wave in ("QRS", "P", "T"))

    def _spans(self, wave: str) -> list[Span]:
        ends = self.measured.waves.filter(wave=wave).select("onset", "offset").iter_rows()
        return [Span(onset / self.ecg.rate, offset / self.ecg.rate) for onset, offset in ends]

    @cached_property
    def faults(self) -> list[str]:
        """Why its criteria cannot be judged. Nothing else here may be used if there are any."""
        whole = (spans(self.ecg.signal) > 0) & np.isfinite(self.ecg.signal).all(axis=1)
        faults = list(self.measured.cautions)
        if lacking := [lead for lead in LEADS if lead not in self.ecg.rows or not whole[self.ecg.rows[lead]]]:
            faults.append(f"it needs 12 whole leads. Missing, flat or with a gap: {', '.join(lacking)}")
        if len(self.complexes) < _FEWEST_BEATS:
            faults.append(f"it has fewer than {_FEWEST_BEATS} beats")
        return faults

    def column(self, name: str) -> Array:
        """Of the beats, with NaN for none."""
        return self.beats[name].cast(pl.Float64).to_numpy()

    @cached_property
    def levelled(self) -> Array:
        """The twelve leads, less the line that joins their levels before each complex."""
        rows = [self.ecg.rows[lead] for lead in LEADS]
        onsets, places = self.beats["qrs_onset"].to_numpy(), np.arange(self.ecg.length)
        levels = np.array([isoelectric(self.ecg, onset)[rows] for onset in onsets]).T
        return np.asarray(self.ecg.signal[rows] - [np.interp(places, onsets, own) for own in levels])

    @cached_property
    def usual(self) -> list[int]:
        """The beats of the commonest shape. Where two are about as common, as in bigeminy, the narrower."""
        onsets, length = self.beats["qrs_onset"].to_numpy(), round(0.14 * self.ecg.rate)
        shifts = (np.linspace(-0.02, 0.02, 11) * self.ecg.rate).round().astype(int)  # onsets are not that exact
        cuts = np.array([self._cut(onsets + shift, length).reshape(len(onsets), -1) for shift in shifts])
        cuts /= np.linalg.norm(cuts, axis=2, keepdims=True) + 1e-12
        alike = (cuts @ cuts[len(shifts) // 2].T).max(axis=0).T >= _ALIKE
        alike |= np.eye(len(onsets), dtype=bool)
        families = alike[alike.sum(1) >= 0.6 * alike.sum(1).max()]
        widths = np.array([np.median(self.column("qrs_ms")[family]) for family in families])
        narrow = families[widths <= widths.min() + 15]
        return list(np.flatnonzero(narrow[narrow.sum(1).argmax()]).tolist())

    def _cut(self, starts: Array, length: int) -> Array:
        """By beat, lead and sample."""
        places = np.add.outer(starts, np.arange(length)).clip(0, self.ecg.length - 1).astype(int)
        return self.levelled[:, places].transpose(1, 0, 2)

    def typical(self, name: str) -> float | None:
        """The median of a column over the usual beats."""
        values = self.column(name)[self.usual]
        return float(np.nanmedian(values)) if np.isfinite(values).any() else None

    @cached_property
    def axis(self) -> float:
        angles = np.radians(self.column("axis_deg")[self.usual])
        return float(np.degrees(np.arctan2(np.median(np.sin(angles)), np.median(np.cos(angles)))))

    @cached_property
    def shapes(self) -> dict[str, Shape]:
        """Of the median of the usual beats."""
        onsets, rate = self.column("qrs_onset")[self.usual], self.ecg.rate
        junction = round(np.median(self.column("qrs_offset")[self.usual] - onsets))
        ends = np.array([self.column(name)[self.usual] - onsets - junction for name in ("t_onset", "t_offset")])
        t_onset, t_offset = (
            np.nanmedian(ends, axis=1) if np.isfinite(ends).any() else np.multiply(_USUAL_T_SECONDS, rate)
        )
        t_start = max(0, round(t_onset))
        beat = np.median(self._cut(onsets, junction + max(round(t_offset), t_start + 2)), axis=0)
        return {
            lead: Shape(own[: junction + 1], own[junction:], t_start, rate)
            for lead, own in zip(LEADS, beat, strict=True)
        }

    def height(self, beat: int, lead: str, sign: int) -> float:
        """One beat's R amplitude or, with a negative sign, its S amplitude."""
        onset, offset = self.beats.select("qrs_onset", "qrs_offset").row(beat)
        return float(max((sign * self.levelled[LEADS.index(lead), onset : offset + 1]).max(), 0))

    def span(self, beat: int, start: str, end: str) -> Span | None:
        """Between two of a beat's boundaries, if it has both."""
        ends = self.beats.select(start, end).row(beat)
        return None if None in ends else Span(*(each / self.ecg.rate for each in ends))
