"""The mathematics of ELPAC, whole: the generative model, its prior, the variational posterior and the objective.

A visit has a subtype k and a stage t on a grid. Its standardised features x, and in training its label y, are

    k ~ p(k),   t ~ p(t),   y ~ p(y | k, t)
    x = μ_k(t) + W f + ε,   f_r ~ N(0, a_kr(t)²),   ε ~ N(0, Ψ), Ψ diagonal

    μ_kd(t) = m_kd − s_d Σ_j w_kjd (1 − Φ_j(t))                      trajectories, backward from their ends; w ≥ 0
    a_kr(t) = A_kr σ((t − on_kr) / h_r) σ((off_kr − t) / h_r)        activations of the axes W

The axes' scores f and the missing features are integrated out, and (k, t) is enumerated, which leaves

    p(x, y | θ) = Σ_kt p(k) p(t) p(y | k, t) N(x_obs; μ_k(t), W diag(a_k(t)²) Wᵀ + Ψ).

The global parameters θ get a Gaussian posterior q(θ), which maximises

    ELBO = E_q[Σ_visits weight · log p(x, y | θ)] − KL(q(θ) ‖ p(θ)).

An encoder q(k, t | x) then stages new visits in one pass. It maximises Σ_kt q (log p(x, k, t) − log q).

Shapes use N visits, D features, M modalities, K subtypes, T stages, C = K·T cells, J velocity components and R axes.
A missing value is NaN. `anchoring` fixes p(t) and p(y | k, t), and `woodbury` does the linear algebra.
"""

import math
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad, softplus

from studyline.studies.elpac.method.woodbury import axis_evidence

Coordinates = dict[str, Tensor]

_CHANGE_UNIT = 0.3
_SHARED_CHANGE_SD = _SUBTYPE_CHANGE_SD = 1.0
_START_SD = 0.05
_SHARE_CONCENTRATION = 2.0
_ORDER_MARGIN = _ORDER_SOFTNESS = 0.05
_GATE_WIDTH = 0.08


class Rows(NamedTuple):
    """What is observed: x, (N, D); each visit's label y, (N,); and weights under which a person counts once."""

    x: Tensor
    labels: Tensor
    weights: Tensor

    def take(self, index: Tensor) -> "Rows":
        return Rows(self.x[index], self.labels[index], self.weights[index])


def stage_grid(points: int) -> Tensor:
    """The centres of equal bins on [0, 1]."""
    return (torch.arange(points) + 0.5) / points


def progress(stages: Tensor, components: int) -> tuple[Tensor, Tensor]:
    """Φ_j(t) and Φ'_j(t), each (T, J): sigmoids rescaled to run from 0 at stage 0 to 1 at stage 1."""
    centres, width = stage_grid(components).to(stages), 0.5 / components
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
        centres = stage_grid(self.changes.shape[1]).to(movement)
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

    def sample(self, count: int) -> tuple[Tensor, Tensor]:
        """Complete subjects, (N, D), and their cells, (N,)."""
        cells = torch.multinomial(self.log_prior.exp(), count, replacement=True)
        means, activations = self.means[cells], self.activations[cells]
        axes = (activations * torch.randn_like(activations)) @ self.loadings.T
        return means + axes + self.noise.sqrt() * torch.randn_like(means), cells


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
    """p(θ), in unconstrained coordinates z. They are relative to each feature's spread, to suit any table."""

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


class Posterior(nn.Module):
    """A Gaussian q(θ) in the prior's coordinates.

    The coordinates of one trajectory are correlated, since its components trade off against each other.
    """

    stage_prior: Tensor
    label_log_likelihood: Tensor

    def __init__(
        self, prior: Prior, start: Parameters, stage_prior: Tensor, label_log_likelihood: Tensor, people: float
    ) -> None:
        super().__init__()
        self.prior, self.people = prior, people
        self.register_buffer("stage_prior", stage_prior)
        self.register_buffer("label_log_likelihood", label_log_likelihood)
        coordinates = prior.coordinates_near(start)
        self.shapes = {name: tensor.shape for name, tensor in coordinates.items()}
        self.mean = nn.Parameter(torch.cat([tensor.flatten() for tensor in coordinates.values()]))
        self.log_scale = nn.Parameter(torch.full_like(self.mean, -math.log(people) / 2))
        trajectory = self.shapes["trajectory"]
        self.coupling = nn.Parameter(torch.zeros(*trajectory, trajectory[-1]))

    def draw(self) -> Coordinates:
        deviation = self._unpack(self.log_scale.exp() * torch.randn_like(self.mean))
        # Unit triangular, so the entropy is that of the scales alone.
        coupled = (self.coupling.triu(1) @ deviation["trajectory"][..., None])[..., 0]
        deviation["trajectory"] = deviation["trajectory"] + coupled
        return {name: mean + deviation[name] for name, mean in self._unpack(self.mean).items()}

    def negative_elbo(self, rows: Rows) -> Tensor:
        """The objective for each person, estimated from one draw of θ."""
        z = self.draw()
        theta = self.prior.parameters_at(z)
        mixture = theta.mixture(self.stage_prior)
        log_joint = mixture.log_likelihood(rows.x) + mixture.log_prior + self.label_log_likelihood[rows.labels]
        evidence = log_total(log_joint) @ rows.weights / rows.weights.sum()
        divergence = -self.log_scale.sum() - self.prior.log_density(z, theta)
        return divergence / self.people - evidence

    def _unpack(self, flat: Tensor) -> Coordinates:
        parts = flat.split([shape.numel() for shape in self.shapes.values()])
        return {name: part.view(shape) for (name, shape), part in zip(self.shapes.items(), parts, strict=True)}


def log_total(log_joint: Tensor) -> Tensor:
    """log Σ_kt p(x, k, t), (N,). It is `logsumexp`, whose exponential is ten times slower on vanishing cells."""
    likeliest = log_joint.argmax(1, keepdim=True)
    return (log_joint.gather(1, likeliest) - log_joint.log_softmax(1).gather(1, likeliest))[:, 0]


def elbo(log_q: Tensor, log_joint: Tensor) -> Tensor:
    """The encoder's objective, (N,). It is the evidence less KL(q ‖ exact posterior)."""
    return (log_q.exp() * (log_joint - log_q)).sum(1)
