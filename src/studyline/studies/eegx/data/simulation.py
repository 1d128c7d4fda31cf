"""Two simulated corpora without labels, written in real formats so that the real readers run."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from studyline.sources.eeg.montages import STANDARD, positions
from studyline.sources.eeg.simulation import (
    HEADBAND,
    Signal,
    filtered_noise,
    rhythm,
    simulated_folder,
    write_edf,
    write_headband_csv,
)
from studyline.studies.eegx.settings import Corpus

CAP = (
    *("Fp1", "Fp2", "F7", "F3", "Fz", "F4", "F8"),
    *("T3", "C3", "Cz", "C4", "T4"),
    *("T5", "P3", "Pz", "P4", "T6", "O1", "O2"),
)
_RATE, _SOURCES = 256, 14
_EYES = np.array([0, 0.125, 0.0])


def path_of(corpus: Corpus) -> Path:
    return corpus.path or simulated_folder(write_clinic if corpus.simulated == "clinic" else write_headband)


def write_clinic(folder: Path, people: int = 10, seconds: int = 60) -> None:
    """EDF files of the 10-20 system, under its older names."""
    for person in range(people):
        brain, blinks = simulated(CAP, seconds, np.random.default_rng([2, person]))
        write_edf(folder / f"patient{person}.edf", brain + blinks, [f"EEG {name}-REF" for name in CAP], _RATE)


def write_headband(folder: Path, people: int = 10, seconds: int = 30) -> None:
    for person in range(people):
        brain, blinks = simulated(HEADBAND, seconds, np.random.default_rng([3, person]))
        write_headband_csv(folder / f"wearer{person}.csv", brain + blinks, _RATE)


def simulated(names: Sequence[str], seconds: int, random: np.random.Generator) -> tuple[Signal, Signal]:
    """In microvolts: radial dipoles of pink noise and alpha that waxes and wanes, and apart from them, blinks."""
    time, electrodes = np.arange(seconds * _RATE) / _RATE, np.array([positions(STANDARD)[name] for name in names])
    hertz, peak = np.fft.rfftfreq(len(time), time[1]), random.uniform(8.5, 11.5)
    brain = random.normal(0, 0.5, (len(names), len(time)))
    for _ in range(_SOURCES):
        direction = random.normal(size=3) * (1, 1.2, 1)
        direction[2] = abs(direction[2])
        direction /= np.linalg.norm(direction)
        offsets = electrodes - ((0, 0.015, 0.045) + 0.05 * direction)
        field = offsets @ direction / np.linalg.norm(offsets, axis=1) ** 3
        envelope = np.exp(0.5 * filtered_noise(random, time.shape, (hertz < 0.4).astype(float)))
        wave = (
            filtered_noise(random, time.shape, 1 / hertz.clip(2) ** 0.7)
            + (1 - direction[1]) * rhythm(random, time, peak) / 2
        )
        brain += np.outer(field / 60, wave * envelope)
    onsets = np.cumsum(random.uniform(2, 6, seconds // 2))
    trace = np.sum([random.uniform(100, 200) * np.exp(-0.5 * ((time - onset) / 0.07) ** 2) for onset in onsets], axis=0)
    return brain, np.outer((0.04 / np.linalg.norm(electrodes - _EYES, axis=1)) ** 2, trace)
