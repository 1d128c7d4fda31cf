"""Whether two classes have each other's spectra: by the frequencies that they state, or by the other subjects'."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import stats

from studyline.studies.neurodoc.method.survey import power_column

_LEAST_WINDOWS, _LEAST_SESSIONS = 4, 4


def reversal_p_values(windows: pl.DataFrame, stated: Mapping[int, float]) -> NDArray[np.float64]:
    """For each pair of classes, by Welch's one-sided test. NaN where it cannot be made.

    The ratio of the power at a pair's two frequencies must be higher in the first class than in the second.
    """
    powers, labels = windows.select(pl.col(power_column(hz)).alias(str(y)) for y, hz in stated.items()), windows["y"]
    means, variances, counts = (np.full((len(stated), len(stated)), np.nan) for _ in range(3))
    for row, y in enumerate(stated):
        own = powers.filter(labels == y).drop_nans().to_numpy()
        if len(own) >= _LEAST_WINDOWS:
            ratios = own[:, [row]] - own
            means[row], variances[row], counts[row] = ratios.mean(axis=0), ratios.var(axis=0, ddof=1), len(own)
    spreads = np.sqrt(np.where(variances > 0, variances, np.nan))
    found = stats.ttest_ind_from_stats(means, spreads, counts, -means.T, spreads.T, counts.T, False, "less").pvalue
    return np.where(np.tri(len(stated), dtype=bool), np.nan, found)


def likeness_to_the_rest(contrasts: Mapping[str, NDArray[np.float64]]) -> dict[str, float]:
    """Each session's difference between two classes' spectra, correlated with the other sessions' mean one."""
    if len(contrasts) < _LEAST_SESSIONS:
        return {}
    own = np.array(list(contrasts.values()))
    own -= own.mean(axis=1, keepdims=True)
    rest = own.sum(axis=0) - own
    sizes = np.linalg.norm(own, axis=1) * np.linalg.norm(rest, axis=1)
    return dict(zip(contrasts, ((own * rest).sum(axis=1) / sizes.clip(1e-12)).tolist(), strict=True))
