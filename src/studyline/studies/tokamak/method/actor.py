"""The policy's network. Whatever its weights, a command keeps within the limits and the rates."""

import torch
from torch import Tensor, nn

from studyline.studies.tokamak.method.scales import Scales
from studyline.studies.tokamak.method.task import Task


class Actor(nn.Module):
    low: Tensor
    high: Tensor
    rate: Tensor

    def __init__(self, inputs: int, width: int, task: Task, scales: Scales) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(inputs, width), nn.Linear(width, width)
        self.last, self.direct = nn.Linear(width, len(task.low)), nn.Linear(inputs, len(task.low), bias=False)
        for weights in (*self.last.parameters(), self.direct.weight):
            nn.init.zeros_(weights)
        scale = scales.actuators
        for name, values in {"low": scale(task.low), "high": scale(task.high), "rate": task.rate / scale.size}.items():
            self.register_buffer(name, torch.tensor(values).float())

    def forward(self, inputs: Tensor, applied: Tensor) -> Tensor:
        """It names a level, and the command moves towards that as far as the rate allows."""
        hidden = nn.functional.silu(self.second(nn.functional.silu(self.first(inputs))))
        level = self.low.lerp(self.high, torch.sigmoid(self.last(hidden) + self.direct(inputs)))
        return (applied + self.rate * torch.tanh((level - applied) / self.rate)).clamp(self.low, self.high)
