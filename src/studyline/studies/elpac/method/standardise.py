"""From a table's own units to healthy standard deviations, and back. Fitted on training rows only."""

from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel

from studyline.errors import InputError
from studyline.evidence.statistics import Array
from studyline.studies.elpac.data.cohort import FEW_PEOPLE
from studyline.studies.elpac.method.batches import LEAST_REFERENCE, BatchEffects, Controls, calibrate, combat
from studyline.studies.elpac.settings import Design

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
    """Transforms each feature, removes the effects of its batches and covariates in health, and scales to health."""

    design: Design
    covariates: list[Covariate]
    head_sizes: list[Covariate]
    calibrations: dict[str, BatchEffects]
    """For each feature that has `per`."""
    combat: dict[str, BatchEffects]
    """For each feature that has a `batch` with enough healthy people."""
    coefficients: list[list[float]]
    """For each feature, the intercept and then the effects of the covariates and of head size."""
    scales: list[float]
    bounds: list[tuple[float | None, float | None]]
    """Each feature's declared range, or a floor and ceiling at which people pile up."""
    unreferenced: list[str]
    """Features measured in too few healthy people. They are scaled to everyone, without covariates."""

    @classmethod
    def fit(cls, frame: pl.DataFrame, design: Design, healthy: NDArray[np.bool_], weights: Array) -> Self:
        reference = healthy if healthy.any() else np.ones_like(healthy)
        covariates, head_sizes = (
            [_fit_covariate(frame, name, design.id, reference, weights) for name in names]
            for names in (design.covariates, design.head_sizes)
        )
        fitted = cls(
            design=design,
            covariates=covariates,
            head_sizes=head_sizes,
            calibrations={},
            combat={},
            coefficients=[],
            scales=[],
            bounds=[feature.range or _pile_ups(frame, name, design.id) for name, feature in design.features.items()],
            unreferenced=[],
        )
        fitted._fit_batches(frame, healthy, weights)
        fitted._fit_scales(frame, reference, weights)
        return fitted

    def standardise(self, frame: pl.DataFrame) -> Array:
        """(N, D), with NaN where a feature was not measured, or by a tracer or assay that is not calibrated."""
        predictors = self._predictors(frame)
        return np.column_stack(
            [
                (self._harmonised(frame, name, predictors) - predictors[name] @ coefficients) / scale
                for name, coefficients, scale in zip(self.design.features, self.coefficients, self.scales, strict=True)
            ]
        )

    def log_slopes(self, frame: pl.DataFrame) -> Array:
        """(N, D): the log of each standardised value's derivative by the measured one."""
        features = self.design.features

        def at(transformed: float) -> Array:
            levels = {name: pl.lit(float(_BACKWARD[each.transform](transformed))) for name, each in features.items()}
            return self.standardise(frame.with_columns(**levels))

        # All after the transform is linear, and either logarithm's log slope is minus itself.
        curvature = [
            -_FORWARD[each.transform](frame[name].to_numpy()) * (each.transform != "none")
            for name, each in features.items()
        ]
        return np.asarray(np.log(np.abs(at(1) - at(0))) + np.column_stack(curvature))

    def restore(self, scores: Array, frame: pl.DataFrame) -> Array:
        """Standardised values back in each feature's own units, for the covariates and batches of the frame's rows."""
        predictors, restored = self._predictors(frame), []
        for index, (name, feature) in enumerate(self.design.features.items()):
            values = scores[:, index] * self.scales[index] + predictors[name] @ self.coefficients[index]
            for effects, column in reversed(self._batch_effects(name)):
                values = effects.restore(values, frame[column], predictors[name])
            restored.append(np.clip(_BACKWARD[feature.transform](values), *self.bounds[index]))
        return np.column_stack(restored)

    def unfitted(self, frame: pl.DataFrame, key: str) -> dict[str, NDArray[np.bool_]]:
        """For each column named under the key `per` or `batch`, any measured rows whose value has no fitted effect."""
        rows: dict[str, NDArray[np.bool_]] = {}
        for name, feature in self.design.features.items():
            if column := getattr(feature, key):
                effects = (self.calibrations if key == "per" else self.combat).get(name)
                known = effects.knows(frame[column]) if effects else np.False_
                rows[column] = rows.get(column, np.False_) | (frame[name].is_not_null().to_numpy() & ~known)
        return {column: unfitted for column, unfitted in rows.items() if unfitted.any()}

    def discarded(self, frame: pl.DataFrame) -> list[str]:
        """A warning for each tracer or assay column under which measures count as missing."""
        return [
            f"{rows.sum():,} visits have a '{column}' that under {LEAST_REFERENCE} healthy people share. It cannot "
            "be put on the others' scale, so its measures count as missing. Widen `healthy`, or drop the feature."
            for column, rows in self.unfitted(frame, "per").items()
        ]

    def _fit_batches(self, frame: pl.DataFrame, healthy: NDArray[np.bool_], weights: Array) -> None:
        """On healthy people alone, since batches differ in case mix. So no label is needed to apply the effects."""
        design, controls = self.design, frame.filter(healthy)
        predictors = self._predictors(controls)

        def of(name: str, column: str) -> Controls:
            values = self._harmonised(controls, name, predictors)
            return Controls(values, controls[column], predictors[name], controls[design.id], weights[healthy])

        for name, feature in design.features.items():
            if feature.per:
                commonest = frame.drop_nulls(name)[feature.per].fill_null("").mode().min()
                self.calibrations[name] = calibrate(of(name, feature.per), str(commonest or ""))
        for column in design.batches:
            self.combat |= combat({name: of(name, column) for name, f in design.features.items() if f.batch == column})

    def _fit_scales(self, frame: pl.DataFrame, reference: NDArray[np.bool_], weights: Array) -> None:
        predictors, people = self._predictors(frame), frame[self.design.id].rank("dense").to_numpy()
        categorical = [covariate.levels is not None for covariate in self.covariates for _ in covariate.centre]
        shrinkage = _LEVEL_SHRINKAGE * np.array([False, *categorical, False])
        for name in self.design.features:
            values = self._harmonised(frame, name, predictors)
            observed, width = ~np.isnan(values), predictors[name].shape[1]
            if len(np.unique(values[observed])) < 2:
                raise InputError(f"Column '{name}' hardly varies: a training split has one value or none. Remove it.")
            rows, used = observed & reference, width
            if len(np.unique(people[rows])) < max(FEW_PEOPLE, _PEOPLE_PER_COVARIATE * (1 + len(self.covariates))):
                rows, used = observed, 1
                self.unreferenced.append(name)
            fitted, residual = _regress(predictors[name][rows, :used], values[rows], weights[rows], shrinkage[:used])
            variance = np.average(residual**2, weights=weights[rows])
            self.coefficients.append(np.pad(fitted, (0, width - used)).tolist())
            self.scales.append(float(max(np.sqrt(variance), _LEAST_SCALE * moments(values, weights)[1])))

    def _predictors(self, frame: pl.DataFrame) -> dict[str, Array]:
        """For each feature: ones, the covariates and its head size, if it has one."""
        shared = np.column_stack([np.ones(frame.height), *(covariate.code(frame) for covariate in self.covariates)])
        sized = {size.name: np.c_[shared, size.code(frame)] for size in self.head_sizes}
        return {name: sized.get(feature.head_size or "", shared) for name, feature in self.design.features.items()}

    def _batch_effects(self, name: str) -> list[tuple[BatchEffects, str]]:
        feature = self.design.features[name]
        steps = ((self.calibrations.get(name), feature.per), (self.combat.get(name), feature.batch))
        return [(effects, column) for effects, column in steps if effects and column]

    def _harmonised(self, frame: pl.DataFrame, name: str, predictors: dict[str, Array]) -> Array:
        feature = self.design.features[name]
        values = _FORWARD[feature.transform](frame[name].to_numpy())
        if feature.per and name in self.calibrations:
            values = np.where(self.calibrations[name].knows(frame[feature.per]), values, np.nan)
        for effects, column in self._batch_effects(name):
            values = effects.remove(values, frame[column], predictors[name])
        return np.asarray(values)


def moments(values: Array, weights: Array) -> tuple[Array, Array]:
    """The weighted mean and standard deviation of each column, skipping NaN; zero for an empty column."""
    share = (~np.isnan(values)).T * weights
    share = (share / np.maximum(share.sum(-1, keepdims=True), 1e-300)).T
    mean = (share * np.nan_to_num(values)).sum(0)
    return mean, np.sqrt((share * np.nan_to_num(values - mean) ** 2).sum(0))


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
