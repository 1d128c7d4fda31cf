"""Letting classes weigh the same in a loss, however many rows they have."""

import numpy as np
import torch
from numpy.typing import ArrayLike


def class_weights(labels: ArrayLike, classes: int) -> torch.Tensor:
    counts = np.bincount(np.asarray(labels, dtype=int), minlength=classes)
    return torch.tensor(1 / counts.clip(1), dtype=torch.float32)
