"""How much of a fit survives when the people are drawn again, with replacement."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from scipy.optimize import linear_sum_assignment

from studyline.evidence import statistics
from studyline.evidence.intervals import student_quantile
from studyline.evidence.statistics import Array
from studyline.exports import write_table
from studyline.learning.fit import repeatable
from studyline.learning.workers import share
from studyline.progress import Say
from studyline.studies.elpac.data.cohort import visit_weights
from studyline.studies.elpac.evaluation.scoring import matched_subtypes, subtype_posterior
from studyline.studies.elpac.method import structure
from studyline.studies.elpac.method.estimator import INTERVAL, Elpac
from studyline.studies.elpac.method.training import Trainer

_AGREEMENT = pl.Schema({"resample": pl.Int64, "part": pl.String, "number": pl.Int64, "agreement": pl.Float64})
_Part = tuple[str, int | None, float]


@dataclass(frozen=True)
class Refits:
    agreement: pl.DataFrame
    """Of each refit with the final model, on the whole cohort: Spearman's for the `stage`, the adjusted Rand index
    for the `subtypes`, Jaccard's index for each numbered `subtype`, and the cosine for each numbered `axis`."""
    trajectories: pl.DataFrame
    """The final model's. Variational bands are too narrow, so they are widened to the refits' spread."""
    activations: pl.DataFrame
    """Likewise."""

    @property
    def count(self) -> int:
        return self.agreement["resample"].n_unique()

    def save(self, folder: Path) -> None:
        for table in fields(self):
            write_table(getattr(self, table.name), folder / f"{table.name}.parquet")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*(pl.read_parquet(folder / f"{table.name}.parquet", glob=False) for table in fields(cls)))


class _Refit(NamedTuple):
    """Its subtypes and axes are numbered as the final model's."""

    parts: list[_Part]
    trajectories: Array
    activations: Array


def refit(trainer: Trainer, cohort: pl.DataFrame, final: Elpac, count: int, progress: Say) -> Refits:
    tasks = [partial(_refit_once, trainer, cohort, final, number) for number in range(1, count + 1)]
    refits = []
    for done, each in enumerate(share(tasks, trainer.compute), start=1):
        refits.append(each)
        if done % 5 == 0:
            progress(f"{done} of {count} resamples")
    rows = [(number, *part) for number, each in enumerate(refits, start=1) for part in each.parts]
    return Refits(
        pl.DataFrame(rows, _AGREEMENT, orient="row").fill_nan(0),  # a refit that puts everyone in one subtype
        _widened(structure.trajectories(final), [each.trajectories for each in refits]),
        _widened(structure.activations(final), [each.activations for each in refits]).with_columns(
            pl.col("low").clip(0)
        ),
    )


def _widened(curves: pl.DataFrame, refitted: list[Array]) -> pl.DataFrame:
    """A t interval, since percentiles would need hundreds of refits."""
    if len(refitted) < 2:
        return curves
    value = curves["value"].to_numpy()
    reach = student_quantile(len(refitted), INTERVAL[1]) * np.sqrt(((np.array(refitted) - value) ** 2).mean(0))
    return curves.with_columns(
        low=np.minimum(curves["low"].to_numpy(), value - reach),
        high=np.maximum(curves["high"].to_numpy(), value + reach),
    )


def _resampled(cohort: pl.DataFrame, person: str, rng: np.random.Generator) -> pl.DataFrame:
    """Someone drawn twice becomes two people."""
    people = cohort[person].unique().sort()
    drawn = people.gather(rng.integers(len(people), size=len(people))).to_frame().with_row_index("_draw")
    return drawn.join(cohort, person, maintain_order="left_right").with_columns(pl.col("_draw").alias(person))


def _refit_once(trainer: Trainer, cohort: pl.DataFrame, final: Elpac, number: int) -> _Refit:
    person, weights = trainer.design.id, visit_weights(cohort[trainer.design.id])
    drawn = _resampled(cohort, person, np.random.default_rng([trainer.seed, number]))
    with repeatable(trainer.seed, trainer.compute), np.errstate(invalid="ignore"):
        model, _ = trainer.fit(drawn, final.description.structure, amortise=False)
        stages = (each.staging(each.posterior(each.standardise(cohort)))["stage"].to_numpy() for each in (final, model))
        reference, refitted = (subtype_posterior(each, cohort) for each in (final, model))
        subtypes = matched_subtypes(reference, refitted)
        cosines = (final.parameters.loadings.T @ model.parameters.loadings).abs().numpy()
        axes = linear_sum_assignment(cosines, maximize=True)[1]

        parts: list[_Part] = [("stage", None, statistics.spearman(*stages)(weights))]
        if final.subtypes > 1:
            parts += _overlaps(
                reference.argmax(1).numpy(), refitted[:, subtypes].argmax(1).numpy(), weights, final.subtypes
            )
        parts += [("axis", axis + 1, float(cosines[axis, match])) for axis, match in enumerate(axes)]
        trajectories, activations = (
            curves["value"].to_numpy().reshape(model.subtypes, structure.CURVE_POINTS, width)[subtypes]
            for curves, width in (
                (structure.trajectories(model), len(model.design.features)),
                (structure.activations(model), model.axes),
            )
        )
    return _Refit(parts, trajectories.flatten(), activations[..., axes].flatten())


def _overlaps(first: Array, second: Array, weights: Array, subtypes: int) -> Iterator[_Part]:
    yield "subtypes", None, statistics.adjusted_rand(first, second)(weights)
    for subtype in range(subtypes):
        both, either = (first == subtype) & (second == subtype), (first == subtype) | (second == subtype)
        yield "subtype", subtype + 1, statistics.ratio(both, either)(weights)
