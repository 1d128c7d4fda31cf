"""Local search on a tour, compiled: 2-opt, and 3-opt with double-bridge kicks.

A tour is two rows: the node at each place, and each node's place. Nodes are named t1 to t6 after Lin and Kernighan.
"""

import numpy as np
from numpy.typing import NDArray

from studyline.sources.routing.instance import Walk
from studyline.studies.edisco.method.neighbours import Neighbours, compiled, length

Tour = NDArray[np.int64]
Journal = NDArray[np.int64]
"""The exchanges since the last kick, a row each. The first row holds their count."""
_LONGEST_BRIDGE, _JOURNAL_ROWS = 30, 10_000


def two_opt(walk: Walk, near: Neighbours) -> Walk:
    """Make the best exchange of two edges that the lists offer, until none gains."""
    _best_exchanges(tour := np.vstack([walk, np.argsort(walk)]), near)
    return _from_first(tour)


def iterated(walk: Walk, near: Neighbours, kicks: int, rng: np.random.Generator) -> Walk:
    """3-opt, and again after each kick, which is undone if the tour ends up longer."""
    _iterate(tour := np.vstack([walk, np.argsort(walk)]), near, kicks if len(walk) > 4 else 0, rng)
    return _from_first(tour)


def _from_first(tour: Tour) -> Walk:
    return np.asarray(np.roll(tour[0], -tour[1, 0]))


@compiled
def _step(tour: Tour, node: int, way: int) -> int:
    place, nodes = tour[1, node] + way, tour.shape[1]
    return int(tour[0, 0 if place == nodes else nodes - 1 if place < 0 else place])


@compiled
def _between(tour: Tour, first: int, node: int, last: int, way: int) -> bool:
    a, b, c = tour[1, first] * way, tour[1, node] * way, tour[1, last] * way
    return bool(a <= b <= c if a <= c else b >= a or b <= c)


@compiled
def _exchange(tour: Tour, a: int, b: int, c: int, d: int) -> None:
    """Replace the edges a→b and c→d by a–c and b–d. The shorter part of the tour is reversed."""
    nodes = tour.shape[1]
    low, high = (tour[1, b], tour[1, c]) if tour[1, b] == (tour[1, a] + 1) % nodes else (tour[1, a], tour[1, d])
    count = (high - low) % nodes + 1
    if 2 * count > nodes:
        low, high, count = (high + 1) % nodes, (low - 1) % nodes, nodes - count
    for _ in range(count // 2):
        first, last = tour[0, low], tour[0, high]
        tour[0, low], tour[0, high], tour[1, last], tour[1, first] = last, first, low, high
        low, high = low + 1 if low + 1 < nodes else 0, high - 1 if high else nodes - 1


@compiled
def _best_exchanges(tour: Tour, near: Neighbours) -> None:
    places, metric, starts, others, lengths, least_gain = near
    while True:
        best, move = least_gain, (0, 0, 0, 0)
        for a in range(tour.shape[1]):
            for way in (1, -1):
                b = _step(tour, a, way)
                removed = length(places, metric, a, b)
                for index in range(starts[a], starts[a + 1]):
                    if removed <= lengths[index]:
                        break
                    c, d = others[index], _step(tour, others[index], way)
                    gain = removed - lengths[index] + length(places, metric, c, d) - length(places, metric, b, d)
                    if gain > best:
                        best, move = gain, (a, b, c, d)
        if best == least_gain:
            return
        _exchange(tour, *move)


@compiled
def _noted(tour: Tour, journal: Journal, a: int, b: int, c: int, d: int) -> None:
    _exchange(tour, a, b, c, d)
    row = journal[0, 0] = journal[0, 0] + 1
    journal[row, 0], journal[row, 1], journal[row, 2], journal[row, 3] = a, b, c, d


@compiled
def _improve(tour: Tour, near: Neighbours, journal: Journal, t1: int, way: int) -> float:
    """Make the first exchange of two or three edges that gains and removes t1→t2. Returns its gain, or 0."""
    places, metric, starts, others, lengths, least_gain = near
    t2 = _step(tour, t1, way)
    removed = length(places, metric, t1, t2)
    for first in range(starts[t2], starts[t2 + 1]):
        t3, g1 = others[first], removed - lengths[first]
        if g1 <= least_gain:
            break
        if t3 == t1 or t3 == _step(tour, t2, way):
            continue
        for closes in (True, False):  # whether t4–t1 would make a tour
            t4 = _step(tour, t3, -way if closes else way)
            opened = g1 + length(places, metric, t3, t4)
            gain = opened - length(places, metric, t4, t1)
            if closes and gain > least_gain:
                _noted(tour, journal, t1, t2, t4, t3)
                return float(gain)
            for second in range(starts[t4], starts[t4 + 1]):
                t5, g2 = others[second], opened - lengths[second]
                if g2 <= least_gain:
                    break
                inside = _between(tour, t2, t5, t3, way)
                if t5 in (t1, t3) or not (closes or inside):
                    continue
                for side in (way, -way):
                    t6 = _step(tour, t5, side)
                    if t6 in (t1, t4) or (closes and inside != (side == way)):
                        continue
                    gain = g2 + length(places, metric, t5, t6) - length(places, metric, t6, t1)
                    if gain <= least_gain:
                        continue
                    if closes:
                        _noted(tour, journal, t1, t2, t4, t3)
                        _noted(tour, journal, t1, t4, t6, t5)
                    elif side == way:
                        _noted(tour, journal, t1, t2, t3, t4)
                        _noted(tour, journal, t1, t3, t6, t5)
                        _noted(tour, journal, t3, t5, t2, t4)
                    else:
                        _noted(tour, journal, t1, t2, t6, t5)
                        _noted(tour, journal, t2, t5, t3, t4)
                    return float(gain)
    return 0.0


@compiled
def _descend(tour: Tour, near: Neighbours, journal: Journal, stack: NDArray[np.int64], due: NDArray[np.bool_]) -> float:
    """Improve about the nodes of each exchange in the journal, those that it adds included. Returns the gain."""
    total, read, waiting = 0.0, 0, 0
    while journal[0, 0] + 3 < len(journal):
        for row in range(read + 1, journal[0, 0] + 1):
            for column in range(4):
                node = journal[row, column]
                if not due[node]:
                    stack[waiting], due[node] = node, True
                    waiting += 1
        read = journal[0, 0]
        if not waiting:
            break
        waiting -= 1
        due[stack[waiting]] = False
        for way in (1, -1):
            total += _improve(tour, near, journal, stack[waiting], way)
    for place in range(waiting):
        due[stack[place]] = False
    return total


@compiled
def _kick(tour: Tour, near: Neighbours, journal: Journal, rng: np.random.Generator) -> float:
    """Put three short stretches in the opposite order, which no exchange of three edges undoes. Returns the gain."""
    nodes = tour.shape[1]
    longest, place = min(_LONGEST_BRIDGE, (nodes - 2) // 3), int(rng.random() * nodes)
    a, b = tour[0, place], tour[0, (place + 1) % nodes]
    place += 1 + int(rng.random() * longest)
    c, d = tour[0, place % nodes], tour[0, (place + 1) % nodes]
    place += 1 + int(rng.random() * longest)
    e, f = tour[0, place % nodes], tour[0, (place + 1) % nodes]
    place += 1 + int(rng.random() * longest)
    g, h = tour[0, place % nodes], tour[0, (place + 1) % nodes]
    gain = 0.0
    for w, x, y, z in ((a, b, g, h), (a, g, f, e), (g, e, d, c), (e, c, b, h)):
        gain += length(near.places, near.metric, w, x) + length(near.places, near.metric, y, z)
        gain -= length(near.places, near.metric, w, y) + length(near.places, near.metric, x, z)
        _noted(tour, journal, w, x, y, z)
    return gain


@compiled
def _iterate(tour: Tour, near: Neighbours, kicks: int, rng: np.random.Generator) -> None:
    nodes, journal = tour.shape[1], np.empty((_JOURNAL_ROWS, 4), np.int64)
    stack, due = np.empty(nodes, np.int64), np.zeros(nodes, np.bool_)
    gained = True
    while gained:
        gained = False
        for node in range(nodes):
            journal[0, 0], journal[1] = 1, node
            gained |= _descend(tour, near, journal, stack, due) > 0
    for _ in range(kicks):
        journal[0, 0] = 0
        if _kick(tour, near, journal, rng) + _descend(tour, near, journal, stack, due) < -near.least_gain:
            for row in range(journal[0, 0], 0, -1):
                _exchange(tour, journal[row, 0], journal[row, 2], journal[row, 1], journal[row, 3])
