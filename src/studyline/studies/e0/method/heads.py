"""The heads that E0 is compared with. Each has its `loss` on a batch of chunks from −1 to 1, and can `sample` one."""

import math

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
from studyline.studies.e0.method.tweedie import Tweedie, noised
from studyline.studies.e0.settings import Head, Network, Sampling

_FED_BACK = 0.1
_SPREAD = 3.0  # brings values from −1 to 1 to about the noise's size


class Regression(nn.Module):
    def __init__(self, tokens: int, head: Head, shape: Network) -> None:
        super().__init__()
        self.trunk = Trunk(0, tokens, shape)

    def loss(self, context: Tensor, values: Tensor) -> Tensor:
        return nn.functional.mse_loss(self.trunk(context), values)

    def sample(self, context: Tensor, sampling: Sampling, generator: torch.Generator) -> Tensor:
        return self.trunk.forward(context)


class Classification(nn.Module):
    """Each token's likeliest bin, in one pass."""

    def __init__(self, tokens: int, head: Head, shape: Network) -> None:
        super().__init__()
        self.bins, self.vocabulary, self.trunk = head.bins, Vocabulary(head.bins), Trunk(0, tokens * WRITTEN, shape)

    def logits(self, context: Tensor) -> Tensor:
        return self.vocabulary.logits(self.trunk(context))

    def loss(self, context: Tensor, values: Tensor) -> Tensor:
        return cross_entropy(self.logits(context), quantised(values, self.bins)).mean()

    def sample(self, context: Tensor, sampling: Sampling, generator: torch.Generator) -> Tensor:
        return decoded(self.logits(context).argmax(-1), self.bins)


class Continuous(nn.Module):
    """Diffusion along flow matching's straight paths, as in π0.

    It predicts the clean chunk. A velocity holds all the noise, which a trunk narrower than the chunk cannot carry.
    """

    def __init__(self, tokens: int, head: Head, shape: Network) -> None:
        super().__init__()
        self.tokens, self.trunk = tokens, Trunk(tokens, tokens, shape)

    def loss(self, context: Tensor, values: Tensor) -> Tensor:
        clean, tau = _SPREAD * values, training_times(values)
        return nn.functional.mse_loss(self.trunk(context, tau, torch.randn_like(values).lerp(clean, tau)), clean)

    def sample(self, context: Tensor, sampling: Sampling, generator: torch.Generator) -> Tensor:
        x = noise(generator, len(context), self.tokens)
        for step in range(sampling.steps):
            x = x.lerp(self.trunk(context, step / sampling.steps, x), 1 / (sampling.steps - step))
        return x / _SPREAD


class Masked(nn.Module):
    """Diffusion by masking, on a cosine schedule.

    Tokens are revealed in random order. MaskGIT's order, the surest first, did far worse in closed loop.
    """

    def __init__(self, tokens: int, head: Head, shape: Network) -> None:
        super().__init__()
        self.tokens, self.bins = tokens, head.bins
        self.vocabulary, self.trunk = Vocabulary(head.bins), Trunk(tokens * READ, tokens * WRITTEN, shape)

    def logits(self, context: Tensor, tokens: Tensor, shown: Tensor) -> Tensor:
        beliefs = one_hot(tokens, self.bins) * shown[..., None]
        return self.vocabulary.logits(self.trunk(context, shown.float().mean(1, True), self.vocabulary.read(beliefs)))

    def loss(self, context: Tensor, values: Tensor) -> Tensor:
        tokens = quantised(values, self.bins)
        hidden = torch.rand_like(values) < torch.cos(math.pi / 2 * training_times(values))
        return (cross_entropy(self.logits(context, tokens, ~hidden), tokens) * hidden).sum() / hidden.sum().clamp(min=1)

    def sample(self, context: Tensor, sampling: Sampling, generator: torch.Generator) -> Tensor:
        tokens = torch.zeros(len(context), self.tokens, dtype=torch.long, device=context.device)
        shown, order = tokens.bool(), noise(generator, *tokens.shape).argsort(1)
        for step in range(1, sampling.steps + 1):
            tokens = tokens.where(shown, chosen(self.logits(context, tokens, shown), sampling, generator))
            shown = order < max(step, round(self.tokens * (1 - math.cos(math.pi / 2 * step / sampling.steps))))
        return decoded(tokens, self.bins)


class Released(nn.Module):
    """The authors' code: a discrete head beside a flow-matching one, with losses and actions averaged.

    It trains without α, yet feeds back a tenth of a one-hot, under the same noise in every step. It decodes to the
    left edge of a bin. Its continuous half predicts the clean chunk here, as `Continuous` does.
    """

    def __init__(self, tokens: int, head: Head, shape: Network) -> None:
        super().__init__()
        self.tokens, self.bins = tokens, head.bins
        self.embedding, self.vocabulary = nn.Linear(head.bins, READ), Vocabulary(head.bins)
        self.trunk = Trunk(tokens * (1 + READ), tokens * (1 + WRITTEN), shape)

    def forward(self, context: Tensor, tau: Tensor | float, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        output = self.trunk(context, tau, x, self.embedding(y).flatten(1))
        return output[:, : self.tokens], self.vocabulary.logits(output[:, self.tokens :].contiguous())

    def loss(self, context: Tensor, values: Tensor) -> Tensor:
        tokens, start, tau = quantised(values, self.bins), torch.randn_like(values), training_times(values)
        y = noised(tokens, tau[..., None], 1.0, torch.randn(*tokens.shape, self.bins, device=values.device))
        clean, logits = self(context, tau, start.lerp(values, tau), y)
        return (nn.functional.mse_loss(clean, values) + cross_entropy(logits, tokens).mean()) / 2

    def sample(self, context: Tensor, sampling: Sampling, generator: torch.Generator) -> Tensor:
        x = noise(generator, len(context), self.tokens)
        y = epsilon = noise(generator, *x.shape, self.bins)
        for step in range(sampling.steps):
            clean, logits = self(context, step / sampling.steps, x, y)
            x = x.lerp(clean, 1 / (sampling.steps - step))
            y = _FED_BACK * one_hot(logits.argmax(-1), self.bins) + epsilon
        return (x + decoded(logits.argmax(-1), self.bins, within=0)) / 2


AnyHead = Tweedie | Released | Regression | Continuous | Masked | Classification
HEADS: dict[str, type[AnyHead]] = {
    "e0": Tweedie,
    "released": Released,
    "regression": Regression,
    "continuous": Continuous,
    "masked": Masked,
    "classification": Classification,
}
