"""One door to the local searches of both problems."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from studyline.sources.routing.instance import Walk
from studyline.studies.edisco.method import route_search, tour_search
from studyline.studies.edisco.method.decoding import decode, per_length
from studyline.studies.edisco.method.geometry import Pairs, Plane
from studyline.studies.edisco.method.neighbours import Neighbours, neighbours_of
from studyline.studies.edisco.method.rebuilding import rebuild
from studyline.studies.edisco.settings import Search

_PLAIN_NEIGHBOURS = 16


class Searcher:
    """Improves solutions of one instance."""

    def __init__(self, plane: Plane) -> None:
        self.plane, self.instance = plane, plane.instance

    @cached_property
    def near(self) -> Neighbours:
        return neighbours_of(self.plane)

    def descend(self, walk: Walk, search: Search) -> Walk:
        """To a local optimum. A tour's iterated search exchanges up to three edges, and the others two."""
        if search == "none":
            return walk
        if self.instance.problem == "cvrp":
            return route_search.two_opt(self.instance, walk, self.near)
        return tour_search.two_opt(walk, self.near) if search == "2opt" else self.kick(walk, 0, 0)

    def kick(self, walk: Walk, kicks: int, seed: int) -> Walk:
        rng = np.random.default_rng(seed)
        if self.instance.problem == "tsp":
            return tour_search.iterated(walk, self.near, kicks, rng)
        return self.descend(rebuild(self.instance, walk, self.near, kicks, rng), "2opt")

    def best(self, walks: list[Walk], search: Search, kicks: int = 0, seed: int = 0) -> Walk:
        """Each descends, and in an iterated search the shortest is then kicked."""
        walk = min((self.descend(each, search) for each in walks), key=self.instance.cost)
        return self.kick(walk, kicks, seed) if search == "iterated" and kicks else walk


def plain_start(plane: Plane) -> Walk:
    """The usual start without learning: the shortest edges first, or in a CVRP Clarke and Wright's savings."""
    pairs = plane.pairs(_PLAIN_NEIGHBOURS)
    if plane.instance.problem == "tsp":
        return decode(plane, pairs, per_length(plane, pairs, np.ones(1)))
    pairs = pairs[:, pairs[0] > 0]
    return decode(plane, pairs, savings(plane, pairs))


def savings(plane: Plane, pairs: Pairs) -> NDArray[np.float64]:
    """What an edge saves against going through the depot."""
    return np.asarray(np.hypot(*(plane.points - plane.points[0]).T)[pairs].sum(0) - plane.lengths(pairs))
