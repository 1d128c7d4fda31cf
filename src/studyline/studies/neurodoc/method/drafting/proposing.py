"""The tasks that a corpus's events and facts could support. Nothing here knows what they mean."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from statistics import median
from typing import Any

import numpy as np

from studyline.sources.eeg.recording import Recording
from studyline.sources.eeg.scan import RecordingScan
from studyline.studies.neurodoc.data.kernel import subject_key
from studyline.studies.neurodoc.data.language import NAMES_A_GROUP, value_key
from studyline.studies.neurodoc.data.splitting import natural
from studyline.studies.neurodoc.method.survey import Survey

Fields = dict[str, Any]
_ADMINISTRATIVE = re.compile(r"(bad[_ ]|edge\b|new segment|boundary|sync|comment|impedance)", re.IGNORECASE)
_START_OR_END = re.compile(r"(?<![a-z])(start|stop|end)s?(?![a-z])", re.IGNORECASE)
_NO_TARGETS = ("subject", "number", "session", "run", "trial", "device")
_PARADIGM_FACTS = ("task", "condition", "condition_2", "acquisition", "run", "session")
_MOST_CLASSES, _LEAST_EVENTS, _MOST_TASKS, _MOST_FOLDS = 8, 4, 4, 5
_LONGEST_WINDOW_S, _SHORTEST_WINDOW_S = 4.0, 0.8


class Observations:
    """What proposing needs beyond a scan, noted as the recordings pass."""

    def __init__(self) -> None:
        self.durations = defaultdict[str, list[float]](list)
        self.intervals = defaultdict[str, list[float]](list)
        self.levels = defaultdict[str, set[float]](set)

    def add(self, recording: Recording) -> None:
        onsets = np.unique([*(event.onset_s for event in recording.events), recording.duration_s, np.inf])
        for label in {event.label for event in recording.events}:
            own = [event for event in recording.events if event.label == label]
            starts = [event.onset_s for event in own]
            self.durations[label].append(median(event.duration_s for event in own))
            following = onsets[np.searchsorted(onsets, starts, "right").clip(max=len(onsets) - 1)]
            self.intervals[label].append(float(np.median(following - starts)))
        for name, values in recording.misc.items():
            self.levels[name].update(np.unique(values[np.isfinite(values)])[: _MOST_CLASSES + 1].tolist())

    def state_events(self) -> list[Fields]:
        """For the kernel: the stretches of each misc channel that holds a few codes."""
        return [
            {"name": f"{name}_{level:g}", "channel": name, "equals": int(level)}
            for name, levels in self.levels.items()
            if 2 <= len(levels) <= _MOST_CLASSES and all(level.is_integer() for level in levels)
            for level in sorted(levels)
        ]


def administrative_events(found: Survey) -> set[str]:
    """By their names. A `stop` that recurs within a recording is part of the experiment."""
    recurring = _recurring(found, times=3)
    return {
        label
        for label in found.tables["events"]
        if _ADMINISTRATIVE.match(label) or (_START_OR_END.search(label) and label not in recurring)
    }


def proposed_tasks(found: Survey, seen: Observations) -> dict[str, Fields]:
    """By name. Traits such as age are proposed only if nothing else is."""
    facts = [fact for fact in found.tables["info"] if fact not in _NO_TARGETS]
    facts = list({_division(found.recordings, fact): fact for fact in reversed(facts)}.values())[::-1]
    by_fact = {fact: task for fact in facts if (task := _fact_task(found.recordings, fact))}
    tasks = {"events": task} if (task := _event_task(found, seen)) else {}
    tasks |= {fact: task for fact, task in by_fact.items() if NAMES_A_GROUP.search(fact)}
    return {identifier(name): task for name, task in list((tasks or by_fact).items())[:_MOST_TASKS]}


def identifier(text: str, otherwise: str = "field") -> str:
    """Fit to name a task, a fact or a data set."""
    unaccented = "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
    name = re.sub("[^a-z0-9]+", "_", unaccented.casefold()).strip("_")
    return (name if name[:1].isalpha() else f"{otherwise}_{name}")[:40].strip("_")


def _division(recordings: list[RecordingScan], fact: str) -> tuple[int, ...] | str:
    """Equal for two names of groups that divide the recordings alike, which would make one task twice."""
    seen: dict[str, int] = {}
    groups = tuple(seen.setdefault(value_key(each.facts.get(fact, "")), len(seen)) for each in recordings)
    return groups if NAMES_A_GROUP.search(fact) else fact


def _recurring(found: Survey, times: int) -> set[str]:
    return {label for each in found.recordings for label, count in each.events.items() if count >= times}


def _event_task(found: Survey, seen: Observations) -> Fields | None:
    counts = {name: int(str(row["count"])) for name, row in found.tables["events"].items()}
    administrative = administrative_events(found)
    usable = [name for name, count in counts.items() if count >= _LEAST_EVENTS and name not in administrative]
    for is_trial in (_recurring(found, times=2).__contains__, lambda name: not name.casefold().startswith("resp")):
        if len(trials := list(filter(is_trial, usable))) >= 2:
            usable = trials
    labels = sorted(sorted(usable, key=counts.__getitem__, reverse=True)[:_MOST_CLASSES], key=natural)
    if len(labels) < 2:
        return None
    durations = [median(seen.durations[label]) for label in labels]
    derived = any(found.tables["events"][label]["level"] == "super" for label in labels)
    if derived or min(durations) >= 2 * _LONGEST_WINDOW_S:
        seconds = _LONGEST_WINDOW_S if min(durations) >= 2 * _LONGEST_WINDOW_S else 1
        epochs: Fields = {"method": "long_event", "events": labels, "tmin": 0, "tmax": _tenths(seconds), "overlap": 0}
    else:
        seconds = min(durations if min(durations) >= 0.5 else [median(seen.intervals[label]) for label in labels])
        seconds = min(max(seconds, _SHORTEST_WINDOW_S), _LONGEST_WINDOW_S)
        epochs = {"method": "event", "events": labels, "tmin": 0, "tmax": _tenths(seconds)}
    split = _split(
        [each for each in found.recordings if each.events.keys() & labels], lambda e: e.events.keys() & labels
    )
    task = _classification(epochs, {"route": "event"}, labels, split or {"by": "time_block", "folds": 3})
    return {"type": task["type"]} | _selection(found.recordings, labels) | task


def _selection(recordings: list[RecordingScan], labels: list[str]) -> Fields:
    """A `where` that leaves out the paradigms in which the events never occur."""
    for fact in _PARADIGM_FACTS:
        used = {each.facts.get(fact, "") for each in recordings if each.events.keys() & labels}
        if "" not in used and any(each.facts.get(fact) not in used for each in recordings):
            return {"where": {fact: sorted(used, key=natural)}}
    return {}


def _fact_task(recordings: list[RecordingScan], fact: str) -> Fields | None:
    known = [each for each in recordings if each.facts.get(fact, "unknown") != "unknown" and each.duration_s]
    values = sorted({value_key(each.facts[fact]): each.facts[fact] for each in known}.values(), key=natural)
    if len(values) < 2:
        return None
    seconds = min(median(each.duration_s or 0 for each in known), _LONGEST_WINDOW_S)
    epochs, label = (
        {"method": "segmentation", "length": _tenths(seconds), "overlap": 0},
        {"route": "info", "field": fact},
    )
    if len(values) <= _MOST_CLASSES and (split := _split(known, lambda each: [value_key(each.facts[fact])])):
        return _classification(epochs, label, values, split)
    if len(values) > 2 and all(re.fullmatch(r"-?\d+([.,]\d+)?", value) for value in values):
        fields = {"type": "regression", "epochs": epochs, "label": label, "level": "raw"}
        return fields | {"split": split, "metric": "r2"} if (split := _split(known, lambda _: ["any"])) else None
    return None


def _classification(epochs: Fields, label: Fields, values: list[str], split: Fields) -> Fields:
    classes = [{"y": y, "values": [value], "meaning": ""} for y, value in enumerate(values)]
    fields = {"type": "classification", "epochs": epochs, "label": label, "level": "raw", "classes": classes}
    return fields | {"split": split, "metric": "balanced_accuracy"}


def _split(recordings: list[RecordingScan], classes: Callable[[RecordingScan], Iterable[str]]) -> Fields | None:
    """The strictest under which every class is in two units or more. A person's trait is never split within them."""
    by_subject = defaultdict[str, set[str]](set)
    for each in recordings:
        by_subject[subject_key(each.facts.get("subject", ""))].update(classes(each))
    is_trait = len(by_subject) > 1 and all(len(own) == 1 for own in by_subject.values())
    for by, keys in (("subject", ["subject"]), ("session", ["subject", "session"]), ("run", [])):
        if all(each.facts.get(key) for each in recordings for key in keys) and (by == "subject" or not is_trait):
            units = defaultdict[str, set[object]](set)
            for each in recordings:
                run = (each.facts.get("subject"), each.facts.get("session"), each.facts.get("run", each.name))
                for name in classes(each):
                    units[name].add(run[: len(keys) or None])
            if (fewest := min(map(len, units.values()))) >= 2:
                return {"by": by, "folds": min(fewest, _MOST_FOLDS)}
    return None


def _tenths(seconds: float) -> float:
    rounded = max(math.floor(10 * seconds + 1e-6), 1) / 10
    return int(rounded) if rounded.is_integer() else rounded
