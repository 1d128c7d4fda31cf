"""One lead's beat: its deflections, J point and T wave. Heights count from the level before the complex."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.signal import find_peaks

from studyline.sources.ecg.signal import Array

_LEAST_MV, _LEAST_MS = 0.025, 6
"""A smaller deflection is noise."""
_NOTCH_MV = 0.02
_J_MS = 10


class Deflection(NamedTuple):
    height: float
    """Negative for Q and S."""
    ms: float


@dataclass(frozen=True)
class Shape:
    complex_: Array
    after: Array
    """From the J point to the end of the T wave."""
    t_start: int
    rate: float

    @cached_property
    def deflections(self) -> list[Deflection]:
        """Positive and negative by turns."""
        ms, signs = 1000 / self.rate, np.sign(self.complex_) * (np.abs(self.complex_) > _LEAST_MV / 2)
        edges = np.flatnonzero(np.diff(signs, prepend=2, append=2))
        found: list[Deflection] = []
        for start, stop in itertools.pairwise(edges):
            peak = start + np.abs(self.complex_[start:stop]).argmax()
            own = Deflection(float(self.complex_[peak]), (stop - start) * ms)
            # A displaced ST segment begins within the complex, but is no wave of it.
            is_shift = stop == len(signs) and bool(found) and abs(own.height) < 1.3 * abs(self.j_point) + _LEAST_MV
            if abs(own.height) < _LEAST_MV or own.ms < _LEAST_MS or is_shift:
                continue
            if found and found[-1].height * own.height > 0:
                before = found.pop()
                own = max(before, own, key=lambda each: abs(each.height))._replace(ms=before.ms + own.ms)
            found.append(own)
        return found

    @property
    def pattern(self) -> str:
        """Such as `QRS`, `RS` or `RSR`. A lone `Q` is a QS complex."""
        return "".join("R" if each.height > 0 else "S" if index else "Q" for index, each in enumerate(self.deflections))

    @property
    def r(self) -> float:
        return float(max(self.complex_.max(), 0))

    @property
    def s(self) -> float:
        """The deepest point, be it of a Q or an S wave."""
        return float(max(-self.complex_.min(), 0))

    @property
    def r_peak_ms(self) -> float:
        return float(self.complex_.argmax() * 1000 / self.rate)

    @property
    def is_notched(self) -> bool:
        """Whether one R wave has two peaks."""
        peaks = find_peaks(self.complex_, height=self.r / 3, prominence=_NOTCH_MV)[0]
        return any(self.complex_[one:other].min() > 0 for one, other in itertools.pairwise(peaks))

    @property
    def j_point(self) -> float:
        return float(self.after[: max(1, round(_J_MS * self.rate / 1000))].mean())

    @property
    def t_height(self) -> float:
        """Its farthest point from the line between its ends decides its sign, so that a shifted ST segment does not."""
        wave = self.after[self.t_start :]
        bulge = wave - np.linspace(wave[0], wave[-1], len(wave))
        return float(wave[np.abs(bulge).argmax()])
