"""The optimiser of the networks that are trained from scratch or fine-tuned."""

import math
from typing import Any

import torch

_WARM_UP, _WEIGHT_DECAY = 0.1, 0.05


def optimisation(module: torch.nn.Module, learning_rate: float, steps: int) -> Any:
    """AdamW, with a linear warm-up and a cosine decay, as Lightning takes them."""

    def factor(step: int) -> float:
        return min(1, (step + 1) / (_WARM_UP * steps)) * (1 + math.cos(math.pi * step / steps)) / 2

    optimiser = torch.optim.AdamW(module.parameters(), learning_rate, weight_decay=_WEIGHT_DECAY, fused=True)
    return [optimiser], [{"scheduler": torch.optim.lr_scheduler.LambdaLR(optimiser, factor), "interval": "step"}]
