"""A task's windows in one recording. Cutting and labelling are independent of each other, and of the sampling rate."""

import math
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from studyline.sources.eeg.recording import Event, Recording
from studyline.studies.neurodoc.data.language import Task, meets, value_key

UNLABELLED = "without a label"
_SLACK_S = 1e-6
_SAME_INSTANT_S = 0.01


class Window(NamedTuple):
    start_s: float
    y: float
    block: int
    """Its stretch of the recording, if the task is split by time block."""


@dataclass
class Cut:
    windows: list[Window] = field(default_factory=list)
    trials: list[int] = field(default_factory=list)
    """The class of each target event, or of the whole recording, whether or not it gave a window. 0 in regression."""
    dropped: Counter[str] = field(default_factory=Counter)
    collisions: int = 0
    """Target events that claim the same signal as the one before."""
    overreach_s: list[float] = field(default_factory=list)
    """For each window that outlasts the next event of another class, by how long."""


def cut(recording: Recording, task: Task) -> Cut:
    if not meets(recording.facts, task.where):
        return Cut()
    result, anchors = Cut(), _anchors(recording, task)
    obstacles = _Obstacles(recording, task)
    for anchor in anchors:
        y = _stated_label(recording, task, anchor)
        if task.type == "regression" or not math.isnan(y):
            result.trials.append(0 if task.type == "regression" else int(y))
        for start in _starts(anchor, task):
            reason = obstacles.reason(start)
            if not reason and task.label.route == "misc":
                y = _measured_label(recording, task, anchor, start)
            if reason or not math.isfinite(y):
                result.dropped[reason or UNLABELLED] += 1
            else:
                result.windows.append(Window(start, y, obstacles.block(start)))
    lasts = task.epochs.method == "long_event"
    result.collisions = sum(
        second.onset_s < first.onset_s + max(_SAME_INSTANT_S, lasts * first.duration_s - _SAME_INSTANT_S)
        for first, second in pairwise(anchors)
    )
    if task.epochs.method == "event" and task.label.route == "event":
        changes = (pair for pair, ys in zip(pairwise(anchors), pairwise(result.trials), strict=True) if ys[0] != ys[1])
        beyond = (first.onset_s + task.epochs.tmax - second.onset_s for first, second in changes)
        result.overreach_s = [seconds for seconds in beyond if seconds > 0]
    return result


def _anchors(recording: Recording, task: Task) -> list[Event]:
    if task.epochs.method == "segmentation":
        return [Event(0, recording.duration_s, "")]
    return sorted(event for event in recording.events if event.label in task.epochs.events)


def _starts(anchor: Event, task: Task) -> list[float]:
    epochs = task.epochs
    if epochs.method == "event":
        return [anchor.onset_s + epochs.tmin]
    step = epochs.seconds * (1 - epochs.overlap)
    count = math.floor((anchor.duration_s - epochs.tmin - epochs.seconds + _SLACK_S) / step) + 1
    return [anchor.onset_s + epochs.tmin + index * step for index in range(count)]


def _stated_label(recording: Recording, task: Task, anchor: Event) -> float:
    """By the event or info route. NaN if there is none."""
    if task.label.route == "event":
        return next((each.y for each in task.classes if anchor.label in each.values), math.nan)
    value = recording.facts.get(task.label.field, "")
    if task.type == "classification":
        return next((each.y for each in task.classes if value_key(value) in map(value_key, each.values)), math.nan)
    try:
        return float(value.replace(",", "."))
    except ValueError:
        return math.nan


def _measured_label(recording: Recording, task: Task, anchor: Event, start: float) -> float:
    channel, rate = recording.misc.get(task.label.field, np.empty(0)), recording.sampling_rate
    first = round((anchor.onset_s if task.label.at == "onset" else start) * rate)
    values = channel[first : first + (1 if task.label.at == "onset" else round(task.epochs.seconds * rate))]
    return float(values.mean(dtype=np.float64)) if len(values) else math.nan


class _Obstacles:
    def __init__(self, recording: Recording, task: Task) -> None:
        self.seconds, self.end = task.epochs.seconds, recording.duration_s
        self.gaps = sorted(gap / recording.sampling_rate for gap in recording.gaps)
        blocks = task.split.folds if task.split.by == "time_block" else 1
        self.block_edges = [self.end * index / blocks for index in range(1, blocks)]
        bad = [event for event in recording.events if event.marks_bad]
        spans = [(each.onset_s, each.onset_s + each.duration_s) for each in bad if each.label not in task.epochs.events]
        self.bad = np.array(spans).reshape(-1, 2)

    def block(self, start: float) -> int:
        return bisect_right(self.block_edges, start + _SLACK_S)

    def reason(self, start: float) -> str | None:
        first, last = start + _SLACK_S, start + self.seconds - _SLACK_S
        if first < 0 or last > self.end:
            return "outside the recording"
        if bisect_right(self.gaps, first) != bisect_right(self.gaps, last):
            return "across a gap"
        if ((self.bad[:, 0] < last) & (self.bad[:, 1] > first)).any():
            return "marked bad"
        return "across two time blocks" if self.block(start) != bisect_right(self.block_edges, last) else None
