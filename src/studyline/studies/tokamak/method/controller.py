"""A trained policy as the step in `runtime`. What is scored, stored and exported is that one function."""

import inspect
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from studyline.learning.weights import load_weights, save_weights
from studyline.sources.shots import Channel
from studyline.studies.tokamak.data.discharges import Layout
from studyline.studies.tokamak.method import runtime
from studyline.studies.tokamak.method.actor import Actor
from studyline.studies.tokamak.method.logs import Logs
from studyline.studies.tokamak.method.observer import Observer
from studyline.studies.tokamak.method.runtime import Arrays, run_step
from studyline.studies.tokamak.method.task import Task

_FILE, EXPORT = "controller.safetensors", "controller.py"


@dataclass(frozen=True)
class Controller:
    """`channels` names the values that `step` takes and gives, in their order."""

    _weights: Arrays
    _layout: Layout
    _target: tuple[Channel, ...]

    @classmethod
    def of(cls, actor: Actor, observer: Observer | None, stack: int, task: Task, logs: Logs) -> Self:
        scales, layout, tensors = logs.scales, logs.discharges.layout, actor.state_dict()
        if observer:
            tensors |= observer.cell.state_dict(prefix="cell.") | observer.last.state_dict(prefix="context.")
        frame = (scales.realtime, scales.actuators, scales.replayed)
        weights = {name: each.cpu().double().numpy() for name, each in tensors.items()} | {
            "stack": np.array([float(stack)]),
            "signals.centre": scales.realtime.centre,
            "frame.centre": np.concatenate([each.centre for each in frame]),
            "frame.size": np.concatenate([each.size for each in frame]),
            "target.centre": scales.centre[task.channels],
            "target.encoding": scales.encoding[np.ix_(task.channels, task.scores(scales))],
            "lead_in": np.array([float(task.control.lead_in)]),
            "low": task.low,
            "high": task.high,
            "rate": task.rate,
        }
        return cls(weights, layout, tuple(layout.state[each] for each in task.channels))

    @classmethod
    def load(cls, folder: Path | str) -> Self:
        """From a pipeline's `model` folder."""
        tensors, described = load_weights(Path(folder) / _FILE, tuple[Layout, tuple[Channel, ...]])
        return cls({name: each.numpy() for name, each in tensors.items()}, *described)

    def save(self, folder: Path) -> None:
        tensors = {name: torch.tensor(each) for name, each in self._weights.items()}
        save_weights(folder / _FILE, tensors, (self._layout, self._target))

    @property
    def period(self) -> float:
        """The time from one step to the next, in the logs' unit."""
        return self._layout.step

    @property
    def lead_in(self) -> int:
        """The steps for which it must watch a shot, before it is given a target."""
        return int(self._weights["lead_in"][0])

    @property
    def channels(self) -> dict[str, tuple[Channel, ...]]:
        layout = self._layout
        return {
            "signals": layout.realtime,
            "applied": layout.actuators,
            "target": self._target,
            "replayed": layout.replayed,
        }

    def step(
        self, memory: Arrays | None, signals: Any, applied: Any, target: Any = None, replayed: Any = ()
    ) -> tuple[Any, Arrays]:
        """The command, and the memory for the next call. `memory` is None as a shot begins."""
        return run_step(self._weights, memory, signals, applied, target, replayed)

    def export(self, file: Path | str) -> None:
        """As one Python file that needs only NumPy."""
        names = {role: list(map(str, channels)) for role, channels in self.channels.items()}
        arrays = "".join(
            f'    "{name}": np.array({json.dumps(each.tolist())}),\n' for name, each in sorted(self._weights.items())
        )
        ending = f"""

PERIOD = {self.period!r}
LEAD_IN = {self.lead_in}
CHANNELS = {names!a}
WEIGHTS = {{
{arrays}}}


def step(memory, signals, applied, target=None, replayed=()):
    return run_step(WEIGHTS, memory, signals, applied, target, replayed)
"""
        Path(file).write_text(inspect.getsource(runtime) + ending, encoding="utf-8")
