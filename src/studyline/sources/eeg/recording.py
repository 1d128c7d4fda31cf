"""One recording, in the same shape whatever its format."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Position = tuple[float, float, float]
"""In metres, in the head's frame: x to the right ear, y to the nose, z up."""


@dataclass(frozen=True)
class Channel:
    name: str
    """As in the file."""
    type: str
    """eeg, eog, ecg, emg, stim or misc."""
    label: str
    """The name by which recordings are matched: `EEG T3-LE` is `T7`. Without a standard one, its own, tidied."""
    position: Position | None = None
    bad: bool = False
    """Marked so by the file or its sidecar."""


class Event(NamedTuple):
    onset_s: float
    """From the first sample, with any gaps closed up."""
    duration_s: float
    label: str

    @property
    def marks_bad(self) -> bool:
        """Whether MNE would reject the signal under it."""
        return self.label.upper().startswith("BAD")


@dataclass(frozen=True)
class Recording:
    name: str
    """Its file's path inside the corpus. One of a long table's recordings adds `#` and its keys."""
    sampling_rate: float
    """NaN, with a problem, if neither the file nor the settings give it."""
    channels: tuple[Channel, ...]
    eeg: NDArray[np.float32]
    """In microvolts, with a row for each of `eeg_channels`. A lost sample is NaN."""
    misc: dict[str, NDArray[np.float32]] = field(default_factory=dict)
    """The channels of type misc, by name, in their own units and sample for sample with `eeg`."""
    events: tuple[Event, ...] = ()
    gaps: tuple[int, ...] = ()
    """The samples before which the recording was interrupted. No window may span one."""
    facts: dict[str, str] = field(default_factory=dict)
    """What is known of it as a whole, such as subject, session, run, task, subject_age, subject_sex and device."""
    warnings: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()
    """What the user must settle before the signal is used, such as an implausible unit, each with its remedy."""
    file: Path | None = None

    @property
    def eeg_channels(self) -> tuple[Channel, ...]:
        return tuple(channel for channel in self.channels if channel.type == "eeg")

    @property
    def duration_s(self) -> float:
        return float(self.eeg.shape[1] / self.sampling_rate)
