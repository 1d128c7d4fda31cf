"""From the model's grid to the stages that are reported.

Any monotone warp of the grid fits equally well, and anchor labels draw people towards its ends. So reported
stages are warped back until the training cohort follows the fixed stage prior. Under the usual uniform prior, a
stage is then a percentile of that cohort, in every fold and every fit.
"""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

_FAR = 1e3


class StageScale(NamedTuple):
    mass: Tensor
    """(T,): the share of the training cohort in each bin of the grid. It is the prior for new subjects."""
    edges: Tensor
    """(T + 1,): the reported stage at the bins' edges."""

    @classmethod
    def matching(cls, mass: Tensor, stage_prior: Tensor) -> Self:
        mass = 0.98 * mass.double() / mass.double().sum() + 0.02 * stage_prior  # no bin may be impossible
        edges = np.interp(_cumulative(mass), _cumulative(stage_prior), np.linspace(0, 1, len(mass) + 1))
        return cls(mass / mass.sum(), torch.from_numpy(edges))

    def stages_at(self, positions: Tensor) -> Tensor:
        """Positions beyond the grid, such as an onset before stage 0, stay as they are."""
        return _warp(positions, torch.linspace(0, 1, len(self.edges)), self.edges)

    def positions_of(self, stages: Tensor) -> Tensor:
        return _warp(stages, self.edges, torch.linspace(0, 1, len(self.edges)))

    def mean(self, probability: Tensor) -> Tensor:
        return probability @ (self.edges[1:] + self.edges[:-1]) / 2

    def quantile(self, probability: Tensor, level: float) -> Tensor:
        """Each grid point stands for its whole bin, so quantiles fall between the points."""
        before = probability.cumsum(1) - probability
        return ((level - before) / probability.clamp(min=np.finfo(float).tiny)).clamp(0, 1) @ self.edges.diff()


def _cumulative(mass: Tensor) -> Tensor:
    running = pad(mass.double().cumsum(0), (1, 0))
    return running / running[-1]


def _warp(values: Tensor, source: Tensor, target: Tensor) -> Tensor:
    return torch.tensor(np.interp(values.numpy(), np.r_[-_FAR, source, _FAR], np.r_[-_FAR, target, _FAR])).to(values)
