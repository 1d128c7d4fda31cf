"""Choosing the numbers of subtypes and axes that a pipeline leaves as `auto`."""

from functools import partial

import numpy as np
import polars as pl

from studyline.evidence.splits import assign_folds
from studyline.evidence.statistics import Array
from studyline.learning.fit import repeatable
from studyline.learning.workers import share
from studyline.progress import Say, silent
from studyline.studies.elpac.method.training import Trainer
from studyline.studies.elpac.settings import MAX_AXES, MAX_SUBTYPES, ModelSettings

LEAST_GAIN = 0.01  # nats a person: an idle axis changes the likelihood so little that its error is tiny too
EVIDENCE = pl.Schema(
    dict.fromkeys(["subtypes", "axes"], pl.Int64())
    | dict.fromkeys(["log_likelihood", "gain", "standard_error"], pl.Float64())
    | {"chosen": pl.Boolean()}
)
"""For each structure tried: its held-out nats a person, and its paired gain over the one chosen."""

_Size = tuple[int, int]


def choose_structure(
    trainer: Trainer, cohort: pl.DataFrame, structure: ModelSettings, progress: Say = silent
) -> tuple[ModelSettings, pl.DataFrame]:
    """The simplest structure within one standard error of the best on a held-out third, and the evidence.

    The search adds a subtype or an axis, whichever helps more, until neither does.
    """
    grows_subtypes, grows_axes = structure.subtypes == "auto", structure.axes == "auto"
    if not (grows_subtypes or grows_axes):
        return structure, pl.DataFrame(schema=EVIDENCE)
    search = _Search(trainer, cohort, structure, progress)
    most_axes = min(MAX_AXES, len(trainer.design.features) - 1)
    best = (1 if grows_subtypes else int(structure.subtypes), 0 if grows_axes else int(structure.axes))
    while True:
        subtypes, axes = best
        larger = [(subtypes + 1, axes)] * (grows_subtypes and subtypes < MAX_SUBTYPES)
        larger += [(subtypes, axes + 1)] * (grows_axes and axes < most_axes)
        search.fit(best, *larger)
        if not (better := [size for size in larger if search.beats(size, best)]):
            break
        best = max(better, key=lambda size: search.scores[size].mean())

    # A subtype added early may have stood in for an axis added since, or the other way round.
    chosen = search.simplest_like(best)
    while True:
        subtypes, axes = chosen
        smaller = [(subtypes - 1, axes)] * (grows_subtypes and subtypes > 1)
        search.fit(*smaller, *[(subtypes, axes - 1)] * (grows_axes and axes > 0))
        if (simpler := search.simplest_like(best)) == chosen:
            return _sized(structure, chosen), search.evidence(chosen)
        chosen = simpler


class _Search:
    def __init__(self, trainer: Trainer, cohort: pl.DataFrame, structure: ModelSettings, progress: Say) -> None:
        held_out = assign_folds(cohort[trainer.design.id], 3, trainer.seed + 1) == 0
        self.score = partial(_held_out_scores, trainer, cohort.filter(~held_out), cohort.filter(held_out))
        self.compute, self.structure, self.progress = trainer.compute, structure, progress
        self.scores: dict[_Size, Array] = {}

    def fit(self, *sizes: _Size) -> None:
        new = [size for size in sizes if size not in self.scores]
        tasks = [partial(self.score, _sized(self.structure, size)) for size in new]
        for size, scores in zip(new, share(tasks, self.compute), strict=True):
            self.scores[size] = scores
            self.progress(f"subtypes {size[0]}, axes {size[1]}: {scores.mean():.2f} held-out nats a person")

    def gain(self, size: _Size, other: _Size) -> tuple[float, float]:
        """With its standard error."""
        gains = self.scores[size] - self.scores[other]
        return float(gains.mean()), float(gains.std(ddof=1) / np.sqrt(len(gains)))

    def beats(self, size: _Size, other: _Size) -> bool:
        gain, error = self.gain(size, other)
        return gain > max(error, LEAST_GAIN)

    def simplest_like(self, best: _Size) -> _Size:
        return min((size for size in self.scores if not self.beats(best, size)), key=lambda size: (sum(size), size))

    def evidence(self, chosen: _Size) -> pl.DataFrame:
        rows = [(*size, self.scores[size].mean(), *self.gain(size, chosen), size == chosen) for size in self.scores]
        return pl.DataFrame(rows, EVIDENCE, orient="row").sort("subtypes", "axes")


def _sized(structure: ModelSettings, size: _Size) -> ModelSettings:
    return structure.model_copy(update={"subtypes": size[0], "axes": size[1]})


def _held_out_scores(
    trainer: Trainer, training: pl.DataFrame, validation: pl.DataFrame, structure: ModelSettings
) -> Array:
    with repeatable(trainer.seed, trainer.compute):
        model, _ = trainer.fit(training, structure, amortise=False)
        scores = model.log_evidence(model.standardise(validation)).numpy()
    person = trainer.design.id
    return validation.select(person, _score=scores).group_by(person, maintain_order=True).mean()["_score"].to_numpy()
