"""Splits by person, recording or any other unit that must not straddle training and test."""

from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from studyline.errors import InputError

Rows = NDArray[np.int64]
_FINE = 2**62

PARTS = ("training", "validation", "test")


def assign_folds(units: Iterable[object], count: int, seed: int) -> NDArray[np.int64]:
    """A fold for each row, from its unit's name and the seed alone.

    Rows of one unit share a fold, and keep it when the data grows or is reordered.
    """
    return np.array([int.from_bytes(sha256(f"{seed}:{unit}".encode()).digest()[:8]) % count for unit in units])


def assign_parts(units: Iterable[object], *, validation: float = 0.2, test: float = 0.2, seed: int = 0) -> pl.Series:
    """`training`, `validation` or `test` for each row, in about these shares of the units, as `assign_folds` does.

    Leave the seed alone, so that runs with different seeds are compared on the same rows.
    """
    parts = drawn_parts(units := list(units), validation, test, seed)
    shares = {"training": 1 - validation - test, "validation": validation, "test": test}
    if empty := [part for part, share in shares.items() if share > 0 and part not in parts]:
        raise InputError(
            f"Of {len(set(map(str, units))):,} units, none falls in the {empty[0]} part. Expected 20 or more units."
        )
    return pl.Series("part", parts)


def drawn_parts(units: Iterable[object], validation: float, test: float, seed: int = 0) -> list[str]:
    """As `assign_parts`, but a part may be empty."""
    places = assign_folds(units, _FINE, seed) / _FINE
    return ["test" if at < test else "validation" if at < test + validation else "training" for at in places]


def shuffled(units: Sequence[str], seed: int) -> list[str]:
    """In an order that their names and the seed fix. Any two keep theirs, whatever others are among them."""
    return [units[index] for index in np.argsort(assign_folds(units, _FINE, seed))]


def deal_folds(units: Iterable[str], count: int) -> dict[str, int]:
    """Each unit's fold, dealt in turn. For units too few to leave their folds' sizes to chance."""
    return {unit: index % count for index, unit in enumerate(units)}


def inner_folds(units: NDArray[Any], most: int, labels: NDArray[Any] | None = None) -> list[tuple[Rows, Rows]]:
    """Seen and unseen rows for tuning within training data, stratified by any labels. None if there is one unit."""
    from sklearn.model_selection import GroupKFold, StratifiedGroupKFold  # takes a second to import

    if (count := min(most, len(set(units)))) < 2:
        return []
    return list((GroupKFold if labels is None else StratifiedGroupKFold)(count).split(units, labels, units))
