"""Storing the tasks' preprocessed windows, file by file."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from studyline.errors import InputError, suggestion
from studyline.sources.eeg.channel_names import parse_name
from studyline.sources.eeg.preprocessing import preprocess, rejection, sample_count, window_at
from studyline.sources.eeg.recording import Position
from studyline.sources.eeg.settings import Preprocessing
from studyline.studies.neurodoc.data.corpus import Corpus
from studyline.studies.neurodoc.data.cutting import cut
from studyline.studies.neurodoc.data.language import Task
from studyline.studies.neurodoc.data.splitting import NO_WINDOWS, window_table, with_folds
from studyline.studies.neurodoc.data.windows import Layout, StoredTask, save_task, signal_file

Channels = dict[str, Position | None]


def store_windows(
    folder: Path, corpus: Corpus, tasks: Sequence[Task], common: Channels, settings: Preprocessing
) -> dict[str, StoredTask]:
    channels = _chosen(common, settings)
    tables = {task.name: [NO_WINDOWS] for task in tasks}
    lost = {task.name: Counter[str]() for task in tasks}
    with ExitStack() as stack:
        files = {task.name: stack.enter_context(signal_file(folder, task.name).open("wb")) for task in tasks}
        for recording in corpus.audited_recordings():
            clean = preprocess(recording, list(channels), settings)
            for task in tasks:
                made, kept, seconds = cut(recording, task), [], task.epochs.seconds
                lost[task.name] += made.dropped
                for window in made.windows:
                    eeg = window_at(clean, window.start_s, seconds, settings)
                    if reason := rejection(eeg, seconds, settings):
                        lost[task.name][reason] += 1
                    else:
                        files[task.name].write(eeg.astype("<f4").tobytes())
                        kept.append(window)
                tables[task.name].append(window_table(recording, kept))
    stored = {}
    for task in tasks:
        layout = Layout(
            channels=tuple(channels),
            positions=tuple(channels.values()),
            sampling_rate=settings.sampling_rate,
            samples=sample_count(task.epochs.seconds, settings),
            classes=len(task.class_names),
            frequencies=tuple(sorted({each.hz for each in task.classes if each.hz})),
        )
        stored[task.name] = StoredTask(layout=layout, rejected=dict(sorted(lost[task.name].items())))
        save_task(folder, task.name, stored[task.name], with_folds(pl.concat(tables[task.name]), task))
    return stored


def _chosen(common: Channels, settings: Preprocessing) -> Channels:
    labels = [name if name in common else parse_name(name).electrode or name for name in settings.channels]
    if absent := [label for label in labels if label not in common]:
        raise InputError(
            f"preprocessing.channels: not every recording has {absent[0]}. {suggestion(absent[0], common)}"
        )
    return {label: common[label] for label in labels or common}
