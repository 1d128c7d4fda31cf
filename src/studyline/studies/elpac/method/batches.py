"""Removing the shift and scale of a site, tracer or assay, as estimated in healthy people. Gaps are tolerated.

In batch i, a feature is y = α + Xβ + σ(γ_i + δ_i ε), and becomes y* = σ(z − γ_i)/δ_i + α + Xβ, where
z = (y − α − Xβ)/σ. ComBat (Johnson, Li and Rabinovic, 2007) shrinks γ and δ across features. A tracer or an assay
gets no shrinkage, and α and σ are the commonest one's.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel

from studyline.evidence.statistics import Array

LEAST_REFERENCE = 10
"""The healthy people that a batch needs. With fewer, the error of its scale would outweigh the scale."""
_ROUNDS = 50


class BatchEffects(BaseModel):
    """Of one feature."""

    coefficients: list[float]
    """α and then β."""
    effects: dict[str, tuple[float, float]]
    """σγ and δ for each batch that could be estimated. A blank is the batch ""."""

    def knows(self, batches: pl.Series) -> NDArray[np.bool_]:
        return batches.fill_null("").is_in(list(self.effects)).to_numpy()

    def remove(self, values: Array, batches: pl.Series, predictors: Array) -> Array:
        """An unknown batch is left as it is."""
        expected, (shift, scale) = predictors @ self.coefficients, self._of(batches)
        return np.asarray(expected + (values - expected - shift) / scale)

    def restore(self, values: Array, batches: pl.Series, predictors: Array) -> Array:
        expected, (shift, scale) = predictors @ self.coefficients, self._of(batches)
        return np.asarray(expected + (values - expected) * scale + shift)

    def _of(self, batches: pl.Series) -> Array:
        positions = {name: index for index, name in enumerate(self.effects)}
        rows = batches.fill_null("").replace_strict(positions, default=-1, return_dtype=pl.Int64)
        return np.asarray(np.array([*self.effects.values(), (0, 1)])[rows.to_numpy()].T)


@dataclass(frozen=True)
class Controls:
    """The healthy training visits of one feature."""

    values: Array
    batches: pl.Series
    predictors: Array
    """Led by a column of ones."""
    people: pl.Series
    weights: Array


class _Estimates(NamedTuple):
    coefficients: Array
    sd: float
    batches: dict[str, Array]
    """For each: n, and the mean and the sum of squared deviations of z."""


def calibrate(controls: Controls, commonest: str) -> BatchEffects:
    """Put each tracer or assay on the scale of the one with most healthy people or, failing any, keep `commonest`."""
    if (found := _estimate(controls)) is None:
        return BatchEffects(coefficients=[0] * controls.predictors.shape[1], effects={commonest: (0, 1)})
    spread = {name: np.sqrt(_variance(*sums)) for name, sums in found.batches.items()}
    reference = max(found.batches, key=lambda name: found.batches[name][0])
    shifts = {name: found.sd * sums[1] for name, sums in found.batches.items()}
    found.coefficients[0] += shifts[reference]
    effects = {name: (shifts[name] - shifts[reference], spread[name] / spread[reference]) for name in shifts}
    return BatchEffects(coefficients=found.coefficients.tolist(), effects=effects)


def combat(features: dict[str, Controls]) -> dict[str, BatchEffects]:
    """Each feature uses the rows that have it, and each batch's priors the features that it has."""
    found = {name: each for name, controls in features.items() if (each := _estimate(controls))}
    effects: dict[str, dict[str, tuple[float, float]]] = {name: {} for name in found}
    for batch in sorted({batch for each in found.values() for batch in each.batches}):
        members = [name for name in found if batch in found[name].batches]
        shifts, variances = _shrink(*np.array([found[name].batches[batch] for name in members]).T)
        for name, shift, variance in zip(members, shifts, variances, strict=True):
            effects[name][batch] = (found[name].sd * shift, np.sqrt(variance))
    return {name: BatchEffects(coefficients=found[name].coefficients.tolist(), effects=effects[name]) for name in found}


def _estimate(controls: Controls) -> _Estimates | None:
    visits = pl.DataFrame({"batch": controls.batches.fill_null(""), "person": controls.people})
    sizes = visits.filter(~np.isnan(controls.values)).group_by("batch").agg(pl.n_unique("person"))
    if not (names := sorted(sizes.filter(pl.col("person") >= LEAST_REFERENCE)["batch"])):
        return None
    rows = ~np.isnan(controls.values) & visits["batch"].is_in(names).to_numpy()
    members = np.column_stack([visits["batch"].filter(rows) == name for name in names])
    values, weights = controls.values[rows], controls.weights[rows]

    system = np.c_[members, controls.predictors[rows, 1:]]
    fitted = np.linalg.lstsq(system * np.sqrt(weights)[:, None], values * np.sqrt(weights))[0]
    residuals, counts = values - system @ fitted, weights @ members
    sd = float(np.sqrt(np.average(residuals**2, weights=weights))) or 1.0
    grand_mean = np.average(fitted[: len(names)], weights=counts)
    sums = np.c_[counts, (fitted[: len(names)] - grand_mean) / sd, (weights * (residuals / sd) ** 2) @ members]
    return _Estimates(np.r_[grand_mean, fitted[len(names) :]], sd, dict(zip(names, sums, strict=True)))


def _variance(counts: Array, means: Array, squares: Array) -> Array:
    """A batch whose healthy people all score the same has no scale of its own."""
    return np.where(squares > 1e-9, squares / np.maximum(counts - 1, 1), 1)


def _shrink(counts: Array, means: Array, squares: Array) -> tuple[Array, Array]:
    """γ* and δ*² of one batch, under a normal and an inverse-gamma prior matched to its features' moments."""
    shifts, variances = means, _variance(counts, means, squares)
    if len(means) < 2:
        return shifts, variances
    centre, spread = means.mean(), means.var(ddof=1)
    shape = 2 + variances.mean() ** 2 / max(variances.var(ddof=1), 1e-12)
    rate = variances.mean() * (shape - 1)
    for _ in range(_ROUNDS):
        shifts = (counts * spread * means + variances * centre) / (counts * spread + variances)
        variances = (rate + (squares + counts * (means - shifts) ** 2) / 2) / (counts / 2 + shape - 1)
    return shifts, variances
