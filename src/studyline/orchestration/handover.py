"""A task in another process: the worker's side, and the side that waits for it."""

import threading
from collections.abc import Callable
from dataclasses import replace

from studyline.orchestration.task import Made, Task
from studyline.progress import Say

POLL_SECONDS = 0.5
_PROGRESS = "progress.txt"


def run_as_worker(task: Task) -> Made:
    """A worker starts no workers of its own. Its progress goes through the folder that both sides see."""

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
