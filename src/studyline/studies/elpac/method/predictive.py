"""The distribution of a new measurement of each feature: a Gaussian mixture over the cells that a row may be in."""

import math
from collections.abc import Iterator
from typing import NamedTuple, Self

import torch
from torch import Tensor

from studyline.studies.elpac.method.model import Mixture
from studyline.studies.elpac.method.woodbury import axis_posterior

_NEGLIGIBLE = 1e-6  # a cell's probability. Two cells in three are usually below it
_CHUNK_ELEMENTS = 300_000  # so that the working tensors stay in the processor's cache
_LAST_STEP = 0.02  # in deviations of the narrowest component. Halley's error is about its cube
_MOST_ROUNDS = 40


class Predictive(NamedTuple):
    """Many mixtures of one variable each. Components run along the first dimension, so that sums vectorise."""

    weights: Tensor
    means: Tensor
    deviations: Tensor

    def mean(self) -> Tensor:
        return (self.weights * self.means).sum(0)

    def cdf(self, values: Tensor) -> Tensor:
        below: Tensor = torch.special.ndtr((values - self.means) / self.deviations)
        return (self.weights * below).sum(0)

    def quantiles(self, levels: tuple[float, ...]) -> list[Tensor]:
        centre = self.mean()
        offsets = self.means - centre
        spread = (self.weights * (self.deviations.square() + offsets.square())).sum(0).sqrt()
        sharpness = (math.sqrt(2) * self.deviations).reciprocal()
        curves = _Curves(*(each.flatten(1) for each in (self.weights.expand_as(offsets), offsets, sharpness)))
        tolerance = _LAST_STEP * self.deviations.amin(0).flatten()
        return [centre + _solve(curves, level, spread.flatten(), tolerance).view_as(centre) for level in levels]


def conditionals(mixture: Mixture, x: Tensor, cells: Tensor) -> tuple[Tensor, Tensor]:
    """Mean and variance of a new measurement of every feature, given x and each of its `cells`, (cells, N).

    Both are (cells, N, D), in single precision.
    """
    scores, gram = mixture.projections(x)
    scores = scores.mT.gather(1, cells.expand(len(scores), -1, -1)).float()
    axis_mean, covariance = axis_posterior(scores, gram.mT.float(), (mixture.activations.T**2).float()[:, cells])
    loadings = mixture.loadings.float()
    pairs = (loadings[:, :, None] * loadings[:, None]).flatten(1)
    means = torch.embedding(mixture.means.float(), cells) + axis_mean.movedim(0, -1) @ loadings.T
    return means, mixture.noise.float() + covariance.flatten(0, 1).movedim(0, -1) @ pairs.T


def predictives(
    mixture: Mixture, mean_variance: Tensor, x: Tensor, posterior: Tensor
) -> Iterator[tuple[Tensor, Predictive]]:
    """Groups of rows, and their features' mixtures, (cells, rows, D), in single precision.

    `mean_variance`, (C, D), is the uncertainty of the mixture's means. Rows are grouped by how many cells they need,
    and the cells that pad a row weigh nothing, so its companions do not matter.
    """
    needed, order = (posterior > _NEGLIGIBLE).sum(1).sort(descending=True)
    mean_variance, first = mean_variance.float(), 0
    while first < len(x):
        count = int(needed[first])
        rows = order[first : first + max(1, _CHUNK_ELEMENTS // (count * x.shape[1]))]
        weights, cells = (each.T.contiguous() for each in posterior[rows].topk(count, sorted=False))
        weights = weights * (weights > _NEGLIGIBLE)
        means, variances = conditionals(mixture, x[rows], cells)
        deviations = (variances + torch.embedding(mean_variance, cells)).sqrt()
        yield rows, Predictive((weights / weights.sum(0)).float()[..., None], means, deviations)
        first += len(rows)


class _Curves(NamedTuple):
    """The distribution functions (1 + Σ w erf((x − m) s)) / 2 of mixtures with mean zero, one in each column."""

    weights: Tensor
    means: Tensor
    sharpness: Tensor

    def at(self, values: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Their values, and their first and second derivatives."""
        z = (values - self.means).mul_(self.sharpness).clamp_(-8, 8)  # beyond, exp would give slow denormals
        bumps = z.square().neg_().exp_().mul_(self.weights).mul_(self.sharpness)
        return (
            (1 + z.erf().mul_(self.weights).sum(0)) / 2,
            bumps.sum(0) / math.sqrt(math.pi),
            bumps.mul_(z).mul_(self.sharpness).sum(0) * (-2 / math.sqrt(math.pi)),
        )

    def take(self, columns: Tensor) -> Self:
        return type(self)(*(each.gather(1, columns.expand(len(each), -1)) for each in self))


def _solve(curves: _Curves, level: float, spread: Tensor, tolerance: Tensor) -> Tensor:
    """Halley's method from the matching Gaussian's quantile, which is usually one step from the answer.

    A step that would leave the bracket, as between two modes, bisects it instead. Cantelli's inequality gives the
    first bracket. Each column stops on its own, and only the unsettled ones are computed again.
    """
    low, high = -math.sqrt((1 - level) / level) * spread, math.sqrt(level / (1 - level)) * spread
    guess = torch.special.ndtri(torch.tensor(level)) * spread
    answers, columns = torch.empty_like(guess), torch.arange(len(guess))
    for _ in range(_MOST_ROUNDS):
        probability, density, slope = curves.at(guess)
        newton = (level - probability) / density
        low, high = guess.where(newton > 0, low), high.where(newton > 0, guess)
        halley = guess + newton / (1 + newton * slope / density / 2).clamp(0.5, 2)
        guess = halley.where((low <= halley) & (halley <= high), (low + high) / 2)
        answers[columns] = guess
        unsettled = (newton.abs() > tolerance).nonzero()[:, 0]
        if not len(unsettled):
            break
        curves = curves.take(unsettled)
        columns, guess, low, high, tolerance = (each[unsettled] for each in (columns, guess, low, high, tolerance))
    return answers
