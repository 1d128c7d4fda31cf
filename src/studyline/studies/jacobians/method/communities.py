"""The graph of the residual units' correlations, its communities, and how far each unit reaches beyond its own."""

import numpy as np
from graspologic_native import leiden
from numpy.typing import NDArray

from studyline.studies.jacobians.method.spectra import Matrix

_ITERATIONS = 10


def correlation_graph(covariance: Matrix, neighbours: int) -> Matrix:
    """The edges' weights. Each unit keeps its strongest correlations, of either sign."""
    with np.errstate(invalid="ignore", divide="ignore"):
        spread = np.sqrt(covariance.diagonal())
        strength = np.nan_to_num(np.abs(covariance) / np.outer(spread, spread), posinf=0)
    np.fill_diagonal(strength, 0)
    kept = np.zeros_like(strength, dtype=bool)
    np.put_along_axis(kept, np.argsort(-strength, axis=1)[:, :neighbours], True, axis=1)
    return np.where(kept | kept.T, strength, 0)


def communities(graph: Matrix, resolution: float, seed: int) -> NDArray[np.int64]:
    """Each unit's, by Leiden's algorithm. Units without an edge are in community −1."""
    edges = [(str(one), str(other), float(graph[one, other])) for one, other in np.argwhere(np.triu(graph))]
    found = leiden(edges, resolution=resolution, iterations=_ITERATIONS, seed=seed)[1] if edges else {}
    return np.array([found.get(str(unit), -1) for unit in range(len(graph))])


def participation(graph: Matrix, community: NDArray[np.int64]) -> Matrix:
    """Guimerà and Amaral's coefficient: 0 for a unit whose edges all go to one community, near 1 at a boundary."""
    reach = graph @ (community[:, None] == np.unique(community))
    total = reach.sum(1)
    return np.where(total > 0, 1 - (reach**2).sum(1) / np.where(total > 0, total, 1) ** 2, 0)
