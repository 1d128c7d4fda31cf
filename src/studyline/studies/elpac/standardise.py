"""From a table's own units to healthy standard deviations, and back. Fitted on training rows only."""

from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel

from studyline.errors import InputError
from studyline.studies.elpac.settings import Design

Array = NDArray[np.float64]

FEW_PEOPLE = 5
"""A value shared by fewer people is too rare to fit an effect for, to call a ceiling, or to name."""
_PEOPLE_PER_COVARIATE = 3
_LEVEL_SHRINKAGE = 1.0  # in people at the healthy average, so that a small site gets a small effect
_LEAST_SCALE = 0.1  # of the cohort's spread: a score on which all healthy people are perfect has none of its own
_FORWARD = {"none": np.positive, "log": np.log, "log1p": np.log1p}
_BACKWARD = {"none": np.positive, "log": np.exp, "log1p": np.expm1}


class Covariate(BaseModel):
    """A number, or a category coded by indicators. A blank stands at the healthy average."""

    name: str
    levels: list[str] | None
    has_rare_levels: bool
    """Whether training had levels too rare to store. They stand at the healthy average too."""
    centre: list[float]
    scale: list[float]

    def code(self, frame: pl.DataFrame) -> Array:
        raw = _code(frame[self.name], self.levels)
        return np.nan_to_num((raw - self.centre) / self.scale)


class Standardiser(BaseModel):
    """Transforms each feature, removes the covariates' effect in health, and scales to the healthy group."""

    design: Design
    covariates: list[Covariate]
    coefficients: list[list[float]]
    """For each feature, the intercept and then the covariates' effects."""
    scales: list[float]
    bounds: list[tuple[float | None, float | None]]
    """Each feature's declared range, or a floor and ceiling at which people pile up."""
    unreferenced: list[str]
    """Features measured in too few healthy people. They are scaled to everyone, without covariates."""

    @classmethod
    def fit(cls, frame: pl.DataFrame, design: Design, healthy: NDArray[np.bool_], weights: Array) -> Self:
        reference = healthy if healthy.any() else np.ones_like(healthy)
        covariates = [_fit_covariate(frame, name, design.id, reference, weights) for name in design.covariates]
        predictors = _predictors(frame, covariates)
        people = frame[design.id].rank("dense").to_numpy()
        shrinkage = np.array([0, *(_LEVEL_SHRINKAGE * (c.levels is not None) for c in covariates for _ in c.centre)])

        coefficients, scales, unreferenced = [], [], []
        for name, values in zip(design.features, _transformed(frame, design).T, strict=True):
            observed = ~np.isnan(values)
            if len(np.unique(values[observed])) < 2:
                raise InputError(f"Column '{name}' hardly varies: a training split has one value or none. Remove it.")
            rows, used = observed & reference, predictors.shape[1]
            if len(np.unique(people[rows])) < max(FEW_PEOPLE, _PEOPLE_PER_COVARIATE * (1 + len(covariates))):
                rows, used = observed, 1
                unreferenced.append(name)
            fitted, residual = _regress(predictors[rows, :used], values[rows], weights[rows], shrinkage[:used])
            variance = np.average(residual**2, weights=weights[rows])
            coefficients.append(np.pad(fitted, (0, predictors.shape[1] - used)).tolist())
            scales.append(max(np.sqrt(variance), _LEAST_SCALE * moments(values, weights)[1]))

        return cls(
            design=design,
            covariates=covariates,
            coefficients=coefficients,
            scales=scales,
            bounds=[feature.range or _pile_ups(frame, name, design.id) for name, feature in design.features.items()],
            unreferenced=unreferenced,
        )

    def standardise(self, frame: pl.DataFrame) -> Array:
        """(N, D), with NaN where a feature was not measured."""
        return np.asarray((_transformed(frame, self.design) - self._expected(frame)) / self.scales)

    def restore(self, scores: Array, frame: pl.DataFrame) -> Array:
        """Standardised values back in each feature's own units, for the covariates of the frame's rows."""
        transformed = scores * self.scales + self._expected(frame)
        columns = zip(self.design.features.values(), transformed.T, self.bounds, strict=True)
        return np.column_stack([np.clip(_BACKWARD[kind.transform](values), *ends) for kind, values, ends in columns])

    def _expected(self, frame: pl.DataFrame) -> Array:
        return np.asarray(_predictors(frame, self.covariates) @ np.array(self.coefficients).T)


def moments(values: Array, weights: Array) -> tuple[Array, Array]:
    """The weighted mean and standard deviation of each column, skipping NaN; zero for an empty column."""
    share = (~np.isnan(values)).T * weights
    share = (share / np.maximum(share.sum(-1, keepdims=True), 1e-300)).T
    mean = (share * np.nan_to_num(values)).sum(0)
    return mean, np.sqrt((share * np.nan_to_num(values - mean) ** 2).sum(0))


def _transformed(frame: pl.DataFrame, design: Design) -> Array:
    features = design.features.items()
    return np.column_stack([_FORWARD[feature.transform](frame[name].to_numpy()) for name, feature in features])


def _predictors(frame: pl.DataFrame, covariates: list[Covariate]) -> Array:
    return np.column_stack([np.ones(frame.height), *(covariate.code(frame) for covariate in covariates)])


def _code(column: pl.Series, levels: list[str] | None) -> Array:
    if levels is None:
        return column.to_numpy()[:, None]
    position = column.replace_strict(levels, range(len(levels)), default=None, return_dtype=pl.Float64).to_numpy()
    return np.where(np.isnan(position)[:, None], np.nan, position[:, None] == np.arange(len(levels)))


def _fit_covariate(
    frame: pl.DataFrame, name: str, person: str, reference: NDArray[np.bool_], weights: Array
) -> Covariate:
    levels, has_rare_levels = None, False
    if frame[name].dtype == pl.String:
        people = frame.drop_nulls(name).group_by(name).agg(pl.col(person).n_unique())
        levels = sorted(people.filter(pl.col(person) >= FEW_PEOPLE)[name])
        has_rare_levels = len(levels) < people.height
    centre, scale = moments(_code(frame[name], levels)[reference], weights[reference])
    # Rounding leaves a constant with a tiny spread, which must not become a unit.
    scale = np.where((scale > 1e-9 * np.abs(centre)) & (levels is None), scale, 1)
    return Covariate(
        name=name, levels=levels, has_rare_levels=has_rare_levels, centre=centre.tolist(), scale=scale.tolist()
    )


def _regress(predictors: Array, values: Array, weights: Array, shrinkage: Array) -> tuple[Array, Array]:
    """Ridge coefficients, and the residuals, enlarged for the degrees of freedom that the fit used."""
    inverse = np.linalg.pinv((predictors.T * weights) @ predictors + np.diag(shrinkage), hermitian=True)
    fitted = inverse @ (predictors.T @ (weights * values))
    freedom = predictors.shape[1] - np.trace(inverse * shrinkage)
    return fitted, (values - predictors @ fitted) * np.sqrt(weights.sum() / max(weights.sum() - freedom, 1))


def _pile_ups(frame: pl.DataFrame, name: str, person: str) -> tuple[float | None, float | None]:
    measured = frame.drop_nulls(name)
    crowd = max(FEW_PEOPLE, 0.02 * measured[person].n_unique())
    low, high = (
        end if measured.filter(pl.col(name) == end)[person].n_unique() >= crowd else None
        for end in measured[name].sort().gather([0, -1])
    )
    return low, high
