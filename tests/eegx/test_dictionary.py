import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load, save

from studyline.studies.eegx.method.dictionary import Dictionary
from studyline.studies.eegx.settings import DictionarySettings

SMALL = DictionarySettings(groups=2, kernels=4, lengths=(4, 9), dilations=(1, 3), sampled_groups=2, sampled_channels=1)


def traces(count=3, samples=60, seed=0):
    return torch.randn(count, samples, generator=torch.Generator().manual_seed(seed))


def test_the_default_is_the_published_dictionary():
    dictionary = Dictionary(DictionarySettings(), 0)
    assert dictionary(traces(1)).numel() == 2560
    assert set(dictionary.shapes) == {(length, dilation) for length in (9, 15) for dilation in (1, 2, 4, 8, 16)}
    assert dictionary.kernels.sum(dim=2).abs().max() < 1e-5
    assert torch.allclose(dictionary.kernels.norm(dim=2), torch.ones(()))


@pytest.mark.parametrize("temperature", [0, 0.5])
def test_it_agrees_with_a_plain_loop(temperature):
    dictionary, (trace,) = Dictionary(SMALL, 0), traces(1).numpy()
    expected = np.zeros((len(dictionary.shapes), SMALL.kernels))
    for group, (length, dilation) in enumerate(dictionary.shapes):
        for time in range(len(trace)):
            places = [time - (length - 1) * dilation // 2 + tap * dilation for tap in range(length)]
            met = [trace[place] if 0 <= place < len(trace) else 0 for place in places]
            responses = dictionary.kernels[group, :, :length].numpy() @ met
            shares = np.exp(responses / temperature) if temperature else responses == responses.max()
            expected[group] += shares / shares.sum()
    np.testing.assert_allclose(dictionary(torch.tensor(trace[None]), temperature)[0], expected, atol=1e-4)


@settings(deadline=None, derandomize=True, max_examples=20)
@given(samples=st.integers(2, 200), gain=st.sampled_from([0.125, 4, 1024]), seed=st.integers(0, 99))
def test_wins_sum_to_the_length_and_hard_ones_ignore_gain(samples, gain, seed):
    dictionary, signal = Dictionary(SMALL, seed), traces(2, samples, seed)
    for temperature in (0, 1):
        assert torch.allclose(dictionary(signal, temperature).sum(dim=2), torch.tensor(float(samples)))
    assert torch.equal(dictionary(signal, 0), dictionary(gain * signal, 0))


def test_soft_wins_tend_to_hard_ones():
    dictionary = Dictionary(SMALL, 0)
    gaps = [float((dictionary(traces(), each) - dictionary(traces(), 0)).abs().mean()) for each in (1, 0.1, 1e-4)]
    assert gaps == sorted(gaps, reverse=True)
    assert gaps[-1] < 0.02


def test_it_learns_nothing_and_survives_saving():
    dictionary, other = Dictionary(SMALL, 0), Dictionary(SMALL, 1)
    assert not list(dictionary.parameters())
    assert not torch.equal(dictionary(traces()), other(traces()))
    other.load_state_dict(load(save(dictionary.state_dict())))
    assert torch.equal(dictionary(traces()), other(traces()))


@pytest.mark.parametrize(("count", "samples"), [(3, 60), (40, 1000)])
def test_the_fused_loss_has_the_value_and_gradient_of_the_plain_one(count, samples):
    dictionary = Dictionary(SMALL.model_copy(update={"temperature": 0.7}), 0)
    own, target = traces(count, samples).requires_grad_(), traces(count, samples, seed=1).requires_grad_()
    plain = (dictionary(own) - dictionary(target)).square().mean() * (512 / samples) ** 2
    (expected,) = torch.autograd.grad(3 * plain, own)
    (3 * (fused := dictionary.loss(own, target))).backward()
    assert fused.item() == pytest.approx(plain.item(), rel=1e-4)
    assert (own.grad - expected).norm() < 1e-3 * expected.norm()
    assert target.grad is None


def test_sampling_channels_and_groups_is_unbiased():
    torch.manual_seed(0)
    dictionary, own = Dictionary(SMALL, 0), traces(6) * torch.arange(1, 7)[:, None]
    draws = torch.stack(
        [dictionary.sampled_loss(own.view(2, 3, -1), traces(6, seed=1).view(2, 3, -1)) for _ in range(400)]
    )
    assert abs(draws.mean() - dictionary.loss(own, traces(6, seed=1))) < 3 * draws.std() / 20 < draws.mean() / 5


def test_it_minds_another_rhythm_far_more_than_a_delay():
    dictionary, time = Dictionary(DictionarySettings(), 0), torch.arange(512)[None] / 128
    alpha, delayed, beta = (torch.sin(2 * torch.pi * hz * (time - lag)) for hz, lag in ((10, 0), (10, 0.05), (21, 0)))
    assert (alpha - delayed).square().mean() > (alpha - beta).square().mean()
    assert 20 * dictionary.loss(alpha, delayed) < dictionary.loss(alpha, beta)
