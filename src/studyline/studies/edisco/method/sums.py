"""A fixed sparse matrix, with which the network gathers and scatters rows.

`embedding_bag` does both about four times as fast as `index_add` on a CPU, and in a fixed order on a GPU.
"""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag


class Sums:
    """Row `targets[k]` of the result gains row `sources[k]` of the argument, times any `weights[k]`."""

    def __init__(self, targets: Tensor, sources: Tensor, shape: tuple[int, int], weights: Tensor | None = None) -> None:
        self._targets, order = targets.sort(stable=True)
        self._sources, self._shape = sources[order], shape
        self._weights = None if weights is None else weights[order]
        self._starts = torch.searchsorted(self._targets, torch.arange(shape[0], device=targets.device))

    def __call__(self, rows: Tensor) -> Tensor:
        product: Tensor = _Product.apply(rows, self) if rows.requires_grad else self.times(rows)
        return product

    def times(self, rows: Tensor) -> Tensor:
        rows = rows.detach().contiguous()
        return embedding_bag(self._sources, rows, self._starts, mode="sum", per_sample_weights=self._weights)

    @cached_property
    def transposed(self) -> "Sums":
        return Sums(self._sources, self._targets, self._shape[::-1], self._weights)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, sums: Sums) -> Tensor:
        context.sums = sums
        return sums.times(rows)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.sums.transposed.times(gradient), None
