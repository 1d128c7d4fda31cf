"""Running the chain backwards, from fair coins to a heatmap. The samplers differ in what they give the posterior."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from studyline.studies.edisco.method.chain import posterior
from studyline.studies.edisco.settings import Sampler

Predictor = Callable[[Tensor, float], Tensor]
"""From bits and their time to each one's probability of being 1 at time 0."""
Coins = Callable[[], Tensor]
"""A uniform number for each bit."""

_ADAMS_BASHFORTH = ((1,), (3, -1), (23, -16, 5), (55, -59, 37, -9))
_ORDERS = {"deis": 2, "pndm": 4}
_STAGES = {"dpm2": ((0.5, 1),), "heun": ((1.0, 1),), "rk4": ((0.5, 2), (0.5, 2), (1.0, 1))}
"""How far into a step each further prediction is made, and its weight. The first has the weight 1."""


def sample(predict: Predictor, coins: Coins, sampler: Sampler, steps: int) -> Tensor:
    """The prediction at time 0 or, with no steps, at time 1."""
    bits, history = coins() < 0.5, list[Tensor]()
    for time, earlier in pairwise(np.linspace(1, 0, steps + 1).tolist()):
        history = [predict(bits, time), *history][: _ORDERS.get(sampler, 1)]
        predictions, weights = list(history), list(_ADAMS_BASHFORTH[len(history) - 1])
        stages = _STAGES.get(sampler, ())
        for share, weight in stages if earlier else stages[:-1]:  # the heatmap's call stands for the very last
            probed = time + share * (earlier - time)
            predictions.append(predict(coins() < posterior(predictions[-1], bits, time, probed), probed))
            weights.append(weight)
        mixed = torch.stack([weight * each for weight, each in zip(weights, predictions, strict=True)]).sum(0)
        chance = posterior((mixed / sum(weights)).clamp(0, 1), bits, time, earlier)
        bits = chance > 0.5 if sampler == "ddim" else coins() < chance
    return predict(bits, 0.0 if steps else 1.0)
