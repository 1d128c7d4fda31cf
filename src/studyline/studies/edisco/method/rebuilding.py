"""A CVRP's kicks, compiled: remove strings of nearby customers, put each back where it costs least, and anneal.

This is Christiaens and Vanden Berghe's SISR (Transportation Science, 2020), with insertions from neighbour lists.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from studyline.sources.routing.instance import LOAD_SLACK, Instance, Walk
from studyline.studies.edisco.method.decoding import walk_routes
from studyline.studies.edisco.method.neighbours import Neighbours, compiled, length
from studyline.studies.edisco.method.route_search import links_of

State = NDArray[np.int64]
"""By customer: the one before, the one after, and its route's number, which is 0 while it is removed."""
_ROUTE = 2
_MEAN_REMOVED, _LONGEST_STRING, _BLINK = 10, 10, 0.01
_HOT, _COLD = 1.0, 0.05  # of the mean edge
_SNAPSHOT_NODES = 1000  # a larger instance's best state is copied less often, in proportion


class _Fleet(NamedTuple):
    demands: NDArray[np.float64]
    loads: NDArray[Any]
    """By the route's number, as are `sizes`."""
    sizes: NDArray[np.int64]
    room: float
    vehicles: int


def rebuild(instance: Instance, walk: Walk, near: Neighbours, kicks: int, rng: np.random.Generator) -> Walk:
    """The best solution that it meets. A route beyond the instance's `vehicles` costs as much as all the others."""
    assert instance.demands is not None
    nodes, numbers = len(instance.demands), np.cumsum(walk == 0)
    state = np.column_stack([links_of(walk, nodes), np.zeros(nodes, np.int64)])
    state[walk, _ROUTE] = numbers
    loads, sizes = (np.bincount(state[1:, _ROUTE], each, 2 * nodes) for each in (instance.demands[1:], None))
    fleet = _Fleet(instance.demands, loads, sizes, instance.capacity * (1 + LOAD_SLACK), instance.vehicles or nodes)
    return walk_routes(_anneal(state, fleet, instance.cost(walk), near, kicks, rng)[:, :_ROUTE].copy())


@compiled
def _ruin(state: State, near: Neighbours, longest: float, rng: np.random.Generator, changed: list[int]) -> float:
    """Take a string out of each of a few routes about a random customer. Returns the change in cost."""
    places, metric, starts, others, _, _ = near
    strings = int(1 + rng.random() * (4 * _MEAN_REMOVED / (1 + longest) - 1))
    centre, change = 1 + int(rng.random() * (len(state) - 1)), 0.0
    ruined = [0]
    for index in range(starts[centre] - 1, starts[centre + 1]):
        first = last = centre if index < starts[centre] else others[index]
        if state[first, _ROUTE] in ruined:
            continue
        ruined.append(state[first, _ROUTE])
        forward = rng.random()
        for _ in range(int(rng.random() * longest)):
            if state[last, 1] and (not state[first, 0] or rng.random() < forward):
                last = state[last, 1]
            elif state[first, 0]:
                first = state[first, 0]
        before, after = state[first, 0], state[last, 1]
        change += length(places, metric, before, after) - length(places, metric, before, first)
        while first != after:
            change -= length(places, metric, first, state[first, 1])
            changed.append(first)
            state[first, _ROUTE], first = 0, state[first, 1]
        state[before, 1], state[after, 0] = after, before
        changed.append(before)
        changed.append(after)
        if len(ruined) > strings:
            break
    return change


@compiled
def _in_order(removed: list[int], demands: NDArray[np.float64], near: Neighbours, rng: np.random.Generator) -> None:
    """At random, by falling demand, from afar or from nearby, with odds of 4, 4, 2 and 1."""
    rule, keys = rng.random() * 11, np.empty(len(removed))
    for place, node in enumerate(removed):
        away = length(near.places, near.metric, 0, node)
        key = rng.random() if rule < 4 else -demands[node] if rule < 8 else -away if rule < 10 else away
        while place and keys[place - 1] > key:
            keys[place], removed[place] = keys[place - 1], removed[place - 1]
            place -= 1
        keys[place], removed[place] = key, node


@compiled
def _cheapest(
    state: State, loads: NDArray[np.float64], fullest: float, near: Neighbours, node: int, alone: float, blink: int
) -> tuple[float, int, int]:
    """A customer's cost, and the two between which it goes. The neighbour at `blink` is overlooked."""
    places, metric, starts, others, lengths, _ = near
    best = (alone, 0, 0)
    for index in range(starts[node], starts[node + 1]):
        other = others[index]
        if state[other, _ROUTE] and loads[state[other, _ROUTE]] <= fullest and index - starts[node] != blink:
            for side in range(2):
                beside = state[other, side]
                cost = lengths[index] + length(places, metric, node, beside) - length(places, metric, other, beside)
                if cost < best[0]:
                    best = (cost, other, beside) if side else (cost, beside, other)
    return best


@compiled
def _anneal(state: State, fleet: _Fleet, cost: float, near: Neighbours, kicks: int, rng: np.random.Generator) -> State:
    demands, loads, sizes, room, vehicles = fleet
    customers, routes = len(state) - 1, int(np.count_nonzero(sizes))
    longest, edge, penalty = min(_LONGEST_STRING, customers / routes), cost / (customers + routes), cost
    unused = list(range(len(loads) - 1, routes, -1))
    accepted, best, changed, excess = state.copy(), state.copy(), [0], 0.0
    for kick in range(kicks):
        changed.clear()
        change = _ruin(state, near, longest, rng, changed)
        removed = [node for node in changed if node and not state[node, _ROUTE]]
        emptied = [accepted[node, _ROUTE] for node in removed if not _carry(fleet, accepted, node, -1)]
        _in_order(removed, demands, near, rng)
        opened = 0
        for node in removed:
            alone = 2 * length(near.places, near.metric, 0, node)
            toll, blink = penalty * (routes - len(emptied) + opened >= vehicles), int(rng.random() / _BLINK)
            added, before, after = _cheapest(state, loads, room - demands[node], near, node, alone + toll, blink)
            if before or after:
                change, state[node, _ROUTE] = change + added, state[max(before, after), _ROUTE]
            else:
                change, state[node, _ROUTE], opened = change + alone, unused[-1 - opened], opened + 1
            state[node, 0], state[node, 1], state[before, 1], state[after, 0] = before, after, node, node
            _carry(fleet, state, node, 1)
            changed.append(before)
            changed.append(after)
        count = routes - len(emptied) + opened
        change += penalty * (max(count, vehicles) - max(routes, vehicles))
        if change < -edge * _HOT * (_COLD / _HOT) ** (kick / kicks) * np.log(1 - rng.random()):
            _copy(changed, state, accepted)
            del unused[len(unused) - opened :]
            unused.extend(emptied)
            routes, excess = count, excess + change
        else:
            for node in removed:
                _carry(fleet, state, node, -1)
                _carry(fleet, accepted, node, 1)
            _copy(changed, accepted, state)
        if excess < -near.least_gain and (kicks - 1 - kick) % (1 + customers // _SNAPSHOT_NODES) == 0:
            best, excess = state.copy(), 0.0
    return best


@compiled
def _carry(fleet: _Fleet, state: State, node: int, sign: int) -> int:
    """Add a customer to its route's sums, or take it off. Returns the route's size."""
    fleet.loads[state[node, _ROUTE]] += sign * fleet.demands[node]
    fleet.sizes[state[node, _ROUTE]] += sign
    return int(fleet.sizes[state[node, _ROUTE]])


@compiled
def _copy(nodes: list[int], source: State, target: State) -> None:
    for node in nodes:
        for column in range(3):
            target[node, column] = source[node, column]
