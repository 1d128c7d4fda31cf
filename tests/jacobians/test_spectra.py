"""The measures, on matrices whose answers are known."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.stats import ortho_group

from studyline.studies.jacobians.method.communities import communities, correlation_graph, participation
from studyline.studies.jacobians.method.spectra import Schur, effective_rank, measure


def drawn(seed, size=40):
    return np.random.default_rng(seed).standard_normal((size, size))


def measured(matrix, subspace=8):
    return measure(matrix, Schur.of(matrix), subspace)


@pytest.mark.parametrize("seed", range(5))
def test_eigenvalues_sum_to_the_trace_and_give_henricis_departure(seed):
    schur, found, plain = Schur.of(matrix := drawn(seed)), measured(matrix), np.linalg.eigvals(matrix)
    assert schur.eigenvalues.sum() == pytest.approx(np.trace(matrix))
    assert found["henrici"] == pytest.approx(np.sqrt(1 - (np.abs(plain) ** 2).sum() / (matrix**2).sum()))
    assert found["complex_share"] == np.iscomplex(plain).mean()


@pytest.mark.parametrize("seed", range(5))
def test_surgery_keeps_the_eigenvalues_and_leaves_a_normal_matrix(seed):
    schur = Schur.of(matrix := drawn(seed, 12))
    assert schur.operated(schur.upper) == pytest.approx(matrix)
    shuffled = schur.shuffled_upper(np.random.default_rng(seed))
    assert np.linalg.norm(shuffled) == pytest.approx(np.linalg.norm(schur.upper))
    for upper in (0.5 * schur.upper, shuffled, 0 * schur.upper):
        distances = np.abs(np.linalg.eigvals(operated := schur.operated(upper))[:, None] - np.linalg.eigvals(matrix))
        assert distances[linear_sum_assignment(distances)].max() < 1e-8
    assert operated @ operated.conj().T == pytest.approx(operated.conj().T @ operated)


def test_rotation_is_not_non_normality():
    symmetric, rotation = measured(drawn(0) + drawn(0).T), measured(ortho_group.rvs(40, random_state=0))
    assert [symmetric["henrici"], rotation["henrici"]] == pytest.approx([0, 0], abs=1e-12)
    assert (symmetric["alignment"], symmetric["symmetric_share"]) == pytest.approx((1, 1))
    assert symmetric["complex_share"] == 0 < 0.9 < rotation["complex_share"]
    assert measured(np.eye(40) + drawn(0) - drawn(0).T)["symmetric_share"] == pytest.approx(0)


def test_a_random_matrix_is_at_chance():
    found = measured(drawn(0, 300), 60)
    assert (found["alignment"], found["symmetric_share"]) == pytest.approx((60 / 300, 0.5), abs=0.02)


def test_effective_rank():
    assert effective_rank(np.diag([3.0, 3, 3, 0])) == pytest.approx(3)
    assert effective_rank(np.diag([2.0, 1, 1])) == pytest.approx(2**1.5)


def test_planted_communities_are_found_and_a_bridge_participates_most():
    rng = np.random.default_rng(0)
    factors, truth = rng.standard_normal((2000, 3)), np.repeat(range(3), 10)
    units = factors[:, truth] * rng.choice([-1, 1], 30) + 0.5 * rng.standard_normal((2000, 30))
    units[:, 0], units[:, 29] = factors[:, 0] + factors[:, 1], 1
    graph = correlation_graph(np.cov(units.T), 9)
    found = communities(graph, 1, 0)
    assert len(set(found[1:29])) == len(set(zip(found[1:29], truth[1:29], strict=True))) == 3
    assert (found[29], participation(graph, found).argmax()) == (-1, 0)


def test_participation_by_hand():
    graph = np.array([[0, 1, 3], [1, 0, 0], [3, 0, 0.0]])
    assert participation(graph, np.array([0, 0, 1])) == pytest.approx([1 - 1 / 16 - 9 / 16, 0, 0])
