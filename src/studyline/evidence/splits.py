"""Splits by person, recording or any other unit that must not straddle training and test."""

from collections.abc import Iterable
from hashlib import sha256

import numpy as np
from numpy.typing import NDArray


def assign_folds(units: Iterable[str], count: int, seed: int) -> NDArray[np.int64]:
    """A fold for each row, from its unit's name and the seed alone.

    Rows of one unit share a fold, and keep it when the data grows or is reordered.
    """
    return np.array([int.from_bytes(sha256(f"{seed}:{unit}".encode()).digest()[:8]) % count for unit in units])
