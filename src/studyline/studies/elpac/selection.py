"""Choosing the numbers of subtypes and axes that a pipeline leaves as `auto`."""

from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from studyline.evidence.splits import assign_folds
from studyline.studies.elpac.settings import MAX_AXES, MAX_SUBTYPES, ModelSettings
from studyline.studies.elpac.training import Trainer

_LEAST_GAIN = 0.01  # nats a person: an idle axis changes the likelihood so little that its error is tiny too


def choose_structure(
    trainer: Trainer, cohort: pl.DataFrame, structure: ModelSettings
) -> tuple[ModelSettings, list[dict[str, float]]]:
    """The simplest structure within one standard error of the best on a held-out third, and those tried.

    The search adds a subtype or an axis, whichever helps more, until neither does.
    """
    grows_subtypes, grows_axes = structure.subtypes == "auto", structure.axes == "auto"
    if not (grows_subtypes or grows_axes):
        return structure, []
    person = trainer.design.id
    held_out = assign_folds(cohort[person], 3, trainer.seed + 1) == 0
    training, validation = cohort.filter(~held_out), cohort.filter(held_out)

    def sized(size: tuple[int, int]) -> ModelSettings:
        return structure.model_copy(update={"subtypes": size[0], "axes": size[1]})

    tried: set[tuple[int, int]] = set()

    @cache
    def scores(size: tuple[int, int]) -> NDArray[np.float64]:
        tried.add(size)
        model, _ = trainer.fit(training, sized(size), amortise=False)
        visits = validation.select(person, _score=model.log_evidence(model.standardise(validation)).numpy())
        return visits.group_by(person, maintain_order=True).mean()["_score"].to_numpy()

    def beats(size: tuple[int, int], other: tuple[int, int]) -> bool:
        gain = scores(size) - scores(other)
        return bool(gain.mean() > max(gain.std(ddof=1) / np.sqrt(len(gain)), _LEAST_GAIN))

    most_axes = min(MAX_AXES, len(trainer.design.features) - 1)
    best = (1 if grows_subtypes else int(structure.subtypes), 0 if grows_axes else int(structure.axes))
    while True:
        subtypes, axes = best
        larger = [(subtypes + 1, axes)] * (grows_subtypes and subtypes < MAX_SUBTYPES)
        larger += [(subtypes, axes + 1)] * (grows_axes and axes < most_axes)
        if not (better := [size for size in larger if beats(size, best)]):
            break
        best = max(better, key=lambda size: scores(size).mean())

    # A subtype added early may have stood in for an axis added since, or the other way round.
    fewer = [(subtypes - 1, axes)] * (grows_subtypes and subtypes > 1) + [(subtypes, axes - 1)] * (
        grows_axes and axes > 0
    )
    chosen = min((size for size in (best, *fewer, *tried) if not beats(best, size)), key=lambda size: (sum(size), size))
    return sized(chosen), [
        {"subtypes": size[0], "axes": size[1], "log_likelihood": float(scores(size).mean())} for size in sorted(tried)
    ]
