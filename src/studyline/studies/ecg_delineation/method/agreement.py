"""How far raters agree. `values` has a row for each item and a column for each rater, with NaN for "did not read".

One formula serves truths and times: between 0 and 1, a squared difference is a disagreement.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit

from studyline.sources.ecg.signal import Array

_ROUNDS, _SETTLED = 500, 1e-7
_PRIOR_RIGHT, _PRIOR_WRONG = 1.0, 0.25  # as if each rater had read so many more, which keeps them off 0 and 1
FEWEST_FOR_SKILL = 3
"""With two raters, nothing tells which of them erred."""


def alpha_terms(values: Array) -> Array:
    """Each item's share of the sums in `alpha`. One that a single rater read has none."""
    counts = np.isfinite(values).sum(1)
    sums, squares = np.nansum(values, 1), np.nansum(values**2, 1)
    within = (counts * squares - sums**2) / (counts - 1).clip(1)
    return np.where(counts[:, None] > 1, np.column_stack([counts, sums, squares, within]), 0)


def alpha(terms: Array) -> Any:
    """Krippendorff's: nominal for truths, and interval for times."""
    count, total, squares, within = terms
    return 1 - (count - 1) * within / (count * squares - total**2)


def kappa_terms(first: Array, second: Array) -> Array:
    both = np.isfinite(first + second)
    one, other = np.where(both, first, 0), np.where(both, second, 0)
    return np.column_stack([both, one, other, one**2 + other**2, (one - other) ** 2])


def kappa(terms: Array) -> Any:
    """Cohen's, over the items that both read. For times, it has quadratic weights."""
    count, first, second, squares, apart = terms
    return 1 - apart / (squares - 2 * first * second / count)


def mean_of(values: Array) -> Array:
    """Of those who read each item."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values, 1) / np.isfinite(values).sum(1))


def majority(values: Array) -> Array:
    """NaN for a tie."""
    shares = mean_of(values)
    return np.where(shares == 0.5, np.nan, shares.round())


def others(values: Array, rater: int) -> Array:
    """A consensus that held the rater's own word would flatter them."""
    return np.delete(values, rater, axis=1)


@dataclass(frozen=True)
class Skill:
    """Dawid and Skene's model of one abnormality."""

    posterior: Array
    sensitivity: Array
    specificity: Array


def dawid_skene(values: Array) -> Skill:
    """By expectation and maximisation, from the share of votes."""
    yes, no = (values == 1).astype(float), (values == 0).astype(float)
    posterior = np.nan_to_num(mean_of(values))
    for _ in range(_ROUNDS):
        sensitivity = (posterior @ yes + _PRIOR_RIGHT) / (posterior @ (yes + no) + _PRIOR_RIGHT + _PRIOR_WRONG)
        specificity = ((1 - posterior) @ no + _PRIOR_RIGHT) / (
            (1 - posterior) @ (yes + no) + _PRIOR_RIGHT + _PRIOR_WRONG
        )
        evidence = yes @ np.log(sensitivity / (1 - specificity)) + no @ np.log((1 - sensitivity) / specificity)
        before, posterior = posterior, expit(logit((posterior.sum() + 0.5) / (len(values) + 1)) + evidence)
        if np.abs(posterior - before).max(initial=0) < _SETTLED:
            break
    return Skill(posterior, sensitivity, specificity)


def timing_skill(values: Array) -> tuple[Array, Array]:
    """Their model for times: each rater's bias and standard deviation about a true time that is not seen."""
    values = values[np.isfinite(values).sum(1) > 1]
    read, filled = np.isfinite(values), np.nan_to_num(values)
    counts = read.sum(0).clip(1)
    biases, variances = np.zeros(values.shape[1]), np.ones(values.shape[1])
    for _ in range(_ROUNDS):
        doubts = 1 / (read @ (1 / variances))
        errors = read * (filled - (doubts * ((read * (filled - biases)) @ (1 / variances)))[:, None])
        biases = errors.sum(0) / counts
        variances = (((read * (errors - biases)) ** 2).sum(0) + doubts @ read) / counts + 1e-9
    unknown = np.where(read.any(0), 0, np.nan)
    return biases - biases[read.any(0)].mean() + unknown, np.sqrt(variances) + unknown
