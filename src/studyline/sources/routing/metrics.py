"""The length of an edge. Every metric here grows with the straight distance between two places in space."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

EXACT, ROUNDED, CEILING, FLOOR, ATT, GEO, KILOMETRES = range(7)
NAMES = ("EXACT_2D", "EUC_2D", "CEIL_2D", "FLOOR_2D", "ATT", "GEO", "great-circle km")
_TSPLIB_PI, _TSPLIB_RADIUS, _EARTH_RADIUS = 3.141592, 6378.388, 6371.0088


def edge_length(squared: Any, metric: int) -> Any:
    """From the squared distance between two `places`. It takes arrays, and numba compiles it for single numbers."""
    if metric == ATT:
        return np.ceil(np.sqrt(squared / 10))
    straight = np.sqrt(squared)
    if metric == EXACT:
        return straight
    if metric == ROUNDED:
        return np.floor(straight + 0.5)
    if metric == CEILING:
        return np.ceil(straight)
    if metric == FLOOR:
        return np.floor(straight)
    angle = 2 * np.arcsin(np.minimum(straight / 2, 1.0))
    return np.floor(_TSPLIB_RADIUS * angle + 1) if metric == GEO else _EARTH_RADIUS * angle


def is_spherical(metric: int) -> bool:
    return metric in (GEO, KILOMETRES)


def is_whole(metric: int) -> bool:
    return metric not in (EXACT, KILOMETRES)


def degrees(coordinates: NDArray[np.float64], metric: int) -> NDArray[np.float64]:
    """GEO writes 12 degrees and 30 minutes as 12.30."""
    whole = np.trunc(coordinates)
    return whole + 5 * (coordinates - whole) / 3 if metric == GEO else coordinates


def places(coordinates: NDArray[np.float64], metric: int) -> NDArray[np.float64]:
    """In three dimensions: in a plane or, from latitude and longitude, on the unit sphere."""
    if not is_spherical(metric):
        return np.column_stack([coordinates, np.zeros(len(coordinates))])
    north, east = (degrees(coordinates, metric) * (_TSPLIB_PI if metric == GEO else np.pi) / 180).T
    return np.column_stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])
