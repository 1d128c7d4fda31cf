"""What a corpus holds, found with one file in memory at a time."""

import math
from collections import Counter
from pathlib import Path

from pydantic import BaseModel

from studyline.errors import InputError
from studyline.progress import counter
from studyline.sources.eeg.files import find_files
from studyline.sources.eeg.montages import positions
from studyline.sources.eeg.reader import read_recordings
from studyline.sources.eeg.recording import Position, Recording
from studyline.sources.eeg.repeats import Sketch, repeated, sketch
from studyline.sources.eeg.settings import Reading


class ChannelScan(BaseModel):
    name: str
    """As in the file."""
    type: str
    label: str
    position: Position | None
    bad: bool = False


class RecordingScan(BaseModel):
    name: str
    sampling_rate: float | None
    duration_s: float | None
    """Unknown when the rate is."""
    channels: list[ChannelScan]
    events: dict[str, int]
    """How often each label occurs."""
    misc: list[str]
    facts: dict[str, str]
    warnings: list[str]
    problems: list[str]


class Scan(BaseModel):
    recordings: list[RecordingScan]
    repeated: list[list[str]]
    """Groups of recordings that hold the same signal."""
    unreadable: dict[str, str]
    """The cause, by file."""


def describe(recording: Recording) -> RecordingScan:
    timed = not math.isnan(recording.sampling_rate)
    return RecordingScan(
        name=recording.name,
        sampling_rate=recording.sampling_rate if timed else None,
        duration_s=recording.duration_s if timed else None,
        channels=[ChannelScan.model_validate(channel, from_attributes=True) for channel in recording.channels],
        events=dict(sorted(Counter(event.label for event in recording.events).items())),
        misc=list(recording.misc),
        facts=recording.facts,
        warnings=list(recording.warnings),
        problems=list(recording.problems),
    )


def scan(path: Path, reading: Reading, progress: bool = False) -> Scan:
    """Read every recording in a file or folder. A file that cannot be read is listed, and stops nothing."""
    if reading.montage:
        positions(reading.montage)  # a misspelt one is the settings' fault, not each file's
    if not (files := find_files(path, reading)):
        raise InputError(
            f"{path}: holds no recording. Expected EDF, BDF, GDF, BrainVision, EEGLAB, FIF, CSV or Parquet."
        )
    recordings: list[RecordingScan] = []
    sketches: dict[str, Sketch] = {}
    unreadable = {}
    for name, file in counter("scan", "file", files.items(), quiet=not progress):
        try:
            found = [(describe(recording), sketch(recording)) for recording in read_recordings(file, name, reading)]
        except InputError as error:
            unreadable[name] = " ".join(fault.removeprefix(f"{name}: ") for fault in error.faults)
            continue
        recordings += [described for described, _ in found]
        sketches |= {described.name: own for described, own in found}
    return Scan(recordings=recordings, repeated=repeated(sketches), unreadable=unreadable)
