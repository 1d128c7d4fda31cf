"""The simple methods that ELPAC has to beat. Like it, they are fitted on training rows alone."""

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans

from studyline.evidence.statistics import Array
from studyline.studies.elpac.method.standardise import moments


def baseline_scores(
    training: Array, weights: Array, test: Array, signs: Array, subtypes: int, seed: int
) -> dict[str, NDArray[np.float64]]:
    """`mean_z`, `pc1` and `kmeans` for the test rows. `signs` turns each feature so that higher is worse.

    Mean z skips gaps, and the others fill them with the mean. k-means clusters what mean z leaves.
    """
    centre, spread = moments(training, weights)
    known, new = (signs * (rows - centre) / np.maximum(spread, 1e-9) for rows in (training, test))
    filled = np.nan_to_num(known)
    component = np.linalg.eigh((filled.T * weights) @ filled)[1][:, -1]
    clusters = KMeans(subtypes, n_init=10, random_state=seed).fit(_profiles(known), sample_weight=weights)
    return {
        "mean_z": _mean_z(new),
        "pc1": np.nan_to_num(new) @ (component if component.sum() > 0 else -component),
        "kmeans": clusters.predict(_profiles(new)).astype(float),
    }


def _mean_z(scores: Array) -> Array:
    return np.asarray(np.nansum(scores, axis=1) / np.maximum((~np.isnan(scores)).sum(1), 1))


def _profiles(scores: Array) -> Array:
    return np.nan_to_num(scores - _mean_z(scores)[:, None])
