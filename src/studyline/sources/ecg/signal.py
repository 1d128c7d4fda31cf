"""An ECG in memory."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from typing import Self

import numpy as np
from numpy.typing import NDArray

from studyline.errors import InputError
from studyline.sources.ecg.leads import standard_name

Array = NDArray[np.float64]
RATES_HZ = (50, 20_000)
MOST_LEADS = 32
_DIGEST_SECONDS, _LEVEL_SECONDS = 10, 0.016


@dataclass(frozen=True)
class Ecg:
    """A signal in millivolts, with a row for each of `leads`, at `rate` samples a second. NaN marks a gap."""

    signal: Array
    rate: float
    leads: Sequence[str]
    name: str = "ecg"
    calibrated: bool = True
    """False if the unit is unknown. Intervals still hold, but voltages and the axis do not."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "signal", np.atleast_2d(np.asarray(self.signal, dtype=float)))
        if self.signal.ndim != 2 or len(self.signal) != len(self.leads):
            raise InputError(
                f"{self.name}: expected a row of samples for each of {len(self.leads)} leads, found the shape "
                f"{self.signal.shape}. Transpose it if the leads are its columns."
            )
        check_form(self.name, self.rate, self.leads)

    @property
    def length(self) -> int:
        return int(self.signal.shape[1])

    @cached_property
    def rows(self) -> dict[str, int]:
        """Of the standard leads that it has."""
        return {name: row for row, lead in enumerate(self.leads) if (name := standard_name(lead))}

    def digest(self) -> str:
        """The same for a copy under another name, gain or order of leads."""
        rising = np.diff(self.signal[:, : round(_DIGEST_SECONDS * self.rate)]) > 0
        return sha256(b"".join(sorted(np.packbits(row).tobytes() for row in rising))).hexdigest()[:16]

    def read(self, start: int = 0, stop: int | None = None) -> Self:
        """A stretch, in samples, as a record on disk gives one."""
        return replace(self, signal=self.signal[:, start:stop])


def isoelectric(ecg: Ecg, onset: int) -> Array:
    """Each lead's level just before a complex, from which its heights count."""
    return np.asarray(ecg.signal[:, max(0, onset - round(_LEVEL_SECONDS * ecg.rate)) : onset + 1].mean(axis=1))


def check_form(name: str, rate: float, leads: Sequence[str]) -> None:
    faults = []
    if not RATES_HZ[0] <= rate <= RATES_HZ[1]:
        faults.append(f"{name}: expected {RATES_HZ[0]} to {RATES_HZ[1]:,} samples a second, found {rate:g}.")
    if not 1 <= len(leads) <= MOST_LEADS:
        faults.append(f"{name}: expected 1 to {MOST_LEADS} ECG leads, found {len(leads)}.")
    counts = Counter(standard_name(lead) or lead for lead in leads)
    faults += [f"{name}: two leads are called {lead}. Correct the names." for lead in counts if counts[lead] > 1]
    if faults:
        raise InputError(*faults)
