"""From a passage's tokens to the authors' scores, in two ways. Both also give its pooled neurons."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from transformers.activations import NewGELUActivation

from studyline.errors import InputError
from studyline.learning.language.decoder import Decoder, calls_of, matrix
from studyline.learning.language.endings import Endings
from studyline.learning.language.tuning import language_loss, padded
from studyline.studies.editors.settings import Attribution

_POOLED_BLOCKS = 4
_SILENCE = 1e-8  # keeps the root's gradient finite
_CUE = "\nAuthor:"
_LOGIT_SCALE = 4.0  # of features with a norm of 1, so that one learning rate suits the head and the adapter


class _EnoughError(Exception):
    """Ends a forward pass once the last pooled neurons have fired."""


def _stop(*_: object) -> NoReturn:
    raise _EnoughError


class Readout(nn.Module):
    """The `pooled` one. Its head serves only the adapter's training: a ridge classifier then takes its place."""

    centre: Tensor
    scale: Tensor

    def __init__(self, decoder: Decoder, authors: Sequence[str]) -> None:
        super().__init__()
        self.decoder, self.room = decoder, decoder.tokens.context - 1
        self._first = decoder.tokens.opening or [decoder.tokens.end]  # it draws the attention sink, and is not pooled
        chosen = torch.linspace(0, len(decoder.blocks) - 1, _POOLED_BLOCKS).round().int().unique().tolist()
        self._pooled = [decoder.blocks[number].get_submodule(decoder.architecture.mlp_output) for number in chosen]
        width = sum(matrix(each).shape[1] for each in self._pooled)
        self.head = nn.Parameter(torch.zeros(width, len(authors), device=decoder.device))
        self.register_buffer("centre", torch.zeros(width, device=decoder.device))
        self.register_buffer("scale", torch.ones(width, device=decoder.device))

    def encode(self, text: str) -> list[int]:
        """What the model cannot take is cut off."""
        return self.decoder.tokens.encode(text)[: self.room]

    def features(self, batch: Sequence[list[int]]) -> Tensor:
        """Some blocks' MLP neurons, pooled over each passage."""
        tokens, present = padded([self._first + each for each in batch], self.decoder)
        with calls_of(self._pooled) as calls, self._pooled[-1].register_forward_pre_hook(_stop), suppress(_EnoughError):
            self.decoder.states(tokens)
        return torch.cat([_pool(given[0][:, 1:], present[:, 1:]) for given, _ in calls], 1)

    def loss(self, batch: Sequence[list[int]], authors: Sequence[int]) -> Tensor:
        logits = _LOGIT_SCALE * ((self.features(batch) - self.centre) / self.scale) @ self.head
        return cross_entropy(logits, torch.tensor(authors, device=logits.device))

    def read(self, tokens: list[int]) -> tuple[Tensor, Tensor]:
        """Its features, and any scores of the readout's own."""
        return (features := self.features([tokens])[0]), features[:0]


class NameReadout(Readout):
    """The model writes the author's name after the passage, and the loss covers only the name."""

    def __init__(self, decoder: Decoder, authors: Sequence[str]) -> None:
        super().__init__(decoder, authors)
        self.head.requires_grad_(False)
        self._cue, self._names = decoder.tokens.encode(_CUE), [decoder.tokens.encode(f" {name}\n") for name in authors]
        self.room -= len(self._cue) + max(map(len, self._names))

    def loss(self, batch: Sequence[list[int]], authors: Sequence[int]) -> Tensor:
        pairs = zip(batch, authors, strict=True)
        return language_loss(
            self.decoder, [(self._first + own + self._cue, self._names[author]) for own, author in pairs]
        )

    def read(self, tokens: list[int]) -> tuple[Tensor, Tensor]:
        """Each name's log-likelihood, so the answer is always one of them."""
        with calls_of(self._pooled) as calls:
            scores, _ = Endings(self._first + tokens + self._cue, self._names, self.decoder.device).score(self.decoder)
        present = torch.ones(1, len(tokens), device=scores.device)
        return torch.cat([_pool(given[0][:, 1 : 1 + len(tokens)], present)[0] for given, _ in calls]), scores


def _pool(neurons: Tensor, present: Tensor) -> Tensor:
    """The fourth root of each one's mean squared firing. Like a sublinear word count, it tames what a text repeats."""
    weights = present / present.sum(1, keepdim=True)
    return (torch.einsum("bt,btn->bn", weights, neurons.float().relu().square()) + _SILENCE) ** 0.25


def make_readout(decoder: Decoder, authors: Sequence[str], plan: Attribution) -> Readout:
    """For `pooled`, the decoder loses the blocks that are not used."""
    for name, module in list(decoder.named_modules()):
        if isinstance(module, NewGELUActivation):  # GPT-2's, which torch has as one faster step
            decoder.set_submodule(name, nn.GELU("tanh"))
    if plan.readout == "name":
        return NameReadout(decoder, authors)
    if (plan.blocks or 0) > (depth := len(decoder.blocks)):
        raise InputError(f"attribution.blocks: {decoder.tokens.label} has only {depth}. Lower it.")
    decoder.keep_blocks(plan.blocks or -(-2 * depth // 3))
    return Readout(decoder, authors)
