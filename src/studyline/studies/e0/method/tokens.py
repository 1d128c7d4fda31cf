"""Actions from −1 to 1 as bins of equal width."""

import math

import torch
from torch import Tensor, nn

from studyline.studies.e0.settings import Sampling

READ, WRITTEN = 8, 16
"""The numbers by which the trunk reads a token, and those from which its logits are made."""
_GAIN = 4.0


def quantised(values: Tensor, bins: int) -> Tensor:
    return ((values + 1) * (bins / 2)).long().clamp(0, bins - 1)


def decoded(tokens: Tensor, bins: int, within: float = 0.5) -> Tensor:
    """By default, the middle of each bin."""
    return (tokens + within) * (2 / bins) - 1


def one_hot(tokens: Tensor, bins: int) -> Tensor:
    return torch.zeros(*tokens.shape, bins, device=tokens.device).scatter_(-1, tokens[..., None], 1)


def chosen(logits: Tensor, sampling: Sampling, generator: torch.Generator) -> Tensor:
    """The likeliest bins, or a draw."""
    if sampling.sampler == "paper":
        return logits.argmax(-1)
    below = torch.rand(*logits.shape[:-1], 1, generator=generator, device=logits.device)
    return (logits.softmax(-1).cumsum(-1) < below).sum(-1).clamp(max=logits.shape[-1] - 1)


def cross_entropy(logits: Tensor, tokens: Tensor) -> Tensor:
    return nn.functional.cross_entropy(logits.flatten(0, 1), tokens.flatten(), reduction="none").view_as(tokens)


class Vocabulary(nn.Module):
    """Bins as cosines of their place, so that what is learnt of one holds for its neighbours."""

    cosines: Tensor
    gains: Tensor

    def __init__(self, bins: int) -> None:
        super().__init__()
        places, orders = (torch.arange(bins) + 0.5) / bins, torch.arange(1, WRITTEN + 1)
        self.register_buffer("cosines", torch.cos(math.pi * orders[:, None] * places), persistent=False)
        self.register_buffer("gains", _GAIN / orders[:, None], persistent=False)
        self.bias = nn.Parameter(torch.zeros(bins))

    def read(self, beliefs: Tensor) -> Tensor:
        """From each token's probabilities to the trunk's input."""
        return (beliefs @ self.cosines[:READ].T).flatten(1)

    def logits(self, output: Tensor) -> Tensor:
        return nn.functional.linear(output.view(len(output), -1, WRITTEN), (self.cosines * self.gains).T, self.bias)
