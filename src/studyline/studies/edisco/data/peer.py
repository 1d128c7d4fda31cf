"""PyVRP (Wouda, Lan and Kool, 2024), which labels instances and is the solver to compare with."""

import warnings
from typing import Any

import numpy as np
import pyvrp
from pyvrp.exceptions import PenaltyBoundWarning
from pyvrp.stop import StoppingCriterion

from studyline.sources.routing import metrics
from studyline.sources.routing.instance import Instance, Walk, walk_of

_LONGEST_EDGE, _FINE_CAPACITY = 1e5, 10**6  # PyVRP takes whole numbers


def pyvrp_walk(instance: Instance, stop: StoppingCriterion, seed: int, start: Walk | None = None) -> Walk | None:
    """Its best solution, if that is feasible. A TSP is one vehicle's route from node 0."""
    data = _problem(instance)
    first = None
    if start is not None:
        routes = instance.routes(start) if instance.problem == "cvrp" else [np.roll(start, -start.argmin())[1:]]
        first = pyvrp.Solution(data, [(route - 1).tolist() for route in routes])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PenaltyBoundWarning)
        best = pyvrp.solve(data, stop, seed, collect_stats=False, initial_solution=first).best
    walk = walk_of([visit.idx + 1 for visit in route if visit.is_client()] for route in best.routes())
    return None if instance.fault_of(walk) else walk


def _problem(instance: Instance) -> pyvrp.ProblemData:
    nodes = np.arange(len(instance.coordinates))
    lengths = instance.lengths(nodes[:, None], nodes)
    np.fill_diagonal(lengths, 0)
    if not metrics.is_whole(instance.metric):
        lengths *= _LONGEST_EDGE / (lengths.max() or 1)
    distances: Any = np.rint(lengths).astype(np.int64)
    if (demands := instance.demands) is None:
        clients, fleet = [pyvrp.Client(node) for node in range(1, len(nodes))], pyvrp.VehicleType(1)
    else:
        capacity = instance.capacity
        if (demands % 1).any() or capacity % 1:
            demands, capacity = np.ceil(np.round(demands / capacity * _FINE_CAPACITY, 6)), _FINE_CAPACITY
        clients = [pyvrp.Client(node, [int(demands[node])]) for node in range(1, len(nodes))]
        fleet = pyvrp.VehicleType(instance.vehicles or instance.size, [int(capacity)])
    locations = [pyvrp.Location(x, y) for x, y in instance.coordinates.tolist()]
    return pyvrp.ProblemData(locations, clients, [pyvrp.Depot(0)], [fleet], [distances], [0 * distances])
