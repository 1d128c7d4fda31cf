"""Edge expansion: from scores of edges to a feasible solution, whatever the scores are."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from studyline.sources.routing.instance import LOAD_SLACK, Walk
from studyline.studies.edisco.method.geometry import Pairs, Plane, nearest_pairs

_FREE, _NEAREST_ENDS, _DIGITS = -1, 8, 12


class _Paths(NamedTuple):
    """Partial routes. All but `links` hold only at a path's two end nodes."""

    links: NDArray[np.int64]
    other_end: NDArray[np.int64]
    load: NDArray[np.float64]
    at_depot: NDArray[np.bool_]


def per_length(plane: Plane, pairs: Pairs, heat: NDArray[np.floating]) -> NDArray[np.float64]:
    """The paper's score. Lengths are rounded so that equal ones tie however the instance is turned."""
    return np.asarray(heat / (plane.lengths(pairs).round(_DIGITS) + 1e-8))


def decode(plane: Plane, pairs: Pairs, scores: NDArray[np.floating]) -> Walk:
    """Take edges by falling score, and ties by index. A tour that the graph leaves open is joined by distance."""
    instance, nodes = plane.instance, len(plane.points)
    has_depot, room = instance.demands is not None, instance.capacity * (1 + LOAD_SLACK)
    loads = np.zeros(nodes) if instance.demands is None else instance.demands.copy()
    paths = _Paths(np.full((nodes, 2), _FREE), np.arange(nodes), loads, np.zeros(nodes, bool))

    def expand(pairs: Pairs, scores: NDArray[np.floating]) -> None:
        _expand(paths, np.ascontiguousarray(pairs.T[np.argsort(-scores, kind="stable")]), room, has_depot)

    expand(pairs, scores)
    if has_depot:
        return walk_routes(paths.links.clip(0))
    while len(ends := np.flatnonzero(paths.links[:, 1] == _FREE)) > 2:
        absent = ends[nearest_pairs(plane.points[ends], _NEAREST_ENDS)]
        expand(absent, per_length(plane, absent, np.ones(1)))
    paths.links[ends, 1] = ends[::-1]
    return _walk_tour(paths.links)


@njit(cache=True)
def _expand(paths: _Paths, edges: NDArray[np.int64], room: float, has_depot: bool) -> None:
    links, other_end, load, at_depot = paths
    for a, b in edges:
        if links[b, 1] != _FREE:
            continue
        if has_depot and a == 0:
            _link(links, b, 0)
            at_depot[b] = at_depot[other_end[b]] = True
        elif links[a, 1] != _FREE or other_end[a] == b:
            continue
        elif load[a] + load[b] > room:
            for end in (a, b):
                if at_depot[end]:
                    _link(links, end, 0)
        else:
            _link(links, a, b)
            _link(links, b, a)
            first, last = other_end[a], other_end[b]
            other_end[first], other_end[last] = last, first
            load[first] = load[last] = load[a] + load[b]
            at_depot[first] = at_depot[last] = at_depot[a] or at_depot[b]


@njit(cache=True)
def _link(links: NDArray[np.int64], node: int, other: int) -> None:
    links[node, 0 if links[node, 0] == _FREE else 1] = other


@njit(cache=True)
def _walk_tour(links: NDArray[np.int64]) -> Walk:
    walk = np.zeros(len(links), np.int64)
    walk[1] = min(links[0, 0], links[0, 1])
    for place in range(2, len(walk)):
        walk[place] = links[walk[place - 1], 0] + links[walk[place - 1], 1] - walk[place - 2]
    return walk


@njit(cache=True)
def walk_routes(links: NDArray[np.int64]) -> Walk:
    """From each customer's two neighbours, in either order. Each route starts at the lower of its ends."""
    walk, visited, place = np.zeros(2 * len(links), np.int64), np.zeros(len(links), np.bool_), 0
    for node in range(1, len(links)):
        if not visited[node] and min(links[node, 0], links[node, 1]) == 0:
            place += 1
            while node:
                walk[place], visited[node] = node, True
                node = links[node, 0] + links[node, 1] - walk[place - 1]
                place += 1
    return walk[:place]
