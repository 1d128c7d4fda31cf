"""Applying a network to a user's recordings, one at a time, whatever their rate and channels."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import mne
import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import Field

from studyline.errors import InputError, listing
from studyline.sources.eeg.reader import from_mne, read_path
from studyline.sources.eeg.settings import Reading
from studyline.studies.eegx.data.cutting import Cutting
from studyline.studies.eegx.data.scalp import Arrays

Network = Callable[[Iterable[Arrays]], NDArray[np.float32]]


class Options(Reading):
    step_s: float | None = Field(None, ge=0.01)
    """From one window's start to the next. By default, its length."""
    as_trained: bool = False
    """Read the files as the task's kernel read its own."""
    skip_bad: bool = False


def applied(
    network: Network, data: Any, cutting: Cutting, options: Options, hint: str
) -> tuple[pl.DataFrame, NDArray[np.float32]]:
    """Each window's `recording` and `start_s`, and the network's output for it. Any `hint` is always shown."""
    if not isinstance(data, str | Path | mne.io.BaseRaw):
        raise InputError(f"Expected the path of a recording or a folder, or an MNE Raw, not a {type(data).__name__}.")
    unread: list[str] = []
    uncut: list[str] = []
    noted: dict[str, list[str]] = defaultdict(list)
    tables, rows, is_raw = [], [], isinstance(data, mne.io.BaseRaw)
    for recording in [from_mne(data, options)] if is_raw else read_path(Path(data), options, unread):
        notes: list[str] = []
        try:
            starts, batches = cutting.windows(recording, options.step_s, notes.append)
        except InputError as error:
            uncut += error.faults
            continue
        for note in dict.fromkeys(notes):
            noted[note].append(recording.name)
        if options.skip_bad or not (unread or uncut):
            tables.append(pl.DataFrame({"recording": recording.name, "start_s": starts.round(6)}))
            rows.append(network(batches))
    if (faults := unread + uncut) and not (options.skip_bad and tables):
        advice = [
            "Give what the files do not say as --read KEY=VALUE." * bool(unread),
            hint,
            "--read skip_bad=true skips such files." * (not is_raw and Path(data).is_dir() and not options.skip_bad),
        ]
        raise InputError(*faults, *filter(None, advice))
    messages = [f"left out {fault}" for fault in faults] + [f"{listing(own, 3)}: {note}" for note, own in noted.items()]
    for message in filter(None, [*messages, hint]):
        warnings.warn(message, stacklevel=4)
    return pl.concat(tables), np.concatenate(rows)
