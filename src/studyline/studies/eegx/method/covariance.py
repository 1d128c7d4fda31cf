"""A linear model of the channels' covariance and rhythms, indexed by place to take any layout. It is not in the paper.

A token knows one channel, and a few hundred windows do not teach attention the phases between channels.
"""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn import functional

from studyline.studies.eegx.data.scalp import CENTRE, Arrays, interpolation

_GRID = torch.cartesian_prod(*[torch.linspace(-4.5, 4.5, 7)] * 2)
_CELLS = CENTRE + _GRID[_GRID.norm(dim=1) < 5.1]
_CELL_WIDTH = 0.7
_SHRINKAGE = 0.001
_INVERSE_PENALTY = 0.1
_UPPER = tuple(torch.triu_indices(len(_CELLS), len(_CELLS)))
_BAND_EDGES_HZ = torch.tensor([1, 4, 8, 13, 20, 30, 46])
_BANDS, _BAND_WEIGHT, _LEAST_SHARE = len(_BAND_EDGES_HZ) - 1, 0.5, 1e-4
WIDTH = len(_UPPER[0]) + len(_CELLS) * _BANDS


class Features(nn.Module):
    """The logarithms of a window's covariance and band powers, less the usual ones, shared among cells of the scalp.

    The usual covariance is that of the very channels that are given. Otherwise their choice would outweigh the class.
    """

    def __init__(self, channels: int, sampling_rate: float, referenced: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.sampling_rate, self.referenced = sampling_rate, referenced
        self.sites = nn.Buffer(torch.zeros(channels, 3))
        self.covariance = nn.Buffer(torch.eye(channels, dtype=torch.float64))
        self.powers = nn.Buffer(torch.zeros(channels, _BANDS, dtype=torch.float64))

    def learn(self, batches: Iterable[Arrays]) -> None:
        """What is usual, from training windows with all their channels."""
        sums = []
        for eeg, sites in batches:
            covariance, powers = self._measured(torch.tensor(eeg))
            # Or one electrode's pop would outweigh many windows.
            covariance /= covariance.diagonal(dim1=1, dim2=2).mean(dim=1).clamp_min(1e-6)[:, None, None]
            sums.append((len(eeg), covariance.sum(dim=0), powers.sum(dim=0)))
            self.sites[:] = torch.tensor(sites)
        count, *totals = map(sum, zip(*sums, strict=True))
        self.covariance[:], self.powers[:] = (total / count for total in totals)

    def forward(self, eeg: Tensor, sites: Tensor) -> Tensor:
        (covariance, powers), (usual_covariance, usual_powers) = self._measured(eeg), self._usual(sites)
        coupling, rhythms = _logarithm(covariance) - _logarithm(usual_covariance), _centred(powers - usual_powers)
        distances = (sites[..., None, :2] - _CELLS.to(sites.device)).square().sum(dim=-1)
        cells = functional.normalize((-distances / (2 * _CELL_WIDTH**2)).softmax(dim=-1), dim=-1).double()
        shared = (cells.mT @ coupling @ cells)[:, *_UPPER], _BAND_WEIGHT * (cells.mT @ rhythms).flatten(1)
        return torch.cat(shared, dim=1).float()

    def _measured(self, eeg: Tensor) -> tuple[Tensor, Tensor]:
        eeg = self.referenced(eeg - eeg.mean(dim=2, keepdim=True)).double()
        hz, edges = torch.fft.rfftfreq(eeg.shape[2], 1 / self.sampling_rate)[:, None], _BAND_EDGES_HZ
        powers = torch.fft.rfft(eeg).abs().square() @ ((edges[:-1] <= hz) & (hz < edges[1:])).to(eeg)
        least = _LEAST_SHARE * powers.mean(dim=(1, 2), keepdim=True) + 1e-6  # a band may have been filtered out
        return _scaled(eeg @ eeg.mT), _centred((powers + least).log())

    def _usual(self, sites: Tensor) -> tuple[Tensor, Tensor]:
        shares = torch.tensor(interpolation(self.sites.cpu().numpy(), sites.cpu().numpy())).to(self.covariance)
        mixed = shares @ self.covariance @ shares.mT
        # A mixture of neighbours varies less than each does. An electrode between them does not.
        mixed.diagonal(dim1=-2, dim2=-1)[:] = shares @ self.covariance.diagonal()
        return _scaled(self.referenced(self.referenced(mixed).mT)), shares @ self.powers


def _scaled(covariance: Tensor) -> Tensor:
    variances = covariance.diagonal(dim1=-2, dim2=-1).clamp_min(1e-6)
    return covariance / variances.log().mean(dim=-1).exp()[..., None, None]


def _logarithm(covariance: Tensor) -> Tensor:
    variances, axes = torch.linalg.eigh(covariance)
    logarithm: Tensor = axes * (variances.clamp_min(0) + _SHRINKAGE).log()[..., None, :] @ axes.mT
    return logarithm


def _centred(powers: Tensor) -> Tensor:
    return powers - powers.mean(dim=(1, 2), keepdim=True)


def fitted(rows: NDArray[np.float32], y: NDArray[np.int64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """A balanced logistic regression's weights and biases, with a row for each class also if there are two."""
    centre = rows.mean(axis=0)
    model = LogisticRegression(C=_INVERSE_PENALTY, class_weight="balanced", max_iter=1000).fit(rows - centre, y)
    weight, bias = model.coef_, model.intercept_ - model.coef_ @ centre
    return (weight, bias) if len(weight) > 1 else (np.r_[-weight, weight] / 2, np.r_[-bias, bias] / 2)
