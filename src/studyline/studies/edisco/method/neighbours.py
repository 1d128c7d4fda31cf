"""What the compiled searches know of an instance: its lengths, and each node's list of neighbours."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast
from zlib import crc32

import numpy as np
from numba import njit
from numpy.typing import NDArray

from studyline.sources.routing import metrics
from studyline.studies.edisco.method.geometry import Pairs, Plane

_COUNTS = {"tsp": 10, "cvrp": 24}
_MOST_LISTED = 64  # the middle of a ring borders on every node
_edge_length = njit(inline="always")(metrics.edge_length)
_VERSION = crc32(Path(__file__).read_bytes() + Path(metrics.__file__).read_bytes())
_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function) -> _Function:
    """For code that calls `length`. numba's cache goes by a function's name, and sees changes in its own file only."""
    function.__qualname__ += f"_{_VERSION:x}"
    return cast(_Function, njit(cache=True)(function))


class Neighbours(NamedTuple):
    """Node i's are `others[starts[i]:starts[i + 1]]`, the nearest first. A depot has none, and is no one's."""

    places: NDArray[np.float64]
    metric: int
    starts: NDArray[np.int64]
    others: NDArray[np.int64]
    lengths: NDArray[np.float64]
    least_gain: float
    """Anything less may be an error of rounding, on which a search could go round for ever."""


def neighbours_of(plane: Plane, pairs: Pairs | None = None) -> Neighbours:
    """By default, the nearest nodes and the triangulation's."""
    instance = plane.instance
    pairs = plane.pairs(_COUNTS[instance.problem]) if pairs is None else pairs
    pairs = pairs[:, pairs[0] > 0] if instance.problem == "cvrp" else pairs
    own, others = np.hstack([pairs, pairs[::-1]])
    lengths = instance.lengths(own, others)
    order = np.lexsort([lengths, own])
    order = order[np.arange(len(order)) - np.searchsorted(own[order], own[order]) < _MOST_LISTED]
    starts = np.searchsorted(own[order], np.arange(len(plane.points) + 1))
    least_gain = 1e-12 * float(instance.lengths(0, np.arange(len(plane.points))).max())
    return Neighbours(instance.places, instance.metric, starts, others[order], lengths[order], least_gain)


@compiled
def length(places: NDArray[np.float64], metric: int, a: int, b: int) -> float:
    x, y, z = places[a, 0] - places[b, 0], places[a, 1] - places[b, 1], places[a, 2] - places[b, 2]
    found: float = _edge_length(x * x + y * y + z * z, metric)
    return 0.0 if a == b else found
