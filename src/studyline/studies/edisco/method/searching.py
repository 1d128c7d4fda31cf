"""One door to the local searches of both problems."""

from functools import cached_property

import numpy as np

from studyline.sources.routing.instance import Walk, walk_of
from studyline.studies.edisco.method import route_search, tour_search
from studyline.studies.edisco.method.decoding import decode, per_length
from studyline.studies.edisco.method.geometry import Plane, nearest, nearest_pairs
from studyline.studies.edisco.method.neighbours import Neighbours, neighbours_of
from studyline.studies.edisco.method.rebuilding import rebuild
from studyline.studies.edisco.settings import Search

_PLAIN_NEIGHBOURS, _NOISE = 16, 0.2
_CLUSTER, _SAME_PLACE = 10, 1e-4
_LONG_ROUTE, _TOUR_KICKS = 40, 20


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
        walk = self._bridge(rebuild(self.instance, self._bridge(walk), self.near, kicks, rng))
        each = min(_TOUR_KICKS, kicks // self.instance.size)
        return walk_of(self._as_tour(route, each, seed) for route in self.instance.routes(walk))

    def _bridge(self, walk: Walk) -> Walk:
        """2-opt, also among the ends of routes and of long edges. In a tight cluster, no list reaches the next one."""
        spacing = nearest(self.plane.points, _CLUSTER)[0][:, -1].clip(_SAME_PLACE)
        while True:
            walk = self.descend(walk, "2opt")
            edges = np.vstack([walk, np.roll(walk, -1)])
            loose = np.setdiff1d(edges[:, (self.plane.lengths(edges) > spacing[edges].min(0)) | (edges == 0).any(0)], 0)
            bridges = neighbours_of(self.plane, loose[nearest_pairs(self.plane.points[loose], _PLAIN_NEIGHBOURS)])
            if np.array_equal(bridged := route_search.two_opt(self.instance, walk, bridges), walk):
                return walk
            walk = bridged

    def _as_tour(self, route: Walk, kicks: int, seed: int) -> Walk:
        """A long route is searched as a TSP, since strings of a few customers cannot reorder it."""
        if len(route) < _LONG_ROUTE:
            return route
        stops = np.r_[0, route]
        tour = Searcher(Plane(self.instance.tour_of(stops))).kick(np.arange(len(stops)), kicks * len(stops), seed)
        return np.asarray(stops[tour[1:]])

    def best(self, walks: list[Walk], search: Search, kicks: int = 0, seed: int = 0) -> Walk:
        """Each descends, and in an iterated search the shortest is then kicked."""
        walk = min((self.descend(each, search) for each in walks), key=self.instance.cost)
        return self.kick(walk, kicks, seed) if search == "iterated" and kicks else walk


def by_distance(plane: Plane, samples: int, seed: int) -> list[Walk]:
    """The control: edge expansion on a constant heatmap, and for each further sample on a noisy one."""
    pairs = plane.pairs(_PLAIN_NEIGHBOURS, depot=plane.instance.problem == "cvrp")
    rng, edges = np.random.default_rng(seed), pairs.shape[1]
    heats = (np.exp(_NOISE * bool(drawn) * rng.standard_normal(edges)) for drawn in range(samples))
    return [decode(plane, pairs, per_length(plane, pairs, heat)) for heat in heats]


def plain_start(plane: Plane) -> Walk:
    """The usual start without learning: the shortest edges first, or in a CVRP Clarke and Wright's savings."""
    if plane.instance.problem == "tsp":
        return by_distance(plane, 1, 0)[0]
    pairs = plane.pairs(_PLAIN_NEIGHBOURS)
    pairs = pairs[:, pairs[0] > 0]
    return decode(plane, pairs, np.hypot(*(plane.points - plane.points[0]).T)[pairs].sum(0) - plane.lengths(pairs))
