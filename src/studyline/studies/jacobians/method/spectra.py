"""What is measured on one Jacobian, in double precision."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

Matrix = NDArray[Any]
MEASURES = {
    "henrici": "Henrici departure of J",
    "branch_henrici": "Henrici departure of J − I",
    "alignment": "Self-alignment of J",
    "symmetric_share": "Symmetric share of J − I",
    "complex_share": "Share of complex eigenvalues",
    "spectral_radius": "Spectral radius of J",
    "largest_gain": "Largest singular value of J",
}


@dataclass(frozen=True)
class Schur:
    """J = Z (D + N) Z*, with Z unitary, D diagonal and N strictly upper triangular.

    Only in the complex form is N all of the non-normality: the real form's 2 × 2 blocks hide some. Z and N depend on
    the order of the eigenvalues, which is LAPACK's.
    """

    basis: Matrix
    eigenvalues: Matrix
    upper: Matrix
    complex_share: float

    @classmethod
    def of(cls, jacobian: Matrix) -> Self:
        real, basis = linalg.schur(jacobian)  # a third of the time of a complex one
        pairs = np.count_nonzero(real.diagonal(-1))
        triangle, basis = linalg.rsf2csf(real, basis)
        return cls(basis, triangle.diagonal().copy(), np.triu(triangle, 1), 2 * pairs / len(real))

    def operated(self, upper: Matrix) -> Matrix:
        """With another N, and so with the same eigenvalues."""
        operated: Matrix = self.basis @ (np.diag(self.eigenvalues) + upper) @ self.basis.conj().T
        return operated

    def shuffled_upper(self, rng: np.random.Generator) -> Matrix:
        """N's entries in other places: as much non-normality, without its structure."""
        places, upper = np.triu_indices(len(self.upper), 1), np.zeros_like(self.upper)
        upper[places] = rng.permutation(self.upper[places])
        return upper


def measure(jacobian: Matrix, schur: Schur, subspace: int) -> dict[str, float]:
    """The `MEASURES`. Those of J − I are NaN for a block that does nothing."""
    branch, count = jacobian - np.eye(len(jacobian)), aligned_count(subspace, len(jacobian))
    outputs, gains, inputs = linalg.svd(jacobian)
    departure, branch_size = linalg.norm(schur.upper), np.linalg.norm(branch) or np.nan  # J − I has the same N
    return {
        "henrici": float(departure / linalg.norm(jacobian)),
        "branch_henrici": float(departure / branch_size),
        "alignment": float(linalg.norm(inputs[:count] @ outputs[:, :count]) ** 2 / count),
        "symmetric_share": float((linalg.norm((branch + branch.T) / 2) / branch_size) ** 2),
        "complex_share": schur.complex_share,
        "spectral_radius": float(np.abs(schur.eigenvalues).max()),
        "largest_gain": float(gains[0]),
    }


def aligned_count(subspace: int, width: int) -> int:
    """Subspaces that nearly fill the space would overlap whatever J is."""
    return max(1, min(subspace, width // 4))


def effective_rank(matrix: Matrix) -> float:
    """The exponential of the entropy of its singular values, as shares of their sum."""
    gains = linalg.svdvals(matrix)
    shares = gains[gains > 0] / gains.sum()
    return float(np.exp(-(shares * np.log(shares)).sum()))
