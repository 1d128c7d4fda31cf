"""A travelling salesman or vehicle routing problem, and what makes a solution of it feasible."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from studyline.errors import InputError, listing
from studyline.sources.routing import metrics
from studyline.sources.routing.settings import Problem

Walk = NDArray[np.int64]
"""The nodes' indices in the order of their visits, after which it closes. In a CVRP, 0 starts every route."""

MOST_NODES = 100_000
LOAD_SLACK = 1e-12
"""As a share of the capacity, since 0.1 + 0.2 exceeds 0.3."""
_LARGEST = 1e11  # so that the sum of whole lengths stays exact


@dataclass(frozen=True, eq=False)
class Instance:
    """With `demands` it is a CVRP, whose depot is node 0."""

    name: str
    coordinates: NDArray[np.float64]
    metric: int = metrics.EXACT
    demands: NDArray[np.float64] | None = None
    capacity: float = np.inf
    vehicles: int | None = None
    """The most routes, if the file sets a limit."""
    numbers: Sequence[Any] | None = None
    """What the file calls each node. By default 1, 2, 3 and so on."""

    @property
    def problem(self) -> Problem:
        return "tsp" if self.demands is None else "cvrp"

    @property
    def size(self) -> int:
        """Its cities, or its customers."""
        return len(self.coordinates) - (self.demands is not None)

    @property
    def places(self) -> NDArray[np.float64]:
        return metrics.places(self.coordinates, self.metric)

    @property
    def digest(self) -> str:
        """The same for the same problem, whatever its name."""
        loads = b"" if self.demands is None else self.demands.tobytes()
        limits = np.array([self.metric, self.capacity, self.vehicles or 0], float)
        return sha256(self.coordinates.tobytes() + loads + limits.tobytes()).hexdigest()

    def tour_of(self, nodes: NDArray[np.int64]) -> "Instance":
        """The TSP through some of its nodes."""
        return Instance(self.name, self.coordinates[nodes], self.metric)

    def named(self, nodes: Iterable[int]) -> list[Any]:
        return [int(node) + 1 if self.numbers is None else self.numbers[node] for node in nodes]

    def lengths(self, starts: ArrayLike, ends: ArrayLike) -> NDArray[np.float64]:
        places = self.places
        steps = places[np.asarray(starts)] - places[np.asarray(ends)]
        return np.asarray(metrics.edge_length((steps**2).sum(-1), self.metric))

    def cost(self, walk: Walk) -> float:
        following = np.roll(walk, -1)
        return float(self.lengths(walk, following)[walk != following].sum())

    def routes(self, walk: Walk) -> list[Walk]:
        """A CVRP's, without the depot, or the one tour."""
        if self.demands is None:
            return [walk]
        return [route[1:] for route in np.split(walk, np.flatnonzero(walk == 0)) if len(route) > 1]

    def fault_of(self, walk: Walk) -> str | None:
        """Why it is no feasible solution."""
        nodes, first = len(self.coordinates), int(self.demands is not None)
        if not len(walk) or walk.min() < 0 or walk.max() >= nodes:
            return "it names nodes that the instance lacks"
        if len(wrong := np.flatnonzero(np.bincount(walk, minlength=nodes)[first:] != 1) + first):
            return f"it does not visit node {listing(self.named(wrong))} exactly once"
        if self.demands is None:
            return None
        if walk[0] != 0:
            return "it does not start at the depot"
        routes = self.routes(walk)
        if max(self.demands[route].sum() for route in routes) > self.capacity * (1 + 100 * LOAD_SLACK):
            return "a route's load exceeds the capacity"
        if self.vehicles and len(routes) > self.vehicles:
            return f"it takes {len(routes)} routes, and VEHICLES allows {self.vehicles}"
        return None


def depot_first(nodes: int, depot_row: int) -> NDArray[np.int64]:
    return np.insert(np.delete(np.arange(nodes), depot_row), 0, depot_row)


def walk_of(routes: Iterable[ArrayLike]) -> Walk:
    """A CVRP's, from routes without the depot."""
    return np.concatenate([np.r_[0, np.asarray(route)] for route in routes]).astype(np.int64)


def refuse_size(nodes: int, source: str) -> None:
    if not 2 <= nodes <= MOST_NODES:
        raise InputError(f"{source}: expected 2 to {MOST_NODES:,} nodes, found {nodes:,}.")


def checked(instance: Instance, source: str) -> Instance:
    """It, unless it has no solution or its numbers make no sense. No message quotes a coordinate."""
    refuse_size(len(instance.coordinates), source)
    faults = []

    def expect(wrong: Any, expected: str) -> None:
        if wrong.any():
            faults.append(f"{source}, node {listing(instance.named(np.flatnonzero(wrong)))}: expected {expected}.")

    expect(~(np.abs(instance.coordinates) <= _LARGEST).all(1), f"finite coordinates within ±{_LARGEST:.0e}")
    if metrics.is_spherical(instance.metric):
        beyond = (np.abs(instance.coordinates) > (90, 360)).any(1)
        expect(beyond, "a latitude within ±90 and a longitude within ±360. Check their order")
    if (demands := instance.demands) is not None:
        if not 0 < instance.capacity < np.inf:
            raise InputError(*faults, f"{source}: expected a capacity above 0.")
        expect(~(demands >= 0), "a demand of 0 or more")
        expect(demands[:1] > 0, "no demand at the depot. Name the right depot, or set its demand to 0")
        expect(demands > instance.capacity, f"a demand within the capacity of {instance.capacity:g}. Split the order")
        if instance.vehicles and demands.sum() > instance.vehicles * instance.capacity:
            faults.append(f"{source}: {instance.vehicles} VEHICLES cannot carry the total demand. Allow more.")
    if faults:
        raise InputError(*faults)
    return instance
