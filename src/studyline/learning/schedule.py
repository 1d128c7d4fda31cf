"""Optimisers with their learning rate's course, as Lightning takes them."""

import math
from typing import Any

import torch

_WARM_UP, _WEIGHT_DECAY = 0.1, 0.05


def optimisation(module: torch.nn.Module, learning_rate: float, steps: int) -> Any:
    """AdamW, `scheduled`."""
    return scheduled(
        torch.optim.AdamW(module.parameters(), learning_rate, weight_decay=_WEIGHT_DECAY, fused=True), steps
    )


def scheduled(optimiser: torch.optim.Optimizer, steps: int) -> Any:
    """A linear warm-up and a cosine decay."""

    def factor(step: int) -> float:
        return min(1, (step + 1) / (_WARM_UP * steps)) * (1 + math.cos(math.pi * step / steps)) / 2

    return [optimiser], [{"scheduler": torch.optim.lr_scheduler.LambdaLR(optimiser, factor), "interval": "step"}]


def in_epochs(steps: int, most: int) -> tuple[list[int], int]:
    """The steps of an epoch, and the number of epochs, for a fit in which each step draws its own batch."""
    epochs = math.ceil(steps / most)
    return list(range(math.ceil(steps / epochs))), epochs
