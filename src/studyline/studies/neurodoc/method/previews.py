"""What a reviewer should see of a task's signal: each class's mean spectrum and mean wave, summed as files pass."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import signal

from studyline.sources.eeg.preprocessing import Signal, rejection, window_at
from studyline.sources.eeg.settings import Preprocessing
from studyline.studies.neurodoc.data.cutting import Window
from studyline.studies.neurodoc.data.language import Task

SHOWN_AS = Preprocessing(band_hz=(1, 45))
_RATE = SHOWN_AS.sampling_rate
_SCHEMA = dict.fromkeys(["task", "panel", "line"], pl.String) | dict.fromkeys(["x", "value"], pl.Float64)
NO_PREVIEWS = pl.DataFrame(schema=_SCHEMA)
SPECTRUM = "spectrum"
_VALUES_AT_ONCE = 500_000


@dataclass
class _Mean:
    total: Any = 0.0
    count: int = 0

    def add(self, rows: NDArray[Any]) -> None:
        self.total, self.count = self.total + rows.sum(axis=0, dtype=np.float64), self.count + len(rows)

    @property
    def value(self) -> NDArray[np.float64]:
        return np.asarray(self.total / self.count)


class Preview:
    def __init__(self, task: Task) -> None:
        self.task, self.frequencies = task, np.empty(0)
        self.spectra: defaultdict[str, _Mean] = defaultdict(_Mean)
        self.by_session: defaultdict[str, defaultdict[int, _Mean]] = defaultdict(lambda: defaultdict(_Mean))
        """The classes' spectra again, for each subject's session."""
        self.waves: defaultdict[str, defaultdict[str, _Mean]] = defaultdict(lambda: defaultdict(_Mean))

    def add(self, clean: Signal, labels: Sequence[str], windows: Sequence[Window], session: str) -> None:
        names, seconds = self.task.class_names, self.task.epochs.seconds
        evoked = self.task.epochs.method == "event" and not any(each.hz for each in self.task.classes)
        pieces = ((window, window_at(clean, window.start_s, seconds, SHOWN_AS)) for window in windows)
        sound = [(window, eeg) for window, eeg in pieces if not rejection(eeg, seconds, SHOWN_AS)]
        for (window, eeg), decibels in zip(sound, self._decibels([eeg for _, eeg in sound]), strict=True):
            line = names[int(window.y)] if names else "all windows"
            self.spectra[line].add(decibels)
            if names:
                self.by_session[session][int(window.y)].add(decibels)
            for label, row in zip(labels, eeg, strict=True) if evoked else ():
                self.waves[label][line].add(row[None])

    def table(self) -> pl.DataFrame:
        """The spectra are means over channels. The waves are those of the channel on which the classes differ most."""
        lines = [(SPECTRUM, line, self.frequencies, mean.value) for line, mean in self.spectra.items()]
        if self.waves:
            label = max(self.waves, key=lambda label: _contrast([mean.value for mean in self.waves[label].values()]))
            for line, mean in self.waves[label].items():
                lines.append((label, line, self.task.epochs.tmin + np.arange(len(mean.value)) / _RATE, mean.value))
        order = self.task.class_names or ["all windows"]
        rows = [
            (self.task.name, panel, line, *point)
            for panel, line, x, values in sorted(lines, key=lambda each: order.index(each[1]))
            for point in zip(x.tolist(), values.tolist(), strict=True)
        ]
        return pl.DataFrame(rows, schema=_SCHEMA, orient="row")

    def _decibels(self, windows: list[Signal]) -> Iterator[NDArray[np.floating]]:
        """Each window's spectra. They are taken in batches, since a call costs far more than a window."""
        size = max(1, _VALUES_AT_ONCE // windows[0].size) if windows else 1
        for first in range(0, len(windows), size):
            eeg = np.stack(windows[first : first + size])
            hertz, power = signal.welch(eeg, _RATE, nperseg=min(eeg.shape[2], int(2 * _RATE)))
            shown = (hertz >= SHOWN_AS.band_hz[0]) & (hertz <= SHOWN_AS.band_hz[1])
            self.frequencies = hertz[shown]
            yield from 10 * np.log10(power[..., shown] + 1e-12)


def _contrast(waves: list[NDArray[np.float64]]) -> float:
    return float(np.var(waves, axis=0).mean() if len(waves) > 1 else np.var(waves))
