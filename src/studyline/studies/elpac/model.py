"""The mathematics of ELPAC: trajectories, coordination axes, and the Gaussian mixture they make on a grid.

A subject of subtype k at stage t has standardised features

    x = μ_k(t) + W f + ε,      f_r ~ N(0, a_kr(t)²),      ε ~ N(0, Ψ), Ψ diagonal.

Shapes use N subjects, D features, K subtypes, T stages, C = K·T cells, J velocity components and R axes.
A missing value is NaN. Priors are in `priors`, and nothing here is trained.
"""

import math
from dataclasses import dataclass, fields
from typing import Self

import torch
from torch import Tensor

from studyline.studies.elpac.woodbury import axis_evidence, axis_posterior


def stage_grid(points: int) -> Tensor:
    """The centres of equal bins on [0, 1]."""
    return (torch.arange(points) + 0.5) / points


def component_centres(components: int) -> Tensor:
    return stage_grid(components)


def progress(stages: Tensor, components: int) -> tuple[Tensor, Tensor]:
    """Φ_j(t) and Φ'_j(t), each (T, J): sigmoids rescaled to run from 0 at stage 0 to 1 at stage 1."""
    centres, width = component_centres(components).to(stages), 0.5 / components
    first, last = torch.sigmoid(-centres / width), torch.sigmoid((1 - centres) / width)
    rising = torch.sigmoid((stages[:, None] - centres) / width)
    return (rising - first) / (last - first), rising * (1 - rising) / width / (last - first)


@dataclass(frozen=True)
class Parameters:
    """One value of the global parameters θ."""

    terminal: Tensor
    """m_kd, (K, D): the state at stage 1."""
    changes: Tensor
    """s_d w_kjd, (K, J, D): how far each velocity component moves each feature."""
    loadings: Tensor
    """W, (D, R), in columns of unit length."""
    amplitude: Tensor
    """A_kr, (K, R)."""
    onset: Tensor
    """(K, R): the stage at which an axis is half open."""
    offset: Tensor
    """(K, R): the stage at which it is half closed again; beyond 1 if it stays open."""
    gate_width: Tensor
    """h_r, (R,)."""
    noise: Tensor
    """The diagonal of Ψ, (D,)."""
    shares: Tensor
    """p(k), (K,)."""

    def velocities(self, stages: Tensor) -> Tensor:
        """v_kd(t) = s_d Σ_j w_kjd Φ'_j(t), (K, T, D)."""
        return progress(stages, self.changes.shape[1])[1] @ self.changes

    def trajectories(self, stages: Tensor) -> Tensor:
        """μ_kd(t) = m_kd − ∫_t^1 v_kd, (K, T, D): integrated backward from the terminal state."""
        remaining = 1 - progress(stages, self.changes.shape[1])[0]
        return self.terminal[:, None] - remaining @ self.changes

    def activations(self, stages: Tensor) -> Tensor:
        """a_kr(t), (K, T, R)."""
        opened = torch.sigmoid((stages[:, None] - self.onset[:, None]) / self.gate_width)
        unclosed = torch.sigmoid((self.offset[:, None] - stages[:, None]) / self.gate_width)
        return self.amplitude[:, None] * opened * unclosed

    def timing(self, members: Tensor) -> Tensor:
        """τ_km = Σ w·c / Σ w, (K, M): when each modality changes. `members` (M, D) marks its features."""
        movement = self.changes.abs() @ members.T.to(self.changes)
        centres = component_centres(self.changes.shape[1]).to(movement)
        return centres @ movement / movement.sum(1)

    def mixture(self, stage_prior: Tensor) -> "Mixture":
        stages = stage_grid(len(stage_prior)).to(stage_prior)
        return Mixture(
            means=self.trajectories(stages).flatten(0, 1),
            loadings=self.loadings,
            activations=self.activations(stages).flatten(0, 1),
            noise=self.noise,
            log_prior=torch.outer(self.shares, stage_prior).log().flatten(),
        )

    def tensors(self) -> dict[str, Tensor]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def double(self) -> Self:
        return type(self)(**{name: tensor.double() for name, tensor in self.tensors().items()})


@dataclass(frozen=True)
class Mixture:
    """One Gaussian N(μ_k(t), W diag(a_k(t)²) Wᵀ + Ψ) for each (subtype, stage) cell."""

    means: Tensor
    """(C, D)."""
    loadings: Tensor
    """(D, R)."""
    activations: Tensor
    """(C, R)."""
    noise: Tensor
    """(D,)."""
    log_prior: Tensor
    """log p(k, t), (C,)."""

    def independent_log_likelihood(self, x: Tensor) -> Tensor:
        """log N(x_obs; μ, Ψ), (N, C): the likelihood if no axis were active."""
        observed, values = ~x.isnan(), x.nan_to_num()
        precision = observed / self.noise
        own = (precision * values**2 + observed * torch.log(2 * math.pi * self.noise)).sum(1, keepdim=True)
        of_cells = torch.cat([self.means, -(self.means**2) / 2], dim=1)
        return torch.addmm(-own / 2, torch.cat([precision * values, precision], dim=1), of_cells.T)

    def projections(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """WᵀΨ⁻¹(x − μ), (R, N, C), and WᵀΨ⁻¹W, (R, R, N, 1), over observed features: all the axes see of x."""
        weighted = self.loadings.T.contiguous()[:, None] * (~x.isnan() / self.noise)
        scores = weighted @ -self.means.T + (weighted * x.nan_to_num()).sum(-1, keepdim=True)
        return scores, (weighted @ self.loadings).mT.contiguous()[..., None]

    def log_likelihood(self, x: Tensor) -> Tensor:
        """log N(x_obs; μ, Σ), (N, C), with f integrated out exactly."""
        independent = self.independent_log_likelihood(x)
        if not self.loadings.shape[1]:
            return independent
        return independent + axis_evidence(*self.projections(x), self.activations.T.contiguous()[:, None] ** 2)

    def posterior(self, x: Tensor) -> Tensor:
        """The exact log p(k, t | x), (N, C): the encoder's oracle."""
        return (self.log_likelihood(x) + self.log_prior).log_softmax(1)

    def predictive(self, x: Tensor, cells: Tensor) -> tuple[Tensor, Tensor]:
        """Mean and variance of a new measurement of every feature, given x and each of its `cells`, (cells, N).

        Both are (cells, N, D), in single precision.
        """
        scores, gram = self.projections(x)
        scores = scores.mT.gather(1, cells.expand(len(scores), -1, -1)).float()
        axis_mean, covariance = axis_posterior(scores, gram.mT.float(), (self.activations.T**2).float()[:, cells])
        loadings = self.loadings.float()
        pairs = (loadings[:, :, None] * loadings[:, None]).flatten(1)
        means = torch.embedding(self.means.float(), cells) + axis_mean.movedim(0, -1) @ loadings.T
        return means, self.noise.float() + covariance.flatten(0, 1).movedim(0, -1) @ pairs.T

    def sample(self, count: int) -> tuple[Tensor, Tensor]:
        """Complete subjects, (N, D), and their cells, (N,)."""
        cells = torch.multinomial(self.log_prior.exp(), count, replacement=True)
        means, activations = self.means[cells], self.activations[cells]
        axes = (activations * torch.randn_like(activations)) @ self.loadings.T
        return means + axes + self.noise.sqrt() * torch.randn_like(means), cells


def log_total(log_joint: Tensor) -> Tensor:
    """log Σ_kt p(x, k, t), (N,). It is `logsumexp`, whose exponential is ten times slower on vanishing cells."""
    likeliest = log_joint.argmax(1, keepdim=True)
    return (log_joint.gather(1, likeliest) - log_joint.log_softmax(1).gather(1, likeliest))[:, 0]


def elbo(log_q: Tensor, log_joint: Tensor) -> Tensor:
    """Σ_kt q (log p(x, y, k, t) − log q), (N,). It is the evidence less KL(q ‖ exact posterior)."""
    return (log_q.exp() * (log_joint - log_q)).sum(1)


def profile_similarity(activations: Tensor, cell_probability: Tensor) -> Tensor:
    """Cosines, (R, R), between the axes' variance profiles a_r² over the cells.

    Joint diagonalisation fixes W up to order and sign only if no two profiles are proportional (cosine 1).
    """
    profiles = torch.nn.functional.normalize(activations**2 * cell_probability.sqrt()[:, None], dim=0)
    return profiles.T @ profiles
