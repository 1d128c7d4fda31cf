"""One model's findings, each as a figure that the paper expects to be high, beside its permutation null.

A finding about depth is the rank correlation of the contexts' mean curve with depth. Its null shuffles the layers.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.stats import rankdata

from studyline.evidence.intervals import FEWEST_UNITS, Bootstrap, Resampled
from studyline.studies.jacobians.method.products import INTACT, UNITS_PERMUTED, UPPER_SHUFFLED, operated_name
from studyline.studies.jacobians.method.spectra import Matrix
from studyline.studies.jacobians.method.survey import Survey

_NULL_LEVEL = 0.95


@dataclass(frozen=True)
class Finding:
    figure: Resampled
    null: Resampled


class Findings:
    def __init__(self, survey: Survey, units: Matrix, resamples: int, permutations: int, seed: int) -> None:
        self.survey, self._permutations, self._seed = survey, permutations, seed
        self._bootstrap, self._units = Bootstrap(units, resamples, seed), len(set(units))

    def of_mean(self, figure: Callable[[Matrix], float], values: Matrix) -> Resampled:
        """A correlation, found on the mean of `values` over its first axis, the contexts."""
        found = self._bootstrap(lambda weights: float(figure(np.tensordot(weights / weights.sum(), values, 1))))
        if self._units < FEWEST_UNITS:
            return found.without_interval()
        return Resampled(found.value, found.widened(self._units).resamples.clip(-1, 1))

    def mean(self, values: Matrix) -> Resampled:
        found = self._bootstrap.mean(values)
        return found.without_interval() if self._units < FEWEST_UNITS else found

    def final_rank(self, name: str) -> Matrix:
        return self.survey.grid(name)[:, -1]

    def trend(self, measure: str, sign: int) -> Finding:
        values = sign * self.survey.grid(measure)
        depth = np.arange(values.shape[1])
        return Finding(self.of_mean(lambda curve: _spearman(curve, depth), values), self._shuffled_layers())

    def bottleneck(self) -> Finding:
        """The log of the width over the product's effective rank. Its null permutes each block's units."""
        width = len(self.survey.layers["community"][0])
        return Finding(*(self.mean(np.log(width / self.final_rank(name))) for name in (INTACT, UNITS_PERMUTED)))

    def surgery(self) -> Finding:
        """The log of the factor by which removing N raises that rank. Its null removes a shuffled N."""
        normal = self.final_rank(operated_name(0))
        return Finding(*(self.mean(np.log(normal / self.final_rank(name))) for name in (INTACT, UPPER_SHUFFLED)))

    @cached_property
    def couplings(self) -> Matrix:
        """[contexts, layers]: the rank correlation of the units' participation with their columns' norms."""
        couplings: Matrix = (self._ranked_norms * self._ranked_participation).sum(-1)
        return couplings

    def coupling(self) -> Finding:
        """Its size, as a mean over layers. Its null permutes the units' participation, alike in every layer."""
        rng, norms = np.random.default_rng(self._seed), self._ranked_norms.mean(0)
        orders = (rng.permutation(norms.shape[1]) for _ in range(self._permutations))
        null = [np.abs((norms * self._ranked_participation[:, order]).sum(-1)).mean() for order in orders]
        return Finding(self.of_mean(lambda curve: np.abs(curve).mean(), self.couplings), self._bound(null))

    def coupling_by_type(self) -> Finding:
        """The rank correlation, over layers, of the coupling with self-alignment."""
        both = np.stack([self.couplings, self.survey.grid("alignment")], axis=1)
        return Finding(self.of_mean(lambda curves: _spearman(*curves), both), self._shuffled_layers())

    @property
    def is_near_symmetric(self) -> Matrix:
        """Each layer's operator type: whether its self-alignment is above the model's median."""
        alignment = self.survey.grid("alignment").mean(0)
        above: Matrix = alignment > np.median(alignment)
        return above

    @cached_property
    def _ranked_norms(self) -> Matrix:
        return _unit_ranks(self.survey.grid("column_norms"))

    @cached_property
    def _ranked_participation(self) -> Matrix:
        return _unit_ranks(np.array(self.survey.layers["participation"].to_list()))

    def _shuffled_layers(self) -> Resampled:
        rng, depth = np.random.default_rng(self._seed), _unit_ranks(np.arange(len(self.survey.layers)))
        return self._bound([rng.permutation(depth) @ depth for _ in range(self._permutations)])

    def _bound(self, null: list[float]) -> Resampled:
        """What all but a twentieth of the permutations stay within."""
        bound = float(np.quantile(null, _NULL_LEVEL, method="higher"))
        return self._bootstrap(lambda _: bound)


def _unit_ranks(values: Matrix) -> Matrix:
    """Along the last axis, so that a dot product of two is Spearman's correlation. A constant gives zeros."""
    ranks = rankdata(values, axis=-1) - (values.shape[-1] + 1) / 2
    scaled: Matrix = ranks / np.linalg.norm(ranks, axis=-1, keepdims=True).clip(1e-12)
    return scaled


def _spearman(first: Matrix, second: Matrix) -> float:
    return float(_unit_ranks(first) @ _unit_ranks(second))
