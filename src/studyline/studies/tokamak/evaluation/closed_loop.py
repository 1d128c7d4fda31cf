"""Held-out shots run again under a controller, in the simulator or in a learned model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
import polars as pl
import torch

from studyline.evidence.splits import assign_folds
from studyline.sources.shots import Values
from studyline.studies.tokamak.data.machine import Machine
from studyline.studies.tokamak.method.controller import Controller
from studyline.studies.tokamak.method.converter import Converter, Diagnostics
from studyline.studies.tokamak.method.dynamics import Ensemble, Imagined
from studyline.studies.tokamak.method.logs import Logs
from studyline.studies.tokamak.method.pi import PI
from studyline.studies.tokamak.method.task import Task
from studyline.studies.tokamak.settings import Simulated


@dataclass(frozen=True)
class Trials:
    """Arrays are steps × shots × channels, in the files' units."""

    logs: Logs
    task: Task
    shots: pl.DataFrame
    commands: Values
    replayed: Values
    targets: Values
    scored: np.ndarray
    """Steps × shots: from the hand-over to the shot's end."""

    @classmethod
    def of(cls, logs: Logs, task: Task, most: int) -> Self:
        """A shot's targets are profiles that it had itself, at times that its name fixes, so they are within reach."""
        shots, discharges, control = logs.shots.head(most), logs.discharges, task.control
        first, lengths = shots["first"].to_numpy(), shots["length"].to_numpy()
        steps = np.arange(lengths.max())[:, None]
        rows, which = first + np.minimum(steps, lengths - 1), (steps[:, 0] - control.lead_in).clip(0) // control.hold
        moments = np.array([assign_folds(shots["name"], 2**31, each) % lengths for each in range(which.max() + 1)])
        targets = discharges.state[first + moments[which]][..., task.channels]
        scored = (control.lead_in <= steps) & (steps < lengths - 1)
        return cls(logs, task, shots, discharges.actuators[rows], discharges.replayed[rows], targets, scored)


class Plant(Protocol):
    def signals(self) -> Values: ...

    def advance(self, delivered: Values) -> Values:
        """Returns the state's channels."""


class InSimulator:
    def __init__(self, trials: Trials, source: Simulated) -> None:
        self._machine = Machine(source, trials.shots["name"].cast(int).to_list(), trials.commands[0], repeat=1)

    def signals(self) -> Values:
        return self._machine.signals()

    def advance(self, delivered: Values) -> Values:
        self._machine.command(delivered)
        return self._machine.profiles.reshape(len(delivered), -1)


class InModel:
    """The logged shot until the hand-over, and then the ensemble. Its signals are the converter's."""

    def __init__(self, trials: Trials, ensemble: Ensemble, converter: Converter) -> None:
        torch.manual_seed(0)
        self._scales, self._lead_in, self._step = trials.logs.scales, trials.task.control.lead_in, 0
        shots = torch.arange(trials.shots.height)
        self._logged = trials.logs.stretch(shots, 0, len(trials.commands) + 1)
        self._plasma = Imagined(ensemble, trials.logs.stretch(shots, 0, self._lead_in + 1))
        self._diagnostics = Diagnostics(converter, self._logged.state[0], converted=True)

    def signals(self) -> Values:
        held = self._diagnostics.read(self._state).where(~self._diagnostics.dropped, torch.nan)
        return self._scales.realtime.undone(held.cpu().numpy())

    def advance(self, delivered: Values) -> Values:
        self._step += 1
        if self._step > self._lead_in:
            commands = torch.tensor(self._scales.actuators(delivered)).to(self._plasma.state)
            self._plasma.advance(commands, self._logged.replayed[self._step], torch.randn_like(self._plasma.state))
        return self._scales.profiles(self._state.cpu().numpy())

    @property
    def _state(self) -> torch.Tensor:
        return self._plasma.state if self._step > self._lead_in else self._logged.state[self._step]


Place = Callable[[Trials], Plant]


@dataclass(frozen=True)
class Run:
    """Steps × shots × channels. A profile is the one that followed the step's command."""

    profiles: Values
    commands: Values
    errors: Values
    """Each shot's root mean square, over its radii and scored steps. NaN if it has none."""


def run(controller: Controller | PI | None, trials: Trials, place: Place, weakened: Values | None = None) -> Run:
    """Without a controller, the logged commands are replayed.

    Args:
        weakened: The share of each actuator that arrives once the first target has passed. Only the steps from then
            on are scored.
    """
    plant, control, memory = place(trials), trials.task.control, None
    profiles, commands = [], [trials.commands[0]]
    for step, logged in enumerate(trials.commands):
        engaged, command = step >= control.lead_in, logged
        if controller:
            target = trials.targets[step] if engaged else None
            command, memory = controller.step(memory, plant.signals(), commands[-1], target, trials.replayed[step])
        else:
            plant.signals()  # draws the noise that a controller would have met
        commands.append(command if engaged else logged)
        share = weakened if weakened is not None and step >= control.lead_in + control.hold else 1
        profiles.append(plant.advance(commands[-1] * share)[:, trials.task.channels])
    scored = trials.scored.copy()
    scored[: 0 if weakened is None else control.lead_in + control.hold] = False
    squares = np.square(np.array(profiles) - trials.targets).mean(-1).sum(0, where=scored)
    return Run(
        np.array(profiles), np.array(commands[1:]), np.sqrt(squares / np.where(scored.any(0), scored.sum(0), np.nan))
    )
