"""E0: Gaussian noise on one-hot tokens, y = τ·α·onehot + (1 − τ)·ε, undone by a classifier.

Given the rest, a token's own y weighs each bin by a known likelihood. The trunk supplies only the prior, so their sum
is the posterior, and its mean is Tweedie's estimate of the clean token.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn

from studyline.studies.e0.method.tokens import (
    READ,
    WRITTEN,
    Vocabulary,
    chosen,
    cross_entropy,
    decoded,
    one_hot,
    quantised,
)
from studyline.studies.e0.method.trunk import Trunk, noise, training_times
from studyline.studies.e0.settings import Head, Network, Sampling


def noised(tokens: Tensor, tau: Tensor, alpha: float, epsilon: Tensor) -> Tensor:
    """`tau` has as many axes as `epsilon`."""
    return (epsilon * (1 - tau)).scatter_add_(-1, tokens[..., None], (tau * alpha).expand(*tokens.shape, 1))


def log_likelihood(y: Tensor, tau: Tensor, alpha: float) -> Tensor:
    """Of each bin, up to a constant."""
    return y * (tau * alpha / (1 - tau) ** 2)


class Tweedie(nn.Module):
    def __init__(self, tokens: int, head: Head, shape: Network) -> None:
        super().__init__()
        self.tokens, self.bins, self.alpha = tokens, head.bins, head.alpha
        self.vocabulary, self.trunk = Vocabulary(head.bins), Trunk(tokens * READ, tokens * WRITTEN, shape)

    def logits(self, context: Tensor, y: Tensor, tau: Tensor) -> Tensor:
        evidence = log_likelihood(y, tau, self.alpha)
        prior = self.trunk(context, tau[:, 0], self.vocabulary.read(evidence.softmax(-1)))
        return self.vocabulary.logits(prior) + evidence

    def loss(self, context: Tensor, values: Tensor) -> Tensor:
        tokens, tau = quantised(values, self.bins), training_times(values)[..., None]
        y = noised(tokens, tau, self.alpha, torch.randn(*tokens.shape, self.bins, device=values.device))
        return cross_entropy(self.logits(context, y, tau), tokens).mean()

    def sample(self, context: Tensor, sampling: Sampling, generator: torch.Generator) -> Tensor:
        shape = (len(context), self.tokens, self.bins)
        times = torch.arange(sampling.steps, device=context.device).view(-1, 1, 1, 1) / sampling.steps
        y = noise(generator, *shape)
        for tau, later in pairwise(times):
            tokens, epsilon = chosen(self.logits(context, y, tau), sampling, generator), noise(generator, *shape)
            if sampling.sampler == "paper":
                y = noised(tokens, later, self.alpha, epsilon)
            else:
                y = _ancestral_step(y, self.alpha * one_hot(tokens, self.bins), tau, later, epsilon)
        return decoded(chosen(self.logits(context, y, times[-1]), sampling, generator), self.bins)


def _ancestral_step(y: Tensor, clean: Tensor, tau: Tensor, later: Tensor, epsilon: Tensor) -> Tensor:
    """A draw of the less noisy y, given this one and the clean token. It keeps the noise that the two share."""
    shared = (tau / (1 - tau)) / (later / (1 - later))
    earlier_noise = (y - tau * clean) / (1 - tau)
    return later * clean + (1 - later) * (shared * earlier_noise + (1 - shared**2).sqrt() * epsilon)
