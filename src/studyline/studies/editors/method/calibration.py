"""From what the model reads in passages to scores, probabilities and the answer "none of these".

Probabilities and thresholds are fitted on held-out passages. Those of the training works would make them too sure.
"""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.linear_model import Ridge
from sklearn.utils.class_weight import compute_sample_weight

from studyline.evidence.splits import shuffled
from studyline.studies.editors.data.splitting import can_calibrate

Array = NDArray[Any]
HeldOut = Literal["validation works", "training works in turn", "training works' own passages"]
WITHIN_WORKS: HeldOut = "training works' own passages"
_FOLDS = 5
_SPREAD_FLOOR = 0.1  # of the mean spread, so that a neuron that hardly fires is not blown up
_LENGTHS, _FEWEST_RUNS = (1, 2, 4, 8), 20


@dataclass(frozen=True)
class Reading:
    """Of some passages: their pooled neurons, and the names' log-likelihoods if the readout gives them."""

    features: Array
    scores: Array

    def __getitem__(self, rows: Array) -> "Reading":
        return Reading(self.features[rows], self.scores[rows])


@dataclass(frozen=True)
class Classifier:
    centre: Array
    scale: Array
    weights: Array
    """Ridge regression's on each author, with the intercepts as a last row. Empty if the readout scores by itself."""

    @classmethod
    def fit(cls, reading: Reading, authors: Array, count: int, ridge: float) -> Self:
        centre, scale = standardisation(reading.features)
        if reading.scores.size:
            return cls(centre, scale, np.zeros(0, np.float32))
        targets, balance = np.eye(count, dtype=np.float32)[authors], compute_sample_weight("balanced", authors)
        fitted = Ridge(ridge).fit((reading.features - centre) / scale, targets, balance)
        return cls(centre, scale, np.vstack([fitted.coef_.T, fitted.intercept_]))

    def __call__(self, reading: Reading) -> Array:
        """Each passage's scores and, last, its distance from the training passages, of which theirs is about 1."""
        standard = (reading.features - self.centre) / self.scale
        scores = (
            standard @ self.weights[:-1] + self.weights[-1] if self.weights.size else log_softmax(reading.scores, 1)
        )
        return np.column_stack([scores, np.linalg.norm(standard, axis=1)])


def standardisation(features: Array) -> tuple[Array, Array]:
    """A centre and a scale that leave rows with a norm of about 1."""
    spread = features.std(0)
    scale = spread + _SPREAD_FLOOR * spread.mean() + 1e-12
    return features.mean(0), scale * max(float(np.linalg.norm(spread / scale)), 1e-6)


def folds_of(passages: pl.DataFrame, can_refit: bool) -> tuple[HeldOut, list[tuple[Array, Array]]]:
    """Rows to fit on and rows to hold out, by the best that the corpus allows."""
    part, group, author = (passages[column].to_numpy() for column in ("part", "group", "author"))
    is_training, everyone = part == "training", set(author)
    if can_calibrate(set(author[part == "validation"]), everyone):
        return "validation works", [(is_training, part == "validation")]
    fold: dict[str, int] = {}
    for name in sorted(everyone):
        own = shuffled(sorted(set(group[is_training & (author == name)])), 0)
        fold = {each: place % _FOLDS for place, each in enumerate(own)} | fold
    places = np.array([fold.get(each, -1) for each in group])
    folds = [(is_training & (places != each), is_training & (places == each)) for each in sorted(set(fold.values()))]
    if can_refit and all(set(author[seen]) == everyone for seen, _ in folds):
        return "training works in turn", folds
    if set(author[~is_training]) == everyone:
        return WITHIN_WORKS, [(is_training, ~is_training)]
    is_early = passages.select(pl.int_range(pl.len()).over("author", "part") < pl.len().over("author", "part") / 2)
    halves = is_training & is_early.to_series().to_numpy(), is_training & ~is_early.to_series().to_numpy()
    return WITHIN_WORKS, [halves, halves[::-1]]


class Level(BaseModel):
    """For texts of so many passages or more, whose scores are averaged."""

    passages: int
    sharpness: float
    least_probability: float
    greatest_distance: float


def calibrate(found: Array, authors: Array, works: Array, rate: float) -> list[Level]:
    """From `Classifier`'s output on held-out passages. Runs of one work's passages stand for longer texts."""
    levels = []
    rows = (
        pl.DataFrame({"work": works.tolist()})
        .with_row_index()
        .group_by("work", maintain_order=True)
        .all()["index"]
        .to_list()
    )
    for length in _LENGTHS:
        runs = np.array(
            [own[start : start + length] for own in rows for start in range(0, len(own) - length + 1, length)]
        )
        if length > 1 and (len(runs) < _FEWEST_RUNS or set(authors[runs[:, 0]]) != set(authors)):
            break
        means = found[runs].mean(1)
        sharpness = _sharpness(means[:, :-1], authors[runs[:, 0]])
        best = softmax(sharpness * means[:, :-1], axis=1).max(1)
        least, greatest = (np.quantile(best, rate / 2), np.quantile(means[:, -1], 1 - rate / 2)) if rate else (0, 1e30)
        levels.append(Level(passages=length, sharpness=sharpness, least_probability=least, greatest_distance=greatest))
    return levels


def decide(found: Array, levels: list[Level]) -> tuple[Array, bool]:
    """From one text's passages, the authors' probabilities, and whether it is like any of them."""
    level, mean = [each for each in levels if each.passages <= len(found)][-1], found.mean(0)
    probabilities = softmax(level.sharpness * mean[:-1].astype(float))
    return probabilities, bool(probabilities.max() >= level.least_probability and mean[-1] <= level.greatest_distance)


def _sharpness(scores: Array, authors: Array) -> float:
    """The inverse temperature, with every author equally likely. Platt's soft targets keep it finite."""
    count, balance = scores.shape[1], compute_sample_weight("balanced", authors)
    targets = (len(scores) * np.eye(count)[authors] + 1) / (len(scores) + count)

    def loss(exponent: float) -> float:
        return float(-balance @ (targets * log_softmax(np.exp(exponent) * scores.astype(float), axis=1)).sum(1))

    return float(np.exp(minimize_scalar(loss, bounds=(-8, 8), method="bounded").x))
