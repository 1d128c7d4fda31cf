"""Two simulated corpora, written in real formats so that the real readers run. Their bytes never vary."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from studyline.sources.eeg.simulation import (
    HEADBAND,
    Signal,
    background,
    rhythm,
    simulated_folder,
    write_edf,
    write_headband_csv,
)
from studyline.studies.neurodoc.settings import Dataset

_CAP = ("F3", "F4", "C3", "Cz", "C4", "P3", "P4", "Oz")


def recordings_of(dataset: Dataset) -> Path:
    return dataset.path or simulated_folder(write_imagery if dataset.simulated == "imagery" else write_oddball)


def write_imagery(folder: Path, subjects: int = 12) -> None:
    """A BIDS tree of EDF files: 10 s with eyes open, 10 s with eyes closed, then 15 imagined movements of each hand.

    Imagery weakens the mu rhythm over the other hemisphere. Alpha grows with closed eyes, and slows with age.
    """
    rate, people = 128, []
    for subject in range(1, subjects + 1):
        random, name = np.random.default_rng([0, subject]), f"sub-{subject:02}"
        age, hands = int(random.integers(20, 76)), random.permutation(["left", "right"] * 15)
        events = [(1.0, 10.0, "eyes_open"), (11.0, 10.0, "eyes_closed")]
        events += [(22.0 + 3 * trial, 2.0, str(hand)) for trial, hand in enumerate(hands)]
        time, peak = np.arange(113 * rate) / rate, 11.8 - 0.045 * age + random.normal(0, 0.2)
        kept = random.uniform(0.5, 0.85)
        rhythms = [  # each with its weight on the channels
            ((2, 0, 7, 2, 0, 2, 0, 0), rhythm(random, time, peak + 1) * _gain(time, events, "right", kept)),
            ((0, 2, 0, 2, 7, 0, 2, 0), rhythm(random, time, peak + 1) * _gain(time, events, "left", kept)),
            ((1, 1, 2, 2, 2, 5, 5, 8), rhythm(random, time, peak) * _gain(time, events, "eyes_closed", 2)),
        ]
        eeg = background(random, len(_CAP), time) + sum(np.outer(weights, wave) for weights, wave in rhythms)
        (place := folder / name / "eeg").mkdir(parents=True)
        write_edf(place / f"{name}_task-imagery_eeg.edf", eeg * random.uniform(0.7, 1.4, (len(_CAP), 1)), _CAP, rate)
        table = pl.DataFrame(events, ["onset", "duration", "trial_type"], orient="row")
        table.write_csv(place / f"{name}_task-imagery_events.tsv", separator="\t")
        people.append({"participant_id": name, "age": age, "sex": "FM"[subject % 2]})
    pl.DataFrame(people).write_csv(folder / "participants.tsv", separator="\t")
    described = {"Name": "Simulated motor imagery", "BIDSVersion": "1.9.0"}
    (folder / "dataset_description.json").write_text(json.dumps(described), encoding="utf-8")


def write_oddball(folder: Path, subjects: int = 6) -> None:
    """A headband's CSV files, of 100 stimuli each. The 20 targets evoke a wave at about 350 ms."""
    rate = 256
    for subject in range(1, subjects + 1):
        random, time = np.random.default_rng([1, subject]), np.arange(85 * rate) / rate
        eeg, markers = background(random, len(HEADBAND), time), np.zeros(len(time), int)
        onsets = ((2 + 0.8 * np.arange(100) + random.uniform(0, 0.1, 100)) * rate).astype(int)
        markers[onsets] = random.permutation([1] * 80 + [2] * 20)
        wave = np.exp(-0.5 * ((time[:rate] - random.normal(0.35, 0.02)) / 0.05) ** 2)
        evoked = np.outer([-1, 0.2, 0.2, -1], random.uniform(5, 10) * wave)
        for onset in np.flatnonzero(markers == 2):
            eeg[:, onset : onset + rate] += evoked
        (place := folder / f"subject{subject}").mkdir(parents=True)
        write_headband_csv(place / "oddball.csv", eeg, rate, markers)


def _gain(time: Signal, events: Sequence[tuple[float, float, str]], label: str, factor: float) -> Signal:
    gain = np.ones(len(time))
    for onset, duration, _ in (event for event in events if event[2] == label):
        gain[(time >= onset) & (time < onset + duration)] = factor
    return gain
