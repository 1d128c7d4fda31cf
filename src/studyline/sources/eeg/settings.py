"""What EEG files cannot say about themselves, or say wrongly, and how their signals are prepared."""

import math
from typing import Literal

from pydantic import Field, field_validator

from studyline.settings import Names, Settings
from studyline.sources.settings import Notation

Unit = Literal["V", "mV", "uV", "nV"]
ChannelType = Literal["eeg", "eog", "ecg", "emg", "stim", "misc"]

FARTHEST_ELECTRODE_M = 0.2


class LongLayout(Settings):
    """The columns of a table with one row for each channel and sample."""

    recording: Names = ()
    """The columns that together name a recording, such as [subject, trial]. Without any, the table holds one."""
    channel: str = "channel"
    """The column of channel names."""
    time: str = "time"
    """The column of times or sample numbers."""
    value: str = "value"
    """The column of voltages."""


class Reading(Notation):
    """What EEG files do not say about themselves, or say wrongly."""

    unit: Unit | None = None
    """What the stored EEG values really are, if the file's unit is missing or wrong. Tables are otherwise in uV, unless
    a header says `Fp1 (mV)`.
    """
    sampling_rate: float | None = Field(None, gt=0)
    """In Hz, for a table that has no times, or only sample numbers. A rate that the file states is used instead."""
    montage: str | None = None
    """The cap, as one of MNE's built-in montages, such as GSN-HydroCel-129. Needed when channels are numbered."""
    positions: dict[str, tuple[float, float, float]] = Field(default_factory=dict)
    """Of electrodes that have no standard one, as in `{X: [-0.03, 0.11, 0.03]}`. In metres: x to the right ear, y to
    the nose, z up.
    """
    rename: dict[str, str] = Field(default_factory=dict)
    """The standard name for a name in the file, as in `{P: P7}`."""
    types: dict[str, ChannelType] = Field(default_factory=dict)
    """The type of a channel that would get a wrong one, as in `{X: eog}`."""
    bipolar: Literal["refuse", "midpoint"] = "refuse"
    """Whether a channel such as Fp1-F7 is refused, or placed midway between its electrodes."""
    time: str | None = None
    """A table's column of times. Needed only when it has an unusual name."""
    marker: Names = ()
    """The columns of event codes, in a table or BIDS's events.tsv. Needed only when they have unusual names, or other
    columns than `trial_type` hold the labels.
    """
    long: LongLayout | None = None
    """The columns of a long table. Needed only when they have unusual names."""

    @field_validator("unit", mode="before", json_schema_input_type=Literal[Unit, "µV", "μV"] | None)
    @classmethod
    def _plain_micro(cls, unit: object) -> object:
        return "uV" if unit in ("µV", "μV") else unit

    @field_validator("positions")
    @classmethod
    def _in_metres(cls, positions: dict[str, tuple[float, float, float]]) -> dict[str, tuple[float, float, float]]:
        for name, position in positions.items():
            if math.hypot(*position) > FARTHEST_ELECTRODE_M:
                raise ValueError(f"'{name}' lies outside any head. Give metres, as in [-0.03, 0.11, 0.03].")
        return positions


class Preprocessing(Settings):
    """How each recording is resampled, filtered and referenced, and which of its windows are rejected.

    Each is treated alone, so nothing is fitted.
    """

    channels: Names = ()
    """Standard labels of the channels that tasks use. By default, those that every recording has."""
    sampling_rate: float = Field(128, gt=0, le=5000)
    """In Hz. Resampling comes before the filters, and neither reaches across a gap."""
    notch_hz: float = Field(0, ge=0)
    """The mains frequency, in Hz. 0 for no notch."""
    band_hz: tuple[float, float] = (1, 40)
    """The lower and upper edge, in Hz, of a zero-phase Butterworth filter of order 4."""
    reference: Literal["recorded", "average"] = "recorded"
    """The file's own, or the average of the channels."""
    reject_uv: float = Field(500, ge=0)
    """A window is rejected if a channel spans more microvolts than this. 0 turns it off."""
    flat_uv: float = Field(0.1, ge=0)
    """A window is rejected if a channel spans fewer microvolts than this. 0 turns it off."""

    def fault(self) -> str | None:
        (low, high), limit = self.band_hz, self.sampling_rate / 2
        if not 0 < low < high < limit:
            return f"band_hz: Expected a lower and an upper edge between 0 and {limit:g}, half of sampling_rate."
        return f"notch_hz: Expected less than {limit:g}, half of sampling_rate." if self.notch_hz >= limit else None
