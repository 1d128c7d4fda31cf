"""Whether two rankings of the same responders differ by more than sampling noise.

Noise alone lowers a rank correlation, and resampling lowers it again, so Kendall's tau is shown but not tested.
"""

from collections.abc import Sequence
from itertools import combinations, permutations

import numpy as np

from studyline.evidence.intervals import Resampled, simultaneous
from studyline.evidence.results import Estimate


def kendall_tau(first: Sequence[Resampled], second: Sequence[Resampled]) -> float:
    """Tau-a, in which a tie counts as 0. SciPy's is tau-b, which is undefined when all are tied."""
    pairs = combinations(zip(first, second, strict=True), 2)
    return float(np.mean([np.sign((a.value - b.value) * (c.value - d.value)) for (a, c), (b, d) in pairs]))


def largest_swap(first: Sequence[Resampled], second: Sequence[Resampled]) -> Estimate:
    """The most by which one responder both leads another in the first ranking and trails it in the second.

    It is negative if every pair keeps its order. The interval holds for all pairs at once.
    """
    pairs = permutations(zip(first, second, strict=True), 2)
    leads = [(a - b, d - c) for (a, c), (b, d) in pairs]
    value = max(min(one.value, other.value) for one, other in leads)
    return simultaneous(value, [lead for pair in leads for lead in pair])
