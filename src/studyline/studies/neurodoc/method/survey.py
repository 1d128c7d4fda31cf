"""One pass over a corpus, in which the kernel is executed and every task is cut. Only summaries are kept."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from studyline.sources.eeg.preprocessing import Signal, preprocess
from studyline.sources.eeg.recording import Position, Recording
from studyline.sources.eeg.repeats import repeated, sketch
from studyline.sources.eeg.scan import RecordingScan, describe
from studyline.studies.neurodoc.data.corpus import Corpus, Derived
from studyline.studies.neurodoc.data.cutting import Window, cut
from studyline.studies.neurodoc.data.entry import Entry
from studyline.studies.neurodoc.data.kernel import subject_key
from studyline.studies.neurodoc.data.language import Task, meets, value_key
from studyline.studies.neurodoc.data.splitting import NO_WINDOWS, origin, window_table, with_folds
from studyline.studies.neurodoc.method.previews import SHOWN_AS, Preview
from studyline.studies.neurodoc.method.wiring import spatial_agreement

ALWAYS_LISTED = ("subject_age", "subject_sex", "device")
_TRACE_SECONDS = 20


@dataclass(frozen=True)
class Trace:
    """A stretch of one recording, for the reviewer's eyes."""

    recording: str
    labels: list[str]
    start_s: float
    eeg: Signal
    events: list[tuple[float, str]]


class Outcome:
    """What a task comes to on the corpus."""

    def __init__(self, task: Task) -> None:
        self.task, self.preview = task, Preview(task)
        self.trials: list[tuple[dict[str, str], list[int]]] = []
        """Each recording's origin, and its trials' classes in order."""
        self.dropped = Counter[str]()
        self.collisions: dict[str, int] = {}
        self.overreach_s: list[float] = []
        self.idle: list[str] = []
        """The recordings without any of its events."""
        self.values = defaultdict[str, set[str]](set)
        """Those that the facts take which it names."""
        self.equipment: dict[str, dict[str, object]] = {}
        """Each recording's."""
        self._tables = [NO_WINDOWS]

    def add(self, recording: Recording, clean: Signal) -> None:
        for fact in (self.task.label.field, *self.task.where):
            self.values[fact].add(value_key(recording.facts.get(fact, "")))
        if not meets(recording.facts, self.task.where):
            return
        made, source = cut(recording, self.task), origin(recording)
        labels = [channel.label for channel in recording.eeg_channels]
        self.trials.append((source, made.trials))
        self.dropped += made.dropped
        self.overreach_s += made.overreach_s
        if not (made.trials or made.dropped):
            self.idle.append(recording.name)
        self.equipment[recording.name] = {
            "sampling rate": round(recording.sampling_rate),
            "set of channels": hash(frozenset(labels)),
            "device": recording.facts.get("device"),
        }
        if made.collisions:
            self.collisions[recording.name] = made.collisions
        stated = sorted({each.hz for each in self.task.classes if each.hz})
        powers = _log_powers(recording, made.windows, self.task.epochs.seconds, stated).T if stated else ()
        columns = [pl.Series(power_column(hz), column) for hz, column in zip(stated, powers, strict=True)]
        self._tables.append(window_table(recording, made.windows).with_columns(columns))
        self.preview.add(clean, labels, made.windows, "/".join(filter(None, (source["subject"], source["session"]))))

    @cached_property
    def windows(self) -> pl.DataFrame:
        """With their folds, and their log power at each frequency that a class states."""
        return with_folds(pl.concat(self._tables, how="diagonal"), self.task)


@dataclass
class Survey:
    entry: Entry
    corpus: Corpus
    outcomes: list[Outcome]
    recordings: list[RecordingScan] = field(default_factory=list)
    derived: list[Derived] = field(default_factory=list)
    repeated: list[list[str]] = field(default_factory=list)
    trace: Trace | None = None
    """None if no task was cut."""
    agreement: dict[str, float] = field(default_factory=dict)
    """Each recording's `spatial_agreement`."""

    @cached_property
    def channels(self) -> dict[str, Position | None]:
        """The EEG channels that every recording has, in the order of the first."""
        layouts = [
            {each.label: each.position for each in one.channels if each.type == "eeg"} for one in self.recordings
        ]
        first = layouts[0] if layouts else {}
        return {label: position for label, position in first.items() if all(label in each for each in layouts)}

    @cached_property
    def subjects(self) -> set[str]:
        return {subject_key(each.facts["subject"]) for each in self.recordings if each.facts.get("subject")}

    @property
    def header(self) -> dict[str, object]:
        """The numbers of a document's header."""
        rates = sorted({float(f"{each.sampling_rate:.6g}") for each in self.recordings if each.sampling_rate})
        return {
            "subjects": len(self.subjects),
            "files": len(self.corpus.files),
            "channels": len(self.channels),
            "sampling_rate": tuple(rates),
        }

    @cached_property
    def tables(self) -> dict[str, dict[str, dict[str, object]]]:
        """The measured fields of a document's scan result."""
        counts, misc, facts = Counter[str](), dict[str, None](), Counter(dict.fromkeys(ALWAYS_LISTED, 0))
        for each in self.recordings:
            counts.update(each.events)
            misc |= dict.fromkeys(each.misc)
            facts.update(fact for fact, value in each.facts.items() if value.casefold() not in ("", "unknown"))
        derived = {
            kind: {name for each in self.derived for name in getattr(each, kind)}
            for kind in ("events", "misc", "facts")
        }

        def level(kind: str, name: str) -> dict[str, object]:
            return {"level": "super" if name in derived[kind] else "raw"}

        return {
            "events": {name: {"count": counts[name]} | level("events", name) for name in sorted(counts)},
            "misc": {name: level("misc", name) for name in misc},
            "info": {name: {"completeness": self._completeness(n)} | level("facts", name) for name, n in facts.items()},
        }

    def _completeness(self, count: int) -> str:
        if count in (0, len(self.recordings)):
            return "complete" if count else "missing"
        return "partial" if 2 * count >= len(self.recordings) else "incomplete"


def survey(
    entry: Entry, path: Path, tasks: Sequence[Task] = (), watch: Callable[[Recording], None] | None = None
) -> Survey:
    found, sketches = Survey(entry, Corpus(path, entry), [Outcome(task) for task in tasks]), {}
    for recording, derived in found.corpus.recordings():
        found.recordings.append(describe(recording))
        found.derived.append(derived)
        sketches[recording.name] = sketch(recording)
        if watch:
            watch(recording)
        if tasks and not recording.problems:
            labels = [channel.label for channel in recording.eeg_channels]
            clean = preprocess(recording, labels, SHOWN_AS)
            found.trace = found.trace or _trace(recording, labels, clean)
            found.agreement[recording.name] = spatial_agreement(recording, clean)
            for outcome in found.outcomes:
                outcome.add(recording, clean)
    found.repeated = repeated(sketches)
    return found


def power_column(hz: float) -> str:
    return f"power_{hz:g}"


def _log_powers(
    recording: Recording, windows: Sequence[Window], seconds: float, hertz: Sequence[float]
) -> NDArray[np.float64]:
    """Over all channels, from the signal as it was recorded, since a stimulus may lie outside any filter's band."""
    rate = recording.sampling_rate
    count = max(1, int(seconds * rate) - 1)
    probes = np.hanning(count)[:, None] * np.exp(-2j * np.pi * np.outer(np.arange(count) / rate, hertz))
    pieces = (recording.eeg[:, (first := int(window.start_s * rate)) : first + count] for window in windows)
    powers = [np.abs((piece - piece.mean(axis=1, keepdims=True)) @ probes) ** 2 for piece in pieces]
    return np.array([np.log(power + 1e-12).mean(axis=0) for power in powers]).reshape(-1, len(hertz))


def _trace(recording: Recording, labels: list[str], clean: Signal) -> Trace:
    """From just before its first event."""
    start = max(0.0, min((event.onset_s for event in recording.events if event.onset_s), default=0) - 1)
    first, count = (round(seconds * SHOWN_AS.sampling_rate) for seconds in (start, _TRACE_SECONDS))
    events = [(each.onset_s, each.label) for each in recording.events if 0 <= each.onset_s - start < _TRACE_SECONDS]
    return Trace(recording.name, labels, start, clean[:, first : first + count].copy(), events)
