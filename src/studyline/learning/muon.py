"""Muon (Jordan and others, 2024): momentum, with each layer's step made orthogonal.

torch's own takes no convolutions, and works in a 16-bit type that most CPUs only emulate.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _WEIGHT_DECAY = 0.9, 0.05
_STEP_RMS = 0.2  # as AdamW's steps have, so that learning rates carry over
_QUINTIC, _ITERATIONS = (3.4445, -4.7750, 2.0315), 5


class Muon(torch.optim.Optimizer):
    """A bias or a scale is taken for a matrix of one row, so its step is merely normalised."""

    def __init__(self, parameters: Iterable[Tensor], learning_rate: float) -> None:
        super().__init__(parameters, {"lr": learning_rate})

    def step(self, closure: Any = None) -> Any:
        loss = closure() if closure else None
        with torch.no_grad():
            for group in self.param_groups:
                for weights in group["params"]:
                    momentum = self.state[weights].setdefault("momentum", torch.zeros_like(weights))
                    ahead = weights.grad.lerp(momentum.lerp_(weights.grad, 1 - _MOMENTUM), _MOMENTUM)
                    step = orthogonal(_rows(ahead))
                    weights.mul_(1 - group["lr"] * _WEIGHT_DECAY * (weights.ndim > 1))
                    _rows(weights).sub_(step, alpha=group["lr"] * _STEP_RMS * max(step.shape) ** 0.5)
        return loss


def _rows(weights: Tensor) -> Tensor:
    """A view with a row for each output. A convolution's weights must be stored with their channels last."""
    return weights.permute(0, 2, 3, 1).view(len(weights), -1) if weights.ndim == 4 else weights.view(1, -1)


def orthogonal(matrix: Tensor) -> Tensor:
    """With its singular values brought near 1. The Newton–Schulz steps are taken on the small Gram matrix."""
    matrix = matrix / (matrix.norm() + 1e-12)
    if len(matrix) == 1:
        return matrix
    gram = matrix @ matrix.T
    product = factor = _polynomial(gram)
    for _ in range(_ITERATIONS - 1):
        gram = factor @ gram @ factor
        factor = _polynomial(gram)
        product = factor @ product
    return product @ matrix


def _polynomial(gram: Tensor) -> Tensor:
    factor = torch.addmm(gram, gram, gram, beta=_QUINTIC[1], alpha=_QUINTIC[2])
    factor.diagonal().add_(_QUINTIC[0])
    return factor
