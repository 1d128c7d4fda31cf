"""95% intervals over whole units, such as people. Differences between methods are paired."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from studyline.evidence.results import Estimate

Statistic = Callable[[NDArray[np.float64]], float]
"""A figure as a function of the rows' weights. NaN where it is undefined."""
FEWEST_UNITS = 5
"""For an interval that resamples them."""


@dataclass(frozen=True)
class Resampled:
    value: float
    resamples: NDArray[np.float64]
    share_of: int | None = None
    """The number of units, if the figure is a share. What is derived from it is none."""

    def __sub__(self, control: "Resampled") -> "Resampled":
        return Resampled(self.value - control.value, self.resamples - control.resamples)

    @classmethod
    def of(cls, function: Callable[..., Any], *figures: "Resampled") -> "Resampled":
        """A function of figures, such as their ratio, taken within each resample. It must work on arrays."""
        with np.errstate(invalid="ignore", divide="ignore"):
            value = float(function(*(np.float64(each.value) for each in figures)))
            return cls(value, function(*(each.resamples for each in figures)))

    def widened(self, units: int) -> "Resampled":
        """Few units' resamples vary too little. For a mean, this gives the width of Student's interval."""
        factor = np.sqrt(units / (units - 1)) * student_quantile(units - 1) / student_quantile(np.inf)
        return Resampled(self.value, self.value + factor * (self.resamples - self.value))

    def without_interval(self) -> "Resampled":
        """For too few units. Nothing that is derived from it has an interval either."""
        return Resampled(self.value, self.resamples * np.nan)

    def estimate(self) -> Estimate:
        """The percentile interval, unless the figure is undefined in more than a twentieth of resamples."""
        defined = self.resamples[np.isfinite(self.resamples)]
        if not np.isfinite(self.value):
            return Estimate(value=None)
        if len(defined) < 0.95 * len(self.resamples):
            return Estimate(value=self.value)
        low, high = np.quantile(defined, [0.025, 0.975])
        if self.share_of:
            # Resamples of units that all agree do not vary. This is Clopper and Pearson's bound for them.
            surest = 0.025 ** (1 / self.share_of)
            low, high = np.clip(low, 0, surest), np.clip(high, 1 - surest, 1)
        return Estimate(value=self.value, low=low, high=high)


class Bootstrap:
    """Resamples whole units, the same ones for every statistic. Each weighs the same, however many rows it has."""

    def __init__(self, units: ArrayLike, resamples: int, seed: int) -> None:
        _, self._unit, self._sizes = np.unique(units, return_inverse=True, return_counts=True)
        self._copies = [drawn.astype(np.uint8) for drawn in _draws(len(self._sizes), resamples, seed)]

    def __call__(self, statistic: Statistic, among: NDArray[np.bool_] | None = None) -> Resampled:
        """`among` marks the rows that the statistic uses. A unit's weight is then shared among those alone."""
        sizes = self._sizes if among is None else np.bincount(self._unit, among).clip(1)
        with np.errstate(invalid="ignore", divide="ignore"):
            resamples = [statistic((drawn / sizes)[self._unit]) for drawn in self._copies]
            return Resampled(statistic(1 / sizes[self._unit]), np.array(resamples))

    def mean(self, values: ArrayLike) -> Resampled:
        """Of one value for each row, such as whether it was right. Few units widen it, and one gives no interval."""
        given, units = np.asarray(values), len(self._sizes)
        numbers = given.astype(float)
        found = self(lambda weights: float(weights @ numbers / weights.sum()))
        if units == 1:
            return found.without_interval()
        return replace(found.widened(units), share_of=units if given.dtype == bool else None)


def pooled(
    figure: Callable[[NDArray[np.float64]], Any],
    counts: ArrayLike,
    units: ArrayLike,
    resamples: int,
    seed: int,
    within: tuple[float, float] = (-np.inf, np.inf),
) -> Resampled:
    """A figure of the sums of `counts` over its rows, such as F1. Here a unit weighs by its counts.

    `figure` gets the sums along its first axis. Figures with the same units and seed are paired. Few units
    widen the interval, but only `within` what the figure can be.
    """
    names, unit = np.unique(units, return_inverse=True)
    np.add.at(sums := np.zeros((len(names), np.shape(counts)[1])), unit, counts)
    count = len(names)
    drawn = np.array([copies @ sums for copies in _draws(count, resamples, seed)])
    with np.errstate(invalid="ignore", divide="ignore"):
        found = Resampled(float(figure(sums.sum(0))), figure(drawn.T))
    if count < FEWEST_UNITS:
        return found.without_interval()
    return Resampled(found.value, found.widened(count).resamples.clip(*within))


def mean_of_rows(values: ArrayLike, units: ArrayLike, resamples: int, seed: int) -> Resampled:
    """Each row weighs the same, as in a benchmark's score, but whole units are resampled."""
    numbers = np.asarray(values, dtype=float)
    counts, ends = np.column_stack([numbers, np.ones_like(numbers)]), (numbers.min(), numbers.max())
    found = pooled(lambda sums: sums[0] / sums[1], counts, units, resamples, seed, ends)
    return replace(found, share_of=len(np.unique(units))) if np.asarray(values).dtype == bool else found


def over_runs(runs: Sequence[Resampled], seed: int) -> Resampled:
    """Their mean. To their resamples it adds the runs' standard error, by Student's distribution."""
    values, resamples = np.array([each.value for each in runs]), np.mean([each.resamples for each in runs], 0)
    if len(runs) > 1:
        error = values.std(ddof=1) / np.sqrt(len(runs))
        resamples = resamples + error * np.random.default_rng(seed).standard_t(len(runs) - 1, len(resamples))
    return Resampled(float(values.mean()), resamples)


def _draws(units: int, resamples: int, seed: int) -> Iterator[NDArray[np.intp]]:
    """How often each unit is drawn, in each resample."""
    rng = np.random.default_rng(seed)
    return (np.bincount(rng.integers(units, size=units), minlength=units) for _ in range(resamples))


def student_quantile(degrees: float, level: float = 0.975) -> float:
    from scipy.special import stdtrit  # loading definitions should not wait for SciPy

    return float(stdtrit(degrees, level))


def student_mean(values: NDArray[np.float64], least: int = 2) -> Estimate:
    """The mean of one value for each unit, with Student's interval if there are at least so many."""
    mean = float(values.mean())
    if len(values) < least:
        return Estimate(value=mean)
    reach = student_quantile(len(values) - 1) * values.std(ddof=1) / np.sqrt(len(values))
    return Estimate(value=mean, low=mean - reach, high=mean + reach)


def simultaneous(value: float, figures: Sequence[Resampled]) -> Estimate:
    """For a value that is picked among figures, such as their largest: an interval that holds for all at once."""
    errors = np.max([np.abs(each.resamples - each.value) for each in figures], axis=0)
    if np.isnan(reach := float(np.quantile(errors, 0.95))):
        return Estimate(value=value)
    return Estimate(value=value, low=value - reach, high=value + reach)
