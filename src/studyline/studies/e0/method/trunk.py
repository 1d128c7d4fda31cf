"""The network that every head shares: a residual perceptron over the whole chunk."""

import math

import torch
from torch import Tensor, nn

from studyline.studies.e0.settings import Network

_CLOCK = 8


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.wide, self.narrow = nn.Linear(width, 2 * width), nn.Linear(width, width, bias=False)

    def forward(self, stream: Tensor) -> Tensor:
        gate, value = self.wide(nn.functional.layer_norm(stream, stream.shape[-1:])).chunk(2, -1)
        return torch.add(stream, self.narrow(nn.functional.silu(gate) * value))


class Trunk(nn.Module):
    def __init__(self, inputs: int, outputs: int, shape: Network) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(inputs + _CLOCK, shape.width), nn.Linear(shape.width, outputs)
        self.blocks = nn.Sequential(*(Block(shape.width) for _ in range(shape.depth)))
        for weights in self.last.parameters():
            nn.init.zeros_(weights)

    def forward(self, context: Tensor, tau: Tensor | float = 0.0, *noisy: Tensor) -> Tensor:
        """`tau` runs from 0 for pure noise to 1 for none, and may be a column with one for each chunk."""
        orders = torch.arange(1, _CLOCK + 1, device=context.device)
        clock = torch.cos(math.pi * orders * tau).expand(len(context), -1)
        stream = self.blocks(context + self.first(torch.cat([*noisy, clock], 1)))
        return torch.as_tensor(self.last(nn.functional.layer_norm(stream, stream.shape[-1:])))


def training_times(values: Tensor) -> Tensor:
    """A column of τ from Beta(1, 1.5), which favours noise. It stops short of 1, where the likelihood has no width."""
    return 0.999 * (1 - torch.rand_like(values[:, :1]) ** (1 / 1.5))


def noise(generator: torch.Generator, *shape: int) -> Tensor:
    return torch.randn(shape, generator=generator, device=generator.device)
