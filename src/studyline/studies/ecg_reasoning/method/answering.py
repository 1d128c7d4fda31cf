"""Asking a responder every sample, on its own ECG and on another patient's."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from studyline.learning.language.client import Client
from studyline.learning.language.messages import Dialogue
from studyline.progress import counter
from studyline.studies.ecg_delineation import Delineator
from studyline.studies.ecg_reasoning.data.samples import Sample, write_samples
from studyline.studies.ecg_reasoning.data.signals import Key, Signals
from studyline.studies.ecg_reasoning.method.protocol import chart, interview
from studyline.studies.ecg_reasoning.method.reading import Reading
from studyline.studies.ecg_reasoning.method.responder import respond, unanswered
from studyline.studies.ecg_reasoning.settings import Protocol

OWN, SWAPPED = "own", "swapped"
Task = tuple[str, int]
"""A condition, and a sample's place."""


def _by_ecg(samples: list[Sample], signals: Signals, swap: bool, seed: int) -> dict[Key, list[Task]]:
    """Grouped, so that each ECG is measured or drawn once, and a local model encodes its chart once."""
    tasks, others = defaultdict(list), signals.swapped(seed) if swap else {}
    for index, sample in enumerate(samples):
        tasks[sample.ecg].append((OWN, index))
        if others:
            tasks[others[sample.ecg]].append((SWAPPED, index))
    return tasks


def _store(folder: Path, answered: dict[Task, Sample]) -> None:
    for condition in {condition for condition, _ in answered}:
        write_samples(
            (answered[task] for task in sorted(answered) if task[0] == condition), folder / f"{condition}.jsonl"
        )


def store_measured(folder: Path, samples: list[Sample], signals: Signals, weights: Path | None, seed: int) -> list[str]:
    """Returns warnings."""
    delineator, answered, faults = Delineator.load(weights), {}, []
    for key, tasks in counter("measuring", "record", _by_ecg(samples, signals, True, seed).items()):
        reading = Reading(signals.read(key), delineator)
        faults += [f"{reading.ecg.name}: {fault}" for fault in reading.faults[:1]]
        for condition, index in tasks:
            sample = samples[index]
            answered[condition, index] = sample.answered(
                respond(reading, sample.metadata.target_dx, unanswered(sample))
            )
    _store(folder, answered)
    return [
        f"The measuring responder cannot judge {len(faults):,} ECGs, and fails their samples. {each}."
        for each in faults[:1]
    ]


def store_replies(
    folder: Path,
    samples: list[Sample],
    signals: Signals,
    client: Client,
    protocol: Protocol,
    seed: int,
    say: Callable[[str], None],
) -> list[str]:
    """Returns warnings."""
    tasks = {task: key for key, own in _by_ecg(samples, signals, protocol.swap, seed).items() for task in own}
    calls = sum(len(samples[index].questions) for _, index in tasks)
    say(f"{client.model.label}: {calls:,} calls, less any that are kept")
    drawn = lru_cache(maxsize=2)(lambda key: chart(signals.read(key), protocol.chart_pixels))

    def dialogue(sample: Sample, key: Key) -> Dialogue[tuple[Sample, int]]:  # its chart is drawn when its turn comes
        return (yield from interview(sample, drawn(key), protocol))

    done = client.converse([dialogue(samples[index], key) for (_, index), key in tasks.items()])
    _store(folder, {task: sample for task, (sample, _) in zip(tasks, done, strict=True)})
    too_long = sum(count for _, count in done)
    return [f"{client.model.label}: {too_long:,} prompts were too long for it, and count as wrong."] * bool(too_long)
