"""A heatmap is a distribution over where one point lies, as logits. Places are x and y, in its own cells."""

import torch
from torch import Tensor

STRIDE = 2
"""Pixels for each cell."""
_SIGMA = 0.8


def bumps(places: Tensor, size: int) -> Tensor:
    """A Gaussian at each place, which sums to 1, or to 0 if the place is off the map."""
    across, down = (
        (-((torch.arange(size).to(places) - places[..., None]) ** 2) / (2 * _SIGMA**2)).softmax(-1).unbind(-2)
    )
    inside = ((places > -0.5) & (places < size - 0.5)).all(-1)
    return (down * inside[..., None])[..., :, None] * across[..., None, :]


def distances(place: Tensor, size: int) -> Tensor:
    """Of every cell from one place."""
    across, down = torch.arange(size).to(place) - place[:, None]
    return torch.hypot(across, down[:, None])


def log_chances(logits: Tensor) -> Tensor:
    return logits.flatten(-2).log_softmax(-1).view_as(logits)


def peaks(logits: Tensor) -> Tensor:
    """Below a cell: the top of a parabola through the best cell and its neighbours, which is exact for a Gaussian."""
    size, flat = logits.shape[-1], logits.flatten(-2)
    best = flat.argmax(-1, keepdim=True)
    places = []
    for cell, stride in ((best % size, 1), (best // size, size)):
        middle = cell.clamp(1, size - 2)
        before, at, after = (flat.gather(-1, best + (middle - cell + step) * stride) for step in (-1, 0, 1))
        top = middle + (after - before) / (2 * (2 * at - before - after).clamp(min=1e-6))
        places.append(top.clamp(cell - 0.5, cell + 0.5))
    return torch.cat(places, -1)
