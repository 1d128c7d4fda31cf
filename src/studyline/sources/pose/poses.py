"""The SPEED family's convention: X_camera = R(q) X_body + t, with q a Hamilton quaternion, scalar first."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

Array = NDArray[np.float64]
QUATERNION, POSITION = ("qw", "qx", "qy", "qz"), ("tx", "ty", "tz")
POSE = (*QUATERNION, *POSITION)
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}


class Pose(NamedTuple):
    rotation: Array
    position: Array

    @classmethod
    def of(cls, row: Array) -> Self:
        """From the seven numbers of `POSE`."""
        return cls(Rotation.from_quat(np.array(row[:4]), scalar_first=True).as_matrix(), np.array(row[4:], float))

    def row(self) -> Array:
        quaternion = Rotation.from_matrix(self.rotation).as_quat(canonical=True, scalar_first=True)
        return np.concatenate([quaternion, self.position])

    def apply(self, points: Array) -> Array:
        return points @ self.rotation.T + self.position


def pose_rows(frames: pl.DataFrame) -> Array:
    return frames.select(POSE).to_numpy()


def norm(columns: tuple[str, ...]) -> pl.Expr:
    """Null if any part is."""
    return pl.sum_horizontal((pl.col(name) ** 2 for name in columns), ignore_nulls=False).sqrt()


def angle_between(first: Array, second: Array) -> Array:
    """In radians, between rows of quaternions of any length and sign."""
    first, second = (each / np.linalg.norm(each, axis=-1, keepdims=True) for each in (first, second))
    angles: Array = 2 * np.arccos(np.minimum(1, np.abs((first * second).sum(-1))))
    return angles
