"""Random windows from corpora of any layout, read from disk as they are needed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from studyline.studies.eegx.data.blinks import Blink, any_blink
from studyline.studies.eegx.data.store import Stored

LEAST_WINDOWS = 8
"""For pretraining."""


class Batch(NamedTuple):
    raw: Tensor
    """Windows by channels by samples, with any added blink."""
    clean: Tensor
    sites: Tensor


class Pool:
    """Every second of every channel is as likely as another, up to `most_channels` of a recording."""

    def __init__(self, recordings: Sequence[Stored], samples: int, most_channels: int) -> None:
        self.samples = samples
        self.stretches = [
            (each, first, last)
            for each in recordings
            for first, last in each.description.stretches
            if last - first >= samples
        ]
        self.channels = np.array([min(len(each.sites), most_channels) for each, _, _ in self.stretches])
        self.lengths = np.array([last - first for _, first, last in self.stretches], int)

    @property
    def windows(self) -> int:
        """That would fit without overlap."""
        return int((self.lengths // self.samples).sum())

    def draw(self, size: int, random: np.random.Generator, blinks: Sequence[Blink] = (), blinking: float = 0) -> Batch:
        """All have as many channels as one recording that is drawn first, and come from any that has as many."""
        weights = self.lengths * self.channels
        count = random.choice(self.channels, p=weights / weights.sum())
        weights = weights * (self.channels >= count)
        signals, sites = [], []
        for index in random.choice(len(weights), size, p=weights / weights.sum()):
            recording, first, last = self.stretches[index]
            rows = np.sort(random.permutation(len(recording.sites))[:count])
            window = recording.read(int(random.integers(first, last - self.samples + 1)), self.samples)[:, rows]
            sites.append(recording.sites[rows])
            if blinks and random.random() < blinking:
                window[0] += any_blink(blinks, sites[-1], self.samples, random)
            signals.append(window)
        raw, clean = torch.from_numpy(np.ascontiguousarray(np.stack(signals, axis=1)))
        return Batch(raw, clean, torch.from_numpy(np.stack(sites)))


def training_blinks(recordings: Sequence[Stored]) -> list[Blink]:
    return [blink for each in recordings for blink in each.blinks[::2]]


def evaluation_blinks(recordings: Sequence[Stored]) -> list[Blink]:
    """No window of pretraining has had one of these added."""
    return [blink for each in recordings for blink in each.blinks[1::2]]


def seeded_from_torch() -> np.random.Generator:
    """So that it follows the seed of the epoch."""
    return np.random.default_rng(int(torch.randint(2**62, ())))
