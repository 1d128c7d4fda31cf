"""A linear model of how channels covary, indexed by place so that it takes any layout. It is not in the paper.

A token knows one channel, and a few hundred windows do not teach attention the phases between channels.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn import functional

from studyline.studies.eegx.data.scalp import CENTRE

_GRID = torch.cartesian_prod(*[torch.linspace(-4.5, 4.5, 7)] * 2)
_CELLS = CENTRE + _GRID[_GRID.norm(dim=1) < 5.1]
_CELL_WIDTH = 0.7
_SHRINKAGE = 0.001
_INVERSE_PENALTY = 0.1
_UPPER = tuple(torch.triu_indices(len(_CELLS), len(_CELLS)))
WIDTH = len(_UPPER[0])


def features(eeg: Tensor, sites: Tensor) -> Tensor:
    """The matrix logarithm of each window's covariance, shared out among cells of the scalp."""
    eeg = (eeg - eeg.mean(dim=2, keepdim=True)).double()
    covariance = eeg @ eeg.mT
    covariance /= covariance.diagonal(dim1=1, dim2=2).clamp_min(1e-6).log().mean(dim=1).exp()[:, None, None]
    variances, axes = torch.linalg.eigh(covariance)
    logarithm = (axes * (variances.clamp_min(0) + _SHRINKAGE).log()[:, None] @ axes.mT).float()
    distances = (sites[..., None, :2] - _CELLS.to(sites.device)).square().sum(dim=-1)
    cells = functional.normalize((-distances / (2 * _CELL_WIDTH**2)).softmax(dim=-1), dim=-1)
    shared: Tensor = cells.mT @ logarithm @ cells
    return shared[:, *_UPPER]


def fitted(rows: NDArray[np.float32], y: NDArray[np.int64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """A balanced logistic regression's weights and biases, with a row for each class also if there are two."""
    centre = rows.mean(axis=0)
    model = LogisticRegression(C=_INVERSE_PENALTY, class_weight="balanced", max_iter=1000).fit(rows - centre, y)
    weight, bias = model.coef_, model.intercept_ - model.coef_ @ centre
    return (weight, bias) if len(weight) > 1 else (np.r_[-weight, weight] / 2, np.r_[-bias, bias] / 2)
