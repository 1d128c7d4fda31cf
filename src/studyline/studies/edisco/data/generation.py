"""Random instances. The three shifted layouts follow Bossek and others (FOGA, 2019), with our own constants."""

from collections.abc import Iterator
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from studyline.sources.routing.instance import Instance
from studyline.studies.edisco.settings import Generation, Layout

_PAPER_CAPACITIES = {20: 30, 50: 40, 100: 50, 200: 80, 500: 100, 1000: 200, 2000: 300}
_CLUSTERS, _CLUSTER_SD = 3, 0.07
_RADII, _BLAST = (0.2, 0.4), 0.1


def generate(plan: Generation, key: str) -> Iterator[Instance]:
    """`key` tells sets apart, so that no two share an instance."""
    for index in range(plan.count):
        rng = np.random.default_rng([plan.seed, crc32(key.encode()), index])
        size = int(rng.integers(*plan.size, endpoint=True))
        points = lay_out(plan.layout, size, rng)
        if plan.problem == "tsp":
            yield Instance(str(index + 1), points)
            continue
        usual = np.interp(size, list(_PAPER_CAPACITIES), list(_PAPER_CAPACITIES.values()))
        capacity = np.exp(rng.uniform(*np.log(plan.capacity))) if plan.capacity else usual
        demands = np.r_[0.0, rng.integers(1, 10, size)]
        yield Instance(str(index + 1), np.vstack([rng.random(2), points]), demands=demands, capacity=round(capacity))


def lay_out(layout: Layout, size: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """An explosion clears a disc, and an implosion shrinks one. Points may then lie outside the unit square."""
    points = rng.random((size, 2))
    if layout == "uniform":
        return points
    centres = rng.uniform(0.2, 0.8, (_CLUSTERS, 2))
    if layout == "cluster":
        return centres[rng.integers(_CLUSTERS, size=size)] + rng.normal(0, _CLUSTER_SD, (size, 2))
    outward, radius = points - centres[0], rng.uniform(*_RADII)
    away = np.linalg.norm(outward, axis=1, keepdims=True)
    moved = radius + rng.exponential(_BLAST, away.shape) if layout == "explosion" else away * rng.uniform(0.1, 0.4)
    return np.where(away < radius, centres[0] + outward / away * moved, points)
