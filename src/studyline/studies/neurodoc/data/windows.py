"""A task's preprocessed windows. They stay on disk, and are read a batch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel

from studyline.sources.eeg.recording import Position
from studyline.sources.eeg.resampling import resampled

_BATCH_VALUES = 4_000_000


@dataclass(frozen=True)
class Layout:
    """All that a backbone is told of a task."""

    channels: tuple[str, ...]
    """Standard labels, in the order of the windows' rows."""
    positions: tuple[Position | None, ...]
    sampling_rate: float
    samples: int
    classes: int
    """0 in regression."""
    frequencies: tuple[float, ...] = ()
    """Those that the classes state, in Hz."""


class StoredTask(BaseModel):
    layout: Layout
    rejected: dict[str, int]
    """Windows, by the reason."""


@dataclass(frozen=True)
class Windows:
    """A task's preprocessed windows, with their labels and folds."""

    layout: Layout
    table: pl.DataFrame
    """A row for each: `recording, subject, session, run, start_s, y, unit, fold`, and its `row` in the file."""
    _file: Path
    _stored: Layout

    @classmethod
    def load(cls, folder: Path, task: str) -> Self:
        layout = stored_task(folder, task).layout
        return cls(layout, pl.read_parquet(folder / f"{task}.parquet", glob=False), signal_file(folder, task), layout)

    def __len__(self) -> int:
        return self.table.height

    @property
    def y(self) -> NDArray[np.float64]:
        return self.table["y"].to_numpy()

    def signal(self, among: Any = slice(None)) -> NDArray[np.float32]:
        """Windows by channels by samples, in microvolts. `among` indexes the table's rows."""
        stored = self._stored
        whole = np.memmap(self._file, "<f4", "r").reshape(-1, len(stored.channels), stored.samples)
        eeg = np.asarray(whole[self.table["row"].to_numpy()[among]])
        if self.layout.sampling_rate == stored.sampling_rate:
            return eeg
        rows = resampled(eeg.reshape(-1, stored.samples), stored.sampling_rate, self.layout.sampling_rate)
        return rows[:, : self.layout.samples].reshape(len(eeg), len(stored.channels), -1)

    def batches(self, most: int | None = None) -> Iterator[NDArray[np.float32]]:
        """In order. By default, each is of about 16 MB."""
        size = most or max(1, _BATCH_VALUES // (len(self.layout.channels) * self.layout.samples))
        return (self.signal(slice(first, first + size)) for first in range(0, len(self), size))

    def where(self, chosen: Any) -> Self:
        """By a mask, or a polars expression."""
        return replace(self, table=self.table.filter(chosen))

    def unlabelled(self) -> Self:
        return replace(self, table=self.table.drop("y"))

    def at_rate(self, rate: float) -> Self:
        samples = int(self._stored.samples * rate / self._stored.sampling_rate + 1e-6)
        return replace(self, layout=replace(self._stored, sampling_rate=rate, samples=samples))


def signal_file(folder: Path, task: str) -> Path:
    return folder / f"{task}.f32"


def save_task(folder: Path, task: str, stored: StoredTask, table: pl.DataFrame) -> None:
    (folder / f"{task}.task.json").write_text(stored.model_dump_json(indent=1), encoding="utf-8")
    table.drop("block").with_row_index("row").write_parquet(folder / f"{task}.parquet", use_pyarrow=True)


def stored_task(folder: Path, task: str) -> StoredTask:
    return StoredTask.model_validate_json((folder / f"{task}.task.json").read_bytes())


def task_names(folder: Path) -> list[str]:
    return sorted(file.stem for file in folder.glob("*.f32"))
