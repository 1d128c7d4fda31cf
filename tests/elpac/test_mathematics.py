"""Exact properties of the model, on random parameters."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.optimize import brentq
from scipy.special import ndtr
from scipy.stats import kstest, multivariate_normal

from studyline.studies.elpac.method.anchoring import anchor_stages
from studyline.studies.elpac.method.encoder import Encoder
from studyline.studies.elpac.method.estimator import INTERVAL, UNDETERMINED, Elpac
from studyline.studies.elpac.method.model import Features, Prior, elbo, log_total
from studyline.studies.elpac.method.predictive import Predictive, conditionals, predictives
from studyline.studies.elpac.method.stage_scale import StageScale
from studyline.studies.elpac.method.structure import profile_similarity
from studyline.studies.elpac.method.woodbury import axis_evidence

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


def dense_predictive(mixture, row):
    """Means and variances, (C, D), of a new measurement: the textbook conditional Gaussian."""
    seen, means, variances = ~row.isnan(), [], []
    for cell, centre in enumerate(mixture.means):
        dense = covariance(mixture, cell)
        with_seen = (dense - mixture.noise.diag())[:, seen]
        gain = with_seen @ dense[seen][:, seen].inverse()
        means.append(centre + gain @ (row - centre)[seen])
        variances.append((dense - gain @ with_seen.T).diag())
    return torch.stack(means), torch.stack(variances)


def exact_quantile(weights, means, deviations, level):
    weights, means, deviations = (np.asarray(each, dtype=float) for each in (weights, means, deviations))
    return brentq(lambda value: weights @ ndtr((value - means) / deviations) - level, -1e4, 1e4)


def summaries(mixture, x):
    """Each feature's mean and interval, (3, N, D)."""
    found = torch.empty(3, *x.shape)
    for rows, predictive in predictives(mixture, torch.zeros_like(mixture.means), x, mixture.posterior(x).exp()):
        found[:, rows] = torch.stack([predictive.mean(), *predictive.quantiles(INTERVAL)])
    return found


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


def test_the_likelihoods_gradient_equals_finite_differences(mixture):
    x = with_gaps(mixture, 4)
    names = ("means", "loadings", "activations", "noise")

    def evidence(*tensors):
        return log_total(replace(mixture, **dict(zip(names, tensors, strict=True))).log_likelihood(x))

    tensors = [getattr(mixture, name).clone().requires_grad_() for name in names]
    torch.testing.assert_close(evidence(*tensors), mixture.log_likelihood(x).logsumexp(1))
    assert torch.autograd.gradcheck(evidence, tensors)


def test_a_closed_axis_has_a_vanishing_gradient_in_single_precision(mixture):
    scores, gram = (each.float() for each in mixture.projections(with_gaps(mixture, 20)))
    log_activations = torch.tensor([-200.0, -10, 0], requires_grad=True)
    variances = (log_activations.exp() ** 2)[:, None, None].expand(-1, 1, len(mixture.means))
    axis_evidence(scores, gram, variances).mean().backward()
    assert log_activations.grad[:2].abs().max() < 1e-5 < log_activations.grad[2].abs()


def test_features_are_predicted_by_the_conditional_gaussian(mixture):
    x = with_gaps(mixture, 5)
    cells = torch.randint(len(mixture.means), (7, len(x)))
    found = torch.stack(conditionals(mixture, x, cells))
    for index, row in enumerate(x):
        expected = torch.stack(dense_predictive(mixture, row))[:, cells[:, index]]
        np.testing.assert_allclose(found[:, :, index], expected, rtol=1e-4, atol=1e-5)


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
    weights = mixture.posterior(given).exp()
    groups = predictives(mixture, torch.zeros_like(mixture.means), given, weights)
    assert kstest(torch.cat([predictive.cdf(x[rows])[:, 4] for rows, predictive in groups]), "uniform").pvalue > 0.001

    stages = weights.unflatten(1, (SUBTYPES, STAGES)).sum(1)
    true = (torch.arange(len(x)), cells % STAGES)
    assert kstest(stages.cumsum(1)[true] - torch.rand(len(x)) * stages[true], "uniform").pvalue > 0.001


def test_pruned_predictions_are_the_whole_mixtures_mean_and_quantiles(mixture):
    mixture = replace(mixture, means=4 * mixture.means)  # so that cells are told apart, and some are pruned
    x = with_gaps(mixture, 6)
    posterior = mixture.posterior(x).exp()
    assert posterior.min() < 1e-9
    for row, weights, found in zip(x, posterior, summaries(mixture, x).unbind(1), strict=True):
        means, variances = dense_predictive(mixture, row)
        ends = [
            [exact_quantile(weights, *feature, level) for feature in zip(means.T, variances.T.sqrt(), strict=True)]
            for level in INTERVAL
        ]
        np.testing.assert_allclose(found, [weights @ means, *ends], atol=2e-4)


@pytest.mark.parametrize("separation", [0.1, 3, 30, 300])
def test_quantiles_are_exact_between_distant_and_unequal_modes(separation):
    torch.manual_seed(0)
    weights, means, deviations = torch.randn(3, 4, 100)
    predictive = Predictive((2 * weights).softmax(0), separation * means, deviations.exp())
    for level, found in zip(INTERVAL, predictive.quantiles(INTERVAL), strict=True):
        expected = [exact_quantile(*mixture.T, level) for mixture in torch.stack(predictive).permute(2, 1, 0)]
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-4)


def test_a_quantile_in_the_gap_between_modes_stays_in_it():
    predictive = Predictive(torch.tensor([[0.05], [0.95]]), torch.tensor([[-50.0], [50]]), torch.ones(2, 1))
    assert predictive.cdf(predictive.quantiles((0.05,))[0]) == pytest.approx(0.05, abs=1e-6)


def test_a_rows_prediction_does_not_depend_on_its_companions(mixture):
    mixture = replace(mixture, means=4 * mixture.means)
    x = with_gaps(mixture, 30)
    alone = torch.cat([summaries(mixture, row[None]) for row in x], dim=1)
    torch.testing.assert_close(summaries(mixture, x), alone, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    ("shares", "probabilities", "call"),
    [
        ([0.5, 0.5], [0.71, 0.29], "1"),
        ([0.5, 0.5], [0.69, 0.31], UNDETERMINED),
        ([0.9, 0.1], [0.9, 0.1], UNDETERMINED),
        ([0.9, 0.1], [0.94, 0.06], UNDETERMINED),
        ([0.9, 0.1], [0.95, 0.05], "1"),
        ([0.9, 0.1], [0.0, 1.0], "2"),
        ([1.0], [1.0], "1"),
    ],
)
def test_a_subtype_is_called_only_when_it_is_probable_and_the_data_speak_for_it(theta, shares, probabilities, call):
    uniform = torch.full((STAGES,), 1 / STAGES, dtype=torch.double)
    model = Elpac(None, [replace(theta, shares=torch.tensor(shares))], StageScale.matching(uniform, uniform))
    posterior = torch.outer(torch.tensor(probabilities).double(), uniform).flatten()
    assert model.staging(posterior[None])["subtype_call"].item() == call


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
