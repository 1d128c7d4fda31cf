"""A user's recording as windows, cut as a network's were in training, with a note of whatever may mislead."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from studyline.errors import InputError, listing
from studyline.sources.eeg.preprocessing import preprocess, sample_count
from studyline.sources.eeg.recording import Channel, Recording
from studyline.sources.eeg.settings import Preprocessing
from studyline.studies.eegx.data.channels import bad_spans, sites_at, usable_channels
from studyline.studies.eegx.data.scalp import Arrays

Note = Callable[[str], None]
Starts = NDArray[np.float64]
_WINDOWS_AT_ONCE = 256
_FAR = 1.6  # the distance between neighbours of the 10-20 system, as `Sites` measure it
_SLACK_S = 1e-6
_MOST_LOST = 0.25  # a channel that would cost more of the windows goes instead of them


class Cutting(BaseModel):
    """How a network's windows were made in training."""

    preprocessing: Preprocessing
    seconds: float
    events: tuple[str, ...] = ()
    """If there are any, each window starts `tmin` after one."""
    tmin: float = 0
    places: list[list[float]] = []
    """The u and v of the channels that a classifier has learnt."""
    fewest_channels: int = 1

    def windows(self, recording: Recording, step_s: float | None, note: Note) -> tuple[Starts, Iterator[Arrays]]:
        # the encoder takes the reference, of the channels that it is given
        settings = self.preprocessing.model_copy(update={"reference": "recorded"})
        usable = usable_channels(recording)
        channels, starts = self._sound(recording, usable, self._starts(recording, step_s, note), note)
        self._doubt(recording, channels, starts, note)

        eeg = preprocess(recording, [each.label for each in channels], settings)
        eeg = np.pad(eeg, ((0, 0), (0, 2)), "edge")  # both ends of a window were rounded
        windows = np.lib.stride_tricks.sliding_window_view(eeg, sample_count(self.seconds, settings), axis=1)
        firsts = np.rint(starts * settings.sampling_rate).astype(int)
        spans = np.array([np.ptp(windows[:, first], axis=1).max() for first in firsts])
        whole = self._some(recording, np.isfinite(spans), note)  # resampling widens a loss
        if settings.reject_uv and (spans > settings.reject_uv).any():
            note(f"some windows span over {settings.reject_uv:g} uV. Training left such out, so doubt their rows.")
        pieces = np.array_split(firsts[whole], -(-whole.sum() // _WINDOWS_AT_ONCE))
        return starts[whole], ((windows[:, piece].swapaxes(0, 1), sites_at(channels)) for piece in pieces)

    def _starts(self, recording: Recording, step_s: float | None, note: Note) -> Starts:
        """No window spans a gap."""
        edges = sorted({0, *(gap / recording.sampling_rate for gap in recording.gaps), recording.duration_s})
        stretches = [(first, last - self.seconds + _SLACK_S) for first, last in pairwise(edges)]
        cued = np.unique([each.onset_s + self.tmin for each in recording.events if each.label in self.events])
        if len(cued) and not step_s:
            starts = np.concatenate([cued[(first <= cued) & (cued <= latest)] for first, latest in stretches])
            if len(starts) < len(cued):
                note("events too near an end or a gap have no row.")
            fault = f"none of its events leaves room for a window of {self.seconds:g} s. Give --read step_s=SECONDS."
        else:
            if self.events and not step_s:
                note(f"with none of the events {listing(self.events)}, windows follow one another instead.")
            starts = np.concatenate([np.arange(first, latest, step_s or self.seconds) for first, latest in stretches])
            fault = f"it holds no unbroken window of {self.seconds:g} s. Give a longer recording."
        if not len(starts):
            raise InputError(f"{recording.name}: {fault}")
        return starts

    def _sound(
        self, recording: Recording, usable: list[Channel], starts: Starts, note: Note
    ) -> tuple[list[Channel], Starts]:
        """The channels to use, and the windows in which each of them is alive. Filtering would hide a flat stretch."""
        rate, rows = recording.sampling_rate, [recording.eeg_channels.index(each) for each in usable]
        firsts, samples = np.floor(starts * rate).astype(int), max(2, round(self.seconds * rate))
        spans = np.array([np.ptp(recording.eeg[rows, first : first + samples], axis=1) for first in firsts])
        alive = spans >= self.preprocessing.flat_uv
        counts = alive.sum(axis=0)
        kept = np.flatnonzero(counts >= (1 - _MOST_LOST) * counts.max())
        steady = [usable[row] for row in kept]
        if unused := [each.name for each in recording.eeg_channels if each not in steady]:
            note(f"{listing(unused)} went unused, being often flat or lost, marked bad or without a position.")
        if 0 < len(self.places) < len(kept):  # of a larger cap, the nearest to those that the classifier learnt
            kept = kept[linear_sum_assignment(cdist(sites_at(steady)[:, :2], self.places))[0]]
        return [usable[row] for row in kept], starts[self._some(recording, alive[:, kept].min(axis=1), note)]

    def _some(self, recording: Recording, sound: NDArray[np.bool_], note: Note) -> NDArray[np.bool_]:
        if not sound.any():
            raise InputError(f"{recording.name}: every window is flat or has lost samples. Export it again.")
        if not sound.all():
            note("windows in which a channel is flat or has lost samples were left out.")
        return sound

    def _doubt(self, recording: Recording, channels: list[Channel], starts: Starts, note: Note) -> None:
        if self.places and (cdist(sites_at(channels)[:, :2], self.places).min(axis=1) > _FAR).mean() >= 0.5:
            note("most channels lie far from all that the classifier learnt, so expect little of its labels.")
        if len(channels) < self.fewest_channels:
            note(f"the classifier never had fewer than {self.fewest_channels} channels, so doubt its probabilities.")
        if recording.sampling_rate < 2 * (highest := self.preprocessing.band_hz[1]):
            note(f"the rate is too low to hold the model's band, which reaches {highest:g} Hz.")
        if any(((starts <= last) & (first < starts + self.seconds)).any() for first, last in bad_spans(recording)):
            note("some windows overlap a BAD mark. Training left such out, so doubt their rows.")
