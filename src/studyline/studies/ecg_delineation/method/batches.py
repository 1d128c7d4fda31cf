"""What the delineator is shown: edited beats, replayed at other speeds, through the faults of other recorders."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d
from torch import Tensor

from studyline.sources.ecg.signal import Array
from studyline.studies.ecg_delineation.method.examples import NONE, UNKNOWN, Example, Labels
from studyline.studies.ecg_delineation.method.model import CLASSES, RATE_HZ, STRIDE, features
from studyline.studies.ecg_delineation.method.rhythms import Edit, edited

_LENGTH = 20 * STRIDE
_LEAD_COUNTS = (12, 8, 6, 4, 4, 3, 3, 2, 2, 2, 1, 1)
"""Of the records in a batch. All sizes share it, so that its statistics hold for any number of leads."""


def draw_batch(examples: Sequence[Example], rng: Generator) -> tuple[Tensor, Tensor, Tensor]:
    """Features, pooling and targets."""
    drawn = [_draw(examples[int(rng.integers(len(examples)))], count, rng) for count in _LEAD_COUNTS]
    signal, labels = (np.concatenate(part) for part in zip(*drawn, strict=True))
    pooling = torch.block_diag(*(torch.ones(1, len(leads)) for leads, _ in drawn))
    targets = (labels.reshape(len(labels), -1, 2, 1) == np.arange(len(CLASSES))).mean(2, dtype=np.float32)
    sizes = np.exp(rng.normal(0, 0.2, (len(signal), 1, 1))).astype(np.float32)
    return features(signal) * torch.from_numpy(sizes), pooling, torch.from_numpy(targets)


def _draw(example: Example, count: int, rng: Generator) -> tuple[Array, Labels]:
    order = rng.permutation(len(example.signal))
    marked = (example.labels[order] != UNKNOWN).any(axis=1)
    leads = order[np.argsort(~marked, kind="stable")[:count]]
    fine, labels = _replayed(edited(Example(example.signal[leads], example.labels[leads]), rng), rng)
    signal = fine.reshape(len(leads), -1, 2).mean(2)
    signal = _spoilt(signal / (signal.std(axis=1, keepdims=True) + 1e-12), rng)
    if rng.random() < 0.06:  # an electrode has come off
        lost = rng.integers(len(leads))
        signal[lost], labels[lost] = _spoilt(_noise((1, _LENGTH), rng) * 0.1, rng), NONE
    return signal, labels


def _replayed(edit: Edit, rng: Generator) -> tuple[Array, Labels]:
    """A window that holds as much of the marked span as it can. Beyond the record, the signal rests."""
    clock = np.cumsum(np.exp(rng.normal(-0.03, 0.13)) / edit.speed)
    known = clock[(edit.labels != UNKNOWN).any(0)]
    ends = (known[0], known[-1] - 2 * _LENGTH) if len(known) else (0, 0)
    places = np.interp(rng.uniform(*sorted(ends)) + np.arange(2 * _LENGTH), clock, np.arange(len(clock)))
    before = places.astype(int).clip(max=len(clock) - 2)
    signal = edit.signal[:, before] + (places - before) * (edit.signal[:, before + 1] - edit.signal[:, before])
    return signal, edit.labels[:, before]


def _spoilt(signal: Array, rng: Generator) -> Array:
    """Marked data sets are filtered, and users' records are not."""

    def some(chance: float, most: float) -> Array:
        """A size for each lead, for a fault that records have with some chance."""
        return np.asarray((rng.random() < chance) * rng.uniform(0, most) * rng.random((len(signal), 1)))

    def hum(hertz: float) -> Array:
        phases = rng.uniform(0, 2 * np.pi, (len(signal), 1))
        return np.asarray(np.sin(2 * np.pi * hertz * np.arange(_LENGTH) / RATE_HZ + phases))

    signal = signal * rng.choice([1, -1], (len(signal), 1), p=[0.8, 0.2]) + some(0.3, 0.6) * rng.permutation(signal)
    signal = signal + some(0.5, 4) * hum(rng.uniform(0.05, 0.4)) + some(0.3, 1) * hum(rng.uniform(0.4, 1))
    signal = signal + some(0.2, 0.03) * rng.normal(size=signal.shape).cumsum(axis=1)
    signal = signal + some(0.6, 0.25) * _noise(signal.shape, rng) + some(0.12, 0.4) * hum(rng.choice([50, 60]))
    burst = np.exp(-(((np.arange(_LENGTH) - rng.integers(_LENGTH)) / rng.uniform(20, 200)) ** 2))
    signal = signal + some(0.15, 0.8) * burst * _noise(signal.shape, rng)
    return np.asarray(gaussian_filter1d(signal, rng.uniform(0.3, 1.2), axis=1) if rng.random() < 0.2 else signal)


def _noise(shape: tuple[int, ...], rng: Generator) -> Array:
    """From white to that of muscles behind a low-pass filter."""
    noise = gaussian_filter1d(rng.normal(size=shape), rng.uniform(0.2, 2), axis=1)
    return np.asarray(noise / noise.std())
