"""Local search on a CVRP's routes, compiled: exchanges of two edges, within a route or between two."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from studyline.sources.routing.instance import LOAD_SLACK, Instance, Walk
from studyline.studies.edisco.method.decoding import walk_routes
from studyline.studies.edisco.method.neighbours import Neighbours, compiled, length


class _Routes(NamedTuple):
    """By customer. Side 0 is the one before it, and side 1 the one after."""

    links: NDArray[np.int64]
    first: NDArray[np.int64]
    """Its route's first customer."""
    beyond: NDArray[np.float64]
    """Its route's load on each side."""
    demands: NDArray[np.float64]


def links_of(walk: Walk, nodes: int) -> NDArray[np.int64]:
    links = np.zeros((nodes, 2), np.int64)
    links[walk] = np.column_stack([np.roll(walk, 1), np.roll(walk, -1)])
    return links


def two_opt(instance: Instance, walk: Walk, near: Neighbours) -> Walk:
    """2-opt and 2-opt*: make each customer's best exchange in turn, until none gains."""
    assert instance.demands is not None
    nodes = len(instance.demands)
    routes = _Routes(links_of(walk, nodes), np.zeros(nodes, np.int64), np.zeros((nodes, 2)), instance.demands)
    _exchange_all(routes, near, instance.capacity * (1 + LOAD_SLACK))
    return walk_routes(routes.links)


@compiled
def _survey(routes: _Routes, node: int) -> None:
    """Put the links of a customer's route in one direction, and sum its loads."""
    links, first, beyond, demands = routes
    onward = links[node, 0]
    while onward:
        node, onward = onward, links[onward, 0] + links[onward, 1] - node
    start, before, load = node, 0, 0.0
    while node:
        after = links[node, 0] + links[node, 1] - before
        links[node, 0], links[node, 1], first[node], beyond[node, 0] = before, after, start, load
        before, node, load = node, after, load + demands[node]
    while before:
        beyond[before, 1] = load - beyond[before, 0] - demands[before]
        before = links[before, 0]


@compiled
def _exchange_all(routes: _Routes, near: Neighbours, room: float) -> None:
    links, first, beyond, demands = routes
    places, metric, starts, others, lengths, least_gain = near
    for node in range(1, len(links)):
        if not first[node]:
            _survey(routes, node)
    gained = True
    while gained:
        gained = False
        for a in range(1, len(links)):
            best, move = least_gain, (0, 0, 0)
            for index in range(starts[a], starts[a + 1]):
                c = others[index]
                for cut, other_cut in ((0, 0), (1, 1), (0, 1), (1, 0)):
                    if first[a] == first[c]:
                        allowed = cut == other_cut
                    else:
                        joined = demands[a] + beyond[a, 1 - cut] + demands[c] + beyond[c, 1 - other_cut]
                        allowed = max(joined, beyond[a, cut] + beyond[c, other_cut]) <= room
                    if allowed:
                        b, d = links[a, cut], links[c, other_cut]
                        removed = length(places, metric, a, b) + length(places, metric, c, d)
                        gain = removed - lengths[index] - length(places, metric, b, d)
                        if gain > best:
                            best, move = gain, (c, cut, other_cut)
            if best > least_gain:
                c, cut, other_cut = move
                b, d = links[a, cut], links[c, other_cut]
                links[a, cut], links[c, other_cut], links[b, 1 - cut], links[d, 1 - other_cut] = c, a, d, b
                for changed in (a, max(b, d)):
                    if changed:
                        _survey(routes, changed)
                gained = True
