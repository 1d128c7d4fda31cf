"""What a fitted model says, as tables: its curves with bands, its ordering, and whether its axes are identified."""

from itertools import pairwise

import numpy as np
import polars as pl
import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from studyline.studies.elpac.method.estimator import INTERVAL, Elpac

CURVE_POINTS = 41
_PROPORTIONAL = 0.95
_LEAST_VARIANCE_SHARE = 0.05


def trajectories(model: Elpac) -> pl.DataFrame:
    """`subtype, stage, feature, value, low, high`, in standardised units, with 90% posterior bands."""
    stages = torch.linspace(0, 1, CURVE_POINTS)
    draws = torch.stack([draw.trajectories(model.scale.positions_of(stages)) for draw in model.draws])
    return _curves(draws, stages, pl.DataFrame({"feature": list(model.design.features)}))


def activations(model: Elpac) -> pl.DataFrame:
    """`subtype, stage, axis, value, low, high`: the standard deviation along each axis."""
    stages = torch.linspace(0, 1, CURVE_POINTS)
    draws = torch.stack([draw.activations(model.scale.positions_of(stages)) for draw in model.draws])
    return _curves(draws, stages, pl.DataFrame({"axis": np.arange(1, model.axes + 1)}))


def timing(model: Elpac) -> Tensor:
    """τ, (K, M): the mean stage at which each modality changes."""
    return model.scale.stages_at(model.parameters.timing(one_hot(torch.tensor(model.design.membership)).T))


def order_violations(model: Elpac) -> list[tuple[int, str, str]]:
    """(subtype, expected first, expected second) wherever the data overruled `model.order` by a grid step."""
    by_modality = dict(zip(model.design.modalities, timing(model).T, strict=True))
    return [
        (subtype + 1, first, second)
        for subtype in range(model.subtypes)
        for first, second in pairwise(model.description.structure.order)
        if by_modality[first][subtype] - by_modality[second][subtype] > 1 / len(model.scale.mass)
    ]


def idle_axes(model: Elpac) -> list[int]:
    """Axes that carry next to no variance beside the noise in their features."""
    mixture = model.mixture
    strength = mixture.log_prior.exp() @ mixture.activations**2 * (1 / mixture.noise @ mixture.loadings**2)
    return [axis + 1 for axis in range(model.axes) if strength[axis] < _LEAST_VARIANCE_SHARE]


def profile_similarity(activations: Tensor, cell_probability: Tensor) -> Tensor:
    """Cosines, (R, R), between the axes' variance profiles a_r² over the cells.

    Joint diagonalisation fixes W up to order and sign only if no two profiles are proportional (cosine 1).
    """
    profiles = normalize(activations**2 * cell_probability.sqrt()[:, None], dim=0)
    return profiles.T @ profiles


def unidentified_pairs(model: Elpac) -> list[tuple[int, int]]:
    """Pairs of axes whose variances rise and fall so alike that only sparsity fixes their rotation."""
    similarity = profile_similarity(model.mixture.activations, model.mixture.log_prior.exp())
    pairs = [(first + 1, second + 1) for first, second in (similarity.triu(1) > _PROPORTIONAL).nonzero().tolist()]
    return [pair for pair in pairs if not set(pair) & set(idle_axes(model))]


def identifiability(model: Elpac) -> list[str]:
    """A warning for each axis or pair of axes whose loadings the data does not fix."""
    return [
        f"Axis {axis} carries next to no variance, so its loadings mean nothing. Lower model.axes."
        for axis in idle_axes(model)
    ] + [
        f"Axes {first} and {second} activate nearly in proportion, so they are not identifiable: any rotation of the "
        "pair fits as well, and only the sparsity prior chose this one. Interpret them together."
        for first, second in unidentified_pairs(model)
    ]


def _curves(draws: Tensor, stages: Tensor, series: pl.DataFrame) -> pl.DataFrame:
    low, high = np.quantile(draws.flatten(1).numpy(), INTERVAL, axis=0)
    return (
        pl.DataFrame({"subtype": np.arange(1, draws.shape[1] + 1)})
        .join(pl.DataFrame({"stage": stages.numpy()}), how="cross", maintain_order="left_right")
        .join(series, how="cross", maintain_order="left_right")
        .with_columns(value=draws.mean(0).flatten().numpy(), low=low, high=high)
    )
