"""Decoding, local search and decomposition: always feasible, and equal to brute force and to published figures."""

import tracemalloc
from dataclasses import replace
from itertools import combinations, islice, permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from studyline.sources.routing import metrics
from studyline.sources.routing.files import Folder, read_instance, read_lines
from studyline.sources.routing.instance import Instance, walk_of
from studyline.sources.routing.settings import PointsFormat
from studyline.studies.edisco.data.generation import generate
from studyline.studies.edisco.method import decomposition
from studyline.studies.edisco.method.decoding import decode, per_length
from studyline.studies.edisco.method.geometry import Plane
from studyline.studies.edisco.method.graphs import clean_bits
from studyline.studies.edisco.method.searching import Searcher, by_distance, plain_start
from studyline.studies.edisco.method.solver import Solver
from studyline.studies.edisco.settings import Generation, Solving

FORM = PointsFormat()


@st.composite
def instances(draw):
    """Small grids make ties, repeated places and points on one line."""
    rng, nodes = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.integers(2, 60))
    points = rng.integers(draw(st.sampled_from([(1, 1), (1, 50), (4, 4), (80, 80)])), size=(nodes, 2)).astype(float)
    metric = draw(st.sampled_from(range(len(metrics.NAMES))))
    if draw(st.booleans()):
        return Instance("any", points, metric)
    demands = np.r_[0, rng.integers(0, 10, nodes - 1)] * (unit := draw(st.sampled_from([1.0, 0.1])))
    return Instance("any", points, metric, demands, unit * draw(st.sampled_from([9, 12, 40, 1000])))


def dense(instance):
    return np.vstack(np.triu_indices(len(instance.coordinates), 1))


@settings(max_examples=150, deadline=None, derandomize=True)
@given(instances(), st.integers(0, 3))
def test_any_heatmap_decodes_to_a_feasible_solution_that_no_search_makes_worse(instance, neighbours):
    plane = Plane(instance)
    pairs = plane.pairs(neighbours, delaunay=False, depot=neighbours > 1) if neighbours else dense(instance)
    walk = decode(plane, pairs, np.random.default_rng(0).integers(3, size=pairs.shape[1]).astype(float))
    assert instance.fault_of(walk) is None
    for search in ("2opt", "iterated"):
        improved = Searcher(plane).best([walk], search, 200)
        assert instance.fault_of(improved) is None
        assert instance.cost(improved) <= instance.cost(walk) + 1e-9


@settings(max_examples=30, deadline=None, derandomize=True)
@given(instances(), st.sampled_from(["model", "decomposed"]))
def test_the_networks_solve_degenerate_instances(instance, method):
    options = Solving(method="model" if instance.problem == "tsp" else method, steps=1, samples=1, search="none")
    assert instance.fault_of(Solver().solve(instance, options)) is None


def test_a_capacity_refusal_closes_the_route_that_touches_the_depot():
    instance = Instance("a", np.random.default_rng(0).random((5, 2)), demands=np.array([0, 2, 2, 1, 1.0]), capacity=3)
    pairs = np.array([[0, 1], [1, 2], [1, 3], [2, 3], [3, 4]]).T
    walk = decode(Plane(instance), pairs, np.array([5, 4, 3, 2, 1.0]))
    assert [route.tolist() for route in instance.routes(walk)] == [[1], [2, 3], [4]]


def test_the_true_adjacency_decodes_to_no_gap(open_data):
    solved = list(islice(read_lines(open_data / "routing/uniform/tsp50_concorde_first640.txt", FORM), 20))
    for file in (folder := Folder(open_data / "routing/cvrplib/A")).instances:
        solved.append((instance := read_instance(file, FORM), folder.solution(file, instance, FORM)))
    for instance, best in solved:
        plane, pairs = Plane(instance), dense(instance)
        for directed in (False, True):
            heat = clean_bits(instance, best, pairs, instance.problem, directed).mean(0)
            assert instance.cost(decode(plane, pairs, per_length(plane, pairs, heat))) == pytest.approx(
                instance.cost(best)
            )


def test_a_constant_heatmap_is_greedy_by_distance_and_no_gap_is_negative(open_data):
    gaps = []
    for instance, best in read_lines(open_data / "routing/uniform/tsp50_concorde_first640.txt", FORM):
        plane, pairs = Plane(instance), dense(instance)
        (sparse,), searcher = by_distance(plane, 1, 0), Searcher(plane)
        walks = [decode(plane, pairs, per_length(plane, pairs, np.ones(1))), sparse, searcher.descend(sparse, "2opt")]
        gaps.append([instance.cost(walk) / instance.cost(best) - 1 for walk in (*walks, searcher.kick(sparse, 100, 0))])
    on_all_edges, on_few, with_two_opt, kicked = 100 * np.mean(gaps, 0)
    assert on_all_edges == pytest.approx(17.03, abs=0.005)
    assert (on_few, with_two_opt) == pytest.approx((17.03, 2.95), abs=0.25)
    assert kicked < 0.1
    assert np.min(gaps) > -5e-4  # Concorde solved them with rounded distances


@pytest.mark.parametrize("seed", range(5))
def test_two_opt_leaves_no_exchange_and_kicks_reach_the_optimum(seed):
    instance = next(generate(Generation(size=8, count=1, seed=seed), ""))
    searcher, start = Searcher(Plane(instance)), np.arange(8)
    walk = searcher.descend(start, "2opt")
    exchanged = (np.r_[walk[:a], walk[a:b][::-1], walk[b:]] for a, b in combinations(range(9), 2))
    assert min(map(instance.cost, exchanged)) == pytest.approx(instance.cost(walk))
    tours = np.array([(0, *rest) for rest in permutations(range(1, 8))])
    best = instance.lengths(tours, np.roll(tours, 1, 1)).sum(1).min()
    assert instance.cost(searcher.kick(start, 100, seed)) == pytest.approx(best)


def test_rebuilding_reaches_published_optima_and_never_passes_them(open_data):
    gaps = []
    for file in (folder := Folder(open_data / "routing/cvrplib/A")).instances[:6]:
        plane = Plane(instance := read_instance(file, FORM))
        walk = Searcher(plane).best([plain_start(plane)], "iterated", 30_000)
        gaps.append(instance.cost(walk) / instance.cost(folder.solution(file, instance, FORM)) - 1)
    assert min(gaps) == 0
    assert max(gaps) < 0.01


@pytest.mark.parametrize("spread", [0, 0.002])
def test_tight_clusters_that_fit_one_vehicle_cost_no_more_than_their_tour(spread):
    rng = np.random.default_rng(0)
    points = np.vstack([[0.5, 0.5], rng.random((8, 2)).repeat(35, 0) + rng.normal(0, spread, (280, 2))])
    tour, routes = Instance("a", points), Instance("a", points, demands=np.r_[0, np.ones(280)], capacity=1000)
    costs = [each.cost(Solver().solve(each, Solving(method="distance", kicks=5000))) for each in (routes, tour)]
    assert costs[0] < 1.01 * costs[1]


def test_a_limit_on_vehicles_is_met_at_a_higher_cost():
    points, demands = np.array([[0, 0], [9, 0], [9, 1], [-9, 0], [-9, 1.0]]), np.array([0, 6, 6, 4, 4.0])
    free = Instance("a", points, demands=demands, capacity=10)
    limited, options = replace(free, vehicles=2), Solving(method="distance")
    assert [len(each.routes(Solver().solve(each, options))) for each in (free, limited)] == [3, 2]


def test_true_routes_are_recovered_by_spectral_clustering():
    instance = next(generate(Generation(problem="cvrp", size=40, count=1, capacity=10), ""))
    instance = replace(instance, demands=np.r_[0, np.ones(40)], capacity=11.2)
    routes = np.random.default_rng(0).permutation(np.arange(1, 41)).reshape(4, 10)
    affinity = np.full((41, 41), 0.01)
    affinity[tuple(dense(instance))] += clean_bits(instance, walk_of(routes), dense(instance), "partition", False)[0]
    groups = decomposition.clusters(Plane(instance), csr_array(affinity + affinity.T), np.arange(1, 41))
    assert sorted(map(sorted, groups)) == sorted(map(sorted, routes))


def test_a_decomposition_in_halves_is_feasible(monkeypatch):
    monkeypatch.setattr(decomposition, "_MOST_AT_ONCE", 60)
    instance = next(generate(Generation(problem="cvrp", size=200, count=1, layout="cluster"), ""))
    walk = Solver().solve(instance, Solving(method="decomposed", steps=2, samples=1, search="none"))
    assert instance.fault_of(walk) is None
    assert len(instance.routes(walk)) < 2 * instance.demands.sum() / instance.capacity


@pytest.mark.parametrize("problem", ["tsp", "cvrp"])
def test_memory_grows_with_the_nodes_and_not_their_square(problem):
    def peak(nodes):
        rng = np.random.default_rng(0)
        loads = {"demands": np.r_[0, np.ones(nodes - 1)], "capacity": 20} if problem == "cvrp" else {}
        tracemalloc.start()
        solver.solve(Instance("a", rng.random((nodes, 2)), **loads), Solving(steps=0, samples=1, kicks=100))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    solver = Solver()
    peak(10)
    assert peak(6000) < 4.5 * peak(1500)
