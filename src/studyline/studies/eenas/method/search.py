"""Absolute hardware bounding: only architectures whose interval ends within the budget are ever scored."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from studyline.progress import counter
from studyline.studies.eenas.data.architectures import Architecture, Mobile
from studyline.studies.eenas.method.features import Numbers
from studyline.studies.eenas.method.networks import build
from studyline.studies.eenas.method.proxies import proxies, stand_in_images
from studyline.studies.eenas.method.ranking import SCORES
from studyline.studies.eenas.settings import Score

Bound = Callable[[Sequence[Architecture]], Numbers]
"""The upper end of each one's interval, in millijoules."""
_FIRST_DRAWS, _OFFSPRING, _GENERATION, _PATIENCE = 2000, 200, 10, 5
_CELL_BATCH, _MOBILE_BATCH, _MOBILE_SHRINK = 64, 16, 4


def pareto_front(energy: ArrayLike, score: ArrayLike) -> NDArray[np.intp]:
    """Those that nothing matches in both and beats in one, from the cheapest. Of equals, the first stands for all."""
    scores = np.asarray(score, float)
    order = np.lexsort([-scores, np.asarray(energy)])
    return order[scores[order] > np.append(-np.inf, np.maximum.accumulate(scores[order])[:-1])]


def computed_proxies(architecture: Architecture, names: Sequence[str], seed: int, device: str = "cpu") -> list[float]:
    """A mobile network sees images of a quarter of its side, which keeps their order and takes far less time."""
    side = int(architecture.size.input_size)
    count, side = (_MOBILE_BATCH, side // _MOBILE_SHRINK) if isinstance(architecture, Mobile) else (_CELL_BATCH, side)
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        network = build(architecture)
    return list(proxies(network.to(device), stand_in_images(count, side, seed).to(device), names=names).values())


def first_candidates(space: type[Architecture], rng: np.random.Generator) -> list[Architecture]:
    drawn = (space.random(rng) for _ in range(_FIRST_DRAWS))
    return list(dict.fromkeys([space.smallest(), *(each for each in drawn if each.is_sound)]))


def evolve(
    candidates: Sequence[Architecture],
    bound: Bound,
    budget: float,
    measure: Callable[[Architecture], Sequence[float]],
    score: Score,
    evaluations: int,
    rng: np.random.Generator,
) -> dict[Architecture, Sequence[float]]:
    """The proxies of so many architectures that fit, or of as many as are found.

    A quarter are among the candidates. The rest are mutations of the front so far, more often of its upper end.
    """
    scored: dict[Architecture, Sequence[float]] = {}
    bounds: list[float] = []
    wanted, fruitless = max(1, evaluations // 4), 0
    with counter("searching", "architecture", total=evaluations) as bar:
        while len(scored) < evaluations and fruitless < _PATIENCE:
            fitting = [(each, high) for each, high in zip(candidates, bound(candidates), strict=True) if high <= budget]
            for architecture, high in (fresh := [each for each in fitting if each[0] not in scored])[
                : min(wanted, evaluations - len(scored))
            ]:
                scored[architecture] = measure(architecture)
                bounds.append(high)
                bar.update()
            if not scored:
                break
            known, front = list(scored), pareto_front(bounds, SCORES[score](list(scored.values())))
            parents = (
                front[(len(front) * rng.power(3, _OFFSPRING)).astype(int)]
                if len(front)
                else rng.integers(len(known), size=_OFFSPRING)
            )
            mutations = (known[parent].mutated(rng) for parent in parents)
            candidates = list(dict.fromkeys([known[0], *(each for each in mutations if each.is_sound)]))
            wanted, fruitless = _GENERATION, 0 if fresh else fruitless + 1
    return scored
