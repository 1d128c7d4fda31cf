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
                alike: dict[torch.Size, list[Tensor]] = {}
                for weights in (each for each in group["params"] if each.grad is not None):
                    alike.setdefault(weights.shape, []).append(weights)
                for layers in alike.values():
                    self._step_together(layers, group["lr"])
        return loss

    def _step_together(self, layers: list[Any], rate: float) -> None:
        """Layers of one shape go as one stack, since small ones would cost more in calls than in arithmetic."""
        gradients = torch.stack([_rows(each.grad) for each in layers])
        if "momentum" not in (state := self.state[layers[0]]):
            state["momentum"] = torch.zeros_like(gradients)
        steps = orthogonal(gradients.lerp(state["momentum"].lerp_(gradients, 1 - _MOMENTUM), _MOMENTUM))
        if layers[0].ndim > 1:
            torch._foreach_mul_(layers, 1 - rate * _WEIGHT_DECAY)
        size = rate * _STEP_RMS * max(steps.shape[-2:]) ** 0.5
        torch._foreach_sub_([_rows(each) for each in layers], list(steps), alpha=size)


def _rows(weights: Tensor) -> Tensor:
    """A view with a row for each output. A convolution's weights must be stored with their channels last.

    Three axes are a stack of matrices, such as an ensemble's, and each takes its own step.
    """
    if weights.ndim == 4:
        return weights.permute(0, 2, 3, 1).view(len(weights), -1)
    return weights if weights.ndim in (2, 3) else weights.view(1, -1)


def orthogonal(matrix: Tensor) -> Tensor:
    """With its singular values brought near 1. The Newton–Schulz steps are taken on the small Gram matrix."""
    if matrix.shape[-2] > matrix.shape[-1]:
        return orthogonal(matrix.mT).mT
    matrix = matrix / (matrix.norm(dim=(-2, -1), keepdim=True) + 1e-12)
    if matrix.shape[-2] == 1:
        return matrix
    gram = matrix @ matrix.mT
    product = factor = _polynomial(gram)
    for _ in range(_ITERATIONS - 1):
        gram = factor @ gram @ factor
        factor = _polynomial(gram)
        product = factor @ product
    return product @ matrix


def _polynomial(gram: Tensor) -> Tensor:
    factor = (gram @ gram).mul_(_QUINTIC[2]).add_(gram, alpha=_QUINTIC[1])
    factor.diagonal(dim1=-2, dim2=-1).add_(_QUINTIC[0])
    return factor
