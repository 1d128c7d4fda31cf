"""One score from several proxies. No single one can be trusted at the top, where each favours its own extreme."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from studyline.studies.eenas.method.features import Numbers
from studyline.studies.eenas.settings import PROXIES, Proxy, Score

_MOST_PROXIES, _TOP = 5, 3
_PER_POINT = 0.15  # the Spearman correlation that a point of accuracy at the top is worth
_SIZE_CAPS = np.linspace(0.1, 1, 19)


def log_z_score(values: ArrayLike) -> Numbers:
    """For architectures × proxies: the sum of the z-scores of their signed logarithms. A row with a NaN gets −∞."""

    def z_scores(given: Numbers) -> Numbers:
        logs = np.sign(given) * np.log1p(np.abs(given))
        return np.asarray((logs - logs.mean(0)) / logs.std(0).clip(1e-12))

    return _summed(z_scores, values)


def log_ranks(values: ArrayLike) -> Numbers:
    """For architectures × proxies: AZ-NAS's sum of log ranks, which one extreme proxy cannot carry. NaN gets −∞."""
    return _summed(lambda given: np.log(rankdata(given, axis=0) / len(given)), values)


SCORES: dict[Score, Callable[[ArrayLike], Numbers]] = {"log_ranks": log_ranks, "log_z": log_z_score}


def _summed(transform: Callable[[Numbers], Numbers], values: ArrayLike) -> Numbers:
    given = np.asarray(values, float).reshape(np.shape(values)[0], -1)
    sound, scores = np.isfinite(given).all(1), np.full(len(given), -np.inf)
    if sound.any():
        scores[sound] = transform(given[sound]).sum(1)
    return scores


def spearman(scores: ArrayLike, others: ArrayLike) -> float:
    with np.errstate(invalid="ignore", divide="ignore"):
        return float(np.corrcoef(rankdata(scores), rankdata(others))[0, 1])


def choose(cells: pl.DataFrame, costs: Numbers, score: Score) -> tuple[Proxy, ...]:
    """Among those that can be computed here, the proxies that both rank these cells and pick well among them.

    Correlation is not selection, so the accuracy that is lost by the top picks, under caps on `costs`, counts too.
    """
    accuracy, offered = cells["accuracy"].to_numpy(), [name for name in PROXIES if name in cells]
    single = {name: SCORES[score](cells.select(name)) for name in offered}
    caps, ranked = np.quantile(costs, _SIZE_CAPS), rankdata(accuracy)
    best = np.array([accuracy[costs <= cap].max() for cap in caps])

    def merit(names: Sequence[Proxy]) -> float:
        order = np.argsort(-(scores := np.sum([single[name] for name in names], 0)), kind="stable")
        picked = np.array([accuracy[order[costs[order] <= cap][:_TOP]].mean() for cap in caps])
        return float(np.nan_to_num(spearman(scores, ranked), nan=-1) - _PER_POINT * (best - picked).mean())

    return max((names for count in range(1, _MOST_PROXIES + 1) for names in combinations(offered, count)), key=merit)
