"""The prior p(θ), and the unconstrained coordinates in which its posterior is Gaussian.

Coordinates are relative to each feature's spread in the cohort, so one set of constants suits any table.
"""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad, softplus

from studyline.studies.elpac.model import Parameters

Coordinates = dict[str, Tensor]

_CHANGE_UNIT = 0.3
_SHARED_CHANGE_SD = _SUBTYPE_CHANGE_SD = 1.0
_START_SD = 0.05
_SHARE_CONCENTRATION = 2.0
_ORDER_MARGIN = _ORDER_SOFTNESS = 0.05
_GATE_WIDTH = 0.08


class Features(NamedTuple):
    """What the prior knows of the standardised features before any fit."""

    direction: Tensor
    """s_d, (D,): 1, −1, or 0 where it is free."""
    spread: Tensor
    """(D,): the standard deviation over the whole cohort."""
    least_noise: Tensor
    """(D,): a floor under Ψ, without which a binary or ceiling feature would decide every stage."""
    members: Tensor
    """(M, D): which features make up each modality."""
    terminal: Tensor
    """(K, D): the prior mean of m_k, from its endpoint groups."""


class Prior(nn.Module):
    direction: Tensor
    spread: Tensor
    least_noise: Tensor
    members: Tensor
    terminal: Tensor

    def __init__(self, features: Features, order: list[int], order_strength: float, shared_gates: bool = False) -> None:
        super().__init__()
        for name, tensor in features._asdict().items():
            self.register_buffer(name, tensor)
        self.order, self.order_strength, self.shared_gates = order, order_strength, shared_gates

    def parameters_at(self, z: Coordinates) -> Parameters:
        terminal, changes = z["trajectory"][..., 0], z["trajectory"][..., 1:].mT
        changes = torch.where(self.direction == 0, changes, self.direction * softplus(changes))
        loadings = z["loadings"] * self.spread[:, None]
        onset = (0.3 + 0.4 * z["onset"]).expand(len(terminal), -1)
        return Parameters(
            terminal=self.terminal + self.spread * terminal,
            changes=_CHANGE_UNIT * self.spread * changes,
            loadings=normalize(loadings, dim=0),
            amplitude=loadings.norm(dim=0) * (0.5 * z["amplitude"]).exp().expand_as(onset),
            onset=onset,
            offset=onset + 1.5 * (0.6 * z["duration"]).exp(),
            gate_width=_GATE_WIDTH * (0.4 * z["gate_width"]).exp(),
            noise=self.least_noise + self.spread**2 * z["noise"].exp(),
            shares=pad(z["shares"], (1, 0)).softmax(0),
        )

    def coordinates_near(self, start: Parameters) -> Coordinates:
        """Where a warm start lies, with each axis open from early on."""
        changes = start.changes / (_CHANGE_UNIT * self.spread)
        monotone = (changes * self.direction).clamp(0.1, 20).expm1().log()
        changes = torch.where(self.direction == 0, changes, monotone)
        terminal = (start.terminal - self.terminal) / self.spread
        gates = torch.zeros_like(start.amplitude[:1] if self.shared_gates else start.amplitude)
        return {
            "trajectory": torch.cat([terminal[..., None], changes.mT], dim=-1),
            "loadings": start.loadings * start.amplitude[0] / self.spread[:, None],
            "sparsity": torch.ones(len(self.members), start.loadings.shape[1]),
            "amplitude": gates,
            "onset": gates - 0.5,
            "duration": gates,
            "gate_width": torch.ones_like(start.gate_width),
            "noise": ((start.noise - self.least_noise) / self.spread**2).clamp(min=0.02).log(),
            "shares": (start.shares[1:] / start.shares[0]).log(),
        }

    def log_density(self, z: Coordinates, theta: Parameters) -> Tensor:
        """log p(z), up to a constant."""
        gates = torch.cat([z[name].flatten() for name in ("amplitude", "onset", "duration", "gate_width")])
        return (
            self._trajectories(z["trajectory"], theta)
            + self._sparse_loadings(z["loadings"], z["sparsity"])
            + _normal(gates, 1)
            + _normal(z["noise"] + 1, 1.5)
            + _SHARE_CONCENTRATION * theta.shares.log().sum()  # a Dirichlet, with its Jacobian
            - self.ordering_cost(theta)
        )

    def ordering_cost(self, theta: Parameters) -> Tensor | float:
        """It does not grow with the cohort, so enough data overrules it."""
        if not self.order:
            return 0.0
        timing = theta.timing(self.members)
        leads = torch.stack([timing[:, first] - timing[:, second] for first, second in pairwise(self.order)])
        return self.order_strength * softplus((leads + _ORDER_MARGIN) / _ORDER_SOFTNESS).sum()

    def _trajectories(self, z: Tensor, theta: Parameters) -> Tensor:
        """Ends near the endpoint groups, velocities near those that subtypes share, and one healthy start."""
        terminal, changes = z[..., 0], z[..., 1:]
        shared = changes.mean(0)
        start = (theta.terminal - theta.changes.sum(1)) / self.spread
        return (
            _normal(terminal, 1)
            + _normal(shared, _SHARED_CHANGE_SD)
            + _normal(changes - shared, _SUBTYPE_CHANGE_SD)
            + _normal(start - start.mean(0), _START_SD)
        )

    def _sparse_loadings(self, loadings: Tensor, sparsity: Tensor) -> Tensor:
        """Heavy tails let single entries escape a scale that each (modality, axis) pair shrinks on its own."""
        scale = self.members.T @ (0.03 * sparsity.exp())
        return _normal(sparsity, 1) - (scale.log() + 1.5 * torch.log1p((loadings / scale) ** 2 / 2)).sum()


def _normal(deviation: Tensor, sd: float) -> Tensor:
    return -((deviation / sd) ** 2).sum() / 2
