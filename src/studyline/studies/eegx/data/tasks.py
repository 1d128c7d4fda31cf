"""The tasks that EEG-X takes from NeuroDoc."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from studyline.errors import InputError, listing, suggestion
from studyline.studies.neurodoc import BenchmarkTask

Folders = Mapping[tuple[str, ...], Path]
_LONGEST_EVOKED_S = 1.5


def title(task: BenchmarkTask) -> str:
    return f"{task.dataset}.{task.definition.name}"


def is_evoked(method: str, seconds: float) -> bool:
    """Whether a task's windows are so short, and locked to events, that it probably concerns a wave's shape."""
    return method == "event" and seconds <= _LONGEST_EVOKED_S


def classified(entries: Folders, windows: Folders, warnings: list[str] | None = None) -> list[BenchmarkTask]:
    tasks = BenchmarkTask.all_in(entries, windows)
    if warnings is not None and (others := [title(task) for task in tasks if not task.definition.classes]):
        warnings.append(f"EEG-X classifies, so it leaves out {listing(others)}. NeuroDoc can regress on its encoder.")
    return [task for task in tasks if task.definition.classes]


def chosen_task(tasks: Sequence[BenchmarkTask], predicts: str | None) -> BenchmarkTask | None:
    """`predicts` may name a data set alone, for its first task."""
    if not predicts:
        return next(iter(tasks), None)
    if not (named := [task for task in tasks if predicts in (title(task), task.dataset)]):
        raise InputError(
            f"predicts: there is no task '{predicts}' with classes. {suggestion(predicts, map(title, tasks))}"
        )
    return named[0]
