"""What the simulated corpora are made of, and writing them in real formats."""

import tempfile
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import edfio
import numpy as np
import polars as pl
from numpy.typing import NDArray

Signal = NDArray[np.float64]
HEADBAND = ("TP9", "AF7", "AF8", "TP10")


def simulated_folder(write: Callable[[Path], None]) -> Path:
    """A corpus that is written once, and lasts as long as the process."""
    return Path(_written(write).name)


@cache
def _written(write: Callable[[Path], None]) -> "tempfile.TemporaryDirectory[str]":
    folder = tempfile.TemporaryDirectory(prefix="studyline-")
    write(Path(folder.name))
    return folder


def write_headband_csv(file: Path, eeg: Signal, rate: float, markers: NDArray[np.int64] | None = None) -> None:
    """From microvolts on the channels of `HEADBAND`."""
    columns = {"timestamps": np.arange(eeg.shape[1]) / rate} | dict(zip(HEADBAND, eeg, strict=True))
    pl.DataFrame(columns | ({} if markers is None else {"Marker": markers})).write_csv(file, float_precision=3)


def write_edf(
    file: Path, eeg: Signal, names: Sequence[str], rate: float, events: Sequence[tuple[float, float, str]] = ()
) -> None:
    """From microvolts."""
    signals = [
        edfio.EdfSignal(row.round(1), rate, label=name, physical_dimension="uV", physical_range=(-3276.8, 3276.7))
        for name, row in zip(names, eeg, strict=True)
    ]
    edfio.Edf(signals, annotations=[edfio.EdfAnnotation(*event) for event in events] or None).write(file)


def background(random: np.random.Generator, channels: int, time: Signal) -> Signal:
    """Pink noise of about 10 µV, shared between channels in a way that is each person's own."""
    hertz = np.fft.rfftfreq(len(time), time[1])
    sources = filtered_noise(random, (channels, len(time)), 1 / np.sqrt(hertz.clip(1)))
    return 9 * (np.eye(channels) + random.normal(0, 0.15, (channels, channels))) @ sources


def rhythm(random: np.random.Generator, time: Signal, peak_hz: float) -> Signal:
    hertz = np.fft.rfftfreq(len(time), time[1])
    return filtered_noise(random, (len(time),), np.exp(-0.5 * ((hertz - peak_hz) / 1.2) ** 2))


def filtered_noise(random: np.random.Generator, shape: tuple[int, ...], response: Signal) -> Signal:
    noise = np.fft.irfft(np.fft.rfft(random.normal(size=shape)) * response, shape[-1])
    return np.asarray(noise / noise.std())
