"""The metrics that a task may state, as functions of the windows' weights."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from studyline.evidence import statistics
from studyline.evidence.intervals import Statistic
from studyline.evidence.statistics import Array


def _from_confusion(score: Callable[[Array], float]) -> Callable[[Array, Array], Statistic]:
    def statistic(y: Array, predicted: Array) -> Statistic:
        count = predicted.shape[1]
        cells = y.astype(int) * count + predicted.argmax(axis=1)
        return lambda weights: float(score(np.bincount(cells, weights, count**2).reshape(count, count) / weights.sum()))

    return statistic


def _kappa(shares: Array) -> float:
    chance = shares.sum(axis=0) @ shares.sum(axis=1)
    return float((shares.trace() - chance) / (1 - chance))


def _auroc(y: Array, predicted: Array) -> Statistic:
    each = [statistics.auroc(column, y == index) for index, column in enumerate(predicted.T)]
    return lambda weights: float(np.mean([one(weights) for one in each]))


def _r2(y: Array, predicted: Array) -> Statistic:
    errors = (y - predicted[:, 0]) ** 2
    return lambda weights: float(1 - weights @ errors / (weights @ (y - weights @ y / weights.sum()) ** 2))


def _rmse(y: Array, predicted: Array) -> Statistic:
    mean_square = statistics.mean((y - predicted[:, 0]) ** 2)
    return lambda weights: float(np.sqrt(mean_square(weights)))


class Measure(NamedTuple):
    caption: str
    of: Callable[[Array, Array], Statistic]
    """From the labels and the predictions."""
    bounds: tuple[float, float] = (0, 1)


METRICS = {
    "classification": {
        "balanced_accuracy": Measure("balanced accuracy", _from_confusion(lambda c: (c.diagonal() / c.sum(1)).mean())),
        "accuracy": Measure("accuracy", _from_confusion(np.trace)),
        "auroc": Measure("AUROC", _auroc),
        "kappa": Measure("Cohen's kappa", _from_confusion(_kappa), (-1, 1)),
    },
    "regression": {
        "r2": Measure("R²", _r2, (-np.inf, 1)),
        "mae": Measure("mean absolute error", lambda y, value: statistics.mean(np.abs(y - value[:, 0])), (0, np.inf)),
        "rmse": Measure("root mean squared error", _rmse, (0, np.inf)),
    },
}
MEASURES = METRICS["classification"] | METRICS["regression"]
COMMON = {"classification": "balanced_accuracy", "regression": "r2"}
"""The metric by which tasks of a type are averaged."""


def uninformed(y: Array, classes: int, weights: Array) -> Array:
    """What a model that never sees the signal would predict for each window: the classes' shares, or the mean."""
    guess = np.bincount(y.astype(int), weights, classes) / weights.sum() if classes else np.average(y, weights=weights)
    return np.tile(guess, (len(y), 1))
