"""Which nodes are near each other. Nothing here depends on where an instance lies or how it is turned."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import Delaunay, KDTree, QhullError

from studyline.sources.routing import metrics
from studyline.sources.routing.instance import Instance

Points = NDArray[np.float64]
Pairs = NDArray[np.int64]
"""Two rows of nodes. Each edge stands once, its lower node first, in the order of the nodes."""

_SQUARE_RADIUS = 6**-0.5  # the root mean square of the unit square about its centre
_APART, _DIGITS, _RADIAL_SHARE = 1e-6, 9, 0.4


class Plane:
    """An instance's nodes about their centre, as spread out as in the unit square."""

    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        points = _stereographic(instance.places) if metrics.is_spherical(instance.metric) else instance.coordinates
        points = points - points.mean(0)
        points *= _SQUARE_RADIUS / (np.sqrt((points**2).sum(1).mean()) or 1)
        # Many nodes in one place would all have the same few neighbours.
        _, firsts = np.unique(points.round(_DIGITS) @ (1, 1j), return_index=True)
        if len(repeated := np.delete(np.arange(len(points)), firsts)):
            points[repeated] += np.random.default_rng(0).normal(0, _APART, (len(repeated), 2))
        self.points: Points = points

    @cached_property
    def triangulation(self) -> Pairs:
        """Delaunay's. The points are joggled, since many on one circle would take quadratic time."""
        try:
            corners = Delaunay(self.points, qhull_options="QJ").simplices.T
        except QhullError:  # fewer than four
            return np.empty((2, 0), np.int64)
        return np.vstack([corners.ravel(), np.roll(corners, 1, 0).ravel()]).astype(np.int64)

    def pairs(self, neighbours: int, *, delaunay: bool = True, depot: bool = False, radial: int = 0) -> Pairs:
        """The edges to each node's nearest, with the triangulation's, and the depot's with those that point to it."""
        nodes = np.arange(len(self.points))
        found = [nearest_pairs(self.points, neighbours)]
        found += [self.triangulation] if delaunay else []
        found += [np.vstack([0 * nodes, nodes])] if depot else []
        if depot and radial:
            outward = self.points[1:] - self.points[0]
            away = np.hypot(*outward.T)[:, None]
            found.append(1 + nearest_pairs(np.hstack([outward / away * away.mean(), away * _RADIAL_SHARE]), radial))
        return distinct(np.hstack(found), len(nodes))

    def lengths(self, pairs: Pairs) -> NDArray[np.float64]:
        return np.asarray(np.hypot(*(self.points[pairs[0]] - self.points[pairs[1]]).T))


def nearest(points: Points, count: int) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """The distances and indices of each point's nearest others."""
    # Away from 0, where SciPy's tree recurses for ever if denormal numbers are flushed, as they are in training.
    points = points - points.min() + 1
    distances, others = KDTree(points).query(points, np.arange(2, min(count + 1, len(points)) + 1))
    return distances, others


def nearest_pairs(points: Points, count: int) -> Pairs:
    if len(points) < 2:
        return np.empty((2, 0), np.int64)
    others = nearest(points, count)[1]
    return distinct(np.vstack([np.arange(len(points)).repeat(others.shape[1]), others.ravel()]), len(points))


def distinct(pairs: NDArray[np.int64], nodes: int) -> Pairs:
    keys = np.sort(pair_keys(pairs, nodes)[pairs[0] != pairs[1]])
    return np.vstack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], nodes))


def pair_keys(pairs: NDArray[np.int64], nodes: int) -> NDArray[np.int64]:
    """One number for each edge, whichever way it runs."""
    return np.asarray(pairs.min(0) * nodes + pairs.max(0))


def _stereographic(places: NDArray[np.float64]) -> Points:
    """A map about the places' middle. It keeps angles, so every neighbourhood keeps its shape."""
    axes = np.linalg.svd(middle := places.mean(0, keepdims=True))[2]
    height = places @ axes[0] * (np.sign(middle[0] @ axes[0]) or 1)
    return np.asarray(places @ axes[1:].T / np.maximum(1 + height, 1e-3)[:, None])
