"""Exact properties of the model, on random parameters."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.stats import kstest, multivariate_normal

from studyline.studies.elpac.anchoring import anchor_stages
from studyline.studies.elpac.encoder import Encoder
from studyline.studies.elpac.estimator import _cdf, _quantiles
from studyline.studies.elpac.model import elbo, profile_similarity
from studyline.studies.elpac.priors import Features, Prior

SUBTYPES, STAGES, COMPONENTS, AXES = 2, 11, 8, 3
DIRECTION = torch.tensor([1.0, -1, 1, -1, 0, 1])
FEATURES = len(DIRECTION)


@pytest.fixture(params=range(4))
def theta(request):
    torch.manual_seed(request.param)
    ones = torch.ones(FEATURES)
    members = torch.eye(2).repeat_interleave(3, dim=1)
    prior = Prior(Features(DIRECTION, ones, ones / 10, members, torch.zeros(SUBTYPES, FEATURES)), [], 0)
    shapes = {"trajectory": (SUBTYPES, FEATURES, COMPONENTS + 1), "loadings": (FEATURES, AXES), "gate_width": (AXES,)}
    shapes |= dict.fromkeys(["amplitude", "onset", "duration"], (SUBTYPES, AXES))
    shapes |= {"noise": (FEATURES,), "shares": (SUBTYPES - 1,)}
    return prior.parameters_at({name: torch.randn(shape) for name, shape in shapes.items()}).double()


@pytest.fixture
def mixture(theta):
    return theta.mixture(torch.full((STAGES,), 1 / STAGES, dtype=torch.double))


@pytest.fixture
def encoder(theta):
    encoder = Encoder(FEATURES, SUBTYPES * STAGES, AXES).double().requires_grad_(False)
    for weights in encoder.head.parameters():
        weights.normal_(0, 0.3)
    return encoder


def with_gaps(mixture, count):
    x = mixture.sample(count)[0]
    return x.masked_fill(torch.rand_like(x) < 0.4, torch.nan)


def covariance(mixture, cell):
    return mixture.loadings * mixture.activations[cell] ** 2 @ mixture.loadings.T + mixture.noise.diag()


def test_trajectories_end_at_the_terminal_state(theta):
    torch.testing.assert_close(theta.trajectories(torch.ones(1).double())[:, 0], theta.terminal)


def test_velocities_are_the_trajectories_slopes_and_keep_their_signs(theta):
    stages = torch.linspace(0, 1, 101).double()
    slopes = (theta.trajectories(stages + 1e-6) - theta.trajectories(stages - 1e-6)) / 2e-6
    torch.testing.assert_close(slopes, theta.velocities(stages), atol=1e-6, rtol=1e-6)
    assert (theta.velocities(stages) * DIRECTION)[..., DIRECTION != 0].min() > 0
    assert set(theta.velocities(stages)[..., DIRECTION == 0].sign().unique().tolist()) == {-1, 1}


def test_woodbury_equals_the_dense_gaussian_under_random_masks(mixture):
    x = with_gaps(mixture, 12)
    for row, found in zip(x, mixture.log_likelihood(x), strict=True):
        if (seen := ~row.isnan()).any():
            dense = [
                multivariate_normal(mean[seen], covariance(mixture, cell)[seen][:, seen]).logpdf(row[seen])
                for cell, mean in enumerate(mixture.means)
            ]
            np.testing.assert_allclose(found, dense, rtol=1e-8)
    torch.testing.assert_close(mixture.condition(x).log_likelihood, mixture.log_likelihood(x))


def test_a_hidden_feature_is_predicted_by_the_conditional_gaussian(mixture):
    x = mixture.sample(1)[0]
    x[:, 3:] = torch.nan
    mean, variance = mixture.predictive(x)
    for cell, centre in enumerate(mixture.means):
        dense = covariance(mixture, cell)
        gain = dense[3:, :3] @ dense[:3, :3].inverse()
        torch.testing.assert_close(mean[0, cell, 3:], centre[3:] + gain @ (x[0, :3] - centre[:3]))
        torch.testing.assert_close(variance[0, cell, 3:], (dense[3:, 3:] - gain @ dense[:3, 3:]).diag())


def test_the_elbo_falls_short_of_the_evidence_by_the_encoders_divergence(mixture, encoder):
    x = with_gaps(mixture, 50)
    x[:, 0] = 1
    log_q, log_joint = encoder(x, mixture), mixture.log_likelihood(x) + mixture.log_prior
    gap = log_joint.logsumexp(1) - elbo(log_q, log_joint)
    assert gap.min() > 0
    torch.testing.assert_close(gap, (log_q.exp() * (log_q - mixture.posterior(x))).sum(1))


def test_an_empty_row_returns_the_prior(mixture, encoder):
    empty = torch.full((1, FEATURES), torch.nan, dtype=torch.double)
    torch.testing.assert_close(encoder(empty, mixture)[0], mixture.log_prior)
    torch.testing.assert_close(mixture.posterior(empty)[0], mixture.log_prior)


def test_a_wild_value_does_not_underflow(mixture, encoder):
    assert encoder(torch.full((1, FEATURES), 1e4).double(), mixture).exp().sum() == pytest.approx(1)


def test_probability_integral_transforms_are_uniform(mixture):
    x, cells = mixture.sample(3000)
    given = x.clone()
    given[:, 3:] = torch.nan
    weights, (mean, variance) = mixture.posterior(given).exp(), mixture.predictive(given)
    assert kstest(_cdf(x, weights, mean, variance.sqrt())[:, 4], "uniform").pvalue > 0.001

    stages = weights.unflatten(1, (SUBTYPES, STAGES)).sum(1)
    true = (torch.arange(len(x)), cells % STAGES)
    assert kstest(stages.cumsum(1)[true] - torch.rand(len(x)) * stages[true], "uniform").pvalue > 0.001


def test_interval_ends_are_the_mixtures_quantiles(mixture):
    x = with_gaps(mixture, 20)
    weights, (mean, variance) = mixture.posterior(x).exp(), mixture.predictive(x)
    for level, end in zip((0.05, 0.95), _quantiles(weights, mean, variance.sqrt()), strict=True):
        np.testing.assert_allclose(_cdf(end, weights, mean, variance.sqrt()), level, atol=1e-3)


def test_only_proportional_activations_are_alike(theta):
    stages, weights = torch.linspace(0, 1, STAGES).double(), torch.ones(SUBTYPES * STAGES).double()
    same = replace(theta, amplitude=torch.ones_like(theta.onset), onset=theta.onset * 0 - 9, offset=theta.offset + 9)
    assert profile_similarity(same.activations(stages).flatten(0, 1), weights).min() == pytest.approx(1)
    staggered = replace(same, onset=torch.tensor([[-9, 0.5, 0.9]]).expand(SUBTYPES, -1))
    assert profile_similarity(staggered.activations(stages).flatten(0, 1), weights).triu(1).max() < 0.9


def test_labels_favour_their_end_of_the_stages_and_their_permitted_subtypes():
    labels = torch.tensor([0, 1, 2, 3]).repeat_interleave(torch.tensor([50, 25, 15, 10]))
    anchoring = anchor_stages(labels, torch.ones(100), torch.tensor([[1.0, 1], [0, 1]]), 21)
    unlabelled, healthy, either, second_only = anchoring.label_log_likelihood.exp().unflatten(1, (2, 21))
    torch.testing.assert_close(anchoring.stage_prior, torch.full((21,), 1 / 21))
    assert (unlabelled == 1).all()
    assert healthy[0, [0, -1]].tolist() == pytest.approx([0.98, 0.02], abs=0.01)
    assert either[:, -1].tolist() == pytest.approx([0.98, 0.98], abs=0.01)
    assert second_only[:, -1].tolist() == pytest.approx([0.02, 0.98], abs=0.01)
