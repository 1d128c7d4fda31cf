"""The policy is trained offline: in rollouts of the frozen ensemble, seen through the converter.

A rollout begins as a logged shot, so that the recurrent states hold its regime. The gradient of the reward then runs
back through the model itself.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from studyline.learning.fit import repeatable
from studyline.studies.tokamak.method.actor import Actor
from studyline.studies.tokamak.method.controller import Controller
from studyline.studies.tokamak.method.converter import Converter, Diagnostics, signals_along
from studyline.studies.tokamak.method.dynamics import Ensemble, Imagined
from studyline.studies.tokamak.method.fitting import Fitting
from studyline.studies.tokamak.method.logs import Logs
from studyline.studies.tokamak.method.observer import Observer, train_observer
from studyline.studies.tokamak.method.task import Task
from studyline.studies.tokamak.settings import Latent, Training

_LONGEST_LEAD_IN = 4  # times the task's, so that the policy also meets a context that has settled
_HINDSIGHT = (3, 12)


@dataclass(frozen=True)
class Variant:
    """By default, the whole method."""

    context: bool = True
    converted: bool = True
    stack: int = 1
    imitates: bool = False


@dataclass(frozen=True)
class Offline:
    """All that a policy is trained from."""

    logs: Logs
    ensemble: Ensemble
    converter: Converter
    task: Task


def train_controller(
    offline: Offline, variant: Variant, latent: Latent, training: Training, fitting: Fitting
) -> tuple[Controller, dict[str, list[float]]]:
    """With the losses of its parts."""
    logs, observer, curves = offline.logs, None, {}
    if variant.context:
        parts = logs, offline.ensemble, offline.converter
        observer, curves["context"] = train_observer(*parts, variant.converted, latent, fitting)
    with repeatable(fitting.seed, fitting.compute):
        learner = _Learner(offline, variant, observer, training)
    loss = learner.imitation_loss if variant.imitates else learner.rollout_cost
    curves["policy"] = fitting("policy", learner.actor, loss, training.steps, training.learning_rate)
    return Controller.of(learner.actor, observer, variant.stack, offline.task, logs), curves


class _Learner:
    def __init__(self, offline: Offline, variant: Variant, observer: Observer | None, training: Training) -> None:
        self.offline, self.variant, self.observer, self.plan = offline, variant, observer, training
        logs, task = offline.logs, offline.task
        self.tracked = task.scores(logs.scales)
        frame = logs.realtime.shape[1] + logs.actuators.shape[1] + logs.replayed.shape[1]
        inputs = variant.stack * frame + len(self.tracked) + (observer.last.out_features if observer else 0)
        self.actor = Actor(inputs, training.width, task, logs.scales)
        # With these, squared scores add up to the profile's squared error, as a share of its variance in the logs.
        squares = np.square(logs.scales.decoding[:, task.channels]).sum(1)
        variance = logs.discharges.state[logs.discharges.rows("training")][:, task.channels].var(0).sum()
        self.weights = torch.tensor(squares / variance, dtype=torch.float32, device=logs.device)

    def rollout_cost(self) -> Tensor:
        """Minus the mean reward."""
        logs, control, plan, observer = self.offline.logs, self.offline.task.control, self.plan, self.observer
        longest = max(control.lead_in, min(_LONGEST_LEAD_IN * control.lead_in, int(logs.lengths.median()) - 1))
        lead_in = int(torch.randint(control.lead_in, longest + 1, ()))
        shots = logs.some(plan.batch_size, longer_than=lead_in)
        starts = (torch.rand(plan.batch_size) * (logs.lengths[shots] - lead_in)).long()
        past, future = logs.stretch(shots, starts, lead_in + 1), logs.stretch(shots, starts + lead_in + 1, plan.horizon)
        targets = self._targets(shots)
        plasma = Imagined(self.offline.ensemble, past)
        diagnostics = Diagnostics(self.offline.converter, past.state[0], self.variant.converted)
        seen = torch.cat([torch.stack([diagnostics.read(state) for state in past.state]), past.known], -1)
        frames = deque([seen[0]] * self.variant.stack + list(seen), maxlen=self.variant.stack)
        memory, costs = observer.along(seen)[1] if observer else None, []
        for target, replayed in zip(targets, future.replayed, strict=True):
            context = [observer.last(memory)] if observer else []
            commands = self.actor(torch.cat([*frames, target[:, self.tracked], *context], -1), plasma.applied)
            effort = (commands - plasma.applied).square().mean()
            disagreement = plasma.advance(commands, replayed, torch.randn_like(plasma.state))
            misses = (plasma.state - target).square() + plan.pessimism * disagreement
            costs.append((misses @ self.weights).mean() + plan.effort * effort)
            frames.append(torch.cat([diagnostics.read(plasma.state), commands, replayed], -1))
            memory = observer.cell(frames[-1], memory) if observer else None
        return torch.stack(costs).mean()

    def imitation_loss(self) -> Tensor:
        """The logged commands, given as the target what in hindsight they led to."""
        logs, ahead = self.offline.logs, int(torch.randint(*_HINDSIGHT, ()))
        drawn = logs.draw(
            logs.some(self.plan.batch_size), self.offline.task.control.lead_in + self.plan.horizon + ahead
        )
        frames = torch.cat([signals_along(self.offline.converter, drawn.state, True), drawn.known], -1)[:-ahead]
        context = [self.observer.along(frames)[0]] if self.observer else []
        inputs = torch.cat([frames, drawn.state[ahead:, :, self.tracked], *context], -1)
        errors = self.actor(inputs, drawn.applied[:-ahead]) - drawn.commands[:-ahead]
        return torch.square(errors)[drawn.real[ahead:]].mean()

    def _targets(self, shots: Tensor) -> Tensor:
        """Horizon × shots × scores. They step at a random phase, so that no clock can foretell it."""
        hold, horizon = self.offline.task.control.hold, self.plan.horizon
        moments = self.offline.logs.moments(shots, horizon // hold + 2)
        which = (torch.arange(horizon)[:, None] + torch.randint(hold, (len(shots),))) // hold
        return moments[which, torch.arange(len(shots))]
