"""One context's running products J_l ⋯ J_1: as they are, after Schur surgery, and under two permutation nulls."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from studyline.studies.jacobians.method.spectra import Matrix, Schur, effective_rank, measure
from studyline.studies.jacobians.settings import Analysis

INTACT, UNITS_PERMUTED, UPPER_SHUFFLED = "rank", "rank_units_permuted", "rank_upper_shuffled"


def operated_name(share: float) -> str:
    return f"rank_keeping_{share:g}"


@dataclass(frozen=True)
class Step:
    """One block's part in one context's products. They are kept as files, since all contexts' would fill the memory."""

    jacobian: Matrix
    analysis: Analysis
    seed: tuple[int, ...]
    before: Path | None
    """The products so far. The first block has none."""
    after: Path | None
    """Where to put them now. The last block gives the rank of each, and the others only of the intact one."""

    def __call__(self) -> tuple[dict[str, float], Matrix]:
        """The measures and ranks, and the eigenvalues."""
        with threadpool_limits(1):
            schur = Schur.of(jacobian := self.jacobian.astype(float))
            found = measure(jacobian, schur, self.analysis.subspace)
            for name, factor in self._factors(jacobian, schur):
                product = factor @ np.load(f"{self.before}.{name}.npy") if self.before else factor
                if self.after:
                    np.save(f"{self.after}.{name}.npy", product / np.abs(product).max())  # no rank depends on scale
                if name == INTACT or not self.after:
                    found[name] = effective_rank(product)
        return found, schur.eigenvalues

    def _factors(self, jacobian: Matrix, schur: Schur) -> Iterator[tuple[str, Matrix]]:
        rng = np.random.default_rng(self.seed)
        yield INTACT, jacobian
        order = rng.permutation(len(jacobian))  # keeps each block's spectrum, and undoes the blocks' agreement
        yield UNITS_PERMUTED, jacobian[np.ix_(order, order)]
        yield UPPER_SHUFFLED, schur.operated(schur.shuffled_upper(rng))
        normal = schur.operated(np.zeros_like(schur.upper))
        for share in (0, *self.analysis.surgeries):
            yield operated_name(share), share * jacobian + (1 - share) * normal
