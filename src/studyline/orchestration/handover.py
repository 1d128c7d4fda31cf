"""A task in another process: the worker's side, and the side that waits for it."""

import pickle
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from studyline.errors import UnavailableError
from studyline.orchestration import workspace_code
from studyline.orchestration.catalogue import find_study
from studyline.orchestration.code import CodeIndex, refuse_edited
from studyline.orchestration.task import Made, Task
from studyline.progress import Say

POLL_SECONDS = 0.5
_PROGRESS = "progress.txt"


@dataclass(frozen=True)
class Parcel:
    """A task, packed so that a scheduler can pass it on without the classes of a lab's own settings."""

    root: Path
    study: str
    packed: bytes

    @classmethod
    def of(cls, task: Task) -> Self:
        return cls(task.root, task.settings.study, pickle.dumps(task))

    def open(self) -> Task:
        """With the workspace's code as it is now, which must be that which the run hashed."""
        workspace_code.forget()
        found = find_study(self.study, self.root)
        task: Task = pickle.loads(self.packed)
        if found.origin != "shipped":
            asset = task.study.asset(task.asset)
            refuse_edited(task.ingredients.code)
            if (
                CodeIndex().hashes(step.function for step in (asset, *task.study.checks_of(asset)))
                != task.ingredients.code
            ):
                raise UnavailableError(f"A worker has other code for {self.study} than this run. Run it again.")
        return task


def run_as_worker(parcel: Parcel) -> Made:
    """A worker starts no workers of its own. Its progress goes through the folder that both sides see."""
    task = parcel.open()

    def say(message: str) -> None:
        # The folder goes when a run is stopped, and this then ends the abandoned task too.
        with (task.scratch / _PROGRESS).open("a", encoding="utf-8") as progress:
            print(message, file=progress)

    alone = task.settings.compute.model_copy(update={"workers": 1})
    return replace(task, settings=task.settings.model_copy(update={"compute": alone})).run(say)


def progress_relay(task: Task, say: Say, stop: threading.Event) -> Callable[[], None]:
    """A function to call while waiting. It passes on what the worker has said, and raises if the run is to stop."""
    file, relayed = task.scratch / _PROGRESS, 0

    def relay() -> None:
        nonlocal relayed
        if stop.is_set():
            raise InterruptedError("The run was stopped.")
        lines = file.read_bytes().split(b"\n")[:-1] if file.exists() else []
        for line in lines[relayed:]:
            say(line.decode())
        relayed = len(lines)

    return relay
