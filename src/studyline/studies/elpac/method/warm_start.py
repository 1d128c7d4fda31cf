"""A starting point for variational inference: restarts of a quick EM in which axes do not vary with stage.

Subtypes and axes can each imitate the other, and gradient descent never leaves such an optimum.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment, nnls
from sklearn.cluster import KMeans
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from studyline.studies.elpac.method.anchoring import Anchoring
from studyline.studies.elpac.method.model import Features, Mixture, Parameters, Rows, progress, stage_grid

_MOST_ROWS = 2000
_ROUNDS_WITHOUT_AXES, _TRIAL_ROUNDS, _FINAL_ROUNDS = 2, 16, 25


class _Trial(NamedTuple):
    evidence: float
    theta: Parameters
    responsibility: Tensor


def warm_start(
    rows: Rows, features: Features, anchoring: Anchoring, axes: int, components: int, restarts: int
) -> Parameters:
    search = _Search(rows.take(torch.randperm(len(rows.x))[:_MOST_ROWS]), features, anchoring, axes, components)
    trials = [search.trial(whiten=attempt % 2 == 1) for attempt in range(restarts if search.subtypes > 1 else 1)]
    best = max(trials, key=lambda trial: trial.evidence)
    theta = search.improve(best.responsibility, best.theta.noise, axes, _FINAL_ROUNDS).theta
    rotated = _varimax(theta.loadings * theta.amplitude[0] / theta.noise.sqrt()[:, None])
    return _with_axes(theta, rotated * theta.noise.sqrt()[:, None])


class _Search:
    def __init__(self, rows: Rows, features: Features, anchoring: Anchoring, axes: int, components: int) -> None:
        self.rows, self.features, self.anchoring, self.axes = rows, features, anchoring, axes
        self.subtypes = len(features.terminal)
        self.stages = stage_grid(len(anchoring.stage_prior))
        self.remaining = 1 - progress(self.stages, components)[0]
        self.counts = ~rows.x.isnan() * rows.weights[:, None]
        self.values = rows.x.nan_to_num()
        self.label_fit = anchoring.label_log_likelihood[rows.labels]
        self.by_severity = self._severity()

    def trial(self, whiten: bool) -> _Trial:
        """Cluster what severity leaves unexplained. Whitening finds subtypes that larger axes would hide."""
        clusters = torch.zeros(len(self.values), dtype=torch.long)
        if self.subtypes > 1:
            alike = self._trajectories(self.by_severity.repeat(1, self.subtypes))
            expected = self.by_severity @ alike.trajectories(self.stages)[0]
            residuals = ((self.rows.x - expected) / self.features.spread).nan_to_num()
            directions, sizes, _ = torch.linalg.svd(residuals, full_matrices=False)
            points = (directions if whiten else directions * sizes)[:, : self.axes + self.subtypes]
            means = KMeans(self.subtypes, n_init=1, random_state=int(torch.randint(2**31, ())))
            clusters = self._named_by_endpoints(torch.tensor(means.fit_predict(points.numpy())).long())
        membership = 0.9 * one_hot(clusters, self.subtypes) + 0.1 / self.subtypes
        responsibility = (membership[:, :, None] * self.by_severity[:, None]).flatten(1)
        plain = self.improve(responsibility, self.features.spread**2, 0, _ROUNDS_WITHOUT_AXES)
        return self.improve(plain.responsibility, plain.theta.noise, self.axes, _TRIAL_ROUNDS)

    def improve(self, responsibility: Tensor, noise: Tensor, axes: int, rounds: int) -> _Trial:
        for _ in range(rounds):
            theta = self._trajectories(responsibility)
            means = theta.trajectories(self.stages).flatten(0, 1)
            loadings, noise = self._factors(responsibility, means, noise, axes)
            log_prior = torch.outer(theta.shares, self.anchoring.stage_prior).log().flatten()
            mixture = Mixture(means, loadings, torch.ones(1, axes), noise, log_prior)
            log_joint = mixture.log_likelihood(self.rows.x) + log_prior + self.label_fit
            responsibility = log_joint.softmax(1)
        evidence = (log_joint.logsumexp(1) @ self.rows.weights).item()
        return _Trial(evidence, _with_axes(replace(theta, noise=noise), loadings), responsibility)

    def _severity(self) -> Tensor:
        """First guesses of stage, (N, T), from the rank of each visit's mean signed score."""
        centre = (self.counts * self.values).sum(0) / self.counts.sum(0).clamp(min=1e-6)
        towards_end = ((self.features.terminal.mean(0) - centre) / self.features.spread).clamp(-1, 1)
        signs = torch.where(self.features.direction == 0, towards_end, self.features.direction)
        score = (signs * (self.rows.x - centre) / self.features.spread).nanmean(1).nan_to_num()
        rank = (score.argsort().argsort() + 0.5) / len(score)
        prior = self.anchoring.stage_prior
        nearness = -(((rank[:, None] - prior.cumsum(0) + prior / 2) / 0.08) ** 2) / 2
        label_fit = self.label_fit.unflatten(1, (self.subtypes, -1)).amax(1)
        return torch.softmax(nearness + prior.log() + label_fit, dim=1)

    def _named_by_endpoints(self, clusters: Tensor) -> Tensor:
        """Number the clusters so that they best agree with the subtypes permitted to endpoint groups."""
        late_fit = self.label_fit.unflatten(1, (self.subtypes, -1))[..., -1]
        agreement = one_hot(clusters, self.subtypes).T.float() @ late_fit
        return torch.tensor(linear_sum_assignment(agreement, maximize=True)[1])[clusters]

    def _trajectories(self, responsibility: Tensor) -> Parameters:
        """Monotone least squares for each subtype and feature, on the means of its stages."""
        shape = (self.subtypes, len(self.stages), -1)
        counts = (responsibility.T @ self.counts).reshape(shape)
        sums = (responsibility.T @ (self.counts * self.values)).reshape(shape)
        borrowed = (0.02 + (-self.stages / 0.05).exp())[:, None]  # subtypes set out from one state
        counts, sums = counts + borrowed * counts.sum(0) + 1e-4, sums + borrowed * sums.sum(0)

        components = self.remaining.shape[1]
        basis = np.c_[np.ones(len(self.stages)), -self.remaining.numpy()]
        smoothing = np.c_[np.zeros(components), np.eye(components) * 0.5]
        roots, targets = counts.sqrt().numpy(), (sums / counts.sqrt()).numpy()
        fitted = np.empty((self.subtypes, components + 1, counts.shape[2]), dtype=np.float32)
        for feature, sign in enumerate(self.features.direction.tolist()):
            # Each coefficient is a non-negative amount of each sign that it may take.
            signs = np.eye(components + 1)
            signs = np.c_[sign * signs, -sign * signs[:, :1]] if sign else np.c_[signs, -signs]
            for subtype in range(self.subtypes):
                system = np.vstack([basis * roots[subtype, :, feature, None], smoothing]) @ signs
                target = np.concatenate([targets[subtype, :, feature], np.zeros(components)])
                fitted[subtype, :, feature] = signs @ nnls(system, target, maxiter=500)[0]

        people = (self.rows.weights @ responsibility).reshape(self.subtypes, -1).sum(1) + 1
        no_axes = torch.zeros(self.subtypes, 0)
        return Parameters(
            terminal=torch.from_numpy(fitted[:, 0]),
            changes=torch.from_numpy(fitted[:, 1:]),
            loadings=torch.zeros(counts.shape[2], 0),
            amplitude=no_axes,
            onset=no_axes,
            offset=no_axes,
            gate_width=torch.zeros(0),
            noise=self.features.spread**2,
            shares=people / people.sum(),
        )

    def _factors(self, responsibility: Tensor, means: Tensor, noise: Tensor, axes: int) -> tuple[Tensor, Tensor]:
        """One round of factor analysis on the residuals about cells drawn from the posterior."""
        cells = (responsibility.cumsum(1) < torch.rand(len(responsibility), 1)).sum(1).clamp(max=len(means) - 1)
        root = self.counts.sqrt()
        residuals = root * (self.values - means[cells])
        covariance = residuals.T @ residuals / (root.T @ root + 1)
        scale = noise.sqrt()
        sizes, directions = torch.linalg.eigh(covariance / torch.outer(scale, scale))
        loadings = scale[:, None] * (directions * (sizes - 1).clamp(min=0.01).sqrt()).flip(1)[:, :axes]
        unexplained = covariance.diag() - (loadings**2).sum(1)
        return loadings, unexplained.maximum(0.1 * covariance.diag()).maximum(self.features.least_noise)


def _with_axes(theta: Parameters, loadings: Tensor) -> Parameters:
    amplitude = loadings.norm(dim=0).expand(len(theta.shares), -1)
    return replace(
        theta,
        loadings=normalize(loadings, dim=0),
        amplitude=amplitude,
        onset=torch.full_like(amplitude, -1),
        offset=torch.full_like(amplitude, 2),
        gate_width=torch.full_like(amplitude[0], 0.1),
    )


def _varimax(loadings: Tensor, rounds: int = 50) -> Tensor:
    rotated = loadings
    for _ in range(rounds):
        left, _, right = torch.linalg.svd(loadings.T @ (rotated**3 - rotated * (rotated**2).mean(0)))
        rotated = loadings @ left @ right
    return rotated
