import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from studyline.learning.muon import Muon
from studyline.studies.e0.method.heads import HEADS
from studyline.studies.e0.method.tokens import decoded, one_hot, quantised
from studyline.studies.e0.method.trunk import training_times
from studyline.studies.e0.method.tweedie import _ancestral_step, log_likelihood, noised
from studyline.studies.e0.settings import Head, Network, Sampling

SHAPE = Network(width=32, depth=1)


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def log_joint(y, prior, tau, alpha):
    """Of y and each bin, from the Gaussians themselves."""
    means = tau * alpha * torch.eye(len(prior), dtype=y.dtype)
    return prior.log() + torch.distributions.Normal(means, 1 - tau).log_prob(y).sum(-1)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(2, 40), st.floats(0, 0.95), st.floats(0.05, 5), st.integers(0, 1000))
def test_the_posterior_and_tweedies_score_are_those_of_the_gaussian_mixture(bins, tau, alpha, seed):
    prior = torch.rand(bins, generator=seeded(seed), dtype=torch.float64).softmax(0)
    y = torch.randn(bins, generator=seeded(seed + 1), dtype=torch.float64).requires_grad_()
    tau = torch.tensor(tau, dtype=torch.float64)
    posterior = (prior.log() + log_likelihood(y, tau, alpha)).softmax(0)
    assert torch.allclose(posterior, log_joint(y, prior, tau, alpha).softmax(0))
    (gradient,) = torch.autograd.grad(log_joint(y, prior, tau, alpha).logsumexp(0), y)
    assert torch.allclose((tau * alpha * posterior - y) / (1 - tau) ** 2, gradient)


def test_an_untrained_head_gives_the_exact_posterior_of_a_flat_prior():
    y, tau = torch.randn(1, 1, 9, generator=seeded()), torch.full((1, 1, 1), 0.6)
    found = HEADS["e0"](1, Head(bins=9, alpha=0.7), SHAPE).logits(torch.ones(1, 32), y, tau).softmax(-1)
    assert torch.allclose(found[0, 0], log_joint(y[0, 0], torch.ones(9), tau[0, 0], 0.7).softmax(0), atol=1e-6)


def test_the_noise_is_the_papers_and_its_times_favour_noise():
    tokens, epsilon, tau = torch.tensor([[2, 0]]), torch.randn(1, 2, 4), torch.full((1, 1, 1), 0.3)
    assert torch.allclose(noised(tokens, tau, 0.1, epsilon), 0.03 * one_hot(tokens, 4) + 0.7 * epsilon, atol=1e-6)
    torch.manual_seed(0)
    assert training_times(torch.zeros(100_000, 1)).mean() == pytest.approx(1 / 2.5, abs=0.005)


@pytest.mark.parametrize("kind", ["e0", "masked", "classification"])
def test_the_loss_starts_at_the_log_of_the_bins(kind):
    """E0 is at the paper's α, where a token's own noise gives it away only in the last hundredths of τ."""
    torch.manual_seed(0)
    head = HEADS[kind](8, Head(bins=256, alpha=0.1), SHAPE)
    loss = head.loss(torch.randn(500, 32), torch.rand(500, 8) * 2 - 1)
    assert loss.item() == pytest.approx(math.log(256), rel=0.02 if kind == "e0" else 1e-5)


@settings(derandomize=True, deadline=None)
@given(st.floats(-1, 1), st.integers(2, 8192))
def test_decoding_to_the_centre_errs_by_half_a_bin_at_most(value, bins):
    found = decoded(quantised(torch.tensor(value, dtype=torch.float64), bins).double(), bins)
    assert abs(found - value) <= 1 / bins + 1e-12


def test_the_ancestral_step_keeps_the_marginal():
    tokens, generator = torch.zeros(200_000, 1, dtype=torch.long), seeded()
    tau, later = torch.full((1, 1, 1), 0.3), torch.full((1, 1, 1), 0.6)
    first, second = torch.randn(2, 200_000, 1, 2, generator=generator)
    y = _ancestral_step(noised(tokens, tau, 2, first), 2 * one_hot(tokens, 2), tau, later, second)
    assert y.mean(0)[0].tolist() == pytest.approx([1.2, 0], abs=0.005)
    assert y.std(0)[0].tolist() == pytest.approx([0.4, 0.4], abs=0.005)


def on_two_modes(kind):
    torch.manual_seed(0)
    head = HEADS[kind](2, Head(bins=8), SHAPE)
    optimiser, modes = Muon(head.parameters(), 0.02), torch.tensor([[-1.0, -1], [1, 1]]).repeat(64, 1)
    for step in range(300):
        optimiser.param_groups[0]["lr"] = 0.03 * (1 - step / 300)
        optimiser.zero_grad()
        head.loss(torch.zeros(128, 32), modes).backward()
        optimiser.step()
    return lambda **sampling: head.requires_grad_(False).sample(torch.zeros(2000, 32), Sampling(**sampling), seeded())


def mixed(samples):
    return (samples.prod(1) < 0).float().mean().item()


def test_on_two_modes_regression_gives_their_mean():
    assert on_two_modes("regression")().abs().max() < 0.05


def test_on_two_modes_independent_tokens_mix_them_and_the_joint_samplers_do_not():
    sample = on_two_modes("e0")
    assert mixed(sample(sampler="ancestral", steps=1)) == pytest.approx(0.5, abs=0.05)
    for sampler in ("ancestral", "paper"):
        found = sample(sampler=sampler, steps=50)
        assert mixed(found) < 0.05
        assert (found.abs() > 0.7).float().mean() > 0.99
    assert (sample(sampler="ancestral", steps=50)[:, 0] > 0).float().mean() == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("kind", ["continuous", "masked"])
def test_the_other_diffusions_are_joint_samplers_too(kind):
    found = on_two_modes(kind)(sampler="ancestral", steps=20)
    assert mixed(found) < 0.05
    assert 0.3 < (found[:, 0] > 0).float().mean() < 0.7


def test_continuous_diffusion_is_not_crippled_by_a_chunk_wider_than_its_trunk():
    torch.manual_seed(0)
    head, chunk = HEADS["continuous"](100, Head(), SHAPE), torch.rand(1, 100) - 0.5
    optimiser = Muon(head.parameters(), 0.02)
    for step in range(200):
        optimiser.param_groups[0]["lr"] = 0.05 * (1 - step / 200)
        optimiser.zero_grad()
        head.loss(torch.zeros(32, 32), chunk.expand(32, -1)).backward()
        optimiser.step()
    assert (head.sample(torch.zeros(50, 32), Sampling(), seeded()) - chunk).abs().mean() < 0.03


def test_the_released_variant_reuses_its_noise_and_averages_with_the_left_edge():
    head, fed = HEADS["released"](3, Head(bins=4), SHAPE).requires_grad_(False), []
    head.vocabulary.bias[3] = 1
    head.embedding.register_forward_hook(lambda _, inputs, __: fed.append(inputs[0]))
    found = head.sample(torch.zeros(1, 32), Sampling(steps=3), seeded())
    assert torch.allclose(fed[1] - fed[0], torch.tensor([0, 0, 0, 0.1]).expand(1, 3, 4), atol=1e-6)
    assert torch.equal(fed[1], fed[2])
    assert torch.allclose(found, torch.tensor((0 + 0.5) / 2))
