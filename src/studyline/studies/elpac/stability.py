"""How much of a fit survives when the people are drawn again, with replacement."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
from scipy.optimize import linear_sum_assignment

from studyline.evidence import statistics
from studyline.learning.fit import repeatable
from studyline.learning.workers import share
from studyline.studies.elpac.cohort import visit_weights
from studyline.studies.elpac.estimator import Elpac
from studyline.studies.elpac.scoring import matched_subtypes, subtype_posterior
from studyline.studies.elpac.training import Trainer

AGREEMENT = pl.Schema({"resample": pl.Int64, "part": pl.String, "number": pl.Int64, "agreement": pl.Float64})


def refit(
    trainer: Trainer, cohort: pl.DataFrame, final: Elpac, count: int, progress: Callable[[str], None]
) -> pl.DataFrame:
    """Each refit's agreement with the final model, on the whole cohort.

    It is Spearman's for the `stage`, the adjusted Rand index for the `subtypes`, Jaccard's index for each numbered
    `subtype`, and the cosine of loadings for each numbered `axis`.
    """
    tasks = [partial(_agreement, trainer, cohort, final, number) for number in range(1, count + 1)]
    rows = []
    for number, parts in enumerate(share(tasks, trainer.compute), start=1):
        rows += [(number, *part) for part in parts]
        if number % 5 == 0:
            progress(f"{number} of {count} resamples")
    return pl.DataFrame(rows, AGREEMENT, orient="row").fill_nan(0)  # a refit that puts everyone in one subtype


def _resampled(cohort: pl.DataFrame, person: str, rng: np.random.Generator) -> pl.DataFrame:
    """Someone drawn twice becomes two people."""
    people = cohort[person].unique().sort()
    drawn = people.gather(rng.integers(len(people), size=len(people))).to_frame().with_row_index("_draw")
    return drawn.join(cohort, person, maintain_order="left_right").with_columns(pl.col("_draw").alias(person))


def _agreement(
    trainer: Trainer, cohort: pl.DataFrame, final: Elpac, number: int
) -> list[tuple[str, int | None, float]]:
    person, weights = trainer.design.id, visit_weights(cohort[trainer.design.id])
    drawn = _resampled(cohort, person, np.random.default_rng([trainer.seed, number]))
    with repeatable(trainer.seed, trainer.compute), np.errstate(invalid="ignore"):
        model, _ = trainer.fit(drawn, final.description.structure, amortise=False)
        stages = (each.staging(each.posterior(each.standardise(cohort)))["stage"].to_numpy() for each in (final, model))
        parts: list[tuple[str, int | None, float]] = [("stage", None, statistics.spearman(*stages)(weights))]
        if final.subtypes > 1:
            reference, refitted = (subtype_posterior(each, cohort) for each in (final, model))
            first, second = (
                reference.argmax(1).numpy(),
                refitted[:, matched_subtypes(reference, refitted)].argmax(1).numpy(),
            )
            parts.append(("subtypes", None, statistics.adjusted_rand(first, second)(weights)))
            for subtype in range(final.subtypes):
                both, either = (first == subtype) & (second == subtype), (first == subtype) | (second == subtype)
                parts.append(("subtype", subtype + 1, statistics.ratio(both, either)(weights)))
    cosines = (final.parameters.loadings.T @ model.parameters.loadings).abs().numpy()
    matched = cosines[linear_sum_assignment(cosines, maximize=True)]
    return parts + [("axis", axis, float(cosine)) for axis, cosine in enumerate(matched, start=1)]
