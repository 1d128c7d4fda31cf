"""The continuous-time chain on each edge's bit, and its exact posterior. Time runs from 0, clean, to 1.

The rate matrix is β(t)(11ᵀ − 2I), with β(t) = 0.1 + 1.4 t.
"""

import torch
from torch import Tensor

_FIRST_RATE, _LAST_RATE = 0.1, 1.5


def flip_probability(start: Tensor | float, end: Tensor | float) -> Tensor:
    """That a bit at time `end` differs from what it was at `start`."""
    integral = _FIRST_RATE * (end - start) + (_LAST_RATE - _FIRST_RATE) * (end**2 - start**2) / 2
    return -torch.expm1(-2 * torch.as_tensor(integral, dtype=torch.float64)) / 2


def corrupt(clean: Tensor, time: Tensor | float) -> Tensor:
    return clean ^ (torch.rand(clean.shape, device=clean.device) < flip_probability(0, time))


def posterior(predicted: Tensor, bits: Tensor, time: float, earlier: float) -> Tensor:
    """P(a bit was 1 at `earlier` | its value at `time`), where `predicted` is P(it was 1 at 0 | all the bits).

    Each clean value's bridge is normalised before the two are mixed. The other order would count the bit twice.
    """
    before, since = flip_probability(0, earlier).item(), flip_probability(earlier, time).item()
    if_one = since + (1 - 2 * since) * bits.to(predicted.dtype)

    def bridge(prior: float) -> Tensor:
        return prior * if_one / (prior * if_one + (1 - prior) * (1 - if_one))

    return torch.lerp(bridge(before), bridge(1 - before), predicted)
