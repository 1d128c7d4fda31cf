"""Pairing two sets of marks."""

import numpy as np
from numpy.typing import NDArray

from studyline.sources.ecg.signal import Array

Places = NDArray[np.int64]


def pair(first: Array, second: Array, tolerance: float) -> tuple[Places, Places]:
    """One to one, nearest first. Returns the places of the paired marks in each. NaN pairs with nothing."""
    order = np.argsort(second)
    lows, highs = (
        np.searchsorted(second[order], first - tolerance),
        np.searchsorted(second[order], first + tolerance, "right"),
    )
    candidates = sorted(
        (abs(first[own] - second[other]), own, other)
        for own in np.flatnonzero(np.isfinite(first)).tolist()
        for other in order[lows[own] : highs[own]].tolist()
    )
    pairs: dict[int, int] = {}
    taken = set()
    for _, own, other in candidates:
        if own not in pairs and other not in taken:
            pairs[own] = other
            taken.add(other)
    return np.array(list(pairs), int), np.array(list(pairs.values()), int)
